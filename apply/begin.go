package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// beginSync makes the record cover everything that the new run may write.
func (s *session) beginSync(d decision, crds []*unstructured.Unstructured, state hooks.State) error {
	r := s.record
	r.dropFinished(func(key object.Key) bool { return s.desired.byKey[key] != nil })
	former := r.index()
	inventory := make([]entry, 0, len(r.Inventory)+len(d.findings))
	for _, f := range d.findings {
		e := entry{Ref: f.ref, Digest: r.sealed(f.manifest), Annotations: removalAnnotations(f.obj), Since: state.Run, Result: Pending}
		_, e.Expires = object.ExpiresAfter(f.obj)
		if f.live != nil && !f.foreign {
			e.UID = f.live.GetUID()
		}
		if old := former[keyOf(f.ref)]; old != nil {
			if f.unserved != nil {
				// It could not be read, but may well be there under its former version.
				e.UID = old.UID
			}
			e.Completed = s.hasExpired(f.manifest, *old)
			e.Presumed = e.Completed && old.Presumed
			if e.Completed && f.live != nil {
				// While the Job is there, it speaks for itself.
				e.Completed, e.Presumed = s.isHealthy(f.live), false
			}
			delete(former, keyOf(f.ref))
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
		if former[key] != nil && (s.release.Prune || !removed || !isGone(verdict)) {
			inventory = append(inventory, s.carryOver(e, verdict))
		}
		delete(former, key)
	}
	r.Inventory = inventory
	r.listHooks(state, s.desired.objects, state.Run)

	var err error
	r.Hooks, err = s.hooksToSave()
	r.Installed = r.Installed || d.adopting && state.Operation != hooks.Install
	r.Revision, r.Dialect = s.desired.revision, s.release.Dialect
	r.Main.Repair, r.Main.CRDs = d.repair, crds
	return err
}

// carryOver keeps listing an object that the new run does not apply.
func (s *session) carryOver(e entry, verdict hooks.PruneVerdict) entry {
	e.Held, e.Result, e.Spared = nil, "", nil
	m := s.desired.byKey[keyOf(e.Ref)]
	if m == nil && e.WasOrdinary {
		e.Hook, e.WasOrdinary = false, false
	}
	switch {
	case m != nil:
		if !e.Hook {
			e.Result, e.WasOrdinary = Spared, true
			e.Spared = &hooks.Diagnosis{Object: e.Ref, Reason: hooks.ReasonKept, Message: "it has become a hook, or is skipped"}
		}
		e.Ref, e.Hook, e.UID, e.Removed, e.Annotations = m.ref, true, "", false, removalAnnotations(m.obj)
	case e.Hook:
	case verdict.Spared != nil && (!s.prunes() || s.isHome(e.Ref)):
		e.Removed, e.Result, e.Spared = true, Spared, verdict.Spared
	default:
		e.Removed, e.Result = true, Pending
	}
	return e
}

func (s *session) hooksToSave() ([]savedHook, error) {
	var saved []savedHook
	for _, m := range s.desired.hooks {
		hook := savedHook{Ref: m.ref, Digest: s.record.sealed(m)}
		for _, op := range []hooks.Operation{hooks.Delete, hooks.Test} {
			runs, err := runsOn(m, op, s.release.Dialect)
			if err != nil {
				return nil, err
			}
			if runs {
				hook.Manifest = m.obj
			}
		}
		saved = append(saved, hook)
	}
	return saved, nil
}

func runsOn(m *manifest, op hooks.Operation, dialect hooks.Dialect) (bool, error) {
	plan, err := hooks.NewPlan([]*unstructured.Unstructured{m.obj}, op, hooks.PlanOptions{Revision: m.digest, Dialect: dialect})
	if err != nil {
		return false, err
	}
	return len(hookTasks(plan, hooks.PhasePre, hooks.PhaseMain, hooks.PhasePost)) > 0, nil
}
