// Package yamldoc reads YAML and JSON as people save it, into unstructured
// content. Manifests and every kind of rule file go through it.
//
// Values mean what they mean to kubectl. Errors and warnings give a line, and
// never quote a value, since it may be a Secret's.
package yamldoc

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Limits on one input.
const (
	MaxBytes     = 64 << 20
	MaxDepth     = 200
	MaxDocuments = 100_000
	// MaxAliasBytes bounds what aliases expand to, counting 64 bytes for a value besides its text.
	MaxAliasBytes = 64 << 20
	// MaxEntries bounds the lines, commas and brackets of a document, and so the parser's memory.
	MaxEntries = 2_000_000
)

// Problem is an error or a warning about one line.
type Problem struct {
	// Line counts from 1, and is 0 for a problem with the whole input.
	Line    int
	Message string
}

func (p *Problem) Error() string { return Locate("", p.Line, p.Message) }

// AsProblem returns the problem in err, or makes one with no line.
func AsProblem(err error) *Problem {
	problem := &Problem{Message: err.Error()}
	errors.As(err, &problem)
	return problem
}

// Document is one document of an input that is not empty.
type Document struct {
	// Value is made of map[string]any, []any, string, int64, float64, bool and nil.
	Value any
	// Warnings are about text that was read, though perhaps not as its author meant.
	Warnings []Problem
	// Repeated are the top-level keys of a YAML document that appear more than once.
	Repeated []string

	firstLine int
	// Few readers ask for lines, so the tree that knows them is built on demand.
	tree func() *yaml.Node
}

func newDocument(value any, source section) Document {
	return Document{Value: value, firstLine: source.line, tree: sync.OnceValue(func() *yaml.Node {
		// JSON may escape a character as a surrogate pair, which YAML refuses.
		root, _ := parseTree(strings.NewReplacer(`\ud`, `\u0`, `\uD`, `\u0`).Replace(source.text))
		return root
	})}
}

// Line returns the line of the field at path, or of as much of path as exists.
// List indexes are written in decimal.
func (d Document) Line(path ...string) int {
	node := d.tree()
	if node == nil {
		return d.firstLine
	}
	line := node.Line
	for _, token := range path {
		var start *yaml.Node
		if start, node = childNode(node, token); node == nil {
			break
		}
		line = start.Line
	}
	return d.firstLine + line - 1
}

// IsBlock reports whether the field at path is text in the "|" style, whose
// lines are lines of the input.
func (d Document) IsBlock(path ...string) bool {
	node := d.tree()
	for i := 0; node != nil && i < len(path); i++ {
		_, node = childNode(node, path[i])
	}
	return node != nil && node.Style&yaml.LiteralStyle != 0
}

func childNode(parent *yaml.Node, token string) (start, child *yaml.Node) {
	switch parent.Kind {
	case yaml.SequenceNode:
		if index, ok := jsonpointer.Index(token, len(parent.Content)); ok {
			return parent.Content[index], parent.Content[index]
		}
	case yaml.MappingNode:
		for i := len(parent.Content) - 2; i >= 0; i -= 2 {
			if parent.Content[i].Value == token {
				return parent.Content[i], parent.Content[i+1]
			}
		}
	}
	return nil, nil
}

// Read returns the documents in data: YAML documents, JSON values one after
// another, or a mix with "---" between them. Its error is a [*Problem].
func Read(data []byte) ([]Document, error) {
	if len(data) > MaxBytes {
		return nil, &Problem{Message: fmt.Sprintf("the input is larger than %d MiB", MaxBytes>>20)}
	}
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	sections := split(text)
	if len(sections) > MaxDocuments {
		return nil, tooManyDocuments()
	}
	results := make([]struct {
		documents []Document
		err       error
	}, len(sections))

	const bytesPerWorker = 256 << 10
	var expanded, failedAt atomic.Int64
	failedAt.Store(int64(len(sections)))
	parallel.Each(len(sections), min(runtime.GOMAXPROCS(0), 1+len(text)/bytesPerWorker, 4), func(i int) {
		// Every section before a failed one is read, so the error is the same on every run.
		if int64(i) < failedAt.Load() {
			if results[i].documents, results[i].err = sections[i].read(&expanded); results[i].err != nil {
				failedAt.Store(int64(i))
			}
		}
	})

	var documents []Document
	for _, result := range results {
		if result.err != nil {
			return nil, result.err
		}
		documents = append(documents, result.documents...)
	}
	return documents, nil
}

// TypeName names the type of a value for a message.
func TypeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "text"
	case bool:
		return "a boolean"
	}
	return "a number"
}

// Locate puts a file and a line before message. Either may be unknown.
func Locate(file string, line int, message string) string {
	switch file = safetext.Line(file); {
	case file != "" && line > 0:
		return fmt.Sprintf("%s:%d: %s", file, line, message)
	case file != "":
		return file + ": " + message
	case line > 0:
		return fmt.Sprintf("line %d: %s", line, message)
	}
	return message
}
