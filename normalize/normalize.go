package normalize

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Normalize returns a deep copy of obj without the fields that [Rules.Ignored]
// lists, and with known types in their canonical form. A map or list that loses
// all its content is removed too.
func (r *Rules) Normalize(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, nil
	}
	obj = &unstructured.Unstructured{Object: clone(obj.Object).(map[string]any)}
	covered, err := r.coverOf(ctx, obj, nil, forDiffs)
	if err != nil {
		return nil, err
	}
	if r.hasIgnoredStatus(obj) {
		covered.add(RuleStatus, "status")
	}
	rest, _ := covered.strip(obj.Object)
	return &unstructured.Unstructured{Object: canonicalize(rest.(map[string]any), r.typedFields(obj, forDiffs))}, nil
}
