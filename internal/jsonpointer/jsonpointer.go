// Package jsonpointer reads and writes RFC 6901 pointers into unstructured content.
package jsonpointer

import (
	"strconv"
	"strings"

	"github.com/keelson-sdk/keelson/internal/tree"
)

// Escape writes a map key as one token of a pointer.
func Escape(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

// Unescape is the inverse of [Escape].
func Unescape(token string) string {
	return strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
}

// Key extends pointer by a map key.
func Key(pointer, key string) string { return pointer + "/" + Escape(key) }

// Item extends pointer by a list index.
func Item(pointer string, index int) string { return pointer + "/" + strconv.Itoa(index) }

// Split returns the unescaped tokens of pointer. The empty pointer has none.
func Split(pointer string) []string {
	tokens := strings.Split(pointer, "/")[1:]
	for i, token := range tokens {
		tokens[i] = Unescape(token)
	}
	return tokens
}

// Join is the inverse of [Split].
func Join(tokens ...string) string {
	var pointer strings.Builder
	for _, token := range tokens {
		pointer.WriteByte('/')
		pointer.WriteString(Escape(token))
	}
	return pointer.String()
}

// Index reads token as a position in a list of the given length. A negative
// one counts from the end.
func Index(token string, length int) (int, bool) {
	if token == "" || token[0] != '-' && (token[0] < '0' || token[0] > '9') {
		return 0, false
	}
	index, err := strconv.Atoi(token)
	if index < 0 {
		index += length
	}
	return index, err == nil && 0 <= index && index < length
}

// Get returns the value that tokens lead to.
func Get(value any, tokens ...string) (any, bool) {
	for _, token := range tokens {
		var found bool
		switch parent := tree.AsJSON(value).(type) {
		case map[string]any:
			value, found = parent[token]
		case []any:
			var index int
			if index, found = Index(token, len(parent)); found {
				value = parent[index]
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}
