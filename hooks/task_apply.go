package hooks

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// applyTask brings one ordinary object to its manifest. Its result holds the
// object as it now is, or nil if it rightly stays absent.
type applyTask struct {
	run *situation
	*task
}

func (t applyTask) decide(w writer) result {
	live, r := w.get(t.ref)
	if !r.finished() {
		return r
	}
	if object.LeftAloneBy(t.obj, live) != "" {
		return t.leaveAlone(w, live)
	}
	if live == nil {
		return t.write(w, nil)
	}
	switch r := t.run.refusalToWrite(t.task, t.ref, live); {
	case t.run.rules.Shares(t.obj, live):
		w.emit(Event{Type: EventUnchanged, Object: t.ref})
		return result{object: live}
	case !r.finished():
		return r
	case object.IsTerminating(live):
		return t.recreate(w, live)
	case t.run.mark(t.stage).StageOrder(live) == ownership.Same && t.run.rules.HasAllMarks(live):
		// This stage wrote it, in a step that was not saved.
		w.emit(Event{Type: EventUpdated, Object: t.ref, UID: live.GetUID()})
		return result{object: live}
	}
	return t.write(w, live)
}

// decideUnread is decide for an object that was absent a while ago. It tries to create
// it without a read, and does the usual unless that plainly succeeds.
func (t applyTask) decideUnread(w writer) result {
	if object.LeftAloneBy(t.obj, nil) != "" {
		return t.decide(w)
	}
	if write, err := w.prepare(t.ref, t.obj, nil); err == nil && !write.Unchanged && write.Live == nil {
		if stored, err := t.send(w, write, sharesExpiry(t.obj, write.Object)); err == nil {
			w.emit(writeEvent(t.ref, nil, stored))
			return result{object: stored}
		}
	}
	return t.decide(w)
}

func (t applyTask) write(w writer, read *unstructured.Unstructured) result {
	write, err := t.prepared(w, read)
	if err != nil {
		return t.refused(w, err, cmp.Or(write.Live, read))
	}
	live := write.Live
	// A Job that expired at once would take its result with it, and after a crash would be created again.
	holdsExpiry := sharesExpiry(t.obj, write.Object) && (live == nil || t.awaited && !t.run.isHealthy(live))
	switch {
	case write.Unchanged && live == nil:
		w.emit(Event{Type: EventUnchanged, Object: t.ref})
		return result{}
	case t.forcesReplace && live != nil && !write.Unchanged && t.run.mark(t.stage).StageOrder(live) != ownership.Same:
		return t.recreate(w, live)
	}
	stored, err := t.send(w, write, holdsExpiry)
	switch {
	case err != nil:
		return t.refused(w, err, live)
	case write.Unchanged:
		w.emit(Event{Type: EventUnchanged, Object: t.ref, UID: stored.GetUID()})
	default:
		w.emit(writeEvent(t.ref, live, stored))
	}
	return result{object: stored}
}

// send makes the calls that a write takes, which may be none, and returns the object as it then is.
func (t applyTask) send(w writer, write Write, holdsExpiry bool) (live *unstructured.Unstructured, err error) {
	live, needsApply := write.Live, !write.Unchanged || holdsExpiry
	if !needsApply && !t.run.state.Cursor.Fence {
		return live, nil
	}
	marked := markingOf(t.run, t.task, write)
	// Even with the same manifest, a slow driver could give a Job its time to live back too early, or replace it.
	if marked.needsFence || t.key.IsJob() && live != nil && t.run.mark(t.stage).RunOrder(marked.object) != ownership.Same {
		if live, err = fence(w, t.run, t.task, live); err != nil {
			return nil, err
		}
	}
	if !needsApply {
		return live, nil
	}
	if live == nil && len(object.InheritedLabels(write.Object)) > 0 {
		// The server gives a Job its template's labels only if it has none, so ours comes second.
		unlabelled := object.With(marked.object, nil, "metadata", "labels")
		if live, err = storeHolding(w, about(verbApply, t.ref, nil), unlabelled, nil, holdsExpiry); err != nil {
			return nil, err
		}
		// By now the Job controller is writing its status, so only the UID can guard this write.
		live = object.With(live, nil, "metadata", "resourceVersion")
	}
	return storeHolding(w, about(verbApply, t.ref, live), marked.object, live, holdsExpiry)
}

// prepared asks the host what to write, and sends the patches that it wants sent first.
func (t applyTask) prepared(w writer, live *unstructured.Unstructured) (Write, error) {
	// A server that does not store a patch would be asked for it for ever.
	const mostPatches = 4
	for patches := 0; ; patches++ {
		write, err := w.prepare(t.ref, t.obj, live)
		if err != nil || write.Patch == nil || write.Live == nil || patches == mostPatches {
			return write, err
		}
		patch := object.With(write.Patch, write.Live.GetResourceVersion(), "metadata", "resourceVersion")
		if live, err = w.patchPresent(about(verbPatch, t.ref, write.Live), patch.Object); err != nil {
			return write, err
		}
	}
}
