package apply

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// A release's home is the Namespace that holds its record. It is the one object
// written before the record, and the last to go.

func (s *session) home() hooks.Ref {
	return hooks.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.release.Namespace}
}

func (s *session) makesHome() bool {
	return s.release.CreateNamespace || s.desired.byKey[keyOf(s.home())] != nil
}

// checkHome refuses a sync that has nowhere to go. A preview of one is still of use.
func (s *session) checkHome(findings []finding) error {
	homeless := slices.ContainsFunc(findings, func(f finding) bool {
		return f.ref.Namespace == s.release.Namespace && f.result.Fallback == diff.FallbackNamespaceMissing
	})
	if !homeless || s.makesHome() || s.readsOnly {
		return nil
	}
	return &hooks.Diagnosis{Object: s.home(), Reason: hooks.ReasonNamespaceMissing, Message: "the release's namespace does not exist", Remedy: "Create it, or ask for that."}
}

func (s *session) createHome() error {
	if s.exists() && s.opts.Store == nil || !s.makesHome() {
		return nil
	}
	// An account confined to its namespace may not read it, and has no need to create it.
	if live, err := s.get(s.home()); live != nil || apierrors.IsForbidden(err) {
		return nil
	} else if err != nil {
		return err
	}
	namespace := (&entry{Ref: s.home()}).stub()
	if declared := s.desired.byKey[keyOf(s.home())]; declared != nil {
		// Admission may demand its labels from the start.
		namespace.SetLabels(declared.obj.GetLabels())
	}
	namespace = object.With(namespace, s.release.id().String(), "metadata", "annotations", object.OwnerAnnotation)
	err := s.patiently(func() error {
		_, err := s.client.Create(s.ctx, namespace, hooks.CreateOptions{FieldManager: s.opts.FieldManager})
		return err
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating %s: %w", s.home(), err)
	}
	return nil
}

// deleteHome prunes the home like any other protected object, if the release made it.
func (s *session) deleteHome(report *Report) error {
	listed := s.record.index()[keyOf(s.home())]
	live, err := s.get(s.home())
	if listed == nil && (apierrors.IsForbidden(err) || live == nil || !s.owns(live, "")) {
		return nil
	}
	if live == nil {
		return err
	}
	outcome := ObjectReport{Ref: s.home(), Result: Pruned}
	report.Objects = slices.DeleteFunc(report.Objects, func(obj ObjectReport) bool { return obj.Ref == s.home() })
	if i := slices.IndexFunc(report.Objects, func(obj ObjectReport) bool { return obj.Result == Spared && obj.Namespace == s.release.Namespace }); i >= 0 {
		outcome.Diagnosis = &hooks.Diagnosis{Object: s.home(), Reason: hooks.ReasonInUse, Message: fmt.Sprintf("it holds %s, which stays", report.Objects[i].Ref)}
	} else if outcome.Diagnosis, err = s.pruneHome(live, report); err != nil {
		return err
	}
	if outcome.Diagnosis != nil {
		outcome.Result = Spared
	}
	report.Objects = append(report.Objects, outcome)
	return nil
}

// pruneHome returns why the home stays, if it does. No state can be saved in a
// Namespace that is going, and none needs to be: a prune is safe to repeat.
func (s *session) pruneHome(live *unstructured.Unstructured, report *Report) (*hooks.Diagnosis, error) {
	plan, err := hooks.NewPlan(nil, hooks.Delete, hooks.PlanOptions{Prune: []*unstructured.Unstructured{live}})
	if err != nil {
		return nil, err
	}
	machine := s.machine()
	machine.OnEvent, machine.Logger = nil, nil
	state, _, err := machine.Step(s.ctx, plan, hooks.State{})
	if err == nil && s.blocking {
		state, err = machine.Run(s.ctx, plan, state, nil)
	} else if err == nil {
		state, _, err = machine.Step(s.ctx, plan, state)
	}
	unfinished := state.Waits
	if state.Failure != nil {
		unfinished = append(unfinished, *state.Failure)
	}
	for _, why := range unfinished {
		if why.Reason != hooks.ReasonTerminating && why.Reason != hooks.ReasonFinalizer {
			return nil, &why
		}
		if why.TimedOut {
			report.Warnings = append(report.Warnings, why)
		}
	}
	if len(state.Spared) > 0 {
		return &state.Spared[0], err
	}
	return nil, err
}
