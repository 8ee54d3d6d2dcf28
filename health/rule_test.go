package health_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/health"
)

const widget = "example.com/v1 Widget"

func TestRuleOutputs(t *testing.T) {
	obj := parse(t, widget, `metadata: {generation: 2}, status: {phase: Running, conditions: [
		{type: Online, status: "True", reason: Up, observedGeneration: 2}, {type: Old, status: "True", observedGeneration: 1}, {type: Sound, status: "False", reason: Torn}]}`)
	for _, c := range []struct{ jq, want, message string }{
		{`"Suspended"`, "Suspended Suspended", ""},
		{`{status: "Degraded", reason: "Why", message: "text", final: true}`, "Degraded Why final", "text"},
		{`{status: "Progressing", final: true, finished: true}`, "Progressing InProgress", ""},
		{`null`, "Healthy Up", ""},
		{`empty`, "Healthy Up", ""},
		{`"Healthy", "Degraded", "Progressing"`, "Degraded Failed", ""},
		{`by_condition("Online")`, "Healthy Up", "Online is True"},
		{`by_condition("Sound")`, "Degraded Torn", ""},
		{`by_condition("Absent")`, "Progressing InProgress", "waiting for the Absent condition"},
		{`by_condition("Old")`, "Progressing StaleStatus", ""},
		{`finished`, "Healthy Running finished", ""},
		{`"it broke" | failed`, "Degraded Failed final", "it broke"},
		{`exists`, "Healthy Exists", ""},
		{`"healthy"`, "Unknown RuleError", `status "healthy" is not one of`},
		{`true`, "Unknown RuleError", "where a status"},
		{`{message: "no status"}`, "Unknown RuleError", "is not one of"},
		{`{status: "Healthy", text: "x"}`, "Unknown RuleError", `unknown field "text"`},
		{`.status.phase.name`, "Unknown RuleError", "Widget.example.com"},
		{`if`, "Unknown RuleError", "jq: "},
		{`env.HOME`, "Unknown RuleError", "jq: "},
		{`def f: f; f`, "Unknown RuleError", "stopped"},
	} {
		t.Run(c.jq, func(t *testing.T) {
			got := newChecker(t, health.Rule{Group: "example.com", Kind: "Widget", JQ: c.jq}).Check(obj)
			if verdict(got) != c.want || !strings.Contains(got.Message, c.message) {
				t.Errorf("got %s (%s), want %s (%s)", verdict(got), got.Message, c.want, c.message)
			}
		})
	}
}

func TestLaterRulesOverrideAndMayDecline(t *testing.T) {
	checker := newChecker(t,
		health.Rule{Group: "*.com", Kind: "*", JQ: `{status: "Healthy", reason: "First"}`},
		health.Rule{Kind: "Widget", JQ: `select(.spec.special) | {status: "Healthy", reason: "Second"}`},
		health.Rule{Kind: "Ingress", JQ: `exists`},
		health.Rule{Kind: "Service", JQ: `suspended`},
	)
	table{
		widget: {
			{"later", `spec: {special: true}`, "Healthy Second"},
			{"declined", `spec: {}`, "Healthy First"},
			{"stale", `metadata: {generation: 2}, status: {observedGeneration: 1}`, "Progressing StaleStatus"},
			{"being deleted", `metadata: {deletionTimestamp: "2025-01-01T00:00:00Z"}`, "Progressing Terminating"},
		},
		"networking.k8s.io/v1 Ingress": {{"built-in kind in any group", `status: {}`, "Healthy Exists"}},
		"v1 Service":                   {{"core kind", `spec: {}`, "Suspended Suspended"}},
		"example.dev/v1 Service":       {{"namesake of a core kind", `spec: {}`, "Progressing NoStatus"}},
	}.run(t, checker)

	for kind, want := range map[string]bool{"Gadget.example.com": true, "Gadget.example.dev": false, "Ingress.networking.k8s.io": false} {
		if got := checker.HasRule(schema.ParseGroupKind(kind)); got != want {
			t.Errorf("HasRule(%s) = %t", kind, got)
		}
	}
}

func TestFailingFuncIsUnknown(t *testing.T) {
	for cause, judge := range map[string]func(*unstructured.Unstructured) (health.Result, error){
		"no luck":       func(*unstructured.Unstructured) (health.Result, error) { return health.Result{}, errors.New("no luck") },
		"panic: oh":     func(*unstructured.Unstructured) (health.Result, error) { panic("oh") },
		`"Fine" is not`: func(*unstructured.Unstructured) (health.Result, error) { return health.Result{Status: "Fine"}, nil },
	} {
		got := newChecker(t, health.Rule{Kind: "Widget", Func: judge}).Check(parse(t, widget, `spec: {}`))
		if verdict(got) != "Unknown RuleError" || !strings.Contains(got.Message, cause) {
			t.Errorf("got %s, want the cause %s", got, cause)
		}
	}
}

func TestRuleCompilesUnderConcurrentFirstUse(t *testing.T) {
	checker := newChecker(t, health.Rule{Kind: "Widget", JQ: `by_condition("Online")`})
	obj := parse(t, widget, `status: {conditions: [{type: Online, status: "True"}]}`)
	var group sync.WaitGroup
	for range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			if got := checker.WithCRDs().Check(obj); got.Status != health.Healthy {
				t.Errorf("got %s", got)
			}
		}()
	}
	group.Wait()
}

func TestNewNamesEveryMalformedRule(t *testing.T) {
	_, err := health.New(health.Options{Rules: []health.Rule{{Kind: "A"}, {Kind: "B", JQ: "exists"}, {Group: "apps", JQ: "exists"}}})
	if err == nil || !strings.Contains(err.Error(), "rule 1 (A)") || !strings.Contains(err.Error(), "rule 3") || strings.Contains(err.Error(), "rule 2") {
		t.Errorf("got %v", err)
	}
}

func TestParseRules(t *testing.T) {
	for text, want := range map[string]int{
		"":                                     0,
		"rules:":                               0,
		`{"rules":[{"kind":"A","jq":"null"}]}`: 1,
		"- {kind: A, jq: exists}\n---\nrules:\n- {group: b.io, kind: B, jq: exists}": 2,
	} {
		if rules, err := health.ParseRules([]byte(text)); err != nil || len(rules) != want {
			t.Errorf("%q: got %d rules and %v, want %d", text, len(rules), err, want)
		}
	}
	for text, want := range map[string]string{
		"- [":                                     "line",
		"ignoreDifferences: []":                   "expected a list of rules",
		"- text":                                  "line 1: a rule is a map",
		"- {kind: A, lua: x}":                     `unknown field "lua"`,
		"- {kind: [A], jq: exists}":               "kind must be a string",
		"- {kind: A}":                             "needs either jq",
		"- {kind: A, kind: B, jq: exists}":        "line 1",
		"- {kind: 'A[', jq: exists}":              "not a valid glob",
		"- {group: v1, kind: Pod, jq: exists}":    "leave it out",
		"- {group: apps/v1, kind: A, jq: exists}": `write "apps"`,
		"rules:\n- {kind: A, jq: exists}\n- {kind: B, jq: nonsense}": "line 3: rule for B: jq:",
	} {
		if rules, err := health.ParseRules([]byte(text)); err == nil || rules != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestRuleCanDateAFailureAtThePresentGeneration(t *testing.T) {
	const behind = `metadata: {generation: 2}, status: {observedGeneration: 1, `
	table{"example.com/v1 Kiln": {
		{"failure stands", behind + `state: Cracked}`, "Degraded Cracked"},
		{"plain failure is discounted", behind + `state: Smoking}`, "Progressing StaleStatus"},
		{"success is discounted", behind + `state: Hot}`, "Progressing StaleStatus"},
	}}.run(t, newChecker(t, health.Rule{Group: "example.com", Kind: "Kiln", JQ: `
		state(.status.state; .status.error) as $state
		| if $state.reason == "Smoking" then $state | degraded
		  else despite_stale($state | if .reason == "Hot" then healthy else degraded end)
		  end`}))
}

func TestRuleCanIgnoreAnotherObjectsGeneration(t *testing.T) {
	checker := newChecker(t, health.Rule{Group: "example.com", Kind: "Kiln", JQ: `ignoring_generation(.status.verdict)`})
	for _, c := range []struct {
		name     string
		verdict  any
		deleting bool
		want     health.Reason
	}{
		{"a status alone", "Healthy", false, health.ReasonReady},
		{"a failure", map[string]any{"status": "Degraded"}, false, health.ReasonFailed},
		{"evidence with an old generation of its own", map[string]any{"status": "Healthy", "observedGeneration": 2}, false, health.ReasonStaleStatus},
		{"declined", nil, false, health.ReasonStaleStatus},
		{"being deleted", "Healthy", true, health.ReasonTerminating},
	} {
		metadata := map[string]any{"generation": 3}
		if c.deleting {
			metadata["deletionTimestamp"] = "2025-01-01T00:00:00Z"
		}
		got := checker.Check(&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Kiln", "metadata": metadata,
			"status": map[string]any{"observedGeneration": 1, "verdict": c.verdict},
		}})
		if got.Reason != c.want {
			t.Errorf("%s: got %s, want the reason %s", c.name, got, c.want)
		}
	}
}

func TestTooManyRulesAreRefusedUncompiled(t *testing.T) {
	for name, text := range map[string]string{
		"many":     strings.Repeat("- {kind: Widget, jq: ')'}\n", 6000),
		"long":     strings.Repeat("- {kind: Widget, jq: ')"+strings.Repeat(".a", 15_000)+"'}\n", 60),
		"no rules": strings.Repeat("- 1\n", 6000),
		"no lists": strings.Repeat("---\na: 1\n", 6000),
	} {
		if _, err := health.ParseRules([]byte(text)); err == nil || len(err.Error()) > 200 || !strings.Contains(err.Error(), "too large") {
			t.Errorf("%s: got %.200v, want one error about the size", name, err)
		}
	}
}
