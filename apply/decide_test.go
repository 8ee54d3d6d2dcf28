package apply

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// These tests need no cluster: they hand the deciding code what was observed.

// synced returns the intent to sync a ConfigMap and a hook again, and the ConfigMap as the last sync left it.
func synced(t *testing.T) (*intent, *unstructured.Unstructured) {
	t.Helper()
	named := func(kind string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": "a"}}}
	}
	hook := object.With(named("Pod"), "pre-install,pre-upgrade", "metadata", "annotations", object.HelmHookAnnotation)
	release := &Release{Name: "web", Namespace: "shop", Objects: []*unstructured.Unstructured{named("ConfigMap"), hook}}
	manifests, err := readManifests(release.Objects, 1)
	if err != nil {
		t.Fatal(err)
	}
	known, _ := kindsIn(manifests)
	in := &intent{release: release, record: newRecord(release.id())}
	if in.desired, err = newDesiredSet(release, manifests, known); err != nil {
		t.Fatal(err)
	}
	in.revision, in.record.Revision, in.record.Installed = in.desired.revision, in.desired.revision, true
	in.record.Main.State = hooks.State{Run: 1, Operation: hooks.Install, Revision: in.desired.revision, Outcome: hooks.Succeeded}
	live := ownership.Marked(manifests[0].obj, "a", release.id(), ownership.Mark{})
	live.SetUID("u")
	return in, object.With(live, in.record.sealed(manifests[0]), "metadata", "annotations", object.DigestAnnotation)
}

func TestDecide(t *testing.T) {
	type scene struct {
		*intent
		live  *unstructured.Unstructured
		drift diff.Result
	}
	unmarked := func(s *scene) { s.live.SetAnnotations(nil) }
	for name, c := range map[string]struct {
		change func(*scene)
		want   string
	}{
		"nothing has changed": {func(*scene) {}, "nothing"},
		"a field has drifted": {func(s *scene) { s.drift.Action = diff.ActionUpdate }, "upgrade with 0 hooks"},
		"a new revision":      {func(s *scene) { s.record.Main.State.Revision = "old" }, "upgrade with 1 hooks"},
		"hooks are asked for": {func(s *scene) { s.release.RunHooks, s.release.RequestID = true, "again" }, "upgrade with 1 hooks"},
		"a failed install":    {func(s *scene) { s.record.Main.State.Outcome = hooks.Failed }, "install with 1 hooks"},
		"someone else's":      {unmarked, "refused: NotOwned"},
		"an adoption": {func(s *scene) {
			unmarked(s)
			s.record, s.release.Policy.Adopt = newRecord(s.release.id()), true
		}, "upgrade with 1 hooks"},
		"an immutable change": {func(s *scene) { s.drift.Action = diff.ActionReplace }, "refused: Immutable"},
		"a webhook's refusal may pass": {func(s *scene) {
			s.drift = diff.Result{Action: diff.ActionUnknown, Err: apierrors.NewBadRequest("denied")}
		}, "upgrade with 0 hooks"},
		"an unanswered dry run is no reason to write": {func(s *scene) {
			s.drift = diff.Result{Action: diff.ActionUnknown, Err: apierrors.NewUnauthorized("expired")}
		}, "error: expired"},
	} {
		s := &scene{drift: diff.Result{Action: diff.ActionNone}}
		s.intent, s.live = synced(t)
		c.change(s)
		f := s.classify(s.desired.ordinary[0], s.live, nil)
		f.drift, f.effect = s.drift, s.drift
		if got := describeDecision(s.intent, survey{findings: []*finding{&f}}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func describeDecision(in *intent, seen survey) string {
	asked, planErr := in.planAsked()
	d, err := in.decide(seen, asked, false)
	if d.upToDate {
		return "nothing"
	}
	var why *hooks.Diagnosis
	switch err = errors.Join(planErr, err, preflight(in, d, false)); {
	case errors.As(err, &why):
		return "refused: " + string(why.Reason)
	case err != nil:
		return "error: " + err.Error()
	}
	return fmt.Sprintf("%s with %d hooks", d.plan.Operation(), len(hooksIn(d.due, hooks.PhasePre, hooks.PhasePost)))
}

// stateOfANewSeries takes the first step of an empty plan, which makes no call.
func stateOfANewSeries(t *testing.T) hooks.State {
	t.Helper()
	plan, err := hooks.NewPlan(nil, hooks.Install, hooks.PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var unused struct{ Client }
	state, _, err := hooks.Machine{Applier: unused, Deleter: unused, Getter: unused}.Step(t.Context(), plan, hooks.State{})
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestWhatALostStepCreatedIsAbandoned(t *testing.T) {
	ended := hooks.State{Run: 3, Operation: hooks.Upgrade, Outcome: hooks.Succeeded}
	anew := stateOfANewSeries(t)
	anew.Run, anew.Operation, anew.Outcome = ended.Run, ended.Operation, ended.Outcome
	for name, c := range map[string]struct {
		now    hooks.State
		listed *entry
		want   bool
	}{
		"its run is still under way": {hooks.State{Run: 2}, nil, false},
		"the next run wants it":      {ended, &entry{}, false},
		"the next run has pruned it": {ended, &entry{Removed: true, Result: Pruned}, true},
		"the next run spares it":     {ended, &entry{Removed: true, Result: Spared}, false},
		"the record lacks it":        {ended, nil, true},
		"the record is a new one":    {anew, nil, false},
	} {
		if got := isAbandoned(creation{Event: hooks.Event{Run: 2}}, c.now, c.listed); got != c.want {
			t.Errorf("%s: abandoned is %t", name, got)
		}
	}
}
