package simulation

import (
	"github.com/keelson-sdk/keelson/internal/object"
)

const queueLabel = "kueue.x-k8s.io/queue-name"

func (l *life) isQueued() bool {
	return l.kind == "Job" && object.String(l.obj.Object, "metadata", "labels", queueLabel) != ""
}

// enqueue has the queue admit a new Job after a while, which may be before the engine's next step.
func (w *world) enqueue(l *life) {
	w.cluster.Schedule(w.seconds(4)-w.seconds(1), func() {
		if !l.isPresent() || l.slot == nil {
			return
		}
		w.did("queue", "the queue admits %s", l)
		s := l.slot
		// A Job that ran and was deleted before its UID could be saved leaves no trace.
		w.require(s.started == nil || w.misled || s.started.disturbed, atMostOnce, "%s was started twice", s)
		startChecker{w.ledger}.checkNotRepeated(s)
		s.started, s.awaitedSince = l, w.cluster.Now()
		w.edit(l, false, "spec", "suspend")
	})
}
