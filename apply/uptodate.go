package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
)

// reportUpToDate describes a release that needs no write. A blocking sync still waits for its health.
func (s *session) reportUpToDate(d decision) (Report, error) {
	r, index := s.report(s.record.Main.State), s.record.index()
	r.UpToDate, r.Warnings, r.Objects = true, d.plan.Warnings(), r.Objects[:0]
	checker := s.checker.WithCRDs(slices.Concat(s.record.Main.CRDs, s.desired.objects)...)
	var unready []*unstructured.Unstructured
	for _, f := range d.findings {
		obj := ObjectReport{Ref: f.ref, Result: Unchanged}
		if listed := index[keyOf(f.ref)]; listed != nil {
			obj.Held = listed.Held
			if f.expired && listed.Presumed {
				r.Warnings = append(r.Warnings, unseenResult(f.ref))
			}
		}
		if f.live != nil {
			verdict := checker.Check(f.live)
			// A controller that has not reported since the last run is not about to.
			if obj.Health = &verdict; verdict.Status != health.Healthy && verdict.Reason != health.ReasonNoStatus && s.blocking && !s.release.NoWait {
				unready, obj.Health = append(unready, f.obj), nil
			}
		}
		r.Objects = append(r.Objects, obj)
	}
	for _, verdict := range d.removed {
		if verdict.Spared != nil {
			r.Objects = append(r.Objects, ObjectReport{Ref: verdict.Object, Result: Spared, Diagnosis: verdict.Spared})
		}
	}
	if len(unready) == 0 {
		return r, nil
	}
	state, err := s.awaitHealth(unready, checker)
	r.Outcome, r.Failure, r.Waits, r.Warnings = state.Outcome, state.Failure, state.Waits, append(r.Warnings, state.Warnings...)
	return r, err
}

// awaitHealth runs a plan that writes nothing, so its state needs no saving.
func (s *session) awaitHealth(objects []*unstructured.Unstructured, checker *health.Checker) (hooks.State, error) {
	plan, err := hooks.NewPlan(objects, hooks.Upgrade, hooks.PlanOptions{Revision: s.desired.revision, Dialect: hooks.Helm})
	if err != nil {
		return hooks.State{}, err
	}
	machine := s.machine()
	machine.Health = checker
	machine.Prepare = func(_ context.Context, desired, live *unstructured.Unstructured) (hooks.Write, error) {
		if live == nil {
			return hooks.Write{}, &hooks.Diagnosis{Object: hooks.RefOf(desired), Reason: hooks.ReasonVanished, Message: "someone else deleted it", Remedy: "Sync again."}
		}
		return hooks.Write{Unchanged: true}, nil
	}
	machine.Logger = nil
	machine.OnEvent = func(event hooks.Event) {
		if s.release.OnEvent != nil && (event.Type == hooks.EventWaiting || event.Type == hooks.EventHealthy) {
			event.Run = s.record.Main.State.Run
			s.release.OnEvent(event)
		}
	}
	state, err := machine.Run(s.ctx, plan, hooks.State{}, nil)
	// The plan's own warnings come from the forced dialect, which puts all in one wave.
	state.Warnings = slices.DeleteFunc(state.Warnings, func(d hooks.Diagnosis) bool { return d.Reason == hooks.ReasonNoEffect })
	return state, err
}

func (s *session) isHealthy(obj *unstructured.Unstructured) bool {
	return s.checker.Check(obj).Status == health.Healthy
}

func (s *session) awaitsFirstStatus(manifest *unstructured.Unstructured) bool {
	return s.checker.Check(manifest).Reason == health.ReasonNoStatus
}
