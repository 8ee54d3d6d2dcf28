package applytest

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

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
	k := &kind{GroupKind: shape.Defines(crd.content), hasGeneration: true, definition: crd}
	for _, served := range shape.FromCRD(crd.content) {
		k.addVersion(served)
	}
	return k
}

// served returns the kind of gvk. An empty version stands for any.
func (c *Cluster) served(gvk schema.GroupVersionKind) (*kind, error) {
	k := builtinKinds()[gvk.GroupKind()]
	if k == nil {
		k = c.customKinds[gvk.GroupKind()]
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
