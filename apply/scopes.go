package apply

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// scopes is what the cluster and the manifests say about the manifests' kinds.
type scopes struct {
	served   map[schema.GroupVersionKind]*meta.RESTMapping
	unserved map[schema.GroupVersionKind]error
	// unknown holds the lookups that failed, which only a call that writes nothing goes on without.
	unknown map[schema.GroupVersionKind]error
	// crds and apiServices are those among the manifests, whose kinds are yet to come.
	crds        map[schema.GroupKind]*unstructured.Unstructured
	apiServices map[schema.GroupVersion]bool
}

func (s *session) resolveScopes(manifests []*manifest) (*scopes, error) {
	sc := &scopes{
		served:   map[schema.GroupVersionKind]*meta.RESTMapping{},
		unserved: map[schema.GroupVersionKind]error{}, unknown: map[schema.GroupVersionKind]error{},
		crds: map[schema.GroupKind]*unstructured.Unstructured{}, apiServices: map[schema.GroupVersion]bool{},
	}
	var kinds []schema.GroupVersionKind
	for _, m := range manifests {
		if gvk := m.ref.GroupVersionKind(); !slices.Contains(kinds, gvk) {
			kinds = append(kinds, gvk)
		}
		switch key := keyOf(m.ref); {
		case key.IsCRD():
			sc.crds[object.DefinedKind(m.obj)] = m.obj
		case key.Group == "apiregistration.k8s.io":
			sc.apiServices[schema.GroupVersion{Group: object.String(m.obj.Object, "spec", "group"), Version: object.String(m.obj.Object, "spec", "version")}] = true
		}
	}
	mappings, errs := make([]*meta.RESTMapping, len(kinds)), make([]error, len(kinds))
	parallel.Each(len(kinds), s.opts.Concurrency, func(i int) {
		if sc.apiServices[kinds[i].GroupVersion()] {
			// This sync may be the one that mends it, so it is not waited for.
			mappings[i], errs[i] = s.client.Map(s.ctx, kinds[i])
		} else {
			mappings[i], errs[i] = s.mapKind(kinds[i])
		}
	})
	for i, gvk := range kinds {
		switch err := errs[i]; {
		case err == nil:
			sc.served[gvk] = mappings[i]
		case meta.IsNoMatchError(err) || sc.apiServices[gvk.GroupVersion()] && !apierr.IsUnreachable(err):
			sc.unserved[gvk] = err
		default:
			sc.unknown[gvk] = fmt.Errorf("looking up %s in %s: %w", gvk.Kind, gvk.GroupVersion(), err)
			if _, answered := apierr.Status(err); !answered || apierrors.IsUnauthorized(err) || !s.readsOnly {
				return nil, sc.unknown[gvk]
			}
		}
	}
	return sc, nil
}

func (s *session) mapKind(gvk schema.GroupVersionKind) (mapping *meta.RESTMapping, err error) {
	err = s.patiently(func() error {
		mapping, err = s.client.Map(s.ctx, gvk)
		return err
	})
	return mapping, err
}

// place takes a kind that nothing tells of to be namespaced.
func (sc *scopes) place(m *manifest, namespace string) {
	gvk := m.ref.GroupVersionKind()
	m.unserved = sc.unserved[gvk]
	namespaced := true
	if mapping := sc.served[gvk]; mapping != nil {
		namespaced = isNamespaced(mapping)
	} else if crd := sc.crds[gvk.GroupKind()]; crd != nil {
		namespaced = definesNamespaced(crd)
	}
	m.place(namespaced, namespace)
}

func definesNamespaced(crd *unstructured.Unstructured) bool {
	return object.String(crd.Object, "spec", "scope") != "Cluster"
}

// place gives a namespaced object a namespace, and takes it from any other.
func (m *manifest) place(namespaced bool, namespace string) {
	switch {
	case namespaced && m.ref.Namespace == "" && namespace != "":
		m.obj, m.ref.Namespace = object.With(m.obj, namespace, "metadata", "namespace"), namespace
	case !namespaced && m.ref.Namespace != "":
		m.obj, m.ref.Namespace = object.With(m.obj, nil, "metadata", "namespace"), ""
	}
}

// followCRD gives an object to be pruned a version that is served once the
// manifests' CRD is applied. Under one that the CRD retires it would seem gone.
func (sc *scopes) followCRD(stub *unstructured.Unstructured) {
	kind := stub.GroupVersionKind().GroupKind()
	if crd := sc.crds[kind]; crd != nil {
		if version := object.ServedVersion(crd); version != "" {
			stub.SetGroupVersionKind(kind.WithVersion(version))
		}
	}
}

func isNamespaced(mapping *meta.RESTMapping) bool {
	return mapping.Scope == nil || mapping.Scope.Name() == meta.RESTScopeNameNamespace
}

// unknownKind reports an object whose kind nothing will bring, or returns nil.
func (sc *scopes) unknownKind(m *manifest) error {
	gvk := m.ref.GroupVersionKind()
	defined := false
	if crd := sc.crds[gvk.GroupKind()]; crd != nil {
		defined = slices.ContainsFunc(object.Maps(crd.Object, "spec", "versions"), func(version map[string]any) bool {
			return object.String(version, "name") == gvk.Version && object.Bool(version, "served")
		})
	}
	if m.unserved == nil || defined || sc.apiServices[gvk.GroupVersion()] || object.HasSyncOption(m.obj, skipDryRunOption) {
		return nil
	}
	return &hooks.Diagnosis{
		Object: m.ref, Reason: hooks.ReasonKindNotServed,
		Message: fmt.Sprintf("the cluster does not serve %s in %s, and the manifests hold no CRD for it", gvk.Kind, m.ref.APIVersion),
		Remedy:  "Install its CRD or correct the manifest. If the sync itself brings the kind, add the sync option " + skipDryRunOption + ".",
	}
}

const skipDryRunOption = "SkipDryRunOnMissingResource=true"

// readdress gives entries the version and scope under which their kinds are
// served now. Otherwise an object whose version was retired would seem gone.
func (s *session) readdress(entries []*entry) error {
	mappings := map[schema.GroupVersionKind]*meta.RESTMapping{}
	for _, e := range entries {
		gvk := e.GroupVersionKind()
		mapping, known := mappings[gvk]
		if !known {
			var err error
			if mapping, err = s.client.Map(s.ctx, gvk); meta.IsNoMatchError(err) {
				if mapping, err = s.mapKind(gvk.GroupKind().WithVersion("")); err != nil && !meta.IsNoMatchError(err) {
					return fmt.Errorf("looking up the kind of %s: %w", e.Ref, err)
				}
			}
			// After any other error the entry stays as it is, and reading it will tell.
			mappings[gvk] = mapping
		}
		if mapping != nil {
			e.APIVersion = mapping.GroupVersionKind.GroupVersion().String()
			if !isNamespaced(mapping) {
				e.Namespace = ""
			}
		}
	}
	return nil
}
