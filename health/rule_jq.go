package health

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"github.com/keelson-sdk/keelson/internal/jq"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

//go:embed functions.jq
var ruleFunctions string

func compileRule(source string) (*jq.Program, error) {
	program, err := jq.Compile(source, ruleFunctions)
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	return program, nil
}

func (r *preparedRule) runJQ(obj content) (ruling, error) {
	program, err := r.program()
	if err != nil {
		return ruling{}, err
	}
	// A run does no I/O, and ends by its own limits.
	values, err := program.Values(context.Background(), obj)
	if err != nil {
		return ruling{}, err
	}
	// A rule may judge each item of a list in turn.
	var found ruling
	for _, value := range values {
		result, err := resultOf(obj, value)
		if err != nil {
			return ruling{}, err
		}
		found.Result = worst(found.Result, result)
		fields, _ := value.(content)
		failsNow := result.Status == Degraded && isCurrent(obj, fields)
		if failsNow || object.Bool(fields, "ignoreGeneration") {
			found.despiteStale = true
		}
	}
	return found, nil
}

// resultOf reads one output of a rule.
func resultOf(obj content, value any) (Result, error) {
	var fields content
	switch value := value.(type) {
	case nil:
		return Result{}, nil
	case string:
		fields = content{"status": value}
	case content:
		fields = value
	default:
		return Result{}, fmt.Errorf("it yields %s, where a status such as \"Healthy\" belongs", yamldoc.TypeName(value))
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains([]string{"status", "reason", "message", "finished", "final", "observedGeneration", "ignoreGeneration"}, name) {
			return Result{}, fmt.Errorf("it yields the unknown field %q", name)
		}
	}
	result := Result{
		Status:   Status(object.String(fields, "status")),
		Reason:   Reason(object.String(fields, "reason")),
		Message:  object.String(fields, "message"),
		Finished: object.Bool(fields, "finished"),
		Final:    object.Bool(fields, "final"),
	}
	if err := result.Status.validate(); err != nil {
		return Result{}, err
	}
	if stale, ok := staleness(obj, fields); ok && result.Status != Suspended {
		return stale, nil
	}
	return result, nil
}
