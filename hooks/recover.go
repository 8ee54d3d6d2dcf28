package hooks

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Recovery lets a failed run go on with no person's help. With the zero value it stays failed.
type Recovery struct {
	// RetryWhenReady retries a run that failed only because a wait timed out, or was cut short
	// by [Policy].FailFast, once what it waited for is healthy, has succeeded or has gone.
	RetryWhenReady bool
	// Retries is how many times a failed run is retried after Delay, whatever the cause. The
	// count starts again with another plan, or with a retry that the host asks for. A retry after
	// Delay stops a hook that is still running, unless RetryWhenReady is set: then it waits for the hook.
	Retries int
	// Delay counts from the end of the failed run; 1 minute by default.
	Delay time.Duration
}

// readinessInterval is how often RetryWhenReady looks at what a failed run waited for,
// until that wait backs off like any other.
const readinessInterval = 30 * time.Second

// recoveryTask decides what becomes of a failed run. It only reads.
type recoveryTask struct {
	run *situation
	Recovery
	pace pace
}

// decide returns the request to make now, or else when to look again. That is zero for never.
func (t recoveryTask) decide(r *reader) (_ request, after time.Duration, _ result) {
	delay := positiveOr(t.Delay, time.Minute)
	if t.RetryWhenReady && t.run.state.Failure.gaveUpWaiting() {
		running, succeeded, res := t.timedOutHooks(r)
		over := false
		if res.finished() && succeeded {
			over, res = t.isWaitOver(r)
		}
		if after = max(min(delay, readinessInterval), t.pace.backedOff(t.run.elapsed(t.run.state.EndedAt))); over {
			return carryOnRequest, 0, res
		} else if running || !res.finished() {
			return "", after, res
		}
	}
	switch remaining := delay - t.run.elapsed(t.run.state.EndedAt); {
	case t.run.state.Cursor.Retried >= t.Retries:
		return "", after, result{}
	case remaining > 0:
		return "", sooner(after, remaining), result{}
	}
	return timedRetryRequest, 0, result{}
}

// timedOutHooks reports whether any Job or Pod that the run gave up on is still running, and whether all have succeeded.
func (t recoveryTask) timedOutHooks(r *reader) (running, succeeded bool, _ result) {
	succeeded = true
	for _, h := range t.run.state.Hooks {
		if !h.isWorkload() || h.Status != HookFailed || h.UID == "" || h.Phase == PhaseFailure {
			continue
		}
		live, res := r.find(h.Object)
		if !res.finished() {
			return false, false, res
		}
		present := live != nil && live.GetUID() == h.UID
		running, succeeded = running || present && isUnfinished(&h, live), succeeded && present && judgeWorkload(&h, live).finished()
	}
	return running, succeeded, result{}
}

// isWaitOver reports whether the objects that the run waited for have become healthy, or have gone if they were to.
func (t recoveryTask) isWaitOver(r *reader) (bool, result) {
	state := &t.run.state
	why := state.Failure
	wasHook := slices.ContainsFunc(state.Hooks, func(h HookState) bool { return h.Object == why.Object && h.isWorkload() && h.UID != "" })
	switch {
	case wasHook:
		return true, result{}
	case why.Reason == ReasonFinalizer || why.Reason == ReasonTerminating:
		live, res := r.find(why.Object)
		return res.finished() && (live == nil || !object.IsTerminating(live)), res
	case why.Reason == ReasonDependencyMissing:
		live, err := r.lookUp(why.Object)
		if meta.IsNoMatchError(err) {
			return false, result{}
		}
		return live != nil, fromError(why.Object, "read", err)
	case why.Reason != ReasonNotHealthy && !slices.Contains(podReasons, why.Reason):
		return false, result{}
	}
	for _, ref := range append([]Ref{why.Object}, state.Cursor.Awaited...) {
		if live, res := r.find(ref); live == nil || !t.run.isHealthy(live) && !t.run.isSilent(live) {
			return false, res
		}
	}
	return true, result{}
}
