package simulation

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// engine is the code under test, wired to a driver's client, clock and store.
type engine interface {
	// prepare checks what can be checked without running op, and reports whether op can run.
	prepare(op *operation) bool
	// step takes one step. next is zero when nothing is left to do.
	step(ctx context.Context, d *driver) (next time.Duration, err error)
	// run steps to the end.
	run(ctx context.Context, d *driver) error
}

// request is what the host wants of a driver.
type request struct {
	op     *operation
	cancel bool
	// retry is the attempt that failed and is to be tried again, if any.
	retry *attempt
}

// mostSteps is far more than any operation needs.
const mostSteps = 1500

// carryOut drives one operation as a host would: to its end, through a retry if it has one.
func (w *world) carryOut(op *operation) {
	w.note("host: %s, no wait: %t, skip hooks: %t, prune: %t, timeout: %s", op.kind, op.noWait, op.skipHooks, op.prune, op.timeout)
	for _, it := range op.items {
		w.note("    %s %+v", it, op.behaviors[it.id])
	}
	w.suffer(op.mishap)
	w.aimAtHistory(op)
	w.script(op, op.behaviors)
	if !w.engine.prepare(op) {
		return
	}
	ended, outcomes := w.drive(request{op: op}), outcomeChecker{w.ledger}
	if !ended {
		w.promise = nil
	} else {
		outcomes.checkRolledBack(op)
		w.stepOnAfterRollback(op)
	}
	failed := w.saved.attempt != nil && (w.saved.Outcome != hooks.Succeeded || w.saved.attempt.undoes == op)
	if outcomes.checkPromise(op); ended && failed && (op.retry || w.inheritsFailure(op)) {
		w.cluster.Advance(pick(w.dice, 0, 0, 30*time.Second))
		w.note("host: retry")
		w.script(op, nil)
		w.drive(request{op: op, retry: w.saved.attempt})
	}
}

// inheritsFailure reports a final operation that differs from the saved one only in hooks that
// it does not run. To the machine that is the same plan, which stays failed until the host retries it.
func (w *world) inheritsFailure(op *operation) bool {
	due := func(items []*item) []*item {
		return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return len(it.phases(op.kind)) == 0 })
	}
	a := w.saved.attempt
	return op.final && !w.throughApply && a.operation != op && a.kind == op.kind && sameItems(due(a.items), due(op.items))
}

// drive reports whether the operation came to its end.
func (w *world) drive(r request) bool {
	if w.faultsLeft = 1 + w.IntN(6); w.now.storm {
		w.faultsLeft += 10
	}
	w.steps = 0
	for w.violation == nil {
		w.require(w.steps < mostSteps, endsInTime, "the operation is still going after %d steps", w.steps)
		if r.retry == nil && r.op.abandonAfter > 0 && w.steps >= r.op.abandonAfter {
			return false
		}
		if a := w.saved.attempt; !r.cancel && r.retry == nil && r.op.cancelAfter > 0 && w.steps >= r.op.cancelAfter && a != nil && a.operation == r.op {
			w.note("host: cancel")
			r.cancel = true
		}
		w.letRivalsAct(r)
		if w.takeTurn(w.newDriver(r, w.saved)) {
			return true
		}
	}
	return false
}

// takeTurn lets one driver work until it rests, crashes or is paused, and reports whether it finished.
func (w *world) takeTurn(d *driver) (finished bool) {
	w.steps++
	if !w.fault(w.now.rivals, 60, "paused driver") {
		return d.work()
	}
	// The driver runs as a coroutine, so the simulation stays deterministic.
	d.pauseAt = 1 + w.IntN(4)
	resume, stop := iter.Pull(func(yield func(struct{}) bool) {
		d.pause = func() bool { return yield(struct{}{}) }
		finished = d.work()
	})
	if _, paused := resume(); paused {
		w.paused = append(w.paused, &pausedDriver{func() { resume() }, stop})
		return false
	}
	return finished
}

type pausedDriver struct{ resume, stop func() }

func (w *world) letRivalsAct(r request) {
	if len(w.paused) > 0 && w.percent(15) {
		w.resumeOne()
	}
	if w.fault(w.now.rivals && len(w.history) > 1, 60, "stale state") {
		old := w.history[max(0, len(w.history)-2-w.IntN(pick(w.dice, 2, 12)))]
		if old.attempt != nil && w.percent(70) {
			// The host never asks for the rollback of a failure, only for the sync that failed.
			r = request{op: cmp.Or(old.attempt.undoes, old.attempt.operation)}
		}
		d := w.newDriver(r, old)
		d.rival = true
		w.note("%s: steps from a state of run %d that is %d saves old", d, old.Run, w.saved.version-old.version)
		d.work()
	}
}

func (w *world) resumeOne() {
	i := w.IntN(len(w.paused))
	resumed := w.paused[i]
	w.paused = slices.Delete(w.paused, i, i+1)
	resumed.resume()
}

func (w *world) dismissPaused() {
	for _, paused := range w.paused {
		paused.stop()
	}
}

var (
	errCrashed  = errors.New("the process has crashed")
	errOutdated = errors.New("the state has been saved by another driver")
)

// work takes a step, or as many as a blocking call does, and reports whether nothing is left to do.
func (d *driver) work() (finished bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	d.kill, d.active = cancel, d
	var next time.Duration
	var err error
	if d.blocking && !d.rival {
		err = d.engine.run(ctx, d)
	} else {
		next, err = d.engine.step(ctx, d)
	}
	switch {
	case d.rival:
	case err != nil || d.dead:
		d.require(d.dead || d.refused || d.disturbed || d.evidence().isStale(), honestOutcome, "an undisturbed step returned the error %v", err)
		if !d.dead {
			callChecker{d.evidence()}.uncountRefusals()
		}
		d.pass(0, time.Duration(d.IntN(3))*time.Second)
	case next > 0:
		d.rest(next)
	default:
		return !d.evidence().isStale()
	}
	return false
}

// rest waits as the engine asked. Hosts come back late, which also saves steps.
func (d *driver) rest(asked time.Duration) {
	causeChecker{d.evidence()}.checkRest(asked)
	var late time.Duration
	if asked > time.Millisecond {
		late = max(0, time.Second-asked) + pick(d.dice, 0, 0, asked)
	}
	if d.fault(d.now.meddling, 5, "long downtime") {
		late += d.seconds(200)
	}
	d.pass(asked, late)
	d.meddle(60)
}

func (w *world) pass(asked, late time.Duration) {
	w.cluster.Advance(asked + late)
	if a := w.saved.attempt; a != nil {
		a.unattended += late
	}
}

// repeatFinished asks for a finished operation once more, which must write nothing.
func (w *world) repeatFinished(op *operation) {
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

// isQuiet reports that nothing but the engine will change what a preview has seen.
func (w *world) isQuiet() bool {
	inFlux := slices.ContainsFunc(w.living(), func(l *life) bool {
		_, expires := object.ExpiresAfter(l.obj)
		return expires || l.isTerminating() || l.isLivePod() && l.workload().isWorkload()
	})
	ended := w.saved.attempt == nil || w.saved.Outcome != ""
	return !w.now.meddling && !w.now.rivals && !w.now.staleReads && len(w.paused) == 0 && !inFlux && ended
}
