package apply

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// A dry run is made against the cluster as it is now, but the real write comes after the sync's
// earlier steps. This file finds the refusals of dry runs that one of those steps is expected to end.

// refusalAhead is a refused dry run, together with what the plan does before that object's write.
type refusalAhead struct {
	*finding
	// before are the objects that are written, run or pruned first.
	before []object.Key
	// policy is the ValidatingAdmissionPolicy that refused, if one did and it could be read.
	policy *unstructured.Unstructured
}

// refusalsAhead returns the findings whose dry run was refused, and that are not the first thing that the plan writes.
func refusalsAhead(d *decision) (refusals []refusalAhead) {
	isRefused := func(f *finding) bool { return serversWords(f.effect) != "" && f.effect.Err != nil }
	if !slices.ContainsFunc(d.findings, isRefused) {
		return nil
	}
	findings := findingsByKey(d.findings)
	var done []object.Key
	for _, stage := range d.due.Stages() {
		if stage.Phase == hooks.PhaseFailure || stage.Action == hooks.ActionAwait || stage.Action == hooks.ActionCleanUp {
			continue
		}
		for _, t := range stage.Tasks {
			f := findings[keyOf(t.Object)]
			if stage.Action == hooks.ActionApply && f != nil && isRefused(f) {
				// A dependency outside the plan may be just what is lacking.
				needs, _ := refs.DependsOn(f.obj)
				needs = slices.DeleteFunc(needs, func(key object.Key) bool { return findings[key] != nil })
				refusals = append(refusals, refusalAhead{finding: f, before: append(slices.Clip(done), needs...)})
			}
			if stage.Action != hooks.ActionApply || f == nil || !f.inPlace() {
				done = append(done, keyOf(t.Object))
			}
		}
	}
	return refusals
}

// cure returns the object whose write or prune is expected to end the refusal.
func (r refusalAhead) cure(d *decision) (_ object.Key, found bool) {
	err, words := r.effect.Err, serversWords(r.effect)
	var isCure func(object.Key) bool
	switch {
	case apierr.IsAllocated(err):
		return r.formerHolder(d, words)
	case apierr.IsWebhookUnreachable(err):
		isCure = refs.IsWebhookConfiguration
	case apierr.DenyingPolicy(err) != "":
		isCure = r.mayMatterToPolicy
	case apierr.IsDenied(err) || strings.Contains(words, "exceeded quota"):
		named := strings.FieldsFunc(words, func(c rune) bool { return strings.ContainsRune(` "'/,:;()[]`, c) })
		isCure = func(key object.Key) bool {
			return key.Name != r.ref.Name && !key.IsNamespace() && slices.Contains(named, key.Name)
		}
	default:
		return object.Key{}, false
	}
	if i := slices.IndexFunc(r.before, isCure); i >= 0 {
		return r.before[i], true
	}
	return object.Key{}, false
}

// formerHolder finds the Service of the release that gives up the port or address which the server names.
func (r refusalAhead) formerHolder(d *decision, words string) (_ object.Key, found bool) {
	holders, ours := refs.Holders{}, refs.Holders{}
	ours.Add(r.live)
	for _, c := range d.contests {
		holders.Add(c.Holder)
	}
	for _, f := range d.findings {
		// The Services of one wave are written side by side.
		goesFirst := slices.Contains(r.before, keyOf(f.ref)) || object.Annotation(f.obj, object.WaveAnnotation) == object.Annotation(r.obj, object.WaveAnnotation)
		// Two that swap would each wait for the other.
		if f != r.finding && f.live != nil && f.ref.Kind == r.ref.Kind && !f.inPlace() && goesFirst && len(ours.InTheWayOf(f.obj, f.live)) == 0 {
			holders.AddGivenUp(f.live, f.obj)
		}
	}
	for _, conflict := range holders.InTheWayOf(r.obj, r.live) {
		if value := conflict.What[strings.LastIndexByte(conflict.What, ' ')+1:]; strings.Contains(words, value) {
			return object.KeyOf(conflict.Holder), true
		}
	}
	return object.Key{}, false
}

// mayMatterToPolicy goes by what a policy can see beyond the request: its parameters, the Namespace, and the caller's rights.
func (r refusalAhead) mayMatterToPolicy(key object.Key) bool {
	if r.policy == nil || strings.HasPrefix(key.Kind, "ValidatingAdmissionPolicy") {
		return true
	}
	spec := object.Map(r.policy.Object, "spec")
	text, _ := json.Marshal(spec) // it was decoded from JSON
	switch parameter := object.String(spec, "paramKind", "kind"); {
	case parameter != "" && (key.Kind == parameter || key.IsJobOrPod()):
		return true
	case key.IsNamespace():
		// Its labels may also decide whether the policy is bound.
		return key.Name == r.ref.Namespace
	}
	return key.Group == "rbac.authorization.k8s.io" && strings.Contains(string(text), "authorizer")
}

// mayEnd reports a webhook's refusal of an object that is written after others. There is no
// way to know what a webhook looks at, so any of those writes may change its answer.
func (r refusalAhead) mayEnd() bool {
	return len(r.before) > 0 && apierr.IsDenied(r.effect.Err) && apierr.DenyingPolicy(r.effect.Err) == ""
}
