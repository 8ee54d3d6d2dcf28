package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Preview is what a sync, a rollback or a delete would do. It holds no Secret value.
type Preview struct {
	// UpToDate says that a sync would write nothing.
	UpToDate bool `json:"upToDate"`
	// Plan holds only the hooks that would run.
	Plan *hooks.Plan `json:"plan"`
	// Objects are the ordinary objects in the manifests' order, then those that would be pruned.
	Objects []diff.Result `json:"objects"`
	// Spared are the objects that the manifests no longer hold and that would stay.
	Spared []hooks.Diagnosis `json:"spared,omitempty"`
	// Hooks say how each hook differs from the one last synced: those of every
	// operation in the manifests' order, then those that have gone, then the functions. An update
	// has Changes only if the record or the cluster still holds the old hook.
	Hooks []diff.Result `json:"hooks,omitempty"`
	// Warnings are about the cluster as it is now. Those about the manifests are in Plan.
	Warnings []hooks.Diagnosis `json:"warnings,omitempty"`
	// SavedPlan can hold a later sync to this preview. It is nil after an error, and for a delete.
	SavedPlan *SavedPlan `json:"savedPlan,omitempty"`
}

// Preview returns the diff, the plan and the prunes of a sync, and writes
// nothing. If the preview has a Plan, an error lists what would stop the sync
// or could not be compared, and the rest of the preview holds.
func (e *Engine) Preview(ctx context.Context, release Release) (Preview, error) {
	s, err := e.openRecord(ctx, release, inspecting)
	if err != nil {
		return Preview{}, err
	}
	if release.History.RollbackOnFailure {
		return e.guard(release).preview(ctx, s)
	}
	return previewSync(ctx, s)
}

func previewSync(ctx context.Context, s *session) (Preview, error) {
	if err := errors.Join(s.release.checkSync(), s.readDesired(ctx)); err != nil {
		return Preview{}, err
	}
	in := s.intent()
	d, err := s.decideSync(ctx, in)
	if d.plan == nil {
		return Preview{}, err
	}
	preview := Preview{UpToDate: d.upToDate, Plan: d.due, Objects: []diff.Result{}, Hooks: hookChanges(ctx, in, s.observer)}
	preview.Warnings = slices.Concat(adoptionWarnings(in, d.findings), d.warnings)
	for _, f := range d.findings {
		shown := f.effect
		if in.recreates(f) && !f.missing() && shown.Err == nil {
			shown.Action, shown.Notes = diff.ActionReplace, slices.Concat(shown.Notes, replacementNotes(f))
		}
		shown.Ignored = previewIgnored(f, in.recreates(f))
		preview.Objects = append(preview.Objects, shown)
	}
	addPrunes(ctx, s.predictor.localDiffer, &preview, d.removed)
	if err != nil {
		return preview, err
	}
	for _, result := range preview.Objects {
		err = errors.Join(err, result.Err)
	}
	if err == nil {
		preview.SavedPlan, err = newPlanDescriber(s.predictor, in, s.keeper.exists()).savePlan(ctx, &d)
	}
	return preview, err
}

// adoptionWarnings names a custom resource if one is adopted, since those are the objects that operators watch.
func adoptionWarnings(in *intent, findings []*finding) []hooks.Diagnosis {
	adopted := slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return !f.foreign || !in.release.Policy.Adopt })
	if len(adopted) == 0 {
		return nil
	}
	named := max(0, slices.IndexFunc(adopted, func(f *finding) bool { return object.IsCustomGroup(keyOf(f.ref).Group) }))
	message := "adoption adds a label and annotations to it"
	if len(adopted) > 1 {
		message += fmt.Sprintf(" and to %d more", len(adopted)-1)
	}
	return []hooks.Diagnosis{{
		Object: adopted[named].ref, Reason: hooks.ReasonMayRestart,
		Message: message + "; an operator that copies or hashes those may restart pods, once",
	}}
}

// Diff compares the ordinary objects of release.Objects with the cluster, in
// order, whoever deployed them. It reads no record, so release.Name may be
// empty. There is a result for each object even with an error, which joins theirs.
func (e *Engine) Diff(ctx context.Context, release Release) ([]diff.Result, error) {
	release.Name = cmp.Or(release.Name, "unnamed")
	s, err := e.open(release, inspecting)
	if err != nil {
		return nil, err
	}
	s.keeper.record = newRecord(release.id())
	if err := s.readDesired(ctx); err != nil {
		return nil, err
	}
	findings := s.observer.readLive(ctx, s.intent())
	s.predictor.findDrift(ctx, s.intent(), findings)
	results, errs := make([]diff.Result, len(findings)), make([]error, len(findings))
	for i, f := range findings {
		results[i], errs[i] = f.drift, f.drift.Err
	}
	return results, errors.Join(errs...)
}
