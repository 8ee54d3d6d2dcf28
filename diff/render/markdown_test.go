package render_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/diff/render"
)

// outsideCode returns the lines that CommonMark takes for markup.
func outsideCode(t *testing.T, markdown string) string {
	t.Helper()
	var outside, fence string
	for line := range strings.Lines(markdown) {
		bare := strings.TrimSpace(line)
		switch {
		case fence == "" && strings.HasPrefix(bare, "```"):
			fence = strings.TrimRight(bare, "abcdefghijklmnopqrstuvwxyz")
		case fence == "":
			outside += line
		case strings.HasPrefix(bare, fence) && strings.Trim(bare, "`") == "":
			fence = ""
		}
	}
	if fence != "" || strings.Count(outside, "<details") != strings.Count(outside, "</details>") {
		t.Fatalf("a block is left open in\n%s", markdown)
	}
	return outside
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const markup = "```\n````\n</details>\n@everyone <img src=x> [link](https://example.invalid)\n"
	name := "</code><b>@everyone"
	got := formats["markdown"].text(t, render.Options{Remarks: []string{"```", "@everyone"}},
		compare(t, object("ConfigMap", name, map[string]any{"k": "a\n" + markup}), object("ConfigMap", name, map[string]any{"k": markup + "@everyone"})))
	outside := regexp.MustCompile(`<code>[^<>]*</code>`).ReplaceAllString(outsideCode(t, got), "")
	if strings.Contains(outside, "everyone") || strings.Contains(outside, "<b>") || !strings.Contains(got, "+@everyone\n") {
		t.Error(got)
	}
}

func TestMarkdownKeepsToItsBudget(t *testing.T) {
	results := []diff.Result{compare(t, nil, object("ConfigMap", "huge", map[string]any{"k": strings.Repeat("ünïcode\n", 300)}))}
	for i := range 12 {
		name := fmt.Sprint("small-", i)
		results = append(results, compare(t, object("ConfigMap", name, map[string]any{"k": "old"}), object("ConfigMap", name, map[string]any{"k": "a-new-value-of-some-length"})))
	}
	whole := formats["markdown"].text(t, render.Options{}, results...)
	for budget := 1; budget < len(whole)+20; budget += 7 {
		got := formats["markdown"].text(t, render.Options{MaxBytes: budget}, results...)
		outsideCode(t, got)
		saysCut := strings.Contains(got, "not shown") || strings.Contains(got, "did not fit")
		switch {
		case len(got) > budget:
			t.Fatalf("%d bytes for a budget of %d", len(got), budget)
		case budget >= len(whole) && got != whole:
			t.Fatalf("a budget of %d cuts %d bytes", budget, len(whole))
		case budget > 80 && got != whole && !saysCut:
			t.Fatalf("a budget of %d cuts silently:\n%s", budget, got)
		case budget > 2500 && strings.Count(got, "+a-new-value") != 12:
			t.Fatalf("with a budget of %d the huge object crowds out the small ones:\n%s", budget, got)
		}
	}
	if err := render.Markdown(io.Discard, results, render.Options{MaxBytes: -1}); err == nil {
		t.Error("a negative budget is accepted")
	}
}
