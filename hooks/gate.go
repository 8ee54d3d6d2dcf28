package hooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// canGate is false for a Job that its manifest suspends, which is for someone
// else to start, and for a Pod bound to a node, which may have no gate.
func canGate(obj *unstructured.Unstructured) bool {
	if object.KeyOf(obj).IsPod() {
		return object.String(obj.Object, "spec", "nodeName") == ""
	}
	return !object.Bool(obj.Object, "spec", "suspend")
}

func isGated(live *unstructured.Unstructured) bool {
	return object.Annotation(live, object.GatedAnnotation) != ""
}

// gated returns a Job or Pod that can neither start nor expire.
func gated(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj = unexpiring(obj)
	if !canGate(obj) {
		return obj
	}
	obj = object.With(obj, "true", "metadata", "annotations", object.GatedAnnotation)
	if object.KeyOf(obj).IsJob() {
		return object.With(obj, true, "spec", "suspend")
	}
	gates, _ := object.Field(obj.Object, "spec", "schedulingGates").([]any)
	return object.With(obj, append(slices.Clone(gates), map[string]any{"name": object.GatedAnnotation}), "spec", "schedulingGates")
}

func unexpiring(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if _, expires := object.ExpiresAfter(obj); expires {
		return object.With(obj, nil, "spec", "ttlSecondsAfterFinished")
	}
	return obj
}

// startPatch lifts our gate and nobody else's. A late start holds only for the
// version read, since by now a Job may have been started and then suspended by
// someone else. A prompt one would lose to the Job controller's first status.
func startPatch(live *unstructured.Unstructured, late bool) map[string]any {
	isJob := object.KeyOf(live).IsJob()
	metadata := map[string]any{"annotations": map[string]any{object.GatedAnnotation: nil}}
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
