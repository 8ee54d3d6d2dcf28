package apply

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// intent is what the host asks for and what the record remembers. Together with
// a [survey] it decides a sync, and it makes no call.
type intent struct {
	release *Release
	record  *record
	// desired is nil for a call that works from the record alone.
	desired *desiredSet
	// revision decides whether hooks are due. See [revisionOf].
	revision string
	health   *health.Checker
	// rollback is nil unless the manifests are those of an earlier revision.
	rollback *rollbackTarget
}

// decision is what a sync makes of the cluster as it finds it.
type decision struct {
	survey
	plan *hooks.Plan
	// from is the state to run it from, and due the plan without the hooks whose earlier success stands.
	from hooks.State
	due  *hooks.Plan
	// repair is nil unless the revision has succeeded before.
	repair *hooks.Repair
	// blockers are the prunes and updates that come first.
	blockers []hooks.Blocker
	// upToDate says that there is nothing to write.
	upToDate bool
	adopting bool
	// manifestWarnings are about the manifests, whichever hooks run. The survey's are about the cluster.
	manifestWarnings []hooks.Diagnosis
	// hookErrs holds, for each hook that is to run, what its schema has against it.
	hookErrs map[*manifest]error
}

// decide plans the next run. asked comes from [intent.planAsked], and is kept if the survey changes nothing in it.
func (in *intent) decide(seen survey, asked *hooks.Plan, isPreview bool) (decision, error) {
	d := decision{survey: seen, plan: asked, adopting: in.adopts(seen.findings)}
	d.manifestWarnings = append(asked.Warnings(), pauseWarnings(seen.findings)...)
	d.repair = in.repairFor(seen)
	hasWork := seen.inherits || slices.ContainsFunc(seen.removed, isDoomed) || slices.ContainsFunc(seen.findings, func(f *finding) bool { return !f.inPlace() })
	// The record has to get new test and delete hooks, although they make no new revision.
	isRecorded := in.record.Revision == in.desired.revision && in.hasRecordedFuncs()
	d.upToDate = d.repair != nil && in.record.Main.State.Outcome == hooks.Succeeded && !hasWork && isRecorded
	if d.upToDate && len(seen.missingHooks) == 0 && !isPreview {
		// Every object exists, and no hook is about to run.
		d.manifestWarnings = slices.DeleteFunc(d.manifestWarnings, isNeededTooEarly)
		return d, nil
	}

	op, removed := in.operation(d.adopting), in.record.noteRemoved(seen.removed)
	d.blockers = blockersIn(in, seen)
	differs := op != asked.Operation() || d.repair != nil && len(in.desired.hooks)+len(in.release.Funcs) > 0 || len(removed) > 0 && in.prunes()
	if differs || len(d.blockers) > 0 || slices.ContainsFunc(d.manifestWarnings, isNeededTooEarly) {
		opts := in.syncOptions(removed)
		opts.Repair, opts.Blockers, opts.Existing = d.repair, d.blockers, existingAmong(seen.findings)
		var err error
		if d.plan, err = hooks.NewPlan(in.desired.objects, op, opts); err != nil {
			return decision{}, err
		}
	}
	switch d.from = in.record.Main.State; {
	case in.asksForHooks() || d.repair != nil && (d.from.Outcome == hooks.Succeeded || in.recreatesAny(seen.findings)):
		d.from = d.from.Restart()
	case in.continues() && d.from.Outcome != "":
		d.from = d.from.Retry()
	}
	d.due = d.plan.DueFrom(d.from)
	// A missing hook is no reason for a run that would skip it.
	d.upToDate = d.upToDate && len(hooksIn(d.due, hooks.PhasePre, hooks.PhaseMain, hooks.PhasePost)) == 0
	return d, nil
}

func isNeededTooEarly(warning hooks.Diagnosis) bool {
	return warning.Reason == hooks.ReasonNeededTooEarly
}

// planAsked plans the manifests alone, with every hook and no prune. It needs no survey.
func (in *intent) planAsked() (*hooks.Plan, error) {
	return hooks.NewPlan(in.desired.objects, in.operation(false), in.syncOptions(nil))
}

// syncOptions returns the options of a sync that may prune removed. The caller adds those that come from a survey.
func (in *intent) syncOptions(removed []*entry) hooks.PlanOptions {
	opts := in.release.planOptions(in.revision)
	opts.FinishInstall = in.record.owesInstall()
	if in.rollback != nil {
		opts.Secrets = in.rollback.replaced
	}
	if in.prunes() {
		opts.PruneTargets = pruneTargets(in.release, removed)
		approved := approvalOf(in.release)
		for i, target := range opts.PruneTargets {
			if approved != nil && !approved.allowsPrune(target.Object) {
				opts.PruneTargets[i].SpareReason = "the approved plan does not prune it"
			}
			opts.PruneTargets[i].Object = in.desired.kinds.afterSync(target.Object)
		}
	}
	return opts
}

func (in *intent) asksForHooks() bool {
	return in.release.RunHooks && in.release.asksAgain(in.record.Main)
}

func (in *intent) isRepair() bool { return in.record.isSynced(in.revision) && !in.asksForHooks() }

// repairFor returns nil unless the next run is a repair. What a repair that failed had to do is still due.
func (in *intent) repairFor(seen survey) *hooks.Repair {
	if !in.isRepair() {
		return nil
	}
	repair := &hooks.Repair{Missing: seen.missingHooks, PostHooks: in.recreatesAny(seen.findings)}
	if last := in.record.Main; last.State.Outcome != hooks.Succeeded {
		repair.PostHooks = repair.PostHooks || last.RepairHooks.PostHooks
		repair.Missing = slices.Concat(last.RepairHooks.Missing, slices.DeleteFunc(slices.Clone(repair.Missing), func(ref hooks.Ref) bool {
			return slices.Contains(last.RepairHooks.Missing, ref)
		}))
	}
	return repair
}

// recreatesAny leaves out an object whose APIService did not answer. It only seems to be missing, and that must repeat no hook.
func (in *intent) recreatesAny(findings []*finding) bool {
	return slices.ContainsFunc(findings, func(f *finding) bool { return f.missing() && !apierr.IsPassing(f.unserved) || in.recreates(f) })
}

// continues reports whether the last run is an unfinished or failed sync of these manifests.
func (in *intent) continues() bool {
	last := in.record.Main.State
	asked := cmp.Or(in.release.Operation, last.Operation)
	// A host that asks NextOperation before it renders is told "upgrade" here, and may then render the same manifests.
	retriesInstall := asked == hooks.Upgrade && last.Operation == hooks.Install && in.record.owesInstall()
	return isSync(last.Operation) && last.Outcome != hooks.Succeeded && last.Revision == in.revision && (asked == last.Operation || retriesInstall)
}

func (in *intent) operation(adopting bool) hooks.Operation {
	switch {
	case in.continues():
		return in.record.Main.State.Operation
	case in.release.Operation != "":
		return in.release.Operation
	case in.record.Installed || in.record.owesInstall() || adopting:
		return hooks.Upgrade
	}
	return hooks.Install
}

// adopts reports whether the release takes over a running application. A
// Namespace or CRD that is there beforehand is no sign of one.
func (in *intent) adopts(findings []*finding) bool {
	return in.release.Policy.Adopt && slices.ContainsFunc(findings, func(f *finding) bool {
		return f.foreign && !keyOf(f.ref).IsNamespace() && !keyOf(f.ref).IsCRD()
	})
}

// prunes reports whether the sync may prune. If there is no ordinary manifest, it needs AllowEmpty
// even if the survey found nothing to prune: an object may appear before the prune's turn.
func (in *intent) prunes() bool {
	return in.release.Prune && (len(in.desired.ordinary) > 0 || in.release.AllowEmpty)
}

// sameRendering says that the host vouches for the manifests being those that
// were last synced, whatever their digests are.
func (in *intent) sameRendering() bool {
	return in.release.Revision != "" && in.record.isSynced(in.release.Revision)
}

// hasExpired reports a Job that has completed in this version, and so may be gone.
// One that was pruned has left the release, and is new if it comes back.
func (in *intent) hasExpired(m *manifest, listed *entry) bool {
	return listed != nil && listed.Completed && listed.Result != Pruned && (listed.Digest == in.record.sealed(m) || in.sameRendering())
}

// keepsFinishedJob reports a Job that was done and in place when the run began, and that any drift would
// replace. The run would delete it and then take it for expired, so drift since then is left to the next sync.
func (in *intent) keepsFinishedJob(f *finding, listed *entry) bool {
	return f.live != nil && listed.isPending() && listed.UID == f.live.GetUID() && in.hasExpired(f.manifest, listed) && object.ForcesReplace(f.obj)
}

// classify returns what is known of one object before it is compared. listed is nil if the inventory lacks it.
func (in *intent) classify(m *manifest, live *unstructured.Unstructured, listed *entry) finding {
	if by := object.LeftAloneBy(m.obj, live); by != "" {
		return in.leaveAlone(m, live, listed, by)
	}
	if in.release.rules().Shares(m.obj, live) {
		// Another release's CRD or Namespace is used as it is.
		return leftAsItIs(m, live, "a sync leaves it as it is: "+ownership.SharedWith(live))
	}
	f := finding{manifest: m, live: live}
	if f.missing() && in.hasExpired(m, listed) {
		return finding{manifest: m, expired: true, drift: diff.Result{Ref: diff.Ref(m.ref), Action: diff.ActionNone}}
	}
	if live == nil {
		return f
	}
	f.keepRestartCount()
	applied := appliedDigest(live, listed)
	f.edited = applied == "" || applied != in.record.sealed(m) && !in.sameRendering()
	f.foreign, f.unmarked = in.release.rules().IsForeign(live, listingOf(listed)), !in.release.rules().HasAllMarks(live)
	return f
}

// appliedDigest returns the digest of the manifest that live was last given. A
// custom resource's annotation stays as it was first written, so there the record knows better.
func appliedDigest(live *unstructured.Unstructured, listed *entry) string {
	if listed != nil && listed.Applied != "" && object.IsCustomGroup(keyOf(listed.Ref).Group) {
		return listed.Applied
	}
	return object.Annotation(live, object.DigestAnnotation)
}

// mayInherit reports an object of a predecessor that the manifests lack, and that a prune could take.
func (in *intent) mayInherit(live *unstructured.Unstructured) bool {
	return in.desired.byKey[object.KeyOf(live)] == nil && !hooks.IsHook(live) && !in.release.rules().IsAnothers(live)
}

func listingOf(listed *entry) ownership.Listing {
	if listed == nil {
		return ownership.Listing{}
	}
	return ownership.Listing{Listed: true, UID: listed.UID}
}

// recreates reports whether the run would put a new object in place of the live one.
func (in *intent) recreates(f *finding) bool {
	if f.live == nil || f.needsOnlyTakeOver() || f.leftAlone {
		return false
	}
	mayRecreate := in.release.Policy.RecreateImmutable || object.RecreatesImmutable(f.obj, f.live)
	return f.missing() || object.ForcesReplace(f.obj) || mayRecreate && f.effect.Action == diff.ActionReplace
}
