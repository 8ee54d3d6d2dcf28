package jq

import (
	"maps"
	"slices"
	"strconv"

	"github.com/itchyny/gojq"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
)

// Nearly every ignore rule is a chain of fields, indexes, iterations and simple
// selects. This file follows those in place, in one pass. It gives up at
// anything unusual, errors included, and gojq then has the last word.

type stepKind int

const (
	stepField stepKind = iota
	stepIndex
	stepEach
	stepSelect
)

type step struct {
	kind  stepKind
	field string
	index int
	test  condition
}

func plainSteps(query *gojq.Query) ([]step, bool) {
	switch {
	case len(query.FuncDefs) > 0 || len(query.Patterns) > 0:
		return nil, false
	case query.Op == gojq.OpPipe:
		left, leftOK := plainSteps(query.Left)
		right, rightOK := plainSteps(query.Right)
		if !leftOK || !rightOK {
			return nil, false
		}
		return append(left, right...), true
	case query.Term == nil:
		return nil, false
	}
	steps, ok := plainHead(query.Term)
	for _, suffix := range query.Term.SuffixList {
		switch { // "?" adds nothing, as the walk gives up where there would be an error
		case suffix.Iter:
			steps = append(steps, step{kind: stepEach})
		case suffix.Index != nil:
			next, plain := plainIndex(suffix.Index)
			steps, ok = append(steps, next), ok && plain
		}
	}
	if !ok {
		return nil, false
	}
	return steps, true
}

func plainHead(t *gojq.Term) ([]step, bool) {
	switch {
	case t.Type == gojq.TermTypeIdentity:
		return nil, true
	case t.Type == gojq.TermTypeQuery:
		return plainSteps(t.Query)
	case t.Type == gojq.TermTypeIndex:
		first, ok := plainIndex(t.Index)
		return []step{first}, ok
	case t.Type == gojq.TermTypeFunc && t.Func.Name == "select" && len(t.Func.Args) == 1:
		test := plainCondition(t.Func.Args[0])
		return []step{{kind: stepSelect, test: test}}, test != nil
	}
	return nil, false
}

func plainIndex(index *gojq.Index) (step, bool) {
	switch {
	case index.IsSlice:
		return step{}, false
	case index.Name != "":
		return step{field: index.Name}, true
	case index.Str != nil:
		return step{field: index.Str.Str}, index.Str.Queries == nil
	}
	key, ok := literal(index.Start)
	switch key := key.(type) {
	case string:
		return step{field: key}, ok
	case int64:
		return step{kind: stepIndex, index: int(key)}, ok && int64(int(key)) == key
	}
	return step{}, false
}

// child takes a field or index step. ok is false where jq would fail.
func (s *step) child(value any) (child any, index int, found, ok bool) {
	switch parent := value.(type) {
	case nil:
		return nil, 0, false, true
	case map[string]any:
		child, found = parent[s.field]
		return child, 0, found, s.kind == stepField
	case []any:
		if index = s.index; index < 0 {
			index += len(parent)
		}
		if found = 0 <= index && index < len(parent); found {
			child = parent[index]
		}
		return child, index, found, s.kind == stepIndex
	}
	return nil, 0, false, false
}

func plainPointers(steps []step, content map[string]any) ([]string, bool) {
	var w plainWalk
	var prefix [128]byte
	ok := w.follow(steps, content, prefix[:0], true)
	return w.pointers, ok
}

type plainWalk struct{ pointers []string }

// follow goes on past an absent field, where a later step could still fail.
func (w *plainWalk) follow(steps []step, value any, pointer []byte, exists bool) bool {
	for i := range steps {
		switch s := &steps[i]; s.kind {
		case stepEach:
			return w.each(steps[i+1:], value, pointer)
		case stepSelect:
			if holds, ok := s.test(value); !holds || !ok {
				return ok
			}
		default:
			child, index, found, ok := s.child(value)
			if !ok {
				return false
			}
			value, exists = child, found
			if s.kind == stepField {
				pointer = appendKey(pointer, s.field)
			} else {
				pointer = appendItem(pointer, index)
			}
		}
	}
	if exists {
		w.pointers = append(w.pointers, string(pointer))
	}
	return true
}

func (w *plainWalk) each(steps []step, value any, pointer []byte) bool {
	switch parent := value.(type) {
	case nil:
	case []any:
		for i, child := range parent {
			if !w.follow(steps, child, appendItem(pointer, i), true) {
				return false
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			if !w.follow(steps, parent[key], appendKey(pointer, key), true) {
				return false
			}
		}
	default:
		return false
	}
	return true
}

func appendKey(pointer []byte, key string) []byte {
	return append(append(pointer, '/'), jsonpointer.Escape(key)...)
}

func appendItem(pointer []byte, index int) []byte {
	return strconv.AppendInt(append(pointer, '/'), int64(index), 10)
}
