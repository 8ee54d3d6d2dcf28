package normalize

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

func (l *linter) checkAgainstObjects(ctx context.Context, paths []rulePath) {
	selected := l.selectedBy(l.rule.selector)
	if len(selected) == 0 {
		l.explainNoObject()
		return
	}
	// Manifests lack what the server and controllers add, so they cannot show that a rule for it is dead.
	anyLive := slices.ContainsFunc(selected, func(obj *unstructured.Unstructured) bool { return obj.GetUID() != "" || len(claimsOn(obj)) > 0 })
	for _, p := range paths {
		found, err := p.matchesAny(ctx, selected)
		var failure *RuleError
		switch {
		case errors.As(err, &failure):
			l.note(p.node(), FindingFailure, "", "on %s: %v", failure.Object, failure.Err)
		case !found && (anyLive || !isServerWritten(p.tokens)):
			fix := ""
			if !p.isJQ {
				fix = nearestPointer(p.tokens, selected)
			}
			l.note(p.node(), FindingNoField, fix, "%s matches no field of %s", quote(p.text), describeAll(selected))
		}
	}
	for i, field := range l.rule.typed {
		if field.convert != nil && !field.matchesAny(selected) {
			l.note(l.rule.source.child("knownTypeFields").item(i), FindingNoField, "", "%s matches no field of %s", quote(field.Field), describeAll(selected))
		}
	}
	l.checkManagers(selected)
}

// selectedBy returns the objects that s selects. A manifest with no namespace matches
// any, since it could be applied to any.
func (l *linter) selectedBy(s selector) []*unstructured.Unstructured {
	anywhere := s
	anywhere.namespace = textMatcher{}
	var selected []*unstructured.Unstructured
	for _, obj := range l.objects {
		if id := identify(obj); s.matches(&id) || id.namespace == "" && obj.GetUID() == "" && anywhere.matches(&id) {
			selected = append(selected, obj)
		}
	}
	return selected
}

// explainNoObject reports a rule that selects nothing, and names the part of its
// selector that is the cause if there is just one.
func (l *linter) explainNoObject() {
	const message = "the rule matches none of the objects"
	for _, part := range []struct {
		field string
		drop  func(*selector)
		value func(identity) string
	}{
		{"name", func(s *selector) { s.name = textMatcher{} }, func(id identity) string { return id.name }},
		{"namespace", func(s *selector) { s.namespace = textMatcher{} }, func(id identity) string { return id.namespace }},
		{"group", func(s *selector) { s.group = textMatcher{} }, func(id identity) string { return id.group }},
		{"version", func(s *selector) { s.version = textMatcher{} }, func(id identity) string { return id.version }},
		{"labelSelector", func(s *selector) { s.labels = nil }, nil},
		{"annotationSelector", func(s *selector) { s.annotations = nil }, nil},
	} {
		wider := l.rule.selector
		part.drop(&wider)
		near := l.selectedBy(wider)
		if len(near) == 0 {
			continue
		}
		at, fix := l.rule.selectorNode(part.field), ""
		if part.value != nil {
			var values []string
			for _, obj := range near {
				values = append(values, part.value(identify(obj)))
			}
			meant, isClear := meantValue(at.text(), values)
			if isClear && part.field == "group" {
				fix = l.selectorFix("group", meant, l.rule.Kind)
			} else if meant != "" {
				fix = part.field + ": " + meant
			}
		}
		l.note(at, FindingNoObject, fix, message+"; but for its %s it would match %s", part.field, describeAll(near))
		return
	}
	var kinds []string
	for _, kind := range l.present {
		kinds = append(kinds, kind.Kind)
	}
	fix := ""
	if meant := closest(l.rule.Kind, kinds); meant != "" && meant != l.rule.Kind && len(l.groupsOf(l.rule.Kind)) == 0 {
		fix = l.selectorFix("kind", l.rule.Group, meant)
	}
	l.note(l.rule.selectorNode("kind"), FindingNoObject, fix, message)
}

// meantValue returns the value that all the objects share, or else the one that written is a misspelling of.
func meantValue(written string, values []string) (meant string, isClear bool) {
	if values = slices.Compact(values); len(values) == 1 {
		return values[0], true
	}
	meant = closest(written, values)
	return meant, meant != ""
}

func describeAll(objects []*unstructured.Unstructured) string {
	first := object.KeyOf(objects[0])
	if slices.ContainsFunc(objects, func(obj *unstructured.Unstructured) bool {
		return obj.GetName() != first.Name || obj.GetKind() != first.Kind
	}) {
		return first.String() + " and others"
	}
	return first.String()
}

func isServerWritten(tokens []string) bool {
	return len(tokens) > 0 && tokens[0] == "status" || len(tokens) > 1 && tokens[0] == "metadata" && slices.Contains(
		[]string{"resourceVersion", "generation", "uid", "creationTimestamp", "managedFields", "ownerReferences", "finalizers"}, tokens[1])
}

func (p rulePath) matchesAny(ctx context.Context, objects []*unstructured.Unstructured) (found bool, err error) {
	for _, obj := range objects {
		if !p.isJQ {
			found = found || !p.rule.patterns[p.index].resolve(obj.Object, redact.IsSecret(obj), func(string) bool { return false })
			continue
		}
		pointers, err := p.rule.evaluate(ctx, p.index, obj)
		if err != nil {
			return false, err
		}
		found = found || len(pointers) > 0
	}
	return found, nil
}

func (f typedField) matchesAny(objects []*unstructured.Unstructured) (found bool) {
	f.convert = func(value any) (any, bool) {
		found = true
		return value, true
	}
	for _, obj := range objects {
		f.apply(obj.Object, f.tokens)
	}
	// TypeOmitEmpty is for fields that may be absent, so it is of use even without a
	// match.
	return found || f.Type == TypeOmitEmpty
}

func (l *linter) checkManagers(objects []*unstructured.Unstructured) {
	var managers []string
	for _, obj := range objects {
		for _, c := range claimsOn(obj) {
			managers = append(managers, c.manager)
		}
	}
	slices.Sort(managers)
	managers = slices.Compact(managers)
	for i, manager := range l.rule.ManagedFieldsManagers {
		if len(managers) > 0 && !slices.Contains(managers, manager) {
			l.note(l.rule.source.child("managedFieldsManagers").item(i), FindingNoField, closest(manager, managers),
				"the manager %s owns no field of %s; the managers are %s", quote(manager), describeAll(objects), strings.Join(managers, ", "))
		}
	}
}

// nearestPointer mends misspelt keys, unescaped slashes and forgotten lists, going by the objects.
func nearestPointer(tokens []string, objects []*unstructured.Unstructured) string {
	for _, obj := range objects {
		if mended, ok := mendTokens(obj.Object, tokens); ok {
			return jsonpointer.Join(mended...)
		}
	}
	return ""
}

func mendTokens(value any, tokens []string) ([]string, bool) {
	if len(tokens) == 0 {
		return nil, true
	}
	descend := func(token string, child any, rest []string) ([]string, bool) {
		mended, ok := mendTokens(child, rest)
		return append([]string{token}, mended...), ok
	}
	switch parent := value.(type) {
	case map[string]any:
		for n := 1; n <= len(tokens); n++ {
			key := strings.Join(tokens[:n], "/")
			if child, found := parent[key]; found {
				return descend(key, child, tokens[n:])
			}
		}
		if key := closest(tokens[0], slices.Sorted(maps.Keys(parent))); key != "" && len(key) > 3 {
			return descend(key, parent[key], tokens[1:])
		}
	case []any:
		if index, ok := jsonpointer.Index(tokens[0], len(parent)); ok {
			return descend(tokens[0], parent[index], tokens[1:])
		}
		for _, item := range parent {
			rest := tokens
			if tokens[0] == wildcard {
				rest = tokens[1:]
			}
			if mended, ok := descend(wildcard, item, rest); ok {
				return mended, true
			}
		}
	}
	return nil, false
}
