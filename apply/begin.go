package apply

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// beginSync makes the record cover everything that the new run may write.
func beginSync(in *intent, d decision, crds []*unstructured.Unstructured, state hooks.State) {
	r := in.record
	if r.owesInstall() {
		r.Installed, r.InstallUnfinished = true, true
	}
	r.dropFinished(func(key object.Key) bool { return in.desired.byKey[key] != nil })
	former := r.index()
	inventory := make([]entry, 0, len(r.Inventory)+len(d.findings))
	for _, f := range d.findings {
		e := entry{Ref: f.ref, Digest: r.sealed(f.manifest), Annotations: ownership.RemovalAnnotations(f.obj), Since: state.Run, Result: Pending}
		_, e.Expires = object.ExpiresAfter(f.obj)
		if e.Restart = in.restartToRecord(f); f.live != nil {
			// Until it is written, the object depends on what it did before.
			e.noteDependencies(f.live)
		}
		if f.live != nil && !f.foreign {
			e.UID = f.live.GetUID()
		}
		if e.Applied = beingApplied; f.live != nil && !f.edited {
			e.Applied = appliedDigest(f.live, former[keyOf(f.ref)])
		}
		e.Adopted = f.foreign
		if old := former[keyOf(f.ref)]; old != nil {
			e.Adopted = e.Adopted || old.Adopted
			if f.unserved != nil {
				// It could not be read, but may well be there under its former version.
				e.UID = old.UID
			}
			// A Job that this run deletes must not then be taken for one that has expired.
			e.Completed = in.hasExpired(f.manifest, old) && !in.recreates(f)
			e.Presumed = e.Completed && old.Presumed
			delete(former, keyOf(f.ref))
		}
		if keyOf(f.ref).IsJob() && f.live != nil && (e.Completed || f.inPlace()) {
			// While the Job exists, its status counts and not what the record remembers.
			verdict := in.health.Check(f.live)
			e.Completed, e.Presumed = verdict.Status == health.Healthy, false
			e.SeenFailed = e.Expires && verdict.Final && !e.Completed
		}
		inventory = append(inventory, e)
	}
	verdicts := make(map[object.Key]hooks.PruneVerdict, len(d.removed))
	for _, verdict := range d.removed {
		verdicts[keyOf(verdict.Object)] = verdict
	}
	for _, e := range r.Inventory {
		key := keyOf(e.Ref)
		verdict, removed := verdicts[key]
		if former[key] != nil && (in.release.Prune || !removed || !isGone(verdict)) {
			inventory = append(inventory, carryOver(in, e, verdict))
		}
		delete(former, key)
	}
	r.Inventory = inventory
	r.listHooks(state, in.desired.objects, state.Run)

	keepHooks(in)
	r.noteOwner(in.release.OwnerRef)
	r.Installed = r.Installed || d.adopting && state.Operation != hooks.Install
	r.Main.Repair, r.Main.RepairHooks = d.repair != nil, *cmp.Or(d.repair, &hooks.Repair{})
	r.Main.CRDs, r.Main.Blockers, r.Main.Warnings = crds, d.blockers, d.warnings
}

// carryOver keeps listing an object that the new run does not apply.
func carryOver(in *intent, e entry, verdict hooks.PruneVerdict) entry {
	e.Held, e.Result, e.Spared = nil, "", nil
	m := in.desired.byKey[keyOf(e.Ref)]
	if m == nil && e.WasOrdinary {
		e.Hook, e.WasOrdinary = false, false
	}
	switch {
	case m != nil:
		if !e.Hook {
			e.Result, e.WasOrdinary = Spared, true
			e.Spared = &hooks.Diagnosis{Object: e.Ref, Reason: hooks.ReasonKept, Message: "it has become a hook, or is skipped"}
		}
		e.Ref, e.Hook, e.UID, e.Removed, e.Annotations = m.ref, true, "", false, ownership.RemovalAnnotations(m.obj)
	case e.Hook:
	case in.leavesBehind(&e) && e.Adopted:
		e.Removed, e.Result = true, Spared
		e.Spared = &hooks.Diagnosis{Object: e.Ref, Reason: hooks.ReasonKept, Message: "it was there before the take-over that is rolled back"}
	case in.leavesBehind(&e):
		e.Removed, e.Result, e.Spared = true, Spared, pruningIsOff(e.Ref)
	case verdict.Spared != nil && (!in.prunes() || in.release.isOwnNamespace(e.Ref)):
		e.Removed, e.Result, e.Spared = true, Spared, verdict.Spared
	default:
		e.Removed, e.Result = true, Pending
	}
	return e
}

// beginDelete makes every listed object pending again.
func beginDelete(r *record, state hooks.State) {
	for i := range r.Inventory {
		e := &r.Inventory[i]
		if e.PrunedEarlier = e.Result == Pruned; !e.PrunedEarlier {
			e.Result = Pending
		}
		e.Spared, e.Held, e.Stays = nil, nil, false
	}
	r.listHooks(state, r.savedManifests(), state.Run)
	r.Main.Repair, r.Main.RepairHooks, r.Main.Warnings = false, hooks.Repair{}, nil
}
