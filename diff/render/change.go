package render

import (
	"cmp"
	"strings"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// valueLines returns the values of a change as the lines of a unified diff.
func valueLines(change diff.Change) []string {
	switch {
	case change.Op == diff.OpAdd:
		return marked("+", valueText(change.New, change.Masked))
	case change.Op == diff.OpRemove:
		return marked("-", valueText(change.Old, change.Masked))
	case !isBlock(change.Old) && !isBlock(change.New):
		old, updated := withoutSharedEnds(shown(change.Old, change.Masked), shown(change.New, change.Masked))
		return []string{"-" + old, "+" + updated}
	}
	old, updated := valueText(change.Old, change.Masked), valueText(change.New, change.Masked)
	if old == updated {
		// The values differ but print alike: both are masked, or one is a string that holds
		// the YAML of the other.
		return append(marked("-", toYAML(change.Old)), marked("+", toYAML(change.New))...)
	}
	return hunks(old, updated)
}

func valueText(value any, masked bool) string {
	if !isBlock(value) {
		return shown(value, masked) + "\n"
	}
	if text, ok := value.(string); ok {
		return text
	}
	return toYAML(value)
}

func marked(mark, text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if len(lines) == mostLines {
			return append(lines, `\ the rest is too long to show`)
		}
		lines = append(lines, mark+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// withoutSharedEnds shortens what two long lines begin and end with, so that the eye finds the rest.
func withoutSharedEnds(old, updated string) (_, _ string) {
	const long, margin = 200, 40
	shorter := min(len(old), len(updated))
	if shorter <= long {
		return old, updated
	}
	head, tail := 0, 0
	for head < shorter && old[head] == updated[head] {
		head++
	}
	for head+tail < shorter && old[len(old)-1-tail] == updated[len(updated)-1-tail] {
		tail++
	}
	shorten := func(text string) string {
		if tail > 2*margin {
			text = safetext.Truncate(text, len(text)-tail+margin)
		}
		if head > 2*margin {
			text = "…" + text[safetext.RuneStart(text, head-margin):]
		}
		return text
	}
	return shorten(old), shorten(updated)
}

// aside returns the remark in brackets after a change, such as " (set by helm)", or
// "".
func (o Options) aside(change diff.Change) string {
	var parts []string
	if change.Op == diff.OpReorder {
		parts = append(parts, "reordered")
	}
	if change.Manager != "" && change.Manager != cmp.Or(o.FieldManager, diff.DefaultFieldManager) {
		parts = append(parts, "set by "+change.Manager)
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func fieldName(change diff.Change) string { return cmp.Or(change.Field, change.Path) }

// lostObjects explains a result that has no objects although a differ has found a change. It
// returns "" for one that a host made without a comparison, as for a hook that is a function.
func lostObjects(result diff.Result) string {
	if result.Step == "" || result.Err != nil || !result.Changed() {
		return ""
	}
	return "the content is not shown, since a result that was read back from JSON does not hold whole objects"
}

// errorLines returns why a result has no answer.
func errorLines(result diff.Result) []string {
	if result.Err == nil {
		return nil
	}
	return marked("! ", strings.TrimPrefix(result.Err.Error(), result.Ref.String()+": "))
}
