package diff_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/keelson-sdk/keelson/diff"
)

type fixedClock struct{ now time.Time }

func (c *fixedClock) Now() time.Time { return c.now }

func wantCalls(t *testing.T, server *counted, want int64) {
	t.Helper()
	if got := server.calls.Swap(0); got != want {
		t.Errorf("%d dry runs, want %d", got, want)
	}
}

func TestVerdictIsCachedByWhatMatters(t *testing.T) {
	live := applied(t, "keelson", parse(t, web), nil)
	live = updated(t, "controller", live, "0", "metadata", "annotations", "revision")
	server, clock := holding(&live), &fixedClock{}
	differ := diff.New(diff.Options{DryRunner: server, Clock: clock, Ignore: rules(t, `[{kind: Deployment, jsonPointers: [/spec/replicas]}]`)})
	desired := edited(t, web, "web:1", "web:2")
	for i := range 5 {
		result := mustDiff(t, differ, desired, live)
		if wantChanges(t, result, "change "+container+".image web:1 -> web:2"); result.Cached != (i > 0) || result.Step != diff.StepDryRun {
			t.Errorf("pass %d: by %s, cached %v", i, result.Step, result.Cached)
		}
		if i > 0 && result.Ignored[0].Old != int64(i+2) {
			t.Errorf("pass %d: %+v", i, result.Ignored)
		}
		live = updated(t, "hpa", live, int64(i+3), "spec", "replicas")
		live = updated(t, "controller", live, int64(i), "status", "replicas")
		live = updated(t, "controller", live, strconv.Itoa(i), "metadata", "annotations", "revision")
		live.SetResourceVersion(strconv.Itoa(i))
	}
	wantCalls(t, server, 1)

	clock.now = clock.now.Add(time.Hour)
	mustDiff(t, differ, desired, live)
	wantCalls(t, server, 1)

	live = updated(t, "someone", live, "other", "metadata", "labels", "app")
	if result := mustDiff(t, differ, desired, live); len(result.Changes) != 2 {
		t.Error(summary(result))
	}
	wantCalls(t, server, 1)
}

func TestNewCoOwnerChangesTheVerdict(t *testing.T) {
	const config = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: a, b: b}}`
	live := applied(t, "keelson", parse(t, config), nil)
	differ, desired := diff.New(diff.Options{DryRunner: holding(&live)}), edited(t, config, ", b: b", "")
	wantChanges(t, mustDiff(t, differ, desired, live), "remove data.b b -> <nil>")
	live = applied(t, "other", parse(t, config), live)
	wantChanges(t, mustDiff(t, differ, desired, live))
}

func TestCacheKeepsTheVerdictsUsedLast(t *testing.T) {
	var none *object
	server := holding(&none)
	differ := diff.New(diff.Options{DryRunner: server, CacheSize: 2})
	for _, tag := range []string{"a", "b", "a", "c", "a", "b"} {
		mustDiff(t, differ, edited(t, web, "web:1", tag), nil)
	}
	wantCalls(t, server, 4)

	differ = diff.New(diff.Options{DryRunner: server, CacheSize: -1})
	mustDiff(t, differ, parse(t, web), nil)
	mustDiff(t, differ, parse(t, web), nil)
	wantCalls(t, server, 2)
}

func TestResultsShareNothingWithTheCache(t *testing.T) {
	live := applied(t, "keelson", parse(t, web), nil)
	differ, desired := diff.New(diff.Options{DryRunner: holding(&live)}), edited(t, web, "value: b}", "value: b}, {name: C}")
	mustDiff(t, differ, desired, live).Changes[0].New.(map[string]any)["name"] = "spoilt"
	wantChanges(t, mustDiff(t, differ, desired, live), "add "+container+".env[name=C] <nil> -> map[name:C]")
}

func TestDryRunsAreBoundedAndShared(t *testing.T) {
	var running atomic.Int64
	var exceeded atomic.Bool
	release := make(chan struct{})
	server := &counted{DryRunner: diff.DryRunnerFunc(func(_ context.Context, obj *object, _ diff.DryRunOptions) (*object, error) {
		if running.Add(1) > 3 {
			exceeded.Store(true)
		}
		defer running.Add(-1)
		<-release
		return obj, nil
	})}
	differ := diff.New(diff.Options{DryRunner: server, Concurrency: 3})
	var callers sync.WaitGroup
	for i := range 40 {
		desired := edited(t, web, "web:1", "web:"+strconv.Itoa(i%10))
		callers.Add(1)
		go func() {
			defer callers.Done()
			if _, err := differ.Diff(t.Context(), desired, nil); err != nil {
				t.Error(err)
			}
		}()
	}
	for running.Load() < 3 {
		time.Sleep(time.Millisecond)
	}
	close(release)
	callers.Wait()
	if wantCalls(t, server, 10); exceeded.Load() {
		t.Error("more than 3 dry runs at once")
	}
}

func TestOneCallersCancellationIsNotAnothers(t *testing.T) {
	started := make(chan struct{})
	var once sync.Once
	differ := diff.New(diff.Options{DryRunner: diff.DryRunnerFunc(func(ctx context.Context, obj *object, _ diff.DryRunOptions) (*object, error) {
		once.Do(func() { close(started); <-ctx.Done() })
		return obj, ctx.Err()
	})})
	ctx, cancel := context.WithCancel(t.Context())
	desired, first := parse(t, web), make(chan error)
	go func() { _, err := differ.Diff(ctx, desired, nil); first <- err }()
	<-started
	time.AfterFunc(10*time.Millisecond, cancel)
	if mustDiff(t, differ, desired, nil); !errors.Is(<-first, context.Canceled) {
		t.Error("the first caller was not cancelled")
	}
}

func TestOneCallersRightsAreNotAnothers(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	var calls atomic.Int64
	differ := diff.New(diff.Options{DryRunner: diff.DryRunnerFunc(func(_ context.Context, obj *object, _ diff.DryRunOptions) (*object, error) {
		if calls.Add(1) > 1 {
			return obj, nil
		}
		close(started)
		<-release
		return nil, apierrors.NewForbidden(kschema.GroupResource{}, "web", errors.New("cannot patch"))
	})})
	desired, first := parse(t, web), make(chan diff.Result)
	go func() { result, _ := differ.Diff(t.Context(), desired, nil); first <- result }()
	<-started
	time.AfterFunc(10*time.Millisecond, func() { close(release) })
	if second := mustDiff(t, differ, desired, nil); second.Step != diff.StepDryRun || (<-first).Fallback != diff.FallbackForbidden {
		t.Errorf("got %s", asJSON(second))
	}
}

func TestFallbacks(t *testing.T) {
	live, desired := applied(t, "keelson", parse(t, web), nil), edited(t, web, "web:1", "web:2")
	deployments := kschema.GroupResource{Group: "apps", Resource: "deployments"}
	for _, c := range []struct {
		err  error
		want diff.Fallback
	}{
		{apierrors.NewForbidden(deployments, "web", errors.New("cannot patch")), diff.FallbackForbidden},
		{apierrors.NewInternalError(errors.New(`failed calling webhook "a"`)), diff.FallbackWebhook},
		{apierrors.NewBadRequest(`admission webhook "a" does not support dry run`), diff.FallbackWebhook},
		{apierrors.NewNotFound(kschema.GroupResource{Resource: "namespaces"}, "shop"), diff.FallbackNamespaceMissing},
		{&meta.NoKindMatchError{}, diff.FallbackKindMissing},
		{apierrors.NewInternalError(errors.New("request to convert CR to an invalid group/version: a/v0")), diff.FallbackStaleVersion},
		{apierrors.NewForbidden(deployments, "web", errors.New(`admission webhook "a" denied the request`)), ""},
		{apierrors.NewTooManyRequests("slow down", 1), ""},
		{errors.New("connection refused"), ""},
	} {
		result, err := diff.New(diff.Options{DryRunner: failing(c.err)}).Diff(t.Context(), desired, live)
		if c.want == "" && (!errors.Is(err, c.err) || result.Action != diff.ActionUnknown) {
			t.Errorf("%v: got %s, %v", c.err, result, err)
		}
		if c.want != "" && (result.Fallback != c.want || result.Step != diff.StepMerge || len(result.Changes) != 1 || note(result, diff.NoteFallback) == "") {
			t.Errorf("%v: got %s", c.err, asJSON(result))
		}
		if _, err = diff.New(diff.Options{DryRunner: failing(c.err), Strategy: diff.StrategyServer}).Diff(t.Context(), desired, live); !errors.Is(err, c.err) {
			t.Errorf("strategy server: got %v, want %v", err, c.err)
		}
	}
}

func TestOthersWritesSinceLiveAreNoDifference(t *testing.T) {
	stale := applied(t, "keelson", parse(t, web), nil)
	stale = updated(t, "someone", stale, "a", "metadata", "labels", "goes")
	stale.SetResourceVersion("1")
	newer := updated(t, "someone", stale, map[string]any{"app": "web", "comes": "a"}, "metadata", "labels")
	newer = updated(t, "someone", newer, int64(9), "spec", "revisionHistoryLimit")
	newer = applied(t, "injector", parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: sidecar}, {name: web}]}}}}`), newer)
	newer.SetResourceVersion("2")
	differ := diff.New(diff.Options{DryRunner: holding(&newer), Strategy: diff.StrategyServer})
	wantChanges(t, mustDiff(t, differ, parse(t, web), stale))
	wantChanges(t, mustDiff(t, differ, edited(t, web, "web:1", "web:2", "  replicas: 2\n", "", ", {name: B, value: b}", ""), stale),
		"change spec.replicas 2 -> 1", "remove "+container+".env[name=B] map[name:B value:b] -> <nil>", "change "+container+".image web:1 -> web:2")
}

func TestOthersFirstAnnotationBesideOurMarksIsNoDifference(t *testing.T) {
	const config = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: value}}`
	bare := applied(t, "keelson", edited(t, config, "name: a", "name: a, annotations: {keelson.dev/owner: shop/a}"), nil)
	bare.SetResourceVersion("1")
	annotated := updated(t, "other", bare, "x", "metadata", "annotations", "example.com/note")
	annotated.SetResourceVersion("2")
	for read, stored := range map[*object]*object{bare: annotated, annotated: bare} {
		wantChanges(t, mustDiff(t, diff.New(diff.Options{Strategy: diff.StrategyServer, DryRunner: holding(&stored)}), parse(t, config), read))
	}
}

func TestUnansweredTrialIsNoVerdictOnTheManifest(t *testing.T) {
	busy := apierrors.NewServiceUnavailable("busy")
	refusal := apierrors.NewInvalid(kschema.GroupKind{Kind: "Deployment"}, "web", field.ErrorList{field.Forbidden(field.NewPath("spec"), "no")})
	live := applied(t, "keelson", parse(t, web), nil)
	server := diff.DryRunnerFunc(func(_ context.Context, obj *object, _ diff.DryRunOptions) (*object, error) {
		if obj.GetName() == live.GetName() {
			return nil, refusal
		}
		return nil, busy
	})
	_, err := diff.New(diff.Options{DryRunner: server}).Diff(t.Context(), edited(t, web, "replicas: 2", "replicas: 3"), live)
	if !apierrors.IsServiceUnavailable(err) {
		t.Errorf("got %v", err)
	}
}
