package simulation

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// dice makes every choice of a simulation from its seed.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) percent(chance int) bool { return d.IntN(100) < chance }

func (d dice) seconds(most int) time.Duration { return time.Duration(1+d.IntN(most)) * time.Second }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// weather says which faults a scenario suffers.
type weather struct {
	// passing covers crashes, lost replies, throttling and conflicts.
	passing bool
	// meddling covers what other users and controllers do, and outages.
	meddling bool
	// rivals covers drivers that are paused in mid-step, or step from an old state.
	rivals     bool
	staleReads bool
	// storm makes every fault several times as likely.
	storm bool
	// stalled stops the garbage collector for good.
	stalled bool
}

// scenario is everything that is decided before a simulation starts.
type scenario struct {
	weather
	// throughApply drives package apply instead of the machine alone.
	throughApply bool
	// blocking calls Run or Sync, with a watch that loses every event, instead of Step.
	blocking bool
	// twinned compares the results with those of a run without faults.
	twinned bool
	// ownsCRD puts the Widget CRD in the manifests. Otherwise someone else installs it, after crdDelay.
	ownsCRD  bool
	crdDelay time.Duration

	// historyPolicy is for package apply.
	historyPolicy apply.HistoryPolicy

	policy     hooks.Policy
	operations []*operation
}

// operation is one request of the host.
type operation struct {
	kind  hooks.Operation
	items []*item
	// former are the ordinary items of earlier operations.
	former []*item

	noWait, skipHooks, prune, allowEmpty bool
	// behaviors hold for the first try; a retry finds everything working.
	behaviors map[id]applytest.Behavior
	retry     bool
	// The host cancels, or moves on to the next operation, after this many steps, unless zero.
	cancelAfter, abandonAfter int
	// timeout bounds the whole operation, unless zero.
	timeout time.Duration
	// mishap befalls the release just before.
	mishap mishap
	// final runs once the faults have stopped, and must succeed.
	final bool

	// fromHistory is set for a rollback whose manifests the engine must find itself.
	fromHistory *requestedRollback
	// isBelated says that this rollback is owed to an earlier operation, so that the present one is a new request.
	isBelated bool
	// undoes is set for the rollback that the engine owes to an operation that has failed, and cause is how that ended.
	undoes *operation
	cause  hooks.State
}

func (op *operation) find(name id) *item { return findItem(op.items, name) }

func findItem(items []*item, name id) *item {
	if i := slices.IndexFunc(items, func(it *item) bool { return it.id == name }); i >= 0 {
		return items[i]
	}
	return nil
}

func sameItems(a, b []*item) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(it *item) bool { return !reflect.DeepEqual(it, findItem(b, it.id)) })
}

func (op *operation) applies() bool { return op.kind != hooks.Delete && op.kind != hooks.Test }

// author writes a series of revisions.
type author struct {
	dice
	*scenario
	// dialects and events are few in any one scenario, so that hooks meet.
	dialects   []hooks.Dialect
	helmPhases []string
	argoPhases []string
	versions   int
}

func newScenario(seed uint64) *scenario {
	d := newDice(seed, 0)
	s := &scenario{
		throughApply: d.percent(30), blocking: d.percent(10), twinned: d.percent(10),
		ownsCRD: d.percent(50),
		policy:  hooks.Policy{RecreateImmutable: true, DeleteProtected: d.percent(15)},
	}
	s.passing = s.twinned || d.percent(60)
	if !s.twinned {
		s.meddling, s.rivals, s.staleReads, s.stalled = d.percent(55), d.percent(35), d.percent(12), d.percent(15)
		s.storm = d.percent(30)
		if d.percent(30) {
			s.crdDelay = d.seconds(90)
		}
	}
	a := &author{
		dice: d, scenario: s,
		dialects:   pick(d, []hooks.Dialect{hooks.Helm}, []hooks.Dialect{hooks.ArgoCD}, []hooks.Dialect{hooks.Helm, hooks.ArgoCD}),
		helmPhases: pick(d, []string{"pre"}, []string{"post"}, []string{"pre", "post"}),
		argoPhases: []string{pick(d, "PreSync", "Sync"), pick(d, "PreSync", "Sync", "PostSync"), pick(d, "PostSync", "SyncFail")},
	}
	a.writeOperations()
	addHistory(seed, s)
	return s
}

func (a *author) writeOperations() {
	var items, former []*item
	for range 1 + a.IntN(3) {
		items = a.withItem(items, a.hook())
	}
	for range a.IntN(3) {
		items = a.withItem(items, a.ordinary())
	}
	count := pick(a.dice, 2, 2, 2, 2, 3, 3, 4)
	if a.throughApply {
		count += a.IntN(2)
	}
	for i := range count {
		op := &operation{kind: hooks.Install, former: former, final: i == count-1, noWait: a.percent(15), skipHooks: a.percent(4), prune: a.percent(85)}
		if i > 0 {
			op.kind = pick(a.dice, hooks.Upgrade, hooks.Upgrade, hooks.Upgrade, hooks.Upgrade, hooks.Upgrade, hooks.Rollback, hooks.Test, hooks.Delete)
		}
		op.allowEmpty = op.final || a.percent(70)
		thenDelete := op.final && a.throughApply && op.kind == hooks.Delete
		if thenDelete || op.kind == hooks.Test && (op.final || a.throughApply) {
			op.kind = hooks.Upgrade
		}
		if i > 0 && a.throughApply && !a.twinned && a.percent(45) {
			op.mishap = pick(a.dice, lostObject, lostObject, oldRecord, oldRecord, restoredCluster)
		}
		if op.final && op.mishap == lostObject {
			op.mishap = noMishap
		}
		if i > 0 && op.applies() && op.mishap != lostObject || op.final {
			items = a.revise(items, op.final)
		}
		op.items = items
		if !op.final {
			a.addTrouble(op)
		}
		a.operations = append(a.operations, op)
		if thenDelete {
			// Package apply runs the delete hooks of the last sync, so that must be a good one.
			a.operations = append(a.operations, &operation{kind: hooks.Delete, items: items, final: true})
		}
		former = slices.Concat(slices.DeleteFunc(slices.Clone(items), (*item).isHook), former)
	}
}

func (a *author) addTrouble(op *operation) {
	op.behaviors, op.retry = map[id]applytest.Behavior{}, a.percent(50)
	for _, it := range op.items {
		var behavior applytest.Behavior
		switch roll := a.IntN(100); {
		case it.holdsData():
			// These have no new generations, so no later revision could heal them.
			behavior.Takes = a.seconds(8)
		case roll < 14:
			behavior = applytest.Behavior{ExitCode: failureCode, Logs: failureLogs}
		case roll < 22:
			behavior.Stuck = pick(a.dice, applytest.Hangs, applytest.Hangs, applytest.ImagePullFails, applytest.Unschedulable)
		case roll < 40:
			behavior.Takes = a.seconds(8)
		case roll < 44 && !a.twinned:
			behavior.Takes = hookTimeout - 5*time.Second + a.seconds(20)
		}
		op.behaviors[it.id] = behavior
	}
	if !a.twinned && a.percent(10) {
		op.timeout = a.seconds(30)
	}
	if !a.twinned && a.percent(15) {
		op.cancelAfter = 1 + a.IntN(10)
	} else if !a.twinned && a.percent(15) {
		op.abandonAfter = 1 + a.IntN(10)
	}
}

// revise returns the next revision. The final one changes every item, so that
// whatever was left failed or stuck gets another chance.
func (a *author) revise(old []*item, final bool) (items []*item) {
	for _, it := range old {
		next := *it
		switch roll := a.IntN(100); {
		case it.isFoundation() || roll < 8 || roll < 30 && !it.isHook():
			continue
		case final || roll < 65:
			a.versions++
			next.version, next.suspended = a.versions, it.suspended && !final
			next.oldAPI = it.kind == "Widget" && a.percent(30)
		}
		items = a.withItem(items, &next)
	}
	if len(items) == 0 || a.percent(40) {
		added := pick(a.dice, a.hook, a.ordinary)()
		added.suspended = added.suspended && !final
		items = a.withItem(items, added)
	}
	return items
}

// withItem adds an item in place of its namesake, and the Namespace or CRD that it needs.
func (a *author) withItem(items []*item, added *item) []*item {
	items = append(slices.DeleteFunc(items, func(it *item) bool { return it.id == added.id }), added)
	for _, foundation := range []id{{"Namespace", "", annex}, {"CustomResourceDefinition", "", widgetCRD}} {
		wanted := foundation.contains(added.id) && (foundation.kind == "Namespace" || a.ownsCRD)
		if wanted && !slices.ContainsFunc(items, func(it *item) bool { return it.id == foundation }) {
			items = append(items, &item{id: foundation, wave: a.IntN(3) - 1, allowDelete: a.percent(60)})
		}
	}
	return items
}

func (a *author) hook() *item {
	a.versions++
	it := &item{
		id: pick(a.dice,
			id{"Job", home, "migrate"}, id{"Job", home, "migrate"}, id{"Job", home, "seed"}, id{"Job", home, "notify-"}, id{"Pod", home, "probe"},
			id{"ServiceAccount", home, "runner"}, id{"ServiceAccount", home, "runner"}, id{"ServiceAccount", home, "runner"},
			id{"ConfigMap", home, "settings"}, pick(a.dice, id{"PersistentVolumeClaim", home, "scratch"}, id{"ConfigMap", home, "script-"})),
		version: a.versions, wave: pick(a.dice, -30, 0, 0, 0, 1), dialect: pick(a.dice, a.dialects...), sloppy: a.percent(10),
		beforeCreation: a.percent(55), onSuccess: a.percent(50), onFailure: a.percent(30), keep: a.percent(5),
	}
	it.allowDelete = it.holdsData() && a.percent(40)
	it.expires, it.suspended = it.kind == "Job" && a.percent(30), it.kind == "Job" && !a.twinned && a.percent(5)
	// A queue starts whatever is created, so nothing can keep a driver with an old state from running a hook again.
	it.queued = it.kind == "Job" && !it.suspended && !a.rivals && !a.twinned && a.percent(15)
	for range pick(a.dice, 1, 1, 1, 2) {
		if it.dialect == hooks.Helm {
			phase := pick(a.dice, a.helmPhases...)
			it.events = append(it.events, phase+"-install", phase+"-upgrade", pick(a.dice, phase+"-rollback", phase+"-delete", "test"))
		} else {
			it.events = append(it.events, pick(a.dice, a.argoPhases...), pick(a.dice, "PreDelete", "PostDelete"))
		}
	}
	if a.percent(10) {
		it.events = it.events[a.IntN(len(it.events)):]
	}
	it.mixed = it.dialect == hooks.ArgoCD && a.percent(20)
	return it
}

func (a *author) ordinary() *item {
	a.versions++
	it := &item{
		id: pick(a.dice,
			id{"ConfigMap", home, "settings"}, id{"ConfigMap", home, "flags"}, id{"ConfigMap", annex, "notes"}, id{"Widget", home, "blue"},
			id{"Deployment", home, "web"}, id{"Job", home, "index"}, id{"PersistentVolumeClaim", home, "data"}),
		version: a.versions, wave: pick(a.dice, -1, 0, 0, 1), sloppy: a.percent(10), keep: a.percent(15), pruneLast: a.percent(15),
	}
	it.allowDelete, it.expires = it.holdsData() && a.percent(40), it.kind == "Job" && a.percent(50)
	return it
}
