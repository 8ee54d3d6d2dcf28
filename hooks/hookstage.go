package hooks

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// writeHooks writes supporting hooks one after another.
func (s *step) writeHooks(st *stage) result {
	for _, t := range st.tasks {
		h := &s.state.Hooks[t.record]
		if h.ended() {
			continue
		}
		r := s.advanceHook(h, func(w *work) result {
			if h.Status == HookRunning {
				return w.awaitSupporting(t, h)
			}
			return w.writeSupporting(t, h)
		})
		if r.kind != finished {
			return r
		}
	}
	return result{}
}

// runHooks starts Jobs and Pods together.
func (s *step) runHooks(st *stage) result {
	var verdict result
	for _, t := range st.tasks {
		h := &s.state.Hooks[t.record]
		if h.ended() {
			continue
		}
		verdict = worse(verdict, s.advanceHook(h, func(w *work) result {
			if h.Status == HookRunning {
				return w.followWorkload(h)
			}
			return w.createWorkload(t, h)
		}))
		if verdict.kind == failed {
			break
		}
	}
	return verdict
}

// advanceHook takes one hook as far as it can go, and records how it ended.
func (s *step) advanceHook(h *HookState, attempt func(*work) result) result {
	w := &work{step: s, phase: h.Phase}
	defer w.flush()
	r := untilSettled(func() result { return attempt(w) })
	if r.deleting && h.Status == HookPending {
		h.moveTo(HookReplacing)
	}
	w.flush()
	r.phase = h.Phase
	r = s.settle(r, &h.Cursor.Since, s.timeoutOf(h))
	switch {
	case r.kind == finished && !h.ended():
		if h.isWorkload() {
			w.emit(Event{Type: EventHookSucceeded, Object: h.Object, UID: h.UID, Elapsed: s.elapsed(h.Cursor.Since), Logs: w.logsOnSuccess(h)})
		}
		h.moveTo(HookSucceeded)
		s.progressed = true
	case r.kind == failed && r.laterRun == 0:
		r.why = w.failHook(h, r.why)
	}
	return r
}

func (s *step) timeoutOf(h *HookState) time.Duration {
	return cmp.Or(h.Cursor.Hook.Timeout.Duration, s.state.Cursor.HookTimeout.Duration, s.Timeouts.Hook)
}

// failHook collects the evidence now, since cleanup may delete it.
func (w *work) failHook(h *HookState, why Diagnosis) Diagnosis {
	event := Event{Type: EventHookFailed, Object: h.Object, UID: h.UID, Elapsed: w.elapsed(h.Cursor.Since), Diagnosis: &why}
	if h.isWorkload() && h.UID != "" {
		h.Cursor.Unfinished = why.Reason != ReasonHookFailed
		if logs := w.addEvidence(h, &why); h.Cursor.Hook.LogOnFailure {
			event.Logs = logs
		}
		// The operation's deadline names the hook before its logs are read.
		if first := w.state.Failure; first != nil && first.Object == h.Object && first.Logs == "" {
			first.Logs, first.ExitCode = why.Logs, why.ExitCode
		}
	}
	h.moveTo(HookFailed)
	w.emit(event)
	return why
}

func (w *work) writeSupporting(t *task, h *HookState) result {
	live, err := w.get(h.Object)
	if err != nil {
		return fromError(h.Object, "read", err)
	}
	if live != nil {
		switch order := w.writtenAt(live, t.stage); {
		case order > 0:
			return overtaken(h.Object, live)
		case w.rival(live) != "":
			return ownedByRival(h.Object, w.rival(live))
		case order == 0 && !isTerminating(live):
			return w.wroteSupporting(t, h, live)
		case isTerminating(live) || w.replacesSupporting(h, live):
			if r := w.remove(h.Object, live); r.kind != finished {
				return r
			}
			live = nil
		}
	}
	return w.applySupporting(t, h, live)
}

// replacesSupporting reports whether a leftover goes, rather than being updated in place.
func (w *work) replacesSupporting(h *HookState, live *unstructured.Unstructured) bool {
	survivesFromEarlierTry := h.Cursor.Written && w.owns(live)
	return h.Cursor.Hook.DeleteBeforeCreation && !survivesFromEarlierTry && w.protectionOf(h, live) == nil
}

// protectionOf returns why no delete policy may take live, or nil. The policy's
// opt-in is not enough for a Namespace or CRD, which would take kept objects along.
func (s *step) protectionOf(h *HookState, live *unstructured.Unstructured) *Diagnosis {
	why := protected(h.Object, "the hook holds data, so its delete policy was not followed")
	switch key := h.Object.key(); {
	case key.IsCRD() && h.Cursor.Hook.Dialect == Helm:
		why.Message, why.Remedy = "as in Helm, no delete policy takes a CRD", ""
	case key.IsNamespace() && key.Name == s.Owner.Namespace:
		why.Message, why.Remedy = "no delete policy takes the release's own Namespace", ""
	case (key.IsCRD() || key.IsNamespace()) && !object.AllowsDelete(live):
		why.Remedy = "To delete it with all that it holds, annotate it with " + object.AllowDeleteAnnotation + `: "true".`
	case !object.HoldsData(live) || s.mayDestroy(live):
		return nil
	}
	return &why
}

func (w *work) applySupporting(t *task, h *HookState, live *unstructured.Unstructured) result {
	stored, err := w.apply(w.marked(t.obj, h.Object, t.stage), live)
	mayReplace := w.Policy.RecreateImmutable || h.Cursor.Hook.DeleteBeforeCreation
	if live != nil && apierr.IsImmutable(err) && mayReplace && w.protectionOf(h, live) == nil {
		if r := w.remove(h.Object, live); r.kind != finished {
			return r
		}
		return w.applySupporting(t, h, nil)
	}
	if err != nil {
		return w.fromWriteError(t, h.Object, err, live)
	}
	w.emit(writeEvent(h.Object, live, stored))
	return w.wroteSupporting(t, h, stored)
}

func (w *work) wroteSupporting(t *task, h *HookState, stored *unstructured.Unstructured) result {
	h.UID = stored.GetUID()
	if !t.key.IsCRD() && (!t.awaited || !w.Health.HasRule(t.key.GroupKind())) {
		return result{}
	}
	h.moveTo(HookRunning)
	return w.judgeSupporting(t, h, stored)
}

func (w *work) awaitSupporting(t *task, h *HookState) result {
	live, err := w.incarnation(h.Object, h.UID)
	if err != nil {
		return fromError(h.Object, "read", err)
	}
	if live == nil {
		return vanished(h.Object)
	}
	return w.judgeSupporting(t, h, live)
}

func (w *work) judgeSupporting(t *task, h *HookState, live *unstructured.Unstructured) result {
	r, silent := w.judge(t, h.Object, live)
	if silent && !h.Cursor.Since.IsZero() && w.outwaited(t, h.Cursor.Since.Time) {
		w.warn(neverReported(h.Object))
		return result{}
	}
	return r
}

// restoreSupporting re-creates any supporting hook that has gone missing since
// it was written and that the workload h is about to rely on.
func (w *work) restoreSupporting(h *HookState) result {
	for _, t := range w.plan.hooks {
		support := &w.state.Hooks[t.record]
		if t.stage >= h.Cursor.Stage || t.isWorkload() || support.group() != h.group() || support.UID == "" || support.Cursor.Settled {
			continue
		}
		live, err := w.get(support.Object)
		if err != nil {
			return fromError(support.Object, "read", err)
		}
		if live != nil && !isTerminating(live) {
			continue
		}
		if live != nil {
			if r := w.remove(support.Object, live); r.kind != finished {
				return r
			}
		}
		if live, err = w.apply(w.marked(t.obj, support.Object, t.stage), nil); err != nil {
			return w.fromWriteError(t, support.Object, err, nil)
		}
		w.emit(writeEvent(support.Object, nil, live))
		support.UID = live.GetUID()
	}
	return result{}
}
