package hooks

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

const (
	helmWeight       = object.WeightAnnotation
	helmDeletePolicy = "helm.sh/hook-delete-policy"
	helmLogPolicy    = "helm.sh/hook-output-log-policy"
	argoDeletePolicy = "argocd.argoproj.io/hook-delete-policy"
)

// Hook is what a hook's annotations ask for.
type Hook struct {
	Dialect Dialect `json:"dialect"`
	// The three delete policies, with the dialect's default filled in.
	DeleteBeforeCreation bool `json:"deleteBeforeCreation,omitempty"`
	DeleteOnSuccess      bool `json:"deleteOnSuccess,omitempty"`
	DeleteOnFailure      bool `json:"deleteOnFailure,omitempty"`
	// Whether the event that ends the hook carries its logs.
	LogOnSuccess bool `json:"logOnSuccess,omitempty"`
	LogOnFailure bool `json:"logOnFailure,omitempty"`
	// Timeout comes from keelson.dev/hook-timeout. Zero means [Timeouts].Hook. A [Func] may have [NoTimeout].
	Timeout metav1.Duration `json:"timeout,omitzero"`
}

// IsHook reports whether obj is a hook of any operation, as opposed to an
// ordinary object. An object that Argo CD's Skip sets aside counts as a hook
// that never runs.
func IsHook(obj *unstructured.Unstructured) bool {
	if obj == nil {
		return false
	}
	_, argo := annotationOf(obj, object.ArgoHookAnnotation)
	events, helm := annotationOf(obj, object.HelmHookAnnotation)
	return argo || helm && !isLegacyCRD(events)
}

// RunsOn reports whether obj is a hook that runs in op. dialect is that of
// [PlanOptions]. A faulty annotation counts for nothing here; [NewPlan] reports it.
func RunsOn(obj *unstructured.Unstructured, op Operation, dialect Dialect) bool {
	if !IsHook(obj) {
		return false
	}
	plain, err := object.Plain(obj)
	if err != nil {
		return false
	}
	role, _ := readRole(plain, dialect)
	return slices.ContainsFunc(role.triggers, func(t trigger) bool { return t.firesOn(op) })
}

// annotationOf finds one annotation even beside a malformed one, which GetAnnotations does not.
func annotationOf(obj *unstructured.Unstructured, key string) (value string, found bool) {
	annotations := object.Map(obj.Object, "metadata", "annotations")
	_, found = annotations[key]
	return object.String(annotations, key), found
}

func isLegacyCRD(events string) bool { return slices.Equal(splitList(events), []string{"crd-install"}) }

// role is the part that one object's annotations give it.
type role struct {
	hook     *Hook // nil for an ordinary object
	triggers []trigger
	never    string // why a hook runs in no operation
	wave     int
	// forcesReplace says that the object is re-created whenever it has to change.
	forcesReplace bool
	// onlyIfChanged says that a hook runs only if its manifest differs from the one that last succeeded.
	onlyIfChanged bool
	// ungated says that no health gate waits for the object.
	ungated bool
	// dependsOn are the objects that must be healthy first, less the references that malformed names.
	dependsOn []object.Key
	malformed error
	warnings  []string
}

// roleReader gathers every fault of an object, so that one run shows them all.
type roleReader struct {
	role
	annotations map[string]any
	faults      []error
}

func readRole(obj *unstructured.Unstructured, forced Dialect) (role, error) {
	var r roleReader
	r.readAnnotations(obj)
	r.warnings = append(r.warnings, unheeded(obj)...)
	if len(r.annotations) == 0 {
		return r.role, errors.Join(r.faults...)
	}
	r.forcesReplace = object.ForcesReplace(obj)
	r.readSyncOptions()
	r.readRetention()
	r.dependsOn, r.malformed = refs.DependsOn(obj)
	r.readGating(obj)
	if IsHook(obj) {
		r.readHook(forced)
	} else {
		r.readOrdinary(forced)
	}
	return r.role, errors.Join(r.faults...)
}

func (r *roleReader) fault(format string, args ...any) {
	r.faults = append(r.faults, fmt.Errorf(format, args...))
}

func (r *roleReader) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func (r *roleReader) has(key string) bool {
	_, found := r.annotations[key]
	return found
}

// text returns an annotation's value, or "" if it is absent or not a string.
func (r *roleReader) text(key string) string {
	text, _ := r.annotations[key].(string)
	return text
}

func (r *roleReader) readAnnotations(obj *unstructured.Unstructured) {
	raw := object.Field(obj.Object, "metadata", "annotations")
	fields, isMap := raw.(map[string]any)
	if raw != nil && !isMap {
		r.fault("metadata.annotations is not a map")
	}
	var malformed []string
	for key, value := range fields {
		if _, isString := value.(string); !isString && value != nil {
			malformed = append(malformed, key)
		}
	}
	slices.Sort(malformed)
	for _, key := range malformed {
		r.fault("annotation %q is not a string; put its value in quotes", key)
	}
	r.annotations = fields
}

func (r *roleReader) readOrdinary(forced Dialect) {
	if r.has(object.HelmHookAnnotation) {
		r.warn("crd-install is a Helm 2 event; the object is applied as an ordinary one")
	}
	switch forced {
	case Helm:
		r.warnUnused(object.WaveAnnotation, "under Helm's rules")
	case ArgoCD:
		r.wave = r.number(object.WaveAnnotation, helmWeight)
	default:
		r.wave = r.number(object.WaveAnnotation)
		r.warnUnused(helmWeight, "on an object that is not a hook")
	}
	for _, key := range []string{helmDeletePolicy, argoDeletePolicy, helmLogPolicy, object.HookTimeoutAnnotation, object.RunWhenAnnotation, object.StartAtOnceAnnotation} {
		r.warnUnused(key, "on an object that is not a hook")
	}
}

func (r *roleReader) warnUnused(key, where string) {
	if r.has(key) {
		r.warn("%s has no effect %s", key, where)
	}
}

func (r *roleReader) readHook(forced Dialect) {
	r.hook = &Hook{Dialect: forced}
	if forced == "" {
		r.hook.Dialect = Helm
		if r.has(object.ArgoHookAnnotation) {
			r.hook.Dialect = ArgoCD
		}
	}
	r.readTriggers()
	if r.hook.Dialect == Helm && r.has(object.HelmHookAnnotation) {
		r.wave = r.number(helmWeight)
		r.readDeletePolicies(helmDeletePolicy)
		r.hook.DeleteBeforeCreation = r.hook.DeleteBeforeCreation || !r.has(helmDeletePolicy)
		r.warnUnused(object.WaveAnnotation, "on a Helm hook; use "+helmWeight)
		r.warnUnused(argoDeletePolicy, "on a Helm hook; use "+helmDeletePolicy)
	} else {
		r.wave = r.number(object.WaveAnnotation, helmWeight)
		r.readDeletePolicies(argoDeletePolicy, helmDeletePolicy)
		r.hook.DeleteBeforeCreation = r.hook.DeleteBeforeCreation || !r.hook.DeleteOnSuccess && !r.hook.DeleteOnFailure
	}
	r.readLogPolicy()
	r.readTimeout()
	r.onlyIfChanged = r.choice(object.RunWhenAnnotation, "always", "hook-changed") == "hook-changed"
	r.choice(object.StartAtOnceAnnotation, "true", "false")
}

func (r *roleReader) readTriggers() {
	helm := r.events(object.HelmHookAnnotation, helmTrigger, helmEvents, "test-failure", "crd-install")
	argo := r.events(object.ArgoHookAnnotation, argoTrigger, argoEvents, "skip")
	skip := slices.Contains(splitList(r.text(object.ArgoHookAnnotation)), "skip")
	argoSyncs := slices.ContainsFunc(argo, func(t trigger) bool { return t.firesOn(Install) })
	switch {
	case r.hook.Dialect == Helm && r.has(object.HelmHookAnnotation):
		r.triggers = helm
	case skip && len(argo) == 0:
		r.never = "its " + object.ArgoHookAnnotation + " annotation says Skip"
		return
	default:
		r.triggers = argo
		for _, t := range helm {
			if t.firesOn(Install) || t.firesOn(Upgrade) {
				if argoSyncs || skip {
					continue
				}
				t.operations = []Operation{Install, Upgrade}
			}
			r.triggers = append(r.triggers, t)
		}
	}
	if len(r.triggers) == 0 && len(r.faults) == 0 {
		r.never = "it has only Helm 2 events, which Helm no longer runs"
		r.warn("%s", r.never)
	}
}

// events reads one hook annotation. The values in inert are known, but trigger nothing.
func (r *roleReader) events(key string, lookUp func(string) (trigger, bool), valid string, inert ...string) []trigger {
	if !r.has(key) {
		return nil
	}
	events := splitList(r.text(key))
	if len(events) == 0 {
		r.fault("%s is empty; use %s", key, valid)
	}
	var triggers []trigger
	for _, event := range events {
		if t, known := lookUp(event); known {
			triggers = append(triggers, t)
		} else if !slices.Contains(inert, event) {
			r.fault("%s has the unknown value %q; use %s", key, event, valid)
		}
	}
	return triggers
}

// number reads the first of keys that has a value.
func (r *roleReader) number(keys ...string) int {
	for _, key := range keys {
		text := strings.TrimSpace(r.text(key))
		if text == "" {
			r.warnUnused(key, "while it is empty")
			continue
		}
		number, err := strconv.Atoi(text)
		if err != nil {
			r.fault("%s is %q, which is not a whole number", key, text)
		}
		return number
	}
	return 0
}

func (r *roleReader) readDeletePolicies(keys ...string) {
	for _, key := range keys {
		for _, policy := range splitList(r.text(key)) {
			switch strings.ReplaceAll(policy, "-", "") {
			case "beforehookcreation":
				r.hook.DeleteBeforeCreation = true
			case "hooksucceeded":
				r.hook.DeleteOnSuccess = true
			case "hookfailed":
				r.hook.DeleteOnFailure = true
			default:
				valid := "before-hook-creation, hook-succeeded or hook-failed"
				if key == argoDeletePolicy {
					valid = "BeforeHookCreation, HookSucceeded or HookFailed"
				}
				r.fault("%s has the unknown value %q; use %s", key, policy, valid)
			}
		}
	}
}

func (r *roleReader) readLogPolicy() {
	for _, policy := range splitList(r.text(helmLogPolicy)) {
		switch policy {
		case "hook-succeeded":
			r.hook.LogOnSuccess = true
		case "hook-failed":
			r.hook.LogOnFailure = true
		default:
			r.fault("%s has the unknown value %q; use hook-succeeded or hook-failed", helmLogPolicy, policy)
		}
	}
}

// choice reads an annotation that has one of a few values.
func (r *roleReader) choice(key string, values ...string) string {
	value := strings.ToLower(strings.TrimSpace(r.text(key)))
	if r.has(key) && !slices.Contains(values, value) {
		r.fault("%s has the unknown value %q; use %s", key, value, strings.Join(values, " or "))
	}
	return value
}

func (r *roleReader) readGating(obj *unstructured.Unstructured) {
	r.ungated = r.choice(object.WaitAnnotation, "true", "false") == "false"
	restarts := r.choice(object.RestartOnChangeAnnotation, "true", "false") == "true"
	if r.ungated && IsHook(obj) && object.KeyOf(obj).IsJobOrPod() {
		r.warnUnused(object.WaitAnnotation, "on a hook Job or Pod, whose result is always awaited")
	}
	if restarts && (IsHook(obj) || !object.RollsPods(obj)) {
		r.warnUnused(object.RestartOnChangeAnnotation, "on a hook, or on an object that does not roll pods from a template")
	}
}

func (r *roleReader) readTimeout() {
	if !r.has(object.HookTimeoutAnnotation) {
		return
	}
	text := strings.TrimSpace(r.text(object.HookTimeoutAnnotation))
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		r.fault("%s is %q; use a positive duration such as 90s or 20m", object.HookTimeoutAnnotation, text)
	}
	r.hook.Timeout.Duration = timeout
}

func (r *roleReader) readSyncOptions() {
	options := splitList(r.text(object.SyncOptionsAnnotation))
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch {
		case strings.TrimSpace(name) == "prune" || strings.TrimSpace(name) == "delete":
			// A typing error here would cost the object its protection.
			if name != strings.TrimSpace(name) || value != "true" && value != "false" && value != "confirm" {
				r.fault("%s has the unknown value %q; write Prune or Delete with =false or =confirm", object.SyncOptionsAnnotation, option)
			}
		case (name == "prunelast" || name == "skipdryrunonmissingresource") && (value == "true" || value == "false"):
		case option == "serversideapply=true" || option == "replace=false" || option == "force=false":
		case option == "replace=true" || option == "force=true":
			if !r.forcesReplace {
				r.warn("sync option %q has no effect alone; Replace=true,Force=true re-creates the object", option)
			}
		default:
			r.warn("sync option %q has no meaning here", option)
		}
	}
}

func (r *roleReader) readRetention() {
	if allow := splitList(r.text(object.AllowDeleteAnnotation)); len(allow) > 0 && !slices.Contains(allow, "true") && !slices.Contains(allow, "false") {
		r.warn("%s is %q; only true lifts the protection", object.AllowDeleteAnnotation, strings.Join(allow, ","))
	}
	if policy := splitList(r.text(object.ResourcePolicyAnnotation)); len(policy) > 0 && !slices.Contains(policy, "keep") {
		r.warn("%s is %q; only keep has a meaning", object.ResourcePolicyAnnotation, strings.Join(policy, ","))
	}
}
