package hooks

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// checkUsers fails if an object that stays depends on live, or has become its controller.
func (t pruneTask) checkUsers(r *reader, ref Ref, live *unstructured.Unstructured) result {
	if object.IsTerminating(live) {
		return result{}
	}
	if t.neededBy != nil {
		return inUse(ref, fmt.Sprintf("%s, which stays, depends on it", t.neededBy.ref))
	}
	for _, dependent := range t.dependents {
		if t.run.hasSpared(dependent.key) {
			return inUse(ref, fmt.Sprintf("%s, which stays, depends on it", dependent.ref))
		}
	}
	owner := ownership.LaterController(live, t.obj, t.run.fieldManager)
	if owner == nil {
		return result{}
	}
	controller := Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: live.GetNamespace(), Name: owner.Name}
	switch stays, res := t.controllerStays(r, controller, owner); {
	case res.kind == failed:
		return inUse(ref, fmt.Sprintf("%s has become its controller, and could not be checked: %s", controller, res.why.Message))
	case stays:
		return inUse(ref, fmt.Sprintf("%s, which stays, has become its controller", controller))
	default:
		return res
	}
}

func (t pruneTask) controllerStays(r *reader, ref Ref, owner *metav1.OwnerReference) (bool, result) {
	live, res := r.find(ref)
	if live == nil || live.GetUID() != owner.UID || object.IsTerminating(live) {
		return false, res
	}
	key := object.KeyOf(live)
	for _, st := range t.run.plan.stages {
		if i := slices.IndexFunc(st.tasks, func(t *task) bool { return st.action == ActionPrune && t.key == key }); i >= 0 {
			prune := pruneTask{t.run, st.tasks[i]}
			return t.run.hasSpared(key) || prune.neededBy != nil || prune.objection(live) != nil, res
		}
	}
	return true, res
}

func (s *situation) hasSpared(key object.Key) bool {
	return slices.ContainsFunc(s.state.Spared, func(spared Diagnosis) bool { return spared.Object.key() == key })
}

// dropOwnerRef takes the reference to the host's resource off an object that stays.
func (t pruneTask) dropOwnerRef(w writer, ref Ref, live *unstructured.Unstructured) result {
	references, _ := object.Field(live.Object, "metadata", "ownerReferences").([]any)
	rest := slices.DeleteFunc(slices.Clone(references), func(reference any) bool {
		fields, _ := reference.(map[string]any)
		return object.String(fields, "uid") == string(t.run.dropOwnerRef)
	})
	if t.run.dropOwnerRef == "" || len(rest) == len(references) {
		return result{}
	}
	_, err := w.patchAsRead(ref, live, map[string]any{"metadata": map[string]any{"ownerReferences": rest}})
	return fromError(ref, "take the owner reference off", err)
}
