package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

func keyOf(ref hooks.Ref) object.Key {
	return object.NewKey(ref.APIVersion, ref.Kind, ref.Namespace, ref.Name)
}

// index finds entries by key. It is good until entries are added or removed.
func (r *record) index() map[object.Key]*entry {
	index := make(map[object.Key]*entry, len(r.Inventory))
	for i := range r.Inventory {
		index[keyOf(r.Inventory[i].Ref)] = &r.Inventory[i]
	}
	return index
}

func (r *record) listedBefore(run int) []*entry {
	var entries []*entry
	for i := range r.Inventory {
		if e := &r.Inventory[i]; e.Since < run {
			entries = append(entries, e)
		}
	}
	return entries
}

// listHooks adds the hooks of a run that has just begun, whose generated names are now known.
func (r *record) listHooks(state hooks.State, manifests []*unstructured.Unstructured, since int) {
	annotations := map[object.Key]map[string]string{}
	for _, manifest := range manifests {
		if hooks.IsHook(manifest) {
			annotations[object.KeyOf(manifest)] = ownership.RemovalAnnotations(manifest)
		}
	}
	index := r.index()
	var added []entry
	for _, hook := range state.Hooks {
		if hook.Object.IsFunc() {
			continue
		}
		key := keyOf(hook.Object)
		if known := index[key]; known != nil {
			known.Gone = false
			continue
		}
		e := entry{Ref: hook.Object, Hook: true, Since: since, Annotations: annotations[key]}
		if e.Annotations == nil {
			// Under a generated name it is enough to be known as a hook.
			e.Annotations = map[string]string{object.ArgoHookAnnotation: "Sync"}
		}
		added, index[key] = append(added, e), &e
	}
	r.Inventory = append(r.Inventory, added...)
}

// isNew reports an object that was not there when the run began. The machine
// finds one in place after a create whose answer was lost, and so does the
// apply of the release's own Namespace. One that is adopted has no listed UID either.
func (e *entry) isNew(uid types.UID, adopts bool) bool {
	mayBeAdopted := e.UID == "" && adopts
	return e.Result == Pending && e.UID != uid && !mayBeAdopted
}

// noteEvent keeps what one event says about an ordinary object.
func (e *entry) noteEvent(event hooks.Event) {
	switch event.Type {
	case hooks.EventCreated:
		e.UID, e.Result, e.Completed, e.Presumed, e.SeenFailed = event.UID, Created, false, false, false
	case hooks.EventUpdated, hooks.EventUnchanged:
		if event.UID != "" {
			e.UID = event.UID
		}
		if e.Result == Pending && event.Type == hooks.EventUpdated {
			e.Result = Updated
		} else if e.Result == Pending {
			e.Result = Unchanged
		}
	case hooks.EventHealthy:
		e.Completed, e.Presumed = keyOf(e.Ref).IsJob(), false
	case hooks.EventWarning:
		e.SeenFailed = e.SeenFailed || e.Expires && event.Diagnosis.Reason == hooks.ReasonNotHealthy
	case hooks.EventPruned:
		e.Result, e.Spared = Pruned, nil
	case hooks.EventSpared:
		e.Result, e.Spared = Spared, event.Diagnosis
	}
}

// noteDependencies keeps what obj depends on, so that a delete can go in reverse.
func (e *entry) noteDependencies(obj *unstructured.Unstructured) {
	references := object.Annotation(obj, object.DependsOnAnnotation)
	if references == "" {
		delete(e.Annotations, object.DependsOnAnnotation)
		return
	}
	if e.Annotations == nil {
		e.Annotations = map[string]string{}
	}
	e.Annotations[object.DependsOnAnnotation] = references
}

// noteEnd keeps what the end of a run settles. It needs no manifest, since the
// run may be ended by the driver of its successor.
func (r *record) noteEnd(state hooks.State) {
	index := r.index()
	// If a hook is in two phases, its state in the later one counts.
	for _, hook := range state.Hooks {
		if e := index[keyOf(hook.Object)]; e != nil && e.Hook && hook.Status != hooks.HookNotRun {
			e.Gone, e.WasOrdinary = hook.Deleted, e.WasOrdinary && hook.UID == ""
			if hook.UID != "" && isSync(state.Operation) {
				e.Result, e.Spared = "", nil
			}
			e.Stays = isSync(state.Operation) && hook.Stays()
		} else if e != nil && hook.ManifestRef() != hook.Object {
			e.Gone = true
		}
	}
	if state.Outcome != hooks.Succeeded || state.Operation == hooks.Test {
		return
	}
	r.Installed, r.InstallUnfinished = isSync(state.Operation), false
	for i := range r.Inventory {
		e := &r.Inventory[i]
		e.Adopted = e.Adopted && (state.Operation == hooks.Rollback || r.Main.Repair)
		// Running a Job again because nobody watched it end would be worse than not knowing.
		// But a run's success says nothing of a Job that was not among its ordinary objects.
		mayPresume := e.Expires && !e.SeenFailed
		if !e.Removed && !e.Hook {
			e.Presumed, e.Completed = mayPresume && (e.Presumed || !e.Completed), mayPresume || e.Completed
		}
		e.Completed = e.Completed && r.Installed
	}
}

// dropFinished forgets what earlier runs pruned or cleaned up. A hook whose name
// may come again stays listed, in case a slow driver has re-created it.
func (r *record) dropFinished(mayReturn func(object.Key) bool) {
	r.Inventory = slices.DeleteFunc(r.Inventory, func(e entry) bool {
		return e.Result == Pruned || e.Hook && e.Gone && !e.WasOrdinary && !mayReturn(keyOf(e.Ref))
	})
}

// doubtUnconfirmedUIDs forgets the UIDs of the objects that an interrupted sync may have
// re-created without saving the new one. A prune then goes by the owner's mark alone.
func (r *record) doubtUnconfirmedUIDs() {
	if last := r.Main.State; !isSync(last.Operation) || last.Outcome == hooks.Succeeded {
		return
	}
	for i := range r.Inventory {
		if e := &r.Inventory[i]; e.Result == Pending && !e.Removed {
			e.UID = ""
		}
	}
}

// noteRemoved returns the entries that the next run may prune, each with the
// annotations that its live object now has.
func (r *record) noteRemoved(verdicts []hooks.PruneVerdict) (removed []*entry) {
	index := r.index()
	for _, verdict := range verdicts {
		e := index[keyOf(verdict.Object)]
		if e.Result == Pruned {
			if isGone(verdict) {
				continue
			}
			e.Result = Pending
		}
		if verdict.Live != nil {
			e.Annotations = ownership.RemovalAnnotations(verdict.Live)
		}
		removed = append(removed, e)
	}
	return removed
}

// stayingHooks returns the supporting hooks that their run left in place. A Job or Pod that has done its work may go.
func (r *record) stayingHooks(desired *desiredSet) (staying []hooks.Ref) {
	for _, e := range r.Inventory {
		if m := desired.byKey[keyOf(e.Ref)]; e.Stays && m != nil && m.isHook && !keyOf(e.Ref).IsJobOrPod() {
			staying = append(staying, m.ref)
		}
	}
	return staying
}
