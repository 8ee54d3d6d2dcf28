package jq

import (
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// refusal says why an expression may not call the built-in function name, if it may not.
func refusal(name string) string {
	switch name {
	case "env", "input", "inputs", "input_filename", "input_line_number", "modulemeta", "localtime", "strflocaltime":
		return "an expression sees only the object"
	case "halt", "halt_error", "debug", "stderr":
		return "an expression has no process or terminal"
	case "setpath", "pick", "fromstream", "transpose", "combinations", "INDEX", "JOIN":
		return "its memory cannot be bounded"
	case "jn", "yn", "delpaths":
		return "its time cannot be bounded"
	}
	if strings.HasPrefix(name, "_") {
		return "it is internal to jq"
	}
	return ""
}

// isCheap reports the built-in functions that build nothing and hold on to
// nothing, so that counting steps bounds them.
func isCheap(name string, arity int) bool {
	switch name {
	case "any", "all", "nth":
		return arity == 2
	case "select", "not", "empty", "error", "type", "has", "in", "IN", "length", "path", "range",
		"first", "last", "limit", "isempty", "startswith", "endswith", "ltrimstr", "rtrimstr",
		"arrays", "objects", "iterables", "booleans", "numbers", "strings", "nulls", "values", "scalars":
		return true
	}
	return false
}

// isBuiltin asks gojq, once for each function.
func (r *rewriter) isBuiltin(name string, arity int) bool {
	signature := name + "/" + strconv.Itoa(arity)
	if known, asked := r.builtins[signature]; asked {
		return known
	}
	args := make([]*gojq.Query, arity)
	for i := range args {
		args[i] = term(gojq.Term{Type: gojq.TermTypeIdentity})
	}
	_, err := gojq.Compile(call(name, args...))
	r.builtins[signature] = err == nil
	return err == nil
}
