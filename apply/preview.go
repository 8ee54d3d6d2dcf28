package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Preview is what a sync would do. It holds no Secret value.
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
	// operation in the manifests' order, then those that have gone. An update
	// has Changes only if the record or the cluster still holds the old hook.
	Hooks []diff.Result `json:"hooks,omitempty"`
}

// Preview returns the diff, the plan and the prunes of a sync, and writes
// nothing. If the preview has a Plan, an error lists what would stop the sync
// or could not be compared, and the rest of the preview holds.
func (e *Engine) Preview(ctx context.Context, release Release) (Preview, error) {
	s, err := e.openRecord(ctx, release, mode{blocking: true, readsOnly: true})
	if err != nil {
		return Preview{}, err
	}
	if err := errors.Join(release.checkSync(), s.readDesired()); err != nil {
		return Preview{}, err
	}
	s.skipReusedHooks()
	d, err := s.decide(false)
	if d.plan == nil {
		return Preview{}, err
	}
	preview := Preview{UpToDate: d.upToDate, Plan: d.plan, Objects: []diff.Result{}, Hooks: s.hookChanges()}
	var unknown []error
	for i := range d.findings {
		f := &d.findings[i]
		shown := s.shownDiff(f)
		if s.recreates(f) && !f.missing() && shown.Err == nil {
			shown.Action = diff.ActionReplace
		}
		preview.Objects = append(preview.Objects, shown)
	}
	for _, verdict := range d.removed {
		switch {
		case verdict.Spared != nil:
			preview.Spared = append(preview.Spared, *verdict.Spared)
		case verdict.Err != nil:
			preview.Objects = append(preview.Objects, diff.Result{Ref: diff.Ref(verdict.Object), Action: diff.ActionUnknown, Err: verdict.Err})
		case verdict.Live != nil:
			result, _ := s.differ.Diff(s.ctx, nil, verdict.Live) // the result holds the error
			preview.Objects = append(preview.Objects, result)
		}
	}
	if err != nil {
		return preview, err
	}
	for _, result := range preview.Objects {
		unknown = append(unknown, result.Err)
	}
	return preview, errors.Join(unknown...)
}

// skipReusedHooks leaves out of a preview the Jobs and Pods that a retry would not run again.
func (s *session) skipReusedHooks() {
	if !s.continues() || s.release.RunHooks {
		return
	}
	last, skip := s.record.Main.State.Hooks, &s.release.SkipHooks
	if !skip.All && len(skip.Events)+len(skip.Names) == 0 {
		skip.Message = "it has already succeeded for this revision"
	}
	skip.Names = slices.Clone(skip.Names)
	for _, hook := range last {
		key := manifestKeyOf(hook)
		runsAgain := func(other hooks.HookState) bool {
			return manifestKeyOf(other).Name == key.Name && other.Object.Kind == key.Kind && (other.Status != hooks.HookSucceeded || other.Phase == hooks.PhaseFailure)
		}
		if (key.IsJob() || key.IsPod()) && s.desired.byKey[key] != nil && !slices.ContainsFunc(last, runsAgain) {
			skip.Names = append(skip.Names, key.Kind+"/"+key.Name)
		}
	}
}

// manifestKeyOf has the prefix in place of a generated name.
func manifestKeyOf(hook hooks.HookState) object.Key {
	key := keyOf(hook.Object)
	if prefix, _, generated := strings.Cut(hook.Cursor.ID, "#"); generated {
		key.Name = prefix
	}
	return key
}

// shownDiff reveals an author's edit that the ignore rules hide, since a sync ships it.
func (s *session) shownDiff(f *finding) diff.Result {
	if !f.edited || f.foreign || len(f.result.Ignored) == 0 {
		return f.result
	}
	protected, _, err := s.release.Ignore.Protect(s.ctx, f.obj, f.live, s.opts.FieldManager)
	if err != nil {
		return f.result
	}
	result, err := s.tuned(s.differ).WithIgnore(nil).Diff(s.ctx, protected, f.live)
	if err != nil {
		return f.result
	}
	result.Ignored = slices.DeleteFunc(f.result.Ignored, func(ignored diff.IgnoredChange) bool {
		return slices.ContainsFunc(result.Changes, func(change diff.Change) bool { return change.Path == ignored.Path })
	})
	return result
}

// Diff compares the ordinary objects of release.Objects with the cluster, in
// order, whoever deployed them. It reads no record, so release.Name may be
// empty. There is a result for each object even with an error, which joins theirs.
func (e *Engine) Diff(ctx context.Context, release Release) ([]diff.Result, error) {
	if release.Name == "" {
		release.Name = "unnamed"
	}
	s, err := e.open(ctx, release, mode{blocking: true, readsOnly: true})
	if err != nil {
		return nil, err
	}
	s.record = newRecord(release.id())
	if err := s.readDesired(); err != nil {
		return nil, err
	}
	findings := s.readLive()
	s.compare(findings, false)
	results, errs := make([]diff.Result, len(findings)), make([]error, len(findings))
	for i, f := range findings {
		results[i], errs[i] = f.result, f.result.Err
	}
	return results, errors.Join(errs...)
}
