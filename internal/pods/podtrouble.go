package pods

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// This file reads the status of one pod that has not ended. The reasons are those
// of the kubelet's packages images and kuberuntime, and of the CRI's errors.

var pullReasons = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError",
	"RegistryUnavailable", "SignatureValidationFailed",
}

// busyNode holds the messages which mean that the node is overloaded. The pod itself may be sound.
var busyNode = []string{"context deadline exceeded", "timed out waiting for the condition", "failed to reserve container name"}

// troubleOf returns nil if nothing is known to hold the pod up. template is the spec that its workload asked for.
func troubleOf(pod *unstructured.Unstructured, template map[string]any) *Trouble {
	found := []*Trouble{schedulingTrouble(pod), lingeringSidecar(pod, template)}
	for _, c := range containersOf(pod) {
		found = append(found, crashOf(pod, c), startFailureOf(c))
	}
	trouble := worst(found)
	if trouble != nil {
		trouble.Pod, trouble.Message = pod, nameOf(pod)+" "+trouble.Message
	}
	return trouble
}

// schedulingTrouble is never hopeless, since an autoscaler may be bringing a node.
func schedulingTrouble(pod *unstructured.Unstructured) *Trouble {
	c := object.Condition(pod, "PodScheduled", "False")
	if object.String(c, "reason") != "Unschedulable" {
		return nil
	}
	return &Trouble{
		Reason: reasonUnschedulable, Message: Describe("cannot be scheduled", object.String(c, "message")), severity: notScheduled,
		Remedy: "Check its resource requests, node selector, tolerations and volumes.",
	}
}

func startFailureOf(c container) *Trouble {
	reason, message := object.String(c.status, "state", "waiting", "reason"), object.String(c.status, "state", "waiting", "message")
	t := &Trouble{Container: c.name, patience: startPatience}
	switch {
	case slices.Contains(pullReasons, reason):
		t.Reason, t.severity, t.Remedy = reasonImagePull, cannotPull, "Check the image's name and tag, and the pull secrets."
		t.Message = Describe("cannot pull the image of container "+c.name, reason, message)
		if reason == "InvalidImageName" {
			t.patience = noPatience
		}
	case strings.HasSuffix(reason, "Error"):
		t.Reason, t.severity, t.Remedy = reasonContainerBlocked, cannotStart, "See the pod's events and logs."
		t.Message = Describe("cannot run container "+c.name, reason, message)
		if reason == "CreateContainerConfigError" {
			t.Remedy = "Check the Secrets, ConfigMaps and keys that it names, and its security context."
		}
		if containsAny(message, busyNode...) {
			t.patience = 0
		}
		// A command that cannot be executed alternates between this and a crash loop, which is one trouble.
		if t.Exit = c.lastExit(); t.Exit != nil {
			t.loops = c.restarts() >= loopLength
		}
	default:
		return nil
	}
	return t
}

// crashOf finds a container that the kubelet restarts and that has not become ready since.
func crashOf(pod *unstructured.Unstructured, c container) *Trouble {
	exit, waiting := c.lastExit(), object.String(c.status, "state", "waiting", "reason")
	t := &Trouble{Reason: reasonContainerBlocked, Container: c.name, Exit: exit, Remedy: "See the pod's events and logs."}
	if exit != nil && exit.Reason == "OOMKilled" {
		t.Remedy = "Raise its memory limit."
	}
	isDown := c.exit() != nil && willRestart(pod, c)
	switch {
	case waiting == "CrashLoopBackOff":
		// The kubelet's message holds the present delay, and would make every restart a new wait.
		t.Message = fmt.Sprintf("cannot run container %s: CrashLoopBackOff", c.name)
	case isDown && c.restarts() > 1:
		t.Message = fmt.Sprintf("cannot run container %s: it keeps exiting", c.name)
	case isDown || exit != nil && c.isRunning() && !object.Bool(c.status, "ready"):
		// It may yet come up, so this is not hopeless. It does keep the clock of a crash loop going.
		t.Message = fmt.Sprintf("is not ready since container %s exited", c.name)
		if c.restarts() <= 1 {
			t.severity = restarted
		}
		return t
	default:
		return nil
	}
	if exit != nil && exit.Code == 0 {
		t.Remedy = "It exits with code 0 and is started again. Keep it running, or make it a Job."
	}
	t.patience, t.loops = crashPatience, c.restarts() >= loopLength
	return t
}

// willRestart says whether the kubelet starts a container again that has just ended.
func willRestart(pod *unstructured.Unstructured, c container) bool {
	policy := cmp.Or(object.String(pod.Object, "spec", "restartPolicy"), "Always")
	if c.sidecar {
		// It is stopped for good once the pod's work is over.
		isAtWork := func(other container) bool { return !other.init && other.exit() == nil }
		return policy == "Always" || slices.ContainsFunc(containersOf(pod), isAtWork)
	}
	return policy == "Always" && !c.init || policy != "Never" && c.exit().failed()
}

// lingeringSidecar finds a pod that should finish, in which some containers have ended and others keep it running.
func lingeringSidecar(pod *unstructured.Unstructured, template map[string]any) *Trouble {
	isHelper := func(c container) bool {
		hasItsName := func(spec map[string]any) bool { return spec["name"] == c.name }
		isDeclared := slices.ContainsFunc(object.Maps(template, "containers"), hasItsName)
		return (c.isProxy() || !isDeclared) && c.name != object.Annotation(pod, defaultContainerAnnotation)
	}
	var ended []container
	var running []string
	onlyHelpers := true
	for _, c := range containersOf(pod) {
		switch {
		case c.init:
		case c.exit() != nil && !willRestart(pod, c):
			if !isHelper(c) {
				ended = append(ended, c)
			}
		case !c.isRunning() || c.name == object.Annotation(pod, defaultContainerAnnotation):
			return nil
		default:
			running, onlyHelpers = append(running, c.name), onlyHelpers && isHelper(c)
		}
	}
	if len(ended) == 0 || len(running) == 0 {
		return nil
	}
	t := &Trouble{
		Reason: reasonSidecarRunning, Container: ended[0].name, severity: heldUp,
		Remedy: "If that is a proxy, make it a native sidecar, stop it when the work is done, or turn its injection off for this pod.",
	}
	outcome := "finished"
	if i := slices.IndexFunc(ended, func(c container) bool { return c.exit().failed() }); i >= 0 {
		t.Container, t.Exit, outcome = ended[i].name, ended[i].exit(), "failed"
	}
	names := strings.Join(running, " and ")
	t.Message = fmt.Sprintf("is kept running by container %s, although container %s has %s", names, t.Container, outcome)
	// Any other container may be doing work of its own.
	if onlyHelpers {
		t.patience = crashPatience
	}
	return t
}
