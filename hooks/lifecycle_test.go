package hooks_test

import (
	"slices"
	"testing"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func (s *scene) wantStatuses(want ...hooks.HookStatus) {
	s.t.Helper()
	var got []hooks.HookStatus
	for _, hook := range s.state.Hooks {
		got = append(got, hook.Status)
	}
	wantEqual(s.t, "statuses", got, want)
}

func TestAnEndedRunStandsUntilTheHostAsks(t *testing.T) {
	for want, behavior := range map[hooks.Outcome]applytest.Behavior{hooks.Succeeded: works, hooks.Failed: exitsWith3} {
		s := newScene(t)
		s.Script("Job", "migrate", behavior)
		plan := planOf(t, hooks.Install, object("Job migrate", helm("pre-install")))
		s.ends(plan, want)
		s.forget()
		ended := s.state
		for _, s.state = range []hooks.State{ended, ended.Cancel(), ended.Retry().Cancel(), ended.Restart().Cancel()} {
			wantEqual(t, "next", s.step(plan), 0)
			wantEqual(t, "state", s.state, ended)
		}
		wantEqual(t, "calls", len(s.Calls()), 0)
		wantEqual(t, "done after Retry", ended.Retry().Done(), want == hooks.Succeeded)
	}
}

func TestARetrySkipsWhatSucceededAndARestartDoesNot(t *testing.T) {
	s := newScene(t)
	s.Script("Job", "migrate", exitsWith3, works)
	plan := planOf(t, hooks.Install, append(withRBAC("pre-install", 2),
		object("Job backup", helm("pre-install"), helmPolicy("hook-succeeded"), weight(1)), object("Job report", helm("post-install")))...)
	s.fails(plan, hooks.ReasonHookFailed)
	s.wantStatuses(hooks.HookSucceeded, hooks.HookSucceeded, hooks.HookSucceeded, hooks.HookSucceeded, hooks.HookFailed, hooks.HookNotRun)
	s.wantLeft("Job migrate")

	s.state = s.state.Retry()
	s.until(plan, s.saw(hooks.EventHookStarted))
	s.wantLeft("Job migrate", "Role migrator", "RoleBinding migrator", "ServiceAccount migrator")
	s.succeeds(plan)
	s.wantPods("backup", "migrate", "migrate", "report")
	wantEqual(t, "backup was reused", s.state.Hooks[3].Reused, true)

	s.forget()
	s.state = s.state.Restart()
	s.succeeds(plan)
	s.wantPods("backup", "migrate", "report")
	wantEqual(t, "run", s.state.Run, 3)
}

func TestARetryLeavesAFinishedEventAlone(t *testing.T) {
	s := newScene(t)
	s.Fail(applytest.Fault{Verb: applytest.Apply, Kind: "ConfigMap", Err: forbidden, Times: 1})
	plan := planOf(t, hooks.Install, append(withRBAC("pre-install", 0), object("ConfigMap settings"))...)
	s.fails(plan, hooks.ReasonForbidden)
	s.forget()
	s.state = s.state.Retry()
	s.succeeds(plan)
	s.wantWrites("apply ConfigMap settings")
}

func TestSkippingAFailedHookDoesNotRepeatTheOthers(t *testing.T) {
	s := newScene(t)
	s.Script("Job", "b", exitsWith3)
	manifests := objects{object("Job a", helm("pre-install")), object("Job b", helm("pre-install")), object("Job c", helm("pre-install"))}
	s.fails(planOf(t, hooks.Install, manifests...), hooks.ReasonHookFailed)
	s.succeeds(planWith(t, hooks.Install, hooks.PlanOptions{SkipHooks: hooks.SkipHooks{All: true}}, manifests...))
	s.succeeds(planWith(t, hooks.Install, hooks.PlanOptions{SkipHooks: hooks.SkipHooks{Names: []string{"b"}}}, manifests...))
	s.wantPods("a", "b", "c")
}

func TestAJobThatOutlivesItsDeadline(t *testing.T) {
	for name, test := range map[string]struct {
		behavior applytest.Behavior
		want     []string
	}{
		"is not run again once it has succeeded": {takes(10 * time.Minute), []string{"migrate"}},
		"is replaced while it still runs":        {hangs, []string{"migrate", "migrate"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Script("Job", "migrate", test.behavior, works)
			plan := planOf(t, hooks.Install, withRBAC("pre-install", 0)...)
			s.fails(plan, hooks.ReasonHookRunning, "timed out")
			s.wantLeft("Job migrate", "Role migrator", "RoleBinding migrator", "ServiceAccount migrator")
			wantDiagnosis(t, s.state.Warnings, hooks.ReasonLeftOver, "ServiceAccount shop/migrator", "may still be running")

			s.Advance(time.Hour)
			s.state = s.state.Retry()
			s.succeeds(plan)
			s.wantPods(test.want...)
			s.wantLeft()
		})
	}
}

func TestCancel(t *testing.T) {
	for dialect, left := range map[hooks.Dialect][]string{hooks.Helm: {"Job migrate", "ServiceAccount runner"}, hooks.ArgoCD: nil} {
		s, hook := newScene(t), []trait{helm("pre-install"), helmPolicy("hook-succeeded,hook-failed")}
		s.Script("Job", "migrate", hangs, works)
		plan := planWith(t, hooks.Install, hooks.PlanOptions{Dialect: dialect},
			object("Job migrate", hook...), object("ServiceAccount runner", hook...), object("Job alert", argo("SyncFail")))
		s.until(plan, s.saw(hooks.EventHookStarted))
		s.forget()
		s.state = s.state.Cancel()
		s.ends(plan, hooks.Canceled)
		s.wantEndedAfter(0)
		s.wantLeft(left...)
		if dialect == hooks.ArgoCD {
			s.wantWrites("delete Job migrate", "delete ServiceAccount runner")
		}
		wantEqual(t, "reason", s.state.Failure.Reason, hooks.ReasonCanceled)

		s.state = s.state.Retry()
		s.succeeds(plan)
		s.wantPods("migrate")
	}
}

func TestACancelAtAnyStepEndsTheRunAndALaterRevisionSucceeds(t *testing.T) {
	manifests := append(withRBAC("pre-upgrade,post-upgrade", 0), object("Deployment web"), object("Pod smoke", argo("PostSync")))
	for steps, ended := 1, false; !ended; steps++ {
		s := newScene(t)
		for _, kind := range []string{"Job", "Pod", "Deployment"} {
			s.Script(kind, "*", takes(50*time.Millisecond))
		}
		plan := planWith(t, hooks.Upgrade, revision("1"), manifests...)
		for range steps {
			<-s.After(s.step(plan))
		}
		ended = s.state.Done()
		s.events, s.state = nil, s.state.Cancel()
		s.until(plan, nil)
		if slices.ContainsFunc(s.events, func(event hooks.Event) bool { return event.Type == hooks.EventHookStarted }) {
			t.Errorf("a hook started after a cancel at step %d", steps)
		}
		s.succeeds(planWith(t, hooks.Upgrade, revision("2"), manifests...))
		s.wantLeft("Deployment web", "Pod smoke")
	}
}

func TestANewPlanWaitsForTheRunningHook(t *testing.T) {
	s := newScene(t)
	s.Script("Job", "migrate", takes(time.Minute), works)
	s.until(planOf(t, hooks.Upgrade, append(withRBAC("pre-upgrade", 0), object("ConfigMap first"))...), s.saw(hooks.EventHookStarted))

	second := planOf(t, hooks.Upgrade, append(withRBAC("pre-upgrade", 0), object("ConfigMap second"))...)
	wantEqual(t, "follows the second plan at first", s.state.Follows(second), false)
	s.until(second, s.saw(hooks.EventRunEnded))
	wantOutcome(t, s.state, hooks.Superseded)
	s.wantEndedAfter(time.Minute)
	s.succeeds(second)
	wantEqual(t, "follows it at last", s.state.Follows(second), true)
	s.wantPods("migrate", "migrate")
	s.wantLeft("ConfigMap second")
}

func TestANewPlanDoesNotWaitForHealth(t *testing.T) {
	s := newScene(t)
	s.Script("Deployment", "web", hangs, works)
	s.until(planOf(t, hooks.Upgrade, object("Deployment web")), s.waitsFor(hooks.ReasonNotHealthy))
	fixed := planOf(t, hooks.Upgrade, object("Deployment web", field("spec.replicas", "2")))
	s.until(fixed, s.saw(hooks.EventRunEnded))
	s.wantEndedAfter(0)
	s.succeeds(fixed)
}

func TestAStaleDriverTouchesNothingThatALaterRunWrote(t *testing.T) {
	s := newScene(t)
	manifests := objects{object("Secret hook", helm("pre-upgrade")), object("Job hook", helm("pre-upgrade")), object("ConfigMap settings")}
	first := planWith(t, hooks.Upgrade, revision("1"), manifests...)
	var history []hooks.State
	s.until(first, func() bool {
		history = append(history, s.state)
		return s.state.Done()
	})
	s.given(planWith(t, hooks.Upgrade, revision("2"), manifests...))
	for _, s.state = range history {
		s.until(first, nil)
	}
	s.wantWrites()

	s.state = history[0]
	s.fails(first, hooks.ReasonSuperseded, "newer state")
}
