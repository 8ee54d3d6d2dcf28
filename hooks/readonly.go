package hooks

import (
	"errors"

	"github.com/keelson-sdk/keelson/internal/cluster"
)

// ErrReadOnly is the error of a step that would have to write, or to call Prepare or a
// [Func], while [Machine].ReadOnly is set.
var ErrReadOnly = errors.New("the step needs more than reads")

// readOnly reports a call that neither writes nor runs any code of the host but its Getter.
// A verb that is not listed counts as acting.
func (c call) readOnly() bool {
	switch c.verb {
	case verbGet, verbLookUp, verbPeek, verbList, verbListOnce, verbCheckRemoval:
		return true
	case verbRemove:
		return cluster.NeedsOnlyWaiting(c.live)
	}
	return false
}
