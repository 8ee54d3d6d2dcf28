package apply_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

// stallingCache is up to date until it is stalled.
type stallingCache struct {
	cluster *applytest.Cluster
	stalled map[hooks.Ref]*unstructured.Unstructured
}

func (c *stallingCache) stall() {
	c.stalled = map[hooks.Ref]*unstructured.Unstructured{}
	for _, obj := range c.cluster.Objects() {
		c.stalled[hooks.RefOf(obj)] = obj
	}
}

func (c *stallingCache) Peek(_ context.Context, ref hooks.Ref, label string) (*unstructured.Unstructured, bool) {
	obj := c.stalled[ref].DeepCopy()
	if c.stalled == nil {
		obj = c.cluster.Object(ref)
	}
	if obj == nil || obj.GetLabels()[label] == "" {
		return nil, true
	}
	return obj, true
}

func (c *stallingCache) SharesRights(client hooks.Getter) bool {
	return client == hooks.Getter(c.cluster)
}

func newCachedWorld(t *testing.T) (*world, *stallingCache) {
	w := newWorld(t)
	cache := &stallingCache{cluster: w.Cluster}
	w.engine = apply.New(w.Cluster, apply.Options{Concurrency: 1, Cache: cache})
	return w, cache
}

// stepToRest steps until a step neither asks for another nor has ended a run that succeeded.
func (w *world) stepToRest(release apply.Release) apply.Report {
	w.t.Helper()
	for range 500 {
		report, next, err := w.engine.StepSync(w.t.Context(), release)
		w.must(err)
		if next == 0 && (report.UpToDate || report.Outcome != hooks.Succeeded) {
			return report
		}
		w.Advance(next)
	}
	w.t.Fatal("the release never comes to rest")
	return apply.Report{}
}

// stepCounting takes one step, and returns its requests.
func (w *world) stepCounting(release apply.Release) (report apply.Report, requests []string) {
	w.t.Helper()
	w.ResetCalls()
	report, _, err := w.engine.StepSync(w.t.Context(), release)
	w.must(err)
	for _, call := range w.Calls() {
		requests = append(requests, call.String())
	}
	return report, requests
}

func (w *world) wantIdle(release apply.Release, requests ...string) {
	w.t.Helper()
	report, made := w.stepCounting(release)
	if !report.UpToDate {
		w.t.Errorf("not up to date: %s", report)
	}
	w.wantList("requests", made, requests...)
}

func TestAnIdleStepMakesNoRequestUntilItsTrustRunsOut(t *testing.T) {
	w, _ := newCachedWorld(t)
	w.must(w.Put("someone", parse(widgetCRD("v1"))...))
	w.sync(pruning(w.release(config("kept", "1", keep))))
	expiring := strings.Replace(job("once", "a"), "spec: {", "spec: {ttlSecondsAfterFinished: 1, ", 1)
	release := pruning(w.release(config("a", "1"), web("v1", 1), widget("v1", "w"), expiring, job("hook", "a", helmHook("pre-upgrade"))))
	var err error
	release.Ignore, err = normalize.Parse([]byte(`[{group: example.com, kind: Widget, jsonPointers: [/size]}]`))
	w.must(err)
	w.stepToRest(release)
	w.Advance(time.Minute)
	w.set(hooks.Ref{APIVersion: "example.com/v1", Kind: "Widget", Namespace: "shop", Name: "w"}, "tuner", int64(5), "size")
	w.stepToRest(release)
	for range 3 {
		w.Advance(5 * time.Minute)
		w.wantIdle(release)
	}
	w.set(webRef, "controller", "noise", "metadata", "annotations", "example.com/note")
	w.wantIdle(release)

	w.Advance(time.Hour)
	if _, requests := w.stepCounting(release); len(requests) < 5 {
		t.Errorf("after an hour a step asks only for %v", requests)
	}
	w.wantIdle(release)
}

func TestACallThatOnlyReadsLeavesAnIdleStepFree(t *testing.T) {
	w, _ := newCachedWorld(t)
	release := w.release(config("a", "1"), web("v1", 1))
	w.stepToRest(release)
	for name, call := range map[string]func() error{
		"NextOperation": func() error { _, err := w.engine.NextOperation(t.Context(), release); return err },
		"Preview":       func() error { _, err := w.engine.Preview(t.Context(), release); return err },
		"PreviewDelete": func() error { _, err := w.engine.PreviewDelete(t.Context(), release); return err },
		"Diff":          func() error { _, err := w.engine.Diff(t.Context(), release); return err },
		"Status":        func() error { _, err := w.engine.Status(t.Context(), release); return err },
		"History":       func() error { _, err := w.engine.History(t.Context(), release); return err },
	} {
		w.must(call())
		_, requests := w.stepCounting(release)
		w.wantList("requests of the step after "+name, requests)
	}
}

func TestAWaitForAJobThatRunsWellMakesNoRequest(t *testing.T) {
	w, _ := newCachedWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{Takes: time.Hour})
	release := w.release(config("a", "1"), job("migrate", "a", helmHook("pre-install")))
	for step := range 100 {
		report, requests := w.stepCounting(release)
		if w.Advance(2 * time.Second); step >= 10 && (len(report.Waits) != 1 || len(requests) > 0) {
			t.Fatalf("step %d waits for %v, and asks to %v", step, report.Waits, requests)
		}
	}
}

func TestAWaitForPodsThatAreNotReadyOnlyLooksAtThemNowAndThen(t *testing.T) {
	w, _ := newCachedWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{Stuck: applytest.ImagePullFails})
	release := w.release(config("a", "1"), job("migrate", "a", helmHook("pre-install")))
	for range 40 {
		w.stepCounting(release)
		w.Advance(2 * time.Second)
	}
	silent := 0
	for range 30 {
		report, requests := w.stepCounting(release)
		if w.Advance(2 * time.Second); len(report.Waits) != 1 {
			t.Fatalf("waits: %v", report.Waits)
		}
		for _, request := range requests {
			if !strings.HasPrefix(request, "list ") {
				t.Errorf("a waiting step asks to %s", request)
			}
		}
		if len(requests) == 0 {
			silent++
		}
	}
	if silent < 28 {
		t.Errorf("only %d of 30 steps made no request", silent)
	}
}

func TestAStalledCacheOnlyDelaysARepair(t *testing.T) {
	w, cache := newCachedWorld(t)
	release, ref := w.release(config("a", "1")), coreRef("ConfigMap", "a")
	w.stepToRest(release)
	cache.stall()
	w.set(ref, "hand", "2", "data", "value")
	w.wantIdle(release)
	cache.stalled = nil
	w.stepToRest(release)
	w.wantField(ref, "1", "data", "value")
}

func TestDriftThatOnlyTheCacheShowsCausesNoWrite(t *testing.T) {
	w, cache := newCachedWorld(t)
	release, ref := w.release(config("a", "1")), coreRef("ConfigMap", "a")
	w.stepToRest(release)
	cache.stall()
	cache.stalled[ref].Object["data"] = map[string]any{"value": "2"}
	report, _ := w.stepCounting(release)
	if w.wantList("writes", w.Writes()); !report.UpToDate {
		t.Errorf("report: %s", report)
	}
}

func TestACacheFromBeforeTheEnginesOwnWritesIsNotBelieved(t *testing.T) {
	w, cache := newCachedWorld(t)
	first, second := w.release(config("a", "1")), w.release(config("a", "2"))
	w.stepToRest(first)
	cache.stall()
	for _, deploy := range []func(apply.Release) apply.Report{w.stepToRest, w.sync} {
		deploy(second)
		w.stepToRest(first)
		w.wantField(coreRef("ConfigMap", "a"), "1", "data", "value")
		cache.stall()
	}
}

func TestAHookThatEndedUnseenByTheCacheDoesNotTimeOut(t *testing.T) {
	w, cache := newCachedWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{Takes: time.Minute})
	release := w.release(config("a", "1"), job("migrate", "a", helmHook("pre-install")))
	for range 10 {
		w.stepCounting(release)
		w.Advance(time.Second)
	}
	cache.stall()
	if report := w.stepToRest(release); report.Outcome != hooks.Succeeded {
		t.Errorf("%s: %v", report, report.Failure)
	}
	w.wantList("hooks", w.started, "migrate")
}

func TestARolledBackReleaseMakesNoRequest(t *testing.T) {
	w, _ := newCachedWorld(t)
	w.Script("Job", "check", applytest.Behavior{ExitCode: 1})
	good, bad := w.release(config("a", "1")), w.release(config("a", "2"), job("check", "a", helmHook("post-upgrade")))
	good.History = apply.HistoryPolicy{Keep: 3, RollbackOnFailure: true}
	bad.History = good.History
	w.stepToRest(good)
	w.stepToRest(bad)
	w.stepToRest(bad)
	report, requests := w.stepCounting(bad)
	if w.wantList("requests", requests); report.Rollback == nil || !report.Rollback.UpToDate {
		t.Errorf("report: %+v", report)
	}
}

func TestARecordWithNoLabelIsReadFromTheServer(t *testing.T) {
	w, _ := newCachedWorld(t)
	release := w.release(config("a", "1"))
	w.stepToRest(release)
	w.must(w.Edit(coreRef("Secret", recordName), "hand", func(obj *unstructured.Unstructured) { obj.SetLabels(nil) }))
	w.wantIdle(release, "get Secret shop/"+recordName)
}

// tenantClient may read all, or all but ConfigMaps.
type tenantClient struct {
	*applytest.Cluster
	isBarred bool
}

func (c *tenantClient) Get(ctx context.Context, ref hooks.Ref, opts hooks.GetOptions) (*unstructured.Unstructured, error) {
	if c.isBarred && ref.Kind == "ConfigMap" {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, ref.Name, errors.New("no right"))
	}
	return c.Cluster.Get(ctx, ref, opts)
}

func TestATenantGetsOnlyWhatTheServerHasShownIt(t *testing.T) {
	w, _ := newCachedWorld(t)
	release, tenant, shared := w.release(config("a", "1")), &tenantClient{Cluster: w.Cluster}, w.engine
	w.engine = shared.WithClient(tenant)
	w.stepToRest(release)
	w.wantIdle(release)
	wantForbidden := func(who string, client apply.Client) {
		if report, _, err := shared.WithClient(client).StepSync(t.Context(), release); !strings.Contains(fmt.Sprint(err), "forbidden") {
			t.Errorf("%s gets %s, error %v", who, report, err)
		}
	}
	wantForbidden("another tenant", &tenantClient{Cluster: w.Cluster, isBarred: true})

	w.stepToRest(release)
	w.set(coreRef("ConfigMap", "a"), "hand", "one", "metadata", "annotations", "example.com/note")
	w.wantIdle(release, "get ConfigMap shop/a")
	w.wantIdle(release)

	tenant.isBarred = true
	w.set(coreRef("ConfigMap", "a"), "hand", "two", "metadata", "annotations", "example.com/note")
	wantForbidden("a tenant that has lost the right", tenant)
}

func TestAWaitForAFinalizerMakesNoRequest(t *testing.T) {
	w, _ := newCachedWorld(t)
	w.stepToRest(w.release(config("a", "1"), config("b", "1")))
	w.must(w.AddFinalizer(coreRef("ConfigMap", "b"), "other", "example.com/hold"))
	release := pruning(w.release(config("a", "1")))
	for range 10 {
		w.stepCounting(release)
		w.Advance(time.Second)
	}
	report, requests := w.stepCounting(release)
	if w.wantList("requests", requests); len(report.Waits) != 1 || report.Waits[0].Reason != hooks.ReasonFinalizer {
		t.Errorf("waits: %v", report.Waits)
	}
	w.must(w.RemoveFinalizer(coreRef("ConfigMap", "b"), "example.com/hold"))
	w.stepToRest(release)
	w.wantLeft("a", recordName)
}

func TestAWaitForARolloutStillFindsItsCause(t *testing.T) {
	w, _ := newCachedWorld(t)
	w.Script("Deployment", "web", applytest.Behavior{Stuck: applytest.ImagePullFails})
	release, started := w.release(web("v1", 1)), w.Now()
	release.Policy.FailFast = true
	report := w.stepToRest(release)
	if w.wantReason(report.Failure, hooks.ReasonImagePull); w.Now().Sub(started) > 90*time.Second {
		t.Errorf("failing fast took %s", w.Now().Sub(started))
	}
}

func TestAFunctionIsNeverCalledOnTheCachesWord(t *testing.T) {
	w, cache := newCachedWorld(t)
	calls, answer := 0, hooks.NotYet("waiting for approval", time.Minute)
	release := w.release(config("a", "1"))
	release.Funcs = []hooks.Func{{Name: "approve", Events: []hooks.HookEvent{hooks.PreInstall}, Run: func(context.Context, hooks.FuncCall) error {
		calls++
		return answer
	}}}
	for calls == 0 {
		w.stepCounting(release)
	}
	w.Advance(time.Minute)
	if w.stepCounting(release); calls != 2 {
		t.Fatalf("two due steps made %d calls", calls)
	}

	// Another driver sees the function through, while this one's cache still has it running.
	cache.stall()
	answer = nil
	_, err := apply.New(w.Cluster, apply.Options{}).Sync(t.Context(), release)
	w.must(err)
	before := calls
	w.Advance(time.Minute)
	if report := w.stepToRest(release); !report.UpToDate || calls != before {
		t.Errorf("%s, after %d calls of a function that had succeeded", report, calls-before)
	}
}
