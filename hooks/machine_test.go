package hooks_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

var (
	exitsWith3 = applytest.Behavior{ExitCode: 3, Logs: "no such table\n"}
	hangs      = applytest.Behavior{Stuck: applytest.Hangs}
	works      = applytest.Behavior{}
)

func takes(d time.Duration) applytest.Behavior { return applytest.Behavior{Takes: d} }

func TestSupportingHooksOutliveTheirJob(t *testing.T) {
	for _, jobWeight := range []int{0, 1} {
		s := newScene(t)
		s.Script("Job", "migrate", takes(time.Minute))
		s.succeeds(planOf(t, hooks.Upgrade, append(withRBAC("pre-upgrade", jobWeight), object("Deployment web"))...))
		s.wantWrites(
			"apply ServiceAccount migrator", "apply Role migrator", "apply RoleBinding migrator",
			"create Job migrate", "patch Job migrate",
			"delete Job migrate", "delete RoleBinding migrator", "delete Role migrator", "delete ServiceAccount migrator",
			"apply Deployment web",
		)
	}
}

func TestJobsOfOneWeightRunInTurnForHelmAndTogetherForArgoCD(t *testing.T) {
	for dialect, want := range map[hooks.Dialect]time.Duration{hooks.Helm: 2 * time.Minute, hooks.ArgoCD: time.Minute} {
		s := newScene(t)
		s.Script("Job", "*", takes(time.Minute))
		s.succeeds(planWith(t, hooks.Install, hooks.PlanOptions{Dialect: dialect}, object("Job b", helm("pre-install")), object("Job a", helm("pre-install"))))
		s.wantPods("a", "b")
		s.wantEndedAfter(want)
	}
}

func TestWhichHooksRemain(t *testing.T) {
	for _, test := range []struct {
		name      string
		dialect   hooks.Dialect
		failing   string
		wantAfter []string
	}{
		{"Helm, success", hooks.Helm, "", []string{"Job on-failure", "Secret on-failure"}},
		{"Helm judges each hook by its own result", hooks.Helm, "on-failure", []string{"Secret on-failure"}},
		{"Helm keeps a failed hook that goes on success", hooks.Helm, "on-success", []string{"Job on-failure", "Job on-success", "Secret on-failure"}},
		{"Argo CD, success", hooks.ArgoCD, "", []string{"Job on-failure", "Secret on-failure"}},
		{"Argo CD judges all by the operation", hooks.ArgoCD, "on-failure", []string{"Job on-success", "Secret on-success"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s, pre := newScene(t), helm("pre-install")
			if test.failing != "" {
				s.Script("Job", test.failing, exitsWith3)
			}
			s.until(planWith(t, hooks.Install, hooks.PlanOptions{Dialect: test.dialect},
				object("Secret on-success", pre, helmPolicy("hook-succeeded"), kept()), object("Secret on-failure", pre, helmPolicy("hook-failed")),
				object("Job on-success", pre, helmPolicy("hook-succeeded")), object("Job on-failure", pre, helmPolicy("hook-failed")),
			), nil)
			s.wantLeft(test.wantAfter...)
		})
	}
}

func TestNothingIsCleanedUpWhileASiblingRuns(t *testing.T) {
	s, hook := newScene(t), []trait{argo("PreSync"), argoPolicy("HookFailed")}
	s.Script("Job", "quick", exitsWith3)
	s.Script("Job", "slow", takes(time.Minute))
	plan := planOf(t, hooks.Install, object("Job quick", hook...), object("Job slow", hook...), object("ServiceAccount runner", hook...))
	s.until(plan, s.saw(hooks.EventDeleted))
	wantEqual(t, "the slow Job at the first delete", s.state.Hooks[2].Status, hooks.HookSucceeded)
	s.fails(plan, hooks.ReasonHookFailed, "Job shop/quick")
	s.wantLeft()
}

func TestAJobStartsOnlyFromAStateThatHoldsItsUID(t *testing.T) {
	for _, kind := range []string{"Job", "Pod"} {
		s := newScene(t)
		plan := planOf(t, hooks.Install, object(kind+" migrate", helm("pre-install"), helmPolicy("hook-succeeded")))
		var history []hooks.State
		s.until(plan, func() bool {
			history = append(history, s.state)
			if created := s.live(kind + " migrate"); created != nil && len(s.Writes()) == 1 {
				s.Advance(time.Minute)
				wantEqual(t, "saved UID", s.state.Hooks[0].UID, created.GetUID())
				if status := fmt.Sprint(s.live(kind + " migrate").Object["status"]); strings.Contains(status, "Succeeded") || strings.Contains(status, "Complete") {
					t.Errorf("the %s ran before its UID was saved: %s", kind, status)
				}
			}
			return s.state.Done()
		})
		wantOutcome(t, s.state, hooks.Succeeded)

		// A second driver takes one step from each old state, and then fails to save.
		s.forget()
		for _, s.state = range history {
			s.step(plan)
			s.Advance(time.Minute)
		}
		if slices.ContainsFunc(s.Writes(), func(write string) bool { return strings.HasPrefix(write, "patch") }) {
			t.Errorf("a stale driver started the %s: %q", kind, s.Writes())
		}
	}
}

func TestACrashAtEveryStepChangesNothing(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Install, append(withRBAC("pre-install,post-install", 0, expiresAtOnce()), object("ConfigMap settings"))...)
	for steps := 0; !s.state.Done() && steps < 1000; steps++ {
		_, _, err := s.machine.Step(t.Context(), plan, s.state)
		must(t, err)
		<-s.After(s.step(plan))
	}
	wantOutcome(t, s.state, hooks.Succeeded)
	s.wantPods("migrate", "migrate")
	s.wantLeft("ConfigMap settings")
}

func TestATimeToLiveOfZeroKeepsTheResult(t *testing.T) {
	for want, behavior := range map[hooks.Outcome]applytest.Behavior{hooks.Succeeded: works, hooks.Failed: exitsWith3} {
		for _, traits := range [][]trait{{helm("pre-install")}, nil} {
			s := newScene(t)
			s.Script("Job", "migrate", behavior)
			plan := planOf(t, hooks.Install, object("Job migrate", append(traits, expiresAtOnce())...))
			s.until(plan, s.saw(hooks.EventWaiting))
			s.step(plan)
			s.Advance(time.Minute)
			s.ends(plan, want)
			s.Advance(time.Minute)
			s.wantLeft()
			s.wantPods("migrate")
		}
	}
}

func TestAHookThatVanishesHasNotSucceeded(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		s := newScene(t)
		plan := planOf(t, hooks.Install, object("Job migrate", helm("pre-install"), helmPolicy("hook-failed")), object("ConfigMap settings"))
		s.until(plan, s.saw(hooks.EventHookStarted))
		must(t, s.Remove(named("Job migrate"), metav1.DeletePropagationBackground))
		if replaced {
			s.put(object("Job migrate"))
		}
		s.Advance(time.Minute)
		s.fails(plan, hooks.ReasonVanished, "Job shop/migrate")
		s.wantLeft()
		wantEqual(t, "the other Job is there", s.live("Job migrate") != nil, replaced)
	}
}

func TestAJobThatItsManifestSuspendsIsLeftForOthersToStart(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Install, object("Job approve", helm("pre-install"), field("spec.suspend", "true")))
	s.until(plan, s.waitsFor(hooks.ReasonHookSuspended))
	s.Advance(time.Minute)
	s.wantPods()
	must(t, s.Edit(named("Job approve"), "operator", field("spec.suspend", "false")))
	s.succeeds(plan)
	s.wantWrites("create Job approve")
}

func TestAPodKeepsItsOwnSchedulingGates(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Test, object("Pod probe", helm("test"), podField("schedulingGates", "[{name: example.com/quota}]")))
	s.until(plan, s.saw(hooks.EventHookStarted))
	gates, _, _ := unstructured.NestedFieldNoCopy(s.live("Pod probe").Object, "spec", "schedulingGates")
	wantEqual(t, "gates", gates, fromYAML("[{name: example.com/quota}]"))
}

func TestAPodThatNeverEndsSucceedsOnlyForArgoCD(t *testing.T) {
	for dialect, want := range map[hooks.Dialect]hooks.Outcome{hooks.Helm: hooks.Failed, hooks.ArgoCD: hooks.Succeeded} {
		newScene(t).ends(planWith(t, hooks.Install, hooks.PlanOptions{Dialect: dialect}, object("Pod server", helm("pre-install"), podField("restartPolicy", "Always"))), want)
	}
}

func TestAGeneratedNameLastsForOneRun(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Upgrade, object("Job "+strings.Repeat("long-", 14), argo("PreSync"), generated()), object("Secret token-", generated()))
	s.succeeds(plan)
	s.state = s.state.Restart()
	s.succeeds(plan)
	if len(s.pods) != 2 || s.pods[0] == s.pods[1] || len(s.pods[0]) > 63 || s.pods[1] != s.state.Hooks[0].Object.Name {
		t.Errorf("Jobs %q, want two names of at most 63 characters", s.pods)
	}
	secrets, err := s.List(t.Context(), hooks.ListOptions{APIVersion: "v1", Kind: "Secret"})
	must(t, err)
	wantEqual(t, "ordinary objects", len(secrets), 1)
}

func TestWhenASupportingHookIsDone(t *testing.T) {
	onHelm := helm("pre-install")
	for name, test := range map[string]struct {
		objects objects
		want    time.Duration
	}{
		"a built-in kind once written":            {objects{object("Deployment hook", onHelm), object("Job job", onHelm)}, time.Second},
		"a kind without a rule once written":      {objects{object("Widget hook", onHelm), object("Job job", onHelm)}, time.Second},
		"a kind with a rule before the next Job":  {objects{object("SealedSecret hook", onHelm), object("Job job", onHelm)}, time.Minute},
		"for Helm at once if no Job follows":      {objects{object("SealedSecret hook", onHelm)}, 0},
		"for Argo CD when healthy, with no Job":   {objects{object("SealedSecret hook", argo("PostSync"))}, time.Minute},
		"after a grace if nothing reports at all": {objects{object("SealedSecret silent", onHelm), object("Job job", onHelm)}, 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.machine.Health = operatorHealth(t)
			s.put(crd("Widget"), crd("SealedSecret"))
			s.Script("Deployment", "hook", hangs)
			s.Script("Widget", "hook", hangs)
			s.Schedule(time.Minute, func() {
				must(t, s.Edit(named("SealedSecret hook"), "controller", field("status.conditions", `[{type: Synced, status: "True"}]`)))
			})
			s.OnChange(func(before, after *unstructured.Unstructured) {
				if before == nil && hooks.RefOf(after) == named("SealedSecret hook") {
					must(t, s.Edit(hooks.RefOf(after), "controller", field("status.conditions", `[{type: Synced, status: Unknown}]`)))
				}
			})
			s.succeeds(planOf(t, hooks.Install, test.objects...))
			s.wantEndedAfter(test.want)
		})
	}
}

func TestASupportingHookThatWentMissingIsBackBeforeTheJobStarts(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Install, withRBAC("pre-install", 1)...)
	s.until(plan, s.waitsFor(hooks.ReasonHookRunning))
	must(t, s.Remove(named("Role migrator"), ""))
	s.forget()
	s.until(plan, s.saw(hooks.EventHookStarted))
	s.wantWrites("apply Role migrator", "patch Job migrate")
}

func TestHealthBeforePostHooks(t *testing.T) {
	for dialect, want := range map[hooks.Dialect]int{hooks.Helm: 1, hooks.ArgoCD: 0} {
		s := newScene(t)
		s.Script("Deployment", "web", hangs)
		s.fails(planWith(t, hooks.Install, hooks.PlanOptions{Dialect: dialect}, object("Deployment web"), object("Job post", helm("post-install"))), hooks.ReasonNotHealthy, "shop/web")
		wantEqual(t, "runs of the hook", strings.Count(fmt.Sprint(s.pods), "post"), want)
	}
}

func TestFailureHooks(t *testing.T) {
	manifests := objects{object("Job migrate", argo("PreSync")), object("Job alert", argo("SyncFail")), object("ConfigMap settings")}
	s := newScene(t)
	s.Script("Job", "migrate", exitsWith3, exitsWith3, works)
	s.Script("Job", "alert", works, exitsWith3)
	plan := planOf(t, hooks.Upgrade, manifests...)
	s.fails(plan, hooks.ReasonHookFailed, "shop/migrate")
	s.wantLeft("Job alert", "Job migrate")

	s.state = s.state.Retry()
	s.fails(plan, hooks.ReasonHookFailed, "shop/migrate")
	wantDiagnosis(t, s.state.Warnings, hooks.ReasonHookFailed, "shop/alert")

	s.state = s.state.Retry()
	s.succeeds(plan)
	s.wantPods("migrate", "alert", "migrate", "alert", "migrate")
}

func TestWhatPassesAGateUnchecked(t *testing.T) {
	for says, manifests := range map[string]objects{
		"no controller has reported": {crd("Widget"), object("Widget silent")},
		"its manifest suspends it":   {object("Deployment paused", field("spec.paused", "true"))},
		"binds only once a pod uses": {
			object("PersistentVolumeClaim data"),
			object("Deployment web", wave(1), podField("volumes", "[{name: data, persistentVolumeClaim: {claimName: data}}]")),
		},
	} {
		s := newScene(t)
		s.Script("PersistentVolumeClaim", "data", hangs)
		s.succeeds(planOf(t, hooks.Install, manifests...))
		wantDiagnosis(t, s.state.Warnings, hooks.ReasonNotChecked, says)
	}
}

func TestAGateWaitsForAPauseUnlessTheManifestAsksForIt(t *testing.T) {
	for _, test := range []struct {
		key, value string
		passes     bool
	}{
		{"autoscaling.keda.sh/paused-replicas", "0", true},
		{"cluster.x-k8s.io/paused", "", true},
		{"strimzi.io/pause-reconciliation", "true", true},
		{"cnpg.io/hibernation", "on", true},
		{"cnpg.io/hibernation", "off", false},
		{"crossplane.io/paused", "false", false},
		{"pause.example.com/team", "shop", false},
	} {
		s := newScene(t)
		s.put(crd("Widget"))
		s.Advance(time.Minute)
		s.put(object("Widget w", field("spec.paused", "true")))
		plan := planOf(t, hooks.Install, object("Widget w", annotated(test.key, test.value)))
		if test.passes {
			s.succeeds(plan)
			wantDiagnosis(t, s.state.Warnings, hooks.ReasonNotChecked, "its manifest suspends it")
		} else {
			s.fails(plan, hooks.ReasonNotHealthy, "Suspended")
		}
	}
}

func TestPrepareDecidesTheWrite(t *testing.T) {
	s := newScene(t)
	s.put(object("ConfigMap same"))
	refusal := &hooks.Diagnosis{Object: named("Secret refused"), Reason: hooks.ReasonNotOwned, Message: "not ours"}
	s.machine.Prepare = func(_ context.Context, desired, live *unstructured.Unstructured) (hooks.Write, error) {
		if desired.GetName() == "refused" {
			return hooks.Write{}, fmt.Errorf("checking: %w", refusal)
		}
		return hooks.Write{Object: changed(desired, field("data.key", "prepared")), Unchanged: live != nil}, nil
	}
	wantEqual(t, "failure", s.fails(planOf(t, hooks.Install, object("ConfigMap same"), object("ConfigMap new"), object("Secret refused", wave(1))), refusal.Reason), *refusal)
	s.wantWrites("apply ConfigMap new")
	wantEqual(t, "data", s.live("ConfigMap new").Object["data"], fromYAML("{key: prepared}"))
}

func TestEventsTellTheWholeRun(t *testing.T) {
	s := newScene(t)
	s.given(planOf(t, hooks.Install, object("ConfigMap old"), object("Secret kept", kept()), object("Deployment web"), object("Job migrate", helm("pre-install"))))
	s.Script("Job", "migrate", takes(time.Minute))
	s.Script("Job", "smoke", exitsWith3)
	s.ends(planWith(t, hooks.Upgrade, hooks.PlanOptions{Prune: objects{object("ConfigMap old"), object("Secret kept")}},
		object("Job migrate", helm("pre-upgrade")), object("Deployment web", field("spec.replicas", "2"), weight(1)), object("Pod smoke", argo("SyncFail"), argoPolicy("HookFailed")),
		object("Job smoke", argo("PostSync"), field("spec.manualSelector", "true"), field("spec.selector", "{matchLabels: {app: smoke}}"),
			field("spec.template.metadata.labels", "{app: smoke}"), argoPolicy("HookFailed")),
	), hooks.Failed)
	var transcript strings.Builder
	for _, event := range s.events {
		fmt.Fprintf(&transcript, "run %d %-7s %s\n", event.Run, event.Phase, event)
	}
	wantGolden(t, "events.txt", transcript.String())
}

func TestOnlyTheThreeRequiredInterfaces(t *testing.T) {
	s := newScene(t)
	s.machine.Getter, s.machine.Deleter = hooks.GetterFunc(s.Get), hooks.DeleterFunc(s.Delete)
	s.machine.Applier = hooks.ApplierFuncs{CreateFunc: s.Create, ApplyFunc: s.Apply, PatchFunc: s.Patch}
	s.Script("Job", "migrate", exitsWith3, works)
	plan := planOf(t, hooks.Upgrade, withRBAC("pre-upgrade", 0)...)
	s.fails(plan, hooks.ReasonHookFailed)

	state, err := s.machine.Run(t.Context(), plan, s.state.Retry(), nil)
	must(t, err)
	wantOutcome(t, state, hooks.Succeeded)
	wantDiagnosis(t, state.Warnings, hooks.ReasonNotChecked, "PersistentVolumeClaim", "not a Lister")
	wantDiagnosis(t, state.Warnings, hooks.ReasonNotChecked, "earlier pods")
	s.wantLeft()
}

func TestABrokenAdapterFailsTheRunByName(t *testing.T) {
	silent := func(context.Context, *unstructured.Unstructured, hooks.CreateOptions) (*unstructured.Unstructured, error) {
		return nil, nil
	}
	for says, applier := range map[string]hooks.ApplierFuncs{"CreateFunc is nil": {}, "no object with a UID": {CreateFunc: silent}} {
		s := newScene(t)
		s.machine.Applier = applier
		s.fails(planOf(t, hooks.Install, object("Job migrate", helm("pre-install"))), hooks.ReasonRequestFailed, "Job shop/migrate", says)
	}
}

func TestRunSavesEachChangeAndStopsWhenItCannot(t *testing.T) {
	plan := planOf(t, hooks.Install, withRBAC("pre-install", 0)...)
	conflict := errors.New("another driver saved first")
	for failAt, interrupted := 1, true; interrupted; failAt++ {
		s := newScene(t)
		s.Script("Job", "migrate", takes(time.Minute))
		saves := 0
		state, err := s.machine.Run(t.Context(), plan, s.state, func(_ context.Context, state hooks.State) error {
			if saves++; saves == failAt {
				return conflict
			}
			s.state = state
			return nil
		})
		if interrupted = err != nil; interrupted && !errors.Is(err, conflict) || saves > 8 {
			t.Fatalf("after %d saves: %v", saves, err)
		}
		wantEqual(t, "the state returned", state, s.state)
		s.succeeds(plan)
		s.wantPods("migrate")
	}
}

func TestRunLeavesAResumableStateWhenItsContextEnds(t *testing.T) {
	s := newScene(t)
	s.Script("Job", "migrate", takes(time.Minute))
	plan := planOf(t, hooks.Install, withRBAC("pre-install", 0)...)
	ctx, cancel := context.WithCancel(t.Context())
	s.Schedule(30*time.Second, cancel)
	var err error
	if s.state, err = s.machine.Run(ctx, plan, s.state, nil); !errors.Is(err, context.Canceled) || s.state.Done() {
		t.Fatalf("got %v and outcome %q", err, s.state.Outcome)
	}
	s.succeeds(plan)
	s.wantPods("migrate")
}
