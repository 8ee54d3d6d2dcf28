package jq_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/keelson-sdk/keelson/internal/jq"
)

func decode(t testing.TB, text string) (value any) {
	t.Helper()
	if err := utiljson.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

const sample = `{"big": 9007199254740993, "port": 80, "a/b": {"c~": 1}, "text": "a-b-c", "i": 1, "containers": [
	{"name": "web", "env": [{"name": "A", "value": "1"}, {"name": "B"}]}, {"name": "bare"}, {"name": "log", "env": [{"value": "2"}]}]}`

func TestValues(t *testing.T) {
	content := decode(t, sample).(map[string]any)
	content["built"] = map[string]any{"list": []string{"x"}, "small": int32(3), "plain": 4}
	const definitions = `def named($name): first(.containers[] | select(.name == $name));`
	for source, want := range map[string]string{
		`.big, .big == 9007199254740992, (.port | tostring)`:        `[9007199254740993, false, "80"]`,
		`"\(.port + 2) of \(.containers | length)"`:                 `["82 of 3"]`,
		`named("web").env[0].value`:                                 `["1"]`,
		`.containers[].env[]?.name`:                                 `["A", "B", null]`,
		`[.containers[].name] | join(","), any(test("^w")), all`:    `["web,bare,log", true, true]`,
		`(1, 2) * (3, 4), .port / 2 - 1, 7 % 4, [1, 2] - [1]`:       `[3, 6, 4, 8, 39, 3, [2]]`,
		`.text | gsub("-"; "+"), split("-"), contains("b"), @json`:  `["a+b+c", ["a","b","c"], true, "\"a-b-c\""]`,
		`.containers[.i].name, {a: .port} + {"k\(.i)": 2}`:          `["bare", {"a": 80, "k1": 2}]`,
		`.built | .list[0], .small + .plain, (del(.list) | keys)`:   `["x", 7, ["plain", "small"]]`,
		`try error("x") catch ., (reduce range(4) as $i (0; .+$i))`: `["x", 6]`,
		`"2024-01-01T00:00:00Z" | fromdate | todate`:                `["2024-01-01T00:00:00Z"]`,
	} {
		program, err := jq.Compile(source, definitions)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		got, err := program.Values(t.Context(), content)
		if diff := cmp.Diff(decode(t, want), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", source, err, diff)
		}
	}
}

func pointers(ctx context.Context, source string, content map[string]any) ([]string, error) {
	path, err := jq.CompilePath(source)
	if err != nil {
		return nil, err
	}
	return path.Pointers(ctx, content)
}

func TestPointers(t *testing.T) {
	content := decode(t, sample).(map[string]any)
	for source, want := range map[string]string{
		`.containers[].env[].value`:               "/containers/0/env/0/value /containers/2/env/0/value",
		`.containers[] | (.env[].value, .absent)`: "/containers/0/env/0/value /containers/2/env/0/value",
		`.["a/b"]."c~"`:                           "/a~1b/c~0",
		`.containers[-1].name, .containers[9]`:    "/containers/2/name",
		`.containers[1:]`:                         "/containers/1 /containers/2",
		`.containers[1:][1].name`:                 "/containers/2/name",
		`select(.big == 9007199254740993).port`:   "/port",
		`select(.big == 9007199254740992).port`:   "",
		`select(.port - 1 > 78).port # why`:       "/port",
		`.. | select(.value? == "2")`:             "/containers/2/env/0",
		`.containers[] | select(.name | IN("log", "x") or (ascii_upcase == "WEB")).name`: "/containers/0/name /containers/2/name",
	} {
		got, err := pointers(t.Context(), source, content)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s = %q, %v; want %q", source, got, err, want)
		}
	}
	for _, source := range []string{`.port[]`, `.text.x`, `.containers | length`, `.a), (.b`, ``} {
		if got, err := pointers(t.Context(), source, content); err == nil {
			t.Errorf("%s = %q, want an error", source, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, source := range []string{
		`env.HOME`, `$ENV`, `{$ENV}`, `input`, `inputs`, `import "a" as a; .`, `include "a"; .`, `halt`, `$__budget`,
		`def _meter(a; b): .; .`, `.[100000000] = 1`, `setpath([1e8]; 1)`, `(def setpath(a; b): .; .) | setpath([1e8]; 1)`,
		`_multiply("x"; 1e9)`, `test(.text)`, `test("(")`, strings.Repeat(".a", 20_000), `jn(1e9; 1)`,
		strings.Repeat("map(", 1000) + "." + strings.Repeat(")", 1000),
	} {
		if _, err := jq.Compile(source, ""); err == nil {
			t.Errorf("%.40s compiled", source)
		}
	}
}

func TestRunawayExpressionsAreStopped(t *testing.T) {
	for _, source := range []string{
		`"x" * 300000000`, `try ("x" * 1e9) catch 1`, `[range(1e12)]`, `repeat(1)`, `last(range(infinite))`,
		`def f: 1 + f; f`, `def f: f, f; f`, `[range(9999)] | def f: .[] as $x | f; f`, `recurse(.)`,
		`"xx" | until(false; . + .)`, `"xx" | until(false; "\(.)\(.)")`, `"\"" | until(false; tojson)`, `"xx" | until(false; @base64)`,
		`reduce range(99) as $i (1; [., .]) | flatten`, `reduce range(99) as $i (3; . * .)`,
		`("x" * 99999) as $s | [range(99999) | ""] | join($s)`, `"x" * 9000000 | explode`, `"x" * 9000000 | . / ""`,
		`[range(99999)] | . - .`, `[range(99999)] | contains(reverse)`, `"x" * 999999 | gsub(""; "yy")`,
		`[range(60000) | 0] | getpath([.[:30000] + [1]])`, `[range(60000) | 0] | nth(.[:30000] + [1])`,
		`"x" * 9000000 | test("(x{1,30}){1,30}y")`, `"1" * 9000000 | tonumber`, `("x" * 999999) as $s | [range(9999)] | map($s) | add`,
		// Each step of these reads a large value and builds nothing.
		`[range(99999)] as $a | range(1e9) | select($a != $a)`, `[range(99999)] as $a | range(1e9) | select($a | IN($a) | not)`,
		`("x" * 9000000) as $s | range(1e9) | $s | length | empty`, `("x" * 9000000) as $s | range(1e9) | $s[-1:] | empty`,
		`("x" * 9000000) as $s | range(1e9) | $s | .[-1], last | empty`, `("x" * 9000000) as $s | range(1e9) | $s.a?`,
		`("x" * 9000000) as $s | range(1e9) | try -$s catch empty`, `"x" * 999999 | test("y"; repeat(null)) | empty`,
		`("x" * 9000000) as $s | ($s + "") as $t | range(1e9) | $s | startswith($t) | empty`,
		`path(def f: ., (.a | f); f) | empty`,
	} {
		program, err := jq.Compile(source, "")
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err = program.Values(t.Context(), nil)
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !errors.Is(err, jq.ErrLimit) || allocated > 256 {
			t.Errorf("%s: error %v after allocating %d MiB", source, err, allocated)
		}
	}
}

// The size is far beyond any real object's, and each rule is of a kind that people write.
func TestSoundRulesFitTheLimits(t *testing.T) {
	const length = 10_000
	env, keys := make([]any, length), map[string]any{}
	for i := range env {
		env[i] = map[string]any{"name": fmt.Sprint("OTEL_", i), "value": "a"}
		keys[fmt.Sprint("example.com/", i)] = "a"
	}
	content := map[string]any{"env": env, "keys": keys, "text": strings.Repeat("x", 1<<20)}
	for _, source := range []string{
		`.env[] | select(.name | test("^OTEL_[0-9]+$")) | .value`, `.env[]? | select(.name != .value).value?`,
		`.env[] | select(.value | IN("a", "b"))`, `.keys | .[keys[] | select(startswith("example.com/"))]`,
		`.. | select(.value? == "a")`,
	} {
		if got, err := pointers(t.Context(), source, content); err != nil || len(got) != length {
			t.Errorf("%s selects %d fields, %v", source, len(got), err)
		}
	}
}

func TestOutline(t *testing.T) {
	for source, want := range map[string]string{
		`.`: "[] true", `.a["b"]."c"[]?[-1]`: "[a b c * -1] true", `.a[] | select(.n > 1) | (.b)`: "[a * b] false",
		`.a, .b`: "[] false", `.a[1:]`: "[] false", `.a[.b]`: "[] false", `def select(f): .x; .a | select(.)`: "[] false",
	} {
		path, err := jq.CompilePath(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(path.Outline()); got != want {
			t.Errorf("%s has the outline %s, want %s", source, got, want)
		}
	}
}

func TestErrorsDoNotQuoteSecrets(t *testing.T) {
	_, err := pointers(t.Context(), `.data.key[]`, map[string]any{"kind": "Secret", "data": map[string]any{"key": "hunter2"}})
	if err == nil || strings.Contains(err.Error(), "hunter") {
		t.Errorf("error = %v", err)
	}
}

// Appending ", empty" keeps an expression's meaning and takes away its outline, so it gets the whole object.
func TestNarrowingTheInputChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var value func(depth int) string
	value = func(depth int) string {
		switch n := random.IntN(8); {
		case depth == 0 || n == 0:
			return pick(`null`, `1`, `1.0`, `-1`, `"x"`, `"xy"`, `true`, `false`, `[]`, `{}`)
		case n < 3:
			return fmt.Sprintf(`[%s, %s]`, value(depth-1), value(depth-1))
		}
		return fmt.Sprintf(`{"a": %s, %q: %s}`, value(depth-1), pick("b", "c/d"), value(depth-1))
	}
	test := func() string {
		return "(" + pick(".", ".a", ".b", ".a?", ".[0]", ".a.b") + pick("", ` == "x"`, ` != 1`, ` == -1`, ` == null`, ` == true`,
			` | startswith("x")`, ` | endswith("y")`, ` | test("^x$")`, ` | contains("y")`) + ")"
	}
	selected := 0
	for range 1500 {
		source := ".a"
		for range random.IntN(4) {
			source += pick(".a", ".b", `["c/d"]`, "[]", "[]", "[]?", ".a?", "[0]", "[-1]", " | .a",
				" | select"+test(), " | select("+test()+pick(" and ", " or ")+test()+")")
		}
		content := decode(t, `{"a": `+value(3)+`}`).(map[string]any)
		got, err := pointers(t.Context(), source, content)
		want, wantErr := pointers(t.Context(), "("+source+"), empty", content)
		if (err == nil) != (wantErr == nil) || !cmp.Equal(got, want) {
			t.Fatalf("%s on %v = %q, %v; the whole object gives %q, %v", source, content, got, err, want, wantErr)
		}
		selected += len(got)
	}
	if selected < 500 {
		t.Errorf("only %d fields were selected", selected)
	}
}
