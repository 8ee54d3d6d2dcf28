package hooks_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func TestEveryWaitHasADeadlineAndACause(t *testing.T) {
	pre := helm("pre-install")
	noImage, noNode := applytest.Behavior{Stuck: applytest.ImagePullFails}, applytest.Behavior{Stuck: applytest.Unschedulable}
	for name, test := range map[string]struct {
		obj      *unstructured.Unstructured
		behavior applytest.Behavior
		timeouts hooks.Timeouts
		want     hooks.Reason
		after    time.Duration
	}{
		"a hook":                    {object("Job x", pre), hangs, hooks.Timeouts{}, hooks.ReasonHookRunning, 5 * time.Minute},
		"a hook, by option":         {object("Job x", pre), hangs, hooks.Timeouts{Hook: time.Minute}, hooks.ReasonHookRunning, time.Minute},
		"a hook, by annotation":     {object("Job x", pre, hookTimeout("7m")), hangs, hooks.Timeouts{Hook: time.Minute}, hooks.ReasonHookRunning, 7 * time.Minute},
		"the operation":             {object("Job x", pre), noImage, hooks.Timeouts{Operation: time.Minute}, hooks.ReasonImagePull, time.Minute},
		"health":                    {object("Deployment x"), hangs, hooks.Timeouts{}, hooks.ReasonNotHealthy, 5 * time.Minute},
		"health, by option":         {object("Deployment x"), hangs, hooks.Timeouts{Health: time.Minute}, hooks.ReasonNotHealthy, time.Minute},
		"a Pod that fits no node":   {object("Pod x", pre), noNode, hooks.Timeouts{Hook: time.Minute}, hooks.ReasonUnschedulable, time.Minute},
		"a Job without its account": {object("Job x", pre, runsAs("nobody")), works, hooks.Timeouts{Hook: time.Minute}, hooks.ReasonPodNotCreated, time.Minute},
		"a crashing container":      {object("Pod x", pre, podField("restartPolicy", "Always")), exitsWith3, hooks.Timeouts{Hook: time.Minute}, hooks.ReasonContainerBlocked, time.Minute},
		"an unknown kind":           {object("Widget x"), works, hooks.Timeouts{Health: time.Minute}, hooks.ReasonKindNotServed, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.machine.Timeouts = test.timeouts
			s.Script(test.obj.GetKind(), "x", test.behavior)
			plan := planOf(t, hooks.Install, test.obj)
			s.until(plan, s.waitsFor(test.want))
			s.until(plan, func() bool { return s.Now().Sub(s.state.StartedAt.Time) > 10*time.Second })
			s.ResetCalls()
			why := s.fails(plan, test.want, "shop/x: timed out")
			s.wantEndedAfter(test.after)
			s.wantWrites()
			if why.Remedy == "" || why.Since.IsZero() || why.Deadline.After(s.Now()) {
				t.Errorf("incomplete diagnosis %#v", why)
			}
		})
	}
}

func TestAHookThatMoreTimeWouldNotHelpSaysWhy(t *testing.T) {
	s := newScene(t)
	s.machine.Timeouts.Hook = 20 * time.Second
	s.Script("Job", "x", exitsWith3)
	s.fails(planOf(t, hooks.Install, object("Job x", helm("pre-install"), field("spec.backoffLimit", "100"))), hooks.ReasonHookRunning, "of its pods failed", "backoffLimit")
	s.fails(planOf(t, hooks.Install, object("Pod y", helm("pre-install"), podField("restartPolicy", "Always"))), hooks.ReasonHookRunning, "never ends", "restartPolicy to Never")
}

func TestAPruneHasADeadline(t *testing.T) {
	s := newScene(t)
	s.machine.Timeouts.Deletion = 30 * time.Second
	s.given(planOf(t, hooks.Install, object("Secret old")))
	must(t, s.AddFinalizer(named("Secret old"), "vault", "example.com/revoke"))
	s.fails(planOf(t, hooks.Delete, object("Secret old")), hooks.ReasonFinalizer, "example.com/revoke (set by vault)")
	s.wantEndedAfter(30 * time.Second)
}

func TestAResultReachedWhileNoDriverRanStillCounts(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Install, object("Job migrate", helm("pre-install")), object("Deployment web"))
	for !s.state.Done() {
		s.step(plan)
		s.Advance(time.Hour)
	}
	wantOutcome(t, s.state, hooks.Succeeded)
}

func TestAKindThatIsServedInTimeIsApplied(t *testing.T) {
	s := newScene(t)
	s.Schedule(time.Minute, func() { s.put(crd("Widget")) })
	s.succeeds(planWith(t, hooks.Install, hooks.PlanOptions{NoWait: true}, object("Widget late")))
	s.wantEndedAfter(time.Minute)
}

func TestOnlyPassingErrorsAreRetried(t *testing.T) {
	for name, test := range map[string]struct {
		fault applytest.Fault
		retry hooks.Retry
		calls int
		want  hooks.Reason // empty for success
		after time.Duration
	}{
		"the delay doubles":       {applytest.Fault{Times: 4}, hooks.Retry{MinDelay: 10 * time.Second, MaxDelay: 30 * time.Second}, 5, "", 90 * time.Second},
		"the server sets a delay": {applytest.Fault{Times: 1, Err: apierrors.NewTooManyRequests("slow down", 12)}, hooks.Retry{}, 2, "", 12 * time.Second},
		"a reply is lost":         {applytest.Fault{Times: 1, AfterWrite: true}, hooks.Retry{}, 1, "", 0},
		"the limit is reached":    {applytest.Fault{}, hooks.Retry{Limit: 2}, 3, hooks.ReasonRequestFailed, 0},
		"retries are off":         {applytest.Fault{}, hooks.Retry{Limit: -1}, 1, hooks.ReasonRequestFailed, 0},
		"the deadline is first":   {applytest.Fault{}, hooks.Retry{MinDelay: 4 * time.Minute, MaxDelay: 4 * time.Minute}, 3, hooks.ReasonRequestFailed, 5 * time.Minute},
		"forbidden":               {applytest.Fault{Err: forbidden}, hooks.Retry{}, 1, hooks.ReasonForbidden, 0},
		"refused":                 {applytest.Fault{Err: apierrors.NewBadRequest("no")}, hooks.Retry{}, 1, hooks.ReasonInvalid, 0},
	} {
		for role, traits := range map[string][]trait{"ordinary": nil, "hook": {helm("pre-install")}} {
			t.Run(name+", "+role, func(t *testing.T) {
				s := newScene(t)
				s.machine.Retry, test.fault.Verb = test.retry, applytest.Apply
				s.Fail(test.fault)
				if plan := planOf(t, hooks.Install, object("ConfigMap x", traits...)); test.want == "" {
					s.succeeds(plan)
				} else {
					s.fails(plan, test.want, "ConfigMap shop/x")
				}
				wantEqual(t, "applies", strings.Count(fmt.Sprint(s.Calls()), "apply "), test.calls)
				s.wantEndedAfter(test.after)
				wantEqual(t, "apierrors sees a 403", apierrors.IsForbidden(s.state.Err()), test.want == hooks.ReasonForbidden)
			})
		}
	}
}

func TestALostReplyStartsNoSecondPod(t *testing.T) {
	for _, verb := range []applytest.Verb{applytest.Create, applytest.Patch, applytest.Delete} {
		s := newScene(t)
		s.Fail(applytest.Fault{Verb: verb, Kind: "Job", Times: 1, AfterWrite: true})
		s.succeeds(planOf(t, hooks.Install, withRBAC("pre-install", 0)...))
		s.wantPods("migrate")
		s.wantLeft()
	}
}

func TestFieldConflictsAreForcedUnlessThePolicySaysOtherwise(t *testing.T) {
	s := newScene(t)
	s.put(object("ConfigMap settings", field("data.key", "theirs")))
	plan := planOf(t, hooks.Install, object("ConfigMap settings"))
	s.machine.Policy.FailOnConflict = true
	s.fails(plan, hooks.ReasonFieldConflict, "someone-else", ".data.key")
	s.machine.Policy.FailOnConflict, s.state = false, s.state.Retry()
	s.succeeds(plan)
}

func TestAFailedHookLeavesItsEvidenceBeforeItIsDeleted(t *testing.T) {
	for _, kind := range []string{"Job", "Pod"} {
		s := newScene(t)
		s.Script(kind, "migrate", applytest.Behavior{ExitCode: 3, Logs: "first\n" + strings.Repeat("more\n", 100) + "\x1b[2Jlast\n"})
		plan := planOf(t, hooks.Install, object(kind+" migrate", helm("pre-install"), helmPolicy("hook-failed")))
		s.until(plan, func() bool { return s.state.Failure != nil })
		s.wantLeft(kind + " migrate")
		why := s.fails(plan, hooks.ReasonHookFailed, "container main exited with code 3")
		s.wantLeft()
		wantEqual(t, "exit code", why.ExitCode, 3)
		wantEqual(t, "logs", why.Logs, strings.Repeat("more\n", 19)+`\x1b[2Jlast`)
	}
}

func TestTheOutputLogPolicy(t *testing.T) {
	for _, policy := range []string{"", "hook-succeeded", "hook-failed"} {
		for exitCode, result := range []string{"hook-succeeded", "hook-failed"} {
			s := newScene(t)
			s.Script("Job", "migrate", applytest.Behavior{ExitCode: exitCode, Logs: "printed"})
			s.until(planOf(t, hooks.Install, object("Job migrate", helm("pre-install"), logPolicy(policy))), nil)
			logs := ""
			for _, event := range s.events {
				logs += event.Logs
			}
			wantEqual(t, fmt.Sprintf("logs with policy %q on %s", policy, result), strings.Contains(logs, "printed"), policy == result)
		}
	}
}

func TestSecretValuesAreMasked(t *testing.T) {
	const value = "correct-horse-battery"
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	leak := "saw " + value + " and " + encoded
	pre := helm("pre-install")
	reader := object("Job x", pre, logPolicy("hook-failed,hook-succeeded"), podField("volumes", "[{name: s, secret: {secretName: db}}]"))
	for name, arrange := range map[string]func(*scene) objects{
		"in the refusal of a Secret": func(s *scene) objects {
			s.Fail(applytest.Fault{Verb: applytest.Apply, Err: apierrors.NewBadRequest(leak)})
			return objects{object("Secret db")}
		},
		"in a passing error": func(s *scene) objects {
			s.Fail(applytest.Fault{Verb: applytest.Apply, Times: 1, Err: apierrors.NewServiceUnavailable(leak)})
			return objects{object("Secret db", pre)}
		},
		"in the refusal of another object": func(s *scene) objects {
			s.Fail(applytest.Fault{Verb: applytest.Create, Err: apierrors.NewBadRequest(leak)})
			return objects{object("Secret db", pre), reader}
		},
		"in an error of Prepare": func(s *scene) objects {
			s.machine.Prepare = func(context.Context, *unstructured.Unstructured, *unstructured.Unstructured) (hooks.Write, error) {
				return hooks.Write{}, fmt.Errorf("%s", leak)
			}
			return objects{object("Secret db")}
		},
		"in a health message": func(s *scene) objects {
			s.put(crd("Widget"))
			s.Schedule(time.Second, func() {
				must(s.t, s.Edit(named("Widget x"), "operator", field("status.conditions", `[{type: Stalled, status: "True", message: `+leak+`}]`)))
			})
			return objects{object("Secret db"), object("Widget x")}
		},
		"in the logs of a failed hook": func(s *scene) objects {
			s.Script("Job", "x", applytest.Behavior{ExitCode: 1, Logs: leak})
			return objects{object("Secret db"), object("Job x", pre)}
		},
		"in logs, from a Secret outside the plan": func(s *scene) objects {
			s.put(object("Secret db"))
			s.Script("Job", "x", applytest.Behavior{Logs: leak})
			return objects{reader}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, output := newScene(t), &bytes.Buffer{}
			s.machine.Logger = slog.New(slog.NewTextHandler(output, &slog.HandlerOptions{Level: slog.LevelDebug}))
			plan := planOf(t, hooks.Install, arrange(s)...)
			s.until(plan, func() bool {
				must(t, json.NewEncoder(output).Encode([]any{s.state, s.events, plan}))
				return s.state.Done()
			})
			if text := output.String(); strings.Contains(text, value) || strings.Contains(text, encoded) || !strings.Contains(text, "saw ***") {
				t.Errorf("the value is not masked: %v", s.events)
			}
		})
	}
}
