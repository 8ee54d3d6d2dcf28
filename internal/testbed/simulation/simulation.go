// Package simulation checks the hook machine and package apply against their
// invariants. A seed decides a series of revisions and operations, and the
// faults that they suffer on an in-memory cluster with a virtual clock.
//
// The checker shares no logic with the engine. It knows what each manifest's
// author meant, sees every change in the cluster as it happens, and holds each
// call and each saved state to that ground truth. docs/testing.md lists the
// invariants and their limits.
package simulation

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Violation is an invariant that did not hold.
type Violation struct {
	Invariant, Detail string
	// Transcript tells what happened up to that moment.
	Transcript string
}

// Coverage counts the checks of each invariant, and the faults and outcomes of each kind.
type Coverage map[string]int

// Run plays the scenario of one seed and adds to coverage. It returns the first violation, or nil.
// It replaces the process's source of random bytes meanwhile, so nothing else may run beside it.
func Run(seed uint64, coverage Coverage) *Violation {
	defer seedRandomBytes(seed)()
	s := newScenario(seed)
	var expected []result
	if s.twinned {
		calm := newWorld(s, seed, weather{}, coverage)
		if expected = calm.play(nil); calm.violation != nil {
			return calm.violation
		}
	}
	w := newWorld(s, seed, s.weather, coverage)
	if w.play(expected); w.violation != nil {
		return w.violation
	}
	if violation := playCached(seed, coverage); violation != nil || seed%10 != 0 {
		return violation
	}
	// Every tenth seed also plays a release of objects that depend on each other.
	return playGraph(seed, coverage)
}

// seedRandomBytes makes the seed decide the engine's random names too. Objects
// are taken in the order of their names, so a play would otherwise not repeat.
func seedRandomBytes(seed uint64) (restore func()) {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	usual := cryptorand.Reader
	cryptorand.Reader = rand.NewChaCha8(key)
	return func() { cryptorand.Reader = usual }
}

func newWorld(s *scenario, seed uint64, now weather, coverage Coverage) *world {
	cluster := applytest.New(home)
	truth := &ledger{scenario: s, verdict: newVerdict(cluster, coverage), shelf: shelf{parts: map[string]shelved{}}}
	w := &world{ledger: truth, dice: newDice(seed, 1), now: now, cluster: cluster}
	if s.throughApply {
		w.engine = newReleaseEngine(w)
	} else {
		w.engine = &machineEngine{world: w, plans: map[*operation]*hooks.Plan{}}
	}
	w.cluster.OnChange(w.observe)
	w.note("weather %+v, through apply: %t, blocking: %t, policy %+v", now, s.throughApply, s.blocking, s.policy)
	w.note("history %+v", s.historyPolicy)
	if now.stalled {
		w.cluster.StallCollector()
	}
	if !s.ownsCRD && s.uses("Widget") {
		w.cluster.Schedule(s.crdDelay, w.installCRD)
		w.cluster.Advance(0)
	}
	return w
}

func (s *scenario) uses(kind string) bool {
	return slices.ContainsFunc(s.operations, func(op *operation) bool {
		return slices.ContainsFunc(op.items, func(it *item) bool { return it.kind == kind })
	})
}

// result is how an operation ended, and what the cluster then held.
type result struct {
	outcome hooks.Outcome
	objects []string
}

func (w *world) play(expected []result) (results []result) {
	defer w.dismissPaused()
	outcomes := outcomeChecker{w.ledger}
	for i, op := range w.operations {
		if w.turn = i; op.final {
			w.stopFaults()
		}
		w.carryOut(op)
		if w.violation != nil {
			return nil
		}
		if op.final && outcomes.checkConverged(op) {
			w.repeatFinished(op)
		}
		if w.twinned {
			results = append(results, w.settledResult())
		}
		if i < len(expected) {
			expected = outcomes.checkAgainstTwin(results[i], expected, i)
		}
	}
	return results
}

func (w *world) settledResult() result {
	w.cluster.Advance(5 * time.Minute)
	r := result{outcome: w.ended.Outcome}
	for _, l := range w.living() {
		if l.slot != nil {
			r.objects = append(r.objects, fmt.Sprint(l.id, " version ", object.Annotation(l.obj, versionAnnotation)))
		}
	}
	slices.Sort(r.objects)
	return r
}
