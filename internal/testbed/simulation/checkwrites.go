package simulation

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// writeChecker judges each change that a driver makes in the cluster.
type writeChecker struct{ evidence }

// checkChange judges a change that the engine made. l is still as it was before.
func (c writeChecker) checkChange(l *life, before, after *unstructured.Unstructured) {
	a := c.given.attempt
	c.changes++
	defer func(deleted bool) { c.promise.note(l, deleted, before, after) }(c.verb == applytest.Delete)
	if before == nil {
		l.creator = c.conduct
	} else if c.overtaken && c.verb == applytest.Delete && l.creator == c.conduct {
		deleteChecker(c).checkRetraction(l)
		return
	}
	c.require(c.verb.IsWrite() && a != nil, withinPlan, "a %s changed %s outside a run", c.verb, l)
	if a == nil {
		return
	}
	// Runs are numbered afresh once the record has been deleted, or has been found to be a restored one.
	renumbered := c.recordRestored && !c.given.SameSeries(c.saved.State)
	if l.slot != nil && l.slot.attempt.series == a.series && !renumbered {
		c.require(l.slot.attempt.number <= a.number, finalIsFinal, "attempt %d changed %s, which attempt %d had written", a.number, l, l.slot.attempt.number)
	}
	if before != nil && after != nil {
		c.require(slices.Equal(lastingFinalizers(before), lastingFinalizers(after)), honestOutcome, "the finalizers of %s changed from %v to %v", l, before.GetFinalizers(), after.GetFinalizers())
	} else if before != nil {
		// The delete that lifts foregroundDeletion can carry no version, so it misses an orphan that has just taken its place.
		c.require(len(lastingFinalizers(before)) == 0 || c.disturbed && l.hasFinalizer("orphan"), honestOutcome, "%s went despite its finalizers", l)
	}
	if before != nil && after != nil && c.verb != applytest.Delete {
		c.checkMarksStay(l, a.find(l.id), before, after)
	}
	switch c.verb {
	case applytest.Delete:
		// To a release that was made anew, a slow driver of the one that was deleted is someone else.
		l.disturbed = l.disturbed || l.slot != nil && (l.slot.attempt.series > a.series || renumbered)
		deleteChecker(c).checkDelete(l)
		return
	case applytest.Patch:
		c.require(l.slot != nil, withinPlan, "%s was patched, and is not the engine's", l)
	default:
		c.checkWrite(l, before, after)
	}
	if l.isWorkload() && l.slot != nil && l.slot.isHook() && !mayRun(before) && mayRun(after) {
		c.checkStart(l)
	}
}

func (c writeChecker) checkWrite(l *life, before, after *unstructured.Unstructured) {
	a := c.given.attempt
	it := a.find(l.id)
	c.require(it != nil, withinPlan, "%s is not in the manifests", l)
	if it == nil {
		return
	}
	s, restored := c.slotToWrite(it)
	c.require(s != nil, onlyWhatIsAsked, "%s is not due in this %s", l, c.given.Operation)
	if s == nil {
		return
	}
	if before != nil && it.isHook() {
		c.require(!it.isWorkload() && !l.isTerminating(), noOverlap, "the hook was written onto the old %s", l)
	}
	// An ordinary Job's time to live is restored by an apply, which is cleanup.
	cleanup := before != nil && l.kind == "Job" && l.carries(it) && tree.Equal(object.Field(before.Object, "spec", "template"), object.Field(after.Object, "spec", "template"))
	if cleanup && l.failed && it.expires && !it.isHook() {
		c.failedJob = l
	}
	if !restored && !cleanup {
		c.require((c.given.Failure != nil) == (s.phase == hooks.PhaseFailure), inOrder, "%s was written, and the saved failure is %v", s, c.given.Failure)
		c.checkPredecessors(s)
	}
	wasOurs := l.slot != nil
	l.slot, s.written = s, true
	l.stray = c.isStale() && (!wasOurs || l.stray)
	l.released = false
	c.require(!c.throughApply || c.given.record.lists(l), inventoryCovers, "%s was written before the inventory listed it", l)
}

func (c writeChecker) checkPredecessors(next *slot) {
	for _, s := range next.attempt.slots {
		if !s.precedes(next) {
			continue
		}
		switch {
		case s.isFoundation() && s.contains(next.id):
			c.require(s.succeeded, foundationsFirst, "%s was written before %s was ready", next, s)
		case s.isHook():
			c.require(s.isDone(), inOrder, "%s was written before %s had succeeded", next, s)
		case !c.misled || s.written:
			c.require(s.isDone(), inOrder, "%s was written before %s was applied", next, s)
			c.require(s.succeeded || !s.gates(next), trueHealth, "%s was written before %s was healthy", next, s)
		}
	}
	if c.given.Operation == hooks.Delete && next.phase == hooks.PhasePost {
		for _, l := range c.living() {
			if l.slot != nil && l.slot.attempt.number <= next.attempt.number && !l.slot.isHook() && !l.isFoundation() && !l.stray && next.attempt.find(l.id) != nil && !next.attempt.find(l.id).isHook() {
				c.require(isSpared(c.given.State, l) || c.misled, inOrder, "%s was written while %s still existed", next, l)
			}
		}
	}
}

func (c writeChecker) checkStart(l *life) {
	s := l.slot
	c.require(!l.isQueued(), atMostOnce, "%s was started although that is for its queue to do", l)
	startChecker{c.ledger}.checkNotRepeated(s)
	c.require(!s.suspended, atMostOnce, "%s was started although its manifest suspends it", l)
	c.require(s.attempt == c.given.attempt, atMostOnce, "%s was started by an attempt that did not create it", l)
	if s.started == l {
		// A driver that read the hook before it was started may repeat the patch.
		c.require(c.disturbed || c.isStale(), atMostOnce, "%s was resumed after someone else had suspended it", l)
		return
	}
	c.require(s.started == nil, atMostOnce, "%s was started twice", s)
	c.require(!s.recorded, atMostOnce, "%s was started again although its success had been saved", s)
	s.started, s.awaitedSince = l, c.Now()
	c.checkPredecessors(s)
	if c.isStale() {
		// The current driver deletes the hook or waits for it before any cleanup.
		return
	}
	c.require(s.attempt.cleaned[c.sweepOf(s)] == nil, supportStays, "%s was started after the cleanup of %s", s, s.attempt.cleaned[c.sweepOf(s)])
	for _, h := range c.given.Hooks {
		if support := s.attempt.slotOf(h); support != nil && !support.isWorkload() && support.group() == s.group() && support.precedes(s) {
			c.require(c.current(h.Object).isPresent() || c.disturbed, supportStays, "%s was started without %s", s, h.Object)
		}
	}
}

// checkMarksStay judges a write to an ordinary object that the release had written before.
func (c writeChecker) checkMarksStay(l *life, it *item, before, after *unstructured.Unstructured) {
	if it == nil || it.isHook() || l.slot == nil || l.slot.isHook() || l.released || !l.isOurs() || l.slot.attempt.series != c.given.attempt.series {
		return
	}
	marksOf := func(obj *unstructured.Unstructured) map[string]string {
		marks := obj.GetAnnotations()
		maps.DeleteFunc(marks, func(key, _ string) bool {
			return !strings.HasPrefix(key, "keelson.dev/") || key == "keelson.dev/allow-delete"
		})
		return marks
	}
	sameManifest := sameItems([]*item{l.slot.item}, []*item{it})
	if sameManifest || l.kind == "Widget" {
		c.require(maps.Equal(marksOf(before), marksOf(after)), marksStayStill, "the marks of %s went from %v to %v", l, marksOf(before), marksOf(after))
	}
	if sameManifest && !c.meddled {
		still := maps.Equal(before.GetLabels(), after.GetLabels()) && maps.Equal(before.GetAnnotations(), after.GetAnnotations())
		c.require(still, marksStayStill, "the labels or annotations of %s changed, and its manifest did not", l)
	}
}
