package render

import (
	"errors"
	"io"
	"strings"

	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Options shape the output. [Patches] reads only Refusals. The zero value works.
type Options struct {
	// Color adds ANSI colours to [Fields] and [Unified].
	Color bool

	// FieldManager is the manager that the diff was made for; by default
	// [diff.DefaultFieldManager]. Any other that owns a changed value is named.
	FieldManager string

	// ShowIgnored lists the differences that rules hide. Otherwise they are counted.
	ShowIgnored bool

	// Remarks are lines of the host's own, such as the hooks that would run. They
	// follow the objects, and are escaped like any other text.
	Remarks []string

	// Refusals are the reasons why a sync of these results would not go ahead. [Fields],
	// [Unified] and [Markdown] list them and say so in their summary, and [Patches] writes
	// them as "refusals". [JSON] takes no options, and so does not show them.
	Refusals []string

	// MaxBytes bounds [Markdown]. The default is 60,000, which leaves some room in a
	// comment on GitHub.
	MaxBytes int
}

// Escape makes text inert in a terminal, for hosts that print errors or parts of
// a result themselves. It spells out control characters other than line feed and
// tab, and the invisible characters that reorder text. JSON keeps its meaning.
func Escape(text string) string {
	return safetext.Block(strings.ReplaceAll(text, "\x7f", `\u007f`))
}

// oneLine is [Escape] for text that must not start a line of its own.
func oneLine(text string) string { return strings.ReplaceAll(Escape(text), "\n", `\n`) }

// A style is the parameter of an ANSI graphics sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// span is a piece of one line. Its text is not yet escaped.
type span struct {
	style style
	text  string
}

// page collects output for a terminal.
type page struct {
	text  strings.Builder
	color bool
}

func (p *page) line(spans ...span) {
	for _, s := range spans {
		if p.color && s.style != plain && s.text != "" {
			p.text.WriteString("\x1b[" + string(s.style) + "m" + oneLine(s.text) + "\x1b[0m")
		} else {
			p.text.WriteString(oneLine(s.text))
		}
	}
	p.text.WriteByte('\n')
}

// diffLines adds lines in the notation of a unified diff.
func (p *page) diffLines(indent string, lines []string) {
	for _, line := range lines {
		p.line(span{plain, indent}, span{markStyle(line[0]), line})
	}
}

func markStyle(mark byte) style {
	switch mark {
	case '+':
		return green
	case '-':
		return red
	case '~':
		return yellow
	case '@':
		return cyan
	}
	return plain
}

func (p *page) writeTo(w io.Writer) error { return write(w, p.text.String()) }

func write(w io.Writer, text string) error {
	if nilcheck.IsNil(w) {
		return errors.New("the writer is nil")
	}
	_, err := io.WriteString(w, text)
	return err
}
