package simulation

import (
	"context"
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
			historyChecker{e.active.evidence()}.checkLastGoodKept(e.saved)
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
