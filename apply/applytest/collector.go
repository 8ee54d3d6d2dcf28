package applytest

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// collector is the garbage collector. It deletes objects whose owners have gone,
// and takes off the orphan and foregroundDeletion finalizers.
type collector struct {
	store   *store
	stalled bool
	// missed holds the objects that it passed over while it was stalled.
	missed []*entry
}

func (gc *collector) resume(clock *clock) {
	for _, e := range gc.missed {
		clock.enqueue(e)
	}
	gc.stalled, gc.missed = false, nil
}

// collect is the garbage collector's look at one object.
func (gc *collector) collect(e *entry) {
	if e.gone || !isTerminating(e.content) && len(ownersOf(e.content)) == 0 {
		return
	}
	switch {
	case gc.stalled:
		gc.missed = append(gc.missed, e)
	case !isTerminating(e.content):
		gc.collectIfUnowned(e)
	case hasFinalizer(e.content, metav1.FinalizerOrphanDependents):
		for _, dependent := range gc.store.find(ownerTerm(e.uid)) {
			gc.disown(dependent, func(owner fields) bool { return owner["uid"] == string(e.uid) })
		}
		gc.store.release(e, metav1.FinalizerOrphanDependents)
	case awaitsDependents(e):
		for dependent := range gc.store.index[ownerTerm(e.uid)] {
			if blocks(dependent, e) {
				return
			}
		}
		gc.store.release(e, metav1.FinalizerDeleteDependents)
	}
}

func (gc *collector) collectIfUnowned(e *entry) {
	policy := impliedPropagation(e)
	if !hasFinalizer(e.content, metav1.FinalizerOrphanDependents) && policy == metav1.DeletePropagationOrphan {
		policy = metav1.DeletePropagationBackground
	}
	leaving := func(reference fields) bool {
		owner := gc.store.ownerIn(reference)
		if owner != nil && awaitsDependents(owner) && len(gc.store.index[ownerTerm(e.uid)]) > 0 {
			policy = metav1.DeletePropagationForeground
		}
		return owner == nil || awaitsDependents(owner)
	}
	if len(slices.DeleteFunc(ownersOf(e.content), leaving)) == 0 {
		gc.store.terminate(e, policy)
	} else {
		gc.disown(e, leaving)
	}
}

func (gc *collector) disown(e *entry, drop func(owner fields) bool) {
	owners := ownersOf(e.content)
	if kept := slices.DeleteFunc(slices.Clone(owners), drop); len(kept) < len(owners) {
		gc.store.save(e, tree.With(e.content, listOf(kept), "metadata", "ownerReferences"))
	}
}

func awaitsDependents(e *entry) bool {
	return isTerminating(e.content) && hasFinalizer(e.content, metav1.FinalizerDeleteDependents)
}

func blocks(dependent, owner *entry) bool {
	return slices.ContainsFunc(ownersOf(dependent.content), func(reference fields) bool {
		return reference["uid"] == string(owner.uid) && object.Bool(reference, "blockOwnerDeletion")
	})
}

// controlledBy returns the ownerReferences that a controller gives what it creates.
func controlledBy(owner *entry) []any {
	return []any{fields{
		"apiVersion": owner.content["apiVersion"], "kind": owner.key.Kind, "name": owner.key.Name,
		"uid": string(owner.uid), "controller": true, "blockOwnerDeletion": true,
	}}
}
