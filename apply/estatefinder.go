package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	manifests "github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/deployers"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// estateFinder finds the objects of another tool's deployment.
type estateFinder struct {
	objectReader
	in *intent
}

// survey lists in the record what the release takes over besides its manifests. That is done once.
func (e estateFinder) survey(ctx context.Context, seen *survey) error {
	in, release := e.in, e.in.release
	if release.AdoptFrom == "" && in.adopts(seen.findings) {
		// Adoption needs no right to read Helm's records, so a refusal only costs the warning.
		found, err := e.helmEstate(ctx, release.Namespace, release.Name, deployers.OfHelm(release.Namespace, release.Name))
		seen.warnings = leftBehindByHelm(release, found.objects)
		if apierr.IsPassing(err) {
			seen.warnings = append(seen.warnings, hooks.Diagnosis{
				Reason: hooks.ReasonNotChecked, Remedy: fmt.Sprintf("If there is one, adopt from helm:%s.", release.Name),
				Message: fmt.Sprintf("a Helm release %s may have objects that the manifests lack, which could not be checked: %v", release.Name, err),
			})
		}
	}
	if release.AdoptFrom == "" || release.AdoptFrom == in.record.Predecessor {
		return nil
	}
	var found estate
	var err error
	switch tool, namespace, name := release.AdoptFrom.parts(); tool {
	case helm:
		found, err = e.helmEstate(ctx, release.helmNamespace(), name, deployers.OfHelm(release.helmNamespace(), name))
	case argoCD:
		found, err = e.argoEstate(ctx)
	case flux:
		found, err = e.fluxEstate(ctx, namespace, name)
	}
	if err != nil {
		return fmt.Errorf("adopting from %s: %w", release.AdoptFrom, err)
	}
	in.record.inherit(release.AdoptFrom, found.objects)
	seen.inherits, seen.warnings = true, found.warnings
	return nil
}

func (e estateFinder) helmEstate(ctx context.Context, namespace, name string, marks deployers.Marks) (estate, error) {
	secrets := cluster.Kind{APIVersion: "v1", Kind: "Secret"}.Metadata(namespace)
	secrets.LabelSelector = "owner=helm,name=" + name
	revisions, err := e.gateway.List(ctx, secrets)
	names := deployers.HelmRevisionsInForce(revisions)
	if err != nil || len(names) == 0 {
		return estate{}, cmp.Or(err, fmt.Errorf("%w: the namespace %s has no Secret of a Helm release %s that is installed", ErrNotFound, namespace, name))
	}
	var keys []object.Key
	for _, name := range names {
		ref := hooks.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: name}
		secret, err := e.read(ctx, ref)
		if secret == nil {
			return estate{}, cmp.Or(err, fmt.Errorf("%s has just been deleted", ref))
		}
		text, err := deployers.HelmManifest(secret)
		if err != nil {
			return estate{}, fmt.Errorf("reading %s: %w", ref, err)
		}
		rendered, err := manifests.Parse([]byte(text), manifests.Options{})
		if err != nil {
			return estate{}, fmt.Errorf("reading the manifests in %s: %w", ref, err)
		}
		for _, obj := range rendered.Objects {
			keys = append(keys, object.KeyOf(obj))
		}
	}
	// A HelmRelease may keep its record in another namespace than its objects.
	return e.readEstate(ctx, keys, marks, namespace, e.in.release.Namespace)
}

func (e estateFinder) fluxEstate(ctx context.Context, namespace, name string) (all estate, _ error) {
	isFound := false
	for _, ref := range []hooks.Ref{
		{APIVersion: deployers.KustomizeGroup + "/", Kind: "Kustomization", Namespace: namespace, Name: name},
		{APIVersion: deployers.HelmReleaseGroup + "/", Kind: "HelmRelease", Namespace: namespace, Name: name},
	} {
		owner, err := e.gateway.LookUp(ctx, ref)
		if err := readError(ref, err); err != nil {
			return estate{}, err
		}
		if owner == nil {
			continue
		}
		// A Kustomization often has the name of the HelmRelease that it applies. The manifests replace the inner one.
		isFound = true
		marks := deployers.OfFlux(keyOf(ref).Group, namespace, name)
		if keys, listed := deployers.FluxInventory(owner); listed || ref.Kind == "Kustomization" {
			all, err = e.readEstate(ctx, keys, marks, "")
		} else {
			storage, release := deployers.HelmReleaseOf(owner)
			all, err = e.helmEstate(ctx, storage, release, marks)
		}
		if err != nil {
			return estate{}, err
		}
		if !object.Bool(owner.Object, "spec", "suspend") {
			all.warnings = []hooks.Diagnosis{{
				Object: hooks.RefOf(owner), Reason: hooks.ReasonFieldConflict,
				Message: "it is not suspended, so Flux will write its objects again", Remedy: "Suspend it, and then delete it.",
			}}
		}
	}
	if !isFound {
		return estate{}, fmt.Errorf("%w: there is no Kustomization or HelmRelease %s/%s", ErrNotFound, namespace, name)
	}
	return all, nil
}

// readEstate reads those of a deployment's objects that the manifests lack, and keeps the
// ones that still carry its marks. One that names no namespace is looked for in each of homes.
func (e estateFinder) readEstate(ctx context.Context, keys []object.Key, marks deployers.Marks, homes ...string) (estate, error) {
	var refs []hooks.Ref
	homes = slices.Compact(homes)
	for _, key := range keys {
		for _, home := range homes {
			ref := hooks.Ref{APIVersion: key.Group + "/", Kind: key.Kind, Namespace: cmp.Or(key.Namespace, home), Name: key.Name}
			if e.in.desired.byKey[keyOf(ref)] == nil && e.in.desired.byKey[key] == nil {
				refs = append(refs, ref)
			}
		}
	}
	lives, errs := make([]*unstructured.Unstructured, len(refs)), make([]error, len(refs))
	parallel.Each(len(refs), e.concurrency, func(i int) {
		live, err := e.gateway.LookUp(ctx, refs[i])
		lives[i], errs[i] = live, readError(refs[i], err)
	})
	var found estate
	seen := map[object.Key]bool{}
	for _, live := range lives {
		if live != nil && marks.On(live) && e.in.mayInherit(live) && !seen[object.KeyOf(live)] {
			seen[object.KeyOf(live)], found.objects = true, append(found.objects, bequest{live, marks})
		}
	}
	return found, errors.Join(errs...)
}

// argoEstate has to search, since the server cannot select by an annotation.
func (e estateFinder) argoEstate(ctx context.Context) (found estate, _ error) {
	kinds, unsearched, err := e.searchableKinds(ctx)
	if err != nil {
		return estate{}, err
	}
	lists, errs := make([][]*unstructured.Unstructured, len(kinds)), make([]error, len(kinds))
	parallel.Each(len(kinds), e.concurrency, func(i int) { lists[i], errs[i] = e.listWhereAllowed(ctx, kinds[i]) })
	var tracked []bequest
	installations := map[string]bool{}
	for i, kind := range kinds {
		if apierrors.IsForbidden(errs[i]) {
			unsearched = append(unsearched, kind.Kind)
		} else if errs[i] != nil && !meta.IsNoMatchError(errs[i]) {
			return estate{}, fmt.Errorf("listing each %s: %w", kind.Kind, errs[i])
		}
		for _, item := range lists[i] {
			live := kind.Typed(item)
			if application, marks := deployers.TrackedBy(live); application == e.in.release.AdoptFrom.application() {
				tracked = append(tracked, bequest{live, marks})
				if e.in.desired.byKey[object.KeyOf(live)] != nil {
					installations[object.Annotation(live, deployers.ArgoInstallation)] = true
				}
			}
		}
	}
	if len(tracked) == 0 {
		return estate{}, fmt.Errorf("%w: no object has that application's tracking annotation", ErrNotFound)
	}
	found.objects = slices.DeleteFunc(tracked, func(b bequest) bool {
		isOfAnotherArgo := len(installations) > 0 && !installations[object.Annotation(b.live, deployers.ArgoInstallation)]
		return isOfAnotherArgo || !e.in.mayInherit(b.live)
	})
	if len(unsearched) > 0 {
		found.warnings = []hooks.Diagnosis{{
			Reason: hooks.ReasonNotChecked, Remedy: "Delete any such object that is left by hand.",
			Message: "there was no right to search these kinds for the application's objects: " + strings.Join(unsearched, ", "),
		}}
	}
	return found, nil
}

// searchableKinds returns the built-in kinds that manifests hold, the release's own, and those of the cluster's CRDs.
func (e estateFinder) searchableKinds(ctx context.Context) (kinds []cluster.Kind, unsearched []string, _ error) {
	byName := map[string]cluster.Kind{}
	add := func(kind cluster.Kind) { byName[kind.Kind+"."+object.Group(kind.APIVersion)] = kind }
	for _, builtin := range slices.Backward(schema.Builtins()) {
		if builtin.Kind != "Event" && builtin.Kind != "Node" && builtin.Kind != "ControllerRevision" {
			add(cluster.Kind{APIVersion: builtin.GroupVersion().String(), Kind: builtin.Kind, Namespaced: builtin.Namespaced})
		}
	}
	crds, err := e.gateway.List(ctx, hooks.ListOptions{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"})
	if apierrors.IsForbidden(err) {
		unsearched = []string{"the custom ones that the manifests lack"}
	} else if err != nil {
		return nil, nil, fmt.Errorf("listing the CRDs: %w", err)
	}
	for _, crd := range crds {
		if kind := cluster.KindDefinedBy(crd); kind.APIVersion != "" {
			add(kind)
		}
	}
	for gvk, mapping := range e.in.desired.kinds.served {
		add(cluster.Kind{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespaced: isNamespaced(mapping)})
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		kinds = append(kinds, byName[name])
	}
	return kinds, unsearched, nil
}

// listWhereAllowed lists a kind in the whole cluster, or else in the namespaces of the manifests.
func (e estateFinder) listWhereAllowed(ctx context.Context, kind cluster.Kind) ([]*unstructured.Unstructured, error) {
	items, err := e.gateway.List(ctx, kind.Metadata(""))
	if !apierrors.IsForbidden(err) || !kind.Namespaced {
		return items, err
	}
	namespaces := map[string]bool{e.in.release.Namespace: true}
	for _, m := range e.in.desired.ordinary {
		namespaces[cmp.Or(m.ref.Namespace, e.in.release.Namespace)] = true
	}
	err = nil
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		found, listErr := e.gateway.List(ctx, kind.Metadata(namespace))
		items, err = append(items, found...), cmp.Or(err, listErr)
	}
	return items, err
}
