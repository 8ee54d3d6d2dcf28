package simulation

import (
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
)

// startChecker judges a hook that begins to run, whoever started it.
type startChecker struct{ *ledger }

// checkNotRepeated is told of each start of a hook.
func (c startChecker) checkNotRepeated(s *slot) {
	repeated := s.phase == hooks.PhasePre && s.attempt == c.saved.attempt && slices.Contains(c.succeededPreHooks, s.id)
	c.require(!repeated, runsWhenDue, "%s has succeeded for this revision, and runs again unasked", s)
}

// checkNoOverlap is told of each pod that comes to life.
func (c startChecker) checkNoOverlap(pod *life) {
	run := pod.workload()
	if run.slot == nil || !run.slot.isHook() {
		return
	}
	for _, l := range c.lives {
		if other := l.workload(); l.isLivePod() && other != run && other.id == run.id && other.slot != nil {
			c.require(run.paused || other.paused || other.failed && other.disturbed, noOverlap, "%s is alive beside %s", pod, l)
		}
	}
}
