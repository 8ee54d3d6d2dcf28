package yamldoc

import (
	"strconv"
	"strings"
	"unicode/utf16"
)

// scalar reads a scalar or an empty collection, and moves to the next content.
func (q *quick) scalar(parent int) (value any) {
	switch {
	case strings.HasPrefix(q.rest, "{}"):
		value, q.rest = map[string]any{}, q.rest[2:]
		q.endLine()
	case strings.HasPrefix(q.rest, "[]"):
		value, q.rest = []any{}, q.rest[2:]
		q.endLine()
	case q.rest[0] == '"' || q.rest[0] == '\'':
		value = q.quoted()
		q.endLine()
	case q.rest[0] == '|':
		value = q.literal(parent)
	case startsPlain(q.rest):
		text := q.plain(parent)
		var ok bool
		if value, ok = asJSON(resolve(text)); !ok || isRounded(value, text) {
			q.giveUp()
		}
	default:
		q.giveUp()
	}
	q.nextContent()
	return value
}

func startsPlain(text string) bool {
	return text != "" && !strings.ContainsAny(text[:1], "?:,[]{}#&*!|>'\"%@`\t") && (text[0] != '-' || !separatorAt(text, 1))
}

func staysText(text string) bool {
	_, isText := resolve(text).(string)
	return isText
}

// fold writes the break between two lines of a scalar: a space, or else the blank lines between them.
func fold(text *strings.Builder, blankLines int) {
	if blankLines == 0 {
		text.WriteByte(' ')
	}
	text.WriteString(strings.Repeat("\n", blankLines))
}

// skipBlankLines counts the blank lines that text starts with, and returns what follows them.
func skipBlankLines(text string) (count int, rest string) {
	for {
		spaces := leadingSpaces(text)
		if spaces == len(text) || text[spaces] != '\n' {
			return count, text
		}
		count, text = count+1, text[spaces+1:]
	}
}

func (q *quick) plain(parent int) string {
	var text strings.Builder
	for {
		var line string
		line, q.rest = cutLine(q.rest)
		commented := false
		if strings.IndexByte(line, '#') >= 0 {
			line, _, commented = strings.Cut(line, " #")
		}
		line = strings.TrimRight(line, " ")
		if strings.Contains(line, ": ") || strings.HasSuffix(line, ":") || strings.IndexByte(line, '\t') >= 0 {
			q.giveUp()
		}
		blankLines, next := skipBlankLines(q.rest)
		indent := leadingSpaces(next)
		last := commented || indent <= parent || indent == len(next) || next[indent] == '#'
		if last && text.Len() == 0 {
			return line
		}
		if text.WriteString(line); last {
			return text.String()
		}
		fold(&text, blankLines)
		q.rest = next[indent:]
	}
}

func (q *quick) literal(parent int) string {
	strip := strings.HasPrefix(q.rest, "|-")
	if q.rest = q.rest[1:]; strip {
		q.rest = q.rest[1:]
	}
	q.endLine()
	indent := leadingSpaces(q.rest)
	if indent <= parent || indent == len(q.rest) || q.rest[indent] == '\n' || q.rest[indent] == '\t' {
		q.giveUp()
		return ""
	}
	// Measuring first saves growing the text, which may be a whole dashboard.
	block, size := q.rest, 0
	for q.rest != "" {
		line, rest := cutLine(q.rest)
		if spaces := leadingSpaces(line); spaces < indent && spaces < len(line) {
			break
		}
		size += max(len(line)-indent, 0) + 1
		q.rest = rest
	}
	block = block[:len(block)-len(q.rest)]
	if !strings.HasSuffix(block, "\n") {
		q.giveUp()
	}
	var text strings.Builder
	text.Grow(size)
	for block != "" {
		var line string
		line, block = cutLine(block)
		text.WriteString(line[min(indent, len(line)):])
		text.WriteByte('\n')
	}
	end := len(strings.TrimRight(text.String(), "\n"))
	if !strip {
		end++
	}
	return text.String()[:end]
}

func (q *quick) quoted() string {
	quote, special := q.rest[0], "'\n\t"
	if quote == '"' {
		special = "\"\\\n\t"
	}
	var text strings.Builder
	for q.rest = q.rest[1:]; !q.gaveUp; {
		at := strings.IndexAny(q.rest, special)
		if at < 0 || q.rest[at] == '\t' {
			break
		}
		run, found := q.rest[:at], q.rest[at]
		switch q.rest = q.rest[at+1:]; {
		case found == '\n':
			text.WriteString(strings.TrimRight(run, " "))
			fold(&text, q.continueQuoted())
		case found == '\\':
			text.WriteString(run)
			q.escape(&text)
		case quote == '\'' && strings.HasPrefix(q.rest, "'"):
			text.WriteString(run)
			text.WriteByte('\'')
			q.rest = q.rest[1:]
		case text.Len() == 0:
			return run
		default:
			text.WriteString(run)
			return text.String()
		}
	}
	q.giveUp()
	return ""
}

// continueQuoted moves to the next text of a quoted scalar, and counts the blank lines before it.
func (q *quick) continueQuoted() int {
	blankLines, next := skipBlankLines(q.rest)
	indent := leadingSpaces(next)
	if q.rest = next[indent:]; indent == 0 {
		q.giveUp()
	}
	return blankLines
}

// escape reads what follows a backslash.
func (q *quick) escape(text *strings.Builder) {
	const names, meanings = `nrt"\ `, "\n\r\t\"\\ "
	if q.rest == "" {
		return
	}
	name := q.rest[0]
	switch q.rest = q.rest[1:]; {
	case name == '\n':
		text.WriteString(strings.Repeat("\n", q.continueQuoted()))
	case strings.IndexByte(names, name) >= 0:
		text.WriteByte(meanings[strings.IndexByte(names, name)])
	case name == 'u' && len(q.rest) >= 4:
		code, err := strconv.ParseUint(q.rest[:4], 16, 16)
		text.WriteRune(rune(code))
		if q.rest = q.rest[4:]; err != nil || utf16.IsSurrogate(rune(code)) {
			q.giveUp()
		}
	default:
		q.giveUp()
	}
}
