package apply

import (
	"context"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// Delete runs the delete hooks that the record holds, removes the release's
// objects and leftover hooks, and then its history and record. Kept and protected objects
// stay, and are reported. A release that does not exist is deleted already.
// Errors are as for [Engine.Sync].
func (e *Engine) Delete(ctx context.Context, release Release) (Report, error) {
	return e.block(ctx, release, nextDelete)
}

// StepDelete is to [Engine.Delete] what [Engine.StepSync] is to [Engine.Sync].
func (e *Engine) StepDelete(ctx context.Context, release Release) (Report, time.Duration, error) {
	return e.step(ctx, release, nextDelete)
}

func nextDelete(ctx context.Context, s *session) (*assignment, error) {
	r := s.keeper.record
	a := &assignment{run: &r.Main, state: r.Main.State, conclude: func(ctx context.Context) (Report, error) { return concludeDelete(ctx, s) }}
	deleting := a.state.Operation == hooks.Delete
	if !s.keeper.exists() || deleting && a.state.Outcome == hooks.Succeeded {
		return a, nil
	}
	if deleting && s.release.isAnsweredBy(*a.run) {
		retry, after, err := s.recovery(ctx, a.run)
		if a.after = after; retry == nil {
			return a, err
		}
		a.state = *retry
	}
	if deleting && a.state.Outcome == "" {
		if plan, err := planDelete(ctx, s, a.state.Run); err != nil || a.join(plan, &s.release) {
			return a, err
		}
	}
	if deleting && a.state.Outcome != "" {
		a.state = a.state.Retry()
	}
	var err error
	a.plan, err = planNextDelete(ctx, s)
	a.begin = func(state hooks.State) { beginDelete(r, state) }
	return a, err
}

// planNextDelete plans a delete that has yet to begin.
func planNextDelete(ctx context.Context, s *session) (*hooks.Plan, error) {
	s.keeper.record.doubtUnconfirmedUIDs()
	if err := s.reader.learnRestoredUIDs(ctx, s.intent()); err != nil {
		return nil, err
	}
	return planDelete(ctx, s, s.keeper.record.Main.State.Run+1)
}

// planDelete plans the removal of what was listed before the given run.
func planDelete(ctx context.Context, s *session, run int) (*hooks.Plan, error) {
	r := s.keeper.record
	entries := r.listedBefore(run)
	if err := s.kinds.readdress(ctx, entries); err != nil {
		return nil, err
	}
	opts, err := s.reader.optionsFromRecord(ctx, s.intent(), hooks.Delete)
	if err != nil {
		return nil, err
	}
	opts.PruneTargets = pruneTargets(&s.release, entries)
	return hooks.NewPlan(r.savedManifests(), hooks.Delete, opts)
}

// concludeDelete removes what the run could not, because it saved its state there: the history, the Namespace and the record.
func concludeDelete(ctx context.Context, s *session) (Report, error) {
	if !s.keeper.exists() {
		report := blankReport(&s.release)
		report.Operation, report.Outcome, report.UpToDate = hooks.Delete, hooks.Succeeded, true
		return report, nil
	}
	report := reportOf(s.intent(), s.keeper.record.Main.State)
	leftOver, err := removeHistory(ctx, s, s.keeper.record.History.snapshotIDs(), false)
	if leftOver != nil {
		report.Warnings = append(report.Warnings, *leftOver)
	}
	if err == nil {
		err = deleteOwnNamespace(ctx, s, &report)
	}
	if err == nil {
		err = s.keeper.delete(ctx)
	}
	if err != nil {
		report.Outcome = ""
	}
	return report, err
}
