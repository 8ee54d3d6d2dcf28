package diff

import (
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// MergePatch returns Changes as a JSON merge patch (RFC 7386) for display.
// Confidential values are masked, so it must never be sent to a server. For a
// create it is the whole object, and for a delete it is null.
//
// It reads the objects that were compared, which must not have changed since.
func (r Result) MergePatch() ([]byte, error) { return r.mergePatch(true) }

// UnmaskedMergePatch is [Result.MergePatch] with the true values, those of
// Secrets included.
func (r Result) UnmaskedMergePatch() ([]byte, error) { return r.mergePatch(false) }

func (r Result) mergePatch(masked bool) ([]byte, error) {
	if r.sides == nil {
		return nil, fmt.Errorf("%s: the result holds no comparison to make a patch of", r.Ref)
	}
	before, after := r.sides(masked)
	updated, err := json.Marshal(after)
	if err != nil || before == nil || after == nil {
		return updated, err
	}
	old, err := json.Marshal(before)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(old, updated)
}
