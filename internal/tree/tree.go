// Package tree works on unstructured content: maps, lists and scalars.
package tree

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Equal compares plain content; see [Plain]. Numbers are equal by value, whatever
// their type. A value that is not plain equals nothing, unless it is inside a map that
// a and b share, which is not looked into.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case string:
		b, ok := b.(string)
		return ok && a == b
	case map[string]any:
		b, ok := b.(map[string]any)
		if ok && Same(a, b) {
			return true
		}
		if !ok || len(a) != len(b) {
			return false
		}
		for name, value := range a {
			if other, found := b[name]; !found || !Equal(value, other) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case bool:
		b, ok := b.(bool)
		return ok && a == b
	case int64:
		b, ok := Whole(b)
		return ok && a == b
	case float64:
		if whole, ok := b.(int64); ok {
			return Equal(whole, a)
		}
		b, ok := b.(float64)
		return ok && a == b
	}
	return a == nil && b == nil
}

// Same reports whether a and b are one map, without reading it. Edits share what
// they leave alone, so this spares a look at most of a large object.
func Same(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// Whole returns a number that has no fraction.
func Whole(value any) (int64, bool) {
	switch number := value.(type) {
	case int64:
		return number, true
	case float64:
		return int64(number), number == math.Trunc(number) && math.Abs(number) < 1<<63
	}
	return 0, false
}

// Empty reports null, or a map or list with nothing in it.
func Empty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}

// Copy copies plain content in depth.
func Copy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return CopyMap(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = Copy(item)
		}
		return items
	}
	return value
}

// CopyMap is [Copy] for a map. Nil stays nil.
func CopyMap(fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	copied := make(map[string]any, len(fields))
	for name, value := range fields {
		copied[name] = Copy(value)
	}
	return copied
}

// With returns fields with value at path, or with nothing there if value is nil.
// It copies the maps on the way, and shares the rest.
func With(fields map[string]any, value any, path ...string) map[string]any {
	copied := make(map[string]any, len(fields)+1)
	maps.Copy(copied, fields)
	switch child, _ := fields[path[0]].(map[string]any); {
	case len(path) > 1 && (child != nil || value != nil):
		copied[path[0]] = With(child, value, path[1:]...)
	case len(path) > 1:
	case value == nil:
		delete(copied, path[0])
	default:
		copied[path[0]] = value
	}
	return copied
}

// maxDepth is far beyond any real object. It ends the recursion on a map that contains
// itself.
const maxDepth = 1000

// Plain returns content made only of what a JSON decoder gives, with int64 for
// whole numbers. Hosts also build objects of ints, []string and structs. It
// shares all that it leaves as it is, and reports whether anything changed.
func Plain(content map[string]any) (map[string]any, bool, error) {
	value, changed, err := Convert(content, plainLeaf)
	fields, _ := value.(map[string]any)
	return fields, changed, err
}

func plainLeaf(value any) (any, bool, error) {
	switch number := value.(type) {
	case int64:
		return value, false, nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, false, errors.New("a number that is not finite has no JSON form")
		}
		return value, false, nil
	}
	decoded, err := ThroughJSON(value)
	return decoded, true, err
}

// Leaf converts a value that is not null, a string, a boolean, or an unstructured map or list.
type Leaf func(value any) (converted any, changed bool, err error)

// Convert returns value with each of its leaves converted. It copies only the
// maps and lists in which something changes, and reports whether anything did.
func Convert(value any, leaf Leaf) (any, bool, error) { return convert(value, leaf, 0) }

func convert(value any, leaf Leaf, depth int) (result any, changed bool, err error) {
	if depth > maxDepth {
		return nil, false, errTooDeep
	}
	switch typed := value.(type) {
	case nil, string, bool:
		return value, false, nil
	case map[string]any:
		fields := typed
		for name, child := range typed {
			child, differs, err := convert(child, leaf, depth+1)
			if err != nil {
				return nil, false, inside(name, err)
			}
			if differs && !changed {
				fields, changed = maps.Clone(typed), true
			}
			if differs {
				fields[name] = child
			}
		}
		return fields, changed, nil
	case []any:
		items := typed
		for i, child := range typed {
			child, differs, err := convert(child, leaf, depth+1)
			if err != nil {
				return nil, false, inside(fmt.Sprint(i), err)
			}
			if differs && !changed {
				items, changed = slices.Clone(typed), true
			}
			if differs {
				items[i] = child
			}
		}
		if !changed {
			return value, false, nil
		}
		return items, true, nil
	}
	return leaf(value)
}

// AsJSON is for code that reads a few fields, and so cannot afford [Plain]. It returns a value of
// one of JSON's types as it is, whatever it holds, and converts any other. One with no JSON form gives nil.
func AsJSON(value any) any {
	switch value.(type) {
	case nil, map[string]any, string, []any, bool, int64, float64:
		return value
	}
	converted, _ := ThroughJSON(value)
	return converted
}

// ThroughJSON returns a value of any Go type as it comes back from JSON.
func ThroughJSON(value any) (result any, err error) {
	encoded, err := json.Marshal(value)
	if err != nil || kjson.Unmarshal(encoded, &result) != nil {
		return nil, fmt.Errorf("a value of type %T has no JSON form", value)
	}
	return result, nil
}

var errTooDeep = errors.New("the content is nested too deeply")

func inside(name string, err error) error {
	if errors.Is(err, errTooDeep) {
		return err
	}
	return fmt.Errorf("%q: %w", name, err)
}
