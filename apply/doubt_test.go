package apply_test

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// wantStepToStop takes a step that meets the fault, and expects that error and no write.
func (w *world) wantStepToStop(release apply.Release, fault applytest.Fault) {
	w.t.Helper()
	w.ResetCalls()
	defer w.Fail(fault)()
	_, _, err := w.engine.StepSync(w.t.Context(), release)
	var verdict *hooks.Diagnosis
	if !errors.Is(err, fault.Err) || errors.As(err, &verdict) {
		w.t.Errorf("the step gave %v", err)
	}
	w.wantList("writes", w.Writes())
}

func TestStepBeginsNoRunWithoutItsDryRuns(t *testing.T) {
	for name, answer := range map[string]error{"503": apierrors.NewServiceUnavailable("busy"), "429": apierrors.NewTooManyRequests("busy", 1)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			const fixed = "\nimmutable: true"
			w.sync(w.release(config("a", "1") + fixed))
			changed := w.release(config("a", "2") + fixed)
			changed.Policy.RecreateImmutable = true
			w.wantStepToStop(changed, applytest.Fault{Verb: applytest.DryRun, Name: object.TrialName(changed.Objects[0]), Err: answer})

			invalid := w.release(config("Bad_Name", "1"), job("migrate", "app:1", helmHook("pre-upgrade")))
			w.wantStepToStop(invalid, applytest.Fault{Verb: applytest.DryRun, Err: answer})
		})
	}
}
