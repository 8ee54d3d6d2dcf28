package hooks

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/pods"
)

const (
	// A wait shorter than this needs no explanation.
	explainAfter = 1500 * time.Millisecond
	// Most pods are set up sooner than this, so their events are not worth a request before.
	readEventsAfter = 10 * time.Second
	// Looking at pods costs requests, so a gate's workloads take turns, this many at a time.
	mostExplained = 8
	turnLength    = 2 * time.Second
)

var podReasons = []Reason{
	ReasonImagePull, ReasonUnschedulable, ReasonContainerBlocked, ReasonPodNotCreated, ReasonOutdatedPod, ReasonSidecarRunning,
}

// explainWait replaces the plain wait for a workload by what holds its pods up, if
// anything does. Under [Policy].FailFast, trouble that will not mend itself is a failure.
func explainWait(r *reader, run *situation, plain result, live *unstructured.Unstructured, waited, limit time.Duration) result {
	if waited < min(explainAfter, limit) || !hasPods(live) {
		return plain
	}
	if run.betweenPolls && waited < limit {
		// Pods are looked at when polling, not on every event.
		return asLastExplained(run, plain)
	}
	if waited < limit && pods.IsRunningWell(live) && lastExplanation(run, plain.why.Object) == nil {
		return plain
	}
	workload, err := readWorkload(r, live, run.failFast && len(run.state.Cursor.Unready) > mostExplained)
	if err != nil && !cluster.IsNotAllowed(err) {
		return asLastExplained(run, plain)
	} else if err != nil {
		return plain
	}
	trouble := workload.Trouble(waited >= min(readEventsAfter, limit))
	if trouble == nil {
		return plain
	}
	res := withTrouble(plain, trouble)
	res.why.FailingSince = failingSince(run, res.why)
	if run.failFast && trouble.IsHopeless(run.elapsed(res.why.FailingSince), waited) && !workload.IsMending(trouble) {
		res.kind = failed
	}
	return res
}

// asLastExplained lets the last explanation of a wait stand, in a step that does not see the pods.
func asLastExplained(run *situation, plain result) result {
	if former := lastExplanation(run, plain.why.Object); former != nil {
		plain.why = *former
	}
	return plain
}

// lastExplanation returns the trouble that the last step found with a workload's pods, or nil.
func lastExplanation(run *situation, workload Ref) *Diagnosis {
	for i, former := range run.formerWaits {
		if former.Object == workload && (!former.FailingSince.IsZero() || slices.Contains(podReasons, former.Reason)) {
			return &run.formerWaits[i]
		}
	}
	return nil
}

func withTrouble(res result, trouble *pods.Trouble) result {
	res.trouble = trouble
	switch {
	case trouble.Reason != "" && res.kind != failed:
		res.why.Reason, res.why.Message, res.why.Remedy = Reason(trouble.Reason), trouble.Message, trouble.Remedy
	case trouble.Message != "":
		// The reason stays the one from the workload's own status, and its pods only add to the message.
		res.why.Message = joinClauses(res.why.Message, trouble.Message)
	}
	if trouble.Exit != nil {
		res.why.ExitCode = trouble.Exit.Code
	}
	return res
}

// failingSince is when the run first saw this kind of trouble, without a break since.
// The run's own clock tells, because a node's may differ from it.
func failingSince(run *situation, why Diagnosis) metav1.MicroTime {
	for _, former := range run.formerWaits {
		isSameKind := former.Reason == why.Reason && (former.ExitCode != 0) == (why.ExitCode != 0)
		if former.Object == why.Object && isSameKind && !former.FailingSince.IsZero() {
			return former.FailingSince
		}
	}
	// The run's first failure has cleared its waits. Hooks that ran beside the one that failed fast
	// take its time, or each would be waited for all over again.
	first := run.state.Failure
	if run.state.Cursor.Closing == draining && len(run.formerWaits) == 0 && first != nil && !first.FailingSince.IsZero() {
		return first.FailingSince
	}
	return run.stamp()
}

// isTurnOf reports whether this step looks at the pods of the gate's object with that index.
func (s *situation) isTurnOf(index int) bool {
	turns := (len(s.state.Cursor.Unready) + mostExplained - 1) / mostExplained
	return s.failFast || turns <= 1 || index/mostExplained == int(s.longestWait()/turnLength)%turns
}
