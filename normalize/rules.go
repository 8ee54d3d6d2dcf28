package normalize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/jq"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// Rules are compiled rules. They never change, and are safe for concurrent use.
// Nil and the zero value ignore status, and what an object's [Annotation] names.
type Rules struct {
	rules  []*compiledRule
	status StatusMode
	// findings were made while reading the text, such as a misspelt field. Lint could not
	// find them in the compiled rules.
	findings []Finding
	// crds are those given to WithCRDs, in order.
	crds []*unstructured.Unstructured
}

// New compiles rules that were built in Go. Its error is a [*RuleError].
func New(opts Options) (*Rules, error) {
	if !slices.Contains([]StatusMode{"", StatusAll, StatusCustomResources, StatusNone}, opts.Status) {
		return nil, &RuleError{Err: fmt.Errorf("the status mode %q is not all, crd or none", opts.Status)}
	}
	set := &Rules{status: opts.Status}
	for i, rule := range opts.Rules {
		compiled := &compiledRule{Rule: *rule.DeepCopy(), name: numbered(i+1, rule.Kind)}
		if err := compiled.compile(); err != nil {
			return nil, err
		}
		set.rules = append(set.rules, compiled)
	}
	return set, nil
}

// Merge returns the rules of all the sets. The status mode is that of the last
// set that states one.
func Merge(sets ...*Rules) *Rules {
	merged := &Rules{}
	for _, set := range sets {
		if set != nil {
			merged.rules = append(merged.rules, set.rules...)
			merged.findings = append(merged.findings, set.findings...)
			merged.crds = append(merged.crds, set.crds...)
			merged.status = cmp.Or(set.status, merged.status)
		}
	}
	return merged
}

// IgnoresStatus reports whether the status mode covers the status of obj.
func (r *Rules) IgnoresStatus(obj *unstructured.Unstructured) bool {
	if r == nil {
		return true
	}
	if r.status == StatusCustomResources {
		id := identify(obj)
		return id.kind == "CustomResourceDefinition" || object.IsCustomGroup(id.group)
	}
	return r.status != StatusNone
}

// RuleError is rule text that cannot be compiled, or a rule that failed on an object.
type RuleError struct {
	// Rule, File and Line say which rule, as far as they are known.
	Rule string
	File string
	Line int
	// Object is the kind and name of the object that the rule failed on, if any.
	Object string
	Err    error
}

func (e *RuleError) Error() string {
	subject := e.Rule
	if e.Object != "" {
		subject += " on " + e.Object
	}
	if subject != "" {
		subject += ": "
	}
	return yamldoc.Locate(e.File, e.Line, subject+safetext.Line(fmt.Sprint(e.Err)))
}

func (e *RuleError) Unwrap() error { return e.Err }

type compiledRule struct {
	Rule
	// name is how messages refer to the rule, and label adds its file.
	name, label string
	source      node
	dialect     dialect
	// implicit marks a rule that comes with a format and that no user wrote.
	implicit bool
	// disabled marks a rule with a misspelt selector, which would select too much.
	disabled bool
	// notForUpdates is the opposite of UpdatesOnly, which argocd-cm can ask for.
	notForUpdates bool

	selector    selector
	patterns    []pattern
	expressions []*jq.Path
	typed       []typedField
}

// dialect is the format of a rule, which decides how it selects objects.
type dialect int

const (
	dialectArgo dialect = iota
	dialectArgoConfig
	dialectFlux
	dialectAnnotation
)

func numbered(number int, kind string) string {
	if kind == "" {
		return fmt.Sprintf("rule %d", number)
	}
	return fmt.Sprintf("rule %d (%s)", number, safetext.Line(safetext.Truncate(kind, 200)))
}

func (c *compiledRule) fail(at node, err error) *RuleError {
	return &RuleError{Rule: c.name, File: at.file, Line: at.line(), Err: err}
}

func (c *compiledRule) failOn(obj *unstructured.Unstructured, at node, err error) *RuleError {
	failure := c.fail(at, err)
	failure.Object = object.KeyOf(obj).String()
	return failure
}

func (c *compiledRule) compile() error {
	c.label = c.name
	if c.source.file != "" {
		c.label += " in " + safetext.Line(c.source.file)
	}
	if err := c.compileSelector(); err != nil {
		return err
	}
	for _, pointer := range c.JSONPointers {
		c.patterns = append(c.patterns, compilePattern(pointer, c.dialect == dialectFlux))
	}
	for i, source := range c.JQPathExpressions {
		expression, err := jq.CompilePath(source)
		if err != nil {
			return c.fail(c.expressionNode(i), fmt.Errorf("jq %s: %w%s", quote(source), err, jqHint(source)))
		}
		c.expressions = append(c.expressions, expression)
	}
	for i, field := range c.KnownTypeFields {
		if field.Field == "" || field.Type == "" {
			return c.fail(c.source.child("knownTypeFields").item(i), errors.New("an entry of knownTypeFields needs a field and a type"))
		}
		c.typed = append(c.typed, compileTypedField(field))
	}
	return nil
}

func (c *compiledRule) expressionNode(i int) node { return c.source.child("jqPathExpressions").item(i) }

func (c *compiledRule) pointerNode(i int) node {
	if c.dialect == dialectFlux {
		return c.source.child("paths").item(i)
	}
	return c.source.child("jsonPointers").item(i)
}

func jqHint(source string) string {
	switch {
	case strings.HasPrefix(source, "/"):
		return "; a JSON pointer belongs under jsonPointers"
	case strings.Contains(source, "[?("):
		return `; this is JSONPath, and jq filters with [] | select(.name == "web")`
	case strings.Contains(source, "'"):
		return "; jq takes text in double quotes"
	case strings.Contains(source, "[*]"):
		return "; write [] for every item"
	case !strings.HasPrefix(source, ".") && !strings.ContainsAny(source, "( "):
		return "; a path starts with a dot"
	case strings.ContainsAny(source, "/-") && !strings.Contains(source, `"`):
		return `; quote a key that holds a dot, a dash or a slash, as in .metadata.annotations["example.com/key"]`
	}
	return ""
}

// quote shows a piece of a rule in a message.
func quote(text string) string { return "`" + safetext.Line(safetext.Truncate(text, 200)) + "`" }
