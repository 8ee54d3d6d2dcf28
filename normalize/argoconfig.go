package normalize

import (
	"fmt"
	"strings"

	"github.com/keelson-sdk/keelson/internal/safetext"
)

const (
	customizationsKey = "resource.customizations"
	compareOptionsKey = "resource.compareoptions"
)

func isArgoConfigKey(key string) bool {
	return strings.HasPrefix(key, customizationsKey) || key == compareOptionsKey
}

// customization is one part of what argocd-cm says about some kinds.
type customization struct {
	part, group, kind string
	name              string
	value             node
}

func (r *reader) argoConfig(data node) {
	r.expectMap(data, "data")
	r.checkConfigKeys(data)
	options := r.embedded(data.child(compareOptionsKey))
	r.expectMap(options, compareOptionsKey)
	r.checkFields(options, []string{"ignoreAggregatedRoles", "ignoreResourceStatusField", "ignoreDifferencesOnResourceUpdates"})
	r.statusMode(options.child("ignoreResourceStatusField"), true)
	updateRules := r.flag(data.child("resource.ignoreResourceUpdatesEnabled"), true)
	diffRulesOnUpdates := r.flag(options.child("ignoreDifferencesOnResourceUpdates"), true) && updateRules

	for _, c := range r.customizations(data) {
		r.rule = safetext.Line(c.name)
		rule := &compiledRule{Rule: Rule{Group: c.group, Kind: c.kind}, dialect: dialectArgoConfig}
		switch c.part {
		case "knownTypeFields":
			rule.source = c.value
			rule.KnownTypeFields = r.knownTypeFields(r.embedded(c.value))
		case "ignoreDifferences", "ignoreResourceUpdates":
			rule.UpdatesOnly = c.part == "ignoreResourceUpdates"
			if rule.UpdatesOnly && !updateRules {
				continue
			}
			rule.notForUpdates = !rule.UpdatesOnly && !diffRulesOnUpdates
			rule.source = r.embedded(c.value)
			r.expectMap(rule.source, c.part)
			rule.disabled = r.checkFields(rule.source, pathFields())
			r.readPaths(&rule.Rule, rule.source)
		case "health", "health.lua", "useOpenLibs", "health.lua.useOpenLibs", "actions":
			continue
		default:
			meant := closest(c.part, []string{"ignoreDifferences", "ignoreResourceUpdates", "knownTypeFields"})
			r.note(c.value, FindingUnknownField, meant, "%s is not a kind of customization, so it has no effect", quote(c.part))
			continue
		}
		r.add(rule)
	}

	if r.flag(options.child("ignoreAggregatedRoles"), false) {
		r.implicit("ignoreAggregatedRoles", dialectArgoConfig, Rule{
			Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", JQPathExpressions: []string{"select(.aggregationRule) | .rules"},
		})
	}
	r.implicit("Argo CD's type for Rollout", dialectArgoConfig, Rule{
		Group: "argoproj.io", Kind: "Rollout", KnownTypeFields: []KnownTypeField{{Field: "spec.template.spec", Type: TypePodSpec}},
	})
}

// checkConfigKeys notes the keys that nearly start as those of rules do.
func (r *reader) checkConfigKeys(data node) {
	for _, key := range data.keys() {
		parts := strings.SplitN(key, ".", 3)
		start := strings.Join(parts[:min(len(parts), 2)], ".")
		if meant := closest(start, []string{customizationsKey, compareOptionsKey}); meant != "" && meant != start {
			r.note(data.child(key), FindingUnknownField, meant+key[len(start):]+":", "%s is not a setting, so it has no effect", quote(key))
		}
	}
}

func (r *reader) implicit(name string, format dialect, rule Rule) {
	r.rule = name
	r.add(&compiledRule{Rule: rule, dialect: format, implicit: true})
}

// customizations reads the older single key and then the split keys, each of
// which replaces the same part of the older one.
func (r *reader) customizations(data node) []customization {
	var all []customization
	positions := map[[3]string]int{}
	put := func(c customization) {
		key := [3]string{c.part, c.group, c.kind}
		if _, found := positions[key]; !found {
			positions[key], all = len(all), append(all, c)
		}
		all[positions[key]] = c
	}

	older := r.embedded(data.child(customizationsKey))
	r.expectMap(older, customizationsKey)
	for _, target := range older.keys() {
		r.expectMap(older.child(target), quote(target))
		group, kind := splitTarget(target, "/")
		for _, part := range older.child(target).keys() {
			put(customization{part, group, kind, customizationsKey + " " + target + " " + part, older.child(target).child(part)})
		}
	}
	for _, key := range data.keys() {
		rest, ok := strings.CutPrefix(key, customizationsKey+".")
		if !ok {
			continue
		}
		part, target, _ := strings.Cut(rest, ".")
		if target == "" || strings.Count(target, "_") > 1 {
			r.fail(data.child(key), fmt.Errorf("the key %s must end in .group_Kind, .Kind or .all", quote(key)))
		}
		group, kind := splitTarget(target, "_")
		if target == "all" {
			group, kind = wildcard, wildcard
		}
		put(customization{part, group, kind, key, data.child(key)})
	}
	return all
}

func splitTarget(target, separator string) (group, kind string) {
	at := strings.LastIndex(target, separator)
	if at == 0 {
		return CoreGroup, target[1:]
	}
	return target[:max(at, 0)], target[at+1:]
}
