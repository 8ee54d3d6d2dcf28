package normalize

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/tree"
)

const wildcard = "*"

// pattern is a JSON pointer that may hold wildcards and negative indexes.
type pattern struct {
	// valid is false for text that is no pointer. It matches nothing, and Lint says why.
	valid  bool
	tokens []string
	// fixed is the one pointer that the pattern can resolve to, if there is only one.
	fixed string
}

func compilePattern(text string, allowRoot bool) pattern {
	if !strings.HasPrefix(text, "/") {
		return pattern{valid: text == "" && allowRoot}
	}
	p := pattern{valid: true, tokens: jsonpointer.Split(text)}
	if !slices.ContainsFunc(p.tokens, varies) {
		p.fixed = jsonpointer.Join(p.tokens...)
	}
	return p
}

func varies(token string) bool {
	index, err := strconv.Atoi(token)
	return token == wildcard || err == nil && (index < 0 || strconv.Itoa(index) != token)
}

// resolve visits the pointer of each field that p matches, until visit returns false.
func (p *pattern) resolve(content map[string]any, isSecret bool, visit func(pointer string) bool) bool {
	if isSecret && len(p.tokens) > 0 {
		// The server folds stringData into data, so a rule on one is a rule on both.
		if p.tokens[0] == "data" || p.tokens[0] == "stringData" {
			return resolveKey(content, "data", "", p.tokens[1:], visit) && resolveKey(content, "stringData", "", p.tokens[1:], visit)
		}
	}
	if p.fixed != "" {
		_, found := jsonpointer.Get(content, p.tokens...)
		return !found || visit(p.fixed)
	}
	return !p.valid || resolveTokens(content, "", p.tokens, visit)
}

func resolveKey(fields map[string]any, key, pointer string, rest []string, visit func(string) bool) bool {
	child, found := fields[key]
	return !found || resolveTokens(child, jsonpointer.Key(pointer, key), rest, visit)
}

func resolveTokens(value any, pointer string, tokens []string, visit func(string) bool) bool {
	if len(tokens) == 0 {
		return visit(pointer)
	}
	switch parent := tree.AsJSON(value).(type) {
	case map[string]any:
		if tokens[0] != wildcard {
			return resolveKey(parent, tokens[0], pointer, tokens[1:], visit)
		}
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			if !resolveKey(parent, key, pointer, tokens[1:], visit) {
				return false
			}
		}
	case []any:
		if index, ok := jsonpointer.Index(tokens[0], len(parent)); ok {
			return resolveTokens(parent[index], jsonpointer.Item(pointer, index), tokens[1:], visit)
		}
		for i := 0; tokens[0] == wildcard && i < len(parent); i++ {
			if !resolveTokens(parent[i], jsonpointer.Item(pointer, i), tokens[1:], visit) {
				return false
			}
		}
	}
	return true
}

// encloses reports that every field which inner matches is at or below one that outer matches.
func encloses(outer, inner []string) bool {
	return len(outer) <= len(inner) &&
		slices.EqualFunc(outer, inner[:len(outer)], func(a, b string) bool { return a == wildcard || a == b })
}
