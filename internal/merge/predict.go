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
	owned := FieldsOf(kind, manifest)
	merged, err := mergeForced(kind, Content(live), manifest, entries, manager, owned)
	if err != nil {
		return Prediction{}, err
	}
	if problems := kind.Type.Nulls(merged); len(problems) > 0 {
		return Prediction{}, problems
	}
	return Prediction{Store(kind, live, merged, ""), owned}, nil
}

func mergeForced(kind *schema.Kind, live, manifest map[string]any, entries []Entry, manager string, owned Fields) (map[string]any, error) {
	// Most edits need none of the library's sorted sets, whose cost grows faster
	// than a list does. Tests hold this shortcut to the library's answer.
	var ours Fields
	var others []Fields
	for _, entry := range entries {
		if fields := Translate(entry.Fields, entry.APIVersion, kind.GroupVersion().String()); entry.AppliedBy(manager) {
			ours = fields
		} else {
			others = append(others, fields)
		}
	}
	if merged, ok := overlay(kind.Type, live, manifest); ok {
		if merged, ok = (release{ours, owned, others}).from(kind.Type, merged); ok {
			return merged.(map[string]any), nil
		}
	}
	merged, _, err := newRun(kind, entries, Write{Manager: manager, Force: true}, OperationApply).apply(live, manifest)
	return merged, err
}
