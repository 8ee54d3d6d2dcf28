package normalize_test

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/normalize"
)

func TestEveryFormatGivesTheSameRule(t *testing.T) {
	const (
		rule       = `{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}`
		fluxRule   = `{paths: [/spec/replicas], target: {kind: Deployment}}`
		splitKey   = `resource.customizations.ignoreDifferences.apps_Deployment`
		app        = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\n"
		configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-cm}\ndata:\n"
		otherThing = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n---\n"
	)
	for _, format := range []struct {
		parse func([]byte) (*normalize.Rules, error)
		texts []string
	}{
		{normalize.Parse, []string{
			"- " + rule, rule, "ignoreDifferences: [" + rule + "]", "  ignoreDifferences:\n  - " + rule, "spec: {ignoreDifferences: [" + rule + "]}",
			app + "spec: {ignoreDifferences: [" + rule + "]}", otherThing + app + "spec: {}\n---\n- " + rule,
			"apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nspec: {template: {spec: {ignoreDifferences: [" + rule + "]}}}",
			"{apiVersion: v1, kind: List, items: [{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {ignoreDifferences: [" + rule + "]}}]}",
			`[{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]`,
			"\ufeff# why\r\n---\r\n- group: apps\r\n  kind: Deployment\r\n  jsonPointers: /spec/replicas\r\n-\r\n",
			"- &base {group: apps, kind: DaemonSet, jsonPointers: [/spec/replicas]}\n- {<<: *base, kind: Deployment}",
		}},
		{normalize.ParseArgoCDConfig, []string{
			otherThing + configMap + "  url: x\n  resource.customizations.health.apps_Deployment: 'hs = {'\n  " + splitKey + ": |\n    jsonPointers:\n    - /spec/replicas\n",
			configMap + "  resource.customizations: |\n    apps/Deployment:\n      health.lua: x\n      ignoreDifferences: |\n        jsonPointers: [/spec/replicas]\n",
			configMap + "  resource.customizations: 'apps/Deployment: {ignoreDifferences: \"jsonPointers: [/spec/template]\"}'\n  " + splitKey + ": 'jsonPointers: [/spec/replicas]'",
			"resource.customizations.ignoreDifferences.all: 'jqPathExpressions: [.spec.replicas]'",
			"configs: {cm: {" + splitKey + ": {jsonPointers: [/spec/replicas]}}}",
		}},
		{normalize.ParseFlux, []string{
			"- " + fluxRule, "ignore: [" + fluxRule + "]", "driftDetection: {mode: enabled, ignore: [" + fluxRule + "]}",
			"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec: {driftDetection: {ignore: [" + fluxRule + "]}}",
			"apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {ignore: [" + fluxRule + "]}",
		}},
	} {
		for _, text := range format.texts {
			rules, err := format.parse([]byte(text))
			if err != nil {
				t.Errorf("%s: %v", text, err)
				continue
			}
			expect(t, text, visited(t, rules, deployment(), nil), "/spec/replicas")
			expect(t, text, visited(t, parse(t, text), deployment(), nil), "/spec/replicas")
			expect(t, "findings for "+text, lint(t, rules), nil)
		}
	}
}

func TestNoRulesIsNoError(t *testing.T) {
	for _, text := range []string{"", "# none yet\n", "[]", "{}", "ignoreDifferences:", "apiVersion: argoproj.io/v1alpha1\nkind: Application"} {
		expect(t, text, visited(t, parse(t, text), deployment(), nil), "")
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"- kind: A\n\tname: b":                               "f:2: this line is indented with a tab",
		"- kind: A\n- jsonPointers: [/a]":                    "f:2: rule 2: the rule has no kind",
		"- kind: [A, B]":                                     `f:1: rule 1: kind must be text, not a list; for several, write "{one,other}"`,
		"- kind: A\n  name: 12":                              "f:2: rule 1 (A): name must be text, not a number; put it in quotes",
		"- kind: '{A,B'":                                     "a { is never closed",
		"- kind: A\n  labelSelector: 'a in'":                 "f:2: rule 1 (A): labelSelector `a in`",
		"- kind: A\n  labelSelector: {matchLabels: {}}":      "as kubectl --selector takes it",
		"- kind: A\n  jqPathExpressions:\n  - /spec/x":       "belongs under jsonPointers",
		"- kind: A\n  jqPathExpressions:\n  - spec.x":        "a path starts with a dot",
		"- kind: A\n  jqPathExpressions:\n  - .a.io/b":       "quote a key",
		"- kind: A\n  jqPathExpressions:\n  - .a[*].b":       "write [] for every item",
		"- kind: A\n  jqPathExpressions:\n  - .[env.A]":      "f:3: rule 1 (A): jq `.[env.A]`: env is not available",
		"- kind: A\n  jsonPointers:\n  - {{ .Values.x }}":    "f:3: this is an unrendered template",
		"- kind: A\n  jqPathExpressions:\n  - .a['b']":       "double quotes",
		"- kind: A\n  jqPathExpressions:\n  - .a[?(@.b==1)]": "this is JSONPath",
		"- group: *\n  kind: A":                              "quote a value that starts with *",
		"- /spec/replicas":                                   "a rule must be a map, not text",
		"- {paths: [/a], target: {kind: '*'}}":               "this is a regular expression",
		"ignoreDiferences: []":                               "write ignoreDiferences as ignoreDifferences",
		"ignoreResourceStatusField: some":                    "must be all, crd or none",
		"{apiVersion: v1, kind: Pod, metadata: {}}":          "found no rules",
		"resource.customizations.ignoreDifferences.a_b_C: x": "must end in .group_Kind",
		"a: b\nresource.customizations.ignoreDifferences.all: |\n  jsonPointers:\n  - /a\n  jqPathExpressions:\n  - .[": "f:6: resource.customizations.ignoreDifferences.all: jq",
	} {
		_, err := normalize.ParseFile("f", []byte(text))
		expectError(t, err, want)
		if failure := new(normalize.RuleError); !errors.As(err, &failure) {
			t.Errorf("%s: the error is a %T", text, err)
		}
	}
	_, err := normalize.Parse([]byte("- paths: [/a]"))
	expectError(t, err, "this is Flux's ignore rules")
	_, err = normalize.New(normalize.Options{Status: "some"})
	expectError(t, err, "status mode")
}

func TestArgoCDConfigOptions(t *testing.T) {
	const customizations = `
resource.customizations.ignoreDifferences.example.com_Widget: "jsonPointers: [/diffs]"
resource.customizations.ignoreResourceUpdates.example.com_Widget: "jsonPointers: [/updates]"
`
	for options, want := range map[string][2]bool{
		"": {false, false},
		"resource.compareoptions: 'ignoreDifferencesOnResourceUpdates: false'": {true, false},
		"resource.ignoreResourceUpdatesEnabled: 'false'":                       {true, true},
	} {
		rules, before := parse(t, customizations+options), widget("diffs: 1, updates: 1")
		expect(t, "in a diff", visited(t, rules, before, nil), "/diffs")
		got := [2]bool{matters(t, rules, before, widget("diffs: 2, updates: 1")), matters(t, rules, before, widget("diffs: 1, updates: 2"))}
		expect(t, options, got, want)
	}

	rules := parse(t, "resource.compareoptions: |\n  ignoreAggregatedRoles: true\n  ignoreResourceStatusField: off\n")
	role := func(fields string) string {
		return visited(t, rules, objectOf("rbac.authorization.k8s.io/v1", "ClusterRole", fields), nil)
	}
	expect(t, "aggregated", role("aggregationRule: {}, rules: []"), "/rules")
	expect(t, "not aggregated", role("rules: []"), "")
	expect(t, "status", rules.IgnoresStatus(deployment()), false)
}

func TestArgoCDChartValues(t *testing.T) {
	const data = `{resource.customizations.ignoreDifferences.all: "jsonPointers: [/x]"}`
	for _, values := range []string{"configs: {cm: " + data + "}", "server: {config: " + data + "}"} {
		expect(t, values, visited(t, parse(t, values), widget("x: 1"), nil), "/x")
		expect(t, "as a dependency", visited(t, parse(t, "argo-cd: {"+values+"}"), widget("x: 1"), nil), "/x")
	}
}

func TestFluxExcludesWholeObjects(t *testing.T) {
	rules := parse(t, `- {paths: [""], target: {kind: Deployment}}`)
	expect(t, "the empty path", visited(t, rules, deployment(), nil), "/spec")
	for _, field := range []string{"labels", "annotations"} {
		optedOut := widget("metadata: {" + field + ": {helm.toolkit.fluxcd.io/driftDetection: disabled}}")
		expect(t, field, visited(t, rules, widget("x: 1"), optedOut), "/x")
	}
}

func TestACopyOfARuleSharesNoMemory(t *testing.T) {
	build := func() *normalize.Rule {
		return &normalize.Rule{
			Kind: "A", JSONPointers: []string{"/a"}, JQPathExpressions: []string{".a"}, ManagedFieldsManagers: []string{"a"},
			KnownTypeFields: []normalize.KnownTypeField{{Field: "a", Type: normalize.TypeQuantity}},
		}
	}
	rule := build()
	copied := rule.DeepCopy()
	clear(rule.JSONPointers)
	clear(rule.JQPathExpressions)
	clear(rule.ManagedFieldsManagers)
	clear(rule.KnownTypeFields)
	expect(t, "the copy", copied, build())
}

func FuzzParseFile(f *testing.F) {
	f.Add(autoscalingRules)
	f.Add(fourRules)
	f.Add("- {paths: [/spec/*/-1], target: {kind: 'Dep.*', labelSelector: a}}")
	f.Add("resource.customizations.knownTypeFields.apps_Deployment: |\n  - {field: spec.template.spec, type: core/v1/PodSpec}")
	f.Add("- {kind: deployments, group: apps/v1, nme: x, jsonPointers: ['.spec[0][\"a/b\"]'], jqPathExpressions: ['.. | select(. + 1 > 2)?']}")
	f.Fuzz(func(t *testing.T, text string) {
		obj := deployment()
		obj.SetAnnotations(map[string]string{normalize.Annotation: text})
		original := obj.DeepCopy()
		rules, err := normalize.ParseFile("f", []byte(text))
		if failure := new(normalize.RuleError); err != nil && !errors.As(err, &failure) {
			t.Fatalf("the error is a %T", err)
		}
		lint(t, rules, obj)
		for _, obj := range []*unstructured.Unstructured{obj, deployment()} {
			if normalized, err := rules.Normalize(t.Context(), obj); err == nil && normalized.GetName() != "web" {
				t.Errorf("the name is lost: %v", normalized)
			}
		}
		expect(t, "the input", obj, original)
	})
}
