package simulation

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// mishap is what befalls a release between two operations.
type mishap int

const (
	noMishap mishap = iota
	// lostObject is a deletion by mistake, which the next operation is to repair.
	lostObject
	oldRecord
	restoredCluster
)

// suffer brings a mishap about, if the release is at rest, as it would be for a restore.
func (w *world) suffer(m mishap) {
	inFlux := slices.ContainsFunc(w.living(), func(l *life) bool { return l.isTerminating() || l.isLivePod() && l.workload().isWorkload() })
	if inFlux || len(w.paused) > 0 || w.saved.record == nil || w.saved.Outcome == "" {
		return
	}
	ours := slices.DeleteFunc(w.living(), func(l *life) bool { return l.slot == nil || l.isFoundation() })
	switch {
	case m == lostObject && len(ours) > 0:
		w.remove(pick(w.dice, ours...))
		w.cluster.Advance(0)
	case m == oldRecord:
		w.restoreRecord()
	case m == restoredCluster:
		w.restoreObjects(ours)
	}
}

// restoreRecord puts back a record that is one or more runs old. No driver from before survives it.
func (w *world) restoreRecord() {
	backups := slices.DeleteFunc(slices.Clone(w.history), func(old snapshot) bool {
		return old.record == nil || old.Outcome == "" || old.Run >= w.saved.Run || old.attempt.series != w.saved.attempt.series
	})
	if len(backups) == 0 {
		return
	}
	backup := pick(w.dice, backups...)
	w.did("restored record", "restore the record of run %d", backup.Run)
	backup.version = w.saved.version + 1
	w.saved, w.history, w.recordRestored, w.succeededPreHooks = backup, nil, true, nil
	for _, l := range w.living() {
		// The old record cannot know what later runs made, or made of what it lists.
		l.released = l.released || l.slot != nil && l.slot.attempt.number > backup.attempt.number
	}
}

// restoreObjects gives each object a new UID and keeps its marks. Backup tools leave out Jobs and Pods that have finished.
func (w *world) restoreObjects(ours []*life) {
	w.did("restored cluster", "restore the objects")
	w.history = nil
	for _, l := range ours {
		backup := l.obj.DeepCopy()
		w.removeWith(l, metav1.DeletePropagationBackground)
		if w.cluster.Advance(0); !l.gone || l.isWorkload() {
			continue
		}
		for _, name := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp", "generation", "finalizers"} {
			unstructured.RemoveNestedField(backup.Object, "metadata", name)
		}
		delete(backup.Object, "status")
		if w.cluster.Put("keelson", backup) == nil {
			twin := w.current(l.ref)
			twin.slot, twin.stray, twin.released, twin.restored = l.slot, l.stray, l.released, true
			twin.showsRestore = w.saved.record.holdsUIDFor(l)
		}
	}
}
