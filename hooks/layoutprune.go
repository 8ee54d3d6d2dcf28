package hooks

import (
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
)

func (l *layout) unwanted(prunes []*task) []*task {
	if len(prunes) == 0 {
		return nil
	}
	wanted := make(map[object.Key]bool, len(l.plan.wanted))
	for _, key := range l.plan.wanted {
		wanted[key] = true
	}
	stay, leave := partition(prunes, func(t *task) bool { return wanted[t.key] })
	for _, t := range stay {
		l.skip(t, "it is not pruned, because the manifests still hold it")
	}
	return leave
}

// addTeardown removes ordinary objects between the delete hooks, and then what
// those hooks may need: other hooks, CRDs and Namespaces.
func (l *layout) addTeardown(tasks, prunes []*task) {
	setAside, prunes := partition(prunes, func(t *task) bool { return t.never != "" })
	listed := map[object.Key]bool{}
	for _, t := range setAside {
		listed[t.key] = true
		l.skip(t, t.never)
	}
	for _, t := range prunes {
		listed[t.key] = true
	}
	ordinary, hooks := partition(tasks, func(t *task) bool { return t.hook == nil })
	for _, t := range slices.Concat(ordinary, hooks) {
		if !listed[t.key] && !t.generatesName() && t.never == "" {
			listed[t.key] = true
			prunes = append(prunes, t)
		}
	}
	slices.SortStableFunc(prunes, byKind)
	early, late := partition(prunes, func(t *task) bool { return t.hook == nil && !t.isFoundation() })
	l.addPrunes(PhaseMain, early)
	l.addPhase(PhasePost)
	l.addCleanUp(PhasePost, operationGroup)

	for _, t := range l.plan.hooks {
		if t.generatesName() {
			removal := *t
			removal.after = t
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
	for _, wave := range slices.Backward(wavesOf(rest)) {
		slices.Reverse(wave)
		custom, builtIn := partition(wave, func(t *task) bool { return t.rank >= otherKindsRank() })
		l.add(phase, ActionPrune, wave[0].wave, custom)
		l.add(phase, ActionPrune, wave[0].wave, builtIn)
	}
	slices.Reverse(foundations)
	crds, namespaces := partition(foundations, func(t *task) bool { return t.key.IsCRD() })
	l.add(phase, ActionPrune, 0, crds)
	l.add(phase, ActionPrune, 0, namespaces)
}
