package hooks

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// supportTask writes a supporting hook, which is any hook but a Job or Pod, and
// waits for its health where its kind has a rule for that.
type supportTask struct {
	run *situation
	*task
}

func (t supportTask) decide(w writer) result {
	h := &w.hook
	if h.Status == HookRunning {
		return t.await(w.reader)
	}
	live, r := w.get(h.Object)
	if !r.finished() {
		return r
	}
	if live == nil {
		return t.apply(w, nil)
	}
	switch r := t.run.refusalToWrite(t.task, h.Object, live); {
	case t.run.rules.Shares(t.obj, live):
		// With no UID in its record, no cleanup takes it.
		w.emit(Event{Type: EventUnchanged, Object: h.Object})
		return result{}
	case !r.finished():
		return r
	case object.IsTerminating(live):
		return t.replace(w, live)
	case t.run.mark(t.stage).StageOrder(live) == ownership.Same:
		return t.written(w.reader, live)
	}
	// What an earlier try of this revision wrote may be in use by a Job that is still running.
	isFromEarlierTry := h.Cursor.Written && t.run.rules.Owns(live)
	if h.Cursor.Hook.DeleteBeforeCreation && !isFromEarlierTry && objectionToDeleting(t.run, h, live) == nil {
		return t.replace(w, live)
	}
	return t.apply(w, live)
}

func objectionToDeleting(run *situation, h *HookState, live *unstructured.Unstructured) *ownership.Objection {
	return run.rules.ObjectionToDeletingHook(live, h.Cursor.Hook.Dialect == Helm)
}

func (t supportTask) replace(w writer, live *unstructured.Unstructured) result {
	if r := w.remove(t.run, w.hook.Object, live); !r.finished() {
		return r
	}
	return t.apply(w, nil)
}

func (t supportTask) apply(w writer, live *unstructured.Unstructured) result {
	h := &w.hook
	stored, err := w.apply(h.Object, t.run.marked(t.task, t.obj, h.Object), live)
	mayReplace := t.run.recreateImmutable || h.Cursor.Hook.DeleteBeforeCreation
	if live != nil && err != nil && mayReplace && objectionToDeleting(t.run, h, live) == nil {
		successor := func() (*unstructured.Unstructured, error) { return tidied(t.task, t.obj), nil }
		if needed, r := needsNewObject(w, h.Object, err, live, successor); !r.finished() {
			return r
		} else if needed {
			return t.replace(w, live)
		}
	}
	if err != nil {
		return fromWriteError(t.run, t.task, h.Object, err, live)
	}
	w.emit(writeEvent(h.Object, live, stored))
	return t.written(w.reader, stored)
}

func (t supportTask) written(r *reader, stored *unstructured.Unstructured) result {
	r.hook.UID = stored.GetUID()
	if isAwaited := t.key.IsCRD() || t.neededBy != nil || t.awaited && t.run.health.HasRule(t.key.GroupKind()); !isAwaited {
		return result{}
	}
	r.hook.moveTo(HookRunning)
	return t.judge(r, stored)
}

func (t supportTask) await(r *reader) result {
	live, res := r.follow(r.hook.Object, r.hook.UID)
	switch {
	case !res.finished():
		return res
	case live == nil:
		return vanished(r.hook.Object)
	}
	return t.judge(r, live)
}

func (t supportTask) judge(r *reader, live *unstructured.Unstructured) result {
	res := judgeHealth(r, t.run, t.task, r.hook.Object, live)
	if res.silent && t.run.elapsed(r.hook.Cursor.Since) >= patienceFor(t.run, t.task) {
		r.warn(neverReported(r.hook.Object))
		return result{}
	}
	return res
}
