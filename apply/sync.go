package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// Sync brings the cluster to release.Objects and returns when the run has
// ended. It resumes a run that was interrupted and retries one that failed.
//
// The error is nil only on success. If the run failed, the report's Outcome
// says so and the error is its Failure. If the checks before the first write
// failed, Outcome is empty and the error joins everything that they found.
// When ctx ends, the run is left for another call to resume.
//
// With History.RollbackOnFailure, a failed run is followed by a rollback. Report and
// error remain those of the failure; the report's Rollback tells the rest, and the
// error also joins the rollback's own if it has one.
func (e *Engine) Sync(ctx context.Context, release Release) (Report, error) {
	if release.History.RollbackOnFailure {
		return e.guard(release).runToEnd(ctx)
	}
	s, err := e.openForSync(ctx, release, blocking)
	if err != nil {
		return blankReport(&release), err
	}
	return driveToEnd(ctx, s, nextSync)
}

// StepSync takes one step of a sync without waiting, and returns when to step
// again. That is zero once the run has ended, or if the release is up to date.
//
// A failed run is an outcome in the report, and stays failed until the
// revision or the RequestID changes, or release.Recovery retries it. After an error nothing was saved: step
// again, with a backoff.
//
// Drift is looked for only between runs. So step once more after a success
// that is not UpToDate, to catch what changed while the run was under way.
//
// With History.RollbackOnFailure, the steps after a failure roll back, and then keep
// the good revision repaired. They report the failure, with its Rollback, until the
// revision or the RequestID changes. Recovery then retries only the rollback and those repairs.
func (e *Engine) StepSync(ctx context.Context, release Release) (Report, time.Duration, error) {
	if release.History.RollbackOnFailure {
		return e.stepCached(ctx, release, func(ctx context.Context, e *Engine, release Release) (Report, time.Duration, error) {
			return e.guard(release).step(ctx)
		})
	}
	return e.step(ctx, release, nextSync)
}

func nextSync(ctx context.Context, s *session) (*assignment, error) {
	if err := s.release.checkSync(); err != nil {
		return nil, err
	}
	if err := s.readDesired(ctx); err != nil {
		return nil, err
	}
	in := s.intent()
	a := &assignment{run: &in.record.Main, state: in.record.Main.State, crds: in.record.Main.CRDs}
	if in.continues() && a.state.Outcome == "" {
		// The plan of the run under way is rebuilt from the record, and needs no survey.
		removed, err := s.kinds.removedEntries(ctx, in, a.state.Run)
		if err != nil {
			return nil, err
		}
		opts := in.syncOptions(removed)
		opts.Repair, opts.Blockers = a.run.repair(), a.run.Blockers
		plan, err := s.memo.newPlan(in.desired.objects, a.state.Operation, opts)
		if err != nil {
			return nil, err
		}
		if a.join(plan, in.release) {
			if in.record.Revision != in.desired.revision {
				keepHooks(in)
			}
			return a, checkWhatIsToCome(ctx, s.observer, in, a.state, s.mode == blocking)
		}
	}
	var retry *hooks.State
	if in.continues() && in.release.isAnsweredBy(*a.run) {
		var err error
		if retry, a.after, err = s.recovery(ctx, a.run); retry == nil {
			return a, err
		}
	}

	a.surveyed = s.machine.Clock.Now()
	d, err := s.decideSync(ctx, in)
	if err != nil {
		return nil, err
	}
	if d.upToDate {
		a.conclude = func(ctx context.Context) (Report, error) { return concludeUpToDate(ctx, s, d) }
		return a, nil
	}
	if a.crds, err = s.observer.outsideCRDs(ctx, in); err != nil {
		return nil, err
	}
	a.plan, a.state, a.findings = d.plan, *cmp.Or(retry, &d.from), d.findings
	a.begin = func(state hooks.State) { beginSync(in, d, a.crds, state) }
	return a, nil
}

// concludeUpToDate ends a sync that has nothing to write. A blocking one still waits for health.
func concludeUpToDate(ctx context.Context, s *session, d decision) (Report, error) {
	in, machine := s.intent(), s.machine
	machine.Health = machine.Health.WithCRDs(slices.Concat(in.record.Main.CRDs, in.desired.crds)...)
	report, unready := reportUpToDate(in, d, machine.Health, s.mode == blocking && !in.release.NoWait)
	if len(unready) == 0 {
		return report, nil
	}
	// No run begins or ends, so only the waits are told, under the last run's number.
	machine.Logger, machine.OnEvent = nil, func(event hooks.Event) {
		if event.Type == hooks.EventWaiting || event.Type == hooks.EventHealthy {
			event.Run = report.Run
			s.tell(event)
		}
	}
	state, err := machine.Await(ctx, unready)
	report.Outcome, report.Failure, report.Waits = state.Outcome, state.Failure, state.Waits
	report.Warnings = append(report.Warnings, state.Warnings...)
	return report, err
}

// NextOperation says whether a sync would be an install or an upgrade, for a
// host that must know before it renders. It reads release.Objects only to tell
// whether Policy.Adopt would take over a running application.
func (e *Engine) NextOperation(ctx context.Context, release Release) (hooks.Operation, error) {
	s, err := e.openRecord(ctx, release, advising)
	if err != nil {
		return "", err
	}
	if err := errors.Join(release.checkSync(), s.readDesired(ctx)); err != nil {
		return "", err
	}
	in := s.intent()
	if in.operation(false) != hooks.Install || !in.release.Policy.Adopt {
		return in.operation(false), nil
	}
	findings := s.observer.readLive(ctx, in)
	for _, f := range findings {
		err = errors.Join(err, f.readErr)
	}
	return in.operation(in.adopts(findings)), err
}
