package hooks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// pruneStage deletes kind after kind, and then waits for all of them to go.
func (s *step) pruneStage(st *stage) result {
	c := &s.state.Cursor
	var verdict result
	batch := c.Todo
	c.Todo = nil
	for started := s.now; len(batch) > 0 || c.Next < len(st.tasks); batch = nil {
		if len(batch) == 0 {
			if verdict.kind > waiting || s.now.Sub(started) > stepBudget || s.ctx.Err() != nil {
				return worse(verdict, result{kind: waiting})
			}
			batch = s.nextBatch(st)
		}
		for _, part := range s.aggregatesFirst(st, batch) {
			results := s.each(len(part), func(w *work, i int) result {
				return untilSettled(func() result { return w.prune(st.tasks[part[i]]) })
			})
			verdict = worse(verdict, s.settleBatch(part, results, s.Timeouts.Deletion))
		}
	}
	return verdict
}

// aggregatesFirst puts aggregated ClusterRoles before their parts. When a part
// goes, the controller applies the whole again, which re-creates one that has just gone.
func (s *step) aggregatesFirst(st *stage, batch []int) [][]int {
	if len(batch) < 2 || st.tasks[batch[0]].key.Kind != "ClusterRole" {
		return [][]int{batch}
	}
	aggregated := make([]bool, len(batch))
	parallel.Each(len(batch), s.Concurrency, func(i int) {
		// The prune itself reports a read that fails.
		live, _ := s.find(st.tasks[batch[i]].ref)
		aggregated[i] = live != nil && object.Map(live.Object, "aggregationRule") != nil
	})
	var first, rest []int
	for i, index := range batch {
		if aggregated[i] {
			first = append(first, index)
		} else {
			rest = append(rest, index)
		}
	}
	return [][]int{first, rest}
}

func (w *work) prune(t *task) result {
	ref := t.ref
	if t.after != nil {
		ref = w.state.Hooks[t.after.record].Object
	}
	live, err := w.find(ref)
	if err != nil {
		return fromError(ref, "read", err)
	}
	var r result
	if live != nil {
		if w.writtenByLaterRun(live) {
			return overtaken(ref, live)
		}
		if r = w.checkPrune(t, ref, live); r.kind == finished {
			r = w.remove(ref, live)
		}
	}
	if r.kind == finished && t.hook != nil && t.key.IsJob() {
		// Once the release is gone, nothing else would keep the next run from meeting this one's pods.
		r = w.awaitAbandonedPods(&HookState{Object: ref})
	}
	switch {
	case r.kind == finished:
		w.emit(Event{Type: EventPruned, Object: ref})
	case r.kind == failed && slices.Contains([]Reason{ReasonNotOwned, ReasonKept, ReasonProtected, ReasonInUse}, r.why.Reason):
		w.emit(Event{Type: EventSpared, Object: ref, UID: live.GetUID(), Diagnosis: &r.why})
		return result{}
	}
	return r
}

// checkPrune fails with the reason to spare live, if there is one.
func (w *work) checkPrune(t *task, ref Ref, live *unstructured.Unstructured) result {
	spare := func(reason Reason, message string) result {
		return failure(Diagnosis{Object: ref, Reason: reason, Message: message})
	}
	switch kept := w.keptBy(live, t.obj); {
	case !w.owns(live):
		return spare(ReasonNotOwned, "it does not carry this release's mark")
	case t.uid != "" && t.uid != live.GetUID():
		return spare(ReasonNotOwned, "someone else has re-created it")
	case kept != "":
		return spare(ReasonKept, "it is marked "+kept)
	case w.plan.operation != Delete && t.hook == nil && IsHook(live):
		return spare(ReasonKept, "it has become a hook")
	case object.HoldsData(live) && !w.mayDestroy(live):
		return failure(protected(ref, "it holds data"))
	case !t.isFoundation():
		return result{}
	}
	held, err := w.stayingIn(live)
	if err != nil {
		if r := fromError(ref, "list the content of", err); r.kind == retrying {
			return r
		}
		return spare(ReasonInUse, fmt.Sprintf("it may hold something kept, which could not be checked: %v", err))
	}
	if held != nil {
		return spare(ReasonInUse, fmt.Sprintf("it holds %s, which stays", held))
	}
	return result{}
}

// keptBy returns the annotation, on any of the versions of an object, that forbids removing it.
func (w *work) keptBy(versions ...*unstructured.Unstructured) string {
	options := []string{"Prune=false"}
	if w.plan.operation == Delete {
		options = []string{"Delete=false"}
	}
	if !w.Policy.DeleteConfirmed {
		options = append(options, "Prune=confirm")
		if w.plan.operation == Delete {
			options = append(options, "Delete=confirm")
		}
	}
	for _, obj := range versions {
		if object.IsKept(obj) {
			return object.ResourcePolicyAnnotation + ": keep"
		}
		for _, option := range options {
			if object.HasSyncOption(obj, option) {
				return option
			}
		}
	}
	return ""
}

// stayingIn returns an object that must stay and that deleting a Namespace or CRD would take.
func (w *work) stayingIn(container *unstructured.Unstructured) (*object.Key, error) {
	holds := func(key object.Key) bool { return key.Namespace == container.GetName() }
	kinds := slices.Concat(protectedKinds[:1], commonlyOwnedKinds)
	namespace := container.GetName()
	if object.KeyOf(container).IsCRD() {
		holds = func(key object.Key) bool { return key.GroupKind() == object.DefinedKind(container) }
		kinds, namespace = []searchedKind{definedKindOf(container)}, ""
	}
	staying := slices.Clone(w.plan.wanted)
	for _, spared := range w.state.Spared {
		staying = append(staying, spared.Object.key())
	}
	if i := slices.IndexFunc(staying, holds); i >= 0 {
		return &staying[i], nil
	}
	if _, can := w.Getter.(Lister); !can {
		w.warn(Diagnosis{Object: RefOf(container), Reason: ReasonNotChecked, Message: "its content was not searched for kept objects: " + errNoLister.Error()})
		return nil, nil
	}
	for _, kind := range kinds {
		content, err := w.list(ListOptions{APIVersion: kind.apiVersion, Kind: kind.kind, Namespace: namespace, MetadataOnly: true})
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, obj := range content {
			// Dependents inherit annotations, but go with their owner in any case.
			anotherRelease := object.Annotation(obj, object.OwnerAnnotation) != "" && !w.owns(obj)
			if len(obj.GetOwnerReferences()) == 0 && (anotherRelease || w.keptBy(obj) != "") {
				key := object.KeyOf(withType(obj, kind))
				return &key, nil
			}
		}
	}
	return nil, nil
}
