// Package manual_test keeps the README and the docs in step with the code.
package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s matches nothing: %v", pattern, err)
	}
	return paths
}

func TestReadmeShowsTheTestedProgram(t *testing.T) {
	_, program, _ := strings.Cut(read(t, root+"/examples/readme/main.go"), "\n")
	if !strings.Contains(read(t, root+"/README.md"), "```go\n"+program+"```") {
		t.Error("the README's snippet differs from examples/readme/main.go")
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := read(t, root+"/README.md")
	for _, page := range glob(t, "docs/*.md") {
		if !strings.Contains(readme, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not link to %s", page)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, code := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]+))?\)`), regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for _, page := range append(glob(t, "docs/*.md"), root+"/README.md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			found := err == nil && match[2] == ""
			if err == nil && !found {
				for _, title := range heading.FindAllStringSubmatch(read(t, target), -1) {
					found = found || strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == match[2]
				}
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}

func TestTutorialShowsTheOperatorsCode(t *testing.T) {
	indent, source := regexp.MustCompile(`(?m)^\t+`), ""
	for _, file := range glob(t, "examples/operator/*.go") {
		source += indent.ReplaceAllString(read(t, file), "")
	}
	snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, root+"/docs/operator.md"), -1)
	if len(snippets) == 0 {
		t.Error("the tutorial shows no code")
	}
	for _, snippet := range snippets {
		if !strings.Contains(source, indent.ReplaceAllString(snippet[1], "")) {
			t.Errorf("examples/operator does not have this:\n%s", snippet[1])
		}
	}
}
