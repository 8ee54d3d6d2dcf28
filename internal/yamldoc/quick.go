package yamldoc

import (
	"strings"
	"unicode/utf8"
)

// quick reads the plain block style that makes up nearly all of a rendered chart,
// several times faster than the full parser. It knows no errors and no warnings:
// at anything else it gives up, and the full parser reads the document instead.
type quick struct {
	// rest is the text still to read, and indent the column at which it starts, or -1 at the end.
	rest   string
	indent int
	gaveUp bool
}

func readQuickly(text string) (map[string]any, bool) {
	if !isOrdinaryText(text) {
		return nil, false
	}
	q := &quick{rest: text}
	q.nextContent()
	fields := q.mapping(0)
	return fields, !q.gaveUp && q.indent < 0
}

// isOrdinaryText is false for the characters that YAML forbids, or takes for line breaks.
func isOrdinaryText(text string) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' {
			continue
		}
		r, width := utf8.DecodeRuneInString(text[i:])
		if r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			return false
		}
		i += width - 1
	}
	return true
}

func (q *quick) giveUp() {
	q.rest, q.indent, q.gaveUp = "", -1, true
}

func leadingSpaces(text string) int {
	n := 0
	for n < len(text) && text[n] == ' ' {
		n++
	}
	return n
}

func cutLine(text string) (line, rest string) {
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end], text[end+1:]
	}
	return text, ""
}

// nextContent moves from the start of a line past blank lines and comments.
func (q *quick) nextContent() {
	for q.rest != "" {
		q.indent = leadingSpaces(q.rest)
		if q.rest = q.rest[q.indent:]; !q.atLineEnd() {
			return
		}
		_, q.rest = cutLine(q.rest)
	}
	q.indent = -1
}

func (q *quick) atLineEnd() bool { return q.rest == "" || q.rest[0] == '\n' || q.rest[0] == '#' }

// endLine moves past the rest of a line that may hold only a comment.
func (q *quick) endLine() {
	spaces := leadingSpaces(q.rest)
	if q.rest = q.rest[spaces:]; !q.atLineEnd() || spaces == 0 && strings.HasPrefix(q.rest, "#") {
		q.giveUp()
	}
	_, q.rest = cutLine(q.rest)
}

func separatorAt(text string, i int) bool { return i >= len(text) || text[i] == ' ' || text[i] == '\n' }

func (q *quick) atItem() bool { return strings.HasPrefix(q.rest, "-") && separatorAt(q.rest, 1) }

// key returns the key that rest starts with, and its length with the colon, or 0.
func (q *quick) key() (key string, length int) {
	const longestKey = 512
	text := q.rest[:min(len(q.rest), longestKey)]
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		end := 1 + strings.IndexAny(text[1:], "\"'\\\n")
		if end == 0 || text[end] != text[0] || !strings.HasPrefix(text[end+1:], ":") || !separatorAt(q.rest, end+2) {
			return "", 0
		}
		return text[1:end], end + 2
	}
	for i := 0; i < len(text) && text[i] != '\n' && text[i] != '\t' && text[i] != '#'; i++ {
		if text[i] == ':' && separatorAt(q.rest, i+1) {
			key = text[:i]
			if !startsPlain(key) || key[0] == '-' || key[0] == '.' || key[i-1] == ' ' || key == "<<" ||
				strings.HasPrefix(key, noBreakSpace) || !staysText(key) {
				break
			}
			return key, i + 1
		}
	}
	return "", 0
}

func (q *quick) mapping(depth int) map[string]any {
	fields := map[string]any{}
	for indent := q.indent; ; {
		key, length := q.key()
		if length == 0 || depth >= MaxDepth {
			q.giveUp()
			return nil
		}
		count := len(fields)
		q.rest = q.rest[length+leadingSpaces(q.rest[length:]):]
		if !q.atLineEnd() {
			fields[key] = q.scalar(indent)
		} else if q.nextLine(); q.indent > indent || q.indent == indent && q.atItem() {
			fields[key] = q.node(indent, depth+1)
		} else {
			fields[key] = nil
		}
		if repeated := len(fields) == count; repeated || q.indent > indent {
			q.giveUp()
		}
		if q.indent < indent {
			return fields
		}
	}
}

func (q *quick) nextLine() {
	_, q.rest = cutLine(q.rest)
	q.nextContent()
}

func (q *quick) sequence(depth int) []any {
	var items []any
	indent := q.indent
	for q.indent == indent && q.atItem() {
		width := 1 + leadingSpaces(q.rest[1:])
		if q.rest, q.indent = q.rest[width:], indent+width; q.atLineEnd() {
			q.nextLine()
		}
		if q.indent <= indent || depth >= MaxDepth {
			q.giveUp()
			return nil
		}
		items = append(items, q.node(indent, depth+1))
	}
	if q.indent > indent {
		q.giveUp()
	}
	return items
}

// node reads a value that starts a line or a list item, in a block at the column parent.
func (q *quick) node(parent, depth int) any {
	if q.atItem() {
		return q.sequence(depth)
	}
	if _, length := q.key(); length > 0 {
		return q.mapping(depth)
	}
	return q.scalar(parent)
}
