package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// Delete runs the delete hooks that the record holds, removes the release's
// objects and leftover hooks, and then its record. Kept and protected objects
// stay, and are reported. A release that does not exist is deleted already.
// Errors are as for [Engine.Sync].
func (e *Engine) Delete(ctx context.Context, release Release) (Report, error) {
	return e.block(ctx, release, (*session).nextDelete)
}

// StepDelete is to [Engine.Delete] what [Engine.StepSync] is to [Engine.Sync].
func (e *Engine) StepDelete(ctx context.Context, release Release) (Report, time.Duration, error) {
	return e.step(ctx, release, (*session).nextDelete)
}

func (s *session) nextDelete() (*job, error) {
	j := &job{run: &s.record.Main, state: s.record.Main.State, conclude: s.finishDelete}
	deleting := j.state.Operation == hooks.Delete
	if !s.exists() || deleting && (j.state.Outcome == hooks.Succeeded || s.isSettled(*j.run)) {
		return j, nil
	}
	if deleting && j.state.Outcome == "" {
		if plan, err := s.planDelete(j.state.Run); err != nil || s.join(j, plan) {
			return j, err
		}
	}
	if deleting && j.state.Outcome != "" {
		j.state = j.state.Retry()
	}
	s.record.doubtUnconfirmedUIDs()
	var err error
	j.plan, err = s.planDelete(j.state.Run + 1)
	j.begin = s.beginDelete
	return j, err
}

func (s *session) planDelete(run int) (*hooks.Plan, error) {
	entries := s.record.listedBefore(run)
	if err := s.readdress(entries); err != nil {
		return nil, err
	}
	return hooks.NewPlan(s.record.savedManifests(), hooks.Delete, hooks.PlanOptions{
		Revision: s.record.Revision, Dialect: cmp.Or(s.release.Dialect, s.record.Dialect), SkipHooks: s.release.SkipHooks, Prune: s.prunable(entries),
	})
}

func (s *session) beginDelete(state hooks.State) error {
	for i := range s.record.Inventory {
		e := &s.record.Inventory[i]
		if e.Result != Pruned {
			e.Result = Pending
		}
		e.Spared, e.Held, e.Stays = nil, nil, false
	}
	s.record.listHooks(state, s.record.savedManifests(), state.Run)
	s.record.Main.Repair = false
	return nil
}

func (s *session) finishDelete() (Report, error) {
	if !s.exists() {
		report := s.blankReport()
		report.Operation, report.Outcome, report.UpToDate = hooks.Delete, hooks.Succeeded, true
		return report, nil
	}
	report := s.report(s.record.Main.State)
	err := s.deleteHome(&report)
	if err == nil {
		err = s.deleteRecord()
	}
	if err != nil {
		report.Outcome = ""
	}
	return report, err
}
