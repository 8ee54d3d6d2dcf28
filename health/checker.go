package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Hosts store results in their own status, so a controller's stack trace is cut short.
const (
	maxMessage = 1024
	maxReason  = 128
)

// Options configure a [Checker].
type Options struct {
	// Rules judge the kinds that they name, built-in ones included. Where
	// several match an object, the last is asked first.
	Rules []Rule
}

// Checker judges objects. A nil or zero Checker knows the built-in kinds and
// the conventions of custom resources. It is safe for concurrent use.
type Checker struct {
	rules       []*preparedRule // in the order given
	definitions map[schema.GroupVersionKind]definition
}

// New returns a Checker with the given rules, or an error that names each
// malformed one. It compiles no jq: a rule compiles when it is first used.
func New(opts Options) (*Checker, error) {
	checker := &Checker{}
	var errs []error
	for i, rule := range opts.Rules {
		if err := rule.checkShape(); err != nil {
			errs = append(errs, fmt.Errorf("health rule %d (%s): %w", i+1, rule.target(), err))
		}
		checker.rules = append(checker.rules, prepare(rule))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return checker, nil
}

// HasRule reports whether one of the Checker's rules matches a custom kind.
// It is false for a kind that is judged by convention, and for a built-in one.
func (c *Checker) HasRule(kind schema.GroupKind) bool {
	return c != nil && !isBuiltIn(kind.Group) &&
		slices.ContainsFunc(c.rules, func(rule *preparedRule) bool { return rule.matches(kind) })
}

// Check judges obj as it stands, with no I/O. A nil obj is Missing.
//
// Whatever a rule says, an object is never Healthy while it is being deleted.
// Nor is it while its status is older than its generation, unless a rule in jq
// sets that check aside with ignoring_generation.
func (c *Checker) Check(obj *unstructured.Unstructured) Result {
	if obj == nil {
		return Result{Status: Missing, Reason: ReasonNotFound, Message: "the object does not exist"}
	}
	if c == nil {
		c = &Checker{}
	}
	obj, err := object.Plain(obj)
	if err != nil {
		return Result{Status: Unknown, Reason: ReasonUnrecognized, Message: oneLine(err.Error(), maxMessage)}
	}
	result := c.judge(obj)
	if object.IsTerminating(obj) {
		result = terminating(obj, result)
	}
	result.Finished = result.Finished && result.Status == Healthy
	result.Final = result.Final && result.Status == Degraded
	if redact.IsSecret(obj) {
		secrets := redact.From(obj)
		result.Reason, result.Message = Reason(secrets.Text(string(result.Reason))), secrets.Text(result.Message)
	}
	if strings.ContainsAny(string(result.Reason), " \n") { // a sentence, where a word belongs
		result.Reason, result.Message = "", cmp.Or(result.Message, string(result.Reason))
	}
	result.Reason = Reason(oneLine(string(cmp.Or(result.Reason, result.defaultReason())), maxReason))
	result.Message = oneLine(result.Message, maxMessage)
	return result
}

func (c *Checker) judge(obj *unstructured.Unstructured) Result {
	kind := obj.GroupVersionKind()
	if kind.Kind == "" || kind.Version == "" {
		return unrecognized("the object has no valid apiVersion and kind")
	}
	crd, crdKnown := c.definitions[kind]
	silent := !isBuiltIn(kind.Group) && crd.awaitsFirstReport(obj.Object)

	ruled := c.byRule(kind.GroupKind(), obj)
	if ruled.despiteStale {
		return ruled.Result
	}
	result := ruled.Result
	switch fault := malformed(obj.Object); {
	case result.Status != "":
	case fault != "":
		return unrecognized("%s", fault)
	case isBuiltIn(kind.Group):
		result = byBuiltInKind(kind.GroupKind(), obj.Object)
	case silent && crdKnown && !crd.statusSubresource && !c.HasRule(kind.GroupKind()):
		return Result{Status: Healthy, Reason: ReasonNotChecked, Message: "this kind has no status subresource"}
	default:
		result = byConvention(obj.Object, silent)
	}
	// A default such as observedGeneration: -1 stays for ever on a kind that nothing reconciles.
	if !silent || result.Reason != ReasonExists {
		result = discountStale(obj.Object, result)
	}
	if silent && result.Status == Progressing {
		return noStatus()
	}
	return result
}

// byRule asks the rules from last to first, and returns the first verdict, or the zero ruling.
func (c *Checker) byRule(kind schema.GroupKind, obj *unstructured.Unstructured) ruling {
	for _, rule := range slices.Backward(c.rules) {
		if !rule.matches(kind) {
			continue
		}
		result, err := rule.run(obj)
		if err != nil {
			return ruling{Result: Result{Status: Unknown, Reason: ReasonRuleError, Message: rule.failurePrefix() + err.Error()}}
		}
		if result.Status != "" {
			return result
		}
	}
	return ruling{}
}

// terminating overrides a verdict on an object that is being deleted. A failure
// stands, as it may be what holds up the deletion.
func terminating(obj *unstructured.Unstructured, result Result) Result {
	if result.Status == Degraded {
		return result
	}
	message := "being deleted"
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		message += ", held by " + strings.Join(finalizers, ", ")
	}
	return Result{Status: Progressing, Reason: ReasonTerminating, Message: message}
}

func oneLine(text string, limit int) string {
	return safetext.Line(safetext.Truncate(strings.TrimSpace(text), limit))
}
