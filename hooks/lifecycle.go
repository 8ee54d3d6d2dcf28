package hooks

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// check refuses a state that the machine cannot have written.
func (s State) check(plan *Plan) error {
	if s.Version > stateVersion {
		return fmt.Errorf("%w: its format is %d, and this release reads up to %d", ErrStateVersion, s.Version, stateVersion)
	}
	if s.Run == 0 && s.Version == 0 && s.Outcome == "" && len(s.Hooks) == 0 {
		return nil
	}
	c := s.Cursor
	sound := s.Version > 0 && s.Run > 0 && c.Series != "" && c.Plan != "" &&
		slices.Contains([]closing{"", draining, failureHooks, cleaning}, c.Closing) && (c.Closing == "" || c.Ending != "") &&
		!slices.ContainsFunc(s.Hooks, func(h HookState) bool { return h.Cursor.Hook.Dialect == "" })
	if !sound || s.Outcome == "" && c.Plan == plan.digest && !s.fits(plan) {
		return errors.New("the state is damaged: save and load it whole (in a CRD, with x-kubernetes-preserve-unknown-fields)")
	}
	return nil
}

func (s State) fits(plan *Plan) bool {
	c := s.Cursor
	inPlan := func(stage, task int) bool {
		return stage >= 0 && stage < len(plan.stages) && task >= 0 && task < len(plan.stages[stage].tasks)
	}
	stray := func(w written) bool { return !inPlan(w.Stage, w.Task) }
	if len(s.Hooks) != len(plan.hooks) || slices.ContainsFunc(c.Unready, stray) ||
		slices.ContainsFunc(c.Unexpiring, func(job unexpiringJob) bool { return !inPlan(job.Stage, job.Task) }) {
		return false
	}
	return c.Closing == draining || c.Closing == cleaning ||
		c.Stage >= 0 && c.Stage < len(plan.stages) && c.Next >= 0 && c.Next <= len(plan.stages[c.Stage].tasks) &&
			!slices.ContainsFunc(c.Todo, func(task int) bool { return !inPlan(c.Stage, task) })
}

// startsAnew reports whether a state with no run under way leads to one.
func (s State) startsAnew(plan *Plan) bool {
	return s.Run == 0 || s.Cursor.Plan != plan.digest || s.Outcome == Superseded || s.Cursor.Request != ""
}

// begin makes no call: the run's number must be saved before anything is marked with it.
func (s *step) begin() {
	previous := s.state
	s.state = State{
		Version:   stateVersion,
		Run:       max(previous.Run, previous.Cursor.Newest) + 1,
		Operation: s.plan.operation,
		Revision:  s.plan.revision,
		StartedAt: s.stamp(),
		Cursor: cursor{
			Series:      cmp.Or(previous.Cursor.Series, strings.ToLower(rand.Text()[:12])),
			Plan:        s.plan.digest,
			HookTimeout: metav1.Duration{Duration: s.Timeouts.Hook},
			Fence:       previous.Run > 0 && previous.Outcome != Succeeded,
		},
	}
	s.state.enlistHooks(s.plan, previous)
	s.publish(Event{Type: EventRunStarted})
	for _, warning := range s.plan.warnings {
		s.publish(Event{Type: EventWarning, Object: warning.Object, Diagnosis: &warning})
	}
	s.enter(0)
}

func (s *step) nextStage() { s.enter(s.state.Cursor.Stage + 1) }

// enter moves to a stage, or past it if it has nothing to do. It makes no
// call, so the stage's work rests on a saved state.
func (s *step) enter(index int) {
	c := &s.state.Cursor
	end := s.plan.successEnd
	if c.Closing == failureHooks {
		end = len(s.plan.stages)
	}
	for index < end && s.idle(s.plan.stages[index]) {
		index++
	}
	c.Stage = index
	s.resetStage()
	switch {
	case index < end:
	case c.Closing == failureHooks:
		c.Closing = cleaning
	case len(c.Unexpiring) > 0:
		c.Ending, c.Closing = Succeeded, cleaning
	default:
		s.end(Succeeded)
	}
}

func (s *step) resetStage() {
	c := &s.state.Cursor
	c.Next, c.Todo, c.Since, c.QuietSince = 0, nil, metav1.MicroTime{}, metav1.MicroTime{}
	c.Retries, c.RetryAt = 0, metav1.MicroTime{}
	s.state.Waits, s.awaited, s.throttled, s.pollAfter, s.watchAfter = nil, nil, false, 0, 0
}

func (s *step) idle(st *stage) bool {
	switch st.action {
	case ActionAwait:
		return len(s.state.Cursor.Unready) == 0
	case ActionWriteHooks, ActionRunHooks:
		return !slices.ContainsFunc(st.tasks, func(t *task) bool { return !s.state.Hooks[t.record].ended() })
	case ActionCleanUp:
		return !slices.ContainsFunc(s.state.Hooks, func(h HookState) bool {
			return h.group() == st.group && s.state.choreFor(&h, Succeeded) != noChore
		})
	}
	return false
}

func (s *step) operationDeadline() (deadline time.Time, bounded bool) {
	c := &s.state.Cursor
	start := s.state.StartedAt.Time
	if !c.Renewed.IsZero() {
		start = c.Renewed.Time
	}
	// The deadline of a plan that is waiting to take over is not this run's.
	return start.Add(s.Timeouts.Operation), s.Timeouts.Operation > 0 && c.Plan == s.plan.digest && c.Abort == "" && c.Closing != cleaning && s.state.Outcome == ""
}

// interrupt records what the host or the clock has asked for, and reports
// whether it did. Acting on it is left to the next step.
func (s *step) interrupt() bool {
	c := &s.state.Cursor
	asked := c.Request
	c.Request = ""
	if asked == retryRequest {
		c.Renewed = s.stamp()
	}
	deadline, bounded := s.operationDeadline()
	switch {
	case c.Closing == cleaning:
		return false
	case asked == cancelRequest && c.Abort == "":
		c.Abort = ReasonCanceled
		s.stop(Canceled, Diagnosis{Reason: ReasonCanceled, Message: "the run was canceled"})
	case c.Plan != s.plan.digest && c.Closing != draining:
		s.stop(Superseded, Diagnosis{Reason: ReasonSuperseded, Message: "another plan took over"})
	case bounded && !s.now.Before(deadline):
		why := Diagnosis{Reason: ReasonOperationTimeout, Message: fmt.Sprintf("the operation took more than %s", s.Timeouts.Operation), Since: s.state.StartedAt}
		if len(s.state.Waits) > 0 {
			why = s.state.Waits[0]
		}
		if why.Reason == ReasonHookRunning {
			why.Remedy = fmt.Sprintf("The whole operation had %s; allow it longer.", s.Timeouts.Operation)
		}
		why.Deadline, why.TimedOut = metav1.NewMicroTime(deadline.Truncate(time.Microsecond)), true
		c.Abort = ReasonOperationTimeout
		s.stop(Failed, why)
	default:
		return false
	}
	return true
}

// stop begins to wind the run down. The first cause stands.
func (s *step) stop(outcome Outcome, why Diagnosis) {
	c := &s.state.Cursor
	if c.Ending == "" {
		c.Ending, s.state.Failure = outcome, &why
	}
	c.Closing, c.Unready = draining, nil
	s.resetStage()
}

func (s *step) fail(r result) {
	if s.state.Failure != nil {
		s.publish(Event{Type: EventWarning, Object: r.why.Object, Phase: r.phase, Diagnosis: &r.why})
	}
	s.stop(Failed, r.why)
	if r.laterRun > 0 {
		// Nothing in the cluster is this run's to clean up any more.
		s.state.Cursor.Newest = r.laterRun
		s.end(s.state.Cursor.Ending)
	}
}

func (s *step) end(outcome Outcome) {
	s.resetStage()
	c := s.state.Cursor
	s.state.Cursor = cursor{Series: c.Series, Plan: c.Plan, Newest: c.Newest, Ran: c.Ran}
	s.state.Outcome, s.state.EndedAt = outcome, s.stamp()
	for i := range s.state.Hooks {
		h := &s.state.Hooks[i]
		if h.Status == HookRunning {
			h.Status, h.Cursor.Unfinished = HookFailed, h.isWorkload()
		} else if !h.ended() {
			h.Status = HookNotRun
		}
		h.Cursor.Since = metav1.MicroTime{}
	}
	s.publish(Event{Type: EventRunEnded, Outcome: outcome, Elapsed: s.elapsed(s.state.StartedAt), Diagnosis: s.state.Failure})
}
