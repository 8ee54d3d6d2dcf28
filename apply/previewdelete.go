package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// PreviewDelete returns the plan of a delete, what it would remove and what it would
// spare, and writes nothing. A release that does not exist is up to date.
func (e *Engine) PreviewDelete(ctx context.Context, release Release) (Preview, error) {
	s, err := e.openRecord(ctx, release, inspecting)
	if err != nil {
		return Preview{}, err
	}
	// The delete itself makes sure that these have gone, which is not worth showing.
	s.keeper.record.dropFinished(func(object.Key) bool { return false })
	plan, err := planNextDelete(ctx, s)
	if err != nil {
		return Preview{}, err
	}
	verdicts, err := s.machine.PreviewPrune(ctx, plan)
	if err == nil && s.keeper.exists() {
		verdicts, err = previewOwnNamespace(ctx, s, verdicts)
	}
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{UpToDate: !s.keeper.exists(), Plan: plan.DueFrom(s.keeper.record.Main.State.Retry()), Objects: []diff.Result{}}
	addPrunes(ctx, e.localDiffer, &preview, verdicts)
	err = preview.Plan.CheckFuncs()
	for _, result := range preview.Objects {
		err = errors.Join(err, result.Err)
	}
	return preview, err
}

// addPrunes adds to a preview what would go, and what would stay.
func addPrunes(ctx context.Context, differ *diff.Differ, preview *Preview, verdicts []hooks.PruneVerdict) {
	for _, verdict := range verdicts {
		switch {
		case verdict.Spared != nil:
			preview.Spared = append(preview.Spared, *verdict.Spared)
		case verdict.Err != nil:
			preview.Objects = append(preview.Objects, diff.Result{Ref: diff.Ref(verdict.Object), Action: diff.ActionUnknown, Err: verdict.Err})
		case verdict.Live != nil:
			result, _ := differ.Diff(ctx, nil, verdict.Live) // the result holds the error
			preview.Objects = append(preview.Objects, result)
		}
	}
}

// previewOwnNamespace adds the verdict on the Namespace that holds the record, if that is the release's.
func previewOwnNamespace(ctx context.Context, s *session, verdicts []hooks.PruneVerdict) ([]hooks.PruneVerdict, error) {
	live, err := ownNamespaceToPrune(ctx, s)
	if live == nil {
		return verdicts, err
	}
	ref := s.release.namespaceRef()
	if i := slices.IndexFunc(verdicts, func(v hooks.PruneVerdict) bool { return v.Spared != nil && v.Object.Namespace == ref.Name }); i >= 0 {
		return append(verdicts, hooks.PruneVerdict{Object: ref, Spared: holdsWhatStays(ref, verdicts[i].Object)}), nil
	}
	plan, err := planOwnNamespace(live)
	if err != nil {
		return nil, err
	}
	last, err := s.machine.PreviewPrune(ctx, plan)
	return append(verdicts, last...), err
}
