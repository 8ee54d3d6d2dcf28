package simulation

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// addHistory has dice of its own, so that a seed's other choices do not depend on it.
func addHistory(seed uint64, s *scenario) {
	d := newDice(seed, 2)
	if !s.throughApply || s.twinned || !d.percent(50) {
		return
	}
	s.historyPolicy = apply.HistoryPolicy{Keep: pick(d, 1, 2, 10), RollbackOnFailure: d.percent(75)}
	// A rollback needs an install that succeeds and a sync that then fails, which chance alone seldom gives.
	install := s.operations[0]
	install.behaviors, install.timeout, install.cancelAfter, install.abandonAfter = nil, 0, 0, 0
	for _, op := range s.operations[1:] {
		for _, it := range op.items {
			if !op.final && !it.holdsData() && d.percent(40) {
				op.behaviors[it.id] = applytest.Behavior{ExitCode: failureCode, Logs: failureLogs}
			}
		}
	}
}

// savedHistory is what the checker reads of a record's history, whose format is pinned.
type savedHistory struct {
	Revisions []savedRevision
	Dropped   []string
	// Setback is there from a failure until a run begins that is not its rollback.
	Setback *struct{ Refusal *hooks.Diagnosis }
}

type savedRevision struct {
	Number   int
	Outcome  hooks.Outcome
	Snapshot struct {
		ID    string
		Parts int
	}
}

func (h savedHistory) lists(part string) bool {
	isOf := func(id string) bool { return id != "" && strings.Contains(part, "."+id+"-") }
	return slices.ContainsFunc(h.Dropped, isOf) || slices.ContainsFunc(h.Revisions, func(r savedRevision) bool { return isOf(r.Snapshot.ID) })
}

// shelf holds the records of the store that are not the release's own: the parts of its history.
type shelf struct {
	parts map[string]shelved
	saves int
}

type shelved struct {
	apply.Record
	// unlisted says that the saved record did not name the part when it was written.
	unlisted bool
}

// usePart makes one call about a part, through the faults that can befall it.
func (e *releaseEngine) usePart(verb applytest.Verb, name string, do func() error) error {
	d := e.active
	d.require(e.historyPolicy.Keep > 0, onlyWhatIsAsked, "the store is asked for %s, and no history is kept", name)
	d.require(!d.readOnly || !verb.IsWrite(), withinPlan, "a preview wrote %s", name)
	switch {
	case d.dead:
		return errCrashed
	case d.fault(d.now.passing, 40, "crash before a call about history"):
		return d.crash("before using " + name)
	}
	if err := d.falseAnswerOfStore(verb); err != nil {
		return err
	}
	err := do()
	if verb.IsWrite() && err == nil {
		d.note("%s: %s %s", d, verb, name)
		if d.wrote = true; d.fault(d.now.passing, 100, "crash after a write of history") {
			return d.crash("before the reply")
		}
	}
	return err
}

func (e *releaseEngine) loadPart(name string) (apply.Record, error) {
	if err := e.usePart(applytest.Get, name, func() error { return nil }); err != nil {
		return apply.Record{}, err
	}
	return e.shelf.parts[name].Record, nil
}

// swapPart stores data by compare-and-swap, or deletes the part if that is nil.
func (e *releaseEngine) swapPart(verb applytest.Verb, name, version string, data []byte) (string, error) {
	err := e.usePart(verb, name, func() error {
		old, exists := e.shelf.parts[name]
		switch {
		case old.Version != version && (exists || data != nil):
			return apierrors.NewConflict(schema.GroupResource{Resource: "record"}, name, errOutdated)
		case data == nil:
			delete(e.shelf.parts, name)
			e.checkLastGoodKept(e.saved)
		default:
			e.shelf.saves++
			listed := e.saved.record != nil && e.saved.record.History.lists(name)
			e.shelf.parts[name] = shelved{apply.Record{Data: data, Version: strconv.Itoa(e.shelf.saves)}, !listed}
		}
		return nil
	})
	return e.shelf.parts[name].Version, err
}

// requestedRollback is an operation that the host asks for by a revision's number, and not with manifests.
type requestedRollback struct{ to int }

// aimAtHistory makes a rollback go to a revision that the history holds, if there is one.
func (w *world) aimAtHistory(op *operation) {
	if op.kind != hooks.Rollback || op.final || w.saved.record == nil || w.recordRestored || len(w.paused) > 0 {
		return
	}
	revisions := slices.DeleteFunc(slices.Clone(w.saved.record.History.Revisions), func(r savedRevision) bool {
		return r.Snapshot.Parts == 0 || r.Outcome != hooks.Succeeded
	})
	if len(revisions) == 0 {
		return
	}
	number := pick(w.dice, revisions...).Number
	for good := w.saved.lastGood; good != nil; good = good.goodBefore {
		if good.revision == number {
			op.items, op.prune, op.fromHistory = good.items, true, &requestedRollback{number}
			break
		}
	}
	isDefault := w.saved.lastGood.revision == number && w.saved.attempt.revision > number && w.saved.Operation != hooks.Rollback
	if isDefault && w.percent(50) {
		op.fromHistory.to = 0
	}
	w.coverage["rollback: on request"]++
	w.note("host: roll back to revision %d, asking for %d", number, op.fromHistory.to)
}

func (r *requestedRollback) step(e *apply.Engine) func(context.Context, apply.Release) (apply.Report, time.Duration, error) {
	return func(ctx context.Context, release apply.Release) (apply.Report, time.Duration, error) {
		release.Objects = nil
		return e.StepRollback(ctx, release, r.to)
	}
}

func (r *requestedRollback) run(e *apply.Engine) func(context.Context, apply.Release) (apply.Report, error) {
	return func(ctx context.Context, release apply.Release) (apply.Report, error) {
		release.Objects = nil
		return e.Rollback(ctx, release, r.to)
	}
}

func (r *requestedRollback) preview(e *apply.Engine) func(context.Context, apply.Release) (apply.Preview, error) {
	return func(ctx context.Context, release apply.Release) (apply.Preview, error) {
		release.Objects = nil
		return e.PreviewRollback(ctx, release, r.to)
	}
}

func (w *world) isGuarded(op *operation) bool {
	return w.historyPolicy.RollbackOnFailure && op.applies() && op.fromHistory == nil && op.undoes == nil
}

// operationOf returns what a run that begins is held to. For the rollback of a failed sync, that is
// the manifests that last succeeded as the checker saw it, whatever the engine has in its history.
func (d *driver) operationOf(next snapshot) *operation {
	previous := d.saved.attempt
	if next.record == nil || next.record.History.Setback == nil || next.Outcome == hooks.Failed {
		if previous != nil && previous.undoes == d.op || d.owesRollback(d.op) {
			d.require(d.retry != nil || d.recordRestored || previous.isBelated, badRevisionRests, "the manifests that failed are tried again unasked")
			// A retry must wait for the rollback, but not for a later repair of the good revision.
			d.require(d.saved.Outcome != hooks.Superseded || previous.undoes != d.op || previous.repair && d.retry != nil, badRevisionRests, "the rollback was cut short")
		}
		return d.op
	}
	if previous.undoes != nil {
		return previous.operation
	}
	good := d.saved.lastGood
	d.require(d.isGuarded(d.op) && d.saved.Outcome == hooks.Failed && good != nil, rollsBack, "nothing calls for a rollback")
	if good == nil {
		return d.op
	}
	d.coverage["rollback: on failure"]++
	back := *d.op
	back.kind, back.items, back.former, back.undoes = hooks.Rollback, good.items, slices.Concat(d.op.items, d.op.former), d.op
	back.prune, back.cause, d.promise = true, d.saved.State, nil
	back.isBelated = previous.operation != d.op
	if d.percent(75) {
		d.script(&back, nil)
	}
	return &back
}

// owesRollback reports whether the saved run is a failure of op that has a revision to return to.
func (w *world) owesRollback(op *operation) bool {
	a, good := w.saved.attempt, w.saved.lastGood
	return w.isGuarded(op) && a != nil && a.operation == op && w.saved.Outcome == hooks.Failed && !a.repair &&
		good != nil && !sameItems(ofSync(good.items), ofSync(a.items))
}

// noteHistory carries the last good attempt into a state that is being saved, and judges the history in its record.
func (d *driver) noteHistory(next *snapshot) {
	a := next.attempt
	if next.record == nil {
		for name, part := range d.shelf.parts {
			d.require(part.unlisted || d.recordRestored, historyIsKept, "the record was deleted, and %s stays", name)
			part.unlisted = true
			d.shelf.parts[name] = part
		}
		return
	}
	history := next.record.History
	if count := len(history.Revisions); count > 0 {
		a.revision = history.Revisions[count-1].Number
		// Whatever is asked for, the last revision and the last good one stay, and one more is under way.
		needed := 2
		if slices.ContainsFunc(history.Revisions, func(r savedRevision) bool { return r.Outcome == hooks.Succeeded && r.Snapshot.Parts == 0 }) {
			// So does the last good one whose manifests were kept.
			needed++
		}
		d.require(count <= max(d.historyPolicy.Keep, needed)+1, historyIsKept, "the history holds %d revisions", count)
	}
	next.lastGood = d.saved.lastGood
	if next.Outcome == hooks.Succeeded && !a.applies() {
		next.lastGood = nil
	} else if next.Outcome == hooks.Succeeded && a != next.lastGood {
		a.goodBefore, next.lastGood = next.lastGood, a
	}
	for _, name := range slices.Sorted(maps.Keys(d.shelf.parts)) {
		isKnown := history.lists(name) || d.shelf.parts[name].unlisted
		d.require(isKnown || d.recordRestored, historyIsKept, "the record has lost track of %s", name)
	}
	d.checkLastGoodKept(*next)
}

func (w *world) checkLastGoodKept(state snapshot) {
	// A run with nothing to apply has its manifests written after its only save.
	if good := state.lastGood; w.historyPolicy.Keep > 0 && good != nil && good.hadSteps && !w.recordRestored {
		kept := slices.ContainsFunc(state.record.History.Revisions, func(r savedRevision) bool {
			_, exists := w.shelf.parts[owner.Name+"."+r.Snapshot.ID+"-1"]
			return r.Number == good.revision && r.Outcome == hooks.Succeeded && r.Snapshot.Parts == 1 && exists
		})
		w.require(kept, historyIsKept, "the last good revision, %d, is not kept", good.revision)
	}
}

// checkRolledBack judges an operation that has come to its end.
func (w *world) checkRolledBack(op *operation) {
	if !w.owesRollback(op) {
		return
	}
	setback := w.saved.record.History.Setback
	w.require(setback != nil && setback.Refusal != nil, rollsBack, "the sync has failed, and no rollback has followed")
	if w.violation != nil {
		return
	}
	why, good := setback.Refusal, w.saved.lastGood
	w.coverage["rollback: refused for "+string(why.Reason)]++
	lacksManifests := why.Reason == hooks.ReasonNoRevision && (w.recordRestored || !good.hadSteps)
	foreign := why.Reason == hooks.ReasonNotOwned && (w.meddled || w.misled)
	empty := why.Object.Name == "" && !op.allowEmpty && !slices.ContainsFunc(good.items, func(it *item) bool { return !it.isHook() })
	w.require(lacksManifests || foreign || empty, rollsBack, "nothing explains the refusal of the rollback: %v", why)
}

// stepOnAfterRollback has the host come back with the manifests that failed, as a controller does, perhaps to find an object missing.
func (w *world) stepOnAfterRollback(op *operation) {
	a := w.saved.attempt
	if a == nil || a.undoes != op || w.saved.Outcome != hooks.Succeeded || op.final || op.cancelAfter+op.abandonAfter > 0 {
		return
	}
	if w.percent(50) {
		w.suffer(lostObject)
	}
	w.note("host: the same again, after the rollback")
	w.coverage["rollback: held"]++
	w.drive(request{op: op})
}
