package normalize_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/normalize"
)

func TestRulesThatOmitTheirGroupHideTheirFieldsAndNoOthers(t *testing.T) {
	rules := parse(t, autoscalingRules)
	const fields = `metadata: {resourceVersion: "1", ownerReferences: [{}], annotations: {autoscaling.alpha.kubernetes.io/conditions: x, other: x}},
		spec: {replicas: 1, other: 1}, endpoints: [], status: {health: {}, conditions: [{lastTransitionTime: x, type: x}]}`
	for _, c := range [][3]string{
		{"keda.sh/v1alpha1", "ScaledObject", "/status /status/health"},
		{"autoscaling/v2", "HorizontalPodAutoscaler", "/metadata/annotations/autoscaling.alpha.kubernetes.io~1conditions /spec /status"},
		{"apps/v1", "Deployment", "/spec/replicas"},
		{"apps/v1", "ReplicaSet", "/metadata/ownerReferences /spec/replicas"},
		{"discovery.k8s.io/v1", "EndpointSlice", "/endpoints /metadata/resourceVersion"},
		{"argoproj.io/v1alpha1", "Application", "/status/conditions/0/lastTransitionTime"},
		{"apps/v1", "StatefulSet", ""},
		{"example.com/v1", "ReplicaSet", ""},
		{"v1", "Endpoints", ""},
	} {
		expect(t, c[1], visited(t, rules, objectOf(c[0], c[1], fields), nil), c[2])
	}
}

func TestSelection(t *testing.T) {
	const fields = `metadata: {namespace: shop, labels: {app: web}, annotations: {example.com/tier: gold}}, x: 1`
	objects := map[string]*unstructured.Unstructured{
		"core": objectOf("v1", "Service", fields), "knative": objectOf("serving.knative.dev/v1", "Service", fields),
		"job": objectOf("batch/v1", "Job", fields), "other": objectOf("batch/v1beta1", "CronJob", "metadata: {name: db}, x: 1"),
	}
	const argo, flux = "jsonPointers: [/x], ", "paths: [/x], "
	for rule, want := range map[string]string{
		argo + `kind: Service`:                                                            "core",
		argo + `kind: Job`:                                                                "job",
		argo + `kind: Job, group: ""`:                                                     "",
		argo + `kind: Service, group: core`:                                               "core",
		argo + `kind: Service, group: v1`:                                                 "",
		argo + `kind: Service, group: "*"`:                                                "core knative",
		argo + `kind: Service, group: "*.dev"`:                                            "knative",
		argo + `kind: "*"`:                                                                "core",
		argo + `kind: "{Job, CronJob}", group: "b?tch"`:                                   "job other",
		argo + `kind: "[!C]*", group: "{,batch}"`:                                         "core job",
		argo + `kind: "*", group: "*", name: db`:                                          "other",
		argo + `kind: "*", group: batch, namespace: "sh*"`:                                "job",
		argo + `kind: "*", group: batch, labelSelector: app=web`:                          "job",
		argo + `kind: "*", group: batch, labelSelector: "!app"`:                           "other",
		argo + `kind: Job, annotationSelector: example.com/tier=x`:                        "",
		argo + `kind: Job, naem: db`:                                                      "",
		flux:                                                                              "core knative job other",
		flux + `target: {kind: Service}`:                                                  "core knative",
		flux + `target: {kind: Service, group: ""}`:                                       "core knative",
		flux + `target: {kind: "Job|Serv"}`:                                               "job",
		flux + `target: {kind: ".*Job", version: "v1beta."}`:                              "other",
		flux + `target: {annotationSelector: "example.com/tier in (gold)", group: batch}`: "job",
		flux + `taget: {kind: Job}`:                                                       "",
	} {
		rules := parse(t, "- {"+rule+"}")
		var got []string
		for _, name := range []string{"core", "knative", "job", "other"} {
			if visited(t, rules, objects[name], nil) != "" {
				got = append(got, name)
			}
		}
		expect(t, rule, strings.Join(got, " "), want)
	}
}

func TestPointers(t *testing.T) {
	obj := widget(`metadata: {labels: {a: b}}, spec: {"a/b": {"c~": 1}, "~1": 1, "0": 1, none: null, list: [{x: 1}, {z: 1}, {x: 2}]}`)
	for pointer, want := range map[string]string{
		"/spec/a~1b/c~0":  "/spec/a~1b/c~0",
		"/spec/~01":       "/spec/~01",
		"/spec/0":         "/spec/0",
		"/spec/none":      "/spec/none",
		"/spec/list/*/x":  "/spec/list/0/x /spec/list/2/x",
		"/spec/*/c~0":     "/spec/a~1b/c~0",
		"/spec/list/-1/x": "/spec/list/2/x",
		"/spec/list/01":   "/spec/list/1",
		"/metadata":       "/metadata/labels",
		"/*":              "/metadata/labels /spec",
		"/spec/list/-4":   "", "/spec/list/3": "", "/spec/list/-": "", "/spec/none/x": "", "/kind": "", "spec/0": "", "": "",
	} {
		expect(t, pointer, visited(t, widgetRule(t, `jsonPointers: ["`+pointer+`"]`), obj, nil), want)
	}
}

func TestJQFindsASecretsKeyInEitherSpelling(t *testing.T) {
	for _, expression := range []string{`.data.p`, `.stringData.p`, `.data[] | select(. == "eA==")`, `.stringData[] | select(. == "x")`} {
		rules := parse(t, "- {kind: Secret, jqPathExpressions: ['"+expression+"']}")
		for fields, want := range map[string]string{`data: {p: eA==, q: eQ==}`: "/data/p", `stringData: {p: x, q: z}`: "/stringData/p"} {
			secret := objectOf("v1", "Secret", fields)
			expect(t, expression, visited(t, rules, secret, nil), want)
			expect(t, expression+" findings", lint(t, rules, secret), nil)
			expect(t, "the Secret afterwards", secret, objectOf("v1", "Secret", fields))
		}
	}
}

func TestARuleOnSecretDataCoversStringData(t *testing.T) {
	rules := parse(t, `- {kind: Secret, jsonPointers: [/data/a, /stringData/b]}`)
	secret := objectOf("v1", "Secret", `stringData: {a: x, c: x}, data: {b: eA==}`)
	expect(t, "pointers", visited(t, rules, secret, nil), "/data/b /stringData/a")
}

func TestTheOtherSideCounts(t *testing.T) {
	bare := widget(`x: 1, z: 1`)
	marked := widget(`metadata: {labels: {app: web}, annotations: {keelson.dev/ignore-differences: /z}}`)
	rules := widgetRule(t, `labelSelector: app=web, jsonPointers: [/x]`)
	expect(t, "alone", visited(t, rules, bare, nil), "")
	expect(t, "with the other", visited(t, rules, bare, marked), "/x /z")
}

func TestManagersCoverTheirLeavesByKey(t *testing.T) {
	live := widget(`spec: {replicas: 3, options: {}, tags: [a, b], ports: [{port: 53, protocol: UDP, to: 1}, {port: 53, protocol: TCP, to: 2}]},
		metadata: {annotations: {theirs: x, ours: x}, managedFields: [
		{manager: us, fieldsV1: {"f:metadata": {"f:annotations": {"f:ours": {}}}}},
		{manager: them, fieldsV1: {"f:metadata": {"f:annotations": {".": {}, "f:theirs": {}}}, "f:spec": {
			"f:options": {}, "f:tags": {'v:"b"': {}}, "f:ports": {'k:{"port":53,"protocol":"TCP"}': {"f:to": {}}}}}},
		{manager: them, subresource: scale, fieldsV1: {"f:spec": {"f:replicas": {}}}}]}`)
	desired := widget(`metadata: {annotations: {new: x}}, spec: {replicas: 1, options: {new: x}, tags: [b], ports: [{port: 53, to: 9}, {port: 53, protocol: UDP, to: 1}]}`)
	rules := widgetRule(t, `managedFieldsManagers: [them]`)
	expect(t, "live", visited(t, rules, live, desired), "/metadata/annotations/theirs /spec/options /spec/ports/1/to /spec/replicas /spec/tags/1")
	expect(t, "desired", visited(t, rules, desired, live), "/spec/ports/0/to /spec/replicas /spec/tags/0")
}

func annotated(text string) *unstructured.Unstructured {
	obj := widget(`a: 1, b: 1, c: 1`)
	obj.SetAnnotations(map[string]string{normalize.Annotation: text})
	return obj
}

func TestAnnotationWorksWithoutRules(t *testing.T) {
	for _, text := range []string{
		"/a, /b", "/a\n/b\n", `["/a", "/b"]`, "- /a\n- /b", "jsonPointers: [/a]\njqPathExpressions: [.b]",
		`[{"jsonPointers": ["/a", "/b"]}, {"kind": "Other", "jsonPointers": ["/c"]}]`,
	} {
		expect(t, text, visited(t, nil, annotated(text), nil), "/a /b")
	}
}

func TestAFaultyAnnotationIsAnErrorButCanBeMended(t *testing.T) {
	var rules *normalize.Rules
	for _, text := range []string{`jqPathExpressions: [".a["]`, `jqPathExpressions: [".a[]"]`, `jsonPointers: [/a`} {
		faulty, mended := annotated(text), annotated("/a")
		_, err := rules.Ignored(t.Context(), faulty)
		expectError(t, err, "Widget web", normalize.Annotation)
		expect(t, "pointers", visited(t, rules, faulty, mended), "/a")
		_, _, err = rules.Protect(t.Context(), faulty, mended, "us")
		expectError(t, err, "Widget web", normalize.Annotation)
		if _, _, err := rules.Protect(t.Context(), mended, faulty, "us"); err != nil {
			t.Error(err)
		}
	}
}

func TestJQErrorsNameTheRuleAndTheObject(t *testing.T) {
	rules, err := normalize.ParseAny("rules.yaml", []byte("- kind: Widget\n  jqPathExpressions:\n  - .x\n  - .x.deeper"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = rules.Normalize(t.Context(), widget(`x: 1`))
	expectError(t, err, "rules.yaml:4: rule 1 (Widget) on Widget web: jq `.x.deeper`")

	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := rules.Ignored(stopped, widget(`x: 1`)); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want the context's", err)
	}
}

func TestStatusModes(t *testing.T) {
	objects := []*unstructured.Unstructured{
		objectOf("apps/v1", "Deployment", ""), objectOf("networking.k8s.io/v1", "Ingress", ""),
		objectOf("gateway.networking.k8s.io/v1", "Gateway", ""), objectOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", ""),
	}
	for mode, want := range map[string][]bool{
		`""`: {true, true, true, true}, "all": {true, true, true, true}, "crd": {false, false, true, true},
		"none": {false, false, false, false}, "off": {false, false, false, false},
	} {
		rules := normalize.Merge(nil, parse(t, "ignoreResourceStatusField: "+mode), parse(t, autoscalingRules))
		var got []bool
		for _, obj := range objects {
			got = append(got, rules.IgnoresStatus(obj))
		}
		expect(t, mode, got, want)
	}
}

func TestObjectsBuiltInGo(t *testing.T) {
	obj := widget("")
	obj.Object["spec"] = map[string]any{"port": 80, "env": map[string]string{"a": "1", "b": "2"}, "args": []string{"x", "y"}}
	rules := widgetRule(t, `jsonPointers: [/spec/env/a], jqPathExpressions: [".spec | select(.port == 80) | .args[0]"]`)
	got, err := rules.Normalize(t.Context(), obj)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "normalized", got, widget(`spec: {port: 80, env: {b: "2"}, args: ["y"]}`))
}

const fourRules = `
- {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}
- {group: "*", kind: "{Service,Ingress}", labelSelector: app=web, jsonPointers: [/metadata/annotations/*]}
- {group: apps, kind: "*", jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "proxy") | .image']}
- {group: "*", kind: "*", jqPathExpressions: ['.spec.template.spec.containers[].env[] | select(.name | startswith("OTEL_"))']}
`

func deployment() *unstructured.Unstructured {
	return objectOf("apps/v1", "Deployment", `spec: {replicas: 3, template: {spec: {containers: [{name: web, image: web, env: [{name: A}]}, {name: log}]}}}`)
}

func TestMatchingHardlyAllocates(t *testing.T) {
	withoutJQ, _, _ := strings.Cut(fourRules, `- {group: apps, kind: "*", jq`)
	// gojq allocates its stacks anew for each run.
	for text, most := range map[string]float64{withoutJQ: 2, fourRules: 100} {
		rules, obj, ctx := parse(t, text), deployment(), t.Context()
		visits := 0
		allocations := testing.AllocsPerRun(20, func() {
			_ = rules.VisitIgnored(ctx, obj, obj, func(string, string) bool { visits++; return true })
			_, _ = rules.Canonical(obj)
		})
		if allocations > most || visits == 0 {
			t.Errorf("%v allocations for %d visits, want at most %v", allocations, visits, most)
		}
	}
}

func TestVisitingStopsOnRequest(t *testing.T) {
	visits := 0
	rules := widgetRule(t, `jsonPointers: ["/*"], jqPathExpressions: [.a.fails]`)
	err := rules.VisitIgnored(t.Context(), widget(`a: 1, b: 1`), nil, func(string, string) bool { visits++; return false })
	if err != nil || visits != 1 {
		t.Errorf("%d visits, error %v", visits, err)
	}
}

func TestConcurrentUse(t *testing.T) {
	rules := parse(t, fourRules+`- {kind: Deployment, jqPathExpressions: ['.. | select(.name? | IN("log"))', 'select(del(.x).kind).x']}`)
	obj := deployment()
	var all sync.WaitGroup
	for range 8 {
		all.Add(1)
		go func() {
			defer all.Done()
			if fields, err := rules.Ignored(t.Context(), obj); err != nil || len(fields) != 2 {
				t.Errorf("Ignored = %v, %v", fields, err)
			}
		}()
	}
	all.Wait()
}

func BenchmarkVisitIgnored(b *testing.B) {
	rules, obj := parse(b, fourRules), deployment()
	for b.Loop() {
		_ = rules.VisitIgnored(b.Context(), obj, obj, func(string, string) bool { return true })
	}
}
