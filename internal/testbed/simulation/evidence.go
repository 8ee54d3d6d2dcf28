package simulation

import (
	"slices"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// evidence is what a check of one driver goes by: the ground truth, and what that driver has seen and done.
// Each checker is a type of its own over it, for one kind of act.
type evidence struct {
	*ledger
	*conduct
}

// conduct is what one driver was asked for, and what it has seen and done.
type conduct struct {
	request
	// given is the saved state that the present step rests on.
	given snapshot
	// rival is set once another driver has taken over as the host's own.
	rival bool
	// loaded says that it has read the record, and overtaken that it has read a newer one since.
	loaded, overtaken bool
	// refused says that some call, in any of its steps, got an injected error.
	refused bool
	// surveyed are the objects that it has been shown since its last save.
	surveyed []sighting
	// counted are those of its refusals that count against a run's retries.
	counted []countedRefusal
	// wrote says that it has made a write or a save, in any of its steps.
	wrote bool
	// readOnly is set for a call that must not write.
	readOnly bool
	// verb is that of the call which the cluster is serving.
	verb applytest.Verb
	stepLog
}

// stepLog is what happened in the present step.
type stepLog struct {
	calls, writes int
	// looked says that the step read some object, which one that is backing off does not.
	looked bool
	// changes counts the writes that had an effect.
	changes int
	// disturbed says that a fault struck or the cluster was changed under it.
	disturbed bool
	saves     int
	// sawOldCopy says that the cache has lagged.
	sawOldCopy bool
	// failedJob is an ordinary Job that had failed when the step gave it its time to live back.
	failedJob *life
	// unanswered are the lists whose last answer was a false one.
	unanswered []hooks.Ref
}

func (e evidence) isStale() bool { return e.given.version != e.saved.version }

func (c *conduct) sweepOf(s *slot) sweep { return sweep{s.group(), c.given.Failure != nil} }

// slotToWrite tells which of an item's phases a write is for. restored says that
// it brings back a supporting hook for a workload that is about to start.
func (c *conduct) slotToWrite(it *item) (_ *slot, restored bool) {
	a := c.given.attempt
	if !it.isHook() {
		return a.slot(it.id, hooks.PhaseMain), false
	}
	starting := slices.ContainsFunc(c.given.Hooks, func(h hooks.HookState) bool { return h.Status == hooks.HookRunning })
	var done *slot
	for _, h := range c.given.Hooks {
		switch s := a.slotOf(h); {
		case s == nil || s.item != it:
		case h.Status == hooks.HookSucceeded:
			done = s
		case starting && done != nil && !it.isWorkload():
		case !hasEnded(h) && (c.given.Failure != nil) == (h.Phase == hooks.PhaseFailure):
			return s, false
		}
	}
	if starting && !it.isWorkload() {
		return done, true
	}
	return nil, false
}

// settleStep is told that a step's state is saved. What the step created is now the
// run's, so to delete it is no longer to take it back, and what the step saw is known.
func (e evidence) settleStep() {
	for _, l := range e.lives {
		if l.creator == e.conduct {
			l.creator = nil
		}
	}
	if e.failedJob != nil && !e.disturbed {
		e.failedJob.seenFailed = true
	}
}
