package hooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// Blocker is a live object that would make a sync fail, such as a Service that holds a node
// port which a manifest needs, or the configuration of a webhook that cannot be reached. The
// plan prunes it, or applies the update that loosens it, earlier than it otherwise would.
type Blocker struct {
	Object Ref `json:"object"`
	// Blocks is the object that needs it gone. It is zero for a webhook
	// configuration, which is dealt with before all else.
	Blocks Ref `json:"blocks,omitzero"`
	// Why is what the plan gives as the reason.
	Why string `json:"why"`
}

// blockersAmong finds the prunes that hold what a manifest needs, such as a node port.
func blockersAmong(prunes, tasks []*task) (blockers []Blocker) {
	holders := refs.Holders{}
	for _, t := range prunes {
		holders.Add(t.obj)
	}
	if len(holders) == 0 {
		return nil
	}
	claims := map[object.Key]*unstructured.Unstructured{}
	for _, t := range slices.Concat(prunes, tasks) {
		if t.key.IsClaim() {
			claims[t.key] = t.obj
		}
	}
	for _, t := range tasks {
		for _, conflict := range holders.InTheWayOf(t.obj, nil) {
			if !refs.IsSharedClaim(claims[conflict.Claim]) {
				blockers = append(blockers, Blocker{RefOf(conflict.Holder), t.ref, conflict.Describe(t.key)})
			}
		}
	}
	return blockers
}

// addFirst begins a sync with the webhook configurations that are in its way.
func (l *layout) addFirst() {
	if l.firstOrder {
		return
	}
	l.blockers = map[object.Key][]Blocker{}
	for _, blocker := range slices.Concat(l.opts.Blockers, blockersAmong(l.unpruned, l.tasks)) {
		l.blockers[blocker.Blocks.key()] = append(l.blockers[blocker.Blocks.key()], blocker)
	}
	l.addBlockers(PhasePre, l.blockers[object.Key{}])
	var loosened []*task
	for _, blocker := range l.blockers[object.Key{}] {
		isLoosened := func(t *task) bool { return t.hook == nil && t.key == blocker.Object.key() }
		if i := slices.IndexFunc(l.byPhase[PhaseMain], isLoosened); i >= 0 {
			t := l.byPhase[PhaseMain][i]
			t.why, t.dependsOn = blocker.Why, nil
			loosened, l.byPhase[PhaseMain] = append(loosened, t), slices.Delete(l.byPhase[PhaseMain], i, i+1)
		}
	}
	l.addWrites(PhasePre, ActionApply, 0, loosened)
}

// addBlockersTo prunes what is in the way of some tasks. The hooks before a sync meet the cluster as it was.
func (l *layout) addBlockersTo(phase Phase, tasks []*task) {
	if len(l.blockers) == 0 || phase == PhasePre {
		return
	}
	var blockers []Blocker
	blocked, _ := partition(tasks, func(t *task) bool { return len(l.blockers[t.key]) > 0 })
	for _, t := range blocked {
		blockers = append(blockers, l.blockers[t.key]...)
	}
	first := len(l.plan.stages)
	if l.addBlockers(phase, blockers); first < len(l.plan.stages) {
		l.plan.stages[first].makesWayFor = blocked
	}
}

func (l *layout) addBlockers(phase Phase, blockers []Blocker) {
	if len(blockers) == 0 {
		return
	}
	reasons := map[object.Key]string{}
	for _, blocker := range slices.Backward(blockers) {
		reasons[blocker.Object.key()] = blocker.Why
	}
	var first []*task
	for _, t := range l.unpruned {
		if why, found := reasons[t.key]; found {
			t.why, first = why, append(first, t)
		}
	}
	first, l.unpruned = partition(l.unpruned, reachedFrom(first, func(t *task) []*task { return t.dependents }))
	l.addPrunes(phase, first)
}
