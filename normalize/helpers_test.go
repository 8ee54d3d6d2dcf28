package normalize_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/keelson-sdk/keelson/normalize"
)

func decode(text string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if err := utilyaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		panic(err)
	}
	return obj
}

// objectOf returns an object named web with further top-level fields in YAML's flow style.
func objectOf(apiVersion, kind, fields string) *unstructured.Unstructured {
	obj := decode("---\n{" + fields + "}")
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	if obj.GetName() == "" {
		obj.SetName("web")
	}
	return obj
}

func widget(fields string) *unstructured.Unstructured {
	return objectOf("example.com/v1", "Widget", fields)
}

func parse(t testing.TB, text string) *normalize.Rules {
	t.Helper()
	rules, err := normalize.ParseAny("", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func widgetRule(t testing.TB, fields string) *normalize.Rules {
	t.Helper()
	return parse(t, "- {group: example.com, kind: Widget, "+fields+"}")
}

// visited returns the sorted pointers that VisitIgnored gives, joined by spaces.
func visited(t testing.TB, rules *normalize.Rules, obj, other *unstructured.Unstructured) string {
	t.Helper()
	var pointers []string
	err := rules.VisitIgnored(t.Context(), obj, other, func(pointer, _ string) bool {
		pointers = append(pointers, pointer)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(pointers)
	return strings.Join(slices.Compact(pointers), " ")
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectError(t testing.TB, err error, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if err == nil || !strings.Contains(err.Error(), fragment) {
			t.Errorf("error = %v, want one with %q", err, fragment)
		}
	}
}

// autoscalingRules are typical of what people write: most omit their group.
const autoscalingRules = `ignoreDifferences:
  - {kind: ScaledObject, jsonPointers: [/status, /status/health]}
  - {kind: HorizontalPodAutoscaler, jsonPointers: [/status, /metadata/annotations/autoscaling.alpha.kubernetes.io~1conditions, /spec]}
  - {kind: Deployment, jsonPointers: [/spec/replicas]}
  - {group: apps, kind: ReplicaSet, jsonPointers: [/metadata/ownerReferences, /spec/replicas]}
  - {group: discovery.k8s.io, kind: EndpointSlice, jsonPointers: [/endpoints, /metadata/resourceVersion]}
  - {kind: Application, jqPathExpressions: [".status.conditions[].lastTransitionTime"]}
`
