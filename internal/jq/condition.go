package jq

import (
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// A condition is the argument of a select, run without gojq. ok is false where only gojq can tell.
type condition func(value any) (holds, ok bool)

// plainCondition returns nil for a query that is not simple enough.
func plainCondition(query *gojq.Query) condition {
	if len(query.FuncDefs) > 0 || len(query.Patterns) > 0 {
		return nil
	}
	if isTruthy := at(query, func(value any) (bool, bool) { return value != nil && value != false, isPlain(value) }); isTruthy != nil {
		return isTruthy
	}
	switch query.Op {
	case gojq.OpAnd, gojq.OpOr:
		return either(plainCondition(query.Left), plainCondition(query.Right), query.Op == gojq.OpOr)
	case gojq.OpEq, gojq.OpNe:
		if want, ok := literal(query.Right); ok {
			return at(query.Left, equals(want, query.Op == gojq.OpEq))
		}
	case gojq.OpPipe:
		return at(query.Left, plainCondition(query.Right))
	}
	switch t := query.Term; {
	case t == nil || len(t.SuffixList) > 0:
	case t.Type == gojq.TermTypeQuery:
		return plainCondition(t.Query)
	case t.Type == gojq.TermTypeFunc && len(t.Func.Args) == 1:
		if text, ok := literalText(t.Func.Args[0]); ok {
			return textCondition(t.Func.Name, text)
		}
	}
	return nil
}

// at applies test to the one value that path leads to.
func at(path *gojq.Query, test condition) condition {
	steps, ok := plainSteps(path)
	if !ok || test == nil || slices.ContainsFunc(steps, func(s step) bool { return s.kind > stepIndex }) {
		return nil
	}
	return func(value any) (holds, ok bool) {
		for i := range steps {
			if value, _, _, ok = steps[i].child(value); !ok {
				return false, false
			}
		}
		return test(value)
	}
}

// either is "or" if decisive is true, and "and" otherwise.
func either(left, right condition, decisive bool) condition {
	if left == nil || right == nil {
		return nil
	}
	return func(value any) (bool, bool) {
		if holds, ok := left(value); !ok || holds == decisive {
			return holds, ok
		}
		return right(value)
	}
}

func equals(want any, equal bool) condition {
	return func(value any) (bool, bool) { return isPlain(value) && (value == want) == equal, isPlain(value) }
}

// isPlain reports a value that equals a literal in jq exactly when it does in Go.
func isPlain(value any) bool {
	switch value.(type) {
	case nil, bool, string, int64, map[string]any, []any:
		return true
	}
	return false
}

func textCondition(function, argument string) condition {
	const maxWork = 1 << 18
	test, cost := strings.Contains, 1
	switch function {
	case "contains":
	case "startswith":
		test = strings.HasPrefix
	case "endswith":
		test = strings.HasSuffix
	case "test":
		pattern, err := regexp.Compile(argument)
		if cost, _ = regexpStates(argument); err != nil || cost > 64 {
			return nil
		}
		test = func(text, _ string) bool { return pattern.MatchString(text) }
	default:
		return nil
	}
	return func(value any) (bool, bool) {
		text, ok := value.(string)
		ok = ok && len(text)*cost <= maxWork
		return ok && test(text, argument), ok
	}
}
