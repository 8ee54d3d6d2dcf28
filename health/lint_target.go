package health

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/spelling"
)

// knownKinds are kinds that are known to exist, and so show how each is spelt.
type knownKinds []schema.GroupKind

// kindsAmong puts the objects' kinds before the built-in ones, as the likelier to be meant.
func kindsAmong(objects []*unstructured.Unstructured) knownKinds {
	var known knownKinds
	for _, obj := range objects {
		key := object.KeyOf(obj)
		if !slices.Contains(known, key.GroupKind()) {
			known = append(known, key.GroupKind())
		}
		if key.IsCRD() {
			known = append(known, object.DefinedKind(obj))
		}
	}
	return append(known, checkedKinds()...)
}

// lintTarget finds what keeps a rule's group and kind from matching.
func (known knownKinds) lintTarget(rule *preparedRule) Finding {
	if rule.Group == "" && isGlob(rule.Kind) {
		return finding(FindingOmittedGroup, `group: "*"`, "with no group and a glob for its kind, the rule matches the core group only")
	}
	if slices.ContainsFunc(known, rule.matches) {
		return Finding{}
	}
	return cmp.Or(known.lintKind(rule), known.lintGroup(rule), lintForm(rule.Kind))
}

// lintKind looks for the kind that was meant, among those that the rule's group has.
func (known knownKinds) lintKind(rule *preparedRule) Finding {
	written := spelling.BareKind(rule.Kind)
	lower := strings.ToLower(written)
	for _, kind := range known {
		if !globMatches(rule.groupGlob, kind.Group) {
			continue
		}
		var fault string
		switch name := strings.ToLower(kind.Kind); {
		case written == kind.Kind:
			fault = "a kind is written alone"
		case globMatches(lower, name):
			fault = "kinds are case-sensitive"
		case spelling.IsPlural(lower, name):
			fault = "a kind is singular"
		case isSlipOf(lower, name):
			fault = "it looks misspelt"
		default:
			continue
		}
		return finding(FindingKind, "kind: "+kind.Kind, "the kind %q matches nothing: %s", rule.Kind, fault)
	}
	return Finding{}
}

func isVersion(text string) bool {
	return regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`).MatchString(text)
}

// lintGroup judges a group in which the rule's kind is not known to exist.
// Many groups have a kind of the same name, so another one is suggested only if it is much alike.
func (known knownKinds) lintGroup(rule *preparedRule) Finding {
	group := rule.Group
	if group == "" || isGlob(group) {
		return Finding{}
	}
	for _, kind := range known {
		alike := isSlipOf(group, kind.Group) || strings.HasPrefix(kind.Group, group+".") || group == kind.Group+".k8s.io"
		if kind.Kind == rule.Kind && (isBuiltIn(group) || alike) {
			return finding(FindingGroup, "group: "+cmp.Or(kind.Group, `""`), "the rule matches nothing: there is no %s in the group %q", kind.Kind, group)
		}
	}
	switch {
	case isVersion(group):
		return finding(FindingGroup, "", "the group %q matches nothing: it is a version", group)
	case strings.ContainsAny(group, " ,{}_"):
		return finding(FindingGroup, "", "the group %q matches nothing: write one group, or a glob with *", group)
	case !strings.Contains(group, ".") && !slices.Contains([]string{"apps", "batch", "autoscaling", "policy", "extensions"}, group):
		return finding(FindingGroup, "", "the group %q matches nothing: write it in full, as in apiVersion", group)
	}
	return Finding{}
}

// lintForm judges a kind that nothing is known of by its looks alone.
func lintForm(written string) Finding {
	bare := spelling.BareKind(written)
	switch {
	case strings.ContainsAny(written, ",{|"):
		return finding(FindingKind, "", "the kind %q matches nothing: write a rule for each kind, or a glob with *", written)
	case bare == "" || strings.ContainsFunc(bare, func(r rune) bool { return r > unicode.MaxASCII || r == ' ' || r == '_' }):
		return finding(FindingKind, "", "the kind %q matches nothing: a kind is one word of ASCII letters and digits", written)
	}
	meant := strings.ToUpper(bare[:1]) + singular(bare)[1:]
	fix := "kind: " + meant
	if isGlob(meant) {
		fix = `kind: "` + meant + `"`
	}
	switch {
	case bare != written:
		return finding(FindingKind, fix, "the kind %q matches nothing: a kind is written alone", written)
	case unicode.IsLower(rune(bare[0])):
		return finding(FindingKind, fix, "the kind %q probably matches nothing: kinds are case-sensitive, and start with a capital", written)
	case meant != written:
		return finding(FindingKind, fix, "the kind %q probably matches nothing: a kind is singular", written)
	}
	return Finding{}
}

// singular undoes an English plural. It leaves alone the words ending in s that real kinds are named with.
func singular(kind string) string {
	word := lastWord(kind)
	switch {
	case !strings.HasSuffix(kind, "s") || len(word) < 4,
		strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "us") || strings.HasSuffix(word, "is"),
		slices.Contains(strings.Fields("alias credentials endpoints jenkins kubernetes metrics nats options parameters postgres series settings"), word):
		return kind
	case strings.HasSuffix(word, "ies"):
		return strings.TrimSuffix(kind, "ies") + "y"
	case strings.HasSuffix(word, "sses") || strings.HasSuffix(word, "xes") || strings.HasSuffix(word, "shes"):
		return strings.TrimSuffix(kind, "es")
	}
	return strings.TrimSuffix(kind, "s")
}

// isSlipOf says whether one letter that is added, dropped, changed or swapped
// with its neighbour turns written into name. Short names differ so on purpose.
func isSlipOf(written, name string) bool {
	gap := len(written) - len(name)
	return len(name) >= 6 && gap >= -1 && gap <= 1 && spelling.Distance(written, name) == 1
}
