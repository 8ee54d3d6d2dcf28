package simulation

import (
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// checkEnd judges the last state of a run, and what the run left behind.
func (d *driver) checkEnd(next snapshot) {
	a := next.attempt
	d.ended = next.State
	d.coverage["outcome: "+string(next.Outcome)]++
	d.require((next.Outcome == hooks.Succeeded) == (next.Failure == nil), honestOutcome, "the outcome is %s and the failure %v", next.Outcome, next.Failure)
	d.require(len(next.Waits) == 0, nothingPending, "an ended run still waits")
	for _, h := range next.Hooks {
		d.require(hasEnded(h), nothingPending, "%s is still %s", h.Object, h.Status)
		d.checkSurvivor(next, h)
	}
	if next.Outcome != hooks.Succeeded {
		return
	}
	for _, s := range a.slots {
		if s.phase != hooks.PhaseFailure {
			d.require(s.isDone() || d.misled && !s.isHook(), honestOutcome, "the run succeeded without %s", s)
			d.require(s.isHook() || s.succeeded || a.noWait || !s.written, trueHealth, "the run succeeded, and %s was never healthy", s)
		}
		if l := d.current(hooks.Ref{Kind: s.kind, Namespace: s.namespace, Name: s.name}); !s.isHook() && l != nil && l.slot == s && (d.op == a.operation || d.op.find(s.id) == nil) {
			d.checkExpiry(next, l)
		}
	}
	for _, l := range d.lives {
		if s := a.slot(l.id, hooks.PhaseMain); a.noWait && s != nil && !s.isHook() && s.expires && l.slot != nil && l.slot.version == s.version {
			l.presumed = true
		}
	}
}

func isReported(state hooks.State, ref hooks.Ref) bool {
	return slices.ContainsFunc(state.Warnings, func(why hooks.Diagnosis) bool { return why.Object == ref })
}

// checkSurvivor asks why a hook's object is still there.
func (d *driver) checkSurvivor(next snapshot, h hooks.HookState) {
	s, l := next.attempt.slotOf(h), d.current(h.Object)
	if s == nil || !l.isPresent() || l.slot == nil || l.stray || d.misled {
		return
	}
	//nolint:staticcheck // Only the cursor tells that a run met a later one's marks after it had failed for another cause.
	if d.recordRestored && next.Outcome == hooks.Failed && next.Cursor.Newest > 0 {
		// A run that meets a later one's marks leaves its cleanup to the retry.
		return
	}
	if d.recordRestored && l.released && l.slot.attempt != s.attempt && l.slot.attempt.run >= next.Run {
		// By its mark, what a lost run wrote is not an earlier run's, and doubt never deletes.
		return
	}
	// An Argo CD policy also takes what an earlier run left of a hook that was not reached.
	leftover := l.slot.attempt != s.attempt && l.slot.isHook() && s.dialect == hooks.ArgoCD && (!l.isWorkload() || l.succeeded || l.failed)
	reused := h.Reused && l.uid == h.UID
	if l.slot != s && !reused && !leftover {
		return
	}
	running := l.isWorkload() && !l.succeeded && !l.failed
	leftRunning := s.dialect == hooks.Helm && !s.attempt.canceledAt.IsZero() && h.Status == hooks.HookFailed
	unrecorded := s.dialect == hooks.Helm && h.UID == ""
	maybeInUse := leftover && d.anyRunning(s.attempt)
	if s.isDue(h.Status, next.State) && !leftRunning && !unrecorded && !maybeInUse {
		d.require(isReported(next.State, h.Object), deleteHasCause, "%s is still there, against its policy and unreported", l)
	}
	if l.slot == s && running && s.started != l && !s.suspended && !s.queued {
		d.require(isReported(next.State, h.Object) || d.hadOutage, nothingPending, "%s was left behind without ever being started", l)
	} else if l.slot == s && h.UID != "" {
		d.checkExpiry(next, l)
	}
}

// anyRunning reports whether the attempt gave up on a Job or Pod.
func (w *world) anyRunning(a *attempt) bool {
	return slices.ContainsFunc(a.slots, func(s *slot) bool { return s.isWorkload() && s.status == hooks.HookFailed })
}

func (d *driver) checkExpiry(next snapshot, l *life) {
	if l.slot.expires && l.isPresent() && !l.stray && !d.misled {
		seconds, expires := object.Int(l.obj.Object, "spec", "ttlSecondsAfterFinished")
		d.require(expires && seconds == 0 || isReported(next.State, l.ref), ttlRestored, "%s has lost its time to live", l)
	}
}

// checkConverged judges the final operation, which ran without faults.
func (w *world) checkConverged(op *operation) {
	state := w.ended
	if a := w.saved.attempt; a != nil && a.undoes == op {
		state = a.cause
	}
	if why := state.Failure; why != nil && w.stalled && why.TimedOut && (why.Reason == hooks.ReasonCollectorStalled || why.Reason == hooks.ReasonOldPodsRunning) {
		// Only the collector stops the pods of a deleted Job, and two runs must not overlap.
		return
	}
	if why := state.Failure; why != nil && w.stalled && why.TimedOut && why.Reason == hooks.ReasonFinalizer {
		if l := w.current(why.Object); l != nil && slices.Equal(lastingFinalizers(l.obj), []string{"orphan"}) {
			// Only the collector lifts that finalizer, and the engine must not delete the object again.
			return
		}
	}
	w.require(state.Outcome == hooks.Succeeded, converges, "the final %s ended as %s: %v", op.kind, state.Outcome, state.Failure)
	if w.misled {
		return
	}
	for _, l := range w.living() {
		switch wanted := op.find(l.id); {
		case l.slot == nil || l.stray || l.released || !l.isPresent() || w.isSpared(state, l):
		case op.kind == hooks.Delete:
			w.require(l.slot.isHook() && !w.throughApply && (wanted == nil || l.generatesName()), converges, "%s outlived its release", l)
		case wanted == nil && !l.slot.isHook():
			w.require(!op.prune, converges, "%s was neither pruned nor spared", l)
		}
	}
	for _, it := range op.items {
		if op.applies() && !it.isHook() && !it.expires && !w.hasExpired(it) {
			l := w.current(hooks.Ref{Kind: it.kind, Namespace: it.namespace, Name: it.name})
			w.require(l != nil && l.carries(it), converges, "%s is not as the final revision wants it", it.id)
		}
	}
	w.checkQuiet(op)
}

// checkQuiet repeats a finished operation.
func (w *world) checkQuiet(op *operation) {
	// A supporting hook of another operation that should have stayed comes back only with a repair.
	if w.throughApply && slices.ContainsFunc(ofSync(op.items), func(it *item) bool {
		return it.isHook() && !it.isWorkload() && len(it.phases(w.saved.Operation)) == 0 && !w.current(hooks.Ref{Kind: it.kind, Namespace: it.namespace, Name: it.name}).isPresent()
	}) {
		w.drive(request{op: op})
	}
	w.note("host: the same again")
	w.driftHarmlessly()
	w.cluster.ResetCalls()
	version := w.saved.version
	w.drive(request{op: op})
	w.require(len(w.cluster.Writes()) == 0 && w.saved.version == version, onlyWhatIsAsked, "repeating a finished revision wrote %v and saved %d times", w.cluster.Writes(), w.saved.version-version)
}
