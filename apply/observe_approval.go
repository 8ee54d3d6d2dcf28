package apply

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// This part of the observer describes a sync as a saved plan does.

// savePlan describes what the decision would do. keyed says that the record's salt will last.
func (o *observer) savePlan(ctx context.Context, in *intent, d *decision, keyed bool) (*SavedPlan, error) {
	s := newSealer(in, keyed)
	writes, err := o.intendedWrites(ctx, in, s, d.findings)
	if err != nil {
		return nil, err
	}
	plan := &SavedPlan{
		Format: savedPlanFormat, Release: in.release.id().String(), Keyed: keyed, Manifests: o.sealManifests(ctx, in, s),
		Objects: []PlannedObject{}, Hooks: o.sealHooks(ctx, in, s, hooksOf(d.due)),
	}
	for _, write := range writes {
		plan.Objects = append(plan.Objects, write.PlannedObject)
	}
	for _, verdict := range d.removed {
		if isDoomed(verdict) {
			plan.Objects = append(plan.Objects, PlannedObject{Ref: verdict.Object, Action: diff.ActionDelete})
		}
	}
	return plan, nil
}

// checkApproval is the check before the first write.
func (o *observer) checkApproval(ctx context.Context, in *intent, d *decision) error {
	a := approvalOf(in.release)
	if a == nil {
		return nil
	}
	s := newSealer(in, a.Keyed)
	writes, err := o.intendedWrites(ctx, in, s, d.findings)
	if err := errors.Join(err, a.checkAll(in, d, writes, o.sealHooks(ctx, in, s, hooksOf(d.due)))); err != nil {
		return err
	}
	return a.checkManifests(o.sealManifests(ctx, in, s))
}

// checkWhatIsToCome is for a sync that joins a run under way. Only a blocking call looks at the
// objects that are yet to be written; each of those is checked at its turn in any case.
func (o *observer) checkWhatIsToCome(ctx context.Context, in *intent, state hooks.State, blocks bool) error {
	a := approvalOf(in.release)
	if a == nil {
		return nil
	}
	s := newSealer(in, a.Keyed)
	var toCome []PlannedHook
	for _, h := range state.Hooks {
		isYetToBeCalled := h.Object.IsFunc() && h.Status == hooks.HookRunning
		if h.Status == hooks.HookPending || h.Status == hooks.HookReplacing || isYetToBeCalled {
			toCome = append(toCome, PlannedHook{Ref: h.ManifestRef(), Phase: h.Phase})
		}
	}
	faults := append(a.checkHooks(o.sealHooks(ctx, in, s, toCome)), a.checkManifests(o.sealManifests(ctx, in, s)))
	if blocks && state.CanSucceed() {
		listed := in.record.index()
		pending := slices.DeleteFunc(o.readLive(ctx, in), func(f finding) bool { return !listed[keyOf(f.ref)].isPending() })
		for i := range pending {
			pending[i].restartWith(listed[keyOf(pending[i].ref)].Restart)
		}
		o.compare(ctx, in, pending, true)
		writes, err := o.intendedWrites(ctx, in, s, pending)
		for _, write := range writes {
			faults = append(faults, a.checkWrite(write, in.mayHaveMade(write, listed[keyOf(write.Ref)])))
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

func (o *observer) sealManifests(ctx context.Context, in *intent, s sealer) string {
	digests := make([]string, len(in.desired.all))
	for i, m := range in.desired.all {
		digests[i] = s.sealManifest(m, o.masked(ctx, s, m))
	}
	slices.Sort(digests)
	return object.Sum(16, append(digests, funcDigests(in.release.Funcs)...)...)
}

// intendedWrites describes those of the findings that need a write.
func (o *observer) intendedWrites(ctx context.Context, in *intent, s sealer, findings []finding) (writes []intended, err error) {
	due := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.inPlace() || f.readErr != nil })
	recreates := make([]bool, len(due))
	for i := range due {
		// The restart counter's value is no part of a plan, since a rollback raises it too.
		if recreates[i] = in.recreates(&due[i]); due[i].restart != nil {
			due[i].manifest = withoutRestart(due[i].manifest, in.desired.byKey[keyOf(due[i].ref)])
			due[i].keepRestartCount()
		}
	}
	o.compareLocally(ctx, in, due)
	for i := range due {
		f := &due[i]
		var masked *unstructured.Unstructured
		if f.missing() || recreates[i] {
			masked = o.masked(ctx, s, f.manifest)
		} else {
			err = errors.Join(err, f.effect.Err)
		}
		writes = append(writes, s.intendedWrite(f, recreates[i], masked))
	}
	return writes, err
}

func (o *observer) sealHooks(ctx context.Context, in *intent, s sealer, planned []PlannedHook) []PlannedHook {
	for i, hook := range planned {
		var digests []string
		for _, m := range in.desired.hooks {
			if keyOf(m.ref) == keyOf(hook.Ref) {
				digests = append(digests, s.sealManifest(m, o.masked(ctx, s, m)))
			}
		}
		if at := indexOfFunc(in.release.Funcs, hook.Name); hook.IsFunc() && at >= 0 {
			digests = append(digests, in.release.Funcs[at].Digest())
		}
		slices.Sort(digests)
		planned[i].Manifest = object.Sum(16, digests...)
	}
	return planned
}

// masked returns a manifest as a diff shows it, if the sealer needs that.
func (o *observer) masked(ctx context.Context, s sealer, m *manifest) *unstructured.Unstructured {
	if s.key != "" {
		return nil
	}
	// A manifest that cannot be shown is refused by the checks before the first write.
	result, _ := o.localDiffer.Compare(ctx, nil, m.obj)
	_, shown := result.Objects()
	return shown
}

// checkApproved stops a write that has come to differ from the plan since the run began. listed may be nil.
func (p *preparer) checkApproved(ctx context.Context, f finding, listed *entry) error {
	// What the run has written once, it may put back.
	if p.approval == nil || listed != nil && !listed.isPending() {
		return nil
	}
	writes, err := p.observer.intendedWrites(ctx, p.in, p.sealer(), []finding{f})
	if err != nil || len(writes) == 0 {
		return err
	}
	return p.approval.checkWrite(writes[0], p.in.mayHaveMade(writes[0], listed))
}
