package simulation

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// summary prints a state for the transcript.
type summary struct{ hooks.State }

func (s summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s run %d %s", s.Operation, s.Run, s.Outcome)
	for _, h := range s.Hooks {
		fmt.Fprintf(&text, " [%s %s %s]", h.Phase, h.Object.Name, h.Status)
	}
	for label, list := range [][]hooks.Diagnosis{s.Waits, s.Warnings, s.Spared} {
		for _, why := range list {
			fmt.Fprintf(&text, " %s(%s %s)", []string{"waits", "warns", "spares"}[label], why.Reason, why.Object.Name)
		}
	}
	if s.Failure != nil {
		fmt.Fprintf(&text, " fails(%s %s: %s)", s.Failure.Reason, s.Failure.Object.Name, s.Failure.Message)
	}
	return text.String()
}

// checkSave holds a state that is being saved to the ground truth.
func (d *driver) checkSave(next snapshot) {
	a, old := next.attempt, d.saved
	if a == nil {
		return
	}
	if a != old.attempt {
		d.require(old.attempt == nil || old.Outcome != "", nothingPending, "a run began while another was under way")
		old = snapshot{}
	}
	if old.Outcome != "" {
		d.require(old.Outcome == next.Outcome && reflect.DeepEqual(old.Hooks, next.Hooks), finalIsFinal, "an ended run changed")
		return
	}
	if d.cancel && a.canceledAt.IsZero() {
		a.canceledAt = d.Now()
	}
	began := a.startedAt
	if d.passing {
		// The run's first save may have taken several tries.
		began = next.StartedAt.Time
	}
	a.overdue = a.overdue || d.op.timeout > 0 && d.Now().Sub(began) >= d.op.timeout
	d.checkHooks(next)
	d.checkDuration(a)
	switch {
	case old.Failure != nil:
		d.require(next.Failure != nil && next.Failure.Reason == old.Failure.Reason && next.Failure.Object == old.Failure.Object, honestOutcome, "the first cause, %v, was replaced", old.Failure)
	case next.Failure != nil:
		d.checkFailure(next)
	}
	if next.Outcome != "" {
		d.checkEnd(next)
	} else if !reflect.DeepEqual(old.State, next.State) {
		// A save of the inventory alone carries the waits of an earlier step, which were judged then.
		d.checkWaits(next.State)
	}
}

func (d *driver) checkHooks(next snapshot) {
	a, listed := next.attempt, 0
	for _, h := range next.Hooks {
		s := a.slotOf(h)
		d.require(s != nil, onlyWhatIsAsked, "%s is no %s hook of %s", h.Object, h.Phase, next.Operation)
		if s == nil {
			return
		}
		listed++
		if h.Status == hooks.HookRunning && s.status != h.Status {
			s.awaitedSince = d.Now()
		}
		if h.Status == hooks.HookSucceeded && s.status != h.Status {
			d.checkSuccess(s, h)
		}
		d.require(s.status != hooks.HookSucceeded && s.status != hooks.HookFailed || s.status == h.Status, finalIsFinal, "%s went from %s to %s", s, s.status, h.Status)
		s.status = h.Status
	}
	for _, s := range a.slots {
		if s.isHook() {
			listed--
		}
	}
	d.require(listed == 0, nothingDropped, "the run lacks %d of the operation's hooks", -listed)
}

func (d *driver) checkSuccess(s *slot, h hooks.HookState) {
	if !s.isWorkload() {
		d.require(s.written || h.Reused && s.earlier != nil, trueSuccess, "%s was never written", s)
		s.recorded = s.recorded || h.Reused
		return
	}
	l := d.lifeOf(h.UID)
	d.require(l != nil && l.succeeded && l.slot != nil, trueSuccess, "%s is saved as succeeded with the UID %q, which did not", s, h.UID)
	if l == nil || l.slot == nil {
		return
	}
	sameWork := l.slot.phase == s.phase && (l.slot.version == s.version || s.owed)
	d.require(l.slot == s || h.Reused && sameWork, trueSuccess, "%s took the success of %s in attempt %d", s, l.slot, l.slot.attempt.number)
	if s.succeeded = true; s.phase == hooks.PhasePre {
		d.succeededPreHooks = append(d.succeededPreHooks, s.id)
	}
}

// checkDuration allows each hook a wait for its predecessor, its run and its
// cleanup, and each other object its write, its health and its removal.
func (d *driver) checkDuration(a *attempt) {
	const slack = 10 * time.Second
	cleanup := time.Duration(len(a.slots)+1)*deletionTimeout + slack
	allowed := cleanup + time.Duration(len(a.former)+len(a.items))*deletionTimeout
	for _, s := range a.slots {
		if s.isHook() {
			allowed += deletionTimeout + 2*hookTimeout
		} else {
			allowed += 2 * healthTimeout
		}
	}
	d.require(d.Now().Sub(a.startedAt)-a.unattended <= allowed, endsInTime, "the run has taken more than %s", allowed)
	if !a.canceledAt.IsZero() {
		d.require(d.Now().Sub(a.canceledAt)-a.unattended <= cleanup+hookTimeout, cancelEnds, "the cancel has taken more than %s", cleanup+hookTimeout)
	}
}

// checkRest judges a step that asks to wait.
func (d *driver) checkRest(asked time.Duration) {
	state, a := d.given.State, d.given.attempt
	d.require(asked <= pollInterval, noticesInTime, "the next look is %s away", asked)
	if asked <= time.Millisecond || a == nil || d.isStale() || state.Outcome != "" {
		return
	}
	d.require(len(state.Waits) > 0 || d.disturbed || d.throughApply && d.refused, waitsExplained, "the run waits for %s and names no cause", asked)
	if d.saves == 0 && !d.disturbed {
		d.require(d.writes == d.changes, boundedCalls, "a step that only waited made %d idle writes", d.writes-d.changes)
		d.checkWaits(state)
	}
	if slices.ContainsFunc(state.Waits, isBackoff) && d.looked {
		nearest := slices.MinFunc(state.Waits, func(a, b hooks.Diagnosis) int { return a.Deadline.Compare(b.Deadline.Time) }).Deadline
		d.require(asked >= minRetryDelay/2 || !d.Now().Add(minRetryDelay).Before(nearest.Time) || d.op.timeout > 0, boundedCalls, "a retry comes after only %s", asked)
	}
}

func isBackoff(why hooks.Diagnosis) bool { return why.Reason == hooks.ReasonRequestFailed }

// checkWaits asks that each wait be complete and, after a step that looked, true.
func (d *driver) checkWaits(state hooks.State) {
	for _, why := range state.Waits {
		d.require(why.Object.Name != "" && why.Reason != "" && why.Message != "" && !why.Since.IsZero(), waitsExplained, "the wait %+v is incomplete", why)
		d.require(!why.Deadline.IsZero() && why.Deadline.Sub(why.Since.Time) <= hookTimeout, waitsExplained, "the wait for %s has no proper deadline", why.Object)
		if !d.looked || d.disturbed {
			continue
		}
		d.require(d.Now().Before(why.Deadline.Time), endsInTime, "the wait for %s goes on past its deadline", why.Object)
		d.checkObstacle(why)
		if l := d.current(why.Object); l != nil && l.slot != nil && l.slot.started == l && !l.isQueued() && l.slot.status == hooks.HookRunning && l.slot.attempt == d.given.attempt {
			d.require(why.Deadline.Sub(l.slot.awaitedSince) <= hookTimeout, endsInTime, "the deadline of %s has moved", l)
		}
	}
}

// checkObstacle holds the reason for a wait, or for a timeout, to the ground truth.
func (d *driver) checkObstacle(why hooks.Diagnosis) {
	l := d.current(why.Object)
	switch why.Reason {
	case hooks.ReasonHookRunning, hooks.ReasonHookSuspended, hooks.ReasonImagePull, hooks.ReasonUnschedulable:
		d.require(l != nil && !l.succeeded && !l.failed && (l.isWorkload() || !l.isHealthy()) || d.writes > 0, noticesInTime, "%s is awaited although it has ended", why.Object)
	case hooks.ReasonNotHealthy:
		d.require(l != nil && !l.isHealthy(), noticesInTime, "%s is awaited although it is healthy or gone", why.Object)
		d.require(l == nil || !l.hasFailedForGood() || l.isTerminating(), failsForCause, "%s is awaited although it has failed for good", why.Object)
	case hooks.ReasonFinalizer, hooks.ReasonTerminating:
		d.require(l != nil && l.isTerminating(), noticesInTime, "%s is awaited although it is not terminating", why.Object)
		if l != nil {
			d.require(!l.hasFinalizer("foregroundDeletion") || l.kind == "Pod" || l.isFoundation(), survivesCollector, "%s is left to the collector", l)
			d.require(!l.hasFinalizer(foreignFinalizer) || slices.Contains(why.Finalizers, hooks.Finalizer{Name: foreignFinalizer, Manager: meddler}), waitsExplained, "the wait for %s does not name the finalizer and its manager", l)
		}
	case hooks.ReasonOldPodsRunning, hooks.ReasonCollectorStalled:
		running := slices.ContainsFunc(d.lives, func(pod *life) bool { return pod.job != nil && pod.job.names(why.Object) && pod.isLivePod() })
		d.require(running, survivesCollector, "%s waits for pods, and none is alive", why.Object)
	case hooks.ReasonKindNotServed:
		d.require(!d.current(hooks.Ref{Kind: "CustomResourceDefinition", Name: widgetCRD}).isServed(), lateKindApplied, "%s waits for a kind that is served", why.Object)
	case hooks.ReasonRequestFailed:
		// A blocking call may save its step long after the request, if the store fails too.
		d.require(d.doubtsServer(why) || d.throughApply && d.refused, waitsExplained, "no request failed: %v", why)
	default:
		d.require(false, waitsExplained, "nothing explains the wait %s: %v", why.Reason, why)
	}
}

// doubtsServer reports a kind that is truly not served, just after an outage, when the engine does not yet believe that.
func (w *world) doubtsServer(why hooks.Diagnosis) bool {
	return why.Object.Kind == "Widget" && (w.hadOutage || w.lostContact) && strings.Contains(why.Message, "no matches for kind")
}

func (l *life) isServed() bool { return l != nil && l.isHealthy() }

// checkFailure asks for the true cause of a run's first failure.
func (d *driver) checkFailure(next snapshot) {
	a, why := next.attempt, *next.Failure
	d.coverage["failure: "+string(why.Reason)]++
	a.raced = slices.ContainsFunc(a.slots, func(s *slot) bool {
		failed := slices.IndexFunc(a.slots, func(other *slot) bool {
			return other.names(why.Object) && other.phase == s.phase && other.wave == s.wave
		})
		return failed >= 0 && a.slots[failed] != s && !s.precedes(a.slots[failed]) && !a.slots[failed].precedes(s)
	})
	l := d.current(why.Object)
	switch {
	case why.Reason == hooks.ReasonCanceled:
		d.require(d.cancel, failsForCause, "nobody canceled the run")
	case why.Reason == hooks.ReasonSuperseded:
		// Once its rollback has ended, a sync that is asked for again takes over from a repair of the good revision.
		isUndone := d.op == a.undoes && (d.retry == nil || !a.repair)
		d.require(d.op != a.operation && !isUndone || d.recordRestored, failsForCause, "nothing superseded the run")
	case why.TimedOut:
		d.require(!d.Now().Before(why.Deadline.Time), failsForCause, "the run timed out before its deadline")
		if !a.overdue {
			d.require(why.Deadline.Sub(why.Since.Time) >= deletionTimeout, failsForCause, "the wait for %s was cut short", why.Object)
			d.checkTimeout(why, l)
		}
	case d.misled:
	case why.Reason == hooks.ReasonHookFailed:
		d.checkEvidence(next, why)
	case why.Reason == hooks.ReasonImagePull && d.isGuarded(d.op):
		// Rolling back on a failure implies failing fast.
		d.checkTimeout(why, l)
	case why.Reason == hooks.ReasonVanished:
		removed := slices.ContainsFunc(d.lives, func(l *life) bool { return idOf(l.ref) == idOf(why.Object) && l.disturbed })
		d.require(removed, resultOutlivesTTL, "%s is said to have vanished, and nobody else deleted it", why.Object)
	case why.Reason == hooks.ReasonNotHealthy:
		d.require(d.disturbed || l != nil && l.hasFailedForGood(), failsForCause, "%s might yet have become healthy", why.Object)
	case why.Reason == hooks.ReasonNotOwned:
		d.require(d.disturbed || l != nil && l.slot == nil, failsForCause, "%s is the release's own", why.Object)
	case why.Reason == hooks.ReasonProtected:
		d.require(d.disturbed || l != nil && d.claimOwnedBy(l) != nil, failsForCause, "%s holds no data", why.Object)
	case why.Reason == hooks.ReasonRequestFailed:
		d.require(d.disturbed && (d.storm || d.hadOutage) || d.doubtsServer(why), failsForCause, "a passing error failed the run: %v", why)
	default:
		d.require(false, failsForCause, "nothing explains the failure %s: %v", why.Reason, why)
	}
}

func (d *driver) checkTimeout(why hooks.Diagnosis, l *life) {
	if d.disturbed {
		return
	}
	d.checkObstacle(why)
	if l != nil && l.slot != nil && l.slot.started == l && why.Reason == hooks.ReasonHookRunning {
		blocked := slices.ContainsFunc(d.lives, func(pod *life) bool {
			isHeldUp := pod.isLivePod() && !pod.isTerminating() && pod.phase() == "Pending"
			return pod.workload() == l && isHeldUp && len(object.Maps(pod.obj.Object, "status", "conditions")) > 0
		})
		d.require(!blocked || d.writes > 0, waitsExplained, "the timeout of %s does not say what holds its pod up", l)
	}
}

func (d *driver) checkEvidence(next snapshot, why hooks.Diagnosis) {
	for _, h := range next.Hooks {
		if l := d.lifeOf(h.UID); h.Object == why.Object && h.Status == hooks.HookFailed {
			d.require(l != nil && l.failed, failsForCause, "%s did not fail", why.Object)
			if l != nil && !l.disturbed && !l.paused && !d.disturbed && !d.refused {
				d.require(why.ExitCode == failureCode && why.Logs == failureLogs, resultSavedFirst, "the failure of %s lacks its exit code or logs: %+v", l, why)
			}
		}
	}
}
