package hooks

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// This part of progress hands out the tasks of a stage, and takes in their outcomes.

const (
	largestBatch   = 256
	mostWaits      = 20
	mostWarnings   = 50
	longestMessage = 2000
)

// nextBatch begins the next tasks of a stage that may run side by side.
func (p *progress) nextBatch(st *stage) (batch []int) {
	c := &p.state.Cursor
	for kinds := (batchKinds{}); c.Next < len(st.tasks) && len(batch) < largestBatch && kinds.admit(st.tasks[c.Next]); c.Next++ {
		batch = append(batch, c.Next)
	}
	return batch
}

// settleBatch keeps the unfinished tasks of a batch for the next step, and returns the worst result.
func (p *progress) settleBatch(batch []int, results []result, limit time.Duration) (worst result) {
	c := &p.state.Cursor
	for i, r := range results {
		if r = p.settle(r, &c.Since, limit); !r.finished() {
			c.Todo = append(c.Todo, batch[i])
		}
		worst = worse(worst, r)
	}
	return worst
}

// noteApplied records what later stages must still do for an object that was applied.
func (p *progress) noteApplied(index int, t *task, live *unstructured.Unstructured) {
	if live == nil {
		return
	}
	c := &p.state.Cursor
	entry := written{Stage: t.stage, Task: index, UID: live.GetUID(), Generation: live.GetGeneration()}
	if observed, _ := object.Int(live.Object, "status", "observedGeneration"); observed < entry.Generation {
		entry.OldFailure = rolloutFailedAt(live)
	}
	if t.awaited && !p.isHealthy(live) {
		c.Unready = append(c.Unready, entry)
	}
	if seconds, _ := object.ExpiresAfter(t.obj); object.IsExpiryHeld(t.obj, live) {
		c.Unexpiring = append(c.Unexpiring, unexpiringJob{Stage: t.stage, Task: index, UID: entry.UID, Object: t.ref, TTL: seconds})
	}
}

// settleGate takes one result for each unready object, and keeps those that have yet to pass.
//
// An object that no controller reports on passes with a warning after [patienceFor].
// That controller may itself be starting, so this time counts from when all else is healthy.
func (p *progress) settleGate(results []result) (worst result) {
	c := &p.state.Cursor
	onlySilence := onlySilentRemain(results)
	if !onlySilence {
		c.QuietSince = metav1.MicroTime{}
	} else if c.QuietSince.IsZero() {
		c.QuietSince = p.stamp()
	}
	entries, stays := c.Unready, make([]bool, len(results))
	for _, i := range worstFirst(results) {
		r, t, since := results[i], p.plan.taskOf(entries[i]), p.clockOf(&entries[i])
		outwaited := p.elapsed(*since) >= p.timeouts.Health || min(p.elapsed(*since), p.elapsed(c.QuietSince)) >= patienceFor(&p.situation, t)
		if r.silent && onlySilence && outwaited {
			p.warn(neverReported(t.ref), "")
			continue
		}
		if !p.isAtGate() {
			r = namingDependent(r, t)
		}
		if r = p.settle(r, since, p.timeouts.Health); !r.finished() {
			stays[i], p.unready = true, append(p.unready, r)
		}
		worst = worse(worst, r)
	}
	c.Unready = nil
	for i, entry := range entries {
		if stays[i] {
			c.Unready = append(c.Unready, entry)
		}
	}
	return worst
}

// onlySilentRemain reports whether every object that has yet to pass is one that no controller has reported on.
func onlySilentRemain(results []result) bool {
	return !slices.ContainsFunc(results, func(r result) bool { return !r.finished() && !r.silent })
}

// takeHook stores what a decision said about its hook.
func (p *progress) takeHook(h *HookState, said outcome) result {
	*h = said.hook
	for record, uid := range said.restored {
		p.state.Hooks[record].UID = uid
	}
	for _, event := range said.events {
		if event.Type == EventHookStarted {
			// The wait for the hook has been in the state since the hook was created, with no event.
			// Forgetting it makes settle send one now.
			p.formerWaits = slices.DeleteFunc(slices.Clone(p.formerWaits), func(wait Diagnosis) bool { return wait.Object == h.Object })
			p.wake.progressed = true
		}
		if event.Type == EventHookFailed && p.state.Failure != nil {
			p.addToFailure(*event.Diagnosis)
		}
		p.publish(event)
	}
	if said.again {
		p.wake.progressed = true
		p.wake.in(atOnce)
	}
	said.phase = h.Phase
	return said.result
}

// addToFailure takes in a hook that has failed after the run did.
func (p *progress) addToFailure(why Diagnosis) {
	c := &p.state.Cursor
	switch first := p.state.Failure; {
	case first.Object == why.Object && first.Logs == "":
		// When the operation timed out, the failure named this hook before its logs had been read.
		first.Logs, first.ExitCode = why.Logs, why.ExitCode
	case first.Object != why.Object && c.Ending == Failed && c.Closing == draining:
		// It ran beside the first, and failed by itself unless the run stopped waiting for it.
		first.addOthers(culpritOf(p.presentable(why), why.Reason == c.Abort || why.Reason == ReasonHookRunning))
	}
}

// settleChore reports whether a piece of cleanup is over. What cannot be done
// becomes a warning, and never changes the outcome of the run.
func (p *progress) settleChore(r result) (_ result, over bool) {
	c := &p.state.Cursor
	if r = p.settle(r, &c.Since, p.timeouts.Deletion); r.kind == failed {
		r.why.Reason, r.why.Message = ReasonLeftOver, "cleanup was not finished: "+r.why.Message
		p.warn(r.why, r.phase)
	} else if !r.finished() {
		return r, false
	}
	c.Since, p.wake.progressed = metav1.MicroTime{}, true
	return r, true
}

// settle turns a wait that has run out of time or retries into a failure, and
// records any other. The wait's clock starts here, so time in which no driver
// ran before it does not count.
func (p *progress) settle(r result, since *metav1.MicroTime, limit time.Duration) result {
	if r.finished() {
		return r
	}
	r.why = p.presentable(r.why)
	if r.kind == failed {
		return r
	}
	if since.IsZero() {
		*since = p.stamp()
	}
	if r.deleting {
		limit = p.timeouts.Deletion
	}
	r.why.Since = *since
	if limit != NoTimeout {
		r.why.Deadline = metav1.NewMicroTime(since.Add(limit).Truncate(time.Microsecond))
		r.why.TimedOut = !p.now.Before(r.why.Deadline.Time)
	}
	outOfRetries := p.state.Cursor.Retries >= p.backoff.Limit && (!p.wake.progressed || p.backoff.Limit < 0)
	if r.why.TimedOut || r.kind == retrying && outOfRetries {
		r.kind = failed
		return r
	}
	p.wake.await(r, p.now, p.pace.intervalFor(r, &p.situation))
	if len(p.state.Waits) < mostWaits {
		p.state.Waits = append(p.state.Waits, r.why)
		if !r.unannounced && !slices.ContainsFunc(p.formerWaits, r.why.says) {
			p.publish(Event{Type: EventWaiting, Object: r.why.Object, Phase: r.phase, Diagnosis: &r.why})
		}
	}
	return r
}

// backOff puts off the next step if a call got no answer. A step never sleeps,
// so the count of retries and what is known of an outage are kept in the state.
func (p *progress) backOff(outage cluster.Outage) {
	c := &p.state.Cursor
	if p.state.Outcome == "" {
		c.Outage, c.Reconnected = outage.Ongoing, metav1.NewMicroTime(asSaved(outage.Ended))
	}
	if p.wake.progressed || !p.wake.throttled {
		c.Retries, c.RetryAt = 0, metav1.MicroTime{}
	}
	if !p.wake.throttled {
		return
	}
	c.Retries++
	delay := p.backoff.Delay(c.Retries, p.wake.serverAsked)
	for _, wait := range p.state.Waits {
		if !wait.Deadline.IsZero() {
			delay = min(delay, wait.Deadline.Sub(p.now))
		}
	}
	c.RetryAt = metav1.NewMicroTime(asSaved(p.now.Add(delay)))
	p.wake.pollAfter, p.wake.watchAfter, p.wake.isPaced = 0, 0, false
	p.wake.in(c.RetryAt.Sub(p.now))
}

// asSaved returns a time as precisely as a saved state can hold it.
func asSaved(moment time.Time) time.Time { return moment.UTC().Truncate(time.Microsecond) }

// publish keeps an event for the driver to deliver, and in the state if it is a warning or a spared object.
func (p *progress) publish(event Event) {
	if event.Diagnosis != nil {
		why := p.presentable(*event.Diagnosis)
		event.Diagnosis = why.DeepCopy()
		switch {
		case event.Type == EventWarning && slices.ContainsFunc(p.state.Warnings, why.says):
			return
		case event.Type == EventWarning && len(p.state.Warnings) < mostWarnings:
			p.state.Warnings = append(p.state.Warnings, why)
		case event.Type == EventSpared:
			p.state.Spared = append(p.state.Spared, why)
		}
	}
	event.Time, event.Release, event.Run, event.Operation = p.now, p.rules.Owner.String(), p.state.Run, p.state.Operation
	p.events = append(p.events, event)
}

// warn publishes a warning. phase is empty unless it is about a hook.
func (p *progress) warn(why Diagnosis, phase Phase) {
	p.publish(Event{Type: EventWarning, Object: why.Object, Phase: phase, Diagnosis: &why})
}

// presentable masks the plan's Secret values, which any webhook, controller or
// container may repeat, and only then shortens the message.
func (p *progress) presentable(why Diagnosis) Diagnosis {
	if len(p.plan.secrets) > 0 {
		why = *why.DeepCopy()
		why.Message = p.secrets().Text(why.Message)
		if why.APIStatus != nil && why.APIStatus.Details != nil {
			for i, cause := range why.APIStatus.Details.Causes {
				why.APIStatus.Details.Causes[i].Message = p.secrets().Text(cause.Message)
			}
		}
	}
	why.Message = safetext.Truncate(why.Message, longestMessage)
	return why
}
