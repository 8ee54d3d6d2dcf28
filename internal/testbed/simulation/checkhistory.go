package simulation

import (
	"maps"
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
)

// historyChecker judges the revisions that a driver keeps, and the rollbacks that it begins.
type historyChecker struct{ evidence }

// operationOf returns what a run that begins is held to. For the rollback of a failed sync, that is
// the manifests that last succeeded as the checker saw it, whatever the engine has in its history.
func (c historyChecker) operationOf(next snapshot) (_ *operation, beginsRollback bool) {
	previous := c.saved.attempt
	if next.record == nil || next.record.History.Setback == nil || next.Outcome == hooks.Failed {
		if previous != nil && previous.undoes == c.op || c.owesRollback(c.op) {
			c.require(c.retry != nil || c.recordRestored || previous.isBelated, badRevisionRests, "the manifests that failed are tried again unasked")
			// A retry must wait for the rollback, but not for a later repair of the good revision.
			c.require(c.saved.Outcome != hooks.Superseded || previous.undoes != c.op || previous.repair && c.retry != nil, badRevisionRests, "the rollback was cut short")
		}
		return c.op, false
	}
	if previous.undoes != nil {
		return previous.operation, false
	}
	good := c.saved.lastGood
	c.require(c.isGuarded(c.op) && c.saved.Outcome == hooks.Failed && good != nil, rollsBack, "nothing calls for a rollback")
	if good == nil {
		return c.op, false
	}
	c.coverage["rollback: on failure"]++
	back := *c.op
	back.kind, back.items, back.former, back.undoes = hooks.Rollback, good.items, slices.Concat(c.op.items, c.op.former), c.op
	back.prune, back.cause, c.promise = true, c.saved.State, nil
	back.isBelated = previous.operation != c.op
	return &back, true
}

// noteHistory carries the last good attempt into a state that is being saved, and judges the history in its record.
func (c historyChecker) noteHistory(next *snapshot) {
	a := next.attempt
	if next.record == nil {
		for name, part := range c.shelf.parts {
			c.require(part.unlisted || c.recordRestored, historyIsKept, "the record was deleted, and %s stays", name)
			part.unlisted = true
			c.shelf.parts[name] = part
		}
		return
	}
	history := next.record.History
	if count := len(history.Revisions); count > 0 {
		a.revision = history.Revisions[count-1].Number
		// Whatever is asked for, the last revision and the last good one stay, and one more is under way.
		needed := 2
		if slices.ContainsFunc(history.Revisions, func(r savedRevision) bool { return r.Outcome == hooks.Succeeded && r.Snapshot.Parts == 0 }) {
			// So does the last good one whose manifests were kept.
			needed++
		}
		c.require(count <= max(c.historyPolicy.Keep, needed)+1, historyIsKept, "the history holds %d revisions", count)
	}
	next.lastGood = c.saved.lastGood
	if next.Outcome == hooks.Succeeded && !a.applies() {
		next.lastGood = nil
	} else if next.Outcome == hooks.Succeeded && a != next.lastGood {
		a.goodBefore, next.lastGood = next.lastGood, a
	}
	for _, name := range slices.Sorted(maps.Keys(c.shelf.parts)) {
		isKnown := history.lists(name) || c.shelf.parts[name].unlisted
		c.require(isKnown || c.recordRestored, historyIsKept, "the record has lost track of %s", name)
	}
	c.checkLastGoodKept(*next)
}

func (c historyChecker) checkLastGoodKept(state snapshot) {
	// A run with nothing to apply has its manifests written after its only save.
	if good := state.lastGood; c.historyPolicy.Keep > 0 && good != nil && good.hadSteps && !c.recordRestored {
		kept := slices.ContainsFunc(state.record.History.Revisions, func(r savedRevision) bool {
			_, exists := c.shelf.parts[owner.Name+"."+r.Snapshot.ID+"-1"]
			return r.Number == good.revision && r.Outcome == hooks.Succeeded && r.Snapshot.Parts == 1 && exists
		})
		c.require(kept, historyIsKept, "the last good revision, %d, is not kept", good.revision)
	}
}
