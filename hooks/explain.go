package hooks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/keelson-sdk/keelson/internal/object"
)

// A wait shorter than this needs no explanation.
const explainAfter = 1500 * time.Millisecond

// explain replaces the plain wait for a workload by what holds its pods up, if anything does.
func (w *work) explain(plain Diagnosis, workload *unstructured.Unstructured, since time.Time, limit time.Duration) Diagnosis {
	waited := w.now.Sub(since)
	if since.IsZero() || waited < min(explainAfter, limit) || podSpecOf(workload) == nil {
		return plain
	}
	if w.seen != nil && waited < limit {
		// Pods are looked at when polling, not on every event.
		for _, former := range w.formerWaits {
			if former.Object == plain.Object && slices.Contains(podReasons, former.Reason) {
				return former
			}
		}
		return plain
	}
	pods, known := w.podsOf(workload)
	for _, pod := range pods {
		if why, blocked := obstacleOf(pod); blocked {
			why.Object = plain.Object
			why.Message = fmt.Sprintf("%s %s", RefOf(pod), why.Message)
			return why
		}
	}
	if known && len(pods) == 0 {
		if refusal := w.podRefusal(workload); refusal != "" {
			return Diagnosis{
				Object: plain.Object, Reason: ReasonPodNotCreated,
				Message: "its pods cannot be created: " + refusal,
				Remedy:  "Create what the pod needs first, or make room for it.",
			}
		}
	}
	return plain
}

var podReasons = []Reason{ReasonImagePull, ReasonUnschedulable, ReasonContainerBlocked, ReasonPodNotCreated}

func (w *work) podsOf(workload *unstructured.Unstructured) (pods []*unstructured.Unstructured, known bool) {
	if object.KeyOf(workload).IsPod() {
		return []*unstructured.Unstructured{workload}, true
	}
	selector := podSelectorOf(workload)
	if selector == nil {
		return nil, false
	}
	pods, err := w.listPods(workload.GetNamespace(), selector.String())
	return pods, err == nil
}

func obstacleOf(pod *unstructured.Unstructured) (why Diagnosis, blocked bool) {
	if c := condition(pod, "PodScheduled", "False"); object.String(c, "reason") == "Unschedulable" {
		return Diagnosis{
			Reason: ReasonUnschedulable, Message: joinNonEmpty(": ", "cannot be scheduled", object.String(c, "message")),
			Remedy: "Check its resource requests, node selector, tolerations and volumes.",
		}, true
	}
	for _, container := range containerStatusesOf(pod) {
		name, state := object.String(container, "name"), object.Map(container, "state", "waiting")
		reason, message := object.String(state, "reason"), object.String(state, "message")
		switch {
		case strings.Contains(reason, "Image"):
			return Diagnosis{
				Reason: ReasonImagePull, Message: joinNonEmpty(": ", "cannot pull the image of container "+name, reason, message),
				Remedy: "Check the image's name and tag, and the pull secrets.",
			}, true
		case strings.HasSuffix(reason, "Error") || strings.HasSuffix(reason, "BackOff"):
			return Diagnosis{
				Reason: ReasonContainerBlocked, Message: joinNonEmpty(": ", "cannot run container "+name, reason, message),
				Remedy: "See the pod's events and logs.",
			}, true
		}
	}
	return Diagnosis{}, false
}

func containerStatusesOf(pod *unstructured.Unstructured) []map[string]any {
	return slices.Concat(object.Maps(pod.Object, "status", "initContainerStatuses"), object.Maps(pod.Object, "status", "containerStatuses"))
}

// podRefusal finds why the server refuses a workload's pods. For a Job that is only in an Event.
func (w *work) podRefusal(workload *unstructured.Unstructured) string {
	if c := condition(workload, "ReplicaFailure", "True"); c != nil {
		return object.String(c, "message")
	}
	events, _ := w.listAfresh(ListOptions{
		APIVersion: "v1", Kind: "Event", Namespace: workload.GetNamespace(),
		FieldSelector: fields.OneTermEqualSelector("involvedObject.uid", string(workload.GetUID())).String(),
	})
	for _, event := range slices.Backward(events) {
		if object.String(event.Object, "reason") == "FailedCreate" {
			return object.String(event.Object, "message")
		}
	}
	return ""
}
