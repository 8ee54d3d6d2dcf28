package simulation

import (
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
)

// outcomeChecker judges an operation that has come to its end, whichever drivers took it there.
type outcomeChecker struct{ *ledger }

// checkConverged judges the final operation, which ran without faults, and reports whether a repeat of it must find nothing to do.
func (c outcomeChecker) checkConverged(op *operation) (isAtRest bool) {
	state := c.ended
	if a := c.saved.attempt; a != nil && a.undoes == op {
		state = a.cause
	}
	if why := state.Failure; why != nil && c.stalled && why.TimedOut && (why.Reason == hooks.ReasonCollectorStalled || why.Reason == hooks.ReasonOldPodsRunning) {
		// Only the collector stops the pods of a deleted Job, and two runs must not overlap.
		return false
	}
	if why := state.Failure; why != nil && c.stalled && why.TimedOut && why.Reason == hooks.ReasonFinalizer {
		if l := c.current(why.Object); l != nil && slices.Equal(lastingFinalizers(l.obj), []string{"orphan"}) {
			// Only the collector lifts that finalizer, and the engine must not delete the object again.
			return false
		}
	}
	c.require(state.Outcome == hooks.Succeeded, converges, "the final %s ended as %s: %v", op.kind, state.Outcome, state.Failure)
	if c.misled {
		return false
	}
	for _, l := range c.living() {
		switch wanted := op.find(l.id); {
		case l.slot == nil || l.stray || l.released || !l.isPresent() || isSpared(state, l):
		case op.kind == hooks.Delete:
			c.require(l.slot.isHook() && !c.throughApply && (wanted == nil || l.generatesName()), converges, "%s outlived its release", l)
		case wanted == nil && !l.slot.isHook():
			c.require(!op.prune, converges, "%s was neither pruned nor spared", l)
		}
	}
	for _, it := range op.items {
		if op.applies() && !it.isHook() && !it.expires && !c.hasExpired(it) {
			l := c.current(hooks.Ref{Kind: it.kind, Namespace: it.namespace, Name: it.name})
			c.require(l != nil && l.carries(it), converges, "%s is not as the final revision wants it", it.id)
		}
	}
	return true
}

// checkPromise compares a sync that has succeeded with its preview.
func (c outcomeChecker) checkPromise(op *operation) {
	p := c.promise
	if c.promise = nil; p == nil || c.saved.Outcome != hooks.Succeeded || c.saved.attempt == nil {
		return
	}
	// A preview lists no hook's object, and so not one that takes the place of an ordinary object either.
	ofHook := func(deed string) bool {
		return slices.ContainsFunc(op.items, func(it *item) bool { return it.isHook() && deed == fmt.Sprint("delete ", it.id) })
	}
	done := slices.DeleteFunc(slices.Concat(p.done, fieldChanges(p.before, p.after)), ofHook)
	slices.Sort(done)
	slices.Sort(p.shown)
	c.require(slices.Equal(done, p.shown), doesWhatItShowed, "the preview showed %q, and the sync did %q", p.shown, done)
}

// checkRolledBack judges an operation that has come to its end.
func (c outcomeChecker) checkRolledBack(op *operation) {
	if !c.owesRollback(op) {
		return
	}
	setback := c.saved.record.History.Setback
	c.require(setback != nil && setback.Refusal != nil, rollsBack, "the sync has failed, and no rollback has followed")
	if c.violation != nil {
		return
	}
	why, good := setback.Refusal, c.saved.lastGood
	c.coverage["rollback: refused for "+string(why.Reason)]++
	lacksManifests := why.Reason == hooks.ReasonNoRevision && (c.recordRestored || !good.hadSteps)
	foreign := why.Reason == hooks.ReasonNotOwned && (c.meddled || c.misled)
	empty := why.Object.Name == "" && !op.allowEmpty && !slices.ContainsFunc(good.items, func(it *item) bool { return !it.isHook() })
	c.require(lacksManifests || foreign || empty, rollsBack, "nothing explains the refusal of the rollback: %v", why)
}

// checkAgainstTwin returns the results that are still to be compared. After a
// failure there are none: which of the hooks that start together had started by
// then is a matter of timing.
func (c outcomeChecker) checkAgainstTwin(got result, expected []result, i int) []result {
	c.require(got.outcome == expected[i].outcome, finalIsFinal, "the outcome is %s, and %s without faults", got.outcome, expected[i].outcome)
	raced := slices.ContainsFunc(c.attempts, func(a *attempt) bool { return a.raced })
	if raced {
		return nil
	}
	c.require(slices.Equal(got.objects, expected[i].objects), finalIsFinal, "the cluster holds %v, and %v without faults", got.objects, expected[i].objects)
	return expected
}
