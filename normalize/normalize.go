package normalize

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Normalize returns a deep copy of obj without the fields that [Rules.Ignored]
// lists, and with known types in their canonical form. A map or list that loses
// all its content is removed too.
func (r *Rules) Normalize(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, nil
	}
	obj, err := plain(obj)
	if err != nil {
		return nil, err
	}
	covered, err := r.coverOf(ctx, obj, nil, forDiffs)
	if err != nil {
		return nil, err
	}
	if r.hasIgnoredStatus(obj) {
		covered.add(RuleStatus, "status")
	}
	rest, _ := covered.strip(obj.Object)
	return &unstructured.Unstructured{Object: tree.CopyMap(canonicalize(rest.(map[string]any), r.typedFields(obj, forDiffs)))}, nil
}

// plain converts the ints, []string and the like of an object built in Go, which rules could not see into.
func plain(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, nil
	}
	return object.Plain(obj)
}
