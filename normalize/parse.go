package normalize

import (
	"errors"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// Parse compiles rules in the form of Argo CD's ignoreDifferences, from YAML or
// JSON: a bare list of [Rule]s, a map with the key ignoreDifferences, or a whole
// Application or ApplicationSet. Beside ignoreDifferences, the key
// ignoreResourceStatusField sets the [StatusMode].
//
// The rules of several documents add up, and empty input has none. The error of
// each Parse function is a [*RuleError]. Mistakes that leave a rule readable
// are no error: [Rules.Lint] reports them.
func Parse(data []byte) (*Rules, error) { return new(Parser).parse("", data, dialectArgo) }

// ParseArgoCDConfig compiles the rules in Argo CD's ConfigMap argocd-cm: the
// customizations ignoreDifferences, ignoreResourceUpdates and knownTypeFields,
// and resource.compareoptions. It takes the ConfigMap, its data alone, or the
// values of Argo CD's Helm chart.
func ParseArgoCDConfig(data []byte) (*Rules, error) {
	return new(Parser).parse("", data, dialectArgoConfig)
}

// ParseFlux compiles Flux's ignore rules: a HelmRelease, a Kustomization, the
// driftDetection or ignore block of one, or a bare list. They select as in Flux:
// by anchored regular expressions, with anything omitted matching all.
func ParseFlux(data []byte) (*Rules, error) { return new(Parser).parse("", data, dialectFlux) }

// ParseAny compiles rules in any of the formats of [Parse], [ParseArgoCDConfig] and
// [ParseFlux], and recognizes the format of each document in data. name, such as the
// path that data was read from, appears in errors and findings.
func ParseAny(name string, data []byte) (*Rules, error) {
	return new(Parser).ParseAny(name, data)
}

// ParseFile is [ParseAny]. It reads no file.
//
// Deprecated: Use [ParseAny], which takes the same arguments.
func ParseFile(name string, data []byte) (*Rules, error) { return ParseAny(name, data) }

// Parser reads several files of rules as one input, so that the limit on memory
// holds for all of them together. The zero value is ready. Unlike the [Rules]
// that it returns, it is not safe for concurrent use.
type Parser struct {
	budget yamldoc.Budget
}

// ParseAny is like the function [ParseAny]. Use [Merge] to join the results.
func (p *Parser) ParseAny(name string, data []byte) (*Rules, error) {
	return p.parse(name, data, dialectArgo, dialectArgoConfig, dialectFlux)
}

func (p *Parser) parse(file string, data []byte, accepted ...dialect) (*Rules, error) {
	if p == nil {
		p = &Parser{}
	}
	p.budget.Limit = maxRulesMemory
	r := &reader{budget: &p.budget}
	documents := r.documents(data, node{file: file})
	var unknown []node
	recognized := false
	for len(documents) > 0 && r.err == nil {
		document := documents[0]
		documents = documents[1:]
		if strings.HasSuffix(document.child("kind").text(), "List") && document.has("items") {
			documents = append(document.child("items").items(), documents...)
			continue
		}
		format, rules, ok := recognize(document, accepted[0])
		switch {
		case !ok && document.has("apiVersion"): // the file may hold other objects too
			unknown = append(unknown, document)
		case !ok:
			r.fail(document, errors.New(expectation(accepted)+misspeltBlock(document)))
		case !slices.Contains(accepted, format):
			r.fail(document, errors.New(expectation(accepted)+"; this is "+format.description()+", which ParseAny reads"))
		case format == dialectArgo:
			r.argoRules(rules)
			r.statusMode(document.child("ignoreResourceStatusField"), false)
			r.checkBlock(document)
			r.checkPlace(document, rules)
		case format == dialectArgoConfig:
			r.argoConfig(rules)
		default:
			r.fluxRules(rules)
			r.checkPlace(document, rules)
		}
		recognized = recognized || ok
	}
	if !recognized && len(unknown) > 0 {
		r.fail(unknown[0], errors.New(expectation(accepted)))
	}
	if r.err != nil {
		return nil, r.err
	}
	return &r.set, nil
}

func (d dialect) description() string {
	switch d {
	case dialectArgoConfig:
		return "the ConfigMap argocd-cm"
	case dialectFlux:
		return "Flux's ignore rules"
	}
	return "a list of rules, an ignoreDifferences block or an Argo CD Application"
}

func expectation(accepted []dialect) string {
	descriptions := make([]string, len(accepted))
	for i, format := range accepted {
		descriptions[i] = format.description()
	}
	return "found no rules: expected " + strings.Join(descriptions, ", or ")
}

func misspeltBlock(document node) string {
	for _, name := range document.keys() {
		if meant := closest(name, []string{"ignoreDifferences", "driftDetection", "ignore"}); meant != "" {
			return "; write " + name + " as " + meant
		}
	}
	return ""
}

// recognize returns the format of a document and the part of it that holds the
// rules. A list that could be in either format is taken to be in likely.
func recognize(document node, likely dialect) (format dialect, rules node, ok bool) {
	spec := document
	if document.has("spec") {
		spec = document.child("spec")
	}
	group, kind := object.Group(document.child("apiVersion").text()), document.child("kind").text()
	isFlux := strings.HasSuffix(group, ".toolkit.fluxcd.io")
	switch {
	case group == "argoproj.io" && kind == "ApplicationSet":
		return dialectArgo, spec.child("template").child("spec").child("ignoreDifferences"), true
	case group == "argoproj.io" && kind == "Application", spec.has("ignoreDifferences"), document.has("ignoreResourceStatusField"):
		return dialectArgo, spec.child("ignoreDifferences"), true
	case isFlux && kind == "HelmRelease", spec.has("driftDetection"):
		return dialectFlux, spec.child("driftDetection").child("ignore"), true
	case isFlux && kind == "Kustomization", spec.has("ignore") && !document.has("apiVersion"):
		return dialectFlux, spec.child("ignore"), true
	case kind == "ConfigMap" && document.child("metadata").child("name").text() == "argocd-cm":
		return dialectArgoConfig, document.child("data"), true
	}
	values := document
	if document.has("argo-cd") { // the chart as another's dependency
		values = document.child("argo-cd")
	}
	for _, data := range []node{document, document.child("data"), values.child("configs").child("cm"), values.child("server").child("config")} {
		if slices.ContainsFunc(data.keys(), isArgoConfigKey) {
			return dialectArgoConfig, data, true
		}
	}
	if document.has("apiVersion") && document.has("metadata") {
		return 0, node{}, false
	}
	for _, rule := range document.items() {
		switch {
		case rule.has("kind") || rule.has("jsonPointers") || rule.has("jqPathExpressions") || rule.has("managedFieldsManagers"):
			return dialectArgo, document, true
		case rule.has("paths") || rule.has("target"):
			return dialectFlux, document, true
		}
	}
	_, isList := document.value.([]any)
	if isEmptyMap(document.value) {
		return likely, node{}, true
	}
	return likely, document, isList && likely != dialectArgoConfig
}
