package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// causeChecker holds the reason that a driver gives for a wait or a failure to the ground truth.
type causeChecker struct{ evidence }

// checkRest judges a step that asks to wait.
func (c causeChecker) checkRest(asked time.Duration) {
	state, a := c.given.State, c.given.attempt
	c.require(asked <= pollInterval, noticesInTime, "the next look is %s away", asked)
	if asked <= time.Millisecond || a == nil || c.isStale() || state.Outcome != "" {
		return
	}
	c.require(len(state.Waits) > 0 || c.disturbed || c.throughApply && c.refused, waitsExplained, "the run waits for %s and names no cause", asked)
	if c.saves == 0 && !c.disturbed {
		c.require(c.writes == c.changes, boundedCalls, "a step that only waited made %d idle writes", c.writes-c.changes)
		c.checkWaits(state)
	}
	if slices.ContainsFunc(state.Waits, isBackoff) && c.looked {
		nearest := slices.MinFunc(state.Waits, func(a, b hooks.Diagnosis) int { return a.Deadline.Compare(b.Deadline.Time) }).Deadline
		c.require(asked >= minRetryDelay/2 || !c.Now().Add(minRetryDelay).Before(nearest.Time) || c.op.timeout > 0, boundedCalls, "a retry comes after only %s", asked)
	}
}

func isBackoff(why hooks.Diagnosis) bool { return why.Reason == hooks.ReasonRequestFailed }

// checkWaits asks that each wait be complete and, after a step that looked, true.
func (c causeChecker) checkWaits(state hooks.State) {
	for _, why := range state.Waits {
		c.require(why.Object.Name != "" && why.Reason != "" && why.Message != "" && !why.Since.IsZero(), waitsExplained, "the wait %+v is incomplete", why)
		c.require(!why.Deadline.IsZero() && why.Deadline.Sub(why.Since.Time) <= hookTimeout, waitsExplained, "the wait for %s has no proper deadline", why.Object)
		if !c.looked || c.disturbed {
			continue
		}
		c.require(c.Now().Before(why.Deadline.Time), endsInTime, "the wait for %s goes on past its deadline", why.Object)
		c.checkObstacle(why)
		if l := c.current(why.Object); l != nil && l.slot != nil && l.slot.started == l && !l.isQueued() && l.slot.status == hooks.HookRunning && l.slot.attempt == c.given.attempt {
			c.require(why.Deadline.Sub(l.slot.awaitedSince) <= hookTimeout, endsInTime, "the deadline of %s has moved", l)
		}
	}
}

// checkObstacle holds the reason for a wait, or for a timeout, to the ground truth.
func (c causeChecker) checkObstacle(why hooks.Diagnosis) {
	l := c.current(why.Object)
	switch why.Reason {
	case hooks.ReasonHookRunning, hooks.ReasonHookSuspended, hooks.ReasonImagePull, hooks.ReasonUnschedulable:
		c.require(l != nil && !l.succeeded && !l.failed && (l.isWorkload() || !l.isHealthy()) || c.writes > 0, noticesInTime, "%s is awaited although it has ended", why.Object)
	case hooks.ReasonNotHealthy:
		c.require(l != nil && !l.isHealthy(), noticesInTime, "%s is awaited although it is healthy or gone", why.Object)
		c.require(l == nil || !l.hasFailedForGood() || l.isTerminating(), failsForCause, "%s is awaited although it has failed for good", why.Object)
	case hooks.ReasonFinalizer, hooks.ReasonTerminating:
		c.require(l != nil && l.isTerminating(), noticesInTime, "%s is awaited although it is not terminating", why.Object)
		if l != nil {
			c.require(!l.hasFinalizer("foregroundDeletion") || l.kind == "Pod" || l.isFoundation(), survivesCollector, "%s is left to the collector", l)
			c.require(!l.hasFinalizer(foreignFinalizer) || slices.Contains(why.Finalizers, hooks.Finalizer{Name: foreignFinalizer, Manager: meddler}), waitsExplained, "the wait for %s does not name the finalizer and its manager", l)
		}
	case hooks.ReasonOldPodsRunning, hooks.ReasonCollectorStalled:
		running := slices.ContainsFunc(c.lives, func(pod *life) bool { return pod.job != nil && pod.job.names(why.Object) && pod.isLivePod() })
		c.require(running, survivesCollector, "%s waits for pods, and none is alive", why.Object)
	case hooks.ReasonKindNotServed:
		c.require(!c.current(hooks.Ref{Kind: "CustomResourceDefinition", Name: widgetCRD}).isServed(), lateKindApplied, "%s waits for a kind that is served", why.Object)
	case hooks.ReasonRequestFailed:
		// A blocking call may save its step long after the request, if the store fails too.
		c.require(c.doubtsServer(why) || c.throughApply && c.refused, waitsExplained, "no request failed: %v", why)
	default:
		c.require(false, waitsExplained, "nothing explains the wait %s: %v", why.Reason, why)
	}
}

// doubtsServer reports a kind that is truly not served, just after an outage, when the engine does not yet believe that.
func (c causeChecker) doubtsServer(why hooks.Diagnosis) bool {
	return why.Object.Kind == "Widget" && (c.hadOutage || c.lostContact) && strings.Contains(why.Message, "no matches for kind")
}

// checkFailure asks for the true cause of a run's first failure.
func (c causeChecker) checkFailure(next snapshot) {
	a, why := next.attempt, *next.Failure
	c.coverage["failure: "+string(why.Reason)]++
	a.raced = slices.ContainsFunc(a.slots, func(s *slot) bool {
		failed := slices.IndexFunc(a.slots, func(other *slot) bool {
			return other.names(why.Object) && other.phase == s.phase && other.wave == s.wave
		})
		return failed >= 0 && a.slots[failed] != s && !s.precedes(a.slots[failed]) && !a.slots[failed].precedes(s)
	})
	l := c.current(why.Object)
	switch {
	case why.Reason == hooks.ReasonCanceled:
		c.require(c.cancel, failsForCause, "nobody canceled the run")
	case why.Reason == hooks.ReasonSuperseded:
		// Once its rollback has ended, a sync that is asked for again takes over from a repair of the good revision.
		isUndone := c.op == a.undoes && (c.retry == nil || !a.repair)
		c.require(c.op != a.operation && !isUndone || c.recordRestored, failsForCause, "nothing superseded the run")
	case why.TimedOut:
		c.require(!c.Now().Before(why.Deadline.Time), failsForCause, "the run timed out before its deadline")
		if !a.overdue {
			c.require(why.Deadline.Sub(why.Since.Time) >= deletionTimeout, failsForCause, "the wait for %s was cut short", why.Object)
			c.checkTimeout(why, l)
		}
	case c.misled:
	case why.Reason == hooks.ReasonHookFailed:
		c.checkEvidence(next, why)
	case why.Reason == hooks.ReasonImagePull && c.isGuarded(c.op):
		// Rolling back on a failure implies failing fast.
		c.checkTimeout(why, l)
	case why.Reason == hooks.ReasonVanished:
		removed := slices.ContainsFunc(c.lives, func(l *life) bool { return idOf(l.ref) == idOf(why.Object) && l.disturbed })
		c.require(removed, resultOutlivesTTL, "%s is said to have vanished, and nobody else deleted it", why.Object)
	case why.Reason == hooks.ReasonNotHealthy:
		c.require(c.disturbed || l != nil && l.hasFailedForGood(), failsForCause, "%s might yet have become healthy", why.Object)
	case why.Reason == hooks.ReasonNotOwned:
		c.require(c.disturbed || l != nil && l.slot == nil, failsForCause, "%s is the release's own", why.Object)
	case why.Reason == hooks.ReasonProtected:
		c.require(c.disturbed || l != nil && c.claimOwnedBy(l) != nil, failsForCause, "%s holds no data", why.Object)
	case why.Reason == hooks.ReasonRequestFailed:
		c.require(c.disturbed && (c.storm || c.hadOutage) || c.doubtsServer(why), failsForCause, "a passing error failed the run: %v", why)
	default:
		c.require(false, failsForCause, "nothing explains the failure %s: %v", why.Reason, why)
	}
}

func (c causeChecker) checkTimeout(why hooks.Diagnosis, l *life) {
	if c.disturbed {
		return
	}
	c.checkObstacle(why)
	if l != nil && l.slot != nil && l.slot.started == l && why.Reason == hooks.ReasonHookRunning {
		blocked := slices.ContainsFunc(c.lives, func(pod *life) bool {
			isHeldUp := pod.isLivePod() && !pod.isTerminating() && pod.phase() == "Pending"
			return pod.workload() == l && isHeldUp && len(object.Maps(pod.obj.Object, "status", "conditions")) > 0
		})
		c.require(!blocked || c.writes > 0, waitsExplained, "the timeout of %s does not say what holds its pod up", l)
	}
}

func (c causeChecker) checkEvidence(next snapshot, why hooks.Diagnosis) {
	for _, h := range next.Hooks {
		if l := c.lifeOf(h.UID); h.Object == why.Object && h.Status == hooks.HookFailed {
			c.require(l != nil && l.failed, failsForCause, "%s did not fail", why.Object)
			if l != nil && !l.disturbed && !l.paused && !c.disturbed && !c.refused {
				c.require(why.ExitCode == failureCode && why.Logs == failureLogs, resultSavedFirst, "the failure of %s lacks its exit code or logs: %+v", l, why)
			}
		}
	}
}
