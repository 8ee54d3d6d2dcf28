package hooks

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// A working collector has begun to delete a Job's pods well within this time.
const collectorDelay = 10 * time.Second

func podSelectorOf(workload *unstructured.Unstructured) labels.Selector {
	var parsed metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(workload.Object, "spec", "selector"), &parsed); err != nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&parsed)
	if err != nil || selector.Empty() {
		return nil
	}
	return selector
}

func (s *step) listPods(namespace, selector string) ([]*unstructured.Unstructured, error) {
	return s.listAfresh(ListOptions{APIVersion: "v1", Kind: "Pod", Namespace: namespace, LabelSelector: selector})
}

// livePods returns the unfinished pods of every Job that has borne h's name.
// Being unable to look deserves a warning only if such a Job is known to have run.
func (w *work) livePods(h *HookState, hasRun bool) ([]*unstructured.Unstructured, result) {
	if !h.Object.key().IsJob() {
		return nil, result{}
	}
	pods, err := w.listPods(h.Object.Namespace, h.podSelector())
	if apierr.IsPassing(err) {
		return nil, fromError(h.Object, "list the pods of", err)
	}
	if err != nil && hasRun {
		w.warn(Diagnosis{
			Object: h.Object, Reason: ReasonNotChecked, Remedy: "Allow listing pods.",
			Message: fmt.Sprintf("whether its earlier pods had ended was not checked: %v", err),
		})
	}
	return slices.DeleteFunc(pods, func(pod *unstructured.Unstructured) bool {
		phase := object.String(pod.Object, "status", "phase")
		return phase == "Succeeded" || phase == "Failed"
	}), result{}
}

// awaitOldPods keeps two runs of one hook from overlapping.
func (w *work) awaitOldPods(h *HookState, hasRun bool) result {
	pods, r := w.livePods(h, hasRun)
	if len(pods) == 0 {
		return r
	}
	return w.podsRemain(h, pods[0], h.Cursor.Since.Time)
}

// awaitAbandonedPods waits for the pods of a Job that is gone before its end.
// Pods that were orphaned will not be stopped, so they are not waited for.
func (w *work) awaitAbandonedPods(h *HookState) result {
	pods, r := w.livePods(h, true)
	if r.kind != finished {
		return r
	}
	for _, pod := range pods {
		if isTerminating(pod) || len(pod.GetOwnerReferences()) > 0 {
			return w.podsRemain(h, pod, w.state.Cursor.Since.Time)
		}
	}
	h.Cursor.Alive = len(pods) > 0
	return result{}
}

func (w *work) podsRemain(h *HookState, pod *unstructured.Unstructured, since time.Time) result {
	why := Diagnosis{
		Object: h.Object, Reason: ReasonOldPodsRunning,
		Message: fmt.Sprintf("%s, of a Job that was deleted, has not ended", RefOf(pod)),
		Remedy:  "Let the pod end or delete it, then retry.",
	}
	if !isTerminating(pod) && len(pod.GetOwnerReferences()) > 0 && !since.IsZero() && w.now.Sub(since) >= collectorDelay {
		why.Reason, why.Message = ReasonCollectorStalled, why.Message+", and the garbage collector seems stalled"
		why.Remedy += " " + collectorRemedy
	}
	return result{kind: waiting, deleting: true, why: why}
}
