package normalize

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Lint reports the rules that can never match or that are doubtful, in the order
// in which they were written.
//
// objects may be nil. If any are given, Lint also reports rules and paths that
// match none of them, and checks the rules that they carry. Give live objects
// beside the manifests where there are any, since many rules are for fields that
// no manifest has. A faulty rule is a finding, never an error.
func (r *Rules) Lint(ctx context.Context, objects []*unstructured.Unstructured) ([]Finding, error) {
	l := &linter{}
	for _, obj := range objects {
		obj, err := plain(obj)
		if err != nil {
			return nil, err
		}
		if obj != nil {
			l.objects = append(l.objects, obj)
			if kind := object.KeyOf(obj).GroupKind(); !slices.Contains(l.present, kind) {
				l.present = append(l.present, kind)
			}
		}
	}
	findings := l.lint(ctx, r)
	linted := map[[2]string]bool{}
	for _, obj := range l.objects {
		// A manifest and its live object usually carry the same text.
		if key := [2]string{obj.GetKind() + "/" + obj.GetName(), object.Annotation(obj, Annotation)}; key[1] != "" && !linted[key] {
			linted[key] = true
			findings = append(findings, l.lintAnnotation(ctx, obj)...)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return findings, nil
}

type linter struct {
	objects []*unstructured.Unstructured
	// present are the kinds of the objects.
	present []schema.GroupKind

	rule     *compiledRule
	findings []Finding
}

func (l *linter) note(at node, code FindingCode, fix, format string, args ...any) {
	l.findings = append(l.findings, newFinding(l.rule.name, at, code, fix, format, args...))
}

func (l *linter) lint(ctx context.Context, set *Rules) []Finding {
	if set == nil {
		return nil
	}
	l.findings = slices.Clone(set.findings)
	var paths []rulePath
	for _, rule := range set.rules {
		paths = append(paths, pathsOf(rule)...)
	}
	for _, l.rule = range set.rules {
		if l.rule.implicit || l.rule.disabled || ctx.Err() != nil {
			continue
		}
		selects := l.checkSelector()
		l.checkContent(set.findings)
		sound := l.checkPaths(paths)
		if selects && len(l.objects) > 0 {
			l.checkAgainstObjects(ctx, sound)
		}
	}
	fileOrder := func(f Finding) int {
		return slices.IndexFunc(set.rules, func(rule *compiledRule) bool { return rule.source.file == f.File })
	}
	slices.SortStableFunc(l.findings, func(a, b Finding) int {
		if a.File == b.File {
			return cmp.Compare(a.Line, b.Line)
		}
		return cmp.Compare(fileOrder(a), fileOrder(b))
	})
	return l.findings
}

func (l *linter) lintAnnotation(ctx context.Context, obj *unstructured.Unstructured) []Finding {
	name := annotationRuleName + " on " + object.KeyOf(obj).String()
	own, err := annotationRules(obj)
	if err != nil {
		return []Finding{newFinding(name, node{}, FindingFailure, "", "%v", errors.Unwrap(err))}
	}
	versions := slices.DeleteFunc(slices.Clone(l.objects), func(other *unstructured.Unstructured) bool {
		return other.GetName() != obj.GetName() || other.GetKind() != obj.GetKind()
	})
	findings := (&linter{objects: versions, present: l.present}).lint(ctx, own)
	for i := range findings {
		findings[i].Rule = name
	}
	return findings
}

func (l *linter) checkContent(earlier []Finding) {
	rule := l.rule
	misspelt := slices.ContainsFunc(earlier, func(f Finding) bool { return f.Rule == rule.name && f.File == rule.source.file })
	if len(rule.patterns)+len(rule.expressions)+len(rule.ManagedFieldsManagers)+len(rule.typed) == 0 && !misspelt {
		l.note(rule.source, FindingEmpty, "", "the rule names no field, so it hides nothing; add a path or remove it")
	}
	for i, field := range rule.typed {
		if field.convert != nil {
			continue
		}
		fix := ""
		for _, known := range []FieldType{TypeQuantity, TypeDuration, TypePodSpec, TypeUnorderedList, TypeOmitEmpty} {
			if closest(path.Base(string(field.Type)), []string{path.Base(string(known))}) != "" {
				fix = "type: " + string(known)
			}
		}
		l.note(rule.source.child("knownTypeFields").item(i), FindingUnknownType, fix,
			"%s is not a known type, so %s is compared as plain data", quote(string(field.Type)), quote(field.Field))
	}
}
