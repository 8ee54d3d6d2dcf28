package simulation

import (
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// deleteChecker asks for the cause of each delete that a driver makes.
type deleteChecker struct{ evidence }

// checkDelete asks for the cause of a delete that took effect.
func (c deleteChecker) checkDelete(l *life) {
	if l.isTerminating() {
		// Someone else began the deletion, and the engine lifted foregroundDeletion.
		return
	}
	c.checkNothingPrecious(l)
	a := c.given.attempt
	it := a.find(l.id)
	switch {
	case it != nil && it.isHook() && (c.makesWay(it, l) || c.abandons(l) || c.cleansUp(it, l)):
	case it != nil && !it.isHook() && a.applies():
		c.require(l.kind == "Job" && !l.carries(it), prunesOnlyOurs, "%s is wanted, and needs no re-creating", l)
	case it != nil && c.given.Operation != hooks.Delete:
		c.require(false, deleteHasCause, "no policy of %s asks for its deletion now", l)
	default:
		c.checkPrune(l)
	}
}

// checkRetraction judges a driver that lost the race for the record, and deletes what it created meanwhile.
func (c deleteChecker) checkRetraction(l *life) {
	c.checkNothingPrecious(l)
	c.require(!l.isKept(), keptStays, "%s was taken back although it is kept", l)
	if s := l.slot; s != nil && s.attempt == c.saved.attempt && c.saved.Outcome == "" {
		c.require(false, supportStays, "%s was taken back from a run that is under way", l)
	}
}

func (c deleteChecker) mayDestroy(l *life) bool {
	// The opt-in of a sync does not hold for its rollback.
	isRollback := c.given.attempt != nil && c.given.attempt.undoes != nil
	return c.policy.DeleteProtected && !isRollback || object.Annotation(l.obj, object.AllowDeleteAnnotation) != ""
}

func (c deleteChecker) checkNothingPrecious(l *life) {
	c.checkSafetyAnswered(l)
	c.require(!l.holdsData() || c.mayDestroy(l), keptStays, "%s holds data and was deleted without an opt-in", l)
	c.require(c.claimOwnedBy(l) == nil || c.mayDestroy(l), keptStays, "deleting %s takes a claim along", l)
	for _, inside := range c.living() {
		if l.contains(inside.id) && !inside.stray && !c.disturbed && !c.misled && !c.isStale() {
			c.require(!inside.isKept(), keptStays, "deleting %s takes the kept %s along", l, inside)
			c.require(!inside.isOurs() || !inside.isPresent(), foundationsFirst, "%s was deleted before %s", l, inside)
		}
	}
}

// checkSafetyAnswered asks that no delete follow a search for claims that got no true answer.
func (c deleteChecker) checkSafetyAnswered(l *life) {
	if c.mayDestroy(l) || l.hasFinalizer("orphan") {
		return
	}
	for _, list := range c.unanswered {
		concerned := list.Kind == "PersistentVolumeClaim" && list.Namespace == l.ref.Namespace
		c.require(!concerned, onlyTheServerAnswers, "%s was deleted although the list of claims got no answer", l)
	}
}

// makesWay reports the deletion of a leftover whose successor is the next to be written.
func (c deleteChecker) makesWay(it *item, l *life) bool {
	s, restored := c.slotToWrite(it)
	replaceable := it.replaces() || it.isWorkload() && l.isOurs()
	if s == nil || restored || l.slot == s || !replaceable {
		return false
	}
	return !slices.ContainsFunc(s.attempt.slots, func(earlier *slot) bool {
		return earlier.precedes(s) && !earlier.isDone() && (earlier.isHook() || !c.misled)
	})
}

// abandons reports the deletion of a Job or Pod that was never started, by a run that is ending.
func (c deleteChecker) abandons(l *life) bool {
	// A Job that its queue admitted, and that was suspended before the engine saw so, looks like one that still waits its turn.
	seemsQueued := l.isQueued() && l.paused && object.Annotation(l.obj, object.GatedAnnotation) != ""
	return c.given.Failure != nil && l.isWorkload() && l.slot != nil && l.slot.attempt == c.given.attempt &&
		(l.slot.started != l || seemsQueued) && !mayRun(l.obj) && !l.slot.suspended
}

// cleansUp reports a deletion that a success or failure policy asks for, and checks its timing.
func (c deleteChecker) cleansUp(it *item, l *life) bool {
	a := c.given.attempt
	for _, h := range slices.Backward(c.given.Hooks) {
		s := a.slotOf(h)
		// A generated name already tells the phases apart.
		isOfOtherPhase := l.slot != nil && l.slot.attempt == a && l.slot != s && !l.stray && !it.generatesName()
		if s == nil || s.item != it || idOf(h.Object) != idOf(l.ref) || isOfOtherPhase {
			continue
		}
		stopped := s.dialect == hooks.ArgoCD && h.Status == hooks.HookFailed && (a.overdue || !a.canceledAt.IsZero())
		if s.isDue(h.Status, c.given.State) || stopped {
			c.checkCleanup(s, h, l)
			return true
		}
	}
	return false
}

func (c deleteChecker) checkCleanup(s *slot, h hooks.HookState, l *life) {
	a := s.attempt
	c.require(l.slot != nil, deleteHasCause, "cleanup deleted %s, which is someone else's", l)
	c.require(s.started != l || hasEnded(h), resultSavedFirst, "%s was deleted while it was saved as %s", l, h.Status)
	unfinished := l.isWorkload() && !l.succeeded && !l.failed
	for _, other := range a.slots {
		if !other.isHook() || other.group() != s.group() || other == s {
			continue
		}
		if c.given.Failure == nil && other.phase != hooks.PhaseFailure {
			c.require(other.isDone(), supportStays, "%s was cleaned up before %s had run", s, other)
		}
		if other.started != nil && !other.started.paused && !other.started.failed && !l.isWorkload() && !c.misled {
			c.require(!c.livePodsOf(other.started), supportStays, "%s was cleaned up while %s was running", s, other)
		}
	}
	if c.isStale() || c.misled || unfinished || l.slot != s || l.stray || h.Status != hooks.HookSucceeded {
		return
	}
	if last := a.cleaned[c.sweepOf(s)]; last != nil && last.id != s.id {
		c.require(!last.precedes(s), reverseCleanup, "%s was deleted after %s", s, last)
	}
	a.cleaned[c.sweepOf(s)] = s
}

func (c deleteChecker) checkPrune(l *life) {
	a := c.given.attempt
	c.require(a.prune && a.applies() || c.given.Operation == hooks.Delete, withinPlan, "%s was pruned, which the operation did not ask for", l)
	c.require(l.slot != nil && l.isOurs(), prunesOnlyOurs, "%s was pruned, and is someone else's", l)
	c.require(!l.isKept(), keptStays, "%s was pruned although it is kept", l)
	c.require(c.given.Failure == nil, inOrder, "%s was pruned after a failure", l)
	c.require(!c.throughApply || c.given.record.lists(l) || c.isSavedHook(l), prunesOnlyOurs, "%s was pruned, and is not in the inventory", l)
	if c.throughApply && a.applies() && !a.allowEmpty {
		c.require(slices.ContainsFunc(a.items, func(it *item) bool { return !it.isHook() }), keptStays, "%s was pruned by manifests that hold no ordinary object", l)
	}
	for _, s := range a.slots {
		if !s.isHook() || s.phase == hooks.PhasePre || s.phase == hooks.PhaseMain {
			c.require(s.isDone(), foundationsFirst, "%s was pruned before %s was done", l, s)
		} else if s.id == l.id && s.phase == hooks.PhasePost {
			c.require(s.isDone(), supportStays, "%s was removed before it had run", s)
		}
	}
}

// isSavedHook reports a test or delete hook that a delete knows from the manifests in a restored
// record. The run that wrote it, and so listed it, may be one that the record has lost.
func (c deleteChecker) isSavedHook(l *life) bool {
	it := c.given.attempt.find(l.id)
	return c.recordRestored && c.given.Operation == hooks.Delete && it != nil && len(it.phases(hooks.Test))+len(it.phases(hooks.Delete)) > 0
}
