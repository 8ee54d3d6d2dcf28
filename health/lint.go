package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Lint reports the rules that will never judge an object, with at most one
// finding for each, in the order of the rules.
//
// objects may be nil. Any that are given, and any CRDs among them, show how
// their kinds are spelt. Lint then also reports a rule that is asked about
// none of them, or that fails on one.
func Lint(rules []Rule, objects []*unstructured.Unstructured) []Finding {
	return lint(rules, objects, "", make([]int, len(rules)))
}

// LintText is [Lint] for rules in the format of [ParseRules], whose error it returns. Each
// finding has its line in data, and name, such as the path that data was read from, as its File.
func LintText(name string, data []byte, objects []*unstructured.Unstructured) ([]Finding, error) {
	rules, lines, err := parseRules(data)
	if err != nil {
		return nil, err
	}
	return lint(rules, objects, name, lines), nil
}

func lint(rules []Rule, objects []*unstructured.Unstructured, file string, lines []int) []Finding {
	objects = slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool { return obj == nil })
	known := kindsAmong(objects)
	prepared := make([]*preparedRule, len(rules))
	for i, rule := range rules {
		prepared[i] = prepare(rule)
	}
	var findings []Finding
	for i, rule := range prepared {
		later := prepared[i+1:]
		found := cmp.Or(lintSyntax(rule.Rule), known.lintTarget(rule), lintShadowing(rule, later))
		if found.Code == "" && len(objects) > 0 {
			found = lintOnObjects(rule, later, objects)
		}
		if found.Code != "" {
			found.Rule, found.File, found.Line = fmt.Sprintf("health rule %d (%s)", i+1, rule.target()), file, lines[i]
			findings = append(findings, found)
		}
	}
	return findings
}

func finding(code FindingCode, fix, format string, args ...any) Finding {
	return Finding{Code: code, Message: oneLine(fmt.Sprintf(format, args...), maxMessage), Fix: safetext.Line(fix)}
}

func lintSyntax(rule Rule) Finding {
	if err := rule.Validate(); err != nil {
		return finding(FindingSyntax, "", "%v", err)
	}
	for _, text := range [...]string{rule.Group, rule.Kind} {
		if strings.Contains(text, "{{") || strings.Contains(text, "${") {
			return finding(FindingSyntax, "", "%q matches nothing: it is an unrendered template", text)
		}
	}
	return Finding{}
}

// neverDeclines knows the expressions that plainly give a verdict on every object.
func neverDeclines(expression string) bool {
	const verdicts = `"\w+"|exists|healthy|progressing|degraded|suspended|unknown|finished|failed|by_condition\("[^"\\]*"\)`
	return regexp.MustCompile(`^\s*(` + verdicts + `)\s*$`).MatchString(expression)
}

func lintShadowing(rule *preparedRule, later []*preparedRule) Finding {
	covers := func(wider, narrower string) bool {
		return wider == narrower || wider == "*" || !isGlob(narrower) && globMatches(wider, narrower)
	}
	for _, other := range later {
		if covers(other.Kind, rule.Kind) && covers(other.groupGlob, rule.groupGlob) && neverDeclines(other.JQ) {
			return finding(FindingShadowed, "",
				"the rule is never asked: the later rule for %s goes first, and always answers; move this one below it", other.target())
		}
	}
	return Finding{}
}

func lintOnObjects(rule *preparedRule, later []*preparedRule, objects []*unstructured.Unstructured) Finding {
	before := &Checker{rules: later}
	var matched, asked bool
	for _, obj := range objects {
		key := object.KeyOf(obj)
		if !rule.matches(key.GroupKind()) {
			continue
		}
		matched = true
		if before.byRule(key.GroupKind(), obj).Status != "" {
			continue
		}
		asked = true
		// Check keeps a Secret's values out of the message.
		if result := (&Checker{rules: []*preparedRule{rule}}).Check(obj); result.Reason == ReasonRuleError {
			return finding(FindingFailure, "", "on %s: %s", key, strings.TrimPrefix(result.Message, rule.failurePrefix()))
		}
	}
	switch {
	case !matched:
		return finding(FindingNoObject, "", "the rule matches none of the objects")
	case !asked:
		return finding(FindingNoObject, "", "the rule is asked about none of the objects: later rules go first, and answer for all that it matches")
	}
	return Finding{}
}
