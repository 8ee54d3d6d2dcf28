package hooks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
)

// layout turns checked tasks into a plan's stages.
type layout struct {
	plan *Plan
	*planInput
	due dueHooks
	// reused are the hooks to leave out because their earlier success stands, each with the reason.
	reused map[hookIdentity]string

	byPhase map[Phase][]*task
	// unplaced are the Namespaces and CRDs that no stage holds yet.
	unplaced map[object.Key]*task
	crdOf    map[schema.GroupKind]object.Key
	// unawaited are the applied objects that no stage awaits yet.
	unawaited []*task
	// unpruned are the prunes that no stage holds yet, and blockers says which are in the way of each object.
	unpruned []*task
	blockers map[object.Key][]Blocker
	faults   []*Diagnosis
	// nodeOf finds a node by its [keyID] while a wave's graph is built. All waves share it, so that a small one costs little.
	nodeOf []*node
}

// Argo CD cleans up when the operation ends; Helm, when each event does.
const operationGroup = "operation"

func groupOf(dialect Dialect, phase Phase) string {
	if dialect == ArgoCD || phase == PhaseFailure {
		return operationGroup
	}
	return string(phase)
}

func (l *layout) build() {
	l.sortIntoPhases()
	switch op := l.plan.operation; {
	case op.applies():
		l.takePrunes(l.prunes, l.tasks)
		l.addFirst()
		l.addPhase(PhasePre)
		l.addSync()
	case op == Delete:
		l.addPhase(PhasePre)
		l.addTeardown()
	default:
		l.addPhase(PhasePre)
		l.addPhase(PhaseMain)
		l.addCleanUp(PhaseMain, operationGroup)
	}
	l.plan.successEnd = len(l.plan.stages)
	l.addFailureHooks()
	l.markAwaitedHooks()
}

func (l *layout) sortIntoPhases() {
	l.plan.wanted = make([]object.Key, 0, len(l.tasks))
	l.byPhase, l.unplaced, l.crdOf = map[Phase][]*task{}, map[object.Key]*task{}, map[schema.GroupKind]object.Key{}
	for _, t := range l.tasks {
		for _, message := range t.warnings {
			l.plan.warnings = append(l.plan.warnings, Diagnosis{Object: t.ref, Reason: ReasonNoEffect, Message: message})
		}
		if l.plan.operation != Delete {
			l.plan.wanted = append(l.plan.wanted, t.key)
		}
		if t.key.IsCRD() {
			l.crdOf[object.DefinedKind(t.obj)] = t.key
		}
		for _, phase := range l.phasesOf(t) {
			placed := *t
			placed.phase, placed.owed = phase, l.due.isOwed(t, phase)
			l.byPhase[phase] = append(l.byPhase[phase], &placed)
			if t.isFoundation() && phase != PhaseFailure && placed.precedes(l.unplaced[t.key]) {
				l.unplaced[t.key] = &placed
			}
		}
	}
	for _, name := range l.skips.Names {
		if !slices.ContainsFunc(l.tasks, func(t *task) bool { return t.hook != nil && t.isCalled(name) }) {
			l.plan.warnings = append(l.plan.warnings, Diagnosis{Reason: ReasonNoEffect, Message: fmt.Sprintf("there is no hook %q to skip", name)})
		}
	}
}

var phaseOrder = []Phase{PhasePre, PhaseMain, PhasePost, PhaseFailure}

// precedes reports whether t is due before other, which may be nil.
func (t *task) precedes(other *task) bool {
	return other == nil ||
		cmp.Or(cmp.Compare(slices.Index(phaseOrder, t.phase), slices.Index(phaseOrder, other.phase)), cmp.Compare(t.wave, other.wave)) < 0
}

// phasesOf says when t is written, and records why if it never is.
func (l *layout) phasesOf(t *task) []Phase {
	op := l.plan.operation
	switch {
	case t.hook == nil && op.applies():
		return []Phase{PhaseMain}
	case t.hook == nil && op == Delete:
		return nil
	case t.hook == nil:
		l.skip(t, "a test applies no ordinary object")
		return nil
	}
	why := cmp.Or(t.never, fmt.Sprintf("it is not a hook of %s", op))
	var phases []Phase
	for _, phase := range phaseOrder {
		switch isDue, reused := l.due.includes(t, phase), l.reused[t.identityIn(phase)]; {
		case !isDue && t.firesOn(op, phase):
			why = l.due.reasonToLeaveOut()
		case !isDue:
		case l.skips.skips(t, phase):
			why = cmp.Or(l.skips.Message, "the hook was skipped")
		case reused != "":
			why = reused
		default:
			phases = append(phases, phase)
		}
	}
	if len(phases) == 0 {
		if op == Delete && t.never == "" && !t.generatesName() && t.function == nil {
			why += ", and is only removed"
		}
		l.skip(t, why)
	}
	return phases
}

func (l *layout) skip(t *task, why string) {
	l.plan.skipped = append(l.plan.skipped, Diagnosis{Object: t.ref, Reason: ReasonSkipped, Message: why})
}

// addSync prunes only after the last gate, so that a rollout which fails leaves its predecessor serving.
func (l *layout) addSync() {
	l.addPhase(PhaseMain)
	if l.opts.NoWait || l.firstOrder {
		var early []*task
		early, l.unpruned = lastOf(l.unpruned, isPrunedLast)
		l.addPrunes(PhaseMain, early)
	}
	for _, wave := range wavesOf(l.byPhase[PhasePost]) {
		if l.opts.HealthBeforePostHooks || slices.ContainsFunc(wave, func(t *task) bool { return t.hook.Dialect == ArgoCD }) {
			l.addHealthGate(PhaseMain)
			l.addRemainingPrunes(PhaseMain)
		}
		l.addWave(PhasePost, wave)
	}
	l.addCleanUp(PhasePost, string(PhasePost))
	if !l.opts.NoWait {
		l.addHealthGate(PhasePost)
	}
	l.addRemainingPrunes(PhasePost)
	l.addCleanUp(PhasePost, operationGroup)
}

func (l *layout) addPhase(phase Phase) {
	for _, wave := range wavesOf(l.byPhase[phase]) {
		l.addHealthGate(phase)
		l.addWave(phase, wave)
	}
	l.addCleanUp(phase, string(phase))
}

// wavesOf returns the lowest wave first, and keeps the order within each.
func wavesOf(tasks []*task) (waves [][]*task) {
	byWave := map[int][]*task{}
	for run := range eachRun(tasks, func(a, b *task) bool { return a.wave == b.wave }) {
		byWave[run[0].wave] = append(byWave[run[0].wave], run...)
	}
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		waves = append(waves, byWave[wave])
	}
	return waves
}

func (l *layout) addWave(phase Phase, tasks []*task) {
	rounds, faults := l.roundsOf(tasks)
	l.faults = append(l.faults, faults...)
	for _, round := range rounds {
		l.addBlockersTo(phase, round)
		l.addRound(phase, tasks[0].wave, round)
	}
}

func (l *layout) addRound(phase Phase, wave int, tasks []*task) {
	l.addFoundations(phase, wave, tasks)
	tasks = slices.DeleteFunc(slices.Clone(tasks), (*task).isFoundation)
	hooks, ordinary := partition(tasks, func(t *task) bool { return t.hook != nil })
	slices.SortStableFunc(hooks, byKind)
	workloads, supporting := partition(hooks, (*task).hasResult)
	// A custom resource may be awaited, and its controller may be part of this wave.
	before, after := partition(supporting, func(t *task) bool { return len(ordinary) == 0 || t.rank != otherKindsRank() })
	trailing, leading := partition(ordinary, func(t *task) bool { return t.trails })
	l.addWrites(phase, ActionWriteHooks, wave, before)
	l.unawaited = slices.Concat(l.unawaited, l.addApplies(phase, wave, leading), l.addApplies(phase, wave, trailing))
	l.addWrites(phase, ActionWriteHooks, wave, after)

	slices.SortFunc(workloads, byName)
	serial, together := partition(workloads, func(t *task) bool { return t.hook.Dialect == Helm })
	for _, t := range serial {
		l.addWrites(phase, ActionRunHooks, wave, []*task{t})
	}
	l.addWrites(phase, ActionRunHooks, wave, together)
}

// addFoundations places the wave's own Namespaces and CRDs, and pulls forward
// later ones that the wave needs.
func (l *layout) addFoundations(phase Phase, wave int, tasks []*task) {
	var foundations []*task
	place := func(t *task) {
		if t != nil && !t.placed {
			t.placed = true
			foundations = append(foundations, t)
		}
	}
	for _, t := range tasks {
		if t.isFoundation() {
			place(t)
			delete(l.unplaced, t.key)
		}
	}
	for _, t := range tasks {
		crd, custom := l.crdOf[t.key.GroupKind()]
		t.definedHere = custom
		place(l.unplaced[crd])
		place(l.unplaced[object.Key{Kind: "Namespace", Name: t.key.Namespace}])
	}
	slices.SortFunc(foundations, byKind)
	hooks, ordinary := partition(foundations, func(t *task) bool { return t.hook != nil })
	l.addWrites(phase, ActionWriteHooks, wave, hooks)
	crds, _ := partition(l.addApplies(phase, wave, ordinary), func(t *task) bool { return t.key.IsCRD() })
	l.addAwait(phase, wave, crds)
}

// addApplies writes the objects that wait for nothing, kind after kind, and then
// those that do. It returns them in that order.
func (l *layout) addApplies(phase Phase, wave int, tasks []*task) []*task {
	dependent, free := partition(tasks, func(t *task) bool { return len(t.dependsOn)+len(t.needs) > 0 })
	if !slices.IsSortedFunc(free, byKind) {
		slices.SortStableFunc(free, byKind)
	}
	l.addWrites(phase, ActionApply, wave, free)
	if l.addWrites(phase, ActionApply, wave, dependent); len(dependent) > 0 {
		l.plan.stages[len(l.plan.stages)-1].byNeed = true
	}
	return slices.Concat(free, dependent)
}

func (l *layout) addWrites(phase Phase, action Action, wave int, tasks []*task) {
	for i, t := range tasks {
		t.stage, t.index = len(l.plan.stages), i
		if t.hook != nil {
			t.record = len(l.plan.hooks)
			l.plan.hooks = append(l.plan.hooks, t)
		}
	}
	l.add(phase, action, wave, tasks)
}

func (l *layout) add(phase Phase, action Action, wave int, tasks []*task) {
	if len(tasks) > 0 {
		l.plan.stages = append(l.plan.stages, &stage{phase: phase, action: action, wave: wave, tasks: tasks})
	}
}

func (l *layout) addHealthGate(phase Phase) {
	if gated, _ := partition(l.unawaited, func(t *task) bool { return !t.ungated }); len(gated) > 0 {
		l.addAwait(phase, gated[0].wave, gated)
	}
	l.unawaited = nil
}

func (l *layout) addAwait(phase Phase, wave int, tasks []*task) {
	for _, t := range tasks {
		t.awaited, t.gate = true, len(l.plan.stages)
	}
	l.add(phase, ActionAwait, wave, tasks)
}

// addCleanUp adds a stage even if it deletes nothing, since Jobs that stay get
// their time to live back there.
func (l *layout) addCleanUp(phase Phase, group string) {
	members, _ := partition(l.plan.hooks, func(t *task) bool { return groupOf(t.hook.Dialect, t.phase) == group })
	if len(members) == 0 && (group != operationGroup || len(l.byPhase[PhaseFailure]) == 0) {
		return
	}
	deleted, _ := partition(members, func(t *task) bool { return t.hook.DeleteOnSuccess && !t.protected })
	slices.Reverse(deleted)
	l.plan.stages = append(l.plan.stages, &stage{phase: phase, action: ActionCleanUp, tasks: deleted, group: group})
}

// addFailureHooks starts them in one batch: their waves sort but do not gate.
func (l *layout) addFailureHooks() {
	workloads, supporting := partition(slices.Concat(wavesOf(l.byPhase[PhaseFailure])...), (*task).hasResult)
	l.addWrites(PhaseFailure, ActionWriteHooks, 0, supporting)
	l.addWrites(PhaseFailure, ActionRunHooks, 0, workloads)
}

// markAwaitedHooks marks those that a Job follows, and all of Argo CD's, whose
// users run Workflows as hooks. The machine waits only for a kind with a health rule.
func (l *layout) markAwaitedHooks() {
	// Failure hooks do not follow the others on the way to success.
	jobFollows := map[bool]bool{}
	for _, t := range slices.Backward(l.plan.hooks) {
		onFailure := t.phase == PhaseFailure
		t.awaited = !t.ungated && (jobFollows[onFailure] || t.hook.Dialect == ArgoCD)
		jobFollows[onFailure] = jobFollows[onFailure] || t.hasResult()
	}
}

func partition[T any](items []T, test func(T) bool) (passed, others []T) {
	for _, item := range items {
		if test(item) {
			passed = append(passed, item)
		} else {
			others = append(others, item)
		}
	}
	return passed, others
}
