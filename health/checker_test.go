package health_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/health/operators"
	"github.com/keelson-sdk/keelson/internal/object"
)

func widgetCRD(t testing.TB) *unstructured.Unstructured {
	t.Helper()
	return parse(t, "apiextensions.k8s.io/v1 CustomResourceDefinition", `spec: {group: example.com, names: {kind: Widget}, versions: [
		{name: v1},
		{name: v2, subresources: {status: {}}},
		{name: v3, subresources: {status: {}}, schema: {openAPIV3Schema: {properties: {status: {default: {}, properties: {phase: {default: Pending}}}}}}}]}`)
}

func TestCRDTellsNoStatusYetFromNever(t *testing.T) {
	base := &health.Checker{}
	table{
		widget: {
			{"no subresource", `spec: {}`, "Healthy NotChecked"},
			{"no subresource, yet a status", `status: {phase: Failed}`, "Degraded Failed"},
		},
		"example.com/v2 Widget": {{"subresource", `spec: {}`, "Progressing NoStatus"}},
		"example.com/v3 Widget": {
			{"the CRD's default", `status: {phase: Pending}`, "Progressing NoStatus"},
			{"a controller's report", `status: {phase: Pending, node: a}`, "Progressing Pending"},
		},
	}.run(t, base.WithCRDs(nil, parse(t, "v1 ConfigMap", `data: {}`), widgetCRD(t)).WithCRDs())

	table{widget: {{"the original is unchanged", `spec: {}`, "Progressing NoStatus"}}}.run(t, base)

	ruled := newChecker(t, health.Rule{Kind: "Widget", JQ: `by_condition("Online")`}).WithCRDs(widgetCRD(t))
	table{widget: {{"a rule expects a status", `spec: {}`, "Progressing NoStatus"}}}.run(t, ruled)
}

func TestCRDDefaultsMatchWhateverTheirGoType(t *testing.T) {
	// A plain JSON or YAML decoder gives float64, and a literal in Go gives int.
	for _, zero := range []any{int64(0), float64(0), 0} {
		crd := parse(t, "apiextensions.k8s.io/v1 CustomResourceDefinition", `spec: {group: example.com, names: {kind: Widget}, versions: [
			{name: v1, subresources: {status: {}}, schema: {openAPIV3Schema: {properties: {status: {default: {phase: Active}}}}}}]}`)
		version := object.DefinedVersion(crd, "v1")
		object.Map(version, "schema", "openAPIV3Schema", "properties", "status", "default")["retries"] = zero
		got := new(health.Checker).WithCRDs(crd).Check(parse(t, widget, `status: {phase: Active, retries: 0}`))
		if verdict(got) != "Progressing NoStatus" {
			t.Errorf("with a default of type %T: got %s", zero, got)
		}
	}
}

func TestStorageMigrationsAreJudgedByConvention(t *testing.T) {
	table{"storagemigration.k8s.io/v1alpha1 StorageVersionMigration": {
		{"new", `spec: {}`, "Progressing NoStatus"},
		{"failed", `status: {conditions: [{type: Failed, status: "True"}]}`, "Degraded Failed"},
	}}.run(t, nil)
}

func TestSetTakesItsWorstMember(t *testing.T) {
	var checker *health.Checker
	summary := checker.CheckAll([]*unstructured.Unstructured{
		parse(t, widget, `spec: {}`), widgetCRD(t), nil, parse(t, "v1 Pod", `status: {phase: Failed}`),
	})
	var got []string
	for _, entry := range summary.Unhealthy() {
		got = append(got, entry.Kind+" "+string(entry.Status))
	}
	if diff := cmp.Diff([]string{"Pod Degraded", " Missing", "CustomResourceDefinition Progressing"}, got); diff != "" {
		t.Error(diff)
	}
	if summary.Status != health.Degraded || summary.Objects[0].Kind != "Widget" {
		t.Errorf("got %+v", summary)
	}
	if got := checker.CheckAll(nil).Status; got != health.Healthy {
		t.Errorf("an empty set is %s", got)
	}
}

func TestObjectsBuiltInGo(t *testing.T) {
	var checker health.Checker
	obj := parse(t, widget, `spec: {}`)
	obj.Object["status"] = map[string]any{"conditions": []map[string]string{{"type": "Ready", "status": "True"}}}
	if got := checker.Check(obj); verdict(got) != "Healthy Ready" {
		t.Errorf("typed conditions: got %s", got)
	}
	obj.Object["status"] = make(chan int)
	if got := checker.Check(obj); verdict(got) != "Unknown Unrecognized" {
		t.Errorf("a value that is not JSON: got %s", got)
	}
}

func TestMessagesAreShortInertLines(t *testing.T) {
	var checker health.Checker
	got := checker.Check(parse(t, widget, `status: {phase: "Failed\e[2J", message: "a\nb\e[2J`+strings.Repeat("x", 5000)+`"}`))
	if strings.ContainsAny(got.String(), "\n\x1b") || len(got.Message) > 1100 {
		t.Errorf("got %q", got)
	}
}

func TestRulesCannotQuoteASecret(t *testing.T) {
	secret := parse(t, "v1 Secret", `stringData: {password: correct-horse}`)
	for _, source := range []string{`.stringData.password | degraded`, `.stringData.password`, `error(.stringData.password)`} {
		if got := newChecker(t, health.Rule{Kind: "Secret", JQ: source}).Check(secret); strings.Contains(got.String(), "correct-horse") {
			t.Errorf("%s: got %s", source, got)
		}
	}
}

// FuzzCheck gives each kind a status of any shape. The verdict must be well
// formed and repeatable, and the object unchanged.
func FuzzCheck(f *testing.F) {
	for _, junk := range []string{`null`, `7`, `1.5`, `""`, `"x"`, `[]`, `[null,1,[]]`, `[{}]`, `{"":{"":[{"type":1,"status":{}}]}}`} {
		f.Add(junk)
		for _, name := range []string{"conditions", "phase", "observedGeneration", "containerStatuses", "parents", "scale", "health", "replicas", "error", ""} {
			f.Add(`{"observedGeneration":1,"` + name + `":` + junk + `}`)
		}
	}
	kinds := []string{
		widget, "example.com/v1 Backup", "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "v1 Pod", "batch/v1 Job",
		"batch/v1 CronJob", "autoscaling/v2 HorizontalPodAutoscaler", "apiextensions.k8s.io/v1 CustomResourceDefinition",
		"argoproj.io/v1alpha1 Rollout", "gateway.networking.k8s.io/v1 HTTPRoute", "opentelemetry.io/v1beta1 OpenTelemetryCollector",
	}
	checker := newChecker(f, operators.Rules()...)
	f.Fuzz(func(t *testing.T, text string) {
		var junk any
		if json.Unmarshal([]byte(text), &junk) != nil {
			return
		}
		for _, kind := range kinds {
			obj := parse(t, kind, `metadata: {generation: 1}`)
			obj.Object["spec"], obj.Object["status"] = junk, junk
			before := obj.DeepCopy()
			got := checker.WithCRDs(obj).Check(obj)
			if got.Status == "" || got.Reason == "" || got != checker.Check(obj) || !cmp.Equal(before, obj) {
				t.Fatalf("%s with %s: got %+v", kind, text, got)
			}
		}
	})
}
