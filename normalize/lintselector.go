package normalize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/spelling"
)

var versionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|/)v\d+((alpha|beta)\d+)?$`) })

// checkSelector reports whether the rule can select anything.
func (l *linter) checkSelector() bool {
	rule := l.rule
	for _, field := range [][2]string{{"group", rule.Group}, {"kind", rule.Kind}, {"name", rule.Name}, {"namespace", rule.Namespace}} {
		if name, text := field[0], field[1]; isTemplate(text) {
			l.note(rule.selectorNode(name), FindingSyntax, "", "the %s %s matches nothing: it is an unrendered template; write the %s itself", name, quote(text), name)
			return false
		}
	}
	kind, kindFault := l.meantKind()
	groups := l.groupsOf(kind)
	group := rule.selector.group
	if kindFault != "" {
		fix := ""
		if kind != rule.Kind {
			fix = l.selectorFix("kind", rule.Group, kind)
		}
		l.note(rule.selectorNode("kind"), FindingKind, fix, "the kind %s matches nothing: %s", quote(rule.Kind), kindFault)
	}

	at := rule.selectorNode("group")
	switch {
	case versionPattern().MatchString(rule.Group):
		meant := versionPattern().ReplaceAllString(rule.Group, "")
		if meant == "" && len(groups) > 0 {
			meant = groups[0]
		} else if meant == "" && rule.selector.kind.isLiteral {
			meant = wildcard
		}
		l.note(at, FindingGroup, l.selectorFix("group", meant, kind), "the group %s matches nothing: a group holds no version", quote(rule.Group))
		return false
	case rule.omitsGroup() && !rule.selector.kind.isLiteral:
		l.checkOmittedGroupOfGlob()
	case rule.omitsGroup() && !isCoreKind(kind):
		example := ""
		if len(groups) > 0 {
			example = ", such as " + strings.Join(groups, " and ")
		}
		meant := wildcard
		if len(groups) == 1 {
			meant = groups[0]
		}
		l.note(at, FindingOmittedGroup, l.selectorFix("group", meant, kind),
			"with no group, the rule matches %s in any group%s (in Argo CD it would match nothing)", kind, example)
	case group.isLiteral && !rule.omitsGroup() && !slices.Contains(groups, group.text) && l.isWrongGroup(group.text, groups):
		meant := cmp.Or(slices.Concat(groups, []string{wildcard})[0], CoreGroup)
		if len(groups) == 0 && group.text != "" {
			meant = strings.ToLower(group.text)
		}
		l.note(at, FindingGroup, l.selectorFix("group", meant, kind), "the rule matches nothing: there is no %s in the group %q", cmp.Or(kind, "kind"), group.text)
		return false
	}
	return kindFault == ""
}

// isTemplate reports whether text holds an ApplicationSet's parameter or a Flux
// variable. Double braces with a comma are a nested glob instead.
func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "{{") && !strings.Contains(text, ",")
}

// isWrongGroup judges a group that is not among those known to have the rule's kind.
func (l *linter) isWrongGroup(group string, known []string) bool {
	switch {
	case group != strings.ToLower(group):
		return true
	case !l.rule.selector.kind.isLiteral:
		return false
	case group == "":
		return true
	}
	return len(known) > 0 && (!object.IsCustomGroup(group) || closest(group, known) != "" || slices.ContainsFunc(known, func(right string) bool {
		return strings.HasPrefix(right, group+".")
	}))
}

func (l *linter) checkOmittedGroupOfGlob() {
	// A list of core kinds, as in "{Secret,ConfigMap}", means just what it says.
	listed := strings.Split(strings.Trim(l.rule.Kind, "{}"), ",")
	if slices.ContainsFunc(listed, func(kind string) bool { return !isCoreKind(strings.TrimSpace(kind)) }) {
		l.note(l.rule.selectorNode("group"), FindingOmittedGroup, l.selectorFix("group", wildcard, l.rule.Kind),
			"with no group and a glob for its kind, the rule matches the core group only")
	}
}

// groupsOf prefers the groups that the objects show to those known in advance.
func (l *linter) groupsOf(kind string) []string {
	var groups []string
	for i, known := range slices.Concat(l.present, wellKnown()) {
		if known.Kind == kind && !slices.Contains(groups, known.Group) &&
			(i < len(l.present) || len(groups) == 0 || !object.IsCustomGroup(known.Group) || l.rule.Group == known.Group) {
			groups = append(groups, known.Group)
		}
	}
	return groups
}

// meantKind returns the kind that the author meant, and what is wrong with the one written, if anything.
func (l *linter) meantKind() (kind, fault string) {
	rule := l.rule
	written := rule.Kind
	known := slices.Concat(l.present, wellKnown())
	if !rule.selector.kind.isLiteral || slices.ContainsFunc(known, func(k schema.GroupKind) bool { return k.Kind == written }) {
		return written, ""
	}
	if strings.Contains(written, ",") {
		return "{" + strings.ReplaceAll(written, " ", "") + "}", "a list of kinds goes in braces"
	}
	bare := spelling.BareKind(written)
	wellFormed := bare == written && bare != "" && 'A' <= bare[0] && bare[0] <= 'Z'
	var candidates []string
	for _, candidate := range known {
		// In a group that we know nothing of, a well-formed kind may well exist.
		if wellFormed && rule.Group != "" && !rule.selector.group.matches(candidate.Group) && !versionPattern().MatchString(rule.Group) {
			continue
		}
		if rule.selector.group.isLiteral && candidate.Group == rule.selector.group.text && !object.IsCustomGroup(candidate.Group) {
			candidates = append(candidates, candidate.Kind)
		}
		switch lower, name := strings.ToLower(bare), strings.ToLower(candidate.Kind); {
		case bare == candidate.Kind:
			return candidate.Kind, "a kind is written alone"
		case lower == name:
			return candidate.Kind, "kinds are case-sensitive"
		case spelling.IsPlural(lower, name):
			return candidate.Kind, "a kind is singular"
		case lower == shortName(candidate.Kind):
			return candidate.Kind, "short names are for kubectl"
		}
	}
	if meant := closest(bare, candidates); meant != "" {
		return meant, "there is no such kind"
	}
	if !wellFormed && bare != "" {
		first, width := utf8.DecodeRuneInString(bare)
		return string(unicode.ToUpper(first)) + bare[width:], "a kind is written as in a manifest: in the singular, in ASCII, and with capitals"
	}
	return written, ""
}

func shortName(kind string) string {
	return map[string]string{
		"ConfigMap": "cm", "CustomResourceDefinition": "crd", "DaemonSet": "ds", "Deployment": "deploy",
		"HorizontalPodAutoscaler": "hpa", "PersistentVolume": "pv", "PersistentVolumeClaim": "pvc",
		"PodDisruptionBudget": "pdb", "Service": "svc", "ServiceAccount": "sa", "StatefulSet": "sts",
	}[kind]
}

// selectorFix writes the corrected group or kind in the rule's own format.
func (l *linter) selectorFix(field, group, kind string) string {
	if group == CoreGroup {
		group = ""
	}
	if l.rule.dialect == dialectArgoConfig {
		separator := "_"
		if strings.HasPrefix(l.rule.name, customizationsKey+" ") {
			separator = "/"
		}
		return strings.TrimPrefix(group+separator+kind, separator)
	}
	value := kind
	if field == "group" {
		value = group
	}
	if value == wildcard && l.rule.dialect == dialectFlux {
		value = ".*"
	}
	if value == "" || strings.ContainsAny(value, "*?[{") {
		value = `"` + value + `"`
	}
	return field + ": " + value
}
