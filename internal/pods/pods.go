// Package pods tells from a workload's pods and events why it is not well. It makes no call.
package pods

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Selector returns a workload's spec.selector as text, or "" if it would select every pod.
func Selector(workload *unstructured.Unstructured) string {
	var parsed metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(workload.Object, "spec", "selector"), &parsed); err != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&parsed)
	if err != nil {
		return ""
	}
	return selector.String()
}

// HasEnded reports whether none of a pod's containers will run again.
func HasEnded(pod *unstructured.Unstructured) bool {
	return phaseOf(pod) == "Succeeded" || phaseOf(pod) == "Failed"
}

// Witness returns the pod that best shows how a Job ended, or nil. That is its newest pod.
// But if the Job has not succeeded and that pod is not running, it is the newest that failed, if any did.
func Witness(listed []*unstructured.Unstructured, job types.UID, succeeded bool) *unstructured.Unstructured {
	owned := filter(listed, func(pod *unstructured.Unstructured) bool { return isOwnedBy(pod, job) })
	// A Job that fails stops the pods that still run, and those are not its cause.
	failed := filter(owned, hasFailed)
	last := newest(owned)
	if !succeeded && len(failed) > 0 && (phaseOf(last) != "Running" || object.IsTerminating(last)) {
		return newest(failed)
	}
	return last
}

// Describe follows a summary with those of a status's details that are set.
func Describe(summary string, details ...string) string {
	for _, detail := range details {
		if detail != "" {
			summary += ": " + detail
		}
	}
	return summary
}

func phaseOf(pod *unstructured.Unstructured) string {
	return object.String(pod.Object, "status", "phase")
}

// hasFailed leaves out a pod that is being deleted, since the deletion may be what failed it.
func hasFailed(pod *unstructured.Unstructured) bool {
	return phaseOf(pod) == "Failed" && !object.IsTerminating(pod)
}

func isReady(pod *unstructured.Unstructured) bool {
	return object.Condition(pod, "Ready", "True") != nil
}

func isOwnedBy(obj *unstructured.Unstructured, owner types.UID) bool {
	return slices.ContainsFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner })
}

func labelOf(pod *unstructured.Unstructured, key string) string {
	return object.String(pod.Object, "metadata", "labels", key)
}

func nameOf(pod *unstructured.Unstructured) string {
	return object.Describe("Pod", pod.GetNamespace(), pod.GetName())
}

func count(content map[string]any, path ...string) int64 {
	number, _ := object.Int(content, path...)
	return number
}

func newest(pods []*unstructured.Unstructured) (last *unstructured.Unstructured) {
	for _, pod := range pods {
		if last == nil || !pod.GetCreationTimestamp().Time.Before(last.GetCreationTimestamp().Time) {
			last = pod
		}
	}
	return last
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
