package normalize

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

const replicasPointer = "/spec/replicas"

// WithCRDs returns r with the CustomResourceDefinitions among objects, which must
// not change afterwards. Of two for one kind, the later counts.
//
// They tell [Rules.Protect] which field of a custom resource the scale subresource
// writes, and which fields the rule self == oldSelf makes immutable. Without its CRD,
// no field is known to be immutable, and any whole number in the spec may be the scale.
func (r *Rules) WithCRDs(objects ...*unstructured.Unstructured) *Rules {
	var derived Rules
	if r != nil {
		derived = *r
	}
	derived.crds = slices.Clip(derived.crds)
	for _, obj := range objects {
		if obj != nil && object.KeyOf(obj).IsCRD() {
			derived.crds = append(derived.crds, obj)
		}
	}
	return &derived
}

// kindTraits is what an object's kind adds to the rules.
type kindTraits struct {
	isSecret, hasCRD bool
	// scale is the JSON pointer of the field that the scale subresource writes, or "".
	scale          string
	scaleIsUnknown bool
	// fixed are the JSON pointers of a built-in object's fields that cannot take the manifest's value.
	fixed []string
}

// traitsOf also returns the schema of a custom resource, if its CRD is known.
func (r *Rules) traitsOf(desired, live *unstructured.Unstructured) (*kindTraits, map[string]any) {
	gvk := desired.GroupVersionKind()
	if crd := r.crdOf(desired); crd != nil {
		version := object.DefinedVersion(crd, gvk.Version)
		path, isKnown := object.ScalePath(version)
		traits := &kindTraits{hasCRD: true, scaleIsUnknown: !isKnown}
		if path != nil {
			traits.scale = jsonpointer.Join(path...)
		}
		return traits, object.Map(version, "schema", "openAPIV3Schema")
	}
	return &kindTraits{
		isSecret: redact.IsSecret(desired), scale: replicasPointer, fixed: merge.Unchangeable(gvk, live.Object, desired.Object),
		scaleIsUnknown: object.IsCustomGroup(gvk.Group) && object.Field(live.Object, "metadata", "managedFields") != nil,
	}, nil
}

func (r *Rules) crdOf(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if r == nil {
		return nil
	}
	for _, crd := range slices.Backward(r.crds) {
		if object.DefinedKind(crd) == obj.GroupVersionKind().GroupKind() {
			return crd
		}
	}
	return nil
}
