package render

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

const defaultMaxBytes = 60_000

// Markdown writes the [Summary], any remarks, and a folding section for each
// object that differs, in at most [Options].MaxBytes.
//
// If not all fits, naming every object comes first. The room that is left is
// shared out evenly, so one huge change cannot crowd out the small ones. Each
// cut says how much is missing.
//
// Text from objects appears only as code, where it can neither format, link nor mention anyone.
func Markdown(w io.Writer, results []diff.Result, opts Options) error {
	room := cmp.Or(opts.MaxBytes, defaultMaxBytes)
	if room < 0 {
		return fmt.Errorf("the size budget of %d bytes is negative", room)
	}
	var sections []*section
	if len(opts.Refusals) > 0 {
		sections = append(sections, newSection(" open", "Why it would be refused", "text", opts.Refusals))
	}
	if remarks := opts.remarks(results); len(remarks) > 0 {
		sections = append(sections, newSection(" open", "Remarks", "text", remarks))
	}
	for _, result := range results {
		if isListed(result) {
			sections = append(sections, opts.objectSection(result))
		}
	}

	text := "**" + opts.verdict(results) + "**\n"
	kept, footer := fit(sections, room-len(text))
	var out strings.Builder
	out.WriteString(text)
	for _, s := range kept {
		out.WriteString(s.String())
	}
	out.WriteString(footer)
	// Only a budget too small for the summary and the footer is still exceeded here.
	return write(w, out.String()[:min(out.Len(), room)])
}

func (o Options) objectSection(result diff.Result) *section {
	lines := errorLines(result)
	for _, change := range shownChanges(result) {
		lines = append(lines, "@@ "+fieldName(change)+o.aside(change)+" @@")
		lines = append(lines, valueLines(change)...)
	}
	open := " open"
	if result.Action == diff.ActionCreate || result.Action == diff.ActionDelete {
		before, after := result.Objects()
		open, lines = "", append(marked("-", objectYAML(before)), marked("+", objectYAML(after))...)
		if before == nil && after == nil {
			lines = marked("! ", lostObjects(result))
		}
	}
	name := html.EscapeString(safetext.Truncate(oneLine(result.Ref.String()), 400))
	return newSection(open, html.EscapeString(oneLine(heading(result)))+" <code>"+name+"</code>", "diff", lines)
}

// section is a folding block of code that can be cut short.
type section struct {
	opening, closing string
	lines            []string
	// size is the bytes of all lines, and shown is how many of them are written.
	size, shown int
}

// newSection takes a title that is HTML already, and lines that are not yet escaped.
func newSection(attribute, title, language string, lines []string) *section {
	const longestLine = 1000
	s := &section{opening: "\n<details" + attribute + "><summary>" + title + "</summary>\n", closing: "</details>\n"}
	// A fence is closed only by one that is at least as long.
	fence := "```"
	for _, line := range lines {
		line = safetext.Truncate(oneLine(line), longestLine)
		for strings.Contains(line, fence) {
			fence += "`"
		}
		s.lines = append(s.lines, line+"\n")
		s.size += len(line) + 1
	}
	if len(lines) > 0 {
		s.opening, s.closing = s.opening+"\n"+fence+language+"\n", fence+"\n\n"+s.closing
	} else {
		// There is nothing to unfold.
		s.opening, s.closing = "\n<p>"+title+"</p>\n", ""
	}
	return s
}

func (s *section) String() string {
	return s.opening + strings.Join(s.lines[:s.shown], "") + cutNotice(len(s.lines)-s.shown) + s.closing
}

func cutNotice(missing int) string {
	if missing == 0 {
		return ""
	}
	return "… " + count(missing, "line") + " not shown\n"
}

// grow shows as many lines as extra more bytes allow, and returns how many bytes that took.
func (s *section) grow(extra int) int {
	before := len(s.String())
	if s.size-len(cutNotice(len(s.lines))) <= extra {
		s.shown = len(s.lines)
	}
	for s.shown < len(s.lines) && len(s.lines[s.shown]) <= extra {
		extra -= len(s.lines[s.shown])
		s.shown++
	}
	return len(s.String()) - before
}

// fit chooses the sections, and how much of each, to write in room bytes.
func fit(sections []*section, room int) (kept []*section, footer string) {
	footerFor := func(missing int) string {
		if missing == 0 {
			return ""
		}
		return "\n_" + count(missing, "more section") + " did not fit._\n"
	}
	kept = sections
	for _, s := range sections {
		if s.size <= len(cutNotice(len(s.lines))) {
			s.shown = len(s.lines)
		}
		room -= len(s.String())
	}
	for len(kept) > 0 && room < len(footer) {
		room += len(kept[len(kept)-1].String())
		kept = kept[:len(kept)-1]
		footer = footerFor(len(sections) - len(kept))
	}
	room -= len(footer)

	// Small sections go first, and leave what they do not need to the larger.
	bySize := slices.SortedStableFunc(slices.Values(kept), func(a, b *section) int { return cmp.Compare(a.size, b.size) })
	for i, s := range bySize {
		room -= s.grow(room / (len(bySize) - i))
	}
	return kept, footer
}
