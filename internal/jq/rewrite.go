package jq

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

const (
	budgetVariable = "$__budget"
	meterFunction  = "_meter"

	// frameCost is what one node of a function's body can add to each call of it.
	frameCost = 32
	// maxCounted bounds the time to compile nested calls, whose nodes are counted at every level.
	maxCounted = 200_000
)

// rewriter puts meters into a syntax tree, and refuses what they cannot bound.
type rewriter struct {
	// skipNull makes .[] yield nothing for null, where jq would fail.
	skipNull bool

	defined, builtins map[string]bool
	// counted is the number of nodes in all frames so far.
	counted int
	deletes bool
	err     error
}

func (r *rewriter) rewrite(query *gojq.Query) error {
	r.defined, r.builtins = map[string]bool{}, map[string]bool{}
	walk(query, r.declare)
	walk(query, func(node any) {
		switch node := node.(type) {
		case *gojq.Query:
			r.operator(node)
		case *gojq.Term:
			r.term(node)
		case *gojq.FuncDef:
			node.Body = r.framed(node.Body)
		case *gojq.Index:
			if !node.IsSlice {
				node.Start = checkedKey(node.Start)
			}
		case *gojq.PatternObject:
			node.KeyQuery = checkedKey(node.KeyQuery)
			interpolated(node.KeyString)
		}
	})
	return r.err
}

func (r *rewriter) refuse(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// declare notes the functions that the expression defines, and keeps the meters' names from it.
func (r *rewriter) declare(node any) {
	var names []string
	switch node := node.(type) {
	case *gojq.FuncDef:
		names = append([]string{node.Name}, node.Args...)
		r.defined[node.Name] = true
	case *gojq.Func:
		names = []string{node.Name}
	case *gojq.Pattern:
		names = []string{node.Name}
	case *gojq.PatternObject:
		names = []string{node.Key}
	case *gojq.ObjectKeyVal:
		names = []string{node.Key}
	}
	for _, name := range names {
		if name == budgetVariable || name == "$ENV" || strings.TrimPrefix(name, "$") == meterFunction {
			r.refuse("%s is not available", name)
		}
	}
}

func metered(kind meter, operands ...*gojq.Query) *gojq.Query {
	return call(meterFunction, append([]*gojq.Query{call(budgetVariable), integer(int(kind))}, operands...)...)
}

// framed charges for entering body, which bounds recursion.
func (r *rewriter) framed(body *gojq.Query) *gojq.Query {
	if r.counted > maxCounted {
		r.refuse("the expression is nested too deeply")
		return body
	}
	nodes := 0
	walk(body, func(node any) {
		switch node.(type) {
		case *gojq.Term, *gojq.Pattern, *gojq.PatternObject:
			nodes++
		}
	})
	r.counted += nodes
	return pipe(metered(meterFixed, integer((nodes+16)*frameCost)), body)
}

func checkedKey(key *gojq.Query) *gojq.Query {
	if _, constant := literal(key); constant || key == nil {
		return key
	}
	return pipe(key, metered(meterKey))
}

func (r *rewriter) operator(query *gojq.Query) {
	operation := &gojq.Query{Left: query.Left, Op: query.Op, Right: query.Right}
	paired := func(kind meter) *gojq.Query {
		return pipe(metered(kind, query.Left, query.Right), &gojq.Query{Left: item(0), Op: query.Op, Right: item(1)})
	}
	switch query.Op {
	case gojq.OpAdd, gojq.OpMod:
	case gojq.OpMul:
		operation = paired(meterMultiply)
	case gojq.OpDiv:
		operation = paired(meterDivide)
	case gojq.OpSub:
		operation = paired(meterSubtract)
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub,
		gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		r.refuse("%q assigns, and an expression can only read (== compares)", query.Op.String())
		return
	default:
		return
	}
	operation = pipe(operation, metered(meterValue))
	query.Left, query.Op, query.Right = operation.Left, operation.Op, operation.Right
}

func (r *rewriter) term(t *gojq.Term) {
	suffixes := t.SuffixList
	head := *t
	head.SuffixList = nil
	switch t.Type {
	case gojq.TermTypeArray, gojq.TermTypeObject:
		head = group(pipe(term(head), metered(meterValue)))
	case gojq.TermTypeRecurse:
		head = group(pipe(metered(meterValue), term(head)))
	case gojq.TermTypeString, gojq.TermTypeFormat:
		if t.Str == nil {
			head = group(pipe(metered(meterValue), metered(meterText, integer(6)), term(head), metered(meterValue)))
		}
		interpolated(t.Str)
	case gojq.TermTypeFunc:
		head = r.function(head)
	}
	if t.Index != nil {
		interpolated(t.Index.Str)
	}
	if t.Object != nil {
		for _, entry := range t.Object.KeyVals {
			interpolated(entry.KeyString)
		}
	}
	for _, suffix := range suffixes {
		if suffix.Index != nil {
			interpolated(suffix.Index.Str)
		}
		if suffix.Iter {
			source := pipe(term(head), metered(meterItems))
			if r.skipNull {
				source = pipe(source, skipNull())
			}
			head = group(source)
		}
		head.SuffixList = append(head.SuffixList, suffix)
	}
	*t = head
}

// skipNull names no function, since the expression could have redefined it.
func skipNull() *gojq.Query {
	identity := gojq.Term{Type: gojq.TermTypeIdentity}
	nothing := gojq.Term{Type: gojq.TermTypeIdentity, SuffixList: []*gojq.Suffix{{Iter: true}, {Optional: true}}}
	return term(gojq.Term{Type: gojq.TermTypeIf, If: &gojq.If{
		Cond: &gojq.Query{Left: term(identity), Op: gojq.OpEq, Right: term(gojq.Term{Type: gojq.TermTypeNull})},
		Then: term(nothing),
		Else: term(identity),
	}})
}

// interpolated charges for each "\(part)". gojq adds the parts one at a time,
// so each may be copied once for every other.
func interpolated(text *gojq.String) {
	if text == nil {
		return
	}
	for i, part := range text.Queries {
		if part.Term.Str == nil {
			text.Queries[i] = term(group(pipe(part, metered(meterValue), metered(meterText, integer(len(text.Queries))))))
		}
	}
}

func (r *rewriter) function(head gojq.Term) gojq.Term {
	name, args := head.Func.Name, head.Func.Args
	if why := refusal(name); why != "" && (!r.defined[name] || r.isBuiltin(name, len(args))) {
		r.refuse("%s is not available: %s", name, why)
	}
	if name[0] == '$' || isCheap(name, len(args)) && !r.defined[name] {
		return head
	}
	if !r.isBuiltin(name, len(args)) || isCheap(name, len(args)) {
		for i, arg := range args {
			args[i] = r.framed(arg)
		}
		return head
	}
	r.deletes = r.deletes || slices.Contains([]string{"del", "map_values", "walk"}, name)
	before := r.precharge(name, args)
	for i, arg := range args {
		if _, constant := literal(arg); !constant {
			args[i] = pipe(r.framed(arg), metered(meterValue))
		}
	}
	return group(pipe(before, term(head), metered(meterValue)))
}

// precharge meters what a built-in function spends before it returns.
func (r *rewriter) precharge(name string, args []*gojq.Query) *gojq.Query {
	switch name {
	case "test", "match", "capture", "scan", "splits", "sub", "gsub":
		return r.regexp(name, args)
	case "split":
		if len(args) == 2 {
			return r.regexp(name, args)
		}
		return metered(meterText, integer(valueCost))
	case "explode":
		return metered(meterText, integer(valueCost))
	case "fromjson":
		return metered(meterText, integer(2*valueCost))
	case "tonumber":
		return metered(meterRescan, integer(1))
	case "contains", "inside":
		args[0] = metered(meterSubstring, args[0])
	case "index", "rindex", "indices", "getpath", "nth": // to index by a list is to search for it
		args[0] = metered(meterSearch, args[0])
	case "join":
		args[0] = metered(meterJoin, args[0])
	case "strftime":
		if _, constant := literalText(args[0]); !constant {
			r.refuse("the format of strftime must be a plain string")
		}
	}
	return metered(meterValue)
}

// regexp wants a constant pattern, as gojq keeps each one that it has seen for ever.
func (r *rewriter) regexp(name string, args []*gojq.Query) *gojq.Query {
	pattern, constant := literalText(args[0])
	if !constant {
		r.refuse("the pattern of %s must be a plain string", name)
	}
	states, err := regexpStates(pattern)
	if err != nil {
		r.refuse("%s: %s", name, message(err))
	}
	if name == "test" {
		return metered(meterText, integer(states*2))
	}
	if strings.HasSuffix(name, "sub") {
		args[1] = pipe(args[1], metered(meterText, integer(valueCost)))
	}
	return metered(meterRescan, integer(states*valueCost))
}

func regexpStates(pattern string) (int, error) {
	const maxStates = 10_000
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0, err
	}
	if len(program.Inst) > maxStates {
		return 0, errors.New("the pattern is too complex")
	}
	return len(program.Inst), nil
}
