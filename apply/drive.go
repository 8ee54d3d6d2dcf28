package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
)

// assignment is what a call has to do next, given the record.
type assignment struct {
	// run is the part of the record that is advanced.
	run   *run
	state hooks.State
	// plan is nil if there is nothing to step.
	plan *hooks.Plan
	// crds are the outlines of those outside the release.
	crds []*unstructured.Unstructured
	// findings are those of the survey behind a new sync, and surveyed is when that began.
	findings []*finding
	surveyed time.Time
	// begin fills in the record for a new run of plan.
	begin func(hooks.State)
	// joined says that the record's run is one of plan, and not one that plan is waiting to supersede.
	joined bool
	// thenAgain says that the joined run cannot serve the caller's request, which stands until it has ended.
	thenAgain bool
	// after is when to come back, if there is nothing to step but a failed run may yet recover.
	after time.Duration
	// conclude, if set, gives the report once the run has succeeded.
	conclude func(context.Context) (Report, error)
}

// assign observes and decides for one kind of call: a sync, a delete or a test.
type assign func(context.Context, *session) (*assignment, error)

// join resumes the run under way, if it is one of plan.
func (a *assignment) join(plan *hooks.Plan, release *Release) bool {
	if a.state.Outcome != "" || !a.state.Follows(plan) {
		return false
	}
	a.plan, a.joined = plan, true
	if release.asksAgain(*a.run) {
		if a.thenAgain = !a.state.CanSucceed() || release.RunHooks && a.run.Repair; !a.thenAgain {
			a.state = a.state.Retry()
		}
	}
	return true
}

// soon is when a controller comes back to read the record afresh.
const soon = 100 * time.Millisecond

// step takes one step, against the cache first if there is one.
func (e *Engine) step(ctx context.Context, release Release, next assign) (Report, time.Duration, error) {
	return e.stepCached(ctx, release, func(ctx context.Context, e *Engine, release Release) (Report, time.Duration, error) {
		return e.stepOnce(ctx, release, next)
	})
}

// stepOnce observes and decides once, takes one step of the machine, and saves it.
func (e *Engine) stepOnce(ctx context.Context, release Release, next assign) (Report, time.Duration, error) {
	blank := blankReport(&release)
	s, err := e.openRecord(ctx, release, stepping)
	if err != nil {
		return blank, 0, err
	}
	defer func() { e.memos.noteStep(release.id(), s.keeper.record, e.opts.Clock.Now()) }()
	a, err := next(ctx, s)
	if err != nil {
		return blank, 0, err
	}
	r := newRunner(s, a)
	switch report, after, err := r.step(ctx); {
	case err == nil && (a.thenAgain || wasOutdated(a.run.State)):
		report.Outcome = ""
		return report, cmp.Or(after, soon), nil
	case err == nil:
		return report, cmp.Or(after, a.after), nil
	case !errors.Is(err, errStale):
		return report, 0, err
	}
	if err := s.keeper.load(ctx); err != nil {
		return blank, 0, err
	}
	retract(ctx, s, r.unsaved)
	return reportPending(s.intent(), a.state.Operation, a.state.Revision, a.state.Run), soon, nil
}

func (e *Engine) block(ctx context.Context, release Release, next assign) (Report, error) {
	s, err := e.openRecord(ctx, release, blocking)
	if err != nil {
		return blankReport(&release), err
	}
	return driveToEnd(ctx, s, next)
}

// driveToEnd decides anew each time that another driver has saved the record.
func driveToEnd(ctx context.Context, s *session, next assign) (Report, error) {
	release := s.release
	var unsaved []creation
	defer func() { retract(ctx, s, unsaved) }()
	for {
		a, err := next(ctx, s)
		if err != nil {
			return blankReport(&release), err
		}
		r := newRunner(s, a)
		report, err := r.runToEnd(ctx)
		switch {
		case err == nil && (a.thenAgain || wasOutdated(a.run.State)):
			continue
		case err == nil && report.Outcome != hooks.Succeeded && report.Failure != nil:
			return report, report.Failure.DeepCopy()
		case !errors.Is(err, errStale):
			return report, err
		}
		if err := s.keeper.load(ctx); err != nil {
			return report, err
		}
		unsaved = append(unsaved, r.unsaved...)
		if !a.joined || a.thenAgain {
			continue
		}
		current := s.keeper.record.runOf(a.state.Operation)
		if report, ended := reportOvertaken(s.intent(), a.state, s.keeper.exists()); ended && report.Outcome == hooks.Superseded {
			return report, fmt.Errorf("%w: %s", ErrSuperseded, release.id())
		} else if ended {
			return report, nil
		}
		// Another driver carries the same run on, so this call takes over its RequestID. With a
		// request of its own, each of two calls would retry the other's failures for ever.
		s.release.RequestID = current.RequestID
	}
}
