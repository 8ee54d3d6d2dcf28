package merge

import (
	"github.com/keelson-sdk/keelson/internal/schema"
)

// Prediction is the outcome of a forced apply.
type Prediction struct {
	// Object has no managedFields.
	Object map[string]any
	// Owned is what the manager then owns.
	Owned Fields
}

// Predict is a forced [Apply] of a valid manifest that leaves out the other
// managers' bookkeeping. entries stand for the managedFields of live.
func Predict(kind *schema.Kind, live, manifest map[string]any, entries []Entry, manager string) (Prediction, error) {
	var owned owners
	for _, entry := range entries {
		if fields := Translate(entry.Fields, entry.APIVersion, kind.GroupVersion().String()); entry.AppliedBy(manager) {
			owned.before = fields
		} else {
			owned.others = append(owned.others, fields)
		}
	}
	owned.now = fieldsAfter(kind, manifest, owned.before)

	merged, ok := shortcut(kind.Type, Content(live), manifest, owned)
	if !ok {
		var err error
		if merged, _, err = newRun(kind, entries, Write{Manager: manager, Force: true}, OperationApply).apply(live, manifest); err != nil {
			return Prediction{}, err
		}
	}
	if problems := kind.Type.Nulls(merged); len(problems) > 0 {
		return Prediction{}, problems
	}
	return Prediction{Store(kind, live, merged, ""), owned.now}, nil
}
