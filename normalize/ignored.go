package normalize

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// RuleStatus is the rule of an [IgnoredField] that the status mode covers.
const RuleStatus = "status"

// IgnoredField is a field that a rule covers, with everything below it.
type IgnoredField struct {
	// Path is a JSON pointer with no wildcards.
	Path string `json:"path"`
	// Rule names the rule for a reader, as in "rule 3 (Deployment)".
	Rule string `json:"rule"`
}

// Ignored lists the fields of obj that do not count, status included, each with
// the first rule that covers it.
func (r *Rules) Ignored(ctx context.Context, obj *unstructured.Unstructured) ([]IgnoredField, error) {
	obj, err := plain(obj)
	if err != nil {
		return nil, err
	}
	var fields []IgnoredField
	seen := map[string]bool{}
	add := func(pointer, rule string) bool {
		if !seen[pointer] {
			seen[pointer] = true
			fields = append(fields, IgnoredField{Path: pointer, Rule: rule})
		}
		return true
	}
	if err := r.VisitIgnored(ctx, obj, nil, add); err != nil {
		return nil, err
	}
	if r.hasIgnoredStatus(obj) {
		add("/status", RuleStatus)
	}
	return fields, nil
}

func (r *Rules) hasIgnoredStatus(obj *unstructured.Unstructured) bool {
	if obj == nil {
		return false
	}
	_, found := obj.Object["status"]
	return found && r.IgnoresStatus(obj)
}

// VisitIgnored calls visit with the JSON pointer of each field of obj that a rule
// covers, and the name of that rule, until visit returns false. Cheap rules come
// first and jq last. The status mode is left to [Rules.IgnoresStatus].
//
// other is the other side of a comparison, or nil. Rules that select it, rules in
// its annotation and the fields that its managers own count for obj too.
//
// No rule covers an object's apiVersion, kind, name or namespace.
func (r *Rules) VisitIgnored(ctx context.Context, obj, other *unstructured.Unstructured, visit func(pointer, rule string) bool) error {
	if visit == nil {
		return errors.New("VisitIgnored needs a function to call, and it is nil")
	}
	return r.visit(ctx, obj, other, forDiffs, visit)
}

// purpose says what rules are wanted for, since not every rule holds for each.
type purpose int

const (
	forDiffs purpose = iota
	forUpdates
	// forKeeping and forEditing are those rules for diffs whose KeepLive is true, and false.
	forKeeping
	forEditing
)

func (c *compiledRule) isFor(use purpose) bool {
	switch {
	case c.disabled:
		return false
	case use == forUpdates:
		return !c.notForUpdates
	case use == forDiffs:
		return !c.UpdatesOnly
	}
	return !c.UpdatesOnly && c.KeepLive != nil && *c.KeepLive == (use == forKeeping)
}

// selecting appends the rules that select either object. other may be nil.
func (r *Rules) selecting(selected []*compiledRule, obj, other *unstructured.Unstructured, use purpose) []*compiledRule {
	if r == nil {
		return selected
	}
	id, otherID := identify(obj), identify(other)
	for _, rule := range r.rules {
		if rule.isFor(use) && (rule.selector.matches(&id) || rule.selector.matches(&otherID)) {
			selected = append(selected, rule)
		}
	}
	return selected
}

// applying appends the rules of r that select either object, and then those that either
// carries in its annotation. If it returns an error, only the latter are missing.
func (r *Rules) applying(rules []*compiledRule, obj, other *unstructured.Unstructured, use purpose) ([]*compiledRule, error) {
	rules = r.selecting(rules, obj, other, use)
	own, err := annotationRules(obj)
	rules = own.selecting(rules, obj, nil, use)
	if !annotationChanges(obj, other) {
		return rules, err
	}
	others, _ := annotationRules(other)
	return others.selecting(rules, other, nil, use), nil
}

func (r *Rules) visit(ctx context.Context, obj, other *unstructured.Unstructured, use purpose, visit func(pointer, rule string) bool) error {
	if obj == nil {
		return nil
	}
	rules, err := r.applying(make([]*compiledRule, 0, 16), obj, other, use)
	if err != nil {
		return err
	}

	isSecret := redact.IsSecret(obj)
	var rule *compiledRule
	report := func(pointer string) bool { return visitSparingIdentity(obj.Object, pointer, rule.label, visit) }
	for _, rule = range rules {
		for i := range rule.patterns {
			if !rule.patterns[i].resolve(obj.Object, isSecret, report) {
				return nil
			}
		}
	}
	for _, rule = range rules {
		if len(rule.ManagedFieldsManagers) > 0 &&
			(!visitManaged(obj, obj, rule.ManagedFieldsManagers, report) || !visitManaged(obj, other, rule.ManagedFieldsManagers, report)) {
			return nil
		}
	}
	for _, rule = range rules {
		for i := range rule.expressions {
			pointers, err := rule.evaluate(ctx, i, obj)
			if excused := rule.dialect == dialectAnnotation && annotationChanges(obj, other); err != nil && (!excused || ctx.Err() != nil) {
				return err
			}
			for _, pointer := range pointers {
				if !report(pointer) {
					return nil
				}
			}
		}
	}
	return nil
}

func (c *compiledRule) evaluate(ctx context.Context, i int, obj *unstructured.Unstructured) ([]string, error) {
	content, isSecret := obj.Object, redact.IsSecret(obj)
	if isSecret {
		content = withBothSpellings(content)
	}
	pointers, err := c.expressions[i].Pointers(ctx, content)
	if err != nil {
		return nil, c.failOn(obj, c.expressionNode(i), fmt.Errorf("jq %s: %w", quote(c.JQPathExpressions[i]), err))
	}
	if isSecret {
		return asSpeltIn(obj.Object, pointers), nil
	}
	return pointers, nil
}

// visitSparingIdentity replaces a pointer that encloses the object's identity
// with the pointers of everything else in there.
func visitSparingIdentity(content map[string]any, pointer, rule string, visit func(pointer, rule string) bool) bool {
	switch {
	case isIdentity(pointer):
		return true
	case pointer == "" || pointer == "/metadata":
		fields := content
		if pointer != "" {
			fields = object.Map(content, "metadata")
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if !visitSparingIdentity(content, jsonpointer.Key(pointer, key), rule, visit) {
				return false
			}
		}
		return true
	}
	return visit(pointer, rule)
}

func isIdentity(pointer string) bool {
	return pointer == "/apiVersion" || pointer == "/kind" || pointer == "/metadata/name" || pointer == "/metadata/namespace"
}
