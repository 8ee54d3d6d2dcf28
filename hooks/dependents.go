package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Dependents is what deleting one object would take along.
type Dependents struct {
	// Objects are those found. Kubernetes has no index of dependents, so the
	// search covers the protected kinds and what workloads and operators usually own.
	Objects []Ref `json:"objects,omitempty"`
	// Protected are those of Objects that hold data.
	Protected []Ref `json:"protected,omitempty"`
	// NotChecked names each kind that could not be searched, with the cause.
	NotChecked []string `json:"notChecked,omitempty"`
}

type searchedKind struct {
	apiVersion, kind string
	namespaced       bool
}

// A StatefulSet that deletes its claims owns them, so they reveal it.
var protectedKinds = []searchedKind{
	{"v1", "PersistentVolumeClaim", true},
	{"v1", "PersistentVolume", false},
	{"v1", "Namespace", false},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition", false},
}

var commonlyOwnedKinds = []searchedKind{
	{"apps/v1", "Deployment", true}, {"apps/v1", "StatefulSet", true}, {"apps/v1", "DaemonSet", true}, {"apps/v1", "ReplicaSet", true},
	{"batch/v1", "CronJob", true}, {"batch/v1", "Job", true},
	{"v1", "Pod", true}, {"v1", "Service", true}, {"v1", "ConfigMap", true}, {"v1", "Secret", true},
}

// PreviewDelete answers "what would go with it?" for the object that ref names,
// and changes nothing. It follows owner references, and counts the content of a
// Namespace or CRD. An object with several owners is listed although it goes
// only with the last of them. The Getter must be a [Lister].
func (m Machine) PreviewDelete(ctx context.Context, ref Ref) (Dependents, error) {
	if m.Getter == nil {
		return Dependents{}, errors.New("the machine needs a Getter")
	}
	live, err := answered(m.Getter.Get(ctx, ref, GetOptions{}))
	if err != nil {
		return Dependents{}, fmt.Errorf("reading %s: %w", ref, err)
	}
	kinds := slices.Concat(protectedKinds, commonlyOwnedKinds)
	if ref.key().IsCRD() {
		kinds = append(kinds, definedKindOf(live))
	}
	found, notChecked, err := (&step{Machine: m, ctx: ctx}).dependentsOf(live, kinds)
	dependents := Dependents{NotChecked: notChecked}
	for _, obj := range found {
		dependents.Objects = append(dependents.Objects, RefOf(obj))
		if object.HoldsData(obj) {
			dependents.Protected = append(dependents.Protected, RefOf(obj))
		}
	}
	return dependents, err
}

func definedKindOf(crd *unstructured.Unstructured) searchedKind {
	defined := object.DefinedKind(crd)
	kind := searchedKind{kind: defined.Kind, namespaced: object.String(crd.Object, "spec", "scope") == "Namespaced"}
	if version := object.ServedVersion(crd); version != "" {
		kind.apiVersion = defined.Group + "/" + version
	}
	return kind
}

// checkDependents refuses a delete that would take a protected object along.
func (w *work) checkDependents(ref Ref, live *unstructured.Unstructured) result {
	if w.mayDestroy(live) {
		return result{}
	}
	found, notChecked, err := w.dependentsOf(live, protectedKinds)
	if err != nil {
		return fromError(ref, "check what would be deleted with", err)
	}
	if len(notChecked) > 0 {
		w.warn(Diagnosis{
			Reason:  ReasonNotChecked,
			Message: "deletes go ahead without a check for whether they take along any " + strings.Join(notChecked, " or "),
			Remedy:  "Allow listing those kinds.",
		})
	}
	// One that is being deleted already is past saving.
	if found = slices.DeleteFunc(slices.DeleteFunc(found, isTerminating), object.AllowsDelete); len(found) > 0 {
		message := fmt.Sprintf("deleting it would also delete %s", RefOf(found[0]))
		if len(found) > 1 {
			message += fmt.Sprintf(" and %d more that hold data", len(found)-1)
		}
		return failure(protected(ref, message))
	}
	return result{}
}

// dependentsOf searches from each candidate up through its owners, which costs
// nothing more for the usual candidate that has none. Only a passing error is returned.
func (s *step) dependentsOf(target *unstructured.Unstructured, kinds []searchedKind) (found []*unstructured.Unstructured, notChecked []string, err error) {
	key := object.KeyOf(target)
	search := ownerSearch{step: s, doomed: map[types.UID]bool{target.GetUID(): true}}
	for _, kind := range kinds {
		if key.Namespace != "" && !kind.namespaced {
			continue
		}
		defined := key.IsCRD() && kind == definedKindOf(target)
		candidates, err := s.list(ListOptions{APIVersion: kind.apiVersion, Kind: kind.kind, Namespace: key.Namespace, MetadataOnly: true})
		for _, candidate := range candidates {
			goes, ownerErr := search.reaches(candidate)
			if goes || defined || key.IsNamespace() && candidate.GetNamespace() == key.Name {
				found = append(found, withType(candidate, kind))
			} else if err == nil {
				err = ownerErr
			}
		}
		if apierr.IsPassing(err) {
			return nil, nil, err
		}
		if err != nil && !meta.IsNoMatchError(err) {
			notChecked = append(notChecked, fmt.Sprintf("%s (%v)", kind.kind, err))
		}
	}
	return found, notChecked, nil
}

// withType undoes the type that a metadata-only list gives its items.
func withType(obj *unstructured.Unstructured, kind searchedKind) *unstructured.Unstructured {
	obj = object.With(obj, kind.kind, "kind")
	obj.SetAPIVersion(kind.apiVersion)
	return obj
}

type ownerSearch struct {
	*step
	// doomed holds every owner visited, so a cycle ends.
	doomed map[types.UID]bool
}

func (o ownerSearch) reaches(obj *unstructured.Unstructured) (bool, error) {
	for _, owner := range obj.GetOwnerReferences() {
		if _, visited := o.doomed[owner.UID]; !visited {
			o.doomed[owner.UID] = false
			live, err := o.find(Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: obj.GetNamespace(), Name: owner.Name})
			if err == nil && live != nil && live.GetUID() == owner.UID {
				o.doomed[owner.UID], err = o.reaches(live)
			}
			if err != nil {
				return false, err
			}
		}
		if o.doomed[owner.UID] {
			return true, nil
		}
	}
	return false, nil
}
