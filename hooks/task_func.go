package hooks

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A function that has answered NotYet gets at least this long for each later call.
const lastLook = 10 * time.Second

// funcTask runs a [Func]. One step marks it as running. Later steps, from a state that holds that mark, call it.
type funcTask struct {
	run *situation
	*task
}

// invocation is one call of a function. limit is zero if it has no deadline.
type invocation struct {
	run   RunFunc
	call  FuncCall
	limit time.Duration
}

// reply is what came of an invocation. The zero value is success.
type reply struct {
	// pending is set if the function asks to be called again.
	pending *notYet
	// failure is the text of its error or panic, and stack where it panicked.
	failure, stack string
	// expired says that its context had ended when it failed.
	expired bool
}

func (t funcTask) decide(w writer) result {
	h := &w.hook
	switch {
	case t.lacksRun():
		return failure(*missingFunc(h.Object, t.run.state.Operation))
	case h.Status != HookRunning:
		return t.start(w)
	case !h.Cursor.Answered && t.run.overdue:
		return awaitingCall(h)
	case !h.Cursor.Answered && t.run.elapsed(h.Cursor.Since) > time.Second:
		// The time that it stood waiting for a driver does not count against the hook.
		h.Cursor.Since = t.run.stamp()
	}
	got := w.ask(call{question: question{verb: verbInvoke, ref: h.Object}, invocation: t.invocation(h)})
	if got.err != nil {
		return awaitingCall(h)
	}
	return t.judge(h, got.reply)
}

func (t funcTask) start(w writer) result {
	h := &w.hook
	if r := restoreSupporting(w, t.run); !r.finished() {
		return r
	}
	h.moveTo(HookRunning)
	w.emit(Event{Type: EventHookStarted, Object: h.Object})
	r := awaitingCall(h)
	r.again = true
	return r
}

func awaitingCall(h *HookState) result {
	why := Diagnosis{Object: h.Object, Reason: ReasonHookRunning, Message: "the function has not answered yet"}
	return result{kind: waiting, unannounced: true, why: why}
}

func (t funcTask) invocation(h *HookState) *invocation {
	state := &t.run.state
	told := FuncCall{
		Key: h.Cursor.Key, Name: t.function.Name, Version: t.function.Version, Release: t.run.rules.Owner,
		Operation: state.Operation, Phase: h.Phase, Revision: state.Revision, Run: state.Run, Failure: state.Failure.DeepCopy(),
	}
	if h.Cursor.AbandonedKey != h.Cursor.Key {
		told.AbandonedKey = h.Cursor.AbandonedKey
	}
	return &invocation{run: t.function.Run, call: told, limit: t.timeLeft(h)}
}

// timeLeft is that to the nearer of the hook's deadline and the operation's, or zero if there is neither.
func (t funcTask) timeLeft(h *HookState) (left time.Duration) {
	limitTo := func(remaining time.Duration) {
		if h.Cursor.Answered {
			// The last poll falls on the deadline, and would otherwise find its context ended.
			remaining = max(remaining, lastLook)
		}
		left = sooner(left, remaining)
	}
	if timeout := t.run.timeoutOf(h); timeout != NoTimeout {
		limitTo(timeout - t.run.elapsed(h.Cursor.Since))
	}
	if deadline, bounded := t.run.operationDeadline(); bounded {
		limitTo(deadline.Sub(t.run.now))
	}
	return left
}

func (t funcTask) judge(h *HookState, said reply) result {
	why := Diagnosis{Object: h.Object, Reason: ReasonHookFailed, Message: said.failure, Logs: said.stack}
	switch {
	case said.pending != nil:
		h.Cursor.Answered, why.Reason, why.Message = true, said.pending.reason, said.pending.message
		return result{kind: waiting, why: why, askAfter: said.pending.after}
	case said.failure == "":
		return result{}
	case said.expired:
		why.Reason, why.TimedOut = ReasonHookRunning, true
		why.Since, why.Deadline = h.Cursor.Since, metav1.NewMicroTime(asSaved(t.run.now.Add(t.timeLeft(h))))
		why.Remedy = "Allow the function, or the operation, longer."
	}
	return failure(why)
}

// abandonTask ends a function's part in a run that is ending. It is not called
// again: the plan at hand may be the run's successor, and an approval might never come.
type abandonTask struct{ run *situation }

func (t abandonTask) decide(r *reader) result {
	h, c := &r.hook, &t.run.state.Cursor
	if h.Status != HookRunning {
		h.moveTo(HookNotRun)
		return result{}
	}
	reason := ReasonHookRunning
	if t.run.isSuperseded() {
		reason = ReasonSuperseded
	}
	message := fmt.Sprintf("the %s ended without the function's result", t.run.state.Operation)
	return failure(Diagnosis{Object: h.Object, Reason: cmp.Or(c.Abort, reason), Message: message})
}

// drainDecision says how the hook with that index comes to its end in a run that is ending.
func drainDecision(run *situation, index int) decision {
	switch h := &run.state.Hooks[index]; {
	case !h.Object.IsFunc():
		return drainTask{run}.decide
	case h.Phase == PhaseFailure && !run.isSuperseded() && run.state.Cursor.Abort == "":
		// One failure hook that fails does not cut the others short.
		return funcTask{run, run.plan.hooks[index]}.decide
	}
	return waitsOnly(abandonTask{run}.decide)
}
