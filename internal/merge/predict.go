package merge

import (
	"maps"

	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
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
	// Most edits give up no field and move no item. They need none of the
	// library's sorted sets, whose cost grows faster than a list does.
	if Covers(owned, AppliedFields(entries, manager)) {
		if merged, ok := overlay(kind.Type, live, manifest); ok {
			return merged.(map[string]any), nil
		}
	}
	merged, _, err := newRun(kind, entries, Write{Manager: manager, Force: true}, OperationApply).apply(live, manifest)
	return merged, err
}

// overlay puts applied over live, unless list items would move or collapse.
func overlay(t *schema.Type, live, applied any) (merged any, ok bool) {
	if t != nil && t.Atomic {
		return applied, true
	}
	switch live := live.(type) {
	case map[string]any:
		fields, isMap := applied.(map[string]any)
		if len(live) == 0 || !isMap && applied != nil {
			break
		}
		if applied == nil && (t == nil || t.Shape != schema.Object) {
			return nil, false
		}
		result := maps.Clone(live)
		for name, value := range fields {
			if result[name], ok = overlay(t.Child(name), live[name], value); !ok {
				return nil, false
			}
		}
		return result, true
	case []any:
		if items, isList := applied.([]any); t.Associative() && len(live) > 0 && (isList || applied == nil) {
			return overlayItems(t, live, items)
		}
	}
	return applied, true
}

func overlayItems(t *schema.Type, live, applied []any) (any, bool) {
	positions := make(map[string]int, len(live))
	var key []byte
	for i, item := range live {
		key = t.AppendItemKey(key[:0], item)
		positions[string(key)] = i
	}
	if len(positions) < len(live) {
		return nil, false
	}
	// A new item goes just before the next one that both lists have.
	merged := make([]any, 0, len(live))
	var added []any
	next := 0
	for _, item := range applied {
		key = t.AppendItemKey(key[:0], item)
		at, shared := positions[string(key)]
		if !shared {
			added = append(added, item)
			continue
		}
		both, ok := overlay(t.Elem, live[at], item)
		if !ok || at < next || tree.Empty(item) {
			return nil, false
		}
		merged = append(append(append(merged, live[next:at]...), added...), both)
		added, next = nil, at+1
	}
	return append(append(merged, live[next:]...), added...), true
}
