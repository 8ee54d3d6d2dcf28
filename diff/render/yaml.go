package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/keelson-sdk/keelson/internal/redact"
)

// toYAML writes unstructured content with its keys in order. A YAML library
// would not do: it folds a text into one quoted line as soon as one of its lines
// ends in a space, and then a diff by line shows all of it as changed.
func toYAML(value any) string {
	var out strings.Builder
	writeYAML(&out, value, "")
	return out.String()
}

// writeYAML continues the current line. Later lines begin with indent.
func writeYAML(out *strings.Builder, value any, indent string) {
	if !isBlock(value) {
		out.WriteString(scalar(value) + "\n")
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for i, key := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				out.WriteString(indent)
			}
			writeField(out, key, value[key], indent)
		}
	case []any:
		for i, item := range value {
			if i > 0 {
				out.WriteString(indent)
			}
			out.WriteString("- ")
			writeYAML(out, item, indent+"  ")
		}
	case string:
		writeLiteral(out, value, indent)
	}
}

func writeField(out *strings.Builder, key string, value any, indent string) {
	out.WriteString(scalar(key) + ":")
	if _, isText := value.(string); isText || !isBlock(value) {
		out.WriteByte(' ')
		writeYAML(out, value, indent+"  ")
		return
	}
	if _, isMap := value.(map[string]any); isMap {
		indent += "  "
	}
	out.WriteString("\n" + indent)
	writeYAML(out, value, indent)
}

func writeLiteral(out *strings.Builder, text, indent string) {
	out.WriteByte('|')
	if strings.ContainsRune(" \t\n", rune(text[0])) {
		out.WriteByte('2')
	}
	if !strings.HasSuffix(text, "\n") {
		out.WriteByte('-')
	} else if strings.HasSuffix(text, "\n\n") {
		out.WriteByte('+')
	}
	out.WriteByte('\n')
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString(indent)
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
}

// isBlock reports whether value is written on lines of its own.
func isBlock(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	case string:
		return strings.Contains(strings.TrimRight(value, "\n"), "\n")
	}
	return false
}

// scalar writes any value on one line. A string has quotes if it could be taken for something else.
func scalar(value any) string {
	if text, ok := value.(string); ok {
		if isBare(text) {
			return text
		}
		return strconv.Quote(text)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}

func isBare(text string) bool {
	if text == "" || strings.HasSuffix(text, " ") || strings.HasSuffix(text, ":") || strings.Contains(text, ": ") || strings.Contains(text, " #") ||
		strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return false
	}
	switch first := rune(text[0]); {
	case unicode.IsDigit(first):
		// A quantity or a duration, such as 500m, 1Gi or 30s.
		unit := strings.TrimLeft(text, "0123456789.")
		return len(unit) <= 2 && strings.Trim(unit, "numkKMGTPish") == "" && unit != ""
	case first == '/' || len(text) > 2 && strings.HasPrefix(text, "--") && text[2] != '-':
		return true
	case first > unicode.MaxASCII || unicode.IsLetter(first):
		return len(text) > 5 || !slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text))
	}
	return false
}

// shown is [scalar] for a reader, who needs no quotes around a mask.
func shown(value any, masked bool) string {
	if masked && value == redact.Mask {
		return redact.Mask
	}
	return scalar(value)
}
