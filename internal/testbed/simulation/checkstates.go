package simulation

import (
	"reflect"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// stateChecker judges each state that a driver saves.
type stateChecker struct{ evidence }

// checkSave holds a state that is being saved to the ground truth.
func (c stateChecker) checkSave(next snapshot) {
	a, old := next.attempt, c.saved
	if a == nil {
		return
	}
	if a != old.attempt {
		c.require(old.attempt == nil || old.Outcome != "", nothingPending, "a run began while another was under way")
		old = snapshot{}
	}
	if old.Outcome != "" {
		c.require(old.Outcome == next.Outcome && reflect.DeepEqual(old.Hooks, next.Hooks), finalIsFinal, "an ended run changed")
		return
	}
	if c.cancel && a.canceledAt.IsZero() {
		a.canceledAt = c.Now()
	}
	began := a.startedAt
	if c.passing {
		// The run's first save may have taken several tries.
		began = next.StartedAt.Time
	}
	a.overdue = a.overdue || c.op.timeout > 0 && c.Now().Sub(began) >= c.op.timeout
	c.checkHooks(next)
	c.checkDuration(a)
	switch {
	case old.Failure != nil:
		c.require(next.Failure != nil && next.Failure.Reason == old.Failure.Reason && next.Failure.Object == old.Failure.Object, honestOutcome, "the first cause, %v, was replaced", old.Failure)
	case next.Failure != nil:
		causeChecker(c).checkFailure(next)
	}
	if next.Outcome != "" {
		c.checkEnd(next)
	} else if !reflect.DeepEqual(old.State, next.State) {
		// A save of the inventory alone carries the waits of an earlier step, which were judged then.
		causeChecker(c).checkWaits(next.State)
	}
}

func (c stateChecker) checkHooks(next snapshot) {
	a, listed := next.attempt, 0
	for _, h := range next.Hooks {
		s := a.slotOf(h)
		c.require(s != nil, onlyWhatIsAsked, "%s is no %s hook of %s", h.Object, h.Phase, next.Operation)
		if s == nil {
			return
		}
		listed++
		if h.Status == hooks.HookRunning && s.status != h.Status {
			s.awaitedSince = c.Now()
		}
		if h.Status == hooks.HookSucceeded && s.status != h.Status {
			c.checkSuccess(s, h)
		}
		c.require(s.status != hooks.HookSucceeded && s.status != hooks.HookFailed || s.status == h.Status, finalIsFinal, "%s went from %s to %s", s, s.status, h.Status)
		s.status = h.Status
	}
	for _, s := range a.slots {
		if s.isHook() {
			listed--
		}
	}
	c.require(listed == 0, nothingDropped, "the run lacks %d of the operation's hooks", -listed)
}

func (c stateChecker) checkSuccess(s *slot, h hooks.HookState) {
	if !s.isWorkload() {
		c.require(s.written || h.Reused && s.earlier != nil, trueSuccess, "%s was never written", s)
		s.recorded = s.recorded || h.Reused
		return
	}
	l := c.lifeOf(h.UID)
	c.require(l != nil && l.succeeded && l.slot != nil, trueSuccess, "%s is saved as succeeded with the UID %q, which did not", s, h.UID)
	if l == nil || l.slot == nil {
		return
	}
	sameWork := l.slot.phase == s.phase && (l.slot.version == s.version || s.owed)
	c.require(l.slot == s || h.Reused && sameWork, trueSuccess, "%s took the success of %s in attempt %d", s, l.slot, l.slot.attempt.number)
	if s.succeeded = true; s.phase == hooks.PhasePre {
		c.succeededPreHooks = append(c.succeededPreHooks, s.id)
	}
}

// checkDuration allows each hook a wait for its predecessor, its run and its
// cleanup, and each other object its write, its health and its removal.
func (c stateChecker) checkDuration(a *attempt) {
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
	c.require(c.Now().Sub(a.startedAt)-a.unattended <= allowed, endsInTime, "the run has taken more than %s", allowed)
	if !a.canceledAt.IsZero() {
		c.require(c.Now().Sub(a.canceledAt)-a.unattended <= cleanup+hookTimeout, cancelEnds, "the cancel has taken more than %s", cleanup+hookTimeout)
	}
}

// checkEnd judges the last state of a run, and what the run left behind.
func (c stateChecker) checkEnd(next snapshot) {
	a := next.attempt
	c.ended = next.State
	c.coverage["outcome: "+string(next.Outcome)]++
	c.require((next.Outcome == hooks.Succeeded) == (next.Failure == nil), honestOutcome, "the outcome is %s and the failure %v", next.Outcome, next.Failure)
	c.require(len(next.Waits) == 0, nothingPending, "an ended run still waits")
	for _, h := range next.Hooks {
		c.require(hasEnded(h), nothingPending, "%s is still %s", h.Object, h.Status)
		c.checkSurvivor(next, h)
	}
	if next.Outcome != hooks.Succeeded {
		return
	}
	for _, s := range a.slots {
		if s.phase != hooks.PhaseFailure {
			c.require(s.isDone() || c.misled && !s.isHook(), honestOutcome, "the run succeeded without %s", s)
			c.require(s.isHook() || s.succeeded || a.noWait || !s.written, trueHealth, "the run succeeded, and %s was never healthy", s)
		}
		if l := c.current(hooks.Ref{Kind: s.kind, Namespace: s.namespace, Name: s.name}); !s.isHook() && l != nil && l.slot == s && (c.op == a.operation || c.op.find(s.id) == nil) {
			c.checkExpiry(next, l)
		}
	}
	for _, l := range c.lives {
		if s := a.slot(l.id, hooks.PhaseMain); a.noWait && s != nil && !s.isHook() && s.expires && l.slot != nil && l.slot.version == s.version {
			l.presumed = true
		}
	}
}

func isReported(state hooks.State, ref hooks.Ref) bool {
	return slices.ContainsFunc(state.Warnings, func(why hooks.Diagnosis) bool { return why.Object == ref })
}

// checkSurvivor asks why a hook's object is still there.
func (c stateChecker) checkSurvivor(next snapshot, h hooks.HookState) {
	s, l := next.attempt.slotOf(h), c.current(h.Object)
	if s == nil || !l.isPresent() || l.slot == nil || l.stray || c.misled {
		return
	}
	//nolint:staticcheck // Only the cursor tells that a run met a later one's marks after it had failed for another cause.
	if c.recordRestored && next.Outcome == hooks.Failed && next.Cursor.Newest > 0 {
		// A run that meets a later one's marks leaves its cleanup to the retry.
		return
	}
	if c.recordRestored && l.released && l.slot.attempt != s.attempt && l.slot.attempt.run >= next.Run {
		// By its mark, what a lost run wrote is not an earlier run's, and doubt never deletes.
		return
	}
	// An Argo CD policy also takes what an earlier run left of a hook that was not reached.
	leftover := l.slot.attempt != s.attempt && l.slot.isHook() && s.dialect == hooks.ArgoCD && (!l.isWorkload() || l.succeeded || l.failed)
	reused := h.Reused && l.uid == h.UID
	if l.slot != s && !reused && !leftover {
		return
	}
	running := l.isWorkload() && !l.succeeded && !l.failed
	leftRunning := s.dialect == hooks.Helm && !s.attempt.canceledAt.IsZero() && h.Status == hooks.HookFailed
	unrecorded := s.dialect == hooks.Helm && h.UID == ""
	maybeInUse := leftover && s.attempt.anyRunning()
	if s.isDue(h.Status, next.State) && !leftRunning && !unrecorded && !maybeInUse {
		c.require(isReported(next.State, h.Object), deleteHasCause, "%s is still there, against its policy and unreported", l)
	}
	if l.slot == s && running && s.started != l && !s.suspended && !s.queued {
		c.require(isReported(next.State, h.Object) || c.hadOutage, nothingPending, "%s was left behind without ever being started", l)
	} else if l.slot == s && h.UID != "" {
		c.checkExpiry(next, l)
	}
}

func (c stateChecker) checkExpiry(next snapshot, l *life) {
	if l.slot.expires && l.isPresent() && !l.stray && !c.misled {
		seconds, expires := object.Int(l.obj.Object, "spec", "ttlSecondsAfterFinished")
		c.require(expires && seconds == 0 || isReported(next.State, l.ref), ttlRestored, "%s has lost its time to live", l)
	}
}

// checkRecord asks that a record cover what the engine has created, or that what outlives the record was spared.
func (c stateChecker) checkRecord(next *record) {
	for _, l := range c.living() {
		switch {
		case l.slot == nil || l.stray || l.released || !l.isPresent():
		case next != nil:
			c.require(next.lists(l) || c.misled, inventoryCovers, "the saved inventory lacks %s", l)
		default:
			c.require(isSpared(c.saved.State, l) || c.misled, inventoryCovers, "the record was deleted, and %s is neither gone nor reported", l)
			l.released = true
		}
	}
}
