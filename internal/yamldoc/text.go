package yamldoc

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// decodeText returns data as UTF-8 with line feeds.
func decodeText(data []byte) (string, error) {
	var text string
	if order := utf16Order(data); order == nil {
		text = string(data)
	} else {
		var err error
		if text, err = decodeUTF16(data, order); err != nil {
			return "", err
		}
	}
	if strings.Contains(text, "\r") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		number := 0
		for line := range strings.Lines(text) {
			if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
				return "", &Problem{Line: number, Message: "this is not UTF-8 or UTF-16 text; save the file as UTF-8"}
			}
		}
	}
	return strings.TrimSuffix(text, "\x1a"), nil // DOS tools end a file with Ctrl-Z
}

func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func decodeUTF16(data []byte, order binary.ByteOrder) (string, error) {
	broken := &Problem{Message: "the input starts as UTF-16 but is cut short or damaged; save the file as UTF-8"}
	if len(data)%2 != 0 {
		return "", broken
	}
	var text strings.Builder
	for ; len(data) > 0; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if data = data[2:]; len(data) == 0 {
				return "", broken
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return "", broken
			}
		}
		text.WriteRune(r)
	}
	return text.String(), nil
}

// section is the text of one YAML document, or of several JSON values.
type section struct {
	text string
	line int
}

// split cuts text at the lines that start and end documents, and drops what
// comes before a document's content. A document is then read alone, as in
// kubectl, so its anchors do not reach the next.
func split(text string) []section {
	var sections []section
	start, startLine := -1, 0
	offset, number := 0, 0
	for line := range strings.Lines(text) {
		number++
		end := offset + len(line)
		// Files that were joined keep their byte-order marks.
		content := strings.TrimPrefix(line, byteOrderMark)
		if rest, isMarker := cutMarker(content); isMarker {
			if start >= 0 {
				sections = append(sections, section{text[start:offset], startLine})
			}
			start, content = -1, strings.TrimLeft(rest, " \t")
		}
		if start < 0 && !isBlank(content) && !strings.HasPrefix(content, "%YAML") {
			start, startLine = end-len(content), number
		}
		if offset = end; len(sections) > MaxDocuments {
			break
		}
	}
	if start >= 0 {
		sections = append(sections, section{text[start:], startLine})
	}
	return sections
}

func cutMarker(line string) (rest string, ok bool) {
	if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "...") {
		return "", false
	}
	rest = line[3:]
	return rest, isBlank(rest) || line[0] == '-' && (rest[0] == ' ' || rest[0] == '\t')
}

func isBlank(line string) bool {
	line = strings.TrimLeft(line, " \t\n")
	return line == "" || line[0] == '#'
}

func (s section) problem(line int, message string) *Problem {
	return &Problem{Line: s.line + line - 1, Message: message}
}
