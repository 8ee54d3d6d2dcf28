package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// observer gathers what the deciding code needs to know of the cluster. It never writes.
type observer struct {
	// gateway repeats a call if the session may wait. hasty never does.
	gateway, hasty *cluster.Gateway
	// differ may ask the server; localDiffer never does.
	differ, localDiffer *diff.Differ
	schemas             *schemas
	fieldManager        string
	concurrency         int
	// inspects says that no write will follow.
	inspects bool
	// readsCache says that single reads cost nothing, and predictsLocally that differ makes no dry run.
	readsCache, predictsLocally bool
	// crds holds each CRD outside the release that was read, by its kind.
	crds sync.Map
}

// survey looks at every object of the release.
func (o *observer) survey(ctx context.Context, in *intent, machine hooks.Machine) (seen survey, err error) {
	seen.findings = o.readAndCompare(ctx, in)
	o.compareRestarts(ctx, in, seen.findings)
	in.record.doubtUnconfirmedUIDs()
	if err := o.surveyPredecessor(ctx, in, &seen); err != nil {
		return seen, err
	}
	if seen.removed, err = o.surveyRemoved(ctx, in, machine); err != nil {
		return seen, err
	}
	if seen.contests = o.findContests(ctx, in, seen); !in.isRepair() {
		return seen, nil
	}
	staying := in.record.stayingHooks(in.desired)
	lives, errs := o.readAll(ctx, in, staying)
	for i, live := range lives {
		if live == nil || object.IsTerminating(live) {
			seen.missingHooks = append(seen.missingHooks, staying[i])
		}
	}
	return seen, errors.Join(errs...)
}

// surveyRemoved finds out what a prune would do, even if pruning is off.
func (o *observer) surveyRemoved(ctx context.Context, in *intent, machine hooks.Machine) ([]hooks.PruneVerdict, error) {
	removed, err := o.removedEntries(ctx, in, in.record.Main.State.Run+1)
	if err != nil || len(removed) == 0 {
		return nil, err
	}
	verdicts, err := machine.PreviewPruneTargets(ctx, liveTargets(in.release, removed), in.desired.objects)
	index := in.record.index()
	if err == nil && slices.ContainsFunc(verdicts, func(v hooks.PruneVerdict) bool { return v.Err != nil || hasNewUID(v, index[keyOf(v.Object)]) }) {
		if err = o.learnRestoredUIDs(ctx, in); err == nil {
			verdicts, err = machine.PreviewPruneTargets(ctx, liveTargets(in.release, removed), in.desired.objects)
		}
	}
	return judgeRemoved(in.release, removed, verdicts), err
}

// learnRestoredUIDs gives the inventory the new UIDs of objects that were restored
// from a backup. Usually the first object of each namespace shows that there are none.
func (o *observer) learnRestoredUIDs(ctx context.Context, in *intent) error {
	// A backup may bring back what a sync has pruned. What a delete has pruned is most of the inventory, and not worth a read each.
	checks, isDeleting := map[string]*uidCheck{}, in.record.Main.State.Operation == hooks.Delete
	for _, e := range in.record.listedBefore(in.record.Main.State.Run + 1) {
		check := cmp.Or(checks[e.Namespace], &uidCheck{renewed: map[*entry]types.UID{}})
		if checks[e.Namespace] = check; check.intact || e.UID == "" || e.Result == Pruned && isDeleting {
			continue
		}
		// An object that cannot be read shows nothing, and its prune will report that.
		live, err := o.hasty.Find(ctx, e.Ref)
		if apierr.IsCutOff(err) {
			if live, err = o.read(ctx, e.Ref); err != nil {
				return err
			}
		}
		check.note(e, live, err, in.release.rules())
	}
	for _, namespace := range slices.Sorted(maps.Keys(checks)) {
		check := checks[namespace]
		for e := check.deciding(in.record.restored); e != nil; e = check.deciding(in.record.restored) {
			live, err := o.read(ctx, e.Ref)
			if err != nil {
				return err
			}
			check.note(e, live, nil, in.release.rules())
		}
		check.renew(in.record.restored)
	}
	return nil
}

// secretsOf returns the release's Secrets, as far as they may be read, if a hook of op could print them.
func (o *observer) secretsOf(ctx context.Context, in *intent, op hooks.Operation) ([]*unstructured.Unstructured, error) {
	dialect := cmp.Or(in.release.Dialect, in.record.Dialect)
	if !slices.ContainsFunc(in.record.savedManifests(), func(obj *unstructured.Unstructured) bool { return hooks.RunsOn(obj, op, dialect) }) {
		return nil, nil
	}
	return o.listedSecrets(ctx, in)
}

// lookUpKinds asks the cluster about each kind of the manifests.
func (o *observer) lookUpKinds(ctx context.Context, manifests []*manifest) (*kinds, error) {
	known, used := kindsIn(manifests)
	mappings, errs := make([]*meta.RESTMapping, len(used)), make([]error, len(used))
	parallel.Each(len(used), o.concurrency, func(i int) {
		if known.apiServices[used[i].GroupVersion()] {
			// This sync may be the one that mends the APIService, so that is not waited for.
			mappings[i], errs[i] = o.mapUnlessBroken(ctx, used[i])
		} else {
			mappings[i], errs[i] = o.gateway.Map(ctx, used[i])
		}
	})
	for i, gvk := range used {
		err := known.note(gvk, mappings[i], errs[i])
		if _, answered := apierr.Status(err); err != nil && (!o.inspects || !answered || apierr.IsCutOff(err)) {
			return nil, err
		}
	}
	return known, nil
}

// mapUnlessBroken waits for the server, but not for one group of it that is broken.
func (o *observer) mapUnlessBroken(ctx context.Context, gvk schema.GroupVersionKind) (mapping *meta.RESTMapping, err error) {
	cutOff := o.gateway.Try(ctx, func() error {
		if mapping, err = o.hasty.Map(ctx, gvk); apierr.IsCutOff(err) {
			return err
		}
		return nil
	})
	return mapping, cmp.Or(cutOff, err)
}

// removedEntries returns the ordinary entries, listed before the given run, that the manifests no longer hold.
func (o *observer) removedEntries(ctx context.Context, in *intent, before int) ([]*entry, error) {
	isWanted := func(e *entry) bool { return in.desired.byKey[keyOf(e.Ref)] != nil || in.leavesBehind(e) }
	removed := slices.DeleteFunc(in.record.listedBefore(before), func(e *entry) bool { return e.Hook && !e.WasOrdinary || isWanted(e) })
	err := o.readdress(ctx, removed)
	return slices.DeleteFunc(removed, isWanted), err
}

// readdress gives entries the version and scope under which their kinds are
// served now. Otherwise an object whose version was retired would seem gone.
func (o *observer) readdress(ctx context.Context, entries []*entry) error {
	mappings := map[schema.GroupVersionKind]*meta.RESTMapping{}
	for _, e := range entries {
		gvk := e.GroupVersionKind()
		mapping, known := mappings[gvk]
		if !known {
			var err error
			mapping, err = o.mapUnlessBroken(ctx, gvk)
			retired := meta.IsNoMatchError(err)
			if retired {
				mapping, err = o.gateway.Map(ctx, gvk.GroupKind().WithVersion(""))
			}
			if apierr.IsCutOff(err) || retired && err != nil && !meta.IsNoMatchError(err) {
				return fmt.Errorf("looking up the kind of %s: %w", e.Ref, err)
			}
			// If its group is broken, the entry stays as it is, and reading it will tell.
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

// outsideCRDs returns, for custom kinds whose CRD is not in the release, as
// much of it as tells whether they ever have a status. Unreadable ones are left out.
func (o *observer) outsideCRDs(ctx context.Context, in *intent) (outlines []*unstructured.Unstructured) {
	asked := map[schema.GroupKind]bool{}
	for _, m := range in.desired.ordinary {
		gvk := m.ref.GroupVersionKind()
		mapping := in.desired.kinds.served[gvk]
		if mapping == nil || asked[gvk.GroupKind()] || in.desired.kinds.crds[gvk.GroupKind()] != nil {
			continue
		}
		if asked[gvk.GroupKind()] = true; in.health.Check(m.obj).Reason != health.ReasonNoStatus {
			continue
		}
		if crd, _ := o.hasty.Get(ctx, cluster.CRDOf(mapping.Resource.GroupResource())); crd != nil {
			outlines = append(outlines, outlineOf(crd))
		}
	}
	return outlines
}
