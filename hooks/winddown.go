package hooks

import "slices"

// drain lets the hooks that are under way end, and starts none. It needs no
// plan, since the one at hand may be the run's successor.
func (s *step) drain() {
	c := &s.state.Cursor
	pending := false
	for i := range s.state.Hooks {
		if h := &s.state.Hooks[i]; !h.ended() && h.Cursor.Stage == c.Stage {
			s.advanceHook(h, func(w *work) result { return w.drainHook(h) })
			pending = pending || !h.ended()
		}
	}
	if pending {
		return
	}
	s.resetStage()
	c.Closing = cleaning
	if c.Ending == Failed && c.Abort == "" && c.Plan == s.plan.digest && c.Stage < s.plan.successEnd && s.plan.successEnd < len(s.plan.stages) {
		c.Closing = failureHooks
		s.state.trackAbandoned(slices.Clone(s.state.Hooks))
		s.enter(s.plan.successEnd)
	}
}

func (w *work) drainHook(h *HookState) result {
	live, err := w.find(h.Object)
	if err == nil && h.UID != "" && (live == nil || live.GetUID() != h.UID) {
		live, err = w.patch(h.Object, h.UID, nil)
	}
	if err != nil {
		return w.unlessAborted(h, fromError(h.Object, "read", err))
	}
	// A hook without a UID may have been written just before a crash.
	ours := live != nil && w.writtenAt(live, h.Cursor.Stage) == 0
	switch {
	case h.UID != "" && live == nil:
		return vanished(h.Object)
	case h.UID == "" && !ours:
		h.moveTo(HookNotRun)
		return result{}
	case !h.isWorkload() && h.UID != "":
		return failure(Diagnosis{Object: h.Object, Reason: ReasonNotHealthy, Message: "the run ended before the hook was healthy"})
	case !h.isWorkload():
		h.UID = live.GetUID()
		return result{}
	case isGated(live):
		// Deleting it keeps a driver with an older state from starting it.
		r := w.remove(h.Object, live)
		if r.kind == finished || r.kind == waiting {
			h.UID, h.Deleted = "", true
			h.moveTo(HookNotRun)
			return result{}
		}
		return w.unlessAborted(h, r)
	}
	h.UID = live.GetUID()
	h.moveTo(HookRunning)
	return w.unlessAborted(h, w.observeWorkload(h, live))
}

func (w *work) unlessAborted(h *HookState, r result) result {
	if abort := w.state.Cursor.Abort; abort != "" && r.kind == waiting {
		return failure(Diagnosis{Object: h.Object, Reason: abort, Message: "the run ended without the hook's result: " + r.why.Message})
	}
	return r
}

// close cleans up whatever the stages have not, and ends the run.
func (s *step) close() {
	c := &s.state.Cursor
	if s.cleanUp("", c.Ending).kind == finished && s.restoreExpiry().kind == finished {
		s.end(c.Ending)
	}
}

func (s *step) leftOver(r result) {
	r.why.Reason, r.why.Message = ReasonLeftOver, "cleanup was not finished: "+r.why.Message
	s.publish(Event{Type: EventWarning, Object: r.why.Object, Phase: r.phase, Diagnosis: &r.why})
}
