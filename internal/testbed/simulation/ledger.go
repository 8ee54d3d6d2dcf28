package simulation

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// ledger is the ground truth of one play. The world writes it, and the checkers judge by it.
// It holds neither dice nor the cluster, so a check cannot change the course of a play.
type ledger struct {
	*scenario
	*verdict

	lives    []*life
	attempts []*attempt
	// saved is what the host's store holds, and ended the last state with an outcome.
	saved snapshot
	ended hooks.State
	shelf shelf
	// succeededPreHooks are those whose success has been saved since the revision last changed.
	succeededPreHooks []id
	// promise is the preview of the present operation, if it must hold.
	promise *promise

	hadOutage bool
	// lostContact says that some call has got a false answer.
	lostContact bool
	// meddled says that someone else has acted on the cluster.
	meddled bool
	// recordRestored says that the record has been put back from a backup.
	recordRestored bool
	// misled says that some read has been stale, which the contract of a Getter forbids.
	misled bool
}

// snapshot is one saved state.
type snapshot struct {
	hooks.State
	version int
	attempt *attempt
	// record is what package apply stored, if it is the engine.
	record *record
	// lastGood is the last sync that this state knows to have succeeded.
	lastGood *attempt
}

// living returns the objects that exist, oldest first.
func (t *ledger) living() []*life {
	return slices.DeleteFunc(slices.Clone(t.lives), func(l *life) bool { return l.gone })
}

func (t *ledger) lifeOf(uid types.UID) *life {
	for _, l := range t.lives {
		if l.uid == uid {
			return l
		}
	}
	return nil
}

// current returns the object that bears a name now, or nil.
func (t *ledger) current(ref hooks.Ref) *life {
	for _, l := range t.lives {
		if !l.gone && idOf(l.ref) == idOf(ref) {
			return l
		}
	}
	return nil
}

func (t *ledger) livePodsOf(workload *life) bool {
	return slices.ContainsFunc(t.lives, func(l *life) bool { return l.workload() == workload && l.isLivePod() })
}

func (t *ledger) newLife(obj *unstructured.Unstructured) *life {
	l := &life{ref: hooks.RefOf(obj), uid: obj.GetUID(), obj: obj}
	l.id = idOf(l.ref)
	l.name = cmp.Or(object.Annotation(obj, itemAnnotation), l.name)
	if i := slices.IndexFunc(t.lives, func(earlier *life) bool { return earlier.ref == l.ref }); i >= 0 {
		l.id = t.lives[i].id
	}
	if owners := obj.GetOwnerReferences(); l.kind == "Pod" && len(owners) > 0 && owners[0].Kind == "Job" {
		l.job = t.lifeOf(owners[0].UID)
	}
	t.lives = append(t.lives, l)
	return l
}

func (t *ledger) noticeResult(l *life) {
	l.succeeded, l.failed = l.holds("Complete") || l.phase() == "Succeeded", l.holds("Failed") || l.phase() == "Failed"
	if l.job == nil && (l.succeeded || l.failed) {
		t.note("cluster: %s has finished, success=%t", l, l.succeeded)
	}
	if l.succeeded && l.slot != nil && l.slot.isHook() {
		l.slot.succeeded = true
	}
}

func (t *ledger) claimOwnedBy(l *life) *life {
	for _, claim := range t.living() {
		if owners := claim.obj.GetOwnerReferences(); claim.holdsData() && claim.isPresent() && len(owners) > 0 && owners[0].UID == l.uid {
			return claim
		}
	}
	return nil
}

// hasExpired reports an ordinary Job that has run in this version, and so need not run again.
// One that went while nobody watched counts, since to repeat its work would be worse than not to know.
func (t *ledger) hasExpired(it *item) bool {
	return slices.ContainsFunc(t.lives, func(l *life) bool {
		return l.id == it.id && l.slot != nil && l.slot.version == it.version &&
			(l.succeeded || l.presumed && !l.seenFailed && !t.current(l.ref).isPresent())
	})
}

func (t *ledger) isGuarded(op *operation) bool {
	return t.historyPolicy.RollbackOnFailure && op.applies() && op.fromHistory == nil && op.undoes == nil
}

// owesRollback reports whether the saved run is a failure of op that has a revision to return to.
func (t *ledger) owesRollback(op *operation) bool {
	a, good := t.saved.attempt, t.saved.lastGood
	return t.isGuarded(op) && a != nil && a.operation == op && t.saved.Outcome == hooks.Failed && !a.repair &&
		good != nil && !sameItems(ofSync(good.items), ofSync(a.items))
}

func isSpared(state hooks.State, l *life) bool {
	return slices.ContainsFunc(state.Spared, func(why hooks.Diagnosis) bool { return idOf(why.Object) == idOf(l.ref) })
}
