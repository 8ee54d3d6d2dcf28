package schema

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Problem is a place where content does not fit its type. It quotes no value
// but a list's keys.
type Problem struct {
	Pointer, Field, Message string
	// Unknown says that the field is not declared.
	Unknown bool
}

// Problems is the error of content that the server would refuse.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Field + ": " + problem.Message
	}
	return safetext.Line(strings.Join(lines, "; "))
}

func (p *Problems) add(at *location, message string) {
	pointer, field := at.spell()
	*p = append(*p, Problem{Pointer: pointer, Field: field, Message: message, Unknown: message == unknownField})
}

func (p Problems) sorted() Problems {
	slices.SortFunc(p, func(a, b Problem) int { return cmp.Compare(a.Pointer, b.Pointer) })
	return p
}

const unknownField = "field not declared in schema"

// Validate finds the unknown fields, wrong types and repeated keys of a manifest.
func (t *Type) Validate(manifest map[string]any) Problems {
	var problems Problems
	t.validate(manifest, nil, &problems)
	return problems.sorted()
}

func (t *Type) validate(value any, at *location, problems *Problems) {
	if t == nil || t.Shape == Any || t.loose || value == nil {
		return
	}
	if want := t.mismatch(value); want != "" {
		problems.add(at, "expected "+want+", got "+describe(value))
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			here := location{parent: at, name: name}
			if childType := t.Child(name); childType == nil {
				problems.add(&here, unknownField)
			} else {
				childType.validate(child, &here, problems)
			}
		}
	case []any:
		for i, item := range value {
			t.Elem.validate(item, &location{parent: at, list: t, item: item, index: i}, problems)
		}
		if t.Associative() {
			t.validateKeys(value, at, problems)
		}
	}
}

func (t *Type) validateKeys(items []any, at *location, problems *Problems) {
	seen := make(map[string]bool, len(items))
	var key []byte
	for i, item := range items {
		key = t.AppendItemKey(key[:0], item)
		switch {
		case item == nil:
			problems.add(&location{parent: at, list: t, index: i}, "a list item must not be null")
		case string(key) == "k:{}":
			problems.add(&location{parent: at, list: t, index: i}, "the item lacks its key, "+strings.Join(t.Keys, " and "))
		case seen[string(key)]:
			problems.add(at, "duplicate entries for key ["+t.ItemLabel(item)+"]")
		}
		seen[string(key)] = true
	}
}

// mismatch says what t wants, if value is not that.
func (t *Type) mismatch(value any) string {
	text, isText := value.(string)
	_, isWhole := tree.Whole(value)
	fits, want := true, ""
	switch t.Shape {
	case Object:
		_, fits = value.(map[string]any)
		want = "a map"
	case List:
		_, fits = value.([]any)
		want = "a list"
	case String:
		fits, want = isText, "a string"
	case Integer:
		fits, want = isWhole, "an integer"
	case Number:
		_, isFloat := value.(float64)
		fits, want = isWhole || isFloat, "a number"
	case Boolean:
		_, fits = value.(bool)
		want = "a boolean"
	case IntOrString:
		fits, want = isText || isWhole, "an integer or a string"
	case Bytes:
		_, err := base64.StdEncoding.DecodeString(text)
		fits, want = isText && err == nil, "base64 text"
	case Time:
		_, err := time.Parse(time.RFC3339, text)
		fits, want = err == nil, "an RFC 3339 time"
	case Quantity, MilliQuantity:
		_, fits = parseQuantity(value)
		want = "a quantity"
	}
	if fits {
		return ""
	}
	return want
}

func describe(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	}
	return "a number"
}

// Nulls finds the nulls for which the server refuses a merged custom resource:
// those in fields that are neither nullable nor defaulted.
func (t *Type) Nulls(merged map[string]any) Problems {
	var problems Problems
	t.findNulls(merged, nil, &problems)
	return problems.sorted()
}

func (t *Type) findNulls(value any, at *location, problems *Problems) {
	if t == nil || t.Native || t.Shape == Any {
		return
	}
	switch value := value.(type) {
	case nil:
		if !t.nullable {
			problems.add(at, "would be null after the apply, which its schema forbids; leave it out or give it a value")
		}
	case map[string]any:
		for name, child := range value {
			if field := t.Fields[name]; child != nil || field == nil || field.Default == nil {
				t.Child(name).findNulls(child, &location{parent: at, name: name}, problems)
			}
		}
	case []any:
		for i, item := range value {
			t.Elem.findNulls(item, &location{parent: at, list: t, item: item, index: i}, problems)
		}
	}
}
