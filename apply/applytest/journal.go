package applytest

import (
	"fmt"
	"slices"
	"sort"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// journalLength is how many changes are remembered at least.
const journalLength = 2048

// journal holds the latest changes, so that a watch can start, and a list go on,
// from a past version. The cluster's lock guards it.
type journal struct {
	changes []change
	// forgotten is the version of the last change that was dropped.
	forgotten int64
	// grown is closed at the next change. It is nil while nobody waits for one.
	grown chan struct{}
}

func (j *journal) add(latest change) {
	if len(j.changes) == 2*journalLength {
		j.forgotten = j.changes[journalLength-1].version
		j.changes = slices.Clone(j.changes[journalLength:])
	}
	j.changes = append(j.changes, latest)
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

// since returns the changes after a version, oldest first.
func (j *journal) since(version int64) ([]change, error) {
	if version < j.forgotten {
		return nil, apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", version, j.forgotten))
	}
	return j.changes[sort.Search(len(j.changes), func(i int) bool { return j.changes[i].version > version }):], nil
}

func (j *journal) nextChange() <-chan struct{} {
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return j.grown
}
