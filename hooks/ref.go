package hooks

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Ref names one object. Namespace is empty for a cluster-scoped object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// RefOf returns the reference to obj, or the zero Ref if it is nil.
func RefOf(obj *unstructured.Unstructured) (ref Ref) {
	ref.APIVersion, ref.Kind, ref.Namespace, ref.Name = object.Identity(obj)
	return ref
}

// GroupVersionKind returns the type of the object.
func (r Ref) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// String returns "Kind namespace/name", or "Kind name" without a namespace.
func (r Ref) String() string {
	return object.Describe(r.Kind, r.Namespace, r.Name)
}

func (r Ref) key() object.Key {
	return object.NewKey(r.APIVersion, r.Kind, r.Namespace, r.Name)
}
