package hooks

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/pods"
)

// diagnoseTask takes the last and closest look at an object that is not healthy:
// at its pods, their events, and the log of a container that has crashed. It only reads.
type diagnoseTask struct {
	run *situation
	// known is what the wait has found so far.
	known result
	// many says that the step diagnoses more objects than are worth a list of pods each.
	many bool
}

func (t diagnoseTask) decide(r *reader) result {
	res := t.known
	if res.finished() || res.live == nil || !hasPods(res.live) {
		return res
	}
	if res.trouble == nil {
		workload, err := readWorkload(r, res.live, t.many)
		if err != nil {
			res.why.Message = joinClauses(res.why.Message, podsUnread(err))
			return res
		}
		// An explanation that only stood from an earlier step gives way to what is seen now.
		res.why = res.plain
		if trouble := workload.Trouble(true); trouble != nil {
			res = withTrouble(res, trouble)
		} else if slowness, pod := workload.Slowness(); slowness != "" {
			res.why.Message = joinClauses(res.why.Message, testimonyOf(r, t.run, pod).masked(slowness))
		}
	}
	if trouble := res.trouble; trouble != nil && trouble.Exit != nil {
		testimonyOf(r, t.run, trouble.Pod).addTo(&res.why, trouble.Container, trouble.Exit)
	}
	return res
}

// glanceTask judges an object that is not being waited for. It is finished unless the object is known not to be healthy.
type glanceTask struct {
	run *situation
	ref Ref
}

func (t glanceTask) decide(r *reader) result {
	live, _ := r.get(t.ref)
	if live == nil || t.run.isHealthy(live) {
		return result{}
	}
	return unwell(t.ref, live, t.run.health.Check(live))
}

// isGivingUp reports whether the wait for health that gave these results ends the run in this step.
func (s *situation) isGivingUp(results []result) bool {
	var worst result
	for _, r := range results {
		worst = worse(worst, r)
	}
	return worst.kind == failed || s.overdue || s.longestWait() >= s.timeouts.Health
}

// unwell is the wait for an object whose verdict is not Healthy.
func unwell(ref Ref, live *unstructured.Unstructured, verdict health.Result) result {
	res := notHealthy(ref, pods.Describe(string(verdict.Status), string(verdict.Reason), verdict.Message))
	res.live, res.degraded = live, verdict.Status == health.Degraded
	if verdict.Final {
		res.kind = failed
		if ref.key().IsJobOrPod() {
			res.why.Remedy = "See its logs. It will not run again until it is deleted or changed."
		}
	}
	res.plain = res.why
	return res
}
