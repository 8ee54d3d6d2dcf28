package normalize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// reader turns the text of one file into rules. It records only its first error,
// so its methods need not return one: the caller checks err at the end.
type reader struct {
	set Rules
	// budget is shared by all the files of one read.
	budget *yamldoc.Budget
	// written counts the rules that were numbered.
	written int
	// rule is the name of the rule being read, for messages.
	rule string
	err  error
}

func (r *reader) fail(at node, err error) {
	if r.err == nil {
		r.err = &RuleError{Rule: r.rule, File: at.file, Line: at.line(), Err: err}
	}
}

// afford charges the budget, and reports whether reading can go on.
func (r *reader) afford(file string, bytes int) bool {
	if err := r.budget.Spend(bytes); err != nil && r.err == nil {
		r.err = &RuleError{File: file, Err: err}
	}
	return r.err == nil
}

func (r *reader) note(at node, code FindingCode, fix, format string, args ...any) {
	if r.afford(at.file, entryCost) {
		r.set.findings = append(r.set.findings, newFinding(r.rule, at, code, fix, format, args...))
	}
}

// documents reads data, which is the whole input or the text in the node within.
func (r *reader) documents(data []byte, within node) []node {
	root := node{file: within.file}
	if within.value != nil {
		root.outer = &within
	}
	documents, err := r.budget.Read(data)
	if err != nil && r.err == nil {
		problem := yamldoc.AsProblem(err)
		r.err = &RuleError{Rule: r.rule, File: root.file, Line: root.outer.innerLine(problem.Line), Err: errors.New(problem.Message)}
	}
	nodes := make([]node, len(documents))
	for i, document := range documents {
		nodes[i] = root
		nodes[i].value, nodes[i].document = document.Value, &documents[i]
		for _, warning := range document.Warnings {
			r.set.findings = append(r.set.findings, Finding{
				Code: FindingSyntax, Rule: r.rule, File: root.file, Line: root.outer.innerLine(warning.Line), Message: warning.Message,
			})
		}
	}
	return nodes
}

// embedded reads the YAML that a ConfigMap holds as text. Helm values may have it unquoted.
func (r *reader) embedded(n node) node {
	text, isText := n.value.(string)
	if !isText {
		return n
	}
	documents := r.documents([]byte(text), n)
	if len(documents) > 1 {
		r.fail(documents[1], errors.New("expected one YAML document here"))
	}
	if n.value = nil; len(documents) == 0 {
		return n
	}
	return documents[0]
}

func (r *reader) text(n node) string {
	if _, isText := n.value.(string); !isText && n.value != nil {
		hint := "put it in quotes"
		if _, isList := n.value.([]any); isList {
			hint = `for several, write "{one,other}"`
		}
		r.fail(n, fmt.Errorf("%s must be text, not %s; %s", n.fieldName(), yamldoc.TypeName(n.value), hint))
	}
	return n.text()
}

func (r *reader) texts(n node) []string {
	var texts []string
	for _, item := range n.items() {
		if _, isText := item.value.(string); !isText {
			r.fail(item, fmt.Errorf("each entry of %s must be text, not %s; put it in quotes", n.fieldName(), yamldoc.TypeName(item.value)))
		}
		texts = append(texts, item.text())
	}
	return texts
}

func (r *reader) flag(n node, omitted bool) bool {
	switch strings.ToLower(strings.TrimSpace(fmt.Sprint(n.value))) {
	case "true":
		return true
	case "false":
		return false
	}
	if n.value != nil && n.value != "" {
		r.fail(n, fmt.Errorf("%s must be true or false", n.fieldName()))
	}
	return omitted
}

func (n node) fieldName() string {
	if len(n.path) == 0 {
		return "the value"
	}
	return n.path[len(n.path)-1]
}

func (r *reader) expectMap(n node, what string) {
	if !n.isMap() && n.value != nil {
		r.fail(n, fmt.Errorf("%s must be a map, not %s", what, yamldoc.TypeName(n.value)))
	}
}

func selectorFields() []string {
	return []string{"group", "kind", "name", "namespace", "labelSelector", "annotationSelector"}
}

func pathFields() []string {
	return []string{"jsonPointers", "jqPathExpressions", "managedFieldsManagers", "knownTypeFields", "keepLive", "updatesOnly"}
}

// checkFields notes each field of n that is not among known. It reports whether
// one seems meant to narrow the rule, which without it would hide too much.
func (r *reader) checkFields(n node, known []string) (tooWide bool) {
	for _, name := range n.keys() {
		if slices.Contains(known, name) {
			continue
		}
		fix, effect := "", "it has no effect"
		meant := closestField(name, known)
		if meant != "" {
			fix = meant + ":"
		}
		if meant == "target" || meant == "version" || meant == "updatesOnly" || slices.Contains(selectorFields(), meant) && meant != "group" {
			tooWide, effect = true, "the rule is off, since it would select more than was meant"
		}
		if meant == "" {
			effect += "; the fields are " + strings.Join(known, ", ")
		}
		r.note(n.child(name), FindingUnknownField, fix, "%s is not a field, so %s", quote(name), effect)
	}
	return tooWide
}

// checkBlock looks over a document that is only an ignoreDifferences block.
func (r *reader) checkBlock(document node) {
	if document.has("apiVersion") {
		return
	}
	known := []string{"ignoreDifferences", "ignoreResourceStatusField"}
	for _, name := range document.keys() {
		if meant := closest(name, known); meant != "" && meant != name {
			r.note(document.child(name), FindingUnknownField, meant+":", "%s is not a field, so it has no effect", quote(name))
		}
	}
}

// checkPlace looks for rules that an object has under a misspelt key, or at the wrong depth.
func (r *reader) checkPlace(document, rules node) {
	if !document.has("apiVersion") {
		return
	}
	home := strings.Join(rules.path, ".")
	keys := slices.DeleteFunc(slices.Clone(rules.path), func(key string) bool { return key == "spec" || key == "template" })
	parent := document
	for _, next := range rules.path {
		for _, place := range []node{parent, parent.child("syncPolicy"), parent.child("source"), parent.child("destination")} {
			for _, name := range place.keys() {
				at := place.child(name)
				meant := closest(name, keys)
				if name == "templatePatch" && strings.Contains(at.text(), rules.fieldName()) {
					meant = rules.fieldName()
				}
				if meant != "" && !slices.Equal(at.path, parent.child(next).path) {
					r.note(at, FindingUnknownField, meant+":", "%s has no effect here: rules belong in %s", quote(strings.Join(at.path, ".")), home)
				}
			}
		}
		parent = parent.child(next)
	}
}

// readRule reads a map that has the fields of a [Rule].
func (r *reader) readRule(n node, format dialect) *compiledRule {
	rule := &compiledRule{dialect: format, disabled: r.checkFields(n, slices.Concat(selectorFields(), pathFields()))}
	r.readSelector(&rule.Rule, n)
	r.readPaths(&rule.Rule, n)
	return rule
}

func (r *reader) readSelector(rule *Rule, n node) {
	rule.Group, rule.Kind = r.text(n.child("group")), r.text(n.child("kind"))
	rule.Name, rule.Namespace = r.text(n.child("name")), r.text(n.child("namespace"))
	rule.LabelSelector = r.labelSelector(n.child("labelSelector"))
	rule.AnnotationSelector = r.labelSelector(n.child("annotationSelector"))
}

func (r *reader) labelSelector(n node) string {
	if n.isMap() {
		r.fail(n, fmt.Errorf(`%s must be text as kubectl --selector takes it, such as "app=web,tier!=cache"`, n.fieldName()))
	}
	return r.text(n)
}

func (r *reader) readPaths(rule *Rule, n node) {
	rule.JSONPointers = r.texts(n.child("jsonPointers"))
	rule.JQPathExpressions = r.texts(n.child("jqPathExpressions"))
	rule.ManagedFieldsManagers = r.texts(n.child("managedFieldsManagers"))
	rule.KnownTypeFields = r.knownTypeFields(n.child("knownTypeFields"))
	rule.UpdatesOnly = r.flag(n.child("updatesOnly"), rule.UpdatesOnly)
	if stated := n.child("keepLive"); stated.value != nil && stated.value != "" {
		keep := r.flag(stated, false)
		rule.KeepLive = &keep
	}
}

func (r *reader) knownTypeFields(n node) []KnownTypeField {
	var fields []KnownTypeField
	for _, item := range n.items() {
		r.expectMap(item, "an entry of knownTypeFields")
		r.checkFields(item, []string{"field", "type"})
		fields = append(fields, KnownTypeField{Field: r.text(item.child("field")), Type: FieldType(r.text(item.child("type")))})
	}
	return fields
}

func (r *reader) add(rule *compiledRule) {
	rule.name, r.rule = r.rule, ""
	if r.afford(rule.source.file, ruleCost(&rule.Rule)) {
		r.err = rule.compile()
		r.set.rules = append(r.set.rules, rule)
	}
}

func (r *reader) argoRules(list node) {
	for _, n := range list.items() {
		if n.value == nil {
			continue
		}
		r.written++
		r.rule = numbered(r.written, n.child("kind").text())
		r.expectMap(n, "a rule")
		rule := r.readRule(n, dialectArgo)
		rule.source = n
		if n.child("group").value == "" {
			rule.Group = CoreGroup
		}
		r.add(rule)
	}
}

// statusMode reads a mode. Argo CD takes one that it does not know for "all", which lenient follows.
func (r *reader) statusMode(n node, lenient bool) {
	switch n.value {
	case nil, "":
	case "all", "crd", "none":
		r.set.status = StatusMode(n.text())
	case "off", "false", false:
		r.set.status = StatusNone
	default:
		if !lenient {
			r.fail(n, errors.New("ignoreResourceStatusField must be all, crd or none"))
		}
		r.set.status = StatusAll
		r.note(n, FindingSyntax, "ignoreResourceStatusField: all", "ignoreResourceStatusField is not all, crd or none, and is read as all")
	}
}
