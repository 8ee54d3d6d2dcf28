package normalize_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/normalize"
)

// lint returns each finding's code and fix.
func lint(t testing.TB, rules *normalize.Rules, objects ...*unstructured.Unstructured) (summaries []string) {
	t.Helper()
	findings, err := rules.Lint(t.Context(), objects)
	if err != nil {
		t.Fatal(err)
	}
	for _, finding := range findings {
		summaries = append(summaries, strings.TrimSpace(fmt.Sprint(finding.Code, " ", finding.Fix)))
	}
	return summaries
}

func TestLintExplainsEachDoubtfulRule(t *testing.T) {
	findings, err := parse(t, autoscalingRules).Lint(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, finding := range findings {
		got = append(got, finding.String())
	}
	expect(t, "findings", got, []string{
		"line 2: rule 1 (ScaledObject): with no group, the rule matches ScaledObject in any group, such as keda.sh (in Argo CD it would match nothing). Write: group: keda.sh",
		"line 2: rule 1 (ScaledObject): `/status/health` adds nothing, since `/status` covers it; remove it",
		"line 3: rule 2 (HorizontalPodAutoscaler): with no group, the rule matches HorizontalPodAutoscaler in any group, such as autoscaling (in Argo CD it would match nothing). Write: group: autoscaling",
		"line 3: rule 2 (HorizontalPodAutoscaler): `/spec` hides all drift in the spec (an edit to the manifest is still applied); name only the fields that others write, as in /spec/replicas",
		"line 4: rule 3 (Deployment): with no group, the rule matches Deployment in any group, such as apps (in Argo CD it would match nothing). Write: group: apps",
		"line 7: rule 6 (Application): with no group, the rule matches Application in any group, such as argoproj.io (in Argo CD it would match nothing). Write: group: argoproj.io",
	})
}

func TestLintOfSelectors(t *testing.T) {
	for selector, want := range map[string]string{
		`group: v1, kind: ConfigMap`:               `group group: ""`,
		`group: core/v1, kind: ConfigMap`:          `group group: ""`,
		`group: apps/v1, kind: Deployment`:         `group group: apps`,
		`group: v1, kind: Deployment`:              `group group: apps`,
		`group: v1alpha1, kind: Widget`:            `group group: "*"`,
		`group: example.com/v1beta2, kind: Widget`: `group group: example.com`,
		`group: "", kind: Deployment`:              `group group: apps`,
		`group: extensions, kind: Ingress`:         `group group: networking.k8s.io`,
		`group: rbac, kind: Role`:                  `group group: rbac.authorization.k8s.io`,
		`group: Apps, kind: "*"`:                   `group group: apps`,
		`group: apps, kind: Service`:               `group group: ""`,
		`kind: Widget`:                             `omitted-group group: "*"`,
		`kind: "*"`:                                `omitted-group group: "*"`,
		`group: apps, kind: deployment`:            `kind kind: Deployment`,
		`group: apps, kind: Deployments`:           `kind kind: Deployment`,
		`group: apps, kind: Deploymnet`:            `kind kind: Deployment`,
		`group: apps, kind: sts`:                   `kind kind: StatefulSet`,
		`group: apps, kind: apps/Deployment`:       `kind kind: Deployment`,
		`group: batch, kind: "Job, CronJob"`:       `kind kind: "{Job,CronJob}"`,
		`group: "*", kind: networkpolicies`:        `kind kind: NetworkPolicy`,
		`group: apps, kind: " Deployment "`:        `kind kind: Deployment`,
		`group: apps, kind: Deployment.`:           `kind kind: Deployment`,
		`group: apps, kind: Ｄeploy`:                `kind`,
		`group: apps, kind: apps.Deployment`:       `kind kind: Deployment`,
		`kind: Service, name: "{{ .name }}"`:       `syntax`,
		`kind: Service, namespace: "${TEAM}"`:      `syntax`,
		`kind: Configmap`:                          `kind kind: ConfigMap`,
		`group: example.com, kind: widget`:         `kind kind: Widget`,
		`kind: Service, namepsace: a`:              `unknown-field namespace:`,
		`Kind: Service`:                            `unknown-field kind:`,
		`kind: Service, comment: a`:                `unknown-field`,
		`kind: Service, kind: Secret`:              `syntax`,

		`kind: Service`: "", `kind: "{Secret,ConfigMap}"`: "", `group: "", kind: "*"`: "", `group: "*", kind: Deployment`: "",
		`group: serving.knative.dev, kind: Service`: "", `group: example.com, kind: Services`: "", `group: events.k8s.io, kind: Event`: "",
		`group: app.k8s.io, kind: Application`: "", `group: apps.kruise.io, kind: StatefulSet`: "",
	} {
		expect(t, selector, strings.Join(lint(t, parse(t, "- {jsonPointers: [/x], "+selector+"}")), "; "), want)
	}
}

func TestLintOfPaths(t *testing.T) {
	for pointer, want := range map[string]string{
		`spec/replicas`:                                "pointer /spec/replicas",
		`.spec.replicas`:                               "pointer /spec/replicas",
		`spec.replicas`:                                "pointer /spec/replicas",
		`/spec.replicas`:                               "pointer /spec/replicas",
		`{.spec.containers[*].image}`:                  "pointer /spec/containers/*/image",
		`$.webhooks[].clientConfig.caBundle`:           "pointer /webhooks/*/clientConfig/caBundle",
		`/spec/containers[0]/image`:                    "pointer /spec/containers/0/image",
		`.data["tls.crt"]`:                             "pointer /data/tls.crt",
		`data/tls.crt`:                                 "pointer /data/tls.crt",
		`-/spec/replicas`:                              "pointer /spec/replicas",
		`/spec/replicas /spec/paused`:                  "pointer",
		`/spec/replicas,/spec/paused`:                  "pointer",
		`/spec/replicas/`:                              "pointer /spec/replicas",
		`/spec/list/-`:                                 "pointer /spec/list/-1",
		`/metadata/annotations/example.com/key`:        "pointer /metadata/annotations/example.com~1key",
		`.metadata.annotations.example.com/key`:        "pointer /metadata/annotations/example.com~1key",
		`/spec/template/metadata/labels/example.com/a`: "pointer /spec/template/metadata/labels/example.com~1a",
		`/metadata/name`:                               "pointer",
		``:                                             "pointer",
		`/spec/*`:                                      "whole-spec",
		`/metadata/annotations/helm.sh~1hook-delete-policy`: "hook-annotation",
		`/metadata/annotations/argocd.argoproj.io~1hook`:    "hook-annotation",
		`/data/tls.crt`: "", `/data/.dockerconfigjson`: "", `/spec/*/x`: "", `/data/spec.yaml`: "",
	} {
		expect(t, pointer, strings.Join(lint(t, widgetRule(t, "jsonPointers: ['"+pointer+"']")), "; "), want)
	}
	for fields, want := range map[string]string{
		`jqPathExpressions: [.spec]`:                                     "whole-spec",
		`jqPathExpressions: ['.metadata.annotations["helm.sh/hook"]']`:   "hook-annotation",
		`jqPathExpressions: [.metadata.labels.a.b]`:                      `pointer .metadata.labels["a.b"]`,
		`jqPathExpressions: ['.a[] | select(.b)'], jsonPointers: [/a]`:   "shadowed",
		`jqPathExpressions: ['.a[] | select(.b)'], jsonPointers: [/a/0]`: "",
		`jsonPointers: [/a, /a]`:                                         "shadowed",
		`jsonPointer: [/a]`:                                              "unknown-field jsonPointers:",
		`jqPathExpression: [.a]`:                                         "unknown-field jqPathExpressions:",
		`managedFieldManagers: [a]`:                                      "unknown-field managedFieldsManagers:",
		`jsonPointers: []`:                                               "empty",
		`knownTypeFields: [{field: a, type: quantity}]`:                  "unknown-type type: core/Quantity",
		`knownTypeFields: [{field: a, type: core/v1/No}]`:                "unknown-type",
	} {
		expect(t, fields, strings.Join(lint(t, widgetRule(t, fields)), "; "), want)
	}
}

func TestLintOffersWorkingJQForAPartialWildcard(t *testing.T) {
	obj := widget(`metadata: {annotations: {foo.io/a: x, foo.io/b: x, fooxio/a: x}}, spec: {pod-sets: [{}, {metadata: {labels: {ab: x, b: x}}}]}`)
	for pointer, want := range map[string]string{
		`/metadata/annotations/foo.io~1*`:      "/metadata/annotations/foo.io~1a /metadata/annotations/foo.io~1b",
		`/metadata/annotations/foo.io/*`:       "/metadata/annotations/foo.io~1a /metadata/annotations/foo.io~1b",
		`/metadata/annotations/*.io~1a`:        "/metadata/annotations/foo.io~1a",
		`/spec/pod-sets/*/metadata/labels/a*`:  "/spec/pod-sets/1/metadata/labels/ab",
		`/spec/pod-sets/-1/metadata/labels/a*`: "/spec/pod-sets/1/metadata/labels/ab",
	} {
		fix, found := strings.CutPrefix(strings.Join(lint(t, widgetRule(t, "jsonPointers: ['"+pointer+"']")), "; "), "pointer ")
		if !found {
			t.Fatalf("%s: findings = %q, want a corrected pointer", pointer, fix)
		}
		fixed := widgetRule(t, fix)
		expect(t, fix, visited(t, fixed, obj, nil), want)
		expect(t, fix+" on a bare object", visited(t, fixed, widget(""), nil), "")
		expect(t, fix+" findings", lint(t, fixed, obj), nil)
	}
	expect(t, "a whole key", lint(t, widgetRule(t, "jsonPointers: [/metadata/labels/*]")), nil)
}

func TestLintOfWholeFiles(t *testing.T) {
	const narrow = "- {group: apps, kind: Deployment, name: web, jsonPointers: [/spec/replicas]}\n"
	for text, want := range map[string]string{
		narrow + `- {group: "*", kind: "*", jsonPointers: [/*/replicas]}`:                                    "shadowed",
		narrow + `- {group: apps, kind: "*", namespace: a, jsonPointers: [/spec/replicas]}`:                  "",
		narrow + `- {group: apps, kind: "*", updatesOnly: true, jsonPointers: [/*/replicas]}`:                "",
		`- {paths: [/x], target: {group: apps/v1, kind: Deployment}}`:                                        "group group: apps",
		`- {paths: [/x], kind: Deployment}`:                                                                  "unknown-field jsonPointers:",
		`resource.customizations.ignoreDifferences.Deployment: "jsonPointers: [/x]"`:                         "omitted-group apps_Deployment",
		`resource.customizations.ignoreDifference.all: "jsonPointers: [/x]"`:                                 "unknown-field ignoreDifferences",
		`resource.compareoptions: "ignoreResourceStatusField: some"`:                                         "syntax ignoreResourceStatusField: all",
		`{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {syncPolicy: {ignoreDifferences: []}}}`: "unknown-field ignoreDifferences:",
	} {
		got := lint(t, parse(t, text))
		expect(t, text, strings.Join(got[:min(len(got), 1)], ""), want)
	}
}

func TestLintAgainstObjects(t *testing.T) {
	objects := []*unstructured.Unstructured{deployment(), widget(`metadata: {namespace: shop, managedFields: [{manager: operator}]}, spec: {selector: {a.io/b: x}, size: 1}`)}
	const d, w = "group: apps, kind: Deployment, ", "group: example.com, kind: Widget, "
	for rule, want := range map[string]string{
		d + `namespace: any, jsonPointers: [/spec/replicas, /status/x]`: "",
		d + `name: wbe, jsonPointers: [/x]`:                             "no-object name: web",
		d + `labelSelector: a, jsonPointers: [/x]`:                      "no-object",
		w + `namespace: shoop, jsonPointers: [/x]`:                      "no-object namespace: shop",
		`group: example.org, kind: Widget, jsonPointers: [/x]`:          "no-object group: example.com",
		`group: example.com, kind: Widgets, jsonPointers: [/x]`:         "kind kind: Widget",
		`kind: Widget, jsonPointers: [/spec/size]`:                      "omitted-group group: example.com",
		`kind: Secret, jsonPointers: [/x]`:                              "no-object",
		d + `jsonPointers: [/spec/replica]`:                             "no-field /spec/replicas",
		d + `jsonPointers: [/spec/template/spec/containers/image]`:      "no-field /spec/template/spec/containers/*/image",
		w + `jsonPointers: [/spec/selector/a.io/b]`:                     "no-field /spec/selector/a.io~1b",
		w + `jqPathExpressions: [.spec.none]`:                           "no-field",
		w + `jqPathExpressions: [".spec.size[]"]`:                       "failure",
		w + `managedFieldsManagers: [operater]`:                         "no-field operator",
		d + `managedFieldsManagers: [anyone]`:                           "",
		w + `knownTypeFields: [{field: spec.no, type: core/Quantity}]`:  "no-field",
	} {
		expect(t, rule, strings.Join(lint(t, parse(t, "- {"+rule+"}"), objects...), "; "), want)
	}
	expect(t, "annotations", lint(t, nil, annotated("spec/x, /a"), annotated("spec/x, /a"), annotated("[")), []string{"pointer /spec/x", "failure"})
}

// Whatever Lint offers for a pointer must itself be a pointer that it accepts.
func FuzzPointer(f *testing.F) {
	for _, seed := range []string{"/spec/*/-1", ".spec.a[0]", "/metadata/annotations/a/b", "/a~1b~0/~", `{.a["b.c"]}`, "0 .", "kind"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pointer string) {
		findingsFor := func(pointer string) []normalize.Finding {
			rules, err := normalize.New(normalize.Options{Rules: []normalize.Rule{{Group: "apps", Kind: "Deployment", JSONPointers: []string{pointer}}}})
			if err != nil {
				t.Fatal(err)
			}
			visited(t, rules, deployment(), nil)
			findings, _ := rules.Lint(t.Context(), nil)
			return findings
		}
		for _, finding := range findingsFor(pointer) {
			if finding.Fix == "" || strings.HasPrefix(finding.Fix, "jqPathExpressions: ") {
				continue
			}
			for _, again := range findingsFor(finding.Fix) {
				if again.Code == normalize.FindingPointer {
					t.Errorf("%q is corrected to %q, but: %s", pointer, finding.Fix, again)
				}
			}
		}
	})
}

func TestLintFindsRulesInTheWrongPlace(t *testing.T) {
	const (
		application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\n"
		set         = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\n"
		release     = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
		config      = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-cm}\n"
	)
	for text, want := range map[string]string{
		application + "spec: {}\nignoreDifferences: [{kind: A}]":           "unknown-field ignoreDifferences:",
		set + "spec: {ignoreDifferences: [{kind: A}]}":                     "unknown-field ignoreDifferences:",
		set + "spec: {template: {spec: {ignoreDiferences: [{kind: A}]}}}":  "unknown-field ignoreDifferences:",
		set + "spec: {templatePatch: 'spec: {ignoreDifferences: []}'}":     "unknown-field ignoreDifferences:",
		release + "spec: {ignore: [{paths: [/a]}]}":                        "unknown-field ignore:",
		release + "spec: {driftDetection: {ignores: [{paths: [/a]}]}}":     "unknown-field ignore:",
		release + "spec: {driftdetection: {ignore: [{paths: [/a]}]}}":      "unknown-field driftDetection:",
		config + "data: {resource.compareOptions: a}":                      "unknown-field resource.compareoptions:",
		config + "data: {resource.customization.ignoreDifferences.all: a}": "unknown-field resource.customizations.ignoreDifferences.all:",

		set + "spec: {ignoreApplicationDifferences: [], template: {spec: {ignoreDifferences: null}}}": "",
		release + "spec: {driftDetection: {mode: enabled}, values: {ignore: a}}":                      "",
		config + "data: {url: a, resource.exclusions: a, resource.customLabels: a}":                   "",
	} {
		expect(t, text, strings.Join(lint(t, parse(t, text)), "; "), want)
	}
}

func TestLintExplainsAnExpressionThatSelectsNoField(t *testing.T) {
	for _, expression := range []string{"del(.x)", ".x | map(.a)", ".metadata | to_entries[]"} {
		findings, err := widgetRule(t, "jqPathExpressions: ['"+expression+"']").Lint(t.Context(), []*unstructured.Unstructured{widget("x: [{a: 1}]")})
		if err != nil || len(findings) != 1 || !strings.Contains(findings[0].Message, "must select fields") {
			t.Errorf("%s: %v, %v", expression, findings, err)
		}
	}
}
