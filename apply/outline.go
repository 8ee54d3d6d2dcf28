package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// outsideCRDs returns, for custom kinds whose CRD is not in the release, as
// much of it as tells whether they ever have a status. Unreadable ones are left out.
func (s *session) outsideCRDs() []*unstructured.Unstructured {
	var outlines []*unstructured.Unstructured
	asked := map[schema.GroupKind]bool{}
	for _, m := range s.desired.ordinary {
		gvk := m.ref.GroupVersionKind()
		mapping := s.desired.scopes.served[gvk]
		if mapping == nil || asked[gvk.GroupKind()] || s.desired.scopes.crds[gvk.GroupKind()] != nil {
			continue
		}
		if asked[gvk.GroupKind()] = true; !s.awaitsFirstStatus(m.obj) {
			continue
		}
		ref := hooks.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: mapping.Resource.GroupResource().String()}
		if crd, err := s.client.Get(s.ctx, ref, hooks.GetOptions{}); err == nil {
			outlines = append(outlines, outlineOf(crd))
		}
	}
	return outlines
}

func outlineOf(crd *unstructured.Unstructured) *unstructured.Unstructured {
	var versions []any
	for _, version := range object.Maps(crd.Object, "spec", "versions") {
		versions = append(versions, excerpt(version,
			[]string{"name"}, []string{"subresources", "status"}, []string{"schema", "openAPIV3Schema", "properties", "status", "default"},
		).Object)
	}
	outline := excerpt(crd.Object, []string{"apiVersion"}, []string{"kind"}, []string{"spec", "group"}, []string{"spec", "names", "kind"})
	return object.With(outline, versions, "spec", "versions")
}

func excerpt(content map[string]any, paths ...[]string) *unstructured.Unstructured {
	part := &unstructured.Unstructured{}
	for _, path := range paths {
		part = object.With(part, object.Field(content, path...), path...)
	}
	return part
}
