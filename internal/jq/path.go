package jq

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// errNoPath replaces jq's "invalid path", which does not say what to do.
var errNoPath = errors.New("the expression must select fields, but builds a new value, as del, map and to_entries do; " +
	"pick items with .[] | select(...), and keys with .[keys[] | select(...)]")

// Path is a compiled expression that selects fields, such as jq's del takes.
// Unlike in jq, iterating over a field that is absent or null selects nothing
// and is no error.
type Path struct {
	program *Program
	// outline is empty and filtered for an expression that has none.
	outline outline
}

// CompilePath checks and compiles an expression that selects fields.
func CompilePath(source string) (*Path, error) {
	query, err := parse(source)
	if err != nil {
		return nil, err
	}
	// The outline is taken first, because compile rewrites the tree.
	var shape outline
	if !shape.addQuery(query) {
		shape = outline{filtered: true}
	}
	program, err := compile(call("path", query), &rewriter{skipNull: true})
	if err != nil {
		return nil, err
	}
	return &Path{program: program, outline: shape}, nil
}

// Pointers returns a JSON pointer to each selected field that content has.
func (p *Path) Pointers(ctx context.Context, content map[string]any) ([]string, error) {
	var pointers []string
	input := narrow(content, p.outline.tokens[:p.outline.leadingFields])
	err := p.program.run(ctx, input, isSecret(content), func(path any) {
		keys, _ := path.([]any)
		pointers = appendPointers(pointers, content, keys)
	})
	switch {
	case err == nil:
		return pointers, nil
	case strings.HasPrefix(err.Error(), "invalid path"):
		return nil, errNoPath
	}
	return nil, err
}

// appendPointers resolves one of jq's paths, which may hold negative indexes
// and slices and may lead to nothing.
func appendPointers(pointers []string, value any, keys []any) []string {
	pointer := ""
	offset, sliced := 0, false
	for _, key := range keys {
		value = tree.AsJSON(value)
		list, isList := value.([]any)
		switch key := key.(type) {
		case string:
			fields, _ := value.(map[string]any)
			var found bool
			if value, found = fields[key]; !found {
				return pointers
			}
			pointer = jsonpointer.Key(pointer, key)
		case map[string]any:
			if !isList {
				return pointers
			}
			start := sliceBound(key["start"], 0, len(list), math.Floor)
			end := sliceBound(key["end"], len(list), len(list), math.Ceil)
			value, offset, sliced = list[start:max(start, end)], offset+start, true
		default:
			index, ok := gojq.ToInt(key)
			if index < 0 {
				index += len(list)
			}
			if !ok || index < 0 || index >= len(list) {
				return pointers
			}
			value, pointer = list[index], jsonpointer.Item(pointer, offset+index)
			offset, sliced = 0, false
		}
	}
	if !sliced {
		return append(pointers, pointer)
	}
	for i := range value.([]any) {
		pointers = append(pointers, jsonpointer.Item(pointer, offset+i))
	}
	return pointers
}

func sliceBound(bound any, omitted, length int, round func(float64) float64) int {
	n, ok := gojq.ToFloat64(bound)
	if !ok || math.IsNaN(n) {
		return omitted
	}
	if n = round(n); n < 0 {
		n += float64(length)
	}
	return int(min(max(n, 0), float64(length)))
}

// Outline returns pointer tokens that enclose all that the expression selects,
// with "*" for any key or item. If exact, it selects all that they match.
func (p *Path) Outline() (tokens []string, exact bool) {
	return slices.Clone(p.outline.tokens), !p.outline.filtered
}
