package normalize

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/keelson-sdk/keelson/internal/object"
)

// identity is what selectors look at, read once for all rules. It is zero for no object.
type identity struct {
	exists                                bool
	group, version, kind, namespace, name string
	metadata                              map[string]any
}

func identify(obj *unstructured.Unstructured) identity {
	if obj == nil {
		return identity{}
	}
	id := identity{exists: true, kind: object.String(obj.Object, "kind"), metadata: object.Map(obj.Object, "metadata")}
	id.name, id.namespace = object.String(id.metadata, "name"), object.String(id.metadata, "namespace")
	apiVersion := object.String(obj.Object, "apiVersion")
	id.group = object.Group(apiVersion)
	id.version = apiVersion[strings.LastIndexByte(apiVersion, '/')+1:]
	return id
}

// selector chooses objects. The zero value chooses all.
type selector struct {
	group, version, kind, namespace, name textMatcher
	labels, annotations                   labels.Selector
}

func (s *selector) matches(id *identity) bool {
	return id.exists && s.kind.matches(id.kind) && s.group.matches(id.group) && s.version.matches(id.version) &&
		s.name.matches(id.name) && s.namespace.matches(id.namespace) &&
		(s.labels == nil || s.labels.Matches(textMap(object.Map(id.metadata, "labels")))) &&
		(s.annotations == nil || s.annotations.Matches(textMap(object.Map(id.metadata, "annotations"))))
}

// includes reports that s chooses every object that other does. It may say no when unsure.
func (s *selector) includes(other *selector) bool {
	same := func(a, b labels.Selector) bool { return a == nil || b != nil && a.String() == b.String() }
	return s.kind.includes(other.kind) && s.group.includes(other.group) && s.version.includes(other.version) &&
		s.name.includes(other.name) && s.namespace.includes(other.namespace) &&
		same(s.labels, other.labels) && same(s.annotations, other.annotations)
}

// textMap lets a selector read labels or annotations without a copy.
type textMap map[string]any

func (m textMap) Has(key string) bool { _, found := m[key]; return found }

func (m textMap) Get(key string) string { return object.String(m, key) }

func (m textMap) Lookup(key string) (string, bool) { return m.Get(key), m.Has(key) }

func (c *compiledRule) selectorNode(field string) node {
	if c.dialect == dialectFlux {
		return c.source.child("target").child(field)
	}
	return c.source.child(field)
}

func (c *compiledRule) compileSelector() (err error) {
	compile := compileGlob
	switch {
	case c.dialect == dialectFlux:
		compile = compileRegexp
	case c.Kind == "" && !c.disabled && c.dialect != dialectAnnotation:
		return c.fail(c.source, errors.New(`the rule has no kind; for every object, write group: "*" and kind: "*"`))
	}
	s := &c.selector
	for _, field := range []struct {
		name, text string
		matcher    *textMatcher
	}{{"group", c.Group, &s.group}, {"kind", c.Kind, &s.kind}, {"name", c.Name, &s.name}, {"namespace", c.Namespace, &s.namespace}} {
		if *field.matcher, err = compile(field.text); err != nil {
			return c.fail(c.selectorNode(field.name), fmt.Errorf("%s %s: %w", field.name, quote(field.text), err))
		}
	}
	if c.Group == CoreGroup || c.omitsGroup() && (!s.kind.isLiteral || isCoreKind(c.Kind)) {
		s.group = textMatcher{isLiteral: true}
	}
	if s.labels, err = c.compileLabels("labelSelector", c.LabelSelector); err != nil {
		return err
	}
	s.annotations, err = c.compileLabels("annotationSelector", c.AnnotationSelector)
	return err
}

// omitsGroup reports an omitted group in the formats where that is not simply "any".
func (c *compiledRule) omitsGroup() bool {
	return c.Group == "" && (c.dialect == dialectArgo || c.dialect == dialectArgoConfig)
}

func (c *compiledRule) compileLabels(field, text string) (labels.Selector, error) {
	if text == "" {
		return nil, nil
	}
	parsed, err := labels.Parse(text)
	if err != nil {
		return nil, c.fail(c.selectorNode(field), fmt.Errorf("%s %s: %w", field, quote(text), err))
	}
	return parsed, nil
}

// textMatcher is a literal or a pattern. The zero value matches anything.
type textMatcher struct {
	isLiteral bool
	text      string
	pattern   *regexp.Regexp
}

func (m textMatcher) matches(text string) bool {
	if m.isLiteral {
		return text == m.text
	}
	return m.pattern == nil || m.pattern.MatchString(text)
}

func (m textMatcher) includes(other textMatcher) bool {
	if other.isLiteral {
		return m.matches(other.text)
	}
	return !m.isLiteral && (m.pattern == nil || m.text == other.text)
}

// compileRegexp anchors a regular expression at both ends, as Flux does.
func compileRegexp(text string) (textMatcher, error) {
	if text == "" || text == ".*" {
		return textMatcher{}, nil
	}
	if regexp.QuoteMeta(text) == text {
		return textMatcher{isLiteral: true, text: text}, nil
	}
	if _, err := regexp.Compile(text); err != nil {
		return textMatcher{}, fmt.Errorf(`%w; this is a regular expression, where .* matches anything`, err)
	}
	pattern, err := regexp.Compile("^(?:" + text + ")$")
	return textMatcher{text: text, pattern: pattern}, err
}

// compileGlob reads Argo CD's globs, in which * spans dots and matches the empty string.
func compileGlob(glob string) (textMatcher, error) {
	if glob != "" && !strings.ContainsAny(glob, `*?[{\`) {
		return textMatcher{isLiteral: true, text: glob}, nil
	}
	var pattern strings.Builder
	open := 0
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '*':
			pattern.WriteString(".*")
		case c == '?':
			pattern.WriteString(".")
		case c == '[':
			class, _, closed := strings.Cut(glob[i+1:], "]")
			if !closed {
				return textMatcher{}, errors.New("a [ is never closed")
			}
			i += len(class) + 1
			pattern.WriteString("[")
			if rest, negated := strings.CutPrefix(class, "!"); negated {
				class = rest
				pattern.WriteString("^")
			}
			pattern.WriteString(regexp.QuoteMeta(class) + "]")
		case c == '{':
			open++
			pattern.WriteString("(?:")
		case c == ',' && open > 0:
			pattern.WriteString("|")
			for i+1 < len(glob) && glob[i+1] == ' ' { // no group, kind or name holds a space
				i++
			}
		case c == '}' && open > 0:
			open--
			pattern.WriteString(")")
		default:
			if c == '\\' && i+1 < len(glob) {
				i++
			}
			pattern.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		}
	}
	if open > 0 {
		return textMatcher{}, errors.New("a { is never closed")
	}
	matcher, err := compileRegexp(pattern.String())
	if err != nil {
		return textMatcher{}, errors.New("this is not a valid glob")
	}
	return matcher, nil
}
