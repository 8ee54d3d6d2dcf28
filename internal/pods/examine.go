package pods

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Source supplies what only some verdicts need. What it cannot read, it leaves out.
type Source interface {
	// ReplicaSets include those of the workload.
	ReplicaSets() []*unstructured.Unstructured
	// Events are those about one object.
	Events(about *unstructured.Unstructured) []*unstructured.Unstructured
}

// Workload is an object that has pods, or is one.
type Workload struct {
	Object *unstructured.Unstructured
	// Pods include the workload's. Those of others are passed over.
	Pods   []*unstructured.Unstructured
	Source Source
}

// Trouble returns the worst that is wrong with the pods of the workload's new
// revision, or nil. deep also asks for the events of a pod that is being set up.
func (w Workload) Trouble(deep bool) *Trouble {
	if !isObserved(w.Object) {
		return nil
	}
	owned, current, sure := w.sortPods()
	hasPods := len(current) > 0 || slices.ContainsFunc(owned, object.IsTerminating)
	found := []*Trouble{w.failedPods(current), refusalOf(w.Object, hasPods, w.Source)}
	for _, pod := range filter(owned, isAlive) {
		found = append(found, blockingOldPod(w.Object, pod))
	}
	alive := filter(current, isAlive)
	for _, pod := range alive {
		found = append(found, troubleOf(pod, object.PodSpec(w.Object)))
	}
	if i := slices.IndexFunc(alive, isBeingSetUp); deep && i >= 0 {
		found = append(found, setupTrouble(alive[i], w.Source.Events(alive[i])))
	}
	trouble := worst(found)
	if trouble != nil && !sure {
		// The pod may be of the revision that is being replaced.
		trouble.patience = 0
	}
	return trouble
}

// IsRunningWell reports a Job whose own status shows that a look at its pods would
// find no trouble: none has failed, and every one that is active is ready.
func IsRunningWell(workload *unstructured.Unstructured) bool {
	status := object.Map(workload.Object, "status")
	active := count(status, "active")
	return object.KeyOf(workload).IsJob() && active > 0 && count(status, "ready") >= active && count(status, "failed") == 0
}

// IsMending reports whether the kubelet is at this moment trying again what the trouble says has failed.
func (w Workload) IsMending(t *Trouble) bool {
	return t.severity == cannotPull && t.patience != noPatience && isPullingAgain(w.Source.Events(t.Pod))
}

// Slowness says what a pod of a workload in no trouble is waiting for, and which pod that is. It may return nothing.
func (w Workload) Slowness() (message string, _ *unstructured.Unstructured) {
	_, current, _ := w.sortPods()
	i := slices.IndexFunc(current, func(pod *unstructured.Unstructured) bool { return isAlive(pod) && !isReady(pod) })
	if i < 0 || !isObserved(w.Object) {
		return "", nil
	}
	return slownessOf(current[i], w.Source.Events(current[i])), current[i]
}

func isAlive(pod *unstructured.Unstructured) bool {
	return !HasEnded(pod) && !object.IsTerminating(pod)
}

func (w Workload) sortPods() (owned, current []*unstructured.Unstructured, sure bool) {
	owned = filter(w.Pods, func(pod *unstructured.Unstructured) bool { return belongsTo(pod, w.Object) })
	current, sure = w.ofNewRevision(owned)
	return owned, current, sure
}

// failedPods finds a Pod that has failed, or a Job whose pods do. Other controllers replace such a pod, and it says nothing of the next.
func (w Workload) failedPods(current []*unstructured.Unstructured) *Trouble {
	failed := filter(current, hasFailed)
	isAtWork := count(w.Object.Object, "status", "succeeded") > 0 || slices.ContainsFunc(current, isAlive)
	if !object.KeyOf(w.Object).IsJobOrPod() || len(failed) == 0 || isAtWork && object.Condition(w.Object, "Failed", "True") == nil {
		return nil
	}
	t := &Trouble{Pod: newest(failed), severity: restarted}
	t.Container, t.Exit = FailedContainer(t.Pod)
	if object.KeyOf(w.Object).IsJob() {
		t.Message = Describe(nameOf(t.Pod)+" failed", object.String(t.Pod.Object, "status", "reason"))
	}
	// A pod that was evicted or preempted did not fail by itself.
	crashed := filter(failed, func(pod *unstructured.Unstructured) bool {
		_, exit := FailedContainer(pod)
		return exit != nil && object.Condition(pod, "DisruptionTarget", "True") == nil
	})
	rounds := int64(len(crashed)) / max(1, count(w.Object.Object, "spec", "parallelism"))
	if rounds >= loopLength {
		t.severity, t.patience, t.loops = crashing, crashPatience, true
	}
	return t
}
