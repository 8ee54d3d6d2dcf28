package render_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/diff/render"
)

func diffByLine(t *testing.T, old, updated []string) string {
	t.Helper()
	text := func(lines []string) string { return strings.Join(lines, "\n") + "\n" }
	change := diff.Change{Op: diff.OpChange, Field: "text", Old: text(old), New: text(updated)}
	return formats["fields"].text(t, render.Options{}, diff.Result{Ref: ref("a"), Action: diff.ActionUpdate, Changes: []diff.Change{change}})
}

// checkHunks applies the hunks in output to old, as strictly as patch does, and
// returns how many lines they remove and add.
func checkHunks(t *testing.T, output string, old, want []string) (edits int) {
	t.Helper()
	var got []string
	var at, oldLeft, newLeft int
	for line := range strings.SplitSeq(output, "\n") {
		line, isHunk := strings.CutPrefix(line, "      ")
		if !isHunk {
			continue
		}
		if line[0] == '@' {
			var oldStart, newStart int
			if oldLeft != 0 || newLeft != 0 {
				t.Fatalf("the hunk before %q has the wrong length", line)
			}
			if _, err := fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &oldStart, &oldLeft, &newStart, &newLeft); err != nil {
				t.Fatal(err)
			}
			if got, at = append(got, old[at:oldStart-1]...), oldStart-1; len(got) != newStart-1 {
				t.Fatalf("%q starts at line %d", line, len(got)+1)
			}
			continue
		}
		if line[0] != '+' {
			if old[at] != line[2:] {
				t.Fatalf("%q is not line %d", line, at+1)
			}
			at, oldLeft = at+1, oldLeft-1
		}
		if line[0] != '-' {
			got, newLeft = append(got, line[2:]), newLeft-1
		}
		if line[0] != ' ' {
			edits++
		}
	}
	if oldLeft != 0 || newLeft != 0 || !slices.Equal(append(got, old[at:]...), want) {
		t.Fatalf("the hunks do not give the new text:\n%.2000s", output)
	}
	return edits
}

func randomLines(random *rand.Rand, n, distinct int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprint(random.IntN(distinct))
	}
	return lines
}

// fewestEdits is the textbook table of common subsequences.
func fewestEdits(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, line := range a {
		above := slices.Clone(row)
		for j := range b {
			if row[j+1] = max(row[j], above[j+1]); line == b[j] {
				row[j+1] = above[j] + 1
			}
		}
	}
	return len(a) + len(b) - 2*row[len(b)]
}

func TestShortTextsGetAShortestDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		distinct := 2 + random.IntN(20)
		old, updated := randomLines(random, 2+random.IntN(40), distinct), randomLines(random, 2+random.IntN(40), distinct)
		if random.IntN(2) == 0 {
			updated = slices.Insert(slices.Clone(old[random.IntN(len(old)-1):]), random.IntN(2), updated[0])
			updated[random.IntN(len(updated))] = "other"
		}
		if got, want := checkHunks(t, diffByLine(t, old, updated), old, updated), fewestEdits(old, updated); got != want {
			t.Fatalf("%d edits, not %d, from %q to %q", got, want, old, updated)
		}
	}
}

func TestLongTextsCostMemoryInStepWithTheirLength(t *testing.T) {
	const n = 20_000
	random := rand.New(rand.NewPCG(3, 4))
	unique, repetitive := randomLines(random, n, 1<<40), randomLines(random, n, 2)
	edited := func(lines []string, every int) []string {
		lines = slices.Clone(lines)
		for i := 1; i < n; i += every {
			lines[i] = "edited"
		}
		return lines
	}
	reversed := slices.Clone(unique)
	slices.Reverse(reversed)
	for name, c := range map[string]struct {
		old, updated []string
		mostEdits    int
	}{
		"many small edits":            {unique, edited(unique, 10), 2 * n / 10},
		"few edits in repeated lines": {repetitive, edited(repetitive, n/10), 20},
		"a moved block":               {unique, slices.Concat(unique[n/10:], unique[:n/10]), 2 * n / 10},
		"reversed":                    {unique, reversed, 2 * n},
		"unrelated repeated lines":    {repetitive, randomLines(random, n, 2), 2 * n},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			output := diffByLine(t, c.old, c.updated)
			runtime.ReadMemStats(&after)
			if perLine := (after.TotalAlloc - before.TotalAlloc) / n; perLine > 3000 {
				t.Errorf("%d bytes allocated for each line", perLine)
			}
			if edits := checkHunks(t, output, c.old, c.updated); edits > c.mostEdits {
				t.Errorf("%d edits, want at most %d", edits, c.mostEdits)
			}
		})
	}
}

func TestUnifiedShowsYAMLThatReadsBackTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pieces := []string{"a", "é", "1", "0x1", "1e3", ".", "m", "Gi", "no", "null", "~", " ", "\n", "\n", "\t", ":", "#", "-", "--", "/", `"`, "'", `\`, "*", "{", ",", "<<", "|"}
	text := func() string {
		var out string
		for range random.IntN(6) {
			out += pieces[random.IntN(len(pieces))]
		}
		return out
	}
	var value func(depth int) any
	value = func(depth int) any {
		items, fields := []any{}, map[string]any{}
		for range random.IntN(depth + 1) {
			items, fields[text()] = append(items, value(depth-1)), value(depth-1)
		}
		return []any{text(), text(), text(), items, fields, true, int64(1) << 60, 0.5, nil}[random.IntN(9)]
	}
	for range 600 {
		result := compare(t, nil, object("Thing", "a", map[string]any{"k": value(3), "text": text()}))
		var shown string
		for _, line := range strings.Split(formats["unified"].text(t, render.Options{}, result), "\n")[3:] {
			if line, added := strings.CutPrefix(line, "+"); added {
				shown += line + "\n"
			}
		}
		var got map[string]any
		if err := yaml.Unmarshal([]byte(shown), &got); err != nil {
			t.Fatalf("%v in\n%s", err, shown)
		}
		if _, want := result.Objects(); !cmp.Equal(want.Object, got) {
			t.Fatalf("%s in\n%s", cmp.Diff(want.Object, got), shown)
		}
	}
}

func TestUnifiedComparesUntidyTextByLine(t *testing.T) {
	script := func(word string) map[string]any {
		return map[string]any{"run.sh": strings.Repeat("trailing space \r\n", 50) + word + "\n"}
	}
	got := formats["unified"].text(t, render.Options{}, compare(t, object("ConfigMap", "a", script("old")), object("ConfigMap", "a", script("new"))))
	if !strings.Contains(got, "     trailing space \\r\n-    old\n+    new\n") || strings.Count(got, "trailing") != 3 {
		t.Error(got)
	}
}
