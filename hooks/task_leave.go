package hooks

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// leaveAlone is the decision for an object that is created only once and exists, or
// that is not reconciled. No value of it changes. It gates its wave only if it is
// the release's own and is reconciled. live may be nil.
func (t applyTask) leaveAlone(w writer, live *unstructured.Unstructured) result {
	rules, event := t.run.rules, Event{Type: EventUnchanged, Object: t.ref}
	if paused := ownership.ObjectionToReconciling(t.obj, live); paused != nil {
		w.warn(objected(t.ref, paused).why)
		w.emit(event)
		return result{}
	}
	if rules.ShouldMark(live) {
		marks := map[string]any{"metadata": map[string]any{
			"labels":      map[string]any{object.ReleaseLabel: rules.Owner.Name},
			"annotations": map[string]any{object.OwnerAnnotation: rules.Owner.String()},
		}}
		marked, err := w.patchAsRead(t.ref, live, marks)
		switch {
		case err != nil:
			return fromWriteError(t.run, t.task, t.ref, err, live)
		case marked == nil:
			return t.write(w, nil)
		}
		live, event.Type = marked, EventUpdated
	}
	if !rules.Owns(live) {
		// With its UID the host's inventory would take the object for its own.
		w.emit(event)
		return result{}
	}
	event.UID = live.GetUID()
	w.emit(event)
	return result{object: live}
}
