package hooks

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
)

// This part of the driver takes the tasks of the present stage, in order, through their decisions.

// A step begins no further batch after this long, so that it does not hold a controller's worker for a whole stage.
const stepBudget = 10 * time.Second

// work does what the present stage needs, or the next part of winding the run down.
func (d *driver) work(ctx context.Context) {
	run, c := d.run, &d.run.state.Cursor
	if c.Closing != "" || run.stage().action != ActionApply && !run.isAtGate() {
		d.prefetch.known.doubtHost()
	}
	switch c.Closing {
	case draining:
		d.drain(ctx)
		return
	case cleaning:
		if d.cleanUp(ctx, "", c.Ending).finished() && d.restoreExpiries(ctx) {
			run.end(c.Ending)
		}
		return
	}
	st := run.stage()
	r := d.advanceStage(ctx, st)
	if st.action.writes() {
		d.diagnoseUnawaited(ctx, r, st.action == ActionRunHooks)
	}
	run.endStage(r)
	if st.action == ActionApply && d.mayGoOnFrom(st) {
		d.work(ctx)
	}
}

// advanceStage takes the present stage as far as it can go in this step.
func (d *driver) advanceStage(ctx context.Context, st *stage) result {
	switch st.action {
	case ActionWriteHooks, ActionRunHooks:
		return d.runHooks(ctx, st)
	case ActionApply:
		return d.apply(ctx, st)
	case ActionAwait:
		return d.awaitSome(ctx, d.run.isGatedNow)
	case ActionPrune:
		return d.prune(ctx, st)
	default:
		return d.cleanUp(ctx, st.group, Succeeded)
	}
}

// isOutOfTime reports whether a stage that this step took up at started must leave its next batch to another step.
func (d *driver) isOutOfTime(ctx context.Context, started time.Time) bool {
	return d.run.now.Sub(started) > stepBudget || ctx.Err() != nil
}

// mayGoOnFrom reports that the host's own reads showed all of a stage to be in place, and that
// another such stage follows. The saved state then justifies that one too, so the step may go on to it.
func (d *driver) mayGoOnFrom(passed *stage) bool {
	state := &d.run.state
	if d.caller.hasWritten.Load() || state.Outcome != "" || state.Cursor.Closing != "" {
		return false
	}
	next := d.run.stage()
	return next != passed && next.action == ActionApply && d.prefetch.trustsHost()
}

// runHooks starts Jobs and Pods together, and writes supporting hooks one after another.
func (d *driver) runHooks(ctx context.Context, st *stage) result {
	unbegun, _ := partition(st.tasks, func(t *task) bool { return d.run.state.Hooks[t.record].Status == HookPending })
	unready, awaited := d.awaitNeeds(ctx, unbegun)
	if awaited.kind == failed {
		return awaited
	}
	if st.action == ActionWriteHooks {
		d.prefetch.supportingHooks(ctx, unbegun)
	}
	var worst, ofFuncs result
	for _, t := range st.tasks {
		h, decide := &d.run.state.Hooks[t.record], supportTask{&d.run.situation, t}.decide
		if t.isWorkload() {
			decide = workloadTask{&d.run.situation, t}.decide
		} else if t.function != nil {
			decide = funcTask{&d.run.situation, t}.decide
		}
		if h.Status == HookPending && t.waitsFor(unready) {
			worst = worse(worst, awaited)
		} else if !h.ended() {
			r := d.advanceHook(ctx, h, decide)
			if r.kind == failed && t.function != nil && st.phase == PhaseFailure {
				// A function fails in the step that starts the other failure hooks, which are due all the same.
				ofFuncs = worse(ofFuncs, r)
				continue
			}
			worst = worse(worst, r)
		}
		if worst.kind == failed || !worst.finished() && st.action == ActionWriteHooks {
			break
		}
	}
	return worse(worst, ofFuncs)
}

// advanceHook takes one hook as far as it can go, and records how it ended.
func (d *driver) advanceHook(ctx context.Context, h *HookState, decide decision) result {
	if h.Object.IsFunc() && !d.takeTurn(h) {
		return result{kind: waiting}
	}
	r := d.performFor(ctx, h, decide)
	if h.Object.IsFunc() {
		// The call may have taken long. The decision itself had to see one time throughout.
		d.run.now = asSaved(d.machine.Clock.Now())
	}
	if r.deleting && h.Status == HookPending {
		h.moveTo(HookReplacing)
	}
	r = d.run.settle(r, &h.Cursor.Since, d.run.timeoutOf(h))
	if r.finished() && !h.ended() || r.kind == failed && r.laterRun == 0 {
		d.run.wake.progressed = d.run.wake.progressed || r.finished()
		r = d.performFor(ctx, h, waitsOnly(concludeTask{&d.run.situation, r}.decide))
	}
	return r
}

// drain lets the hooks that were under way when the run stopped come to their end.
func (d *driver) drain(ctx context.Context) {
	drained := true
	for i := range d.run.state.Hooks {
		if h := &d.run.state.Hooks[i]; !h.ended() && h.Cursor.Stage == d.run.state.Cursor.Stage {
			d.advanceHook(ctx, h, drainDecision(&d.run.situation, i))
			drained = drained && h.ended()
		}
	}
	if drained {
		d.run.endDrain()
	}
}

// apply writes batch after batch, and stops at the first that is not finished.
func (d *driver) apply(ctx context.Context, st *stage) result {
	if st.byNeed {
		return d.applyByNeed(ctx, st)
	}
	run, c := d.run, &d.run.state.Cursor
	for started := run.now; len(c.Todo) > 0 || c.Next < len(st.tasks); c.Since = (metav1.MicroTime{}) {
		if d.isOutOfTime(ctx, started) {
			return result{kind: waiting}
		}
		batch, isFirstTry := c.Todo, len(c.Todo) == 0
		c.Todo = nil
		if isFirstTry {
			d.prefetch.objects(ctx, upcoming(st, c.Next))
			batch = run.nextBatch(st)
		}
		results := d.applyBatch(ctx, st, batch, isFirstTry)
		if worst := run.settleBatch(batch, results, run.timeouts.Health); !worst.finished() {
			return worst
		}
	}
	return result{}
}

// applyBatch writes ordinary objects side by side. Only a first try goes without a read, so that a wait makes no writes.
func (d *driver) applyBatch(ctx context.Context, st *stage, batch []int, isFirstTry bool) []result {
	results := d.performEach(ctx, len(batch), func(i int) decision {
		t := applyTask{&d.run.situation, st.tasks[batch[i]]}
		if live, seen := d.prefetch.lastSeen(t.ref); isFirstTry && seen && live == nil {
			return t.decideUnread
		}
		return t.decide
	})
	for i, r := range results {
		d.run.noteApplied(batch[i], st.tasks[batch[i]], r.object)
	}
	return results
}

// await checks the health of every unready object in the cursor. One that someone has deleted or replaced is applied again.
func (d *driver) await(ctx context.Context) result {
	run, entries := d.run, d.run.state.Cursor.Unready
	look := func(i int) decision {
		t := run.plan.taskOf(entries[i])
		if t.isOutside() {
			return waitsOnly(outsideTask{&run.situation, t}.decide)
		}
		return waitsOnly(awaitTask{&run.situation, t, entries[i], run.isTurnOf(i)}.decide)
	}
	d.prefetch.unready(ctx, entries)
	results := d.performEach(ctx, len(entries), look)
	for i := range results {
		if !results[i].replaced {
			continue
		}
		// Health must rest on an object that this run has applied.
		r := d.performEach(ctx, 1, func(int) decision { return applyTask{&run.situation, run.plan.taskOf(entries[i])}.decide })[0]
		if r.object != nil {
			entries[i].UID, entries[i].Generation = r.object.GetUID(), r.object.GetGeneration()
			r = d.performEach(ctx, 1, func(int) decision { return look(i) })[0]
		}
		// The wait stays under the gate's deadline, not that for deletions. A new object
		// has no status yet, which must not count as its controller staying silent.
		r.deleting, r.silent = false, false
		results[i] = r
	}
	if run.isGivingUp(results) {
		results = d.diagnose(ctx, results)
	}
	return run.settleGate(results)
}

// prune deletes batch after batch, and then waits for all of them to go.
func (d *driver) prune(ctx context.Context, st *stage) (worst result) {
	run, c := d.run, &d.run.state.Cursor
	if _, r := d.awaitNeeds(ctx, st.makesWayFor); !r.finished() {
		return r
	}
	batch := c.Todo
	c.Todo = nil
	for started := run.now; len(batch) > 0 || c.Next < len(st.tasks); batch = nil {
		if len(batch) == 0 {
			if worst.kind > waiting || d.isOutOfTime(ctx, started) {
				return worse(worst, result{kind: waiting})
			}
			d.prefetch.prunes(ctx, upcoming(st, c.Next))
			batch = run.nextBatch(st)
		}
		for _, part := range d.aggregatesFirst(ctx, st, batch) {
			results := d.performEach(ctx, len(part), func(i int) decision { return pruneTask{&run.situation, st.tasks[part[i]]}.decide })
			worst = worse(worst, run.settleBatch(part, results, run.timeouts.Deletion))
		}
	}
	return worst
}

// aggregatesFirst puts aggregated ClusterRoles before their parts. When a part
// goes, the controller applies the whole again, which re-creates one that has just gone.
func (d *driver) aggregatesFirst(ctx context.Context, st *stage, batch []int) [][]int {
	aggregated, rest := partition(batch, func(index int) bool {
		t := st.tasks[index]
		if len(batch) < 2 || t.key.Kind != "ClusterRole" {
			return false
		}
		// The prune itself reports a read that fails.
		live := d.prefetch.ahead.look(ctx, t.ref)
		return live != nil && object.Map(live.Object, "aggregationRule") != nil
	})
	return [][]int{aggregated, rest}
}

// cleanUp settles the hooks of one group, or of all if group is empty: first
// those that may still be running, then the rest in reverse order.
func (d *driver) cleanUp(ctx context.Context, group string, outcome Outcome) result {
	run := d.run
	d.prefetch.leftovers(ctx, group, outcome)
	for _, unfinished := range []bool{true, false} {
		for i := range slices.Backward(run.state.Hooks) {
			h := &run.state.Hooks[i]
			todo := choreFor(h, outcome, run.state.Cursor.Abort)
			if todo == noChore || group != "" && h.group() != group || h.Cursor.Unfinished != unfinished {
				continue
			}
			r, over := run.settleChore(d.performFor(ctx, h, cleanupTask{&run.situation, todo}.decide))
			if !over {
				return r
			}
			h.Cursor.Settled = true
			if r.kind == failed {
				h.Cursor.Alive = unfinished
				d.performFor(ctx, h, restoreHookExpiry)
			}
		}
	}
	return result{}
}

// restoreExpiries reports whether every ordinary Job has been dealt with.
func (d *driver) restoreExpiries(ctx context.Context) bool {
	for c := &d.run.state.Cursor; len(c.Unexpiring) > 0; c.Unexpiring = c.Unexpiring[1:] {
		said := d.caller.perform(ctx, expiryTask{&d.run.situation, c.Unexpiring[0]}.decide, HookState{})
		for _, event := range said.events {
			d.run.publish(event)
		}
		if _, over := d.run.settleChore(said.result); !over {
			return false
		}
	}
	return true
}
