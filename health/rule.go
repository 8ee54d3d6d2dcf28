package health

import (
	"errors"
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Rule judges the objects of one group and kind.
type Rule struct {
	Group string                                               `json:"group,omitempty"`
	Kind  string                                               `json:"kind"`
	Func  func(obj *unstructured.Unstructured) (Result, error) `json:"-"`
}

func (r Rule) checkShape() error {
	if r.Kind == "" || r.Func == nil {
		return errors.New("it needs a kind and a function")
	}
	return nil
}

func (r Rule) target() string { return schema.GroupKind{Group: r.Group, Kind: r.Kind}.String() }

func (r Rule) matches(kind schema.GroupKind) bool {
	group, _ := path.Match(r.Group, kind.Group)
	name, _ := path.Match(r.Kind, kind.Kind)
	return group && name
}

type preparedRule struct{ Rule }

func prepare(rule Rule) *preparedRule { return &preparedRule{rule} }

func (r *preparedRule) run(obj *unstructured.Unstructured) (Result, error) {
	result, err := r.Func(obj)
	if err == nil && result.Status != "" && result.Status.severity() < 0 {
		err = fmt.Errorf("%q is not a status", result.Status)
	}
	return result, err
}
