package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// kindFinder asks the cluster whether it serves a kind, and in which version.
type kindFinder struct {
	// gateway repeats a call if the session may wait. hasty never does.
	gateway, hasty *cluster.Gateway
	concurrency    int
	// inspects says that no write will follow, so that a kind which cannot be looked up need not stop the call.
	inspects bool
}

// lookUpKinds asks the cluster about each kind of the manifests.
func (k kindFinder) lookUpKinds(ctx context.Context, manifests []*manifest) (*kinds, error) {
	known, used := kindsIn(manifests)
	mappings, errs := make([]*meta.RESTMapping, len(used)), make([]error, len(used))
	parallel.Each(len(used), k.concurrency, func(i int) {
		if known.apiServices[used[i].GroupVersion()] {
			// This sync may be the one that mends the APIService, so that is not waited for.
			mappings[i], errs[i] = k.mapUnlessBroken(ctx, used[i])
		} else {
			mappings[i], errs[i] = k.gateway.Map(ctx, used[i])
		}
	})
	for i, gvk := range used {
		err := known.note(gvk, mappings[i], errs[i])
		if _, answered := apierr.Status(err); err != nil && (!k.inspects || !answered || apierr.IsCutOff(err)) {
			return nil, err
		}
	}
	return known, nil
}

// mapUnlessBroken waits for the server, but not for one group of it that is broken.
func (k kindFinder) mapUnlessBroken(ctx context.Context, gvk schema.GroupVersionKind) (mapping *meta.RESTMapping, err error) {
	cutOff := k.gateway.Try(ctx, func() error {
		if mapping, err = k.hasty.Map(ctx, gvk); apierr.IsCutOff(err) {
			return err
		}
		return nil
	})
	return mapping, cmp.Or(cutOff, err)
}

// removedEntries returns the ordinary entries, listed before the given run, that the manifests no longer hold.
func (k kindFinder) removedEntries(ctx context.Context, in *intent, before int) ([]*entry, error) {
	isWanted := func(e *entry) bool { return in.desired.byKey[keyOf(e.Ref)] != nil || in.leavesBehind(e) }
	removed := slices.DeleteFunc(in.record.listedBefore(before), func(e *entry) bool { return e.Hook && !e.WasOrdinary || isWanted(e) })
	err := k.readdress(ctx, removed)
	return slices.DeleteFunc(removed, isWanted), err
}

// readdress gives entries the version and scope under which their kinds are
// served now. Otherwise an object whose version was retired would seem gone.
func (k kindFinder) readdress(ctx context.Context, entries []*entry) error {
	mappings := map[schema.GroupVersionKind]*meta.RESTMapping{}
	for _, e := range entries {
		gvk := e.GroupVersionKind()
		mapping, known := mappings[gvk]
		if !known {
			var err error
			mapping, err = k.mapUnlessBroken(ctx, gvk)
			retired := meta.IsNoMatchError(err)
			if retired {
				mapping, err = k.gateway.Map(ctx, gvk.GroupKind().WithVersion(""))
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
