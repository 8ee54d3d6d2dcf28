package hooks

import (
	"cmp"
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
)

// takePrunes keeps those that the manifests no longer hold. staying are the manifests.
func (l *layout) takePrunes(prunes, staying []*task) {
	if len(prunes) == 0 {
		return
	}
	wanted := make(map[object.Key]bool, len(l.plan.wanted))
	for _, key := range l.plan.wanted {
		wanted[key] = true
	}
	stay, leave := partition(prunes, func(t *task) bool { return wanted[t.key] })
	for _, t := range stay {
		l.skip(t, "it is not pruned, because the manifests still hold it")
	}
	l.unpruned = linkPrunes(leave, staying)
}

func isPrunedLast(t *task) bool {
	return t.isFoundation() || object.HasSyncOption(t.obj, "PruneLast=true")
}

func (l *layout) addRemainingPrunes(phase Phase) {
	early, last := lastOf(l.unpruned, isPrunedLast)
	l.addPrunes(phase, early)
	l.addPrunes(phase, last)
	l.unpruned = nil
}

// linkPrunes returns copies of the prunes that know what depends on them, and on which of them they depend.
func linkPrunes(prunes, staying []*task) []*task {
	byKey, linked := make(map[object.Key]*task, len(prunes)), make([]*task, len(prunes))
	for i, t := range prunes {
		copied := *t
		linked[i], byKey[t.key] = &copied, &copied
	}
	for _, t := range linked {
		for _, key := range t.dependsOn {
			// A Namespace or CRD goes last whatever it depends on, since it takes its content along.
			if target := byKey[key]; target != nil && target != t && !t.isFoundation() {
				target.dependents, t.needs = append(target.dependents, t), append(t.needs, need{target: target})
			}
		}
	}
	for _, t := range staying {
		for _, key := range t.dependsOn {
			if target := byKey[key]; target != nil && target.neededBy == nil {
				target.neededBy = t
			}
		}
	}
	return linked
}

// reachedFrom returns a test for the tasks of start, and all that next leads to from them.
func reachedFrom(start []*task, next func(*task) []*task) func(*task) bool {
	reached := map[*task]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if t := queue[0]; !reached[t] {
			reached[t], queue = true, append(queue, next(t)...)
		}
	}
	return func(t *task) bool { return reached[t] }
}

// lastOf divides prunes into those that may go early, and those that isLast picks together with all that they depend on.
func lastOf(prunes []*task, isLast func(*task) bool) (early, last []*task) {
	last, _ = partition(prunes, isLast)
	last, early = partition(prunes, reachedFrom(last, func(t *task) (targets []*task) {
		for _, n := range t.needs {
			targets = append(targets, n.target)
		}
		return targets
	}))
	return early, last
}

// addTeardown removes ordinary objects between the delete hooks, and then what
// those hooks may need: other hooks, CRDs and Namespaces.
func (l *layout) addTeardown() {
	listed := map[object.Key]bool{}
	for _, t := range l.prunes {
		listed[t.key] = true
	}
	setAside, prunes := partition(l.prunes, func(t *task) bool { return t.never != "" })
	for _, t := range setAside {
		l.skip(t, t.never)
	}
	ordinary, hooks := partition(l.tasks, func(t *task) bool { return t.hook == nil })
	for _, t := range slices.Concat(ordinary, hooks) {
		if !listed[t.key] && !t.generatesName() && t.never == "" && t.function == nil {
			listed[t.key] = true
			prunes = append(prunes, t)
		}
	}
	slices.SortStableFunc(prunes, byKind)
	neededByPostHook := map[object.Key]bool{}
	for _, t := range l.byPhase[PhasePost] {
		for _, key := range t.dependsOn {
			neededByPostHook[key] = true
		}
	}
	for i, t := range prunes {
		if t.hook != nil && t.isWorkload() && len(t.dependsOn) > 0 {
			// What is left of a Job that has run needs nothing any more.
			finished := *t
			finished.dependsOn, prunes[i] = nil, &finished
		}
	}
	early, late := lastOf(linkPrunes(prunes, nil), func(t *task) bool { return t.hook != nil || t.isFoundation() || neededByPostHook[t.key] })
	l.addPrunes(PhaseMain, early)
	l.addPhase(PhasePost)
	l.addCleanUp(PhasePost, operationGroup)

	for _, t := range l.plan.hooks {
		if t.generatesName() {
			removal := *t
			removal.after, removal.needs = t, nil
			late = append(late, &removal)
		}
	}
	slices.SortStableFunc(late, byKind)
	l.addPrunes(PhasePost, late)
}

// addPrunes reverses the order of creation. Custom resources are gone before
// their operator's Deployment is deleted, since it must lift their finalizers.
func (l *layout) addPrunes(phase Phase, prunes []*task) {
	foundations, rest := partition(prunes, (*task).isFoundation)
	var groups [][]*task
	for _, wave := range slices.Backward(wavesOf(rest)) {
		slices.Reverse(wave)
		custom, builtIn := partition(wave, func(t *task) bool { return t.rank >= otherKindsRank() })
		groups = append(groups, custom, builtIn)
	}
	for _, group := range dependentsFirst(groups) {
		if len(group) > 0 {
			l.add(phase, ActionPrune, group[0].wave, group)
		}
		for _, t := range group {
			for _, n := range t.needs {
				l.plan.dependencies = append(l.plan.dependencies, Dependency{Object: t.ref, On: n.target.ref})
			}
		}
	}
	slices.Reverse(foundations)
	crds, namespaces := partition(foundations, func(t *task) bool { return t.key.IsCRD() })
	l.add(phase, ActionPrune, 0, crds)
	l.add(phase, ActionPrune, 0, namespaces)
}

// dependentsFirst moves each prune forward, to a group of its own before all that it depends on.
// It moves none back, which could put a custom resource behind its operator.
func dependentsFirst(groups [][]*task) [][]*task {
	all := slices.Concat(groups...)
	if !slices.ContainsFunc(all, func(t *task) bool { return len(t.needs) > 0 }) {
		return groups
	}
	// A turn is a group, less a number of steps before it.
	type turn struct{ group, ahead int }
	compare := func(a, b turn) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(b.ahead, a.ahead)) }
	turns, visited := make(map[*task]turn, len(all)), make(map[*task]bool, len(all))
	for i, group := range groups {
		for _, t := range group {
			turns[t] = turn{group: i}
		}
	}
	// The annotations of live objects may form a cycle, which must not prevent a delete.
	var visit func(t *task)
	visit = func(t *task) {
		visited[t] = true
		for _, n := range t.needs {
			if _, isHere := turns[n.target]; !isHere {
				continue
			}
			if !visited[n.target] {
				visit(n.target)
			}
			if target := turns[n.target]; compare(turns[t], target) >= 0 {
				turns[t] = turn{target.group, target.ahead + 1}
			}
		}
	}
	for _, t := range all {
		if !visited[t] {
			visit(t)
		}
	}
	slices.SortStableFunc(all, func(a, b *task) int { return compare(turns[a], turns[b]) })
	return slices.Collect(eachRun(all, func(a, b *task) bool { return turns[a] == turns[b] }))
}
