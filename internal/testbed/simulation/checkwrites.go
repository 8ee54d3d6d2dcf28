package simulation

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// consulted are the kinds that the engine looks at to explain a wait or to guard a delete.
var consulted = []string{
	"Pod", "Event", "Secret", "StorageClass", "PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition",
	"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "CronJob", "Job", "Service", "ConfigMap",
}

func (d *driver) checkCall(call applytest.Call) {
	d.calls++
	d.looked = d.looked || call.Verb == applytest.Get
	const mostCalls = 150
	d.require(d.calls <= mostCalls, boundedCalls, "one step made %d calls", d.calls)
	d.require(slices.Contains(consulted, call.Ref.Kind) || d.uses(call.Ref.Kind), ignoresBystanders, "%s concerns no kind of the release", call)
	if call.Verb.IsWrite() {
		d.writes++
		d.require(!d.readOnly && (d.overtaken || d.given.attempt != nil && d.given.Outcome == ""), withinPlan, "%s comes while no saved run is under way", call)
	}
}

// checkRefusal bounds the repeats of a failing call. A run may use up its
// retries on one object thrice: in its stage, winding down, and cleaning up.
func (d *driver) checkRefusal(call applytest.Call) {
	if a := d.given.attempt; a != nil && d.given.Outcome == "" && !d.rival && call.Ref.Name != "" {
		a.refusals[call.String()]++
		d.counted = append(d.counted, countedRefusal{a, call.String()})
		d.require(a.refusals[call.String()] <= 6*(retryLimit+2), boundedCalls, "%s was refused %d times", call, a.refusals[call.String()])
	}
}

type countedRefusal struct {
	attempt *attempt
	call    string
}

// uncountRefusals is for a call that returned an error. How often that is repeated is for the host to decide.
func (d *driver) uncountRefusals() {
	for _, refusal := range d.counted {
		refusal.attempt.refusals[refusal.call]--
	}
}

// checkChange judges a change that the engine made. l is still as it was before.
func (w *world) checkChange(d *driver, l *life, before, after *unstructured.Unstructured) {
	a := d.given.attempt
	d.changes++
	defer func(deleted bool) { w.promise.note(l, deleted, before, after) }(d.verb == applytest.Delete)
	if before == nil {
		l.creator = d
	} else if d.overtaken && d.verb == applytest.Delete && l.creator == d {
		d.checkRetraction(l)
		return
	}
	w.require(d.verb.IsWrite() && a != nil, withinPlan, "a %s changed %s outside a run", d.verb, l)
	if a == nil {
		return
	}
	// Runs are numbered afresh once the record has been deleted, or has been found to be a restored one.
	renumbered := w.recordRestored && !d.given.SameSeries(w.saved.State)
	if l.slot != nil && l.slot.attempt.series == a.series && !renumbered {
		w.require(l.slot.attempt.number <= a.number, finalIsFinal, "attempt %d changed %s, which attempt %d had written", a.number, l, l.slot.attempt.number)
	}
	if before != nil && after != nil {
		w.require(slices.Equal(lastingFinalizers(before), lastingFinalizers(after)), honestOutcome, "the finalizers of %s changed from %v to %v", l, before.GetFinalizers(), after.GetFinalizers())
	} else if before != nil {
		// The delete that lifts foregroundDeletion can carry no version, so it misses an orphan that has just taken its place.
		w.require(len(lastingFinalizers(before)) == 0 || d.disturbed && l.hasFinalizer("orphan"), honestOutcome, "%s went despite its finalizers", l)
	}
	if before != nil && after != nil && d.verb != applytest.Delete {
		w.checkMarksStay(l, a.find(l.id), before, after)
	}
	switch d.verb {
	case applytest.Delete:
		// To a release that was made anew, a slow driver of the one that was deleted is someone else.
		l.disturbed = l.disturbed || l.slot != nil && (l.slot.attempt.series > a.series || renumbered)
		d.checkDelete(l)
		return
	case applytest.Patch:
		w.require(l.slot != nil, withinPlan, "%s was patched, and is not the engine's", l)
	default:
		d.checkWrite(l, before, after)
	}
	if l.isWorkload() && l.slot != nil && l.slot.isHook() && !mayRun(before) && mayRun(after) {
		d.checkStart(l)
	}
}

// lastingFinalizers leaves out those that the server itself sets or drops on a delete.
func lastingFinalizers(obj *unstructured.Unstructured) []string {
	return slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool {
		return name == "foregroundDeletion" || name == "customresourcecleanup.apiextensions.k8s.io"
	})
}

func (d *driver) checkWrite(l *life, before, after *unstructured.Unstructured) {
	a := d.given.attempt
	it := a.find(l.id)
	d.require(it != nil, withinPlan, "%s is not in the manifests", l)
	if it == nil {
		return
	}
	s, restored := d.slotToWrite(it)
	d.require(s != nil, onlyWhatIsAsked, "%s is not due in this %s", l, d.given.Operation)
	if s == nil {
		return
	}
	if before != nil && it.isHook() {
		d.require(!it.isWorkload() && !l.isTerminating(), noOverlap, "the hook was written onto the old %s", l)
	}
	// An ordinary Job's time to live is restored by an apply, which is cleanup.
	cleanup := before != nil && l.kind == "Job" && l.carries(it) && tree.Equal(object.Field(before.Object, "spec", "template"), object.Field(after.Object, "spec", "template"))
	if cleanup && l.failed && it.expires && !it.isHook() {
		d.failedJob = l
	}
	if !restored && !cleanup {
		d.require((d.given.Failure != nil) == (s.phase == hooks.PhaseFailure), inOrder, "%s was written, and the saved failure is %v", s, d.given.Failure)
		d.checkPredecessors(s)
	}
	wasOurs := l.slot != nil
	l.slot, s.written = s, true
	l.stray = d.isStale() && (!wasOurs || l.stray)
	l.released = false
	d.require(!d.throughApply || d.given.record.lists(l), inventoryCovers, "%s was written before the inventory listed it", l)
}

// slotToWrite tells which of an item's phases a write is for. restored says that
// it brings back a supporting hook for a workload that is about to start.
func (d *driver) slotToWrite(it *item) (_ *slot, restored bool) {
	a := d.given.attempt
	if !it.isHook() {
		return a.slot(it.id, hooks.PhaseMain), false
	}
	starting := slices.ContainsFunc(d.given.Hooks, func(h hooks.HookState) bool { return h.Status == hooks.HookRunning })
	var done *slot
	for _, h := range d.given.Hooks {
		switch s := a.slotOf(h); {
		case s == nil || s.item != it:
		case h.Status == hooks.HookSucceeded:
			done = s
		case starting && done != nil && !it.isWorkload():
		case !hasEnded(h) && (d.given.Failure != nil) == (h.Phase == hooks.PhaseFailure):
			return s, false
		}
	}
	if starting && !it.isWorkload() {
		return done, true
	}
	return nil, false
}

func hasEnded(h hooks.HookState) bool {
	return h.Status == hooks.HookSucceeded || h.Status == hooks.HookFailed || h.Status == hooks.HookNotRun
}

func (d *driver) checkPredecessors(next *slot) {
	for _, s := range next.attempt.slots {
		if !s.precedes(next) {
			continue
		}
		switch {
		case s.isFoundation() && s.contains(next.id):
			d.require(s.succeeded, foundationsFirst, "%s was written before %s was ready", next, s)
		case s.isHook():
			d.require(s.isDone(), inOrder, "%s was written before %s had succeeded", next, s)
		case !d.misled || s.written:
			d.require(s.isDone(), inOrder, "%s was written before %s was applied", next, s)
			d.require(s.succeeded || !s.gates(next), trueHealth, "%s was written before %s was healthy", next, s)
		}
	}
	if d.given.Operation == hooks.Delete && next.phase == hooks.PhasePost {
		for _, l := range d.living() {
			if l.slot != nil && l.slot.attempt.number <= next.attempt.number && !l.slot.isHook() && !l.isFoundation() && !l.stray && next.attempt.find(l.id) != nil && !next.attempt.find(l.id).isHook() {
				d.require(d.isSpared(d.given.State, l) || d.misled, inOrder, "%s was written while %s still existed", next, l)
			}
		}
	}
}

// isDone reports whether a hook has succeeded, or an ordinary object is applied.
func (s *slot) isDone() bool {
	if s.isHook() && s.isWorkload() {
		return s.everSucceeded()
	}
	return s.written || s.isHook() && s.recorded
}

func (d *driver) checkStart(l *life) {
	s := l.slot
	d.require(!l.isQueued(), atMostOnce, "%s was started although that is for its queue to do", l)
	d.checkNotRepeated(s)
	d.require(!s.suspended, atMostOnce, "%s was started although its manifest suspends it", l)
	d.require(s.attempt == d.given.attempt, atMostOnce, "%s was started by an attempt that did not create it", l)
	if s.started == l {
		// A driver that read the hook before it was started may repeat the patch.
		d.require(d.disturbed || d.isStale(), atMostOnce, "%s was resumed after someone else had suspended it", l)
		return
	}
	d.require(s.started == nil, atMostOnce, "%s was started twice", s)
	d.require(!s.recorded, atMostOnce, "%s was started again although its success had been saved", s)
	s.started, s.awaitedSince = l, d.Now()
	d.checkPredecessors(s)
	if d.isStale() {
		// The current driver deletes the hook or waits for it before any cleanup.
		return
	}
	d.require(s.attempt.cleaned[d.sweepOf(s)] == nil, supportStays, "%s was started after the cleanup of %s", s, s.attempt.cleaned[d.sweepOf(s)])
	for _, h := range d.given.Hooks {
		if support := s.attempt.slotOf(h); support != nil && !support.isWorkload() && support.group() == s.group() && support.precedes(s) {
			d.require(d.current(h.Object).isPresent() || d.disturbed, supportStays, "%s was started without %s", s, h.Object)
		}
	}
}

// checkNoOverlap is told of each pod that comes to life.
func (w *world) checkNoOverlap(pod *life) {
	run := pod.workload()
	if run.slot == nil || !run.slot.isHook() {
		return
	}
	for _, l := range w.lives {
		if other := l.workload(); l.isLivePod() && other != run && other.id == run.id && other.slot != nil {
			w.require(run.paused || other.paused || other.failed && other.disturbed, noOverlap, "%s is alive beside %s", pod, l)
		}
	}
}
