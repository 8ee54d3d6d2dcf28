package applytest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

func TestObjectsBecomeHealthy(t *testing.T) {
	for _, obj := range []*unstructured.Unstructured{
		deployment(),
		edited(deployment(), "StatefulSet", "kind"),
		edited(deployment(), "DaemonSet", "kind"),
		edited(deployment(), "ReplicaSet", "kind"),
		job("", ""),
		widget(),
		parse(`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}`),
		parse(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}}`),
		parse(`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: LoadBalancer}}`),
		parse(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.org}}`),
	} {
		t.Run(obj.GetKind(), func(t *testing.T) {
			c := applytest.New()
			put(t, c, widgetCRD())
			c.Script(obj.GetKind(), "", applytest.Behavior{Takes: time.Minute})
			ref := put(t, c, obj)
			for _, want := range []health.Status{health.Progressing, health.Healthy} {
				c.Advance(30 * time.Second)
				equal(t, "health", judge(c.Object(ref)), want)
			}
		})
	}
}

func TestEachGenerationRollsOutAnew(t *testing.T) {
	c := applytest.New()
	c.Script("Deployment", "web", applytest.Behavior{}, applytest.Behavior{ExitCode: 1})
	ref := put(t, c, deployment())
	c.Advance(time.Minute)
	equal(t, "first", judge(c.Object(ref)), health.Healthy)
	put(t, c, edited(deployment(), 3, "spec.replicas"))
	equal(t, "unobserved", judge(c.Object(ref)), health.Progressing)
	c.Advance(time.Minute)
	equal(t, "second", judge(c.Object(ref)), health.Degraded)
}

func TestAfterStopsAtTheNextChange(t *testing.T) {
	c := applytest.New()
	start := c.Now()
	c.Script("Job", "", applytest.Behavior{Takes: 7 * time.Second})
	put(t, c, job("", ""))
	c.Schedule(time.Minute, func() { put(t, c, configMap("late")) })
	var woken []time.Duration
	for range 4 {
		woken = append(woken, (<-c.After(time.Hour)).Sub(start))
	}
	equal(t, "wake-ups", woken, []time.Duration{0, 7 * time.Second, time.Minute, time.Minute + time.Hour})
}

func TestFaults(t *testing.T) {
	c := applytest.New()
	create := func(name string) error {
		_, err := c.Create(t.Context(), configMap(name), hooks.CreateOptions{})
		return err
	}
	denied := errors.New("denied")
	c.Fail(applytest.Fault{Name: "twice", Times: 2})
	c.Fail(applytest.Fault{Name: "lost", Times: 1, AfterWrite: true})
	stop := c.Fail(applytest.Fault{Verb: applytest.Create, Kind: "ConfigMap", Name: "den*", Err: denied})

	equal(t, "a passing fault", []bool{apierrors.IsServiceUnavailable(create("twice")), create("twice") != nil, create("twice") != nil}, []bool{true, true, false})
	equal(t, "a lost reply", []bool{apierrors.IsServiceUnavailable(create("lost")), apierrors.IsAlreadyExists(create("lost"))}, []bool{true, true})
	equal(t, "a lasting fault", errors.Is(create("denied"), denied), true)
	stop()
	must(t, create("denied"))
	equal(t, "calls", len(c.Calls()), 7)
	equal(t, "writes", c.Writes(), []string{"create ConfigMap default/twice", "create ConfigMap default/denied"})
	c.ResetCalls()
	equal(t, "calls after a reset", len(c.Calls()), 0)
}

func TestBadInputIsAnError(t *testing.T) {
	cyclic := map[string]any{}
	cyclic["self"] = cyclic
	for name, obj := range map[string]*unstructured.Unstructured{
		"nil":               nil,
		"empty":             {},
		"no kind":           edited(configMap("a"), nil, "kind"),
		"no name":           edited(configMap("a"), nil, "metadata.name"),
		"no namespace":      edited(configMap("a"), nil, "metadata.namespace"),
		"bad name":          configMap("A_"),
		"bad label":         edited(configMap("a"), "a b", "metadata.labels.app"),
		"metadata a string": edited(configMap("a"), "text", "metadata"),
		"labels a list":     edited(configMap("a"), []string{"a"}, "metadata.labels"),
		"not JSON":          edited(configMap("a"), func() {}, "data"),
		"cyclic":            edited(configMap("a"), cyclic, "data"),
	} {
		c := applytest.New()
		_, createErr := c.Create(t.Context(), obj, hooks.CreateOptions{})
		if applyErr := c.Put("test", obj); createErr == nil || applyErr == nil || len(c.Objects()) != 2 {
			t.Errorf("%s: Create gave %v and Put gave %v", name, createErr, applyErr)
		}
	}
}

func TestStoredObjectsAreCopies(t *testing.T) {
	c := applytest.New()
	obj := configMap("a")
	ref := put(t, c, obj)
	object.Map(obj.Object, "data")["a"] = "changed"
	object.Map(c.Object(ref).Object, "data")["a"] = "changed"
	equal(t, "data", object.String(c.Object(ref).Object, "data", "a"), "1")
}

func TestWatchFollowsItsSelectorAndEndsWithItsContext(t *testing.T) {
	c := applytest.New()
	ctx, cancel := context.WithCancel(t.Context())
	changes, err := c.Watch(ctx, hooks.WatchOptions{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", LabelSelector: "app=web"})
	must(t, err)
	labelled := edited(configMap("a"), "web", "metadata.labels.app")
	must(t, c.Put("test", configMap("a"), labelled, labelled, edited(labelled, "2", "data.a"), configMap("a")))
	cancel()
	var got []string
	for event := range changes.ResultChan() {
		got = append(got, string(event.Type))
	}
	equal(t, "events", got, []string{"ADDED", "MODIFIED", "DELETED"})
}

func TestObserverCanPlayAnOperator(t *testing.T) {
	c := applytest.New()
	c.OnChange(func(before, after *unstructured.Unstructured) {
		if before == nil && after.GetKind() == "Widget" {
			put(t, c, configMap(after.GetName()))
		}
	})
	must(t, c.Put("test", widgetCRD(), widget()))
	equal(t, "ConfigMaps", len(list(t, c, "ConfigMap")), 1)
}

func TestCostDoesNotGrowWithTheCluster(t *testing.T) {
	allocations := func(size int) float64 {
		c := applytest.New()
		for i := range size {
			put(t, c, edited(job("", ""), fmt.Sprint("other-", i), "metadata.name"))
		}
		c.Advance(time.Minute)
		return testing.AllocsPerRun(10, func() {
			ref := put(t, c, job("", ""))
			c.Advance(time.Minute)
			pods, err := c.List(t.Context(), hooks.ListOptions{APIVersion: "v1", Kind: "Pod", Namespace: "default", LabelSelector: "job-name=migrate"})
			must(t, err)
			equal(t, "pods", len(pods), 1)
			must(t, c.Remove(ref, "Foreground"))
			c.Advance(time.Minute)
		})
	}
	if small, large := allocations(1), allocations(300); large > small*1.1 {
		t.Errorf("one Job's life takes %.0f allocations beside 1 other and %.0f beside 300", small, large)
	}
}

func judge(obj *unstructured.Unstructured) health.Status {
	return new(health.Checker).Check(obj).Status
}

func TestAListByFieldFollowsAnEdit(t *testing.T) {
	c := applytest.New()
	event := parse(`{apiVersion: v1, kind: Event, metadata: {name: pulled, namespace: default}, involvedObject: {name: web}}`)
	put(t, c, event)
	put(t, c, edited(event, "worker", "involvedObject.name"))
	for name, want := range map[string]int{"web": 0, "worker": 1} {
		found, err := c.List(t.Context(), hooks.ListOptions{APIVersion: "v1", Kind: "Event", Namespace: "default", FieldSelector: "involvedObject.name=" + name})
		must(t, err)
		equal(t, "the events of "+name, len(found), want)
	}
}
