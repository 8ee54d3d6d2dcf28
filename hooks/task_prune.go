package hooks

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// pruneTask removes one object from the release, unless it must be spared.
type pruneTask struct {
	run *situation
	*task
}

func (t pruneTask) decide(w writer) result {
	ref := t.ref
	if t.after != nil {
		ref = t.run.state.Hooks[t.after.record].Object
	}
	live, r := w.find(ref)
	if live != nil {
		if t.run.mark(0).IsOvertaken(live) {
			return overtaken(ref, live)
		}
		if r = t.check(w.reader, ref, live); r.finished() {
			r = w.remove(t.run, ref, live)
		}
	}
	if r.finished() && t.hook != nil && t.key.IsJob() {
		// Once the release is gone, nothing else would keep the next run from meeting this one's pods.
		r, _ = awaitAbandonedPods(w.reader, t.run, &HookState{Object: ref})
	}
	switch {
	case r.finished():
		w.emit(Event{Type: EventPruned, Object: ref})
	case spares(r):
		if res := t.dropOwnerRef(w, ref, live); !res.finished() {
			return res
		}
		w.emit(Event{Type: EventSpared, Object: ref, UID: live.GetUID(), Diagnosis: &r.why})
		return result{}
	}
	return r
}

// preview makes the checks of decide, and stops short of the delete.
func (t pruneTask) preview(r *reader) result {
	live, res := r.find(t.ref)
	if live != nil {
		if res = t.check(r, t.ref, live); res.finished() {
			res = judgeRemoval(r, t.run, t.ref, live, r.ask(call{question: about(verbCheckRemoval, t.ref, live), live: live}))
		}
	}
	res.object = live
	return res
}

// spares tells a reason to leave an object in place from a failure to remove it.
func spares(r result) bool {
	return r.kind == failed && slices.Contains([]Reason{ReasonNotOwned, ReasonKept, ReasonProtected, ReasonInUse}, r.why.Reason)
}

// check fails with the reason to spare live, if there is one.
func (t pruneTask) check(r *reader, ref Ref, live *unstructured.Unstructured) result {
	teardown := t.run.plan.operation == Delete
	objection := t.objection(live)
	becameHook := !teardown && t.hook == nil && IsHook(live)
	if becameHook && (objection == nil || objection.Reason == ownership.Protected) {
		objection = &ownership.Objection{Reason: ownership.Kept, Message: "it has become a hook"}
	}
	if objection != nil {
		return objected(ref, objection)
	}
	res := t.checkUsers(r, ref, live)
	if res.finished() && t.isFoundation() {
		res = t.checkContent(r, ref, live)
	}
	if res.finished() && t.target.SpareReason != "" {
		return failure(Diagnosis{Object: ref, Reason: ReasonKept, Message: t.target.SpareReason})
	}
	return res
}

// checkContent fails if deleting a Namespace or CRD would take along what must stay.
func (t pruneTask) checkContent(r *reader, ref Ref, live *unstructured.Unstructured) result {
	switch staying, err := t.stayingIn(r, live); {
	case errors.Is(err, cluster.ErrNoLister):
		r.warn(Diagnosis{Object: ref, Reason: ReasonNotChecked, Message: "its content was not searched for kept objects: " + err.Error()})
	case err != nil:
		if res := fromError(ref, "list the content of", err); res.kind != failed {
			return res
		}
		return failure(Diagnosis{Object: ref, Reason: ReasonInUse, Message: fmt.Sprintf("it may hold something kept, which could not be checked: %v", err)})
	case staying != "":
		return inUse(ref, "it holds "+staying)
	}
	return result{}
}

func (t pruneTask) objection(live *unstructured.Unstructured) *ownership.Objection {
	prune := ownership.Prune{Teardown: t.run.plan.operation == Delete, UID: t.target.UID, Manifest: t.obj, FormerMarks: t.target.FormerMarks}
	return t.run.rules.ObjectionToPruning(live, prune)
}

func inUse(ref Ref, message string) result {
	return failure(Diagnosis{Object: ref, Reason: ReasonInUse, Message: message})
}

// stayingIn describes an object that must stay and that deleting a Namespace or CRD would take, or returns "".
func (t pruneTask) stayingIn(r *reader, container *unstructured.Unstructured) (string, error) {
	namespace, kinds := container.GetName(), append([]cluster.Kind{cluster.Claims}, cluster.CommonKinds...)
	holds := func(key object.Key) bool { return key.Namespace == namespace }
	if t.key.IsCRD() {
		namespace, kinds = "", []cluster.Kind{cluster.KindDefinedBy(container)}
		holds = func(key object.Key) bool { return key.GroupKind() == object.DefinedKind(container) }
	}
	staying := slices.Clone(t.run.plan.wanted)
	for _, spared := range t.run.state.Spared {
		staying = append(staying, spared.Object.key())
	}
	if i := slices.IndexFunc(staying, holds); i >= 0 {
		return staying[i].String() + ", which stays", nil
	}
	for _, kind := range kinds {
		content, err := r.list(verbListOnce, kind.Metadata(namespace))
		if err != nil && !meta.IsNoMatchError(err) {
			return "", err
		}
		for _, obj := range content {
			stays := t.run.rules.IsAnothers(obj) || t.run.rules.KeptBy(t.run.plan.operation == Delete, obj) != ""
			// Dependents inherit annotations, but go with their owner in any case.
			if stays && len(obj.GetOwnerReferences()) == 0 {
				return object.KeyOf(kind.Typed(obj)).String() + ", which stays", nil
			}
			// Nothing tells whether the operator is still running, and a CRD's deletion cannot be taken back.
			if finalizer := ownership.OperatorFinalizer(obj); finalizer != "" && t.key.IsCRD() && !object.IsTerminating(container) {
				return fmt.Sprintf("%s, whose finalizer %s needs its operator; delete that first, while the operator runs",
					object.KeyOf(kind.Typed(obj)), finalizer), nil
			}
		}
	}
	return "", nil
}

// retractTask takes back an object that a step created before it lost the race
// to save its state. Its result holds the object if that must be spared.
type retractTask struct {
	run     *situation
	created Event
}

func (t retractTask) decide(w writer) result {
	ref := t.created.Object
	live, r := w.find(ref)
	if live == nil || live.GetUID() != t.created.UID || t.run.mark(0).RunOrder(live) != ownership.Same || t.run.mark(0).IsOvertaken(live) {
		return r
	}
	if r = objected(ref, t.run.rules.ObjectionToRetracting(live)); r.finished() {
		r = w.remove(t.run, ref, live)
	}
	r.object = live
	return r
}
