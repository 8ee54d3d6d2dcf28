// Package jq runs users' jq expressions on unstructured content, safely.
//
// An expression is compiled once and then run from any number of goroutines.
// It sees integers exactly, cannot read the environment, files or further
// input, and cannot change the content. A run that takes too many steps, or
// reads or builds too much, is stopped with [ErrLimit]. No clock is read, so a
// run has the same outcome on a slow machine as on a fast one.
package jq

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/tree"
)

const (
	maxSourceBytes  = 32 << 10
	maxMessageBytes = 300
)

// ErrLimit is the error of a run that was stopped.
var ErrLimit = errors.New("the expression was stopped: it needs too much time or memory")

// Program is a compiled expression that computes values.
type Program struct {
	code *gojq.Code
	// needsCopy is set for an expression that deletes. gojq's deleting functions
	// write to their input, even to the parts that they keep, which would be a data race.
	needsCopy bool
}

// Compile checks and compiles an expression that computes values. It may call the
// functions in definitions, each of which ends in a semicolon.
func Compile(source, definitions string) (*Program, error) {
	query, err := parse(source)
	if err != nil {
		return nil, err
	}
	if definitions != "" {
		prelude, err := parse(definitions + "\n.")
		if err != nil {
			return nil, fmt.Errorf("definitions: %w", err)
		}
		query.FuncDefs = slices.Concat(prelude.FuncDefs, query.FuncDefs)
	}
	return compile(query, &rewriter{})
}

func parse(source string) (*gojq.Query, error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("the expression is longer than %d bytes", maxSourceBytes)
	}
	query, err := gojq.Parse(source)
	var syntax *gojq.ParseError
	switch {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("%s at character %d", message(err), syntax.Offset)
	case err != nil:
		return nil, errors.New(message(err))
	case query.Meta != nil || len(query.Imports) > 0:
		return nil, errors.New("an expression cannot use modules or read files")
	case query.Term == nil && query.Left == nil:
		return nil, errors.New("the expression is empty")
	}
	return query, nil
}

func compile(query *gojq.Query, r *rewriter) (*Program, error) {
	if err := r.rewrite(query); err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query,
		gojq.WithVariables([]string{budgetVariable}),
		gojq.WithFunction(meterFunction, 2, 4, runMeter))
	if err != nil {
		return nil, errors.New(message(err))
	}
	return &Program{code: code, needsCopy: r.deletes}, nil
}

// Values returns everything that the expression yields for content. Whole
// numbers come back as int64. The values may share memory with content.
func (p *Program) Values(ctx context.Context, content map[string]any) ([]any, error) {
	var values []any
	err := p.run(ctx, content, isSecret(content), func(value any) { values = append(values, value) })
	if err != nil {
		return nil, err
	}
	converted, _, err := tree.Convert(values, toUnstructured)
	values, _ = converted.([]any)
	return values, err
}

func (p *Program) run(ctx context.Context, content map[string]any, secret bool, yield func(any)) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer func() {
		// gojq panics on values that it does not expect.
		if cause := recover(); cause != nil {
			err = runError(fmt.Errorf("jq failed: %v", cause), secret)
		}
	}()
	input, _, err := tree.Convert(content, toJQ)
	if err != nil {
		return err
	}
	if p.needsCopy {
		input = tree.Copy(input)
	}
	spent := newBudget(ctx, input)
	// The budget is both the context, to count steps, and the value of budgetVariable, for the meters.
	results := p.code.RunWithContext(spent, input, spent)
	for {
		value, ok := results.Next()
		failure, failed := value.(error)
		if ok && !failed {
			spent.charge(spent.size(value))
		}
		switch {
		case spent.err != nil:
			return spent.err
		case failed:
			return runError(failure, secret)
		case !ok:
			return nil
		}
		yield(value)
	}
}

func isSecret(content map[string]any) bool { return tree.AsJSON(content["kind"]) == "Secret" }

// runError withholds jq's words for a Secret. They quote values, cut short or
// transformed, so masking could not find them.
func runError(err error, secret bool) error {
	if secret {
		return errors.New("the expression failed (the cause is withheld, as it may quote the Secret)")
	}
	return errors.New(message(err))
}

func message(err error) string {
	return safetext.Line(safetext.Truncate(err.Error(), maxMessageBytes))
}
