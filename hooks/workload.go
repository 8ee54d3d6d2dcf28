package hooks

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// createWorkload makes way for a hook Job or Pod and creates it unable to run.
// Only a later step, from a state that holds its UID, starts it.
func (w *work) createWorkload(t *task, h *HookState) result {
	if r, succeeded := w.settlePredecessor(h); succeeded || r.kind != finished {
		return r
	}
	live, err := w.get(h.Object)
	if err != nil {
		return fromError(h.Object, "read", err)
	}
	if live != nil {
		switch order := w.writtenAt(live, t.stage); {
		case order > 0:
			return overtaken(h.Object, live)
		case order == 0 && (!isTerminating(live) || !isGated(live)):
			return w.createdWorkload(h, live)
		}
		if r := w.removeLeftover(h, live); r.kind != finished {
			return r
		}
	}
	if r := w.awaitOldPods(h, live != nil || h.Status == HookReplacing); r.kind != finished {
		return r
	}
	stored, err := answered(w.Applier.Create(w.ctx, gated(w.marked(t.obj, h.Object, t.stage)), CreateOptions{FieldManager: w.FieldManager}))
	if err != nil {
		r := w.fromWriteError(t, h.Object, w.doubted(err), nil)
		if r.kind == raced {
			// The leftover outlived its delete, held by its grace period or a new finalizer.
			h.moveTo(HookReplacing)
		}
		return r
	}
	w.emit(Event{Type: EventCreated, Object: h.Object, UID: stored.GetUID()})
	return w.createdWorkload(h, stored)
}

func (w *work) createdWorkload(h *HookState, stored *unstructured.Unstructured) result {
	h.UID, h.Cursor.Previous = stored.GetUID(), predecessor{}
	h.moveTo(HookRunning)
	w.progressed = true
	if r := judgeWorkload(h, stored); r.kind != waiting {
		return r
	}
	w.wakeIn(atOnce)
	r := running(h.Object)
	r.unannounced = isGated(stored)
	return r
}

// settlePredecessor deals with the Job or Pod that an earlier run gave up on.
// If it has succeeded since, for this revision, it must not run again.
func (w *work) settlePredecessor(h *HookState) (r result, succeeded bool) {
	previous := h.Cursor.Previous
	if previous.UID == "" {
		return result{}, false
	}
	old := *h
	old.Object.Name = previous.Name
	live, err := w.find(old.Object)
	if err != nil {
		return fromError(old.Object, "read", err), false
	}
	present := live != nil && live.GetUID() == previous.UID
	if present && previous.Counts && judgeWorkload(&old, live).kind == finished {
		h.Object, h.UID, h.Reused, h.Cursor.Previous = old.Object, previous.UID, true, predecessor{}
		return result{}, true
	}
	if old.Object == h.Object {
		return result{}, false
	}
	if present && judgeWorkload(&old, live).kind == waiting {
		if r := w.remove(old.Object, live); r.kind != finished {
			return r, false
		}
	}
	return w.awaitOldPods(&old, true), false
}

func (w *work) removeLeftover(h *HookState, live *unstructured.Unstructured) result {
	if rival := w.rival(live); rival != "" {
		return ownedByRival(h.Object, rival)
	}
	adoptable := w.Policy.Adopt && judgeWorkload(h, live).kind != waiting
	if !h.Cursor.Hook.DeleteBeforeCreation && !w.owns(live) && !adoptable && !isTerminating(live) {
		return failure(Diagnosis{
			Object: h.Object, Reason: ReasonNotOwned,
			Message: "it exists, is not this release's, and the hook has no before-hook-creation policy",
			Remedy:  "Delete it, or add that policy to the hook.",
		})
	}
	cutShort := !isGated(live) && !isTerminating(live) && judgeWorkload(h, live).kind == waiting
	r := w.remove(h.Object, live)
	if cutShort && (r.kind == finished || r.kind == waiting) {
		w.warn(Diagnosis{Object: h.Object, Reason: ReasonOldPodsRunning, Message: "its earlier run had not ended, and was stopped to make way for this one"})
	}
	return r
}

// followWorkload starts a hook whose UID is saved, or reads its result.
func (w *work) followWorkload(h *HookState) result {
	live, err := w.incarnation(h.Object, h.UID)
	if err != nil {
		return fromError(h.Object, "read", err)
	}
	if live == nil || isGated(live) && isTerminating(live) {
		return vanished(h.Object)
	}
	if !isGated(live) {
		return w.observeWorkload(h, live)
	}
	if r := w.restoreSupporting(h); r.kind != finished {
		return r
	}
	late := w.now.Sub(h.Cursor.Since.Time) > time.Second
	if live, err = w.patch(h.Object, h.UID, startPatch(live, late)); err != nil {
		return fromError(h.Object, "start", err)
	}
	if live == nil {
		return vanished(h.Object)
	}
	w.progressed = true
	w.emit(Event{Type: EventHookStarted, Object: h.Object, UID: h.UID})
	// The wait has been in the state since the hook was created, and is announced only now.
	w.formerWaits = slices.DeleteFunc(slices.Clone(w.formerWaits), func(wait Diagnosis) bool { return wait.Object == h.Object })
	if late {
		// The time that it stood waiting for a driver is not the hook's.
		h.Cursor.Since = w.stamp()
	}
	return judgeWorkload(h, live)
}

func (w *work) observeWorkload(h *HookState, live *unstructured.Unstructured) result {
	r := judgeWorkload(h, live)
	if r.kind == waiting && r.why.Reason == ReasonHookRunning {
		r.why = w.explain(r.why, live, h.Cursor.Since.Time, w.timeoutOf(h))
	}
	return r
}

// judgeWorkload believes only a final condition or phase.
func judgeWorkload(h *HookState, live *unstructured.Unstructured) result {
	hookFailed := func(status map[string]any) result {
		return failure(Diagnosis{
			Object: h.Object, Reason: ReasonHookFailed,
			Message: joinNonEmpty(": ", "the hook failed", object.String(status, "reason"), object.String(status, "message")),
			Remedy:  "Fix the cause, then retry.",
		})
	}
	if h.Object.key().IsPod() {
		// Argo CD counts a pod that never ends as done once it is ready.
		policy := object.String(live.Object, "spec", "restartPolicy")
		endless := policy == "" || policy == "Always"
		serves := h.Cursor.Hook.Dialect == ArgoCD && endless && !isTerminating(live)
		switch phase := object.String(live.Object, "status", "phase"); {
		case phase == "Failed":
			return hookFailed(object.Map(live.Object, "status"))
		case phase == "Succeeded", serves && phase == "Running" && condition(live, "Ready", "True") != nil:
			return result{}
		case phase == "Running" && endless && h.Cursor.Hook.Dialect == Helm:
			return runningInVain(h.Object, "with restartPolicy Always it never ends", "Set its restartPolicy to Never.")
		}
		return running(h.Object)
	}
	switch {
	case condition(live, "Failed", "True") != nil:
		return hookFailed(condition(live, "Failed", "True"))
	case condition(live, "Complete", "True") != nil:
		return result{}
	case isTerminating(live):
		return vanished(h.Object)
	case object.Bool(live.Object, "spec", "suspend") && !isGated(live):
		return result{kind: waiting, watchable: true, why: Diagnosis{
			Object: h.Object, Reason: ReasonHookSuspended, Message: "the Job is suspended", Remedy: "Set its spec.suspend to false.",
		}}
	}
	if failures, _ := object.Int(live.Object, "status", "failed"); failures > 0 {
		return runningInVain(h.Object, fmt.Sprintf("%d of its pods failed", failures), "Fix the cause; the Job tries again up to its backoffLimit.")
	}
	return running(h.Object)
}

// runningInVain is the wait for a hook that more time is unlikely to help.
func runningInVain(ref Ref, cause, remedy string) result {
	r := running(ref)
	r.why.Message, r.why.Remedy = r.why.Message+", but "+cause, remedy
	return r
}

func running(ref Ref) result {
	return result{kind: waiting, watchable: true, why: Diagnosis{
		Object: ref, Reason: ReasonHookRunning, Message: "the hook is running",
		Remedy: "If it needs longer, raise " + object.HookTimeoutAnnotation + ".",
	}}
}

func vanished(ref Ref) result {
	return failure(Diagnosis{
		Object: ref, Reason: ReasonVanished, Message: "someone else deleted it before its result was seen",
		Remedy: "Check whether its work was done, then retry.",
	})
}

func condition(obj *unstructured.Unstructured, kind, status string) map[string]any {
	for _, c := range object.Maps(obj.Object, "status", "conditions") {
		if object.String(c, "type") == kind && object.String(c, "status") == status {
			return c
		}
	}
	return nil
}

func joinNonEmpty(separator, first string, rest ...string) string {
	for _, part := range rest {
		if part != "" {
			first += separator + part
		}
	}
	return first
}
