package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
)

// The release's own Namespace holds its record. So it is the one object that is
// written before the record, and it goes after the last state has been saved.

func createOwnNamespace(ctx context.Context, s *session) error {
	ref := s.release.namespaceRef()
	_, holdsRecord := s.keeper.store.(secretStore)
	if holdsRecord && s.keeper.exists() || !makesNamespace(s.intent()) {
		return nil
	}
	// An account confined to its namespace may not read it, and has no need to create it.
	if live, err := s.reader.read(ctx, ref); live != nil || cluster.IsNotAllowed(err) {
		return nil
	} else if err != nil {
		return err
	}
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(ref.GroupVersionKind())
	namespace.SetName(ref.Name)
	namespace.SetAnnotations(map[string]string{object.OwnerAnnotation: s.release.id().String()})
	if declared := s.desired.byKey[keyOf(ref)]; declared != nil {
		// Admission may demand its labels from the start.
		namespace.SetLabels(declared.obj.GetLabels())
	}
	if _, err := s.gateway.Create(ctx, namespace); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating %s: %w", ref, err)
	}
	return nil
}

// ownNamespaceToPrune returns nil unless the release made or declared it.
func ownNamespaceToPrune(ctx context.Context, s *session) (*unstructured.Unstructured, error) {
	ref := s.release.namespaceRef()
	isListed := s.keeper.record.index()[keyOf(ref)] != nil
	live, err := s.reader.read(ctx, ref)
	if !isListed && (cluster.IsNotAllowed(err) || live != nil && !s.release.rules().Owns(live)) {
		return nil, nil
	}
	return live, err
}

func holdsWhatStays(namespace, content hooks.Ref) *hooks.Diagnosis {
	return &hooks.Diagnosis{Object: namespace, Reason: hooks.ReasonInUse, Message: fmt.Sprintf("it holds %s, which stays", content)}
}

func planOwnNamespace(live *unstructured.Unstructured) (*hooks.Plan, error) {
	return hooks.NewPlan(nil, hooks.Delete, hooks.PlanOptions{Prune: []*unstructured.Unstructured{live}})
}

// deleteOwnNamespace prunes the Namespace like any other protected object.
func deleteOwnNamespace(ctx context.Context, s *session, report *Report) error {
	live, err := ownNamespaceToPrune(ctx, s)
	if live == nil {
		return err
	}
	ref := s.release.namespaceRef()
	report.Objects = slices.DeleteFunc(report.Objects, func(obj ObjectReport) bool { return obj.Ref == ref })
	outcome := ObjectReport{Ref: ref, Result: Pruned}
	if i := slices.IndexFunc(report.Objects, func(obj ObjectReport) bool { return obj.Result == Spared && obj.Namespace == ref.Name }); i >= 0 {
		outcome.Diagnosis = holdsWhatStays(ref, report.Objects[i].Ref)
	} else if outcome.Diagnosis, err = pruneOwnNamespace(ctx, s, live, report); err != nil {
		return err
	}
	if outcome.Diagnosis != nil {
		outcome.Result = Spared
	}
	report.Objects = append(report.Objects, outcome)
	return nil
}

// pruneOwnNamespace returns why the Namespace stays, if it does. No state can be saved
// in a Namespace that is going, and none needs to be: a prune is safe to repeat.
func pruneOwnNamespace(ctx context.Context, s *session, live *unstructured.Unstructured, report *Report) (*hooks.Diagnosis, error) {
	plan, err := planOwnNamespace(live)
	if err != nil {
		return nil, err
	}
	machine := s.machine
	machine.OnEvent, machine.Logger = nil, nil
	// The first step only begins the run.
	state, _, err := machine.Step(ctx, plan, hooks.State{})
	if err == nil && s.mode == blocking {
		state, err = machine.Run(ctx, plan, state, nil)
	} else if err == nil {
		state, _, err = machine.Step(ctx, plan, state)
	}
	unfinished := state.Waits
	if state.Failure != nil {
		unfinished = append(unfinished, *state.Failure)
	}
	for _, why := range unfinished {
		switch isGoing := why.Reason == hooks.ReasonTerminating || why.Reason == hooks.ReasonFinalizer; {
		case why.Reason == hooks.ReasonRequestFailed:
			// The server has not said no, so the record stays and the delete can be repeated.
			return nil, &why
		case !isGoing:
			return &why, err
		case why.TimedOut:
			report.Warnings = append(report.Warnings, why)
		}
	}
	if len(state.Spared) > 0 {
		return &state.Spared[0], err
	}
	return nil, err
}
