package jq

import (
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
	case "any", "all":
		return arity == 2
	case "select", "not", "empty", "error", "type", "has", "in", "IN", "length", "path", "range",
		"first", "last", "nth", "limit", "isempty", "startswith", "endswith", "ltrimstr", "rtrimstr",
		"arrays", "objects", "iterables", "booleans", "numbers", "strings", "nulls", "values", "scalars":
		return true
	}
	return false
}

func isBuiltin(name string, arity int) bool {
	args := make([]*gojq.Query, arity)
	for i := range args {
		args[i] = term(gojq.Term{Type: gojq.TermTypeIdentity})
	}
	_, err := gojq.Compile(call(name, args...))
	return err == nil
}
