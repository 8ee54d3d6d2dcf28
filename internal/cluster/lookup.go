package cluster

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
)

// LookUp is Get for a reference that a person wrote, which has no version and may have the wrong scope.
func (g *Gateway) LookUp(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	kind := schema.GroupKind{Group: object.Group(ref.APIVersion), Kind: ref.Kind}
	switch {
	case g.client.Map != nil:
		mapping, err := g.Map(ctx, kind.WithVersion(""))
		if err != nil {
			return nil, err
		}
		ref.APIVersion = mapping.GroupVersionKind.GroupVersion().String()
		if mapping.Scope != nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
			ref.Namespace = ""
		} else if ref.Namespace == "" {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("a %s has a namespace, and the reference names none", ref.Kind))
		}
	case !strings.HasSuffix(ref.APIVersion, "/"):
	case object.IsCustomGroup(kind.Group):
		crd, err := g.definitionOf(ctx, kind)
		if crd == nil {
			return nil, err
		}
		ref.APIVersion += object.ServedVersion(crd)
	default:
		ref.APIVersion += "v1"
	}
	return g.Get(ctx, ref)
}

// definitionOf finds a kind's CRD. Its name holds the plural, which usually follows from the kind.
func (g *Gateway) definitionOf(ctx context.Context, kind schema.GroupKind) (*unstructured.Unstructured, error) {
	defines := func(crd *unstructured.Unstructured) bool { return crd != nil && object.DefinedKind(crd) == kind }
	guessed, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	likely := CRDOf(guessed.GroupResource())
	if crd, err := g.Get(ctx, likely); err != nil || defines(crd) {
		return crd, err
	}
	// Otherwise it is one of its group's other CRDs. A client that cannot list finds none.
	all, err := g.ListOnce(ctx, ListOptions{APIVersion: likely.APIVersion, Kind: likely.Kind, MetadataOnly: true})
	if err != nil && g.client.List != nil {
		return nil, err
	}
	for _, listed := range all {
		if resource := schema.ParseGroupResource(listed.GetName()); resource.Group == kind.Group {
			if crd, err := g.Get(ctx, CRDOf(resource)); err != nil || defines(crd) {
				return crd, err
			}
		}
	}
	return nil, &meta.NoKindMatchError{GroupKind: kind}
}
