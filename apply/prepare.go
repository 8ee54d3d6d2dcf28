package apply

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/write"
	"github.com/keelson-sdk/keelson/normalize"
)

// decideWrite is the one way from a finding to its write, for the preview and for the sync.
// Its only call is for the schema of a custom kind.
func decideWrite(ctx context.Context, in *intent, f *finding, p *predictor, retired []string) (write.Plan, []normalize.HeldValue, error) {
	kind, err := p.schemas.of(ctx, p.gateway, in, f.obj, f.live)
	if err != nil {
		return write.Plan{}, nil, err
	}
	fieldManager, rules := p.fieldManager, in.release.Ignore.WithCRDs(f.crd)
	var held []normalize.HeldValue
	planned, err := write.Decide(write.Input{
		Manifest: f.settled(fieldManager), Unedited: f.live != nil && !f.edited,
		Live: f.live, FieldManager: fieldManager, TakeOver: in.managersToTakeOver(f), Retired: retired,
		Kind: kind, SparesOthers: in.release.Policy.FailOnConflict,
		Covered: coveredIn(ctx, in, f.live, f.obj),
		Ignored: func(obj, other *unstructured.Unstructured, visit func(pointer, rule string) bool) error {
			return rules.VisitIgnored(ctx, obj, other, visit)
		},
		Protect: func(manifest, live *unstructured.Unstructured) (protected *unstructured.Unstructured, err error) {
			protected, held, err = rules.Protect(ctx, manifest, live, fieldManager)
			return protected, err
		},
	})
	return planned, append(held, f.autoscaled...), err
}

func (in *intent) managersToTakeOver(f *finding) []string {
	if f.foreign && in.release.Policy.Adopt {
		return slices.Concat(write.Deployers, in.release.AdoptManagers)
	}
	return in.release.AdoptManagers
}

// preparer tells the machine what to write for an ordinary object, from the read that it has just made.
type preparer struct {
	in *intent
	// predictor never repeats a call, since the machine does. gateway may, for a write that no later step would make.
	predictor *predictor
	gateway   *cluster.Gateway
	differ    *diff.Differ
	// listed finds an object's entry. Calls that run side by side are about different entries.
	listed func(object.Key) *entry
	// approval is nil unless the sync is held to a plan, which is compared with what the describer makes of each write.
	approval  *approval
	describer func() planDescriber
	// inherited holds the keys of the StatefulSets that are about to be created with their predecessor's replicas.
	inherited sync.Map
	// predecessors holds, by key, each object that would hand its values on if this step re-created it.
	predecessors sync.Map
}

func (p *preparer) prepare(ctx context.Context, desired, live *unstructured.Unstructured) (hooks.Write, error) {
	key := object.KeyOf(desired)
	listed := p.listed(key)
	f := p.in.classify(p.in.desired.byKey[key], live, listed)
	if rules := p.in.release.rules(); f.foreign && !rules.Adopt {
		return hooks.Write{}, objected(f.ref, rules.ObjectionToTaking(live))
	}
	if listed != nil {
		f.restartWith(listed.Restart)
	}
	if err := p.predictor.noteKept(ctx, p.in, &f); err != nil {
		return hooks.Write{}, err
	}
	if p.in.keepsFinishedJob(&f, listed) {
		f.drift = diff.Result{Ref: diff.Ref(f.ref), Action: diff.ActionNone}
	} else if live != nil && !f.edited && !f.unmarked {
		// After a refusal the object does not count as in place, and the write itself decides.
		f.drift, _ = p.differ.Diff(context.WithValue(ctx, callerKey{}, p.predictor.hasty), f.compared(p.predictor.fieldManager), live)
		if apierr.IsUnjudged(f.drift.Err) {
			return hooks.Write{}, f.drift.Err
		}
	}
	if err := p.checkApproved(ctx, &f, listed); err != nil {
		return hooks.Write{}, err
	}
	var retired []string
	if live != nil && !f.inPlace() {
		var err error
		if retired, err = p.predictor.staleVersions(ctx, p.in, &f); err != nil {
			return hooks.Write{}, err
		}
	}
	planned, held, err := decideWrite(ctx, p.in, &f, p.predictor, retired)
	if err != nil {
		return hooks.Write{}, err
	}
	if err := obstacleTo(&f, planned); err != nil {
		return hooks.Write{}, err
	}
	if live == nil && (p.in.release.Policy.RecreateImmutable || object.RecreatesImmutable(f.obj, nil)) {
		if planned.Object, err = p.withRunningReplicas(ctx, planned.Object); err != nil {
			return hooks.Write{}, err
		}
	}
	if write.HandsOnValues(live) && !f.inPlace() {
		p.predecessors.Store(key, live)
	} else if predecessor, found := p.predecessors.Load(key); found && live == nil {
		if planned.Object, held, err = p.withValuesOf(ctx, predecessor.(*unstructured.Unstructured), planned.Object); err != nil {
			return hooks.Write{}, err
		}
	}
	if listed != nil {
		listed.Held = held
	}
	if live != nil && f.inPlace() && len(f.drift.Ignored) > 0 {
		planned.Object = write.Unchanged(f.obj, live, p.predictor.fieldManager)
	}
	sealed := object.With(planned.Object, p.in.record.sealed(f.manifest), "metadata", "annotations", object.DigestAnnotation)
	// A write that the run began with is not dropped on the word of a read, which may be
	// from before a rollback. The write carries that read's version, so the server decides.
	isOwed := live != nil && listed != nil && listed.Applied == beingApplied
	answer := hooks.Write{Object: sealed, Unchanged: f.inPlace() && !isOwed, SameManifest: live != nil && !f.edited}
	if planned.Patch != nil && !f.inPlace() {
		answer.Patch = &unstructured.Unstructured{Object: planned.Patch}
	}
	return answer, nil
}

// checkApproved stops a write that has come to differ from the plan since the run began. listed may be nil.
func (p *preparer) checkApproved(ctx context.Context, f *finding, listed *entry) error {
	// An object that this run has written has passed the check, and may be written again.
	if p.approval == nil || listed != nil && !listed.isPending() {
		return nil
	}
	writes, err := p.describer().intendedWrites(ctx, []*finding{f})
	if err != nil || len(writes) == 0 {
		return err
	}
	return p.approval.checkWrite(writes[0], p.in.mayHaveMade(writes[0], listed))
}

// withValuesOf gives the successor of a re-created object the ignored values that must outlast it, such as a password.
func (p *preparer) withValuesOf(
	ctx context.Context, predecessor, successor *unstructured.Unstructured,
) (*unstructured.Unstructured, []normalize.HeldValue, error) {
	entries := merge.Encode(write.AsSoleOwner(predecessor.Object, p.predictor.fieldManager))
	owned := object.With(predecessor, entries, "metadata", "managedFields")
	return p.in.release.Ignore.Protect(ctx, successor, owned, p.predictor.fieldManager)
}

// observingApplier lets the differ learn from each write what the server makes of
// its manifest. It also adds the cures that the machine cannot know of.
type observingApplier struct {
	hooks.Applier
	*preparer
}

func (a observingApplier) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	if hooks.IsHook(obj) {
		// These cures need the schema of the hook's kind, which the machine lacks.
		var err error
		if obj, err = a.predictor.asNew(ctx, a.in, obj); err != nil {
			return nil, err
		}
	}
	stored, err := a.Applier.Apply(ctx, obj, opts)
	if err == nil && stored != nil && !hooks.IsHook(obj) && !opts.DryRun {
		a.differ.Observe(ctx, obj, stored)
		return a.disownInherited(ctx, stored)
	}
	return stored, err
}
