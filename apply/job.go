package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
)

// job is what a call has to do next, given the record.
type job struct {
	// run is the part of the record that the job advances.
	run   *run
	state hooks.State
	// plan is nil if there is nothing to step.
	plan *hooks.Plan
	// prepare says that the plan applies the release's manifests.
	prepare bool
	// crds are the outlines of those outside the release.
	crds []*unstructured.Unstructured
	// begin fills in the record for a new run of plan.
	begin func(hooks.State) error
	// joined says that the record's run is one of plan, and not one that plan is waiting to supersede.
	joined bool
	// thenAgain says that the joined run cannot serve the caller's request, which stands until it has ended.
	thenAgain bool
	// conclude, if set, gives the report once the run has succeeded.
	conclude func() (Report, error)
}

// soon is when a controller comes back to read the record afresh.
const soon = 100 * time.Millisecond

// join resumes the run under way, if it is one of plan.
func (s *session) join(j *job, plan *hooks.Plan) bool {
	if j.state.Outcome != "" || !j.state.Follows(plan) {
		return false
	}
	j.plan, j.joined = plan, true
	if s.asksAgain(*j.run) {
		doomed := j.state.Failure != nil || j.state.Cursor.Request == j.state.Cancel().Cursor.Request
		if j.thenAgain = doomed || s.release.RunHooks && j.run.Repair; !j.thenAgain {
			j.state = j.state.Retry()
		}
	}
	return true
}

func (e *Engine) step(ctx context.Context, release Release, next func(*session) (*job, error)) (Report, time.Duration, error) {
	s, err := e.openRecord(ctx, release, mode{})
	if err != nil {
		return s.blankReport(), 0, err
	}
	j, err := next(s)
	if err != nil {
		return s.blankReport(), 0, err
	}
	d := s.newDriver(j)
	var after time.Duration
	if j.plan != nil {
		var state hooks.State
		if state, after, err = d.machine().Step(s.ctx, j.plan, j.state); err == nil && !reflect.DeepEqual(state, j.run.State) {
			err = d.save(state)
		}
	}
	report := s.blankReport()
	if err == nil {
		report, err = d.report()
	}
	if err == nil && j.thenAgain {
		report.Outcome, after = "", cmp.Or(after, soon)
	}
	if err != nil && !errors.Is(err, errStale) {
		return report, 0, err
	}
	if err == nil {
		return report, after, nil
	}
	if err := s.load(); err != nil {
		return s.blankReport(), 0, err
	}
	s.removeStrays(d.strays())
	report = s.blankReport()
	report.Operation, report.Revision, report.Run = j.state.Operation, j.state.Revision, j.state.Run
	return report, soon, nil
}

func (e *Engine) block(ctx context.Context, release Release, next func(*session) (*job, error)) (Report, error) {
	s, err := e.openRecord(ctx, release, mode{blocking: true})
	if err != nil {
		return s.blankReport(), err
	}
	var strays []stray
	defer func() { s.removeStrays(strays) }()
	for {
		j, err := next(s)
		if err != nil {
			return s.blankReport(), err
		}
		d := s.newDriver(j)
		report, err := d.runToEnd()
		if err == nil && j.thenAgain {
			continue
		}
		if !errors.Is(err, errStale) {
			if err == nil && report.Outcome != hooks.Succeeded && report.Failure != nil {
				err = report.Failure.DeepCopy()
			}
			return report, err
		}
		strays = append(strays, d.strays()...)
		if err := s.load(); err != nil {
			return report, err
		}
		if j.joined && !j.thenAgain {
			if report, ended, err := s.follow(j.state); ended {
				return report, err
			}
		}
	}
}

// follow decides what becomes of a blocking call whose run another driver has
// advanced. It never starts a run, or two calls would supersede each other for ever.
func (s *session) follow(ours hooks.State) (report Report, ended bool, err error) {
	current := s.record.Main
	if ours.Operation == hooks.Test {
		current = s.record.Test
	}
	now := current.State
	sameWork := now.Cursor.Series == ours.Cursor.Series && now.Operation == ours.Operation && now.Revision == ours.Revision
	switch {
	case ours.Operation == hooks.Delete && !s.exists():
		return s.report(hooks.State{Operation: hooks.Delete, Run: ours.Run, Outcome: hooks.Succeeded}), true, nil
	case sameWork && now.Outcome == hooks.Succeeded && now.Operation != hooks.Delete:
		return s.report(now), true, nil
	case sameWork && now.Cursor.Plan == ours.Cursor.Plan && now.Cursor.Ending != hooks.Superseded && now.Outcome != hooks.Superseded:
		s.release.RequestID = current.RequestID
		return Report{}, false, nil
	}
	report = s.blankReport()
	report.Operation, report.Revision, report.Run, report.Outcome = ours.Operation, ours.Revision, ours.Run, hooks.Superseded
	return report, true, fmt.Errorf("%w: %s", ErrSuperseded, s.release.id())
}
