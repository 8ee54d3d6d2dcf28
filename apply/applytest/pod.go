package applytest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/pods"
	"github.com/keelson-sdk/keelson/internal/refs"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// podShutdown is how long a running pod takes to stop once it is deleted.
const podShutdown = 2 * time.Second

func phaseOf(pod fields) string { return object.String(pod, "status", "phase") }

func podHasEnded(pod fields) bool { return pods.HasEnded(view(pod)) }

func gatesOf(pod fields) []fields { return object.Maps(pod, "spec", "schedulingGates") }

// kubelet schedules and runs pods, as their behaviors say.
type kubelet struct {
	store   *store
	clock   *clock
	scripts *scripts
}

func (k *kubelet) reconcile(pod *entry) {
	work, status := &pod.work, object.Map(pod.content, "status")
	if work.stopping && k.clock.reached(work.stopsAt, pod) {
		const terminatedBySignal = 143
		work.stopping = false
		stopped := tree.With(pod.content, int64(0), "metadata", "deletionGracePeriodSeconds")
		k.store.save(pod, tree.With(stopped, k.endedStatus(pod, terminatedBySignal, ""), "status"))
	}
	if isTerminating(pod.content) || podHasEnded(pod.content) {
		return
	}
	if len(gatesOf(pod.content)) > 0 {
		k.store.setStatus(pod, withConditions(k.clock.now, status, condition{"PodScheduled", false, "SchedulingGated", "Scheduling is blocked due to non-empty scheduling gates"}))
		return
	}
	if !work.started {
		work.behavior, _ = k.scripts.next(pod)
		work.started = true
	}
	switch {
	case work.behavior.Stuck == Unschedulable:
		k.store.setStatus(pod, withConditions(k.clock.now, status, condition{"PodScheduled", false, "Unschedulable", "0/1 nodes are available: 1 Insufficient cpu."}))
	case work.behavior.Stuck == ImagePullFails:
		k.store.setStatus(pod, k.waitingStatus(pod, "Pending", "ImagePullBackOff", "Back-off pulling image"))
	case work.behavior.Stuck == CrashLoops:
		work.output = work.behavior.Logs
		k.store.setStatus(pod, k.crashingStatus(pod))
	case phaseOf(pod.content) == "Pending":
		if !k.failForMissingNeed(pod) {
			work.since, work.output = k.clock.now, work.behavior.Logs
			k.store.setStatus(pod, k.runningStatus(pod, runsOnce(pod.content)))
		}
	case (runsOnce(pod.content) || !conditionHolds(pod.content, "Ready")) && k.clock.isDone(pod) && !k.failForMissingNeed(pod):
		k.store.setStatus(pod, k.finalStatus(pod))
	}
}

// runsOnce reports a pod that is meant to end. It is ready for as long as it runs, as a real one with no probe is.
func runsOnce(pod fields) bool {
	return cmp.Or(object.String(pod, "spec", "restartPolicy"), "Always") != "Always"
}

func (k *kubelet) finalStatus(pod *entry) fields {
	exitCode := pod.work.behavior.ExitCode
	switch {
	case runsOnce(pod.content):
		return k.endedStatus(pod, exitCode, "")
	case exitCode != 0:
		return k.crashingStatus(pod)
	}
	return k.runningStatus(pod, true)
}

// failForMissingNeed fails a pod that lacks an object it uses. It is asked
// when the pod starts and again when it would finish.
func (k *kubelet) failForMissingNeed(pod *entry) bool {
	for _, need := range needsOf(pod.content) {
		if k.store.objects[need] == nil {
			message := fmt.Sprintf("%s %q not found", strings.ToLower(need.Kind), need.Name)
			pod.work.output += message + "\n"
			k.store.setStatus(pod, k.endedStatus(pod, 1, message))
			return true
		}
	}
	return false
}

func (k *kubelet) waitingStatus(pod *entry, phase, reason, message string) fields {
	return k.podStatus(pod, phase, false, fields{"waiting": fields{"reason": reason, "message": message}})
}

// crashingStatus is that of a pod in CrashLoopBackOff. It never changes: the restart count stays at one.
func (k *kubelet) crashingStatus(pod *entry) fields {
	status := k.waitingStatus(pod, "Running", "CrashLoopBackOff", "back-off restarting failed container")
	crash := fields{"terminated": fields{"exitCode": int64(cmp.Or(pod.work.behavior.ExitCode, 1)), "reason": "Error"}}
	containers := object.Maps(status, "containerStatuses")
	for i, container := range containers {
		containers[i] = tree.With(tree.With(container, crash, "lastState"), int64(1), "restartCount")
	}
	return tree.With(status, listOf(containers), "containerStatuses")
}

func (k *kubelet) runningStatus(pod *entry, ready bool) fields {
	return k.podStatus(pod, "Running", ready, fields{"running": fields{"startedAt": pod.work.since.Format(time.RFC3339)}})
}

func (k *kubelet) endedStatus(pod *entry, exitCode int, message string) fields {
	phase, ended := "Succeeded", fields{"exitCode": int64(exitCode), "reason": "Completed", "finishedAt": k.clock.timestamp()}
	if exitCode != 0 {
		phase, ended["reason"] = "Failed", "Error"
	}
	if message != "" {
		ended["message"] = message
	}
	return k.podStatus(pod, phase, false, fields{"terminated": ended})
}

// podStatus puts every container in the same state.
func (k *kubelet) podStatus(pod *entry, phase string, ready bool, state fields) fields {
	containers := object.Maps(pod.content, "spec", "containers")
	for i, container := range containers {
		containers[i] = fields{"name": container["name"], "image": container["image"], "ready": ready, "restartCount": int64(0), "state": state}
	}
	status := tree.With(tree.With(object.Map(pod.content, "status"), phase, "phase"), listOf(containers), "containerStatuses")
	return withConditions(k.clock.now, status, condition{name: "PodScheduled", holds: true}, condition{name: "Ready", holds: ready})
}

// accountOf returns a pod's ServiceAccount. The default one always exists.
func accountOf(pod fields) (_ object.Key, named bool) {
	name := object.String(pod, "spec", "serviceAccountName")
	return object.Key{Kind: "ServiceAccount", Namespace: metaString(pod, "namespace"), Name: name}, name != "" && name != "default"
}

// needsOf returns the ServiceAccount, Secrets and ConfigMaps that a pod cannot run without.
func needsOf(pod fields) []object.Key {
	// This cluster pulls no image, and its default ServiceAccount always exists.
	pod = tree.With(pod, nil, "spec", "imagePullSecrets")
	return slices.DeleteFunc(refs.Required(view(pod)), func(need object.Key) bool { return need.Kind == "ServiceAccount" && need.Name == "default" })
}

// podControl creates and stops the one pod of a Job or another workload.
type podControl struct {
	store *store
	clock *clock
	// blocked lists, for a ServiceAccount that does not exist, the owners whose pods need it.
	blocked map[object.Key][]*entry
}

func (p *podControl) stop(owner *entry) {
	if pod := owner.work.pod; pod != nil {
		owner.work.pod, owner.work.stoppingPod = nil, pod
		p.store.terminate(pod, metav1.DeletePropagationBackground)
	}
}

func (p *podControl) create(owner *entry) {
	template := object.Map(owner.content, "spec", "template")
	key := object.Key{Kind: podKind.Kind, Namespace: owner.key.Namespace, Name: owner.key.Name + "-"}
	pod := fields{"apiVersion": "v1", "kind": key.Kind, "spec": template["spec"], "metadata": fields{
		"namespace":       key.Namespace,
		"generateName":    key.Name,
		"labels":          object.Field(template, "metadata", "labels"),
		"annotations":     object.Field(template, "metadata", "annotations"),
		"ownerReferences": controlledBy(owner),
	}}
	if err := admit(p.store, builtinKinds()[podKind], key, pod); err != nil {
		if account, named := accountOf(pod); named {
			p.blocked[account] = append(p.blocked[account], owner)
		}
		p.recordFailure(owner, err)
		return
	}
	owner.work.pod = p.store.spawn(tree.With(pod, p.store.generateName(key, key.Name), "metadata", "name"))
	owner.work.pod.work = progress{behavior: owner.work.behavior, started: true}
}

// unblock has the owners that waited for a new object try again.
func (p *podControl) unblock(created object.Key) {
	for _, owner := range p.blocked[created] {
		p.clock.enqueue(owner)
	}
	delete(p.blocked, created)
}

// recordFailure creates one Event that says why e has no pod, unless its namespace is going.
func (p *podControl) recordFailure(e *entry, cause error) {
	key := object.Key{Kind: "Event", Namespace: e.key.Namespace, Name: e.key.Name + "." + string(e.uid[:8])}
	if namespace := p.store.objects[namespaceKey(key.Namespace)]; p.store.objects[key] != nil || namespace == nil || isTerminating(namespace.content) {
		return
	}
	p.store.spawn(fields{
		"apiVersion": "v1", "kind": key.Kind, "metadata": fields{"namespace": key.Namespace, "name": key.Name},
		"type": "Warning", "reason": "FailedCreate", "message": "Error creating: " + cause.Error(), "count": int64(1),
		"firstTimestamp": p.clock.timestamp(), "lastTimestamp": p.clock.timestamp(),
		"involvedObject": fields{
			"apiVersion": e.content["apiVersion"], "kind": e.key.Kind,
			"namespace": e.key.Namespace, "name": e.key.Name, "uid": string(e.uid),
		},
	})
}
