package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
)

// This file compares the manifests at hand with those that the record remembers by their digests.

// revisionOf returns the revision that decides whether the hooks of a sync are due.
// It stays that of the last sync if only test and delete hooks have changed since.
func revisionOf(release *Release, r *record, desired *desiredSet) string {
	last := r.Main.State
	if release.Revision == "" && isSync(last.Operation) && last.Revision != desired.revision && hasSameSyncManifests(r, desired, release) {
		return last.Revision
	}
	return desired.revision
}

// hasSameSyncManifests reports whether the last sync began with these manifests, test and delete hooks aside.
func hasSameSyncManifests(r *record, desired *desiredSet, release *Release) bool {
	then, now := syncFuncDigests(describeFuncs(r.Funcs)), syncFuncDigests(release.Funcs)
	for _, e := range r.Inventory {
		if !e.Hook && !e.Removed {
			then = append(then, e.Digest)
		}
	}
	for _, hook := range r.Hooks {
		if !isOnlyForTestOrDelete(hook.Manifest, r.Dialect) {
			then = append(then, hook.Digest)
		}
	}
	for _, m := range desired.all {
		if !isOnlyForTestOrDelete(m.obj, release.Dialect) {
			now = append(now, r.sealed(m))
		}
	}
	slices.Sort(then)
	slices.Sort(now)
	return slices.Equal(then, now)
}

func isOnlyForTestOrDelete(obj *unstructured.Unstructured, dialect hooks.Dialect) bool {
	return runsOnAny(obj, dialect, hooks.Test, hooks.Delete) && !runsOnAny(obj, dialect, hooks.Install, hooks.Upgrade, hooks.Rollback)
}

func runsOnAny(obj *unstructured.Unstructured, dialect hooks.Dialect, ops ...hooks.Operation) bool {
	return slices.ContainsFunc(ops, func(op hooks.Operation) bool { return hooks.RunsOn(obj, op, dialect) })
}

// keepHooks puts the hooks into the record. Delete and test hooks run without the manifests at hand, so theirs are kept whole.
func keepHooks(in *intent) {
	r := in.record
	r.Hooks, r.Revision, r.Dialect = nil, in.desired.revision, in.release.Dialect
	r.Funcs = saveFuncs(in.release.Funcs)
	for _, m := range in.desired.hooks {
		hook := savedHook{Ref: m.ref, Digest: r.sealed(m)}
		if runsOnAny(m.obj, in.release.Dialect, hooks.Delete, hooks.Test) {
			hook.Manifest = m.obj
		}
		r.Hooks = append(r.Hooks, hook)
	}
}

// changedInMidRun returns the ordinary objects that the run has applied from another manifest than the one at hand.
func changedInMidRun(in *intent) (changed []*manifest) {
	index := in.record.index()
	for _, m := range in.desired.ordinary {
		if e := index[keyOf(m.ref)]; e != nil && e.Applied != "" && e.Applied != in.record.sealed(m) {
			changed = append(changed, m)
		}
	}
	return changed
}

func mixture(ref hooks.Ref) hooks.Diagnosis {
	return hooks.Diagnosis{
		Object: ref, Reason: hooks.ReasonManifestsChanged,
		Message: "the manifests changed in mid-run and the revision did not, so it was written from an earlier rendering than what followed it",
		Remedy:  "Sync again to update it, and restart the pods that have read it. Change the revision whenever the manifests change.",
	}
}

// withWayToRetry says why changed manifests have not led to another run, if they have changed.
func withWayToRetry(in *intent, report Report) Report {
	if report.Failure == nil || in.release.Revision == "" || hasSameSyncManifests(in.record, in.desired, in.release) {
		return report
	}
	why := hooks.Diagnosis{
		Reason: hooks.ReasonManifestsChanged, Message: "the manifests have changed since this run ended, but the revision has not",
		Remedy: "To try again, change the Revision or the RequestID.",
	}
	report.Warnings = append(report.Warnings, why)
	report.Failure.Remedy = "The manifests have changed since, but the revision has not. " + why.Remedy
	return report
}
