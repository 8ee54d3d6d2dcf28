package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/refs"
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
	if !plan.isRunnable() {
		return nil, errors.New("previewing a prune needs a plan from NewPlan")
	}
	return previewPrunes(ctx, m, plan)
}

// PreviewPruneTargets is [Machine.PreviewPrune] for a host that has no plan yet.
// It says what a sync would do with each target, given the manifests that it
// keeps. The verdicts come in the order in which the objects would be pruned.
func (m Machine) PreviewPruneTargets(ctx context.Context, targets []PruneTarget, kept []*unstructured.Unstructured) ([]PruneVerdict, error) {
	prunes, err := readPrunes(nil, targets, "")
	if err != nil {
		return nil, err
	}
	l, staying := layout{plan: &Plan{operation: Upgrade}}, make([]*task, len(kept))
	for i, manifest := range kept {
		if staying[i], err = identify(manifest, i); err != nil {
			return nil, err
		}
		staying[i].dependsOn, _ = refs.DependsOn(staying[i].obj)
		l.plan.wanted = append(l.plan.wanted, staying[i].key)
	}
	l.takePrunes(prunes, staying)
	l.addRemainingPrunes(PhaseMain)
	return previewPrunes(ctx, m, l.plan)
}

func previewPrunes(ctx context.Context, m Machine, plan *Plan) (verdicts []PruneVerdict, err error) {
	m.OnEvent, m.Logger = nil, nil
	if m, err = m.withoutWriters(); err != nil {
		return nil, err
	}
	d := newDriver(m, plan, State{}, &memory{})
	for _, st := range plan.stages {
		// A hook with a generated name has no name until its run begins.
		tasks, _ := partition(st.tasks, func(t *task) bool { return st.action == ActionPrune && t.after == nil })
		results := d.performEach(ctx, len(tasks), func(i int) decision { return waitsOnly(pruneTask{&d.run.situation, tasks[i]}.preview) })
		for i, r := range results {
			verdict := PruneVerdict{Object: tasks[i].ref, Live: r.object}
			if spares(r) {
				// What is spared keeps its Namespace or CRD, which a later stage looks at.
				verdict.Spared, d.run.state.Spared = &r.why, append(d.run.state.Spared, r.why)
			} else if !r.finished() {
				verdict.Err = cmp.Or[error](r.cause, &r.why)
			}
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts, ctx.Err()
}

// Dependents is what deleting one object would take along.
type Dependents struct {
	// Objects are those found. Kubernetes has no index of dependents, so the
	// search covers the protected kinds and what workloads and operators usually own.
	Objects []Ref `json:"objects,omitempty"`
	// Protected are those of Objects that hold data.
	Protected []Ref `json:"protected,omitempty"`
	// NotChecked names each kind that could not be searched, with the cause.
	NotChecked []string `json:"notChecked,omitempty"`
}

// PreviewDelete answers "what would go with it?" for the object that ref names,
// and changes nothing. It follows owner references, and counts the content of a
// Namespace or CRD. An object with several owners is listed although it goes
// only with the last of them. The Getter must be a [Lister].
func (m Machine) PreviewDelete(ctx context.Context, ref Ref) (Dependents, error) {
	m, err := m.withoutWriters()
	if err != nil {
		return Dependents{}, err
	}
	gateway := connect(m, cluster.Outage{})
	live, err := gateway.Get(ctx, ref)
	if live == nil && err == nil {
		err = apierrors.NewNotFound(schema.GroupResource{Group: ref.key().Group, Resource: ref.Kind}, ref.Name)
	}
	if err != nil {
		return Dependents{}, fmt.Errorf("reading %s: %w", ref, err)
	}
	kinds := slices.Concat(cluster.ProtectedKinds, cluster.CommonKinds)
	if ref.key().IsCRD() {
		kinds = append(kinds, cluster.KindDefinedBy(live))
	}
	found, notChecked, err := cluster.Dependents(ctx, gateway, live, kinds)
	dependents := Dependents{NotChecked: notChecked}
	for _, obj := range found {
		dependents.Objects = append(dependents.Objects, RefOf(obj))
		if ownership.HoldsData(obj) {
			dependents.Protected = append(dependents.Protected, RefOf(obj))
		}
	}
	return dependents, err
}
