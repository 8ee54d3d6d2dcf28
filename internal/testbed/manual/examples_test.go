package manual_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestPagesShowTheTestedExamples checks every Go block that follows a marker such as
//
//	<!-- example: apply/example_test.go ExampleEngine_Sync -->
//
// The block must be the body of that function, with its Output comment, less one level of indentation.
func TestPagesShowTheTestedExamples(t *testing.T) {
	marker := regexp.MustCompile(`<!--\s*example:`)
	marked := regexp.MustCompile("(?s)^ (\\S+) (Example\\w*) -->\n+```go\n(.*?\n)```\n")
	for _, page := range append(glob(t, "docs/*.md"), root+"/README.md") {
		for _, rest := range marker.Split(read(t, page), -1)[1:] {
			match := marked.FindStringSubmatch(rest)
			if match == nil {
				line, _, _ := strings.Cut(rest, "\n")
				t.Errorf("%s: the marker %q must name a file and an Example function, and come right before a Go block", page, line)
				continue
			}
			file, name, shown := match[1], match[2], match[3]
			if want := exampleBody(t, file, name); shown != want {
				t.Errorf("%s differs from %s in %s, which is:\n%s", page, name, file, want)
			}
		}
	}
}

// exampleBody returns the body of an Example function as a page shows it. It fails the test if the function has no
// Output comment, because go test would not run it.
func exampleBody(t *testing.T, file, name string) string {
	t.Helper()
	source, positions := read(t, filepath.Join(root, file)), token.NewFileSet()
	parsed, err := parser.ParseFile(positions, file, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for _, declaration := range parsed.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Name.Name != name {
			continue
		}
		body := source[positions.Position(function.Body.Lbrace).Offset+1 : positions.Position(function.Body.Rbrace).Offset]
		if !strings.Contains(body, "// Output:") {
			t.Errorf("%s in %s has no Output comment, so no test runs it", name, file)
		}
		return strings.TrimPrefix(strings.ReplaceAll(body, "\n\t", "\n"), "\n")
	}
	t.Fatalf("%s has no function %s", file, name)
	return ""
}
