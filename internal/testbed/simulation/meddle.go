package simulation

import (
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
)

const (
	meddler          = "someone-else"
	foreignFinalizer = "example.com/hold"
)

// script tells the cluster how an operation's objects behave. Those not named work well.
func (w *world) script(op *operation, behaviors map[id]applytest.Behavior) {
	for _, it := range slices.Concat(w.savedItems(), op.items) {
		w.cluster.Script(it.kind, it.name+"*", behaviors[it.id])
	}
}

func (w *world) savedItems() []*item {
	if w.saved.attempt == nil {
		return nil
	}
	return w.saved.attempt.items
}

func (w *world) installCRD() {
	w.note("others: install the CRD")
	_ = w.cluster.Put(meddler, bareManifest(id{"CustomResourceDefinition", "", widgetCRD}, 0))
}

// meddle may let someone else act on the cluster, and reports whether they did.
// Their calls can fail, on an object that is going for one, and then change nothing.
func (w *world) meddle(perMille int) bool {
	if !w.fault(w.now.meddling, perMille, "meddling") {
		return false
	}
	w.meddled = true
	victims := slices.DeleteFunc(w.living(), func(l *life) bool { return l.workload().slot == nil || l.isFoundation() })
	if len(victims) == 0 || w.percent(25) {
		pick(w.dice, w.letTimePass, w.letTimePass, w.stallCollector, w.takeServerDown)()
		return true
	}
	// The newest objects are those that the engine is busy with.
	victim := pick(w.dice, victims[max(0, len(victims)-pick(w.dice, 2, 8)):]...)
	pick(w.dice, w.remove, w.remove, w.recreate, w.addFinalizer, w.addFinalizer, w.suspend, w.touch, w.attachClaim, w.markKept)(victim)
	return true
}

func (w *world) did(act string, format string, args ...any) {
	w.coverage["fault: "+act]++
	w.note("others: "+format, args...)
}

// undoLater takes an act back after a while, or when the faults stop.
func (w *world) undoLater(what string, undo func()) {
	done := false
	once := func() {
		if !done {
			done = true
			w.note("others: %s", what)
			undo()
		}
	}
	w.undo = append(w.undo, once)
	if w.percent(65) {
		w.cluster.Schedule(w.seconds(45), once)
	}
}

func (w *world) letTimePass() {
	w.did("slow call", "a call is slow")
	w.pass(0, w.seconds(5))
}

func (w *world) takeServerDown() {
	w.outageUntil = w.cluster.Now().Add(w.seconds(pick(w.dice, 5, 60)))
	w.hadOutage = true
	w.did("outage", "the server is down for %s", w.outageUntil.Sub(w.cluster.Now()))
}

func (w *world) stallCollector() {
	if !w.now.stalled {
		w.did("stalled collector", "the collector stalls")
		w.cluster.StallCollector()
		w.undoLater("the collector resumes", w.cluster.ResumeCollector)
	}
}

func (w *world) remove(l *life) {
	w.removeWith(l, pick(w.dice, metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan))
}

func (w *world) removeWith(l *life, policy metav1.DeletionPropagation) {
	w.did("outside deletion", "delete %s, %s", l, policy)
	l.workload().disturbed = true
	_ = w.cluster.Remove(l.ref, policy)
}

func (w *world) recreate(l *life) {
	if w.removeWith(l, metav1.DeletePropagationBackground); !l.gone || l.job != nil {
		return
	}
	w.did("outside re-creation", "create another %s", l)
	_ = w.cluster.Put(meddler, bareManifest(idOf(l.ref), 0))
}

func (w *world) addFinalizer(l *life) {
	w.did("foreign finalizer", "add a finalizer to %s", l)
	_ = w.cluster.AddFinalizer(l.ref, meddler, foreignFinalizer)
	w.undoLater("remove the finalizer of "+l.String(), func() { _ = w.cluster.RemoveFinalizer(l.ref, foreignFinalizer) })
}

func (w *world) edit(l *life, value any, path ...string) {
	if !l.gone {
		_ = w.cluster.Edit(l.ref, meddler, func(obj *unstructured.Unstructured) { _ = unstructured.SetNestedField(obj.Object, value, path...) })
	}
}

// suspend pauses a running Job, or starts one that its manifest suspends.
func (w *world) suspend(l *life) {
	switch l = l.workload(); {
	case l.kind != "Job" || l.succeeded || l.failed:
	case mayRun(l.obj):
		w.did("suspended Job", "suspend %s", l)
		l.paused = true
		w.edit(l, true, "spec", "suspend")
		w.undoLater("resume "+l.String(), func() { w.edit(l, false, "spec", "suspend") })
	case l.slot.suspended:
		w.did("resumed Job", "resume %s", l)
		l.paused = true
		w.edit(l, false, "spec", "suspend")
	}
}

func (w *world) touch(l *life) {
	w.did("concurrent write", "label %s", l)
	w.edit(l, strconv.Itoa(len(w.versions)), "metadata", "labels", "touched")
}

func (w *world) markKept(l *life) {
	w.did("keep annotation", "mark %s as kept", l)
	w.edit(l, "keep", "metadata", "annotations", "helm.sh/resource-policy")
}

// attachClaim makes a claim that would be deleted with l.
func (w *world) attachClaim(l *life) {
	// No check can see a claim that appears between its look and the delete.
	if w.midStep || len(w.paused) > 0 || !l.isPresent() || l.job != nil {
		return
	}
	w.did("owned claim", "make %s the owner of a claim", l)
	claim := bareManifest(id{"PersistentVolumeClaim", l.namespace, "of-" + string(l.uid)}, 0)
	claim.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: l.ref.APIVersion, Kind: l.kind, Name: l.ref.Name, UID: l.uid}})
	_ = w.cluster.Put(meddler, claim)
}

// stopFaults has everyone else take back what they did. What the engine left stays as it is.
func (w *world) stopFaults() {
	for len(w.paused) > 0 && w.violation == nil {
		w.resumeOne()
	}
	w.note("others: the faults stop")
	w.now, w.outageUntil = weather{stalled: w.now.stalled}, time.Time{}
	for _, undo := range w.undo {
		undo()
	}
	if w.uses("Widget") {
		w.pass(0, max(0, w.crdDelay-w.cluster.Now().Sub(w.start)))
	}
	for _, l := range w.living() {
		orphaned := l.job != nil && l.job.disturbed
		if orphaned || l.workload().slot == nil && !l.isFoundation() || l.isTerminating() && l.hasFinalizer("orphan") {
			w.removeWith(l, metav1.DeletePropagationBackground)
		}
	}
}

// drift has someone edit an ignored field and one that is not.
func (w *world) drift() {
	w.driftHarmlessly()
	for _, l := range w.living() {
		if l.kind == "Widget" && l.slot != nil && w.percent(50) {
			w.did("drift", "edit the spec of %s", l)
			w.edit(l, int64(-1), "spec", "version")
		}
	}
}

// driftHarmlessly changes only status and ignored fields.
func (w *world) driftHarmlessly() {
	for _, l := range w.living() {
		switch {
		case l.slot == nil || l.slot.isHook():
		case l.kind == "ConfigMap":
			w.edit(l, "edited", "data", "version")
		case l.kind == "Widget" && l.obj.Object["status"] != nil:
			// A first status would not be harmless: with no condition in it, it reads as a controller's word that all is well.
			w.edit(l, "fine", "status", "mood")
		}
	}
}
