package hooks

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// PruneVerdict is what a run would do with one object that its plan prunes.
type PruneVerdict struct {
	Object Ref
	// Live is nil if the object is gone already, or could not be read.
	Live *unstructured.Unstructured
	// Spared is why the object would stay, or nil.
	Spared *Diagnosis
	// Err is why there is no verdict.
	Err error
}

// PreviewPrune makes the checks that precede each of plan's prunes, in the
// plan's order, and changes nothing. It needs only the Getter.
func (m Machine) PreviewPrune(ctx context.Context, plan *Plan) ([]PruneVerdict, error) {
	if plan == nil || m.Getter == nil {
		return nil, errors.New("previewing a prune needs a plan and a Getter")
	}
	m.OnEvent, m.Logger = nil, nil
	s := &step{Machine: m.withDefaults(), ctx: ctx, plan: plan}
	var verdicts []PruneVerdict
	for _, st := range plan.stages {
		if st.action != ActionPrune {
			continue
		}
		tasks, _ := partition(st.tasks, func(t *task) bool { return t.after == nil })
		batch := make([]PruneVerdict, len(tasks))
		s.each(len(tasks), func(w *work, i int) result {
			batch[i] = w.previewPrune(tasks[i])
			return result{}
		})
		verdicts = append(verdicts, batch...)
	}
	return verdicts, ctx.Err()
}

func (w *work) previewPrune(t *task) PruneVerdict {
	live, err := w.find(t.ref)
	verdict := PruneVerdict{Object: t.ref, Live: live, Err: err}
	if live == nil {
		return verdict
	}
	r := w.checkPrune(t, t.ref, live)
	if r.kind == finished {
		r = w.checkDependents(t.ref, live)
	}
	switch r.kind {
	case finished:
	case failed:
		verdict.Spared = &r.why
		w.emit(Event{Type: EventSpared, Object: t.ref, Diagnosis: &r.why})
	default:
		verdict.Err = &r.why
	}
	return verdict
}
