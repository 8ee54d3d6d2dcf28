package hooks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// linker tells each task of a finished layout what it has to wait for.
type linker struct {
	plan *Plan
	// writers has an entry for each [keyID].
	writers []writers
}

// writers are the tasks that have one key.
type writers struct {
	// declared is the manifest, and placed are the tasks that write it, in order.
	declared *task
	placed   []*task
	// outside stands for the object once a task waits for it and none writes it.
	outside *task
}

// linkNeeds returns a fault for each dependency on something that the plan writes too late.
func linkNeeds(plan *Plan, tasks []*task, keyCount int) (faults []*Diagnosis) {
	if !slices.ContainsFunc(tasks, func(t *task) bool { return len(t.dependsOn) > 0 }) {
		return nil
	}
	l := linker{plan, make([]writers, keyCount)}
	for _, t := range tasks {
		if w := &l.writers[t.keyID]; w.declared == nil || t.hook == nil {
			w.declared = t
		}
	}
	writes := slices.DeleteFunc(slices.Clone(plan.stages), func(st *stage) bool { return !st.action.writes() })
	edges := 0
	for _, st := range writes {
		for i, t := range st.tasks {
			if w := &l.writers[t.keyID]; w.placed == nil {
				// Most objects are written once, and need no list of their own.
				w.placed = st.tasks[i : i+1 : i+1]
			} else {
				w.placed = append(w.placed, t)
			}
			edges += len(t.needs) + len(t.dependsOn)
		}
	}
	plan.dependencies = slices.Grow(plan.dependencies, edges)
	for _, st := range writes {
		for _, t := range st.tasks {
			for _, inferred := range t.needs {
				plan.dependencies = append(plan.dependencies, Dependency{Object: t.ref, On: inferred.target.ref, Inferred: true})
			}
			for i := range t.dependsOn {
				if fault := l.link(st, t, i); fault != nil {
					faults = append(faults, fault)
				}
			}
		}
	}
	if len(plan.dependencies) == 0 {
		plan.dependencies = nil
	}
	return faults
}

// link makes t wait for the object at position i of its dependsOn.
func (l *linker) link(st *stage, t *task, i int) *Diagnosis {
	w := &l.writers[t.dependsOnIDs[i]]
	target, later := w.around(st, t)
	switch {
	case target != nil:
		target.awaited = true
	case later != nil:
		fault := invalid(t.ref, fmt.Sprintf("it depends on %s, which comes later: %s, and this one %s", later.ref, later.position(), t.position()))
		fault.Remedy = "Move one of them to another wave or event, or remove the dependency."
		return fault
	case w.declared != nil && w.declared.hook != nil:
		// The hook is not due in this run.
		return nil
	default:
		target = l.outsider(w, t.dependsOn[i])
	}
	if target.neededBy == nil {
		target.neededBy = t
	}
	t.needs = append(t.needs, need{target: target})
	l.plan.dependencies = append(l.plan.dependencies, Dependency{Object: t.ref, On: target.ref, Outside: target.isOutside()})
	return nil
}

// around returns the last task that writes the object before t, and one that writes it afterwards.
func (w *writers) around(st *stage, t *task) (before, later *task) {
	for _, writer := range w.placed {
		switch {
		case (writer.phase == PhaseFailure) != (t.phase == PhaseFailure):
			// A run that fails may have stopped anywhere.
		case writer.stage < t.stage || writer.stage == t.stage && st.byNeed && writer.index < t.index:
			before = writer
		default:
			later = writer
		}
	}
	return before, later
}

func (l *linker) outsider(w *writers, key object.Key) *task {
	if w.outside == nil {
		t := &task{obj: &unstructured.Unstructured{}, ref: unversioned(key), key: key, stage: outsideStage, index: len(l.plan.outside)}
		if w.declared != nil {
			t.obj, t.ref = w.declared.obj, w.declared.ref
		}
		w.outside, l.plan.outside = t, append(l.plan.outside, t)
	}
	return w.outside
}

func (t *task) position() string {
	if t.hook == nil {
		return fmt.Sprintf("in wave %d", t.wave)
	}
	return fmt.Sprintf("among the %s hooks, at weight %d", t.phase, t.wave)
}
