package hooks

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/redact"
)

const (
	// atOnce is not zero, which controller-runtime would read as "never".
	atOnce       = time.Millisecond
	shortestPoll = 50 * time.Millisecond

	mostWaits    = 20
	mostWarnings = 50
)

// step is one call of [Machine.Step].
type step struct {
	Machine
	ctx   context.Context
	plan  *Plan
	state State
	// formerWaits are those of the state that the step was given.
	formerWaits []Diagnosis
	now         time.Time
	// seen is what Run's watches delivered; nil when everything must be read.
	seen *watches

	// pollAfter is when to step again, and watchAfter the same for a driver
	// that is woken when one of awaited changes.
	pollAfter, watchAfter time.Duration
	awaited               []Ref
	// progressed and throttled decide the backoff.
	progressed, throttled bool
	leastDelay            time.Duration

	unreachable atomic.Bool

	// secrets are the plan's values, collected when there is first something to mask.
	secrets func() redact.Values
	lists   sync.Map // ListOptions → func() ([]*unstructured.Unstructured, error)
}

func (m Machine) step(ctx context.Context, plan *Plan, state State, seen *watches) (*step, error) {
	if plan == nil || plan.digest == "" {
		return nil, errors.New("the plan must come from NewPlan")
	}
	if err := errors.Join(m.check(), state.check(plan), ctx.Err()); err != nil {
		return nil, err
	}
	s := &step{Machine: m, ctx: ctx, plan: plan, state: *state.DeepCopy(), formerWaits: state.Waits, seen: seen}
	s.secrets = sync.OnceValue(func() redact.Values { return redact.From(plan.secrets...) })
	s.Health = m.Health.WithCRDs(plan.crds...)
	s.tick()
	s.advance()
	// Calls that the context cut short must not count as failures.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	switch {
	case s.state.Outcome != "" && !s.state.startsAnew(plan):
		s.pollAfter, s.watchAfter = 0, 0
	case s.pollAfter == 0:
		s.wakeIn(atOnce)
	}
	return s, nil
}

// tick reads the clock, as precisely as a saved state can hold it.
func (s *step) tick() { s.now = s.Clock.Now().UTC().Truncate(time.Microsecond) }

func (s *step) stamp() metav1.MicroTime { return metav1.NewMicroTime(s.now) }

func (s *step) elapsed(since metav1.MicroTime) time.Duration {
	if since.IsZero() {
		return 0
	}
	return max(0, s.now.Sub(since.Time))
}

func (s *step) advance() {
	c := &s.state.Cursor
	if s.state.Run == 0 || s.state.Outcome != "" {
		if s.state.startsAnew(s.plan) {
			s.begin()
		}
		return
	}
	if c.Plan == s.plan.digest {
		c.HookTimeout.Duration = s.Timeouts.Hook
	}
	if s.interrupt() {
		return
	}
	if s.now.Before(c.RetryAt.Time) {
		s.wakeAt(c.RetryAt.Time)
	} else {
		s.state.Waits = nil
		if c.Outage {
			c.Reconnected = s.stamp()
		}
		switch c.Closing {
		case draining:
			s.drain()
		case cleaning:
			s.close()
		default:
			s.runStage()
		}
		c.Outage = s.unreachable.Load() && s.state.Outcome == ""
		s.scheduleRetry()
	}
	if deadline, bounded := s.operationDeadline(); bounded && s.pollAfter > 0 {
		s.wakeAt(deadline)
	}
}

func (s *step) runStage() {
	var verdict result
	switch st := s.plan.stages[s.state.Cursor.Stage]; st.action {
	case ActionWriteHooks:
		verdict = s.writeHooks(st)
	case ActionRunHooks:
		verdict = s.runHooks(st)
	case ActionApply:
		verdict = s.applyStage(st)
	case ActionAwait:
		verdict = s.awaitStage()
	case ActionPrune:
		verdict = s.pruneStage(st)
	case ActionCleanUp:
		verdict = s.cleanUp(st.group, Succeeded)
	}
	switch verdict.kind {
	case finished:
		s.nextStage()
	case failed:
		s.fail(verdict)
	}
}

func (s *step) scheduleRetry() {
	c := &s.state.Cursor
	if s.progressed || !s.throttled {
		c.Retries, c.RetryAt = 0, metav1.MicroTime{}
	}
	if s.throttled {
		c.Retries++
		delay := max(clock.Backoff(c.Retries, s.Retry.MinDelay, s.Retry.MaxDelay), min(s.leastDelay, s.Retry.MaxDelay))
		for _, wait := range s.state.Waits {
			delay = min(delay, wait.Deadline.Sub(s.now))
		}
		c.RetryAt = metav1.NewMicroTime(s.now.Add(delay).Truncate(time.Microsecond))
		s.pollAfter, s.watchAfter = 0, 0
		s.wakeAt(c.RetryAt.Time)
	}
}

func (s *step) wakeAt(moment time.Time) { s.wakeIn(moment.Sub(s.now)) }

func (s *step) wakeIn(delay time.Duration) {
	s.pollAfter, s.watchAfter = sooner(s.pollAfter, delay), sooner(s.watchAfter, delay)
}

func sooner(current, delay time.Duration) time.Duration {
	if delay = max(delay, atOnce); current == 0 || delay < current {
		return delay
	}
	return current
}

// settle turns a wait that has run out of time or retries into a failure, and
// records any other. The wait's clock starts here, so time in which no driver
// ran before it does not count.
func (s *step) settle(r result, since *metav1.MicroTime, limit time.Duration) result {
	if r.kind != finished {
		r.why = s.presentable(r.why)
	}
	if r.kind != waiting && r.kind != retrying {
		return r
	}
	if since.IsZero() {
		*since = s.stamp()
	}
	if r.deleting {
		limit = s.Timeouts.Deletion
	}
	r.why.Since, r.why.Deadline = *since, metav1.NewMicroTime(since.Add(limit).Truncate(time.Microsecond))
	switch {
	case !s.now.Before(r.why.Deadline.Time):
		r.kind, r.why.TimedOut = failed, true
	case r.kind == retrying && s.state.Cursor.Retries >= s.Retry.Limit && (!s.progressed || s.Retry.Limit < 0):
		r.kind = failed
	default:
		s.recordWait(r)
	}
	return r
}

func (s *step) recordWait(r result) {
	s.throttled = s.throttled || r.kind == retrying
	s.leastDelay = max(s.leastDelay, r.retryAfter)
	s.wakeIn(min(s.PollInterval, r.why.Deadline.Sub(s.now)))
	// Most waits are short, so early looks come quickly.
	early := max(s.now.Sub(r.why.Since.Time)/2, shortestPoll)
	s.pollAfter = sooner(s.pollAfter, early)
	if r.watchable {
		s.awaited = append(s.awaited, r.why.Object)
	} else {
		s.watchAfter = sooner(s.watchAfter, early)
	}
	if len(s.state.Waits) == mostWaits {
		return
	}
	s.state.Waits = append(s.state.Waits, r.why)
	if !r.unannounced && !slices.ContainsFunc(s.formerWaits, r.why.says) {
		s.publish(Event{Type: EventWaiting, Object: r.why.Object, Phase: r.phase, Diagnosis: &r.why})
	}
}

func (d Diagnosis) says(other Diagnosis) bool {
	return d.Object == other.Object && d.Reason == other.Reason && d.Message == other.Message
}

func (s *step) publish(event Event) {
	if event.Diagnosis != nil {
		why := s.presentable(*event.Diagnosis)
		event.Diagnosis = &why
	}
	level := slog.LevelDebug
	switch event.Type {
	case EventWarning:
		if slices.ContainsFunc(s.state.Warnings, event.Diagnosis.says) {
			return
		}
		if len(s.state.Warnings) < mostWarnings {
			s.state.Warnings = append(s.state.Warnings, *event.Diagnosis)
		}
		level = slog.LevelWarn
	case EventSpared:
		s.state.Spared = append(s.state.Spared, *event.Diagnosis)
	case EventRunStarted, EventRunEnded, EventWaiting, EventHookStarted, EventHookSucceeded, EventHookFailed:
		level = slog.LevelInfo
	}
	event.Time, event.Run, event.Operation = s.now, s.state.Run, s.state.Operation
	event.Diagnosis = event.Diagnosis.DeepCopy()
	if s.Logger.Enabled(s.ctx, level) {
		s.Logger.Log(s.ctx, level, event.String(), "owner", s.Owner.String(), "run", event.Run)
	}
	if s.OnEvent != nil {
		s.OnEvent(event)
	}
}

// work is the part of a step that deals with one object. It holds its events
// back, so that work done in parallel is reported in the plan's order.
type work struct {
	*step
	// phase is set if the object is a hook.
	phase  Phase
	events []Event
}

func (w *work) emit(event Event) {
	event.Phase = w.phase
	w.events = append(w.events, event)
}

func (w *work) warn(why Diagnosis) {
	w.emit(Event{Type: EventWarning, Object: why.Object, Diagnosis: &why})
}

func (w *work) flush() {
	for _, event := range w.events {
		// Calls that the context cut short give false warnings.
		if w.ctx.Err() == nil || event.Diagnosis == nil {
			w.publish(event)
		}
	}
	w.events = nil
}

// each does count pieces of work in parallel.
func (s *step) each(count int, do func(w *work, i int) result) []result {
	works, results := make([]work, count), make([]result, count)
	parallel.Each(count, s.Concurrency, func(i int) {
		works[i].step = s
		results[i] = do(&works[i], i)
	})
	for i := range works {
		works[i].flush()
		s.progressed = s.progressed || results[i].kind == finished
	}
	s.tick()
	return results
}
