package normalize

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// fingerprint is the same for equal values, whatever Go types hold them.
func fingerprint(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}

func equal(a, b any) bool {
	switch a := a.(type) {
	case string:
		if b, ok := b.(string); ok {
			return a == b
		}
	case int64, bool, nil:
		if a == b {
			return true
		}
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			return maps.EqualFunc(a, b, equal)
		}
	case []any:
		if b, ok := b.([]any); ok {
			return slices.EqualFunc(a, b, equal)
		}
	}
	return fingerprint(a) == fingerprint(b)
}

// clone is a deep copy. Unlike apimachinery's it accepts the other Go types that
// hosts put in objects, and gives their JSON form.
func clone(value any) any {
	switch value := value.(type) {
	case nil, string, bool, int64, float64:
		return value
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, child := range value {
			fields[key] = clone(child)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, child := range value {
			items[i] = clone(child)
		}
		return items
	}
	var decoded any
	if encoded, err := json.Marshal(value); err != nil || utiljson.Unmarshal(encoded, &decoded) != nil {
		return value
	}
	return decoded
}
