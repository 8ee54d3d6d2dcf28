package yamldoc

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/keelson-sdk/keelson/internal/safetext"
)

// readJSON reads JSON values one after another.
func (s section) readJSON() ([]Document, error) {
	if err := s.checkEntries(",", "[", "{"); err != nil {
		return nil, err
	}
	var documents []Document
	text := strings.ReplaceAll(s.text, "\n"+byteOrderMark, "\n")
	decoder := json.NewDecoder(strings.NewReader(text))
	counted, line := 0, 1
	lineAt := func(offset int) int {
		offset = max(min(offset, len(text)), counted)
		line += strings.Count(text[counted:offset], "\n")
		counted = offset
		return line
	}
	for range MaxDocuments + 1 {
		var raw json.RawMessage
		var syntax *json.SyntaxError
		switch err := decoder.Decode(&raw); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case errors.As(err, &syntax):
			// The offset of a decoder's error does not count the space between values.
			start := int(decoder.InputOffset())
			errors.As(json.Unmarshal([]byte(text[start:]), &raw), &syntax)
			at := min(max(start+int(syntax.Offset)-1, 0), len(text))
			if strings.HasPrefix(text[at:], "/") || strings.HasPrefix(text[at:], noBreakSpace) {
				return nil, s.problem(lineAt(at), cmp.Or(lineFault(text[at:min(at+2, len(text))]), jsonCause(syntax)))
			}
			return nil, s.problem(lineAt(at), jsonCause(syntax))
		case err != nil:
			return nil, s.problem(lineAt(len(strings.TrimSpace(text))), "invalid JSON: the text ends before its last bracket or quote")
		}
		end := int(decoder.InputOffset())
		source := section{text: text[end-len(raw) : end], line: s.line + lineAt(end-len(raw)) - 1}
		document, err := source.readJSONValue(raw)
		if err != nil {
			return nil, err
		}
		if document.Value != nil {
			documents = append(documents, document)
		}
	}
	return nil, tooManyDocuments()
}

// jsonCause leaves out the character that the decoder quotes.
func jsonCause(err *json.SyntaxError) string {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return tooDeep()
	}
	_, place, _ := strings.Cut(strings.TrimPrefix(err.Error(), "invalid character '"), "' ")
	return "invalid JSON: unexpected character " + place
}

func (s section) readJSONValue(raw []byte) (Document, error) {
	var value any
	duplicates, err := kjson.UnmarshalStrict(raw, &value, kjson.DisallowDuplicateFields)
	switch {
	case err != nil:
		return Document{}, s.problem(1, "invalid JSON: a number is out of range")
	case deeperThan(value, MaxDepth):
		return Document{}, s.problem(1, tooDeep())
	}
	document := newDocument(value, s)
	for _, duplicate := range duplicates {
		var field kjson.FieldError
		if errors.As(duplicate, &field) {
			path := strings.FieldsFunc(field.FieldPath(), func(r rune) bool { return r == '.' || r == '[' || r == ']' })
			document.Warnings = append(document.Warnings, Problem{Line: document.Line(path...), Message: duplicateKey(field.FieldPath())})
		}
	}
	return document, nil
}

func duplicateKey(key string) string {
	return `the key "` + safetext.Line(safetext.Truncate(key, 200)) + `" appears twice; its last value is used`
}

func deeperThan(value any, depth int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if deeperThan(child, depth-1) {
				return true
			}
		}
	case []any:
		for _, child := range value {
			if deeperThan(child, depth-1) {
				return true
			}
		}
	}
	return depth < 0
}
