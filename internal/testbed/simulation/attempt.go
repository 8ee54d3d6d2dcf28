package simulation

import (
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

var phaseOrder = []hooks.Phase{hooks.PhasePre, hooks.PhaseMain, hooks.PhasePost, hooks.PhaseFailure}

// slot is one item in one phase of one attempt, and what truly became of it.
type slot struct {
	*item
	attempt *attempt
	phase   hooks.Phase

	// written says that the cluster has held this attempt's version of the item.
	written bool
	// succeeded says that a Job or Pod did, or that an ordinary object has been healthy.
	succeeded bool
	// owed says that the hook runs only to finish an install, so that a success of any version counts.
	owed bool
	// recorded says that an earlier attempt of the revision saved its success.
	recorded bool
	// earlier is the same slot in the attempt that this one retries.
	earlier *slot
	started *life
	// awaitedSince is when the hook was both started and saved as running.
	awaitedSince time.Time
	status       hooks.HookStatus
}

func (s *slot) String() string { return s.id.String() + " (" + string(s.phase) + ")" }

// group names the hooks that are cleaned up together.
func (s *slot) group() string {
	if s.dialect == hooks.ArgoCD {
		return "operation"
	}
	return string(s.phase)
}

// precedes reports whether s must be done before next is written.
func (s *slot) precedes(next *slot) bool {
	switch {
	case s.isFoundation() && s.contains(next.id):
		return true
	case next.isFoundation():
		// A Namespace or CRD moves ahead of its first user.
		return false
	case s.phase == hooks.PhaseFailure || next.phase == hooks.PhaseFailure:
		return s.phase == next.phase && !s.isWorkload() && next.isWorkload()
	case s.phase != next.phase:
		return slices.Index(phaseOrder, s.phase) < slices.Index(phaseOrder, next.phase)
	case s.wave != next.wave:
		return s.wave < next.wave
	case !s.isHook() || !next.isHook() || !next.isWorkload():
		return false
	}
	return !s.isWorkload() || s.dialect == hooks.Helm && next.dialect == hooks.Helm && s.name < next.name
}

// gates reports whether the ordinary object s must be healthy, and not merely applied, before next.
func (s *slot) gates(next *slot) bool {
	if s.isFoundation() {
		return s.contains(next.id)
	}
	return next.phase == hooks.PhaseMain || next.dialect == hooks.ArgoCD
}

// everSucceeded also counts the attempts that this one retries.
func (s *slot) everSucceeded() bool {
	return s != nil && (s.succeeded || s.isHook() && s.earlier.everSucceeded())
}

// attempt is one saved run of an operation.
type attempt struct {
	*operation
	// items are the operation's, except that package apply deletes by those that it last synced.
	items []*item
	// series is the number of the first attempt since the record was last deleted.
	series int
	// number counts attempts in the whole simulation.
	number int
	// run is its number in the state, which a restored record gives out again.
	run   int
	slots []*slot
	// revision is its number in the history, and goodBefore the sync that had last succeeded when this one did.
	revision   int
	goodBefore *attempt
	// hadSteps says that it did not end with the save that began it.
	hadSteps bool

	// repair says that the revision had succeeded. recreates says that an ordinary
	// object is surely missing, and mayRecreate that one may be.
	repair, recreates, mayRecreate bool

	startedAt, canceledAt time.Time
	// overdue says that the deadline of the whole operation has passed.
	overdue bool
	// unattended is the time for which the host was down or late.
	unattended time.Duration
	// raced says that the attempt failed while a hook or object of the same wave was yet to be written or started.
	raced bool
	// cleaned holds, for each sweep, the last hook that a policy deleted.
	cleaned map[sweep]*slot
	// refusals counts the injected errors since each kind of call last worked.
	refusals map[string]int
}

func (a *attempt) find(name id) *item { return findItem(a.items, name) }

func (a *attempt) slot(name id, phase hooks.Phase) *slot {
	for _, s := range a.slots {
		if s.id == name && s.phase == phase {
			return s
		}
	}
	return nil
}

// slotOf returns the slot that a saved hook speaks of.
func (a *attempt) slotOf(h hooks.HookState) *slot {
	for _, s := range a.slots {
		if s.isHook() && s.phase == h.Phase && s.names(h.Object) {
			return s
		}
	}
	return nil
}

func (i id) names(ref hooks.Ref) bool {
	if i.generatesName() && len(ref.Name) > len(i.name) {
		ref.Name = ref.Name[:len(i.name)]
	}
	return i == idOf(ref)
}

// notice credits an ordinary object that is as this attempt wants it, whoever last wrote it.
func (a *attempt) notice(l *life) {
	if s := a.slot(l.id, hooks.PhaseMain); s != nil && !s.isHook() && l.carries(s.item) {
		s.written = true
		s.succeeded = s.succeeded || l.isHealthy()
	}
}

// isDone reports whether a hook has succeeded, or an ordinary object is applied.
func (s *slot) isDone() bool {
	if s.isHook() && s.isWorkload() {
		return s.everSucceeded()
	}
	return s.written || s.isHook() && s.recorded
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

// sweep is one cleanup of a group. A run that is stopped during its cleanup after success has a second.
type sweep struct {
	group  string
	failed bool
}

func hasEnded(h hooks.HookState) bool {
	return h.Status == hooks.HookSucceeded || h.Status == hooks.HookFailed || h.Status == hooks.HookNotRun
}

// anyRunning reports whether the attempt gave up on a Job or Pod.
func (a *attempt) anyRunning() bool {
	return slices.ContainsFunc(a.slots, func(s *slot) bool { return s.isWorkload() && s.status == hooks.HookFailed })
}
