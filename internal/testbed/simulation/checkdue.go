package simulation

import (
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// dueChecker works out what a run that begins must do, and judges whether it may begin so.
type dueChecker struct{ evidence }

func (c dueChecker) newAttempt(op *operation, state snapshot) *attempt {
	a := &attempt{
		operation: op, items: op.items, number: len(c.attempts) + 1, run: state.Run, startedAt: c.Now().Truncate(time.Microsecond),
		cleaned: map[sweep]*slot{}, refusals: map[string]int{},
	}
	a.hadSteps = state.Outcome == ""
	previous, repair := c.saved.attempt, state.record != nil && state.record.Main.Repair
	if a.series = a.number; previous != nil {
		a.series = previous.series
	}
	if c.throughApply && op.kind == hooks.Delete && previous != nil {
		a.items = previous.items
	}
	sameRevision := previous != nil && previous.applies() && a.applies() && sameItems(ofSync(previous.items), ofSync(a.items))
	c.require(!repair || sameRevision, onlyWhatIsAsked, "a changed revision runs without its hooks")
	if a.repair = repair && sameRevision; a.repair {
		c.noteMissing(a)
	} else if !sameRevision || c.saved.Operation != state.Operation && (!c.throughApply || op.kind == hooks.Rollback) {
		// To ask for another operation is to ask for its hooks.
		c.succeededPreHooks = nil
	}
	c.checkOperation(a, state)
	isRetry := c.saved.Revision == state.Revision && c.saved.Operation == state.Operation && (c.saved.Outcome != hooks.Succeeded || !a.repair)
	for _, it := range a.items {
		phases, owed := c.duePhases(a, it, state)
		for _, phase := range phases {
			s := &slot{item: it, attempt: a, phase: phase, owed: owed && phase == hooks.PhasePost}
			if previous != nil && (isRetry || s.owed) && phase != hooks.PhaseFailure {
				s.earlier = previous.slot(it.id, phase)
				s.recorded = s.earlier != nil && (previous.operation == op && !a.repair || s.owed && it.isWorkload()) && s.earlier.status == hooks.HookSucceeded
			}
			if c.throughApply && !it.isHook() && c.hasExpired(it) {
				s.written, s.succeeded = true, true
			}
			a.slots = append(a.slots, s)
		}
	}
	for _, l := range c.living() {
		a.notice(l)
	}
	return a
}

// ofSync leaves out the hooks that only tests and deletes run.
func ofSync(items []*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool {
		return len(it.phases(hooks.Install))+len(it.phases(hooks.Upgrade))+len(it.phases(hooks.Rollback)) == 0
	})
}

// duePhases returns when an attempt must write an item. owed says that it does so only to finish an install.
func (c dueChecker) duePhases(a *attempt, it *item, state snapshot) (phases []hooks.Phase, owed bool) {
	phases = it.phases(state.Operation)
	switch {
	case !it.isHook():
	case a.skipHooks:
		return nil, false
	case a.repair:
		return c.repairPhases(a, it, state), false
	case state.record != nil && state.record.InstallUnfinished && a.applies():
		if owed = slices.Contains(it.phases(hooks.Install), hooks.PhasePost) && !slices.Contains(phases, hooks.PhasePost); owed {
			phases = append(phases, hooks.PhasePost)
		}
	}
	return phases, owed
}

// repairPhases takes a repair's supporting hooks from the state, and holds its Jobs and Pods to the truth.
func (c dueChecker) repairPhases(a *attempt, it *item, state snapshot) (phases []hooks.Phase) {
	for _, h := range state.Hooks {
		if it.names(h.Object) {
			phases = append(phases, h.Phase)
		}
	}
	if !it.isWorkload() {
		return phases
	}
	c.require(!slices.Contains(phases, hooks.PhasePre) && !slices.Contains(phases, hooks.PhaseMain), runsWhenDue, "a repair runs %s", it.id)
	if slices.Contains(it.phases(state.Operation), hooks.PhasePost) && !c.disturbed && !c.rival && !c.misled && !c.meddled {
		runs := slices.Contains(phases, hooks.PhasePost)
		c.require(runs || !a.recreates, runsWhenDue, "a repair re-creates an object, and leaves out %s", it.id)
		c.require(!runs || a.mayRecreate, runsWhenDue, "a repair re-creates nothing, and runs %s", it.id)
	}
	return phases
}

// noteMissing settles whether a repair has an ordinary object to bring back. That stays due until a repair succeeds.
func (c dueChecker) noteMissing(a *attempt) {
	if previous := c.saved.attempt; previous.repair && c.saved.Outcome != hooks.Succeeded {
		a.recreates, a.mayRecreate = previous.recreates, previous.mayRecreate
	}
	for _, it := range a.items {
		l := c.current(hooks.Ref{Kind: it.kind, Namespace: it.namespace, Name: it.name})
		if !it.isHook() && (!l.isPresent() || c.recordRestored) {
			// Whether a Job is missing depends on whether the engine saw it finish.
			a.recreates, a.mayRecreate = a.recreates || it.kind != "Job" && !l.isPresent(), true
		}
	}
}

// checkOperation asks that what follows an install which has reached its post hooks be an upgrade.
func (c dueChecker) checkOperation(a *attempt, state snapshot) {
	previous := c.saved
	reachedPost := slices.ContainsFunc(previous.Hooks, func(h hooks.HookState) bool { return h.Phase == hooks.PhasePost && h.UID != "" && !h.Reused })
	if c.throughApply && previous.Operation == hooks.Install && reachedPost && !sameItems(ofSync(previous.attempt.items), ofSync(a.items)) {
		wroteObjects := slices.ContainsFunc(previous.attempt.items, func(it *item) bool { return !it.isHook() })
		// A call that had to wait for that install chose its operation before it was over.
		c.require(state.Operation != hooks.Install || !wroteObjects || previous.Outcome == hooks.Superseded, runsWhenDue, "an install follows one that wrote its objects")
	}
}
