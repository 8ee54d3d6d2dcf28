package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// ParseRules reads a file of rules, in YAML or JSON:
//
//	rules:
//	  - group: example.com
//	    kind: Database
//	    jq: by_condition("Online")
//
// A bare list works too, and so do several documents. Each rule is compiled,
// and the error names every faulty one by its line.
// [LintText] finds the rules that can be read but will not work.
func ParseRules(data []byte) ([]Rule, error) {
	rules, _, err := parseRules(data)
	return rules, err
}

// parseRules also returns the line at which each rule starts.
func parseRules(data []byte) (rules []Rule, lines []int, err error) {
	var budget yamldoc.Budget
	documents, err := budget.Read(data)
	if err == nil {
		err = chargeRules(&budget, documents)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("health rules: %w", err)
	}
	var errs []error
	report := func(line int, err error) { errs = append(errs, fmt.Errorf("health rules: line %d: %w", line, err)) }
	for _, document := range documents {
		for _, duplicate := range document.Warnings {
			report(duplicate.Line, errors.New(duplicate.Message))
		}
		items, prefix, err := ruleList(document.Value)
		if err != nil {
			report(document.Line(), err)
		}
		for i, item := range items {
			line := document.Line(append(prefix, strconv.Itoa(i))...)
			rule, err := readRule(item)
			if err != nil {
				report(line, err)
			}
			rules, lines = append(rules, rule), append(lines, line)
		}
	}
	if len(errs) > 0 {
		return nil, nil, errors.Join(errs...)
	}
	return rules, lines, nil
}

// chargeRules counts what the rules will take once compiled, which is far more than their
// text: each holds the code of the functions that it may call. The costs are estimates in bytes.
func chargeRules(budget *yamldoc.Budget, documents []yamldoc.Document) error {
	const ruleCost, jqByteCost = 80 << 10, 256
	for _, document := range documents {
		items, _, err := ruleList(document.Value)
		if err != nil {
			// It counts as one faulty rule, which bounds the number of errors too.
			items = []any{nil}
		}
		for _, item := range items {
			fields, _ := item.(content)
			source, _ := fields["jq"].(string)
			if err := budget.Spend(ruleCost + jqByteCost*min(len(source), yamldoc.MaxMemory/jqByteCost)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ruleList returns the rules of one document, and the path to them.
func ruleList(document any) (items []any, path []string, err error) {
	switch document := document.(type) {
	case []any:
		return document, nil, nil
	case content:
		value, present := document["rules"]
		if items, isList := value.([]any); present && len(document) == 1 && (isList || value == nil) {
			return items, []string{"rules"}, nil
		}
	}
	return nil, nil, errors.New(`expected a list of rules, alone or under the one key "rules"`)
}

func readRule(item any) (Rule, error) {
	fields, ok := item.(content)
	if !ok {
		return Rule{}, fmt.Errorf("a rule is a map of group, kind and jq, not %s", yamldoc.TypeName(item))
	}
	var rule Rule
	targets := map[string]*string{"group": &rule.Group, "kind": &rule.Kind, "jq": &rule.JQ}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text, isText := fields[name].(string)
		switch {
		case targets[name] == nil:
			return Rule{}, fmt.Errorf("unknown field %q; a rule has group, kind and jq", name)
		case !isText && fields[name] != nil:
			return Rule{}, fmt.Errorf("%s must be a string, not %s", name, yamldoc.TypeName(fields[name]))
		}
		*targets[name] = text
	}
	if err := rule.Validate(); err != nil {
		return Rule{}, fmt.Errorf("rule for %s: %w", rule.target(), err)
	}
	return rule, nil
}
