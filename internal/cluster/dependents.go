package cluster

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Kind is a kind to search. Kubernetes has no index of dependents, so a search lists chosen kinds.
type Kind struct {
	APIVersion, Kind string
	Namespaced       bool
}

// Claims is the only namespaced kind that holds data.
var Claims = Kind{"v1", "PersistentVolumeClaim", true}

// ProtectedKinds hold data. A StatefulSet that deletes its claims owns them, so the claims reveal it.
var ProtectedKinds = []Kind{
	Claims,
	{"v1", "PersistentVolume", false},
	{"v1", "Namespace", false},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition", false},
}

// CommonKinds are those that workloads and operators usually own.
var CommonKinds = []Kind{
	{"apps/v1", "Deployment", true}, {"apps/v1", "StatefulSet", true}, {"apps/v1", "DaemonSet", true}, {"apps/v1", "ReplicaSet", true},
	{"batch/v1", "CronJob", true}, {"batch/v1", "Job", true},
	{"v1", "Pod", true}, {"v1", "Service", true}, {"v1", "ConfigMap", true}, {"v1", "Secret", true},
}

// KindDefinedBy returns the kind of a CRD's objects.
func KindDefinedBy(crd *unstructured.Unstructured) Kind {
	defined := object.DefinedKind(crd)
	kind := Kind{Kind: defined.Kind, Namespaced: object.String(crd.Object, "spec", "scope") == "Namespaced"}
	if version := object.ServedVersion(crd); version != "" {
		kind.APIVersion = defined.Group + "/" + version
	}
	return kind
}

// Metadata selects the metadata of the kind's objects in one namespace, or in all.
func (k Kind) Metadata(namespace string) ListOptions {
	return ListOptions{APIVersion: k.APIVersion, Kind: k.Kind, Namespace: namespace, MetadataOnly: true}
}

// mayDependOnObjectIn is false for a kind that is not served, and for a cluster-scoped one, which no namespaced object can own.
func (k Kind) mayDependOnObjectIn(namespace string) bool {
	return k.APIVersion != "" && (k.Namespaced || namespace == "")
}

// Typed gives an item of a metadata-only list its real type back.
func (k Kind) Typed(item *unstructured.Unstructured) *unstructured.Unstructured {
	item = object.With(item, k.Kind, "kind")
	item.SetAPIVersion(k.APIVersion)
	return item
}

// Dependents finds the objects of the given kinds that deleting target would
// take along. It searches from each candidate up through its owners, which
// costs nothing more for the usual candidate that has none. A kind that it is
// not allowed to search is named in notChecked. Any other failure is an error.
func Dependents(ctx context.Context, g *Gateway, target *unstructured.Unstructured, kinds []Kind) (
	found []*unstructured.Unstructured, notChecked []string, err error,
) {
	key := object.KeyOf(target)
	search := ownerSearch{g, map[types.UID]bool{target.GetUID(): true}}
	for _, kind := range kinds {
		if !kind.mayDependOnObjectIn(key.Namespace) {
			continue
		}
		definedByTarget := key.IsCRD() && kind == KindDefinedBy(target)
		candidates, err := g.ListOnce(ctx, kind.Metadata(key.Namespace))
		for _, candidate := range candidates {
			owned, ownerErr := search.reaches(ctx, candidate)
			switch {
			case owned || definedByTarget || key.IsNamespace() && candidate.GetNamespace() == key.Name:
				found = append(found, kind.Typed(candidate))
			case IsNotAllowed(ownerErr):
				err = ownerErr
			case ownerErr != nil:
				return nil, nil, ownerErr
			}
		}
		if IsNotAllowed(err) {
			notChecked = append(notChecked, fmt.Sprintf("%s (%v)", kind.Kind, err))
		} else if err != nil && !meta.IsNoMatchError(err) {
			return nil, nil, err
		}
	}
	return found, notChecked, nil
}

type ownerSearch struct {
	gateway *Gateway
	// doomed says of each owner visited whether it goes with the target. It also ends cycles.
	doomed map[types.UID]bool
}

func (s ownerSearch) reaches(ctx context.Context, obj *unstructured.Unstructured) (bool, error) {
	for _, owner := range obj.GetOwnerReferences() {
		if _, visited := s.doomed[owner.UID]; !visited {
			s.doomed[owner.UID] = false
			live, err := s.gateway.Find(ctx, Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: obj.GetNamespace(), Name: owner.Name})
			if live != nil && live.GetUID() == owner.UID {
				s.doomed[owner.UID], err = s.reaches(ctx, live)
			}
			if err != nil {
				return false, err
			}
		}
		if s.doomed[owner.UID] {
			return true, nil
		}
	}
	return false, nil
}
