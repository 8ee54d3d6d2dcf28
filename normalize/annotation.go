package normalize

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

const (
	annotationRuleName = "annotation " + Annotation
	// maxAnnotationExpressions bounds what anyone who can annotate an object can make a diff cost.
	maxAnnotationExpressions = 8
	maxAnnotationBytes       = 256 << 10
)

// annotationRules compiles the rules that obj carries, or returns nil.
func annotationRules(obj *unstructured.Unstructured) (*Rules, error) {
	text := strings.TrimSpace(object.Annotation(obj, Annotation))
	if text == "" {
		return nil, nil
	}
	r := &reader{rule: annotationRuleName, budget: &yamldoc.Budget{Limit: maxAnnotationMemory}}
	r.annotation(text)
	var failure *RuleError
	if errors.As(r.err, &failure) {
		failure.Rule, failure.Object = annotationRuleName, object.KeyOf(obj).String()
		return nil, failure
	}
	return &r.set, nil
}

// annotation reads either a plain list of pointers, or YAML that holds pointers and rules.
func (r *reader) annotation(text string) {
	if len(text) > maxAnnotationBytes {
		r.fail(node{}, fmt.Errorf("it is longer than the %d KiB that Kubernetes allows", maxAnnotationBytes>>10))
		return
	}
	var pointers []string
	if text[0] == '/' || !strings.ContainsAny(text, ":[") && text[0] != '-' {
		for _, pointer := range strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == '\n' }) {
			pointers = append(pointers, strings.TrimSpace(pointer))
		}
	} else {
		for _, n := range r.embedded(node{value: text}).items() {
			if !n.isMap() {
				pointers = append(pointers, r.text(n))
				continue
			}
			r.rule = annotationRuleName
			r.add(r.readRule(n, dialectAnnotation))
		}
	}
	if len(pointers) > 0 {
		r.rule = annotationRuleName
		r.add(&compiledRule{Rule: Rule{JSONPointers: pointers}, dialect: dialectAnnotation})
	}
	expressions := 0
	for _, rule := range r.set.rules {
		expressions += len(rule.expressions)
	}
	if expressions > maxAnnotationExpressions {
		r.fail(node{}, fmt.Errorf("it has more than %d jq expressions", maxAnnotationExpressions))
	}
}

// annotationChanges reports that the two sides carry different rules. A fault in
// them is then no error, or it would block the very change that mends it.
func annotationChanges(obj, other *unstructured.Unstructured) bool {
	return other != nil && object.Annotation(obj, Annotation) != object.Annotation(other, Annotation)
}
