package hooks

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// workloadTask runs a hook Job or Pod. One step makes way for it and creates it
// unable to run. A later step, from a state that holds its UID, starts it.
type workloadTask struct {
	run *situation
	*task
}

func (t workloadTask) decide(w writer) result {
	h := &w.hook
	if h.Status != HookRunning {
		return t.create(w)
	}
	switch live, r := w.follow(h.Object, h.UID); {
	case !r.finished():
		return r
	case live == nil || isUnstarted(live) && object.IsTerminating(live):
		return vanished(h.Object)
	case awaitsStart(live) && !t.run.overdue:
		return t.start(w, live)
	default:
		return observeWorkload(w.reader, t.run, live)
	}
}

func (t workloadTask) create(w writer) result {
	h := &w.hook
	if r := t.settlePredecessor(w); h.Reused || !r.finished() {
		return r
	}
	if h.Status == HookPending && t.key.IsJob() {
		reads := []question{{verb: verbGet, ref: h.Object}, podsOf(h)}
		if t.run.expectsLeftover(h) && !t.run.rules.DeleteProtected {
			// The delete will look for claims that the leftover owns.
			reads = append(reads, question{verb: verbListOnce, list: cluster.Claims.Metadata(h.Object.Namespace)})
		}
		w.expect(reads...)
	}
	live, r := w.get(h.Object)
	if live != nil {
		switch t.run.mark(t.stage).StageOrder(live) {
		case ownership.Later:
			return overtaken(h.Object, live)
		case ownership.Same:
			// This stage created it, in a step that was not saved.
			if !object.IsTerminating(live) || !isUnstarted(live) {
				return t.created(h, live)
			}
		}
		r = t.removeLeftover(w, live)
	}
	if r.finished() {
		r = awaitOldPods(w.reader, t.run, h, live != nil || h.Status == HookReplacing)
	}
	if startsAtOnce := !canStartLater(t.obj) && !object.Bool(t.obj.Object, "spec", "suspend"); r.finished() && startsAtOnce {
		r = restoreSupporting(w, t.run)
	}
	if !r.finished() {
		return r
	}
	manifest := t.obj
	if inherited := object.InheritedLabels(manifest); len(inherited) > 0 {
		// The server would copy them, were it not for our own label.
		manifest = object.With(manifest, inherited, "metadata", "labels")
	}
	stored, err := storeHolding(w, about(verbCreate, h.Object, nil), unstarted(t.run.marked(t.task, manifest, h.Object)), nil, true)
	if err != nil {
		if r = fromWriteError(t.run, t.task, h.Object, err, nil); r.kind == raced {
			// The leftover outlived its delete, held by its grace period or a new finalizer.
			h.moveTo(HookReplacing)
		}
		return withWayOut(r, t.obj, err)
	}
	w.emit(Event{Type: EventCreated, Object: h.Object, UID: stored.GetUID()})
	if !awaitsStart(stored) && !object.Bool(stored.Object, "spec", "suspend") {
		w.emit(Event{Type: EventHookStarted, Object: h.Object, UID: stored.GetUID()})
	}
	return t.created(h, stored)
}

func (workloadTask) created(h *HookState, stored *unstructured.Unstructured) result {
	h.UID, h.Cursor.Previous = stored.GetUID(), predecessor{}
	h.moveTo(HookRunning)
	if r := judgeWorkload(h, stored); r.kind != waiting {
		return r
	}
	r := running(h.Object)
	r.again, r.unannounced = true, awaitsStart(stored)
	return r
}

// settlePredecessor deals with the Job or Pod that an earlier run gave up on.
// If that has succeeded since, for this revision, the hook reuses its success.
func (t workloadTask) settlePredecessor(w writer) result {
	h := &w.hook
	previous := h.Cursor.Previous
	if previous.UID == "" {
		return result{}
	}
	old := *h
	old.Object.Name = previous.Name
	live, r := w.find(old.Object)
	switch present := live != nil && live.GetUID() == previous.UID; {
	case present && previous.Counts && judgeWorkload(&old, live).finished():
		h.Object, h.UID, h.Reused, h.Cursor.Previous = old.Object, previous.UID, true, predecessor{}
		return result{}
	case old.Object == h.Object:
		// Under the same name it is a leftover like any other.
		return r
	case present && isUnfinished(&old, live):
		r = w.remove(t.run, old.Object, live)
	}
	if !r.finished() {
		return r
	}
	return awaitOldPods(w.reader, t.run, &old, true)
}

func (t workloadTask) removeLeftover(w writer, live *unstructured.Unstructured) result {
	h, rules := &w.hook, t.run.rules
	if r := objected(h.Object, rules.ObjectionToWriting(live)); !r.finished() {
		return r
	}
	adoptable := rules.Adopt && !isUnfinished(h, live)
	if !h.Cursor.Hook.DeleteBeforeCreation && !rules.Owns(live) && !adoptable && !object.IsTerminating(live) {
		return failure(Diagnosis{
			Object: h.Object, Reason: ReasonNotOwned,
			Message: "it exists, is not this release's, and the hook has no before-hook-creation policy",
			Remedy:  "Delete it, or add that policy to the hook.",
		})
	}
	cutShort := !isUnstarted(live) && !object.IsTerminating(live) && isUnfinished(h, live)
	r := w.remove(t.run, h.Object, live)
	if cutShort && (r.finished() || r.kind == waiting) {
		w.warn(Diagnosis{Object: h.Object, Reason: ReasonOldPodsRunning, Message: "its earlier run had not ended, and was stopped to make way for this one"})
	}
	return r
}

func (t workloadTask) start(w writer, live *unstructured.Unstructured) result {
	h := &w.hook
	if r := restoreSupporting(w, t.run); !r.finished() {
		return r
	}
	late := t.run.elapsed(h.Cursor.Since) > time.Second
	started, err := w.patch(about(verbPatch, h.Object, live), startPatch(live, late))
	switch {
	case err != nil:
		return withWayOut(fromError(h.Object, "start", err), t.obj, err)
	case started == nil:
		return vanished(h.Object)
	case late:
		// The time that it stood waiting for a driver does not count against the hook.
		h.Cursor.Since = t.run.stamp()
	}
	w.emit(Event{Type: EventHookStarted, Object: h.Object, UID: h.UID})
	return judgeWorkload(h, started)
}
