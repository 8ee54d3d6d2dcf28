package jq

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// toJQ returns value in the types that gojq knows, which lack int64. Unless
// copyAll is set, it copies only the maps and lists that must change.
func toJQ(value any, copyAll bool) any {
	converted, _ := convert(value, copyAll, scalarToJQ)
	return converted
}

func toUnstructured(value any) any {
	converted, _ := convert(value, false, scalarToUnstructured)
	return converted
}

func convert(value any, copyAll bool, scalar func(any) (any, bool)) (result any, changed bool) {
	switch typed := value.(type) {
	case nil, string, bool, float64:
		return value, false
	case map[string]any:
		out := typed
		for key, child := range typed {
			if child, differs := convert(child, copyAll, scalar); differs || copyAll {
				if !changed {
					out, changed = maps.Clone(typed), true
				}
				out[key] = child
			}
		}
		return out, changed
	case []any:
		var out []any
		for i, child := range typed {
			if child, differs := convert(child, copyAll, scalar); differs || copyAll {
				if out == nil {
					out = slices.Clone(typed)
				}
				out[i] = child
			}
		}
		if out == nil {
			return value, false
		}
		return out, true
	}
	return scalar(value)
}

func scalarToJQ(value any) (any, bool) {
	switch number := value.(type) {
	case int:
		return value, false
	case int64:
		if int64(int(number)) != number {
			return big.NewInt(number), true
		}
		return int(number), true
	case json.Number:
		if whole, err := number.Int64(); err == nil {
			return scalarToJQ(whole)
		}
		return value, false
	}
	// Hosts build objects with []string, int32 and the like.
	encoded, err := json.Marshal(value)
	var decoded any
	if err != nil || utiljson.Unmarshal(encoded, &decoded) != nil {
		return nil, true
	}
	return toJQ(decoded, false), true
}

func scalarToUnstructured(value any) (any, bool) {
	switch number := value.(type) {
	case int:
		return int64(number), true
	case *big.Int:
		return scalarToUnstructured(json.Number(number.String()))
	case json.Number:
		if whole, err := number.Int64(); err == nil {
			return whole, true
		}
		rounded, _ := number.Float64()
		return rounded, true
	}
	return value, false
}
