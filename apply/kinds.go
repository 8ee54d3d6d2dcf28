package apply

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// kinds is what the cluster and the manifests say about the manifests' kinds.
type kinds struct {
	served   map[schema.GroupVersionKind]*meta.RESTMapping
	unserved map[schema.GroupVersionKind]error
	// unknown holds the lookups that failed, which only a call that writes nothing goes on without.
	unknown map[schema.GroupVersionKind]error
	// crds and apiServices are those among the manifests, whose kinds are yet to come.
	crds        map[schema.GroupKind]*unstructured.Unstructured
	apiServices map[schema.GroupVersion]bool
}

// kindsIn returns what the manifests alone say, and the kinds to ask the cluster about.
func kindsIn(manifests []*manifest) (k *kinds, used []schema.GroupVersionKind) {
	k = &kinds{
		served:   map[schema.GroupVersionKind]*meta.RESTMapping{},
		unserved: map[schema.GroupVersionKind]error{}, unknown: map[schema.GroupVersionKind]error{},
		crds: map[schema.GroupKind]*unstructured.Unstructured{}, apiServices: map[schema.GroupVersion]bool{},
	}
	for _, m := range manifests {
		if !slices.Contains(used, m.kind) {
			used = append(used, m.kind)
		}
		switch key := keyOf(m.ref); {
		case key.IsCRD():
			k.crds[object.DefinedKind(m.obj)] = m.obj
		case key.Group == "apiregistration.k8s.io":
			spec := object.Map(m.obj.Object, "spec")
			k.apiServices[schema.GroupVersion{Group: object.String(spec, "group"), Version: object.String(spec, "version")}] = true
		}
	}
	return k, used
}

// note takes in the cluster's answer about one kind, and returns an error if that settles nothing.
func (k *kinds) note(gvk schema.GroupVersionKind, mapping *meta.RESTMapping, err error) error {
	switch {
	case err == nil:
		k.served[gvk] = mapping
	case meta.IsNoMatchError(err) || k.apiServices[gvk.GroupVersion()] && !apierr.IsCutOff(err):
		k.unserved[gvk] = err
	default:
		k.unknown[gvk] = fmt.Errorf("looking up %s in %s: %w", gvk.Kind, gvk.GroupVersion(), err)
	}
	return k.unknown[gvk]
}

// place settles the namespace of a manifest. A kind that neither the cluster
// nor a CRD among the manifests describes is assumed to be namespaced.
func (k *kinds) place(m *manifest, namespace string) {
	gvk := m.kind
	m.unserved = k.unserved[gvk]
	namespaced := true
	if mapping := k.served[gvk]; mapping != nil {
		namespaced = isNamespaced(mapping)
	} else if crd := k.crds[gvk.GroupKind()]; crd != nil {
		namespaced = definesNamespaced(crd)
	}
	m.place(namespaced, namespace)
}

func definesNamespaced(crd *unstructured.Unstructured) bool {
	return object.String(crd.Object, "spec", "scope") != "Cluster"
}

// place gives a namespaced object the namespace if it names none, and takes it from a cluster-scoped one.
func (m *manifest) place(namespaced bool, namespace string) {
	switch {
	case namespaced && m.ref.Namespace == "" && namespace != "":
		m.obj, m.ref.Namespace = object.With(m.obj, namespace, "metadata", "namespace"), namespace
	case !namespaced && m.ref.Namespace != "":
		m.obj, m.ref.Namespace = object.With(m.obj, nil, "metadata", "namespace"), ""
	}
}

// afterSync gives an object to be pruned a version that is served once the
// manifests' CRD is applied. Under one that the CRD retires it would seem gone.
func (k *kinds) afterSync(ref hooks.Ref) hooks.Ref {
	kind := keyOf(ref).GroupKind()
	if crd := k.crds[kind]; crd != nil && object.ServedVersion(crd) != "" {
		ref.APIVersion = kind.Group + "/" + object.ServedVersion(crd)
	}
	return ref
}

func isNamespaced(mapping *meta.RESTMapping) bool {
	return mapping.Scope == nil || mapping.Scope.Name() == meta.RESTScopeNameNamespace
}

// unknownKind reports an object whose kind nothing will bring, or returns nil.
func (k *kinds) unknownKind(m *manifest) error {
	gvk := m.kind
	defined := false
	if crd := k.crds[gvk.GroupKind()]; crd != nil {
		defined = slices.ContainsFunc(object.Maps(crd.Object, "spec", "versions"), func(version map[string]any) bool {
			return object.String(version, "name") == gvk.Version && object.Bool(version, "served")
		})
	}
	if m.unserved == nil || defined || k.apiServices[gvk.GroupVersion()] || awaitsWhatIsMissing(m.obj) {
		return nil
	}
	return &hooks.Diagnosis{
		Object: m.ref, Reason: hooks.ReasonKindNotServed,
		Message: fmt.Sprintf("the cluster does not serve %s in %s, and the manifests hold no CRD for it", gvk.Kind, m.ref.APIVersion),
		Remedy:  "Install its CRD or correct the manifest. If the sync itself brings the kind, add the sync option " + skipDryRunOption + ".",
	}
}

const skipDryRunOption = "SkipDryRunOnMissingResource=true"

// awaitsWhatIsMissing reports a manifest whose kind or namespace may come before its turn: it says so, or has dependencies that may bring them.
func awaitsWhatIsMissing(obj *unstructured.Unstructured) bool {
	return object.HasSyncOption(obj, skipDryRunOption) || object.Annotation(obj, object.DependsOnAnnotation) != ""
}
