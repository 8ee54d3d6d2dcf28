package normalize_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/normalize"
)

func normalized(t testing.TB, rules *normalize.Rules, obj *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	result, err := rules.Normalize(t.Context(), obj)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func matters(t testing.TB, rules *normalize.Rules, before, after *unstructured.Unstructured) bool {
	t.Helper()
	answer, err := rules.UpdateMatters(t.Context(), before, after)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestNormalizeDropsWhatItEmptied(t *testing.T) {
	rules := widgetRule(t, `jsonPointers: [/metadata/annotations/a, /list/0, /list/1, /empty/x]`)
	obj := widget(`metadata: {annotations: {a: b}}, list: [0, 1, 2], empty: {}, status: {}`)
	expect(t, "normalized", normalized(t, rules, obj), widget(`list: [2], empty: {}`))
}

func TestKnownTypes(t *testing.T) {
	for _, c := range []struct {
		field, fieldType string
		same             []string
		different        string
	}{
		{"x", "core/Quantity", []string{`1`, `"1"`, `1000m`, `"1.0"`}, `1001m`},
		{"x", "core/Quantity", []string{`1Gi`, `1073741824`, `1024Mi`}, `1G`},
		{"x", "core/Quantity", []string{`0.5`, `500m`, `"5e-1"`}, `"1e999999999"`},
		{"x.cpu", "core/Quantity", []string{`[{cpu: 1k}]`, `[{cpu: 1000}]`}, `[{cpu: lots}]`},
		{"/x/*", "meta/v1/Duration", []string{`{a: 90m}`, `{a: 1h30m0s}`}, `{a: 1h}`},
		{"x", "UnorderedList", []string{`[b, a, a]`, `[a, b, a]`}, `[a, b]`},
		{"x", "OmitEmpty", []string{`null`, `{}`, `[]`, `""`, `{a: {b: []}}`}, `0`},
		{"x", "core/v1/ResourceList", []string{`{cpu: 1}`, `{cpu: 1000m}`}, `{cpu: 2}`},
		{"x", "core/v1/Container", []string{`[{name: a, ports: [{containerPort: 1}]}]`, `[{name: a, ports: [{containerPort: 1, protocol: TCP}]}]`}, `[{name: a}]`},
		{"x", "core/v1/PodSpec", []string{
			`{future: 1, hostNetwork: false, containers: [{name: a, env: [], resources: {limits: {cpu: 1000m}}}]}`,
			`{future: 1, dnsPolicy: ClusterFirst, containers: [{name: a, resources: {limits: {cpu: 1}}}]}`,
		}, `{future: 2, containers: [{name: a, resources: {limits: {cpu: 1}}}]}`},
	} {
		rules := widgetRule(t, fmt.Sprintf(`knownTypeFields: [{field: %q, type: %s}]`, c.field, c.fieldType))
		first := widget("x: " + c.same[0])
		for _, value := range c.same[1:] {
			obj := widget("x: " + value)
			canonical, err := rules.Canonical(obj)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, value, canonical, normalized(t, rules, first))
			expect(t, "twice", normalized(t, rules, canonical), canonical)
			expect(t, "the input", obj, widget("x: "+value))
			expect(t, "an update to "+value, matters(t, rules, first, obj), false)
		}
		expect(t, "an update to "+c.different, matters(t, rules, first, widget("x: "+c.different)), true)
		if other := deployment(); must(rules.Canonical(other)) != other {
			t.Error("an object that no rule selects was copied")
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestUpdateMatters(t *testing.T) {
	rules := widgetRule(t, `jsonPointers: [/replicas, /metadata/annotations/a, /metadata/uid, /metadata/deletionTimestamp],
		jqPathExpressions: ['select(.auto).size', '.list[] | select(.injected)', '.list[] | select(.pinned).image']`)
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{`metadata: {resourceVersion: "1"}`, `metadata: {resourceVersion: "2", generation: 2, managedFields: [{}]}, status: {a: 1}`, false},
		{`replicas: 1`, `replicas: 2`, false},
		{``, `metadata: {annotations: {a: b}}`, false},
		{`auto: true, size: 1`, `auto: true`, false},
		{`list: [{name: a}]`, `list: [{name: proxy, injected: true}, {name: a}]`, false},
		{`list: [{x: 1}]`, `list: [{injected: true}, {x: 1}]`, false},
		{``, `list: [{injected: true}]`, false},
		{`list: [{name: a, pinned: true, image: x}]`, `list: [{name: b, injected: true}, {name: a, pinned: true, image: z}]`, false},
		{`list: [{name: a}, {name: b}, {name: c, injected: true}]`, `list: [{name: b}, {name: a}]`, true},
		{`list: [{injected: true}]`, `list: [{x: 1}]`, true},
		{`size: 1`, `size: 2`, true},
		{`replicas: 1`, `x: null`, true},
		{``, `metadata: {annotations: {a: b, c: d}}`, true},
		{``, `metadata: {finalizers: [a]}`, true},
		{`metadata: {uid: a}`, `metadata: {uid: b}`, true},
		{``, `metadata: {deletionTimestamp: now}`, true},
	} {
		expect(t, c.before+" to "+c.after, matters(t, rules, widget(c.before), widget(c.after)), c.want)
		expect(t, c.after+" to "+c.before, matters(t, rules, widget(c.after), widget(c.before)), c.want)
	}
	expect(t, "status, with the mode none", matters(t, parse(t, "ignoreResourceStatusField: none"), widget(""), widget("status: {}")), true)
	if answer, err := widgetRule(t, "jqPathExpressions: [.a.b]").UpdateMatters(t.Context(), widget("a: 1"), widget("a: 2")); !answer || err == nil {
		t.Errorf("with a failing rule: %v, %v", answer, err)
	}
}

// generator makes content with no empty maps or lists, and pointers that often lead into it.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) value(depth int) string {
	switch n := g.IntN(6); {
	case depth == 0 || n == 0:
		return g.pick(`1`, `9007199254740993`, `"x"`, `1000m`, `true`)
	case n == 1:
		return fmt.Sprintf(`[%s, %s]`, g.value(depth-1), g.value(depth-1))
	}
	return fmt.Sprintf(`{a: %s, %q: %s}`, g.value(depth-1), g.pick("b/c", "~", "0"), g.value(depth-1))
}

func (g generator) pointer(tokens ...string) string {
	pointer := "/spec"
	for range 1 + g.IntN(3) {
		pointer += "/" + g.pick(append(tokens, "a", "a", "b~1c", "~0")...)
	}
	return pointer
}

func TestPlainPointersAgreeWithJSONPatch(t *testing.T) {
	g, removed := generator{rand.New(rand.NewPCG(3, 4))}, 0
	for range 1000 {
		obj, pointer := widget("spec: "+g.value(3)), g.pointer("0", "1", "-1", "2")
		want := obj
		patch := must(jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op": "remove", "path": %q}]`, pointer)))
		if patched, err := patch.Apply(must(json.Marshal(obj.Object))); err == nil {
			want = &unstructured.Unstructured{}
			if err := want.UnmarshalJSON(patched); err != nil {
				t.Fatal(err)
			}
			removed++
		}
		expect(t, fmt.Sprint(pointer, " in ", obj), normalized(t, widgetRule(t, "jsonPointers: ["+pointer+"]"), obj), want)
	}
	if removed < 100 {
		t.Errorf("only %d pointers matched", removed)
	}
}

func TestNormalizingTwiceEqualsOnceAndLeavesTheInput(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 6))}
	for range 500 {
		text := fmt.Sprintf(`jsonPointers: [%q, %q], jqPathExpressions: [%q], knownTypeFields: [{field: %q, type: %s}, {field: %q, type: %s}]`,
			g.pointer("*"), g.pointer("*"), g.pick(".spec.a?.a?", `.spec[]?[]? | select(. == "x")`, ".. | select(. == true)"),
			g.pointer("*"), g.pick("core/Quantity", "UnorderedList"), g.pointer("*"), g.pick("OmitEmpty", "UnorderedList"))
		rules, obj := widgetRule(t, text), widget("spec: "+g.value(4))
		original := obj.DeepCopy()
		once := normalized(t, rules, obj)
		expect(t, text, normalized(t, rules, once), once)
		scribble(once.Object)
		expect(t, "the input", obj, original)
	}
}

func TestUpdateMattersAgreesWithNormalize(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(7, 8))}
	for range 500 {
		rules := widgetRule(t, fmt.Sprintf(`jsonPointers: [%q, %q]`, g.pointer("*"), g.pointer("*")))
		spec := g.value(3)
		before, after := widget("spec: "+spec), widget("spec: "+strings.Replace(spec, g.pick("true", `"x"`, "1000m"), "2", 1))
		want := fmt.Sprint(normalized(t, rules, before)) != fmt.Sprint(normalized(t, rules, after))
		expect(t, fmt.Sprint(before, " to ", after), matters(t, rules, before, after), want)
	}
}

func scribble(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			scribble(child)
		}
		clear(value)
	case []any:
		for _, child := range value {
			scribble(child)
		}
		clear(value)
	}
}
