package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/deployers"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// Predecessor names a deployment that another tool has made, for a release to take over:
//
//	helm:NAME            a release of Helm 3 or 4 in the release's namespace, or helm:NAMESPACE/NAME
//	argocd:APP           an Argo CD application, as its tracking annotation spells it, or argocd:NAMESPACE/APP
//	flux:NAMESPACE/NAME  a Flux Kustomization or HelmRelease
type Predecessor string

const (
	helm   = "helm"
	argoCD = "argocd"
	flux   = "flux"
)

func (p Predecessor) parts() (tool, namespace, name string) {
	tool, name, _ = strings.Cut(string(p), ":")
	if before, after, found := strings.Cut(name, "/"); found {
		return tool, before, after
	}
	return tool, "", name
}

func (p Predecessor) check() error {
	tool, namespace, name := p.parts()
	isNamed := len(validation.IsDNS1123Subdomain(strings.Replace(name, "_", "-", 1))) == 0
	isPlaced := namespace == "" && tool != flux || checkNamespace(namespace) == nil
	if p == "" || slices.Contains([]string{helm, argoCD, flux}, tool) && isNamed && isPlaced {
		return nil
	}
	return fmt.Errorf("cannot adopt from %q; write helm:NAME, argocd:APP or flux:NAMESPACE/NAME", p)
}

// application returns an Argo CD application's name as the tracking annotation has it.
func (p Predecessor) application() string {
	_, namespace, name := p.parts()
	return strings.TrimPrefix(namespace+"_"+name, "_")
}

// bequest is one object of a predecessor, with the marks that show it to be that.
type bequest struct {
	live  *unstructured.Unstructured
	marks deployers.Marks
}

// estate is what was found of a predecessor.
type estate struct {
	// objects are those that the manifests lack.
	objects []bequest
	// warnings say what could not be searched, or what may undo the take-over.
	warnings []hooks.Diagnosis
}

// inherit lists the predecessor's objects in the record, as ones that the manifests have dropped.
func (r *record) inherit(from Predecessor, objects []bequest) {
	listed := r.index()
	var added []entry
	for _, b := range objects {
		if ref := hooks.RefOf(b.live); listed[keyOf(ref)] == nil {
			e := entry{Ref: ref, UID: b.live.GetUID(), Annotations: ownership.RemovalAnnotations(b.live), Removed: true}
			e.Adopted, e.FormerMarks = true, b.marks
			added, listed[keyOf(ref)] = append(added, e), &e
		}
	}
	r.Inventory, r.Predecessor = append(r.Inventory, added...), from
}

// objectionToInheriting returns why a release that adopts only from its predecessor may not take live, or nil.
func objectionToInheriting(in *intent, inherits bool, live *unstructured.Unstructured) *ownership.Objection {
	release := in.release
	if release.AdoptFrom == "" || release.adoptsAny {
		return nil
	}
	strict := ownership.Rules{Owner: release.id()}
	switch {
	case strict.IsAnothers(live):
	case release.AdoptFrom.owns(release, live):
		return nil
	case deployers.HasMarks(live):
		return &ownership.Objection{
			Reason: ownership.NotOwned, Message: fmt.Sprintf("it exists and belongs to another deployment than %s", release.AdoptFrom),
			Remedy: "Rename it, or ask for the adoption of any object.",
		}
	// The tools leave some of their objects unmarked, such as CRDs. That is an excuse only during the take-over.
	case inherits || slices.ContainsFunc(in.record.Inventory, func(e entry) bool { return e.Adopted && keyOf(e.Ref) == object.KeyOf(live) }):
		return nil
	}
	return strict.ObjectionToTaking(live)
}

func (p Predecessor) owns(release *Release, live *unstructured.Unstructured) bool {
	switch tool, namespace, name := p.parts(); tool {
	case helm:
		return deployers.OfHelm(release.helmNamespace(), name).On(live)
	case flux:
		return deployers.OfFlux(deployers.KustomizeGroup, namespace, name).On(live) || deployers.OfFlux(deployers.HelmReleaseGroup, namespace, name).On(live)
	}
	application, _ := deployers.TrackedBy(live)
	return application == p.application()
}

func (r Release) helmNamespace() string {
	_, namespace, _ := r.AdoptFrom.parts()
	return cmp.Or(namespace, r.Namespace)
}

// leftBehindByHelm warns a release that adopts object by object of what else a Helm release of its name has.
func leftBehindByHelm(release *Release, objects []bequest) []hooks.Diagnosis {
	if len(objects) == 0 {
		return nil
	}
	const mostNamed = 10
	var names []string
	for _, b := range objects {
		names = append(names, hooks.RefOf(b.live).String())
	}
	return []hooks.Diagnosis{{
		Reason:  hooks.ReasonLeftOver,
		Message: fmt.Sprintf("the Helm release %s has objects that the manifests lack, and that no prune will take: %s", release.Name, firstOf(names, mostNamed)),
		Remedy:  fmt.Sprintf("To take those over too, adopt from helm:%s.", release.Name),
	}}
}
