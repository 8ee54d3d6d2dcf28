package applytest

import (
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	shape "github.com/keelson-sdk/keelson/internal/schema"
)

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	podKind       = schema.GroupKind{Kind: "Pod"}
	secretKind    = schema.GroupKind{Kind: "Secret"}
	configMapKind = schema.GroupKind{Kind: "ConfigMap"}
	serviceKind   = schema.GroupKind{Kind: "Service"}
	claimKind     = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	jobKind       = schema.GroupKind{Group: "batch", Kind: "Job"}
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

func namespaceKey(name string) object.Key { return object.Key{Kind: "Namespace", Name: name} }

// kind is a type of object that the cluster serves.
type kind struct {
	schema.GroupKind
	plural        string
	clusterScoped bool
	hasGeneration bool
	// schemas are those of the served versions, the preferred one first.
	schemas []*shape.Kind
	// definition is the CRD of a custom kind.
	definition *entry
}

func (k *kind) addVersion(added *shape.Kind) {
	k.plural, k.clusterScoped = added.Plural, !added.Namespaced
	k.schemas = append(k.schemas, added)
	slices.SortFunc(k.schemas, func(a, b *shape.Kind) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
}

// version returns the schema of a served version, or nil. An empty name stands for the preferred one.
func (k *kind) version(name string) *shape.Kind {
	for _, served := range k.schemas {
		if name == "" || served.Version == name {
			return served
		}
	}
	return nil
}

func (k *kind) schemaOf(content fields) *shape.Kind {
	return k.version(view(content).GroupVersionKind().Version)
}

func (k *kind) resource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.plural}
}

func (k *kind) key(namespace, name string) object.Key {
	if k.clusterScoped {
		namespace = ""
	}
	return object.Key{Group: k.Group, Kind: k.Kind, Namespace: namespace, Name: name}
}

// builtinKinds returns what a current API server serves by default.
var builtinKinds = sync.OnceValue(func() map[schema.GroupKind]*kind {
	kinds := map[schema.GroupKind]*kind{}
	for _, builtin := range shape.Builtins() {
		name := builtin.GroupKind()
		if kinds[name] == nil {
			kinds[name] = &kind{GroupKind: name, hasGeneration: builtinHasGeneration(name.Group, name.Kind)}
		}
		kinds[name].addVersion(builtin)
	}
	return kinds
})

func builtinHasGeneration(group, name string) bool {
	switch group {
	case "":
		return name == "Pod" || name == "PodTemplate" || name == "ReplicationController"
	case "apps":
		return name != "ControllerRevision"
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "batch", "discovery.k8s.io",
		"flowcontrol.apiserver.k8s.io", "networking.k8s.io", "policy":
		return true
	}
	return false
}

// definedKind returns the kind that a CRD describes.
func definedKind(crd *entry) *kind {
	k := &kind{GroupKind: object.DefinedKind(view(crd.content)), hasGeneration: true, definition: crd}
	for _, served := range shape.FromCRD(crd.content) {
		k.addVersion(served)
	}
	return k
}

// catalog knows the kinds that are served: the built-in ones, and those of established CRDs.
type catalog struct{ custom map[schema.GroupKind]*kind }

func (c catalog) all(yield func(*kind) bool) {
	for _, kinds := range []map[schema.GroupKind]*kind{builtinKinds(), c.custom} {
		for _, k := range kinds {
			if !yield(k) {
				return
			}
		}
	}
}

// served returns the kind of gvk. An empty version stands for any.
func (c catalog) served(gvk schema.GroupVersionKind) (*kind, error) {
	k := builtinKinds()[gvk.GroupKind()]
	if k == nil {
		k = c.custom[gvk.GroupKind()]
	}
	if k != nil && k.version(gvk.Version) != nil {
		return k, nil
	}
	noMatch := &meta.NoKindMatchError{GroupKind: gvk.GroupKind()}
	if gvk.Version != "" {
		noMatch.SearchedVersions = []string{gvk.Version}
	}
	return nil, noMatch
}

func (c catalog) kindOf(apiVersion, name string) (*kind, error) {
	gvk := schema.FromAPIVersionAndKind(apiVersion, name)
	if gvk.Version == "" || name == "" {
		return nil, apierrors.NewBadRequest("apiVersion and kind must be set")
	}
	return c.served(gvk)
}

// locate returns the kind of ref and the key that its object has or would have.
func (c catalog) locate(ref hooks.Ref) (*kind, object.Key, error) {
	k, err := c.kindOf(ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, object.Key{}, err
	}
	if !k.clusterScoped && ref.Namespace == "" {
		return nil, object.Key{}, apierrors.NewBadRequest(ref.String() + " needs a namespace")
	}
	return k, k.key(ref.Namespace, ref.Name), nil
}

// redefine keeps the served kinds in step with a CRD.
func (c catalog) redefine(crd *entry) {
	name := object.DefinedKind(view(crd.content))
	served := c.custom[name]
	switch {
	case served != nil && served.definition != crd:
	case crd.gone:
		delete(c.custom, name)
	case served != nil:
		// In place, since the kind's objects point to it.
		*served = *definedKind(crd)
	case conditionHolds(crd.content, "Established"):
		c.custom[name] = definedKind(crd)
	}
}
