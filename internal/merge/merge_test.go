package merge_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

func parse(t *testing.T, text string) (map[string]any, *schema.Kind) {
	t.Helper()
	var content map[string]any
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return content, schema.Builtin((&unstructured.Unstructured{Object: content}).GroupVersionKind())
}

func must(t *testing.T) func(map[string]any, error) map[string]any {
	return func(content map[string]any, err error) map[string]any {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
}

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
  spec: {replicas: 2, template: {spec: {containers: [{name: web, image: "web:1", ports: [{containerPort: 80}]}]}}}}`

func TestApplyAgainChangesNothing(t *testing.T) {
	manifest, kind := parse(t, deployment)
	first := must(t)(merge.Apply(kind, nil, manifest, merge.Write{Manager: "a", Time: time.Unix(1, 0)}))
	second := must(t)(merge.Apply(kind, first, manifest, merge.Write{Manager: "a", Time: time.Unix(9, 0)}))
	if d := cmp.Diff(first, second); d != "" {
		t.Error(d)
	}
	if d := cmp.Diff(merge.FieldsOf(kind, manifest), merge.AppliedFields(merge.Entries(first), "a")); d != "" {
		t.Error(d)
	}
	if got := object.String(first, "spec", "strategy", "rollingUpdate", "maxSurge"); got != "25%" {
		t.Errorf("maxSurge = %q", got)
	}
}

func TestUpdateTakesAFieldAndApplyConflicts(t *testing.T) {
	manifest, kind := parse(t, deployment)
	live := must(t)(merge.Apply(kind, nil, manifest, merge.Write{Manager: "a"}))
	live = must(t)(merge.Update(kind, live, tree.With(live, 5, "spec", "replicas"), merge.Write{Manager: "hpa", Subresource: "scale"}))

	_, err := merge.Apply(kind, live, manifest, merge.Write{Manager: "a"})
	var got merge.Conflicts
	want := merge.Conflicts{{Manager: "hpa", Operation: "Update", APIVersion: "apps/v1", Subresource: "scale", Field: ".spec.replicas"}}
	if !errors.As(err, &got) || !cmp.Equal(got, want) {
		t.Fatalf("got %v", err)
	}
	forced := must(t)(merge.Apply(kind, live, manifest, merge.Write{Manager: "a", Force: true}))
	if entries := merge.Entries(forced); len(entries) != 1 || object.Field(forced, "spec", "replicas") != int64(2) {
		t.Errorf("got %v", forced)
	}
}

func TestStatusIsWrittenOnlyThroughItsSubresource(t *testing.T) {
	manifest, kind := parse(t, deployment)
	manifest = tree.With(manifest, int64(3), "status", "replicas")
	live := must(t)(merge.Apply(kind, nil, manifest, merge.Write{Manager: "a"}))
	if object.Field(live, "status", "replicas") != nil {
		t.Errorf("an apply wrote status: %v", live["status"])
	}
	live = must(t)(merge.Update(kind, live, tree.With(manifest, int64(7), "spec", "replicas"), merge.Write{Manager: "c", Subresource: "status"}))
	if object.Field(live, "status", "replicas") != int64(3) || object.Field(live, "spec", "replicas") != int64(2) {
		t.Errorf("got %v", live)
	}
}

func TestTakeOverLetsAnApplyRemoveFields(t *testing.T) {
	old, kind := parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: "1", b: "2"}}`)
	manifest := merge.Prepare(tree.With(old, nil, "stringData", "b"))
	for name, live := range map[string]map[string]any{
		"client-side": must(t)(merge.Update(kind, nil, old, merge.Write{Manager: "kubectl-client-side-apply"})),
		"own create":  must(t)(merge.Update(kind, nil, old, merge.Write{Manager: "us"})),
		"stringData":  must(t)(merge.Apply(kind, nil, old, merge.Write{Manager: "us"})),
		"adopted":     must(t)(merge.Apply(kind, nil, old, merge.Write{Manager: "helm"})),
	} {
		takeOver := merge.TakeOver{Manager: "us", Adopt: []string{"helm"}}
		patched := tree.With(live, takeOver.ManagedFields(live), "metadata", "managedFields")
		live = must(t)(merge.Update(kind, live, patched, merge.Write{Manager: "us"}))
		live = must(t)(merge.Apply(kind, live, manifest, merge.Write{Manager: "us"}))
		if d := cmp.Diff(map[string]any{"a": "MQ=="}, live["data"]); d != "" {
			t.Errorf("%s: %s", name, d)
		}
		if again := takeOver.ManagedFields(live); again != nil {
			t.Errorf("%s: still to take over: %v", name, again)
		}
	}
}

func TestTakeOverRewritesUnservedVersions(t *testing.T) {
	live, _ := parse(t, `{apiVersion: x.io/v2, kind: X, metadata: {managedFields: [
	  {manager: c, operation: Update, apiVersion: x.io/v1, fieldsV1: {"f:a": {}}},
	  {manager: c, operation: Update, apiVersion: x.io/v2, fieldsV1: {"f:b": {}}}]}}`)
	got, _ := merge.TakeOver{Manager: "us", Unserved: func(string) bool { return true }}.Entries(live)
	want := []merge.Entry{{Manager: "c", Operation: "Update", APIVersion: "x.io/v2", Fields: merge.Fields{"f:a": merge.Fields{}, "f:b": merge.Fields{}}}}
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}
