package object

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/tree"
)

// Field returns the value at path, or nil. It copies nothing, unless the path meets a value
// of a Go type such as map[string]string, which it reads as the JSON that it stands for.
func Field(content map[string]any, path ...string) any {
	var value any = content
	for _, name := range path {
		parent, _ := value.(map[string]any)
		value = tree.AsJSON(parent[name])
	}
	return value
}

// String returns the string at path, or "".
func String(content map[string]any, path ...string) string {
	text, _ := Field(content, path...).(string)
	return text
}

// Bool returns the boolean at path, or false.
func Bool(content map[string]any, path ...string) bool {
	flag, _ := Field(content, path...).(bool)
	return flag
}

// Int returns the whole number at path, however its decoder typed it.
func Int(content map[string]any, path ...string) (int64, bool) {
	return tree.Whole(Field(content, path...))
}

// Map returns the map at path without copying it, or nil.
func Map(content map[string]any, path ...string) map[string]any {
	fields, _ := Field(content, path...).(map[string]any)
	return fields
}

// Maps returns those items of the list at path that are maps, without copying them.
func Maps(content map[string]any, path ...string) []map[string]any {
	list, _ := Field(content, path...).([]any)
	var items []map[string]any
	for _, item := range list {
		if fields, ok := tree.AsJSON(item).(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}

// Annotation reads one annotation. Unlike GetAnnotations it copies nothing,
// and one malformed annotation does not hide the rest.
func Annotation(obj *unstructured.Unstructured, key string) string {
	return String(obj.Object, "metadata", "annotations", key)
}

// IsTerminating reports whether obj has been deleted and is still there.
func IsTerminating(obj *unstructured.Unstructured) bool {
	return Field(obj.Object, "metadata", "deletionTimestamp") != nil
}

// Condition returns the entry of status.conditions with this type and status, or nil.
func Condition(obj *unstructured.Unstructured, conditionType, status string) map[string]any {
	for _, c := range Maps(obj.Object, "status", "conditions") {
		if String(c, "type") == conditionType && String(c, "status") == status {
			return c
		}
	}
	return nil
}
