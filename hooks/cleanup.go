package hooks

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// chore is what cleanup owes a hook.
type chore int

const (
	noChore chore = iota
	deleteChore
	// restoreChore gives a Job that stays its time to live back.
	restoreChore
	// checkChore looks whether a Job or Pod that stays is still running.
	checkChore
)

// choreFor applies the delete policies. Helm judges each hook by its own
// result; Argo CD judges all of them by the operation's.
func (s *State) choreFor(h *HookState, outcome Outcome) chore {
	policy := h.Cursor.Hook
	var due bool
	switch {
	case h.Cursor.Settled || h.Deleted:
		return noChore
	case policy.Dialect == Helm && h.Status == HookSucceeded:
		due = policy.DeleteOnSuccess
	case policy.Dialect == Helm:
		leftRunning := h.Cursor.Unfinished && s.Cursor.Abort == ReasonCanceled
		due = policy.DeleteOnFailure && h.UID != "" && !leftRunning
	case outcome == Succeeded:
		due = policy.DeleteOnSuccess
	default:
		due = policy.DeleteOnFailure || h.Cursor.Unfinished && s.Cursor.Abort != ""
	}
	switch {
	case due:
		return deleteChore
	case h.Cursor.Unfinished:
		return checkChore
	case h.isWorkload() && h.Status == HookFailed && h.UID == "":
		// Its creation may have landed although no reply said so.
		return checkChore
	case h.Cursor.TTL != nil && h.UID != "":
		return restoreChore
	}
	return noChore
}

// cleanUp settles the hooks of one group, or of all if group is empty: first
// those that may still be running, then the rest in reverse order. What cannot
// be done becomes a warning, and never changes the outcome.
func (s *step) cleanUp(group string, outcome Outcome) result {
	c := &s.state.Cursor
	for _, unfinished := range []bool{true, false} {
		for i := range slices.Backward(s.state.Hooks) {
			h := &s.state.Hooks[i]
			if group != "" && h.group() != group || h.Cursor.Unfinished != unfinished {
				continue
			}
			todo := s.state.choreFor(h, outcome)
			if todo == noChore {
				continue
			}
			w := &work{step: s, phase: h.Phase}
			r := untilSettled(func() result { return w.doChore(h, todo) })
			w.flush()
			r.phase = h.Phase
			if r = s.settle(r, &c.Since, s.Timeouts.Deletion); r.kind == failed {
				s.leftOver(r)
				h.Cursor.Alive = unfinished
				w.restoreTTL(h)
			} else if r.kind != finished {
				return r
			}
			h.Cursor.Settled, c.Since, s.progressed = true, metav1.MicroTime{}, true
		}
	}
	return result{}
}

func (w *work) doChore(h *HookState, todo chore) result {
	if todo == deleteChore && !h.Cursor.Unfinished {
		alive := slices.IndexFunc(w.state.Hooks, func(other HookState) bool { return other.Cursor.Alive })
		if alive >= 0 && h.UID != "" {
			return failure(Diagnosis{Object: h.Object, Message: fmt.Sprintf("it stays because %s may still be running", w.state.Hooks[alive].Object)})
		}
		if alive >= 0 {
			return result{}
		}
	}
	if todo == restoreChore {
		return w.restoreTTL(h)
	}
	live, err := w.find(h.Object)
	if err != nil {
		return fromError(h.Object, "read", err)
	}
	if live != nil && (!w.isHookOf(h, live) || todo == checkChore && h.UID == "" && w.writtenAt(live, h.Cursor.Stage) != 0) {
		live = nil
	}
	switch {
	case live == nil:
		h.Deleted = h.UID != "" && !h.Cursor.Unfinished
	case todo == checkChore && !isTerminating(live) && !isGated(live):
		h.Cursor.Alive = judgeWorkload(h, live).kind == waiting
		return w.restoreTTL(h)
	case todo == deleteChore || isGated(live):
		// One that was never started goes, so that no driver with an older state starts it.
		if r := w.deleteHook(h, live); r.kind != finished {
			return r
		}
	}
	if !h.Cursor.Unfinished {
		return result{}
	}
	r := w.awaitAbandonedPods(h)
	h.Deleted = r.kind == finished && !h.Cursor.Alive
	return r
}

// isHookOf reports whether live is h's to clean up: what it wrote or, if it
// wrote nothing, what an earlier run of ours left under its name.
func (w *work) isHookOf(h *HookState, live *unstructured.Unstructured) bool {
	switch order := w.writtenAt(live, h.Cursor.Stage); {
	case order > 0:
		return false
	case order == 0 || h.UID != "":
		return order == 0 || live.GetUID() == h.UID
	}
	mark := markOf(live)
	thisRun := mark.series == w.state.Cursor.Series && mark.run == w.state.Run
	mayBeRunning := h.isWorkload() && !isGated(live) && judgeWorkload(h, live).kind == waiting
	return w.owns(live) && IsHook(live) && !thisRun && !mayBeRunning
}

func (w *work) deleteHook(h *HookState, live *unstructured.Unstructured) result {
	if why := w.protectionOf(h, live); why != nil {
		w.warn(*why)
		return result{}
	}
	r := w.remove(h.Object, live)
	if r.kind == waiting && !h.Cursor.Unfinished {
		// Nothing here needs it gone, and the next run that does will wait for it.
		if r.why.Reason == ReasonFinalizer {
			r.why.Reason = ReasonLeftOver
			w.warn(r.why)
		}
		return result{}
	}
	h.Deleted = r.kind == finished && !h.Cursor.Unfinished
	return r
}

func (w *work) restoreTTL(h *HookState) result {
	if h.Cursor.TTL == nil || h.UID == "" {
		return result{}
	}
	return w.patchTTL(h.Object, h.UID, *h.Cursor.TTL)
}
