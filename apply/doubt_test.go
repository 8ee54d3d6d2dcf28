package apply_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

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

func TestDoubtAboutAClaimPrunesNothingEarly(t *testing.T) {
	w := newWorld(t)
	mounting := func(name string) apply.Release {
		manifest := strings.Replace(web("app:1", 1), "containers:", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers:", 1)
		return pruning(w.release(strings.ReplaceAll(manifest, "web", name)))
	}
	w.must(w.Put("admin", parse(inNamespace("shop", strings.Replace(claim("data"), "ReadWriteOnce", "ReadWriteMany", 1)))...))
	w.sync(mounting("old"))
	fault := applytest.Fault{Verb: applytest.Get, Kind: "PersistentVolumeClaim", Err: apierrors.NewUnauthorized("expired"), Times: 2}
	w.wantStepToStop(mounting("new"), fault)
	w.Fail(fault)
	w.sync(mounting("new"))
	w.wantList("writes", w.objectWrites(), "apply Deployment shop/new", "delete Deployment shop/old")
}

func TestDoubtAboutAPruneIsNotPlannedOn(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("b", "1", keep)))
	release := pruning(w.release(config("a", "1")))
	w.sync(release)
	for _, answer := range []error{apierrors.NewUnauthorized("expired"), apierrors.NewServiceUnavailable("busy")} {
		fault := applytest.Fault{Verb: applytest.Get, Name: "b", Err: answer, Times: 3}
		w.wantStepToStop(release, fault)
		w.Fail(fault)
		if report := w.sync(release); !report.UpToDate {
			t.Errorf("after %q the report is %s, with the writes %v", answer, report, w.Writes())
		}
	}
}

func TestDoubtAboutACRDIsNoMissingController(t *testing.T) {
	w := newWorld(t)
	w.must(w.Put("admin", parse(widgetCRD("v1"))...))
	w.Fail(applytest.Fault{Kind: "CustomResourceDefinition", Times: 2})
	if report := w.sync(w.release(widget("v1", "a"))); len(report.Warnings) > 0 {
		t.Errorf("the warnings are %v", report.Warnings)
	}
}

func TestAdoptionSaysThatHelmsRecordsWentUnread(t *testing.T) {
	w := newWorld(t)
	w.must(w.Put("helm", parse(inNamespace("shop", config("a", "1")))...))
	release := w.release(config("a", "1"))
	release.Policy.Adopt = true
	w.Fail(applytest.Fault{Verb: applytest.List, Kind: "Secret", Err: gatewayPage(502)})
	if report := w.sync(release); !strings.Contains(fmt.Sprint(report.Warnings), "HTTP 502") {
		t.Errorf("the warnings are %v", report.Warnings)
	}
}

func TestDiagnosesSayThatPodsWentUnread(t *testing.T) {
	w := newWorld(t)
	w.Script("Deployment", "web", applytest.Behavior{Stuck: applytest.CrashLoops})
	w.Script("Job", "check", applytest.Behavior{ExitCode: 1, Takes: time.Minute})
	w.Schedule(30*time.Second, func() { w.Fail(applytest.Fault{Verb: applytest.List, Kind: "Pod", Err: gatewayPage(502)}) })
	release := w.release(web("app:1", 1), job("check", "app:1", helmHook("post-install")))
	release.NoWait = true
	_, err := w.try(release)
	w.wantReason(err, hooks.ReasonHookFailed, "its pods could not be read", "HTTP 502")
	report, err := w.engine.Status(t.Context(), release)
	if err != nil || !strings.Contains(fmt.Sprint(report.Unhealthy), "its pods could not be read") {
		t.Errorf("the status gave %v and %v", report.Unhealthy, err)
	}
}

func TestRollbackAfterAFailureOutlastsABrokenConnection(t *testing.T) {
	w := newWorld(t)
	good, bad := w.release(config("a", "1")), w.release(config("a", "2"), job("check", "app:1", helmHook("post-upgrade")))
	good.History = apply.HistoryPolicy{Keep: 2, RollbackOnFailure: true}
	bad.History = good.History
	w.sync(good)
	w.Script("Job", "check", applytest.Behavior{ExitCode: 1})
	var once sync.Once
	bad.OnEvent = func(event hooks.Event) {
		if event.Type == hooks.EventRunEnded {
			once.Do(func() {
				w.Fail(applytest.Fault{Verb: applytest.Get, Name: recordName, Err: io.ErrUnexpectedEOF, Times: 2})
			})
		}
	}
	if _, err := w.try(bad); errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the sync gave %v", err)
	}
	w.wantField(coreRef("ConfigMap", "a"), "1", "data", "value")
}

func TestUnansweredAPIServiceRepeatsNoHook(t *testing.T) {
	w := newWorld(t)
	w.must(w.Put("admin", parse(widgetCRD("v1"))...))
	service := document("apiregistration.k8s.io/v1", "APIService", "v1.example.com", "spec: {group: example.com, version: v1}", nil)
	release := w.release(service, widget("v1", "a"), job("notify", "app:1", helmHook("post-install,post-upgrade")))
	release.NoWait = true
	w.sync(release)
	w.Fail(applytest.Fault{Verb: applytest.Map, Kind: "Widget", Times: 1})
	w.sync(release)
	w.wantList("hooks", w.started)
}

func TestBusyAPIServiceDoesNotBlockTheSyncThatMendsIt(t *testing.T) {
	w := newWorld(t)
	w.must(w.Put("admin", parse(widgetCRD("v1"))...))
	service := document("apiregistration.k8s.io/v1", "APIService", "v1.example.com", "spec: {group: example.com, version: v1}", nil)
	release := w.release(service, web("app:2", 1), widget("v1", "a"))
	release.NoWait = true
	w.Fail(applytest.Fault{Verb: applytest.DryRun, Kind: "Widget", Err: apierrors.NewServiceUnavailable("its storage is down")})
	if report := w.sync(release); report.Outcome != hooks.Succeeded {
		t.Errorf("the report is %s", report)
	}
}
