package apply

import (
	"context"
	"errors"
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
func (e *Engine) Sync(ctx context.Context, release Release) (Report, error) {
	return e.block(ctx, release, (*session).nextSync)
}

// StepSync takes one step of a sync without waiting, and returns when to step
// again. That is zero once the run has ended, or if the release is up to date.
//
// A failed run is an outcome in the report, and stays failed until the
// revision or the RequestID changes. After an error nothing was saved: step
// again, with a backoff.
//
// Drift is looked for only between runs. So step once more after a success
// that is not UpToDate, to catch what changed while the run was under way.
func (e *Engine) StepSync(ctx context.Context, release Release) (Report, time.Duration, error) {
	return e.step(ctx, release, (*session).nextSync)
}

func (s *session) nextSync() (*job, error) {
	if err := s.release.checkSync(); err != nil {
		return nil, err
	}
	if err := s.readDesired(); err != nil {
		return nil, err
	}
	j := &job{run: &s.record.Main, state: s.record.Main.State}
	if s.continues() && j.state.Outcome == "" {
		if resumed, err := s.resumeSync(j); resumed || err != nil {
			return j, err
		}
	}
	if s.continues() && s.isSettled(*j.run) {
		return j, nil
	}

	d, err := s.decide(true)
	if err != nil {
		return nil, err
	}
	if d.upToDate {
		j.conclude = func() (Report, error) { return s.reportUpToDate(d) }
		return j, nil
	}
	j.plan, j.prepare, j.crds = d.plan, true, s.outsideCRDs()
	j.begin = func(state hooks.State) error { return s.beginSync(d, j.crds, state) }
	if j.state.Outcome == hooks.Succeeded || s.release.RunHooks && s.asksAgain(*j.run) {
		j.state = j.state.Restart()
	} else if s.continues() && j.state.Outcome != "" {
		j.state = j.state.Retry()
	}
	return j, nil
}

func (s *session) isSettled(last run) bool {
	return last.State.Done() && last.State.Outcome != hooks.Superseded && !s.asksAgain(last)
}

// resumeSync rebuilds the plan of the run under way, which needs no survey. It
// reports false if the release's options now give another plan.
func (s *session) resumeSync(j *job) (bool, error) {
	removed, err := s.removedEntries(j.state.Run)
	if err != nil {
		return false, err
	}
	plan, err := s.planSync(j.state.Operation, j.run.Repair, removed)
	j.prepare, j.crds = true, j.run.CRDs
	return err == nil && s.join(j, plan), err
}

// NextOperation says whether a sync would be an install or an upgrade, for a
// host that must know before it renders. It reads release.Objects only to tell
// whether Policy.Adopt would take over a running application.
func (e *Engine) NextOperation(ctx context.Context, release Release) (hooks.Operation, error) {
	s, err := e.openRecord(ctx, release, mode{blocking: true})
	if err != nil {
		return "", err
	}
	if err := errors.Join(release.checkSync(), s.readDesired()); err != nil {
		return "", err
	}
	if s.record.Installed || !release.Policy.Adopt {
		return s.operation(false), nil
	}
	findings := s.readLive()
	for _, f := range findings {
		err = errors.Join(err, f.readErr)
	}
	return s.operation(s.adopts(findings)), err
}
