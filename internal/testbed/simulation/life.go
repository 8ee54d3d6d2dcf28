package simulation

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// life is the ground truth about one object, from its creation on.
type life struct {
	// id is the object's item, or its own name if it has none.
	id
	ref  hooks.Ref
	uid  types.UID
	obj  *unstructured.Unstructured
	gone bool

	// slot is what the engine last wrote it for; nil if the engine never did.
	slot *slot
	// job is the Job that made this pod.
	job *life
	// stray says that a driver created it after its state had been replaced.
	stray bool
	// creator is the driver that made it, until that driver saves its step.
	creator *conduct
	// released says that it was spared when its release was deleted.
	released bool
	// restored says that it came from a backup, and showsRestore that the record then held a UID to compare its own with.
	restored, showsRestore bool
	// disturbed says that someone other than the engine deleted it, its pod or its container.
	disturbed bool
	// presumed says that an ordinary Job's run succeeded without waiting for it, and seenFailed that a saved step found it failed.
	presumed, seenFailed bool
	// paused says that someone else suspended or resumed it.
	paused            bool
	succeeded, failed bool
}

func (l *life) String() string { return l.ref.String() }

func (l *life) isTerminating() bool {
	return object.Field(l.obj.Object, "metadata", "deletionTimestamp") != nil
}

func (l *life) isPresent() bool { return l != nil && !l.gone && !l.isTerminating() }

func (l *life) isOurs() bool {
	return object.Annotation(l.obj, object.OwnerAnnotation) == owner.String()
}

func (l *life) isKept() bool { return l.obj.GetAnnotations()["helm.sh/resource-policy"] != "" }

func (l *life) hasFinalizer(name string) bool { return slices.Contains(l.obj.GetFinalizers(), name) }

func (l *life) carries(it *item) bool {
	return l.isPresent() && l.slot != nil && object.Annotation(l.obj, versionAnnotation) == strconv.Itoa(it.version)
}

func (l *life) holds(condition string) bool {
	return slices.ContainsFunc(object.Maps(l.obj.Object, "status", "conditions"), func(c fields) bool {
		return c["type"] == condition && c["status"] == "True"
	})
}

func (l *life) phase() string { return object.String(l.obj.Object, "status", "phase") }

func (l *life) isObserved() bool {
	observed, _ := object.Int(l.obj.Object, "status", "observedGeneration")
	return observed == l.obj.GetGeneration()
}

// isHealthy knows only the statuses that the in-memory cluster writes.
func (l *life) isHealthy() bool {
	if !l.isPresent() {
		return false
	}
	switch l.kind {
	case "Job":
		return l.succeeded
	case "Deployment":
		return l.isObserved() && l.holds("Available")
	case "Widget":
		return l.isObserved() && l.holds("Ready")
	case "PersistentVolumeClaim":
		return l.phase() == "Bound"
	case "CustomResourceDefinition":
		return l.holds("Established")
	}
	return true
}

// hasFailedForGood reports a failure that no waiting can change.
func (l *life) hasFailedForGood() bool {
	if l.kind == "Deployment" {
		return l.isObserved() && !l.holds("Progressing")
	}
	return l.failed || l.isObserved() && l.holds("Stalled")
}

// mayRun reports a Job that is not suspended or a Pod without a gate.
func mayRun(obj *unstructured.Unstructured) bool {
	return obj != nil && !object.Bool(obj.Object, "spec", "suspend") && len(object.Maps(obj.Object, "spec", "schedulingGates")) == 0
}

func (l *life) isLivePod() bool {
	return l.kind == "Pod" && !l.gone && mayRun(l.obj) && l.phase() != "Succeeded" && l.phase() != "Failed"
}

// workload returns the Job of a pod, or the pod itself.
func (l *life) workload() *life { return cmp.Or(l.job, l) }

func (l *life) isServed() bool { return l != nil && l.isHealthy() }

// lastingFinalizers leaves out those that the server itself sets or drops on a delete.
func lastingFinalizers(obj *unstructured.Unstructured) []string {
	return slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool {
		return name == "foregroundDeletion" || name == "customresourcecleanup.apiextensions.k8s.io"
	})
}
