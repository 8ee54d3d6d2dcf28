package hooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// A hook Job is created suspended, and a hook Pod with a scheduling gate. Only a
// step whose saved state holds the UID starts it, so it starts at most once.

// canStartLater is false for a Job that its manifest suspends, which is for someone else
// to start, for a Pod bound to a node, which may have no scheduling gate, and on request.
func canStartLater(obj *unstructured.Unstructured) bool {
	switch {
	case object.Lists(obj, object.StartAtOnceAnnotation, "true"):
		return false
	case object.KeyOf(obj).IsPod():
		return !isBoundToNode(obj)
	}
	return !object.Bool(obj.Object, "spec", "suspend")
}

func isBoundToNode(pod *unstructured.Unstructured) bool {
	return object.String(pod.Object, "spec", "nodeName") != ""
}

// awaitsStart reports a Job or Pod that has yet to get its [startPatch].
func awaitsStart(live *unstructured.Unstructured) bool {
	return object.Annotation(live, object.GatedAnnotation) != ""
}

// isUnstarted reports a Job or Pod that has not begun to run. A queue may start a Job before Keelson would have.
func isUnstarted(live *unstructured.Unstructured) bool {
	return awaitsStart(live) && (object.QueueOf(live) == "" || object.Bool(live.Object, "spec", "suspend"))
}

// unstarted returns a Job or Pod that cannot start.
func unstarted(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if !canStartLater(obj) {
		return obj
	}
	obj = object.With(obj, "true", "metadata", "annotations", object.GatedAnnotation)
	if object.KeyOf(obj).IsJob() {
		return object.With(obj, true, "spec", "suspend")
	}
	gates, _ := object.Field(obj.Object, "spec", "schedulingGates").([]any)
	return object.With(obj, append(slices.Clone(gates), map[string]any{"name": object.GatedAnnotation}), "spec", "schedulingGates")
}

// withWayOut tells the author of a hook that admission has denied how to do without the late start.
func withWayOut(r result, manifest *unstructured.Unstructured, err error) result {
	if apierr.IsDenied(err) && canStartLater(manifest) {
		r.why.Remedy = "Keelson creates a hook Job suspended, and a hook Pod with a scheduling gate, and then starts it. " +
			"If that is what admission refuses, annotate the hook with " + object.StartAtOnceAnnotation + `: "true".`
	}
	return r
}

// startPatch resumes a Job, or removes our scheduling gate from a Pod.
//
// A late start is guarded by the version that was read, since by now the Job may
// have been started and then suspended by someone else. A prompt start is not,
// because it would conflict with the Job controller's first status.
func startPatch(live *unstructured.Unstructured, late bool) map[string]any {
	isJob := object.KeyOf(live).IsJob()
	metadata := map[string]any{"annotations": map[string]any{object.GatedAnnotation: nil}}
	if object.QueueOf(live) != "" {
		// The queue would suspend a Job that runs before it is admitted, and its pod would run twice.
		return map[string]any{"metadata": metadata}
	}
	// A merge patch replaces a Pod's whole list of gates, so that must always be the one read.
	if late || !isJob {
		metadata["resourceVersion"] = live.GetResourceVersion()
	}
	if isJob {
		return map[string]any{"metadata": metadata, "spec": map[string]any{"suspend": false}}
	}
	gates := slices.DeleteFunc(object.Maps(live.Object, "spec", "schedulingGates"), func(gate map[string]any) bool {
		return object.String(gate, "name") == object.GatedAnnotation
	})
	return map[string]any{"metadata": metadata, "spec": map[string]any{"schedulingGates": gates}}
}
