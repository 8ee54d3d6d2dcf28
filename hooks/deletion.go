package hooks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

const collectorRemedy = "Check kube-controller-manager's log: one unavailable APIService or conversion webhook can stop its garbage collector."

func isTerminating(live *unstructured.Unstructured) bool {
	return object.Field(live.Object, "metadata", "deletionTimestamp") != nil
}

func (m Machine) mayDestroy(live *unstructured.Unstructured) bool {
	return m.Policy.DeleteProtected || object.AllowsDelete(live)
}

func protected(ref Ref, message string) Diagnosis {
	return Diagnosis{
		Object: ref, Reason: ReasonProtected, Message: message,
		Remedy: "To delete it anyway, annotate it with " + object.AllowDeleteAnnotation + `: "true", or allow deleting protected objects.`,
	}
}

// remove deletes live, exactly as it was read, and is finished once it is gone.
func (w *work) remove(ref Ref, live *unstructured.Unstructured) result {
	finalizers := live.GetFinalizers()
	orphans := slices.Contains(finalizers, metav1.FinalizerOrphanDependents)
	inForeground := slices.Contains(finalizers, metav1.FinalizerDeleteDependents)
	// During a pod's grace period the server ignores another delete.
	grace, _ := object.Int(live.Object, "metadata", "deletionGracePeriodSeconds")
	if isTerminating(live) && (orphans || !inForeground || grace > 0) {
		return stillThere(ref, live)
	}
	opts := DeleteOptions{UID: live.GetUID(), ResourceVersion: live.GetResourceVersion(), Propagation: metav1.DeletePropagationBackground}
	if inForeground && len(finalizers) == 1 {
		// The server answers Conflict to any version when the delete itself drops the last finalizer.
		opts.ResourceVersion = ""
	}
	if orphans {
		// A background delete would strip the finalizer and take the dependents that it is there to save.
		opts.Propagation = metav1.DeletePropagationOrphan
	} else if r := w.checkDependents(ref, live); r.kind != finished {
		return r
	}
	if err := w.Deleter.Delete(w.ctx, ref, opts); apierrors.IsNotFound(err) {
		return result{}
	} else if err != nil {
		return fromError(ref, "delete", w.doubted(err))
	}
	w.emit(Event{Type: EventDeleted, Object: ref, UID: opts.UID})
	if isTerminating(live) && w.collectorIsLate(live) {
		w.warn(Diagnosis{
			Object: ref, Reason: ReasonCollectorStalled, Remedy: collectorRemedy,
			Message: "it was held by the foregroundDeletion finalizer, so the garbage collector seems stalled; a background delete lifted that",
		})
	}
	// The server removes anything else before it answers.
	if key := ref.key(); len(finalizers) == 0 && !key.IsPod() && !key.IsNamespace() && !key.IsCRD() {
		return result{}
	}
	switch rest, err := w.find(ref); {
	case err != nil:
		return fromError(ref, "read", err)
	case rest == nil || rest.GetUID() != opts.UID:
		return result{}
	default:
		return stillThere(ref, rest)
	}
}

// collectorIsLate reports whether a working collector would have lifted
// foregroundDeletion by now. It is briefly on every Job that expires, and stays
// on a controller of pods until those have stopped.
func (s *step) collectorIsLate(live *unstructured.Unstructured) bool {
	_, expires := object.ExpiresAfter(live)
	stopsPods := podSpecOf(live) != nil && !isWorkload(object.KeyOf(live))
	if !expires && !stopsPods {
		return true
	}
	grace, _ := object.Int(podSpecOf(live), "terminationGracePeriodSeconds")
	deleted := live.GetDeletionTimestamp()
	return deleted == nil || s.now.Sub(deleted.Time) >= collectorDelay+time.Duration(grace)*time.Second
}

// stillThere explains the wait for a deleted object to go.
func stillThere(ref Ref, live *unstructured.Unstructured) result {
	why := Diagnosis{Object: ref, Reason: ReasonTerminating, Message: "it is being deleted", Remedy: "See its status and events."}
	var names []string
	for _, name := range live.GetFinalizers() {
		finalizer := Finalizer{Name: name, Manager: managerOfFinalizer(live, name)}
		why.Finalizers = append(why.Finalizers, finalizer)
		if finalizer.Manager != "" {
			name += " (set by " + finalizer.Manager + ")"
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		why.Reason, why.Message = ReasonFinalizer, "its deletion is held by the finalizer "+strings.Join(names, ", ")
		why.Remedy = "Make sure that the finalizer's controller is running; if that is gone for good, remove the finalizer by hand. Then retry."
	}
	if len(why.Finalizers) == 1 {
		// Removing one of Kubernetes' own would defeat what it guards.
		switch why.Finalizers[0].Name {
		case "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection":
			why.Remedy = "It goes once no pod or claim uses it."
		case "customresourcecleanup.apiextensions.k8s.io":
			why.Remedy = "It goes once its custom resources have."
		}
	}
	if slices.Contains(live.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		why.Remedy = collectorRemedy + " Do not delete it again: that would delete its dependents too."
	}
	for _, kind := range []string{"NamespaceDeletionDiscoveryFailure", "NamespaceContentRemaining", "NamespaceFinalizersRemaining"} {
		if c := condition(live, kind, "True"); c != nil {
			why.Message += fmt.Sprintf("; %s", object.String(c, "message"))
		}
	}
	return result{kind: waiting, deleting: true, why: why}
}

func managerOfFinalizer(live *unstructured.Unstructured, name string) string {
	for _, entry := range object.Maps(live.Object, "metadata", "managedFields") {
		if object.Field(entry, "fieldsV1", "f:metadata", "f:finalizers", "v:"+strconv.Quote(name)) != nil {
			return object.String(entry, "manager")
		}
	}
	return ""
}
