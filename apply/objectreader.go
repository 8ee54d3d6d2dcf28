package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

// objectReader reads the objects of a release, in as few requests as it can.
type objectReader struct {
	// gateway repeats a call if the session may wait. hasty never does.
	gateway, hasty *cluster.Gateway
	concurrency    int
	// readsCache says that single reads cost nothing.
	readsCache bool
}

// read returns nil if the object, or its kind, is absent.
func (r objectReader) read(ctx context.Context, ref hooks.Ref) (*unstructured.Unstructured, error) {
	live, err := r.gateway.Get(ctx, ref)
	return live, readError(ref, err)
}

// readOptional is read for an object that a sync can do without, so that it needs no right
// to it. It returns nil if the server refuses, and an error only if the answer is not known.
func (r objectReader) readOptional(ctx context.Context, ref hooks.Ref) (*unstructured.Unstructured, error) {
	live, err := r.read(ctx, ref)
	if apierr.IsPassing(err) {
		return nil, err
	}
	return live, ctx.Err()
}

// readError names the object in an error. It returns nil if the kind is not served, since the object is then absent.
func readError(ref hooks.Ref, err error) error {
	if err == nil || meta.IsNoMatchError(err) {
		return nil
	}
	return fmt.Errorf("reading %s: %w", ref, err)
}

// readAll is read for many objects. It lists them by label if the release has had a run, and so has labelled objects.
func (r objectReader) readAll(ctx context.Context, in *intent, refs []hooks.Ref) ([]*unstructured.Unstructured, []error) {
	bulk := cluster.Bulk{Gateway: r.gateway, Concurrency: r.concurrency}
	if len(in.record.Inventory) > 0 && !r.readsCache {
		bulk.Release = in.release.Name
	}
	wanted := make([]cluster.Ref, len(refs))
	for i, ref := range refs {
		wanted[i] = ref
	}
	lives, errs := make([]*unstructured.Unstructured, len(refs)), make([]error, len(refs))
	for i, reading := range bulk.Get(ctx, wanted) {
		lives[i], errs[i] = reading.Object, readError(refs[i], reading.Err)
	}
	return lives, errs
}

// learnRestoredUIDs gives the inventory the new UIDs of objects that were restored
// from a backup. Usually the first object of each namespace shows that there are none.
func (r objectReader) learnRestoredUIDs(ctx context.Context, in *intent) error {
	// A backup may bring back what a sync has pruned. What a delete has pruned is most of the inventory, and not worth a read each.
	checks, isDeleting := map[string]*uidCheck{}, in.record.Main.State.Operation == hooks.Delete
	for _, e := range in.record.listedBefore(in.record.Main.State.Run + 1) {
		check := cmp.Or(checks[e.Namespace], &uidCheck{recordWasRestored: in.record.restored, renewed: map[*entry]types.UID{}})
		if checks[e.Namespace] = check; check.intact || e.UID == "" || e.Result == Pruned && isDeleting {
			continue
		}
		// An object that cannot be read shows nothing, and its prune will report that.
		live, err := r.hasty.Find(ctx, e.Ref)
		if apierr.IsCutOff(err) {
			if live, err = r.read(ctx, e.Ref); err != nil {
				return err
			}
		}
		check.note(e, live, err, in.release.rules())
	}
	for _, namespace := range slices.Sorted(maps.Keys(checks)) {
		check := checks[namespace]
		for e := check.deciding(); e != nil; e = check.deciding() {
			live, err := r.read(ctx, e.Ref)
			if err != nil {
				return err
			}
			check.note(e, live, nil, in.release.rules())
		}
		check.renew()
	}
	return nil
}

// optionsFromRecord returns those for the plan of a delete or a test, which have no manifests but the record's.
func (r objectReader) optionsFromRecord(ctx context.Context, in *intent, op hooks.Operation) (opts hooks.PlanOptions, err error) {
	saved := in.record
	opts = hooks.PlanOptions{Revision: saved.Revision, Dialect: cmp.Or(in.release.Dialect, saved.Dialect), SkipHooks: in.release.SkipHooks}
	if saved.Main.State.Run == 0 {
		// A release that does not exist has no hooks.
		return opts, nil
	}
	isDue := func(hook *unstructured.Unstructured) bool { return hooks.RunsOn(hook, op, opts.Dialect) }
	if opts.Funcs = funcsFor(op, in.release.Funcs, saved); len(opts.Funcs) > 0 || slices.ContainsFunc(saved.savedManifests(), isDue) {
		opts.Secrets, err = r.listedSecrets(ctx, in)
	}
	return opts, err
}

// listedSecrets returns the objects whose values a hook's log or a function's message may repeat.
func (r objectReader) listedSecrets(ctx context.Context, in *intent) ([]*unstructured.Unstructured, error) {
	var refs []hooks.Ref
	for _, e := range in.record.Inventory {
		if e.APIVersion == "v1" && e.Kind == "Secret" && e.Result != Pruned && !e.Gone {
			refs = append(refs, e.Ref)
		}
	}
	secrets, errs := r.readAll(ctx, in, refs)
	return append(secrets, in.release.Objects...), errors.Join(slices.DeleteFunc(errs, cluster.IsNotAllowed)...)
}
