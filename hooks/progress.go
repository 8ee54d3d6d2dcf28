package hooks

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// progress keeps the books of one step: it moves the run from stage to stage,
// and takes in what the tasks came to. Besides it, only the driver changes the
// state, to note its place within a stage. It makes no call, and is told the time by the driver.
type progress struct {
	situation
	// backoff and pace time the waits.
	backoff cluster.Backoff
	pace    pace
	wake    schedule
	// events wait here for the driver to deliver them.
	events []Event
	// unready are the objects that this step has found not to be healthy. A failure names them.
	unready []result
	// secrets are the plan's values, collected when there is first something to mask.
	secrets func() redact.Values
}

// mayWork does what a step can do without a call, and reports whether there is work for the driver.
func (p *progress) mayWork(newIDs func() runIDs) bool {
	c := &p.state.Cursor
	if p.state.Run == 0 || p.state.Outcome != "" {
		if p.state.startsAnew(p.plan) {
			p.begin(newIDs())
		}
		return false
	}
	if !p.isSuperseded() {
		c.HookTimeout.Duration = p.timeouts.Hook
	}
	if p.interrupt() {
		return false
	}
	// A longer delay than any backoff means that the clock was set back.
	if delay := c.RetryAt.Sub(p.now); delay > 0 && delay <= p.backoff.MaxDelay && !p.overdue {
		p.wake.in(delay)
		return false
	}
	p.state.Waits = nil
	return true
}

// endStep settles when the next step is due.
func (p *progress) endStep() {
	switch deadline, bounded := p.operationDeadline(); {
	case p.state.Outcome != "" && !p.state.startsAnew(p.plan):
		p.wake = schedule{}
	case p.wake.pollAfter == 0:
		p.wake.in(atOnce)
	case bounded:
		p.wake.in(deadline.Sub(p.now))
	}
}

// begin starts a new run, and is a step of its own: the run's number must be saved before anything is marked with it.
func (p *progress) begin(fresh runIDs) {
	p.state = p.state.next(p.plan, fresh)
	p.state.StartedAt, p.state.Cursor.HookTimeout.Duration = p.stamp(), p.timeouts.Hook
	p.publish(Event{Type: EventRunStarted})
	for _, warning := range p.plan.warnings {
		p.warn(warning, "")
	}
	p.enter(0)
}

// enter moves to a stage, or past it if it has nothing to do. That ends the
// step, so the stage's work rests on a saved state.
func (p *progress) enter(index int) {
	c := &p.state.Cursor
	end := p.plan.successEnd
	if c.Closing == failureHooks {
		end = len(p.plan.stages)
	}
	for index < end && p.isIdle(index) {
		index++
	}
	if p.plan.operation == Delete && (index == end || p.plan.stages[index].action == ActionPrune) {
		// What the hooks once did is about to go with the release.
		c.LastSuccesses = nil
	}
	c.Stage = index
	p.resetStage()
	switch {
	case index < end:
		p.startStage(index)
		p.expectNeeds(p.plan.stages[index])
	case c.Closing == failureHooks:
		c.Closing = cleaning
	case len(c.Unexpiring) > 0:
		c.Ending, c.Closing = Succeeded, cleaning
	default:
		p.end(Succeeded)
	}
}

func (p *progress) resetStage() {
	c := &p.state.Cursor
	c.Next, c.Todo, c.Since, c.QuietSince = 0, nil, metav1.MicroTime{}, metav1.MicroTime{}
	c.Retries, c.RetryAt = 0, metav1.MicroTime{}
	p.state.Waits, p.wake = nil, schedule{progressed: p.wake.progressed}
}

// isIdle reports whether a stage has nothing to do in this run.
func (p *progress) isIdle(index int) bool {
	switch st := p.plan.stages[index]; st.action {
	case ActionAwait:
		return !slices.ContainsFunc(p.state.Cursor.Unready, func(entry written) bool { return p.plan.taskOf(entry).isGatedBy(index) })
	case ActionWriteHooks, ActionRunHooks:
		return !slices.ContainsFunc(st.tasks, func(t *task) bool { return !p.state.Hooks[t.record].ended() })
	case ActionCleanUp:
		return !slices.ContainsFunc(p.state.Hooks, func(h HookState) bool {
			return h.group() == st.group && choreFor(&h, Succeeded, p.state.Cursor.Abort) != noChore
		})
	}
	return false
}

// interrupt records what the host or the clock has asked for, and reports
// whether it did. Acting on it is left to the next step.
func (p *progress) interrupt() bool {
	c := &p.state.Cursor
	asked := c.Request
	c.Request = ""
	if asked == retryRequest {
		c.Renewed = p.stamp()
	}
	deadline, bounded := p.operationDeadline()
	switch {
	case c.Closing == cleaning:
		return false
	case asked == cancelRequest && c.Abort == "":
		c.Abort = ReasonCanceled
		p.stop(Canceled, Diagnosis{Reason: ReasonCanceled, Message: "the run was canceled"})
	case p.isSuperseded() && c.Closing != draining:
		p.stop(Superseded, Diagnosis{Reason: ReasonSuperseded, Message: "another plan took over"})
	case bounded && !p.now.Before(deadline):
		// What was awaited may be done by now, so the step takes one more look before it gives up.
		if p.overdue = p.onlyWaits(); p.overdue {
			return false
		}
		p.timeOut(deadline)
	default:
		return false
	}
	return true
}

// onlyWaits reports whether the present stage has done all its writing.
func (p *progress) onlyWaits() bool {
	c := &p.state.Cursor
	if c.Closing != "" || len(p.state.Waits) == 0 {
		return false
	}
	st := p.stage()
	isYetToBeWritten := func(t *task) bool {
		h := &p.state.Hooks[t.record]
		return !h.ended() && h.Status != HookRunning
	}
	return st.action == ActionAwait || st.action == ActionRunHooks && !slices.ContainsFunc(st.tasks, isYetToBeWritten)
}

// endLastLook ends a step that began after the operation's deadline, and only checked its waits
// once more. If any is left, the run times out.
func (p *progress) endLastLook() {
	deadline, bounded := p.operationDeadline()
	switch c := &p.state.Cursor; {
	case !bounded || c.Closing != "":
	case len(p.state.Waits) > 0:
		p.timeOut(deadline)
	case p.now.Sub(deadline) > 2*p.pace.usual:
		// No driver was running to see when the wait ended, so it may have ended in time.
		// The operation's deadline is put off by the whole length of that wait.
		c.Renewed = metav1.NewMicroTime(asSaved(deadline.Add(p.elapsed(p.formerWaits[0].Since) - p.timeouts.Operation)))
	}
}

func (p *progress) timeOut(deadline time.Time) {
	why := Diagnosis{Reason: ReasonOperationTimeout, Message: fmt.Sprintf("the operation took more than %s", p.timeouts.Operation), Since: p.state.StartedAt}
	if len(p.state.Waits) > 0 {
		why = p.state.Waits[0]
	}
	if why.Reason == ReasonHookRunning {
		why.Remedy = fmt.Sprintf("The whole operation had %s; allow it longer.", p.timeouts.Operation)
	}
	why.Deadline, why.TimedOut = metav1.NewMicroTime(asSaved(deadline)), true
	p.state.Cursor.Abort = ReasonOperationTimeout
	p.stop(Failed, why)
}

// stop begins to wind the run down. If it is ending already, the earlier outcome and failure are kept.
func (p *progress) stop(outcome Outcome, why Diagnosis) {
	c := &p.state.Cursor
	if c.Ending == "" {
		why = namingOthers(why, p.unready)
		c.Ending, p.state.Failure = outcome, &why
		if why.gaveUpWaiting() && p.isAtGate() {
			gated, _ := p.splitUnready(p.isGatedNow)
			for _, entry := range gated[:min(len(gated), mostWaits)] {
				c.Awaited = append(c.Awaited, p.plan.taskOf(entry).ref)
			}
		}
	}
	p.leaveStage(outcome)
	c.Closing, c.Unready = draining, nil
	p.resetStage()
}

// endStage moves on from a stage that has finished, and winds the run down if it has failed.
func (p *progress) endStage(r result) {
	if r.finished() {
		p.leaveStage(Succeeded)
		p.enter(p.state.Cursor.Stage + 1)
	}
	if r.kind != failed {
		return
	}
	if p.state.Failure != nil {
		p.warn(r.why, r.phase)
	}
	p.stop(Failed, r.why)
	if r.laterRun > 0 {
		// Nothing in the cluster is this run's to clean up any more.
		p.state.Cursor.Newest = r.laterRun
		p.end(p.state.Cursor.Ending)
	}
}

// endDrain follows the hooks that were under way with the failure hooks, if those are due, or else with cleanup.
func (p *progress) endDrain() {
	c := &p.state.Cursor
	p.resetStage()
	c.Closing = cleaning
	hasFailureHooks := !p.isSuperseded() && c.Stage < p.plan.successEnd && p.plan.successEnd < len(p.plan.stages)
	if c.Ending == Failed && c.Abort == "" && hasFailureHooks {
		c.Closing = failureHooks
		p.state.trackAbandoned(slices.Clone(p.state.Hooks))
		p.enter(p.plan.successEnd)
	}
}

func (p *progress) end(outcome Outcome) {
	p.resetStage()
	c := p.state.Cursor
	p.state.Cursor = cursor{
		Series: c.Series, Salt: c.Salt, Nonce: c.Nonce, Plan: c.Plan, SyncContent: c.SyncContent, Newest: c.Newest,
		Fence: c.Fence && outcome != Succeeded, Ran: c.Ran, LastSuccesses: c.LastSuccesses, Awaited: c.Awaited, Retried: c.Retried,
	}
	p.state.Outcome, p.state.EndedAt = outcome, p.stamp()
	for i := range p.state.Hooks {
		h := &p.state.Hooks[i]
		if h.Status == HookRunning {
			h.Status, h.Cursor.Unfinished = HookFailed, h.hasResult()
		} else if !h.ended() {
			h.Status = HookNotRun
		}
		h.Cursor.Since = metav1.MicroTime{}
	}
	p.publish(Event{Type: EventRunEnded, Outcome: outcome, Elapsed: p.elapsed(p.state.StartedAt), Diagnosis: p.state.Failure})
}
