package object

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// Plain returns obj if it holds only the types that decoding JSON gives, and a
// converted copy otherwise. Objects built in Go often hold an int or a
// map[string]string, which accessors overlook and DeepCopy panics on.
func Plain(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if isPlain(obj.Object, 0) {
		return obj, nil
	}
	encoded, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as JSON: %w", KeyOf(obj), err)
	}
	plain := &unstructured.Unstructured{}
	if err := json.Unmarshal(encoded, &plain.Object); err != nil {
		return nil, fmt.Errorf("%s cannot be read as JSON: %w", KeyOf(obj), err)
	}
	return plain, nil
}

// Past this depth the JSON encoder takes over, since it detects cycles.
const deepestPlain = 1000

func isPlain(value any, depth int) bool {
	switch value := value.(type) {
	case nil, string, bool, int64, float64:
		return true
	case map[string]any:
		for _, child := range value {
			if depth > deepestPlain || !isPlain(child, depth+1) {
				return false
			}
		}
		return true
	case []any:
		for _, child := range value {
			if depth > deepestPlain || !isPlain(child, depth+1) {
				return false
			}
		}
		return true
	}
	return false
}

// With returns obj with the field at path set to value, or removed if value is
// nil. Only the maps along path are copied; the rest is shared with obj.
func With(obj *unstructured.Unstructured, value any, path ...string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: with(obj.Object, value, path)}
}

func with(fields map[string]any, value any, path []string) map[string]any {
	copied := make(map[string]any, len(fields)+1)
	maps.Copy(copied, fields)
	switch child, _ := fields[path[0]].(map[string]any); {
	case len(path) > 1 && (child != nil || value != nil):
		copied[path[0]] = with(child, value, path[1:])
	case len(path) > 1:
	case value == nil:
		delete(copied, path[0])
	default:
		copied[path[0]] = value
	}
	return copied
}
