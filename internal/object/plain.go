package object

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/tree"
)

// Plain returns obj if it holds only the types that decoding JSON gives, and a
// converted object that shares the rest with it otherwise. Objects built in Go
// often hold an int or a map[string]string, which its own accessors overlook and
// DeepCopy panics on.
func Plain(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	content, changed, err := tree.Plain(obj.Object)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as JSON: %w", KeyOf(obj), err)
	}
	if !changed {
		return obj, nil
	}
	return &unstructured.Unstructured{Object: content}, nil
}

// With returns obj with the field at path set to value, or removed if value is
// nil. Only the maps along path are copied; the rest is shared with obj.
func With(obj *unstructured.Unstructured, value any, path ...string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: tree.With(obj.Object, value, path...)}
}
