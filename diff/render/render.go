// Package render prints the results of package diff.
package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Options shape the output. The zero value works.
type Options struct {
	Color       bool
	ShowIgnored bool
	MaxBytes    int
	Remarks     []string
}

// Escape makes text inert in a terminal.
func Escape(text string) string {
	return safetext.Block(strings.ReplaceAll(text, "\x7f", `\u007f`))
}

// Fields writes each changed field.
func Fields(w io.Writer, results []diff.Result, opts Options) error {
	var out strings.Builder
	for _, result := range results {
		if result.Changed() {
			fmt.Fprintln(&out, result)
		}
		for _, change := range result.Changes {
			fmt.Fprintf(&out, "  %s: %v -> %v\n", change.Field, change.Old, change.New)
		}
	}
	for _, remark := range opts.Remarks {
		fmt.Fprintln(&out, remark)
	}
	fmt.Fprintln(&out, Summarize(results))
	_, err := io.WriteString(w, Escape(out.String()))
	return err
}
