package applytest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/hooks"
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

func (c *Cluster) stopPod(owner *entry) {
	if pod := owner.work.pod; pod != nil {
		owner.work.pod, owner.work.stoppingPod = nil, pod
		c.terminate(pod, metav1.DeletePropagationBackground)
	}
}

func (c *Cluster) createPod(owner *entry) {
	template := object.Map(owner.content, "spec", "template")
	key := object.Key{Kind: podKind.Kind, Namespace: owner.key.Namespace, Name: owner.key.Name + "-"}
	pod := fields{"apiVersion": "v1", "kind": key.Kind, "spec": template["spec"], "metadata": fields{
		"namespace":       key.Namespace,
		"generateName":    key.Name,
		"labels":          object.Field(template, "metadata", "labels"),
		"annotations":     object.Field(template, "metadata", "annotations"),
		"ownerReferences": controlledBy(owner),
	}}
	if err := c.admit(builtinKinds()[podKind], key, pod); err != nil {
		if account, named := accountOf(pod); named {
			c.blocked[account] = append(c.blocked[account], owner)
		}
		c.warn(owner, "FailedCreate", "Error creating: "+err.Error())
		return
	}
	owner.work.pod = c.spawn(tree.With(pod, c.generateName(key, key.Name), "metadata", "name"))
	owner.work.pod.work = progress{behavior: owner.work.behavior, started: true}
}

// reconcilePod plays the scheduler and the kubelet.
func (c *Cluster) reconcilePod(pod *entry) {
	work, status := &pod.work, object.Map(pod.content, "status")
	if work.stopping && c.reached(work.stopsAt, pod) {
		const terminatedBySignal = 143
		work.stopping = false
		stopped := tree.With(pod.content, int64(0), "metadata", "deletionGracePeriodSeconds")
		c.store(pod, tree.With(stopped, c.endedStatus(pod, terminatedBySignal, ""), "status"))
	}
	if isTerminating(pod.content) || podHasEnded(pod.content) {
		return
	}
	if len(gatesOf(pod.content)) > 0 {
		c.setStatus(pod, c.withConditions(status, condition{"PodScheduled", false, "SchedulingGated", "Scheduling is blocked due to non-empty scheduling gates"}))
		return
	}
	if !work.started {
		work.behavior, _ = c.nextBehavior(pod)
		work.started = true
	}
	switch {
	case work.behavior.Stuck == Unschedulable:
		c.setStatus(pod, c.withConditions(status, condition{"PodScheduled", false, "Unschedulable", "0/1 nodes are available: 1 Insufficient cpu."}))
	case work.behavior.Stuck == ImagePullFails:
		c.setStatus(pod, c.waitingStatus(pod, "Pending", "ImagePullBackOff", "Back-off pulling image"))
	case work.behavior.Stuck == CrashLoops:
		work.output = work.behavior.Logs
		c.setStatus(pod, c.crashingStatus(pod))
	case phaseOf(pod.content) == "Pending":
		if !c.failForMissingNeed(pod) {
			work.since, work.output = c.now, work.behavior.Logs
			c.setStatus(pod, c.runningStatus(pod, runsOnce(pod.content)))
		}
	case (runsOnce(pod.content) || !conditionHolds(pod.content, "Ready")) && c.isDone(pod) && !c.failForMissingNeed(pod):
		c.setStatus(pod, c.finalStatus(pod))
	}
}

// runsOnce reports a pod that is meant to end. It is ready for as long as it runs, as a real one with no probe is.
func runsOnce(pod fields) bool {
	return cmp.Or(object.String(pod, "spec", "restartPolicy"), "Always") != "Always"
}

func (c *Cluster) finalStatus(pod *entry) fields {
	exitCode := pod.work.behavior.ExitCode
	switch {
	case runsOnce(pod.content):
		return c.endedStatus(pod, exitCode, "")
	case exitCode != 0:
		return c.crashingStatus(pod)
	}
	return c.runningStatus(pod, true)
}

// failForMissingNeed fails a pod that lacks an object it uses. It is asked
// when the pod starts and again when it would finish.
func (c *Cluster) failForMissingNeed(pod *entry) bool {
	for _, need := range needsOf(pod.content) {
		if c.objects[need] == nil {
			message := fmt.Sprintf("%s %q not found", strings.ToLower(need.Kind), need.Name)
			pod.work.output += message + "\n"
			c.setStatus(pod, c.endedStatus(pod, 1, message))
			return true
		}
	}
	return false
}

func (c *Cluster) waitingStatus(pod *entry, phase, reason, message string) fields {
	return c.podStatus(pod, phase, false, fields{"waiting": fields{"reason": reason, "message": message}})
}

// crashingStatus stands still, as that of a real pod does between two restarts.
func (c *Cluster) crashingStatus(pod *entry) fields {
	status := c.waitingStatus(pod, "Running", "CrashLoopBackOff", "back-off restarting failed container")
	crash := fields{"terminated": fields{"exitCode": int64(cmp.Or(pod.work.behavior.ExitCode, 1)), "reason": "Error"}}
	containers := object.Maps(status, "containerStatuses")
	for i, container := range containers {
		containers[i] = tree.With(tree.With(container, crash, "lastState"), int64(1), "restartCount")
	}
	return tree.With(status, listOf(containers), "containerStatuses")
}

func (c *Cluster) runningStatus(pod *entry, ready bool) fields {
	return c.podStatus(pod, "Running", ready, fields{"running": fields{"startedAt": pod.work.since.Format(time.RFC3339)}})
}

func (c *Cluster) endedStatus(pod *entry, exitCode int, message string) fields {
	phase, ended := "Succeeded", fields{"exitCode": int64(exitCode), "reason": "Completed", "finishedAt": c.timestamp()}
	if exitCode != 0 {
		phase, ended["reason"] = "Failed", "Error"
	}
	if message != "" {
		ended["message"] = message
	}
	return c.podStatus(pod, phase, false, fields{"terminated": ended})
}

// podStatus puts every container in the same state.
func (c *Cluster) podStatus(pod *entry, phase string, ready bool, state fields) fields {
	containers := object.Maps(pod.content, "spec", "containers")
	for i, container := range containers {
		containers[i] = fields{"name": container["name"], "image": container["image"], "ready": ready, "restartCount": int64(0), "state": state}
	}
	status := tree.With(tree.With(object.Map(pod.content, "status"), phase, "phase"), listOf(containers), "containerStatuses")
	return c.withConditions(status, condition{name: "PodScheduled", holds: true}, condition{name: "Ready", holds: ready})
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

func containersOf(pod fields) []fields {
	return append(object.Maps(pod, "spec", "initContainers"), object.Maps(pod, "spec", "containers")...)
}

func claimsOf(pod fields) (claims []string) {
	for _, volume := range object.Maps(pod, "spec", "volumes") {
		if name := object.String(volume, "persistentVolumeClaim", "claimName"); name != "" {
			claims = append(claims, name)
		}
	}
	return claims
}

// Logs implements [hooks.LogReader]. It returns [Behavior.Logs] once the pod has started.
func (c *Cluster) Logs(ctx context.Context, pod hooks.Ref, opts hooks.LogOptions) (string, error) {
	return serve(ctx, c, Logs, pod, func() (string, error) {
		e, err := c.existing(pod)
		if err != nil {
			return "", err
		}
		named := func(container fields) bool { return container["name"] == opts.Container }
		if opts.Container != "" && !slices.ContainsFunc(containersOf(e.content), named) {
			return "", apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", opts.Container, pod.Name))
		}
		lines := slices.Collect(strings.Lines(e.work.output))
		if opts.TailLines > 0 {
			lines = lines[max(0, int64(len(lines))-opts.TailLines):]
		}
		text := strings.Join(lines, "")
		if opts.LimitBytes > 0 {
			text = text[:min(int64(len(text)), opts.LimitBytes)]
		}
		return text, nil
	})
}
