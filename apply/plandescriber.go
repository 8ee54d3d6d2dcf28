package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// planDescriber describes a sync as a saved plan does, to save one or to hold the sync to one.
type planDescriber struct {
	predictor *predictor
	in        *intent
	sealer    sealer
}

// newPlanDescriber is told by keyed whether the record's salt will last, and so can key the digests.
func newPlanDescriber(p *predictor, in *intent, keyed bool) planDescriber {
	return planDescriber{p, in, newSealer(in, keyed)}
}

// savePlan describes what the decision would do.
func (p planDescriber) savePlan(ctx context.Context, d *decision) (*SavedPlan, error) {
	writes, err := p.intendedWrites(ctx, d.findings)
	if err != nil {
		return nil, err
	}
	plan := &SavedPlan{
		Format: savedPlanFormat, Release: p.in.release.id().String(), Keyed: p.sealer.key != "", Manifests: p.sealManifests(ctx),
		Objects: []PlannedObject{}, Hooks: p.sealHooks(ctx, hooksOf(d.due)),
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
func checkApproval(ctx context.Context, o *observer, in *intent, d *decision) error {
	a := approvalOf(in.release)
	if a == nil {
		return nil
	}
	p := newPlanDescriber(o.predictor, in, a.Keyed)
	writes, err := p.intendedWrites(ctx, d.findings)
	if err := errors.Join(err, a.checkAll(in, d, writes, p.sealHooks(ctx, hooksOf(d.due)))); err != nil {
		return err
	}
	return a.checkManifests(p.sealManifests(ctx))
}

// checkWhatIsToCome is for a sync that joins a run under way. Only a blocking call looks at the
// objects that are yet to be written; each of those is checked at its turn in any case.
func checkWhatIsToCome(ctx context.Context, o *observer, in *intent, state hooks.State, blocks bool) error {
	a := approvalOf(in.release)
	if a == nil {
		return nil
	}
	p := newPlanDescriber(o.predictor, in, a.Keyed)
	var toCome []PlannedHook
	for _, h := range state.Hooks {
		isYetToBeCalled := h.Object.IsFunc() && h.Status == hooks.HookRunning
		if h.Status == hooks.HookPending || h.Status == hooks.HookReplacing || isYetToBeCalled {
			toCome = append(toCome, PlannedHook{Ref: h.ManifestRef(), Phase: h.Phase})
		}
	}
	faults := append(a.checkHooks(p.sealHooks(ctx, toCome)), a.checkManifests(p.sealManifests(ctx)))
	if blocks && state.CanSucceed() {
		listed := in.record.index()
		pending := slices.DeleteFunc(o.readLive(ctx, in), func(f *finding) bool { return !listed[keyOf(f.ref)].isPending() })
		for _, f := range pending {
			f.restartWith(listed[keyOf(f.ref)].Restart)
		}
		o.predictor.compare(ctx, in, pending)
		writes, err := p.intendedWrites(ctx, pending)
		for _, write := range writes {
			faults = append(faults, a.checkWrite(write, in.mayHaveMade(write, listed[keyOf(write.Ref)])))
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

func (p planDescriber) sealManifests(ctx context.Context) string {
	digests := make([]string, len(p.in.desired.all))
	for i, m := range p.in.desired.all {
		digests[i] = p.sealManifest(ctx, m)
	}
	slices.Sort(digests)
	return object.Sum(16, append(digests, funcDigests(p.in.release.Funcs)...)...)
}

// intendedWrites describes those of the findings that need a write. It compares copies, and leaves the findings as they are.
func (p planDescriber) intendedWrites(ctx context.Context, findings []*finding) (writes []intended, err error) {
	var due []*finding
	var recreates []bool
	for _, original := range findings {
		if original.inPlace() || original.readErr != nil {
			continue
		}
		f := *original
		due, recreates = append(due, &f), append(recreates, p.in.recreates(original))
		if f.restart != nil {
			// The restart counter's value is no part of a plan, since a rollback raises it too.
			f.manifest = withoutRestart(f.manifest, p.in.desired.byKey[keyOf(f.ref)])
			f.keepRestartCount()
		}
	}
	p.predictor.compareLocally(ctx, p.in, due)
	for i, f := range due {
		var newObject string
		if f.missing() || recreates[i] {
			// The finding's manifest may hold live values, which are gone by the time that the successor is checked.
			newObject = p.sealManifest(ctx, p.in.desired.byKey[keyOf(f.ref)])
		} else {
			err = errors.Join(err, f.effect.Err)
		}
		writes = append(writes, p.sealer.intendedWrite(f, newObject))
	}
	return writes, err
}

func (p planDescriber) sealHooks(ctx context.Context, planned []PlannedHook) []PlannedHook {
	namesakes := map[object.Key][]*manifest{}
	for _, m := range p.in.desired.hooks {
		namesakes[keyOf(m.ref)] = append(namesakes[keyOf(m.ref)], m)
	}
	for i, hook := range planned {
		var digests []string
		for _, m := range namesakes[keyOf(hook.Ref)] {
			digests = append(digests, p.sealManifest(ctx, m))
		}
		if at := indexOfFunc(p.in.release.Funcs, hook.Name); hook.IsFunc() && at >= 0 {
			digests = append(digests, p.in.release.Funcs[at].Digest())
		}
		slices.Sort(digests)
		planned[i].Manifest = object.Sum(16, digests...)
	}
	return planned
}

// sealManifest returns the digest of a manifest. If there is no key, it is made from the
// manifest as a diff shows it, with what is confidential masked.
func (p planDescriber) sealManifest(ctx context.Context, m *manifest) string {
	if p.sealer.key != "" {
		return p.sealer.seal(m.digest)
	}
	// A manifest that cannot be shown is refused by the checks before the first write.
	result, _ := p.predictor.localDiffer.Compare(ctx, nil, m.obj)
	_, shown := result.Objects()
	return p.sealer.seal(shown)
}
