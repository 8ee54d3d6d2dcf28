package simulation

import (
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// checkDelete asks for the cause of a delete that took effect.
func (d *driver) checkDelete(l *life) {
	if l.isTerminating() {
		// Someone else began the deletion, and the engine lifted foregroundDeletion.
		return
	}
	d.checkNothingPrecious(l)
	a := d.given.attempt
	it := a.find(l.id)
	switch {
	case it != nil && it.isHook() && (d.makesWay(it, l) || d.abandons(l) || d.cleansUp(it, l)):
	case it != nil && !it.isHook() && a.applies():
		d.require(l.kind == "Job" && !l.carries(it), prunesOnlyOurs, "%s is wanted, and needs no re-creating", l)
	case it != nil && d.given.Operation != hooks.Delete:
		d.require(false, deleteHasCause, "no policy of %s asks for its deletion now", l)
	default:
		d.checkPrune(l)
	}
}

// checkRetraction judges a driver that lost the race for the record, and deletes what it created meanwhile.
func (d *driver) checkRetraction(l *life) {
	d.checkNothingPrecious(l)
	d.require(!l.isKept(), keptStays, "%s was taken back although it is kept", l)
	if s := l.slot; s != nil && s.attempt == d.saved.attempt && d.saved.Outcome == "" {
		d.require(false, supportStays, "%s was taken back from a run that is under way", l)
	}
}

func (d *driver) mayDestroy(l *life) bool {
	// The opt-in of a sync does not hold for its rollback.
	isRollback := d.given.attempt != nil && d.given.attempt.undoes != nil
	return d.policy.DeleteProtected && !isRollback || object.Annotation(l.obj, object.AllowDeleteAnnotation) != ""
}

func (d *driver) checkNothingPrecious(l *life) {
	d.checkSafetyAnswered(l)
	d.require(!l.holdsData() || d.mayDestroy(l), keptStays, "%s holds data and was deleted without an opt-in", l)
	d.require(d.claimOwnedBy(l) == nil || d.mayDestroy(l), keptStays, "deleting %s takes a claim along", l)
	for _, inside := range d.living() {
		if l.contains(inside.id) && !inside.stray && !d.disturbed && !d.misled && !d.isStale() {
			d.require(!inside.isKept(), keptStays, "deleting %s takes the kept %s along", l, inside)
			d.require(!inside.isOurs() || !inside.isPresent(), foundationsFirst, "%s was deleted before %s", l, inside)
		}
	}
}

func (w *world) claimOwnedBy(l *life) *life {
	for _, claim := range w.living() {
		if owners := claim.obj.GetOwnerReferences(); claim.holdsData() && claim.isPresent() && len(owners) > 0 && owners[0].UID == l.uid {
			return claim
		}
	}
	return nil
}

// makesWay reports the deletion of a leftover whose successor is the next to be written.
func (d *driver) makesWay(it *item, l *life) bool {
	s, restored := d.slotToWrite(it)
	replaceable := it.replaces() || it.isWorkload() && l.isOurs()
	if s == nil || restored || l.slot == s || !replaceable {
		return false
	}
	return !slices.ContainsFunc(s.attempt.slots, func(earlier *slot) bool {
		return earlier.precedes(s) && !earlier.isDone() && (earlier.isHook() || !d.misled)
	})
}

// abandons reports the deletion of a Job or Pod that was never started, by a run that is ending.
func (d *driver) abandons(l *life) bool {
	// A Job that its queue admitted, and that was suspended before the engine saw so, looks like one that still waits its turn.
	seemsQueued := l.isQueued() && l.paused && object.Annotation(l.obj, object.GatedAnnotation) != ""
	return d.given.Failure != nil && l.isWorkload() && l.slot != nil && l.slot.attempt == d.given.attempt &&
		(l.slot.started != l || seemsQueued) && !mayRun(l.obj) && !l.slot.suspended
}

// isDue is the table of delete policies. Helm goes by the hook's own result, Argo CD by the operation's.
func (s *slot) isDue(status hooks.HookStatus, state hooks.State) bool {
	if s.dialect == hooks.Helm {
		return status == hooks.HookSucceeded && s.onSuccess || status == hooks.HookFailed && s.onFailure
	}
	if state.Failure == nil {
		return s.onSuccess
	}
	return s.onFailure
}

// cleansUp reports a deletion that a success or failure policy asks for, and checks its timing.
func (d *driver) cleansUp(it *item, l *life) bool {
	a := d.given.attempt
	for _, h := range slices.Backward(d.given.Hooks) {
		s := a.slotOf(h)
		// A generated name already tells the phases apart.
		isOfOtherPhase := l.slot != nil && l.slot.attempt == a && l.slot != s && !l.stray && !it.generatesName()
		if s == nil || s.item != it || idOf(h.Object) != idOf(l.ref) || isOfOtherPhase {
			continue
		}
		stopped := s.dialect == hooks.ArgoCD && h.Status == hooks.HookFailed && (a.overdue || !a.canceledAt.IsZero())
		if s.isDue(h.Status, d.given.State) || stopped {
			d.checkCleanup(s, h, l)
			return true
		}
	}
	return false
}

func (d *driver) checkCleanup(s *slot, h hooks.HookState, l *life) {
	a := s.attempt
	d.require(l.slot != nil, deleteHasCause, "cleanup deleted %s, which is someone else's", l)
	d.require(s.started != l || hasEnded(h), resultSavedFirst, "%s was deleted while it was saved as %s", l, h.Status)
	unfinished := l.isWorkload() && !l.succeeded && !l.failed
	for _, other := range a.slots {
		if !other.isHook() || other.group() != s.group() || other == s {
			continue
		}
		if d.given.Failure == nil && other.phase != hooks.PhaseFailure {
			d.require(other.isDone(), supportStays, "%s was cleaned up before %s had run", s, other)
		}
		if other.started != nil && !other.started.paused && !other.started.failed && !l.isWorkload() && !d.misled {
			d.require(!d.livePodsOf(other.started), supportStays, "%s was cleaned up while %s was running", s, other)
		}
	}
	if d.isStale() || d.misled || unfinished || l.slot != s || l.stray || h.Status != hooks.HookSucceeded {
		return
	}
	if last := a.cleaned[d.sweepOf(s)]; last != nil && last.id != s.id {
		d.require(!last.precedes(s), reverseCleanup, "%s was deleted after %s", s, last)
	}
	a.cleaned[d.sweepOf(s)] = s
}

// sweep is one cleanup of a group. A run that is stopped during its cleanup after success has a second.
type sweep struct {
	group  string
	failed bool
}

func (d *driver) sweepOf(s *slot) sweep { return sweep{s.group(), d.given.Failure != nil} }

func (d *driver) checkPrune(l *life) {
	a := d.given.attempt
	d.require(a.prune && a.applies() || d.given.Operation == hooks.Delete, withinPlan, "%s was pruned, which the operation did not ask for", l)
	d.require(l.slot != nil && l.isOurs(), prunesOnlyOurs, "%s was pruned, and is someone else's", l)
	d.require(!l.isKept(), keptStays, "%s was pruned although it is kept", l)
	d.require(d.given.Failure == nil, inOrder, "%s was pruned after a failure", l)
	d.require(!d.throughApply || d.given.record.lists(l) || d.isSavedHook(l), prunesOnlyOurs, "%s was pruned, and is not in the inventory", l)
	if d.throughApply && a.applies() && !a.allowEmpty {
		d.require(slices.ContainsFunc(a.items, func(it *item) bool { return !it.isHook() }), keptStays, "%s was pruned by manifests that hold no ordinary object", l)
	}
	for _, s := range a.slots {
		if !s.isHook() || s.phase == hooks.PhasePre || s.phase == hooks.PhaseMain {
			d.require(s.isDone(), foundationsFirst, "%s was pruned before %s was done", l, s)
		} else if s.id == l.id && s.phase == hooks.PhasePost {
			d.require(s.isDone(), supportStays, "%s was removed before it had run", s)
		}
	}
}

// isSavedHook reports a test or delete hook that a delete knows from the manifests in a restored
// record. The run that wrote it, and so listed it, may be one that the record has lost.
func (d *driver) isSavedHook(l *life) bool {
	it := d.given.attempt.find(l.id)
	return d.recordRestored && d.given.Operation == hooks.Delete && it != nil && len(it.phases(hooks.Test))+len(it.phases(hooks.Delete)) > 0
}

func (w *world) isSpared(state hooks.State, l *life) bool {
	return slices.ContainsFunc(state.Spared, func(why hooks.Diagnosis) bool { return idOf(why.Object) == idOf(l.ref) })
}
