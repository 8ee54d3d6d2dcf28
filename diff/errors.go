package diff

import (
	"strings"

	"github.com/keelson-sdk/keelson/internal/safetext"
)

// SchemaError is a manifest that does not fit its schema: an unknown field, a
// wrong type or a repeated list key. The server would refuse it every time.
type SchemaError struct {
	Problems []Problem
}

// Problem is one fault in a manifest. It never quotes a field's value.
type Problem struct {
	// Path is a JSON pointer, and Field the same place for a reader.
	Path    string `json:"path"`
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (e *SchemaError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.Field + ": " + problem.Message
	}
	return safetext.Line(strings.Join(lines, "; "))
}
