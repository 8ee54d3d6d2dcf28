package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// preflight returns every reason, known before the first write, why the plan cannot succeed.
func preflight(in *intent, d decision, isPreview bool) error {
	// A hook that runs first may upgrade a CRD, or delete what cannot be changed.
	hookGoesFirst := len(hooksIn(d.due, hooks.PhasePre, hooks.PhaseMain)) > 0
	faults := []error{d.due.CheckFuncs()}
	for _, f := range d.findings {
		if f.foreign && !f.missing() && !f.inPlace() {
			if objection := objectionToInheriting(in, d.inherits, f.live); objection != nil {
				faults = append(faults, objected(f.ref, objection))
				continue
			}
		}
		faults = append(faults, checkOrdinary(in, f, hookGoesFirst), checkRights(f))
	}
	for _, m := range plannedHooks(in, d.due) {
		if err := in.desired.kinds.unknownKind(m); err != nil {
			faults = append(faults, err)
		} else {
			faults = append(faults, checkDiff(in, m, d.hookErrs[m], true))
		}
	}
	// A preview of a release that has no namespace yet is still of use.
	lacksOwnNamespace := slices.ContainsFunc(d.findings, func(f *finding) bool {
		return f.ref.Namespace == in.release.Namespace && f.effect.Fallback == diff.FallbackNamespaceMissing
	})
	if lacksOwnNamespace && !makesNamespace(in) && !isPreview {
		faults = append(faults, &hooks.Diagnosis{
			Object: in.release.namespaceRef(), Reason: hooks.ReasonNamespaceMissing,
			Message: "the release's namespace does not exist", Remedy: "Create it, or ask for that.",
		})
	}
	if len(in.desired.ordinary) == 0 && !in.release.AllowEmpty && slices.ContainsFunc(d.removed, isDoomed) {
		faults = append(faults, &hooks.Diagnosis{
			Reason: hooks.ReasonInvalid, Message: "the manifests hold no ordinary object, so pruning would delete the whole release",
			Remedy: "Check the rendering. If that is what you want, allow empty manifests or delete the release.",
		})
	}
	return errors.Join(faults...)
}

func makesNamespace(in *intent) bool {
	return in.release.CreateNamespace || in.desired.byKey[keyOf(in.release.namespaceRef())] != nil
}

func plannedHooks(in *intent, plan *hooks.Plan) []*manifest {
	planned := map[hooks.Ref]bool{}
	for _, hook := range hooksOf(plan) {
		planned[hook.Ref] = true
	}
	return slices.DeleteFunc(slices.Clone(in.desired.hooks), func(m *manifest) bool { return !planned[m.ref] })
}

func checkOrdinary(in *intent, f *finding, hookGoesFirst bool) error {
	if err := errors.Join(in.desired.kinds.unknownKind(f.manifest), f.readErr); err != nil || f.leftAlone {
		return err
	}
	rules := in.release.rules()
	if f.foreign && !rules.Adopt && !f.missing() {
		return objected(f.ref, rules.ObjectionToTaking(f.live))
	}
	// The live object cannot block the write if it is being deleted, or if a hook may delete it first.
	inTheWay := !f.missing() && !hookGoesFirst
	switch recreates := in.recreates(f); {
	case inTheWay && len(f.planned.Cure.Blocked) > 0 && !object.ForcesReplace(f.obj):
		return blockedBy(f.ref, f.planned.Cure)
	case inTheWay && !recreates && f.effect.Action == diff.ActionReplace:
		return cannotChange(f)
	case inTheWay && recreates && rules.ObjectionToRecreating(f.live) != nil:
		return objected(f.ref, rules.ObjectionToRecreating(f.live))
	case triesSuccessor(in, f):
		return checkSuccessor(f)
	case recreates && f.refusedInPlace():
		return checkDiff(in, f.manifest, f.effect.Err, false)
	}
	namespaceComes := f.ref.Namespace == in.release.Namespace || in.desired.byKey[object.Key{Kind: "Namespace", Name: f.ref.Namespace}] != nil
	mayCome := hookGoesFirst || awaitsWhatIsMissing(f.obj)
	if f.effect.Fallback == diff.FallbackNamespaceMissing && !namespaceComes && !mayCome {
		return &hooks.Diagnosis{
			Object: f.ref, Reason: hooks.ReasonNamespaceMissing, Message: "its namespace neither exists nor is in the manifests",
			Remedy: "Correct or create it. If the sync itself brings it, add the sync option " + skipDryRunOption + ".",
		}
	}
	if f.refusalMayEnd {
		return nil
	}
	return checkDiff(in, f.manifest, f.effect.Err, hookGoesFirst)
}

func objected(ref hooks.Ref, objection *ownership.Objection) *hooks.Diagnosis {
	return &hooks.Diagnosis{Object: ref, Reason: hooks.Reason(objection.Reason), Message: objection.Message, Remedy: objection.Remedy}
}

// checkDiff keeps those errors of a diff that earlier writes cannot cure.
func checkDiff(in *intent, m *manifest, err error, hookGoesFirst bool) error {
	var misfit *diff.SchemaError
	refused := errors.As(err, &misfit) || apierr.IsSchemaRefusal(err) || apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err)
	if !refused {
		// A webhook's or a quota's answer may depend on what the run writes first.
		_, answered := apierr.Status(err)
		// So may that of a busy APIService, if it is the release's own.
		mayBeMended := m.unserved != nil || answered && in.desired.kinds.apiServices[m.kind.GroupVersion()]
		if answered && !apierr.IsUnjudged(err) || mayBeMended && !apierr.IsCutOff(err) {
			return nil
		}
		return err
	}
	gvk := m.kind
	schemaMayChange := schema.Builtin(gvk) == nil && in.desired.kinds.crds[gvk.GroupKind()] == nil
	if schemaMayChange && (hookGoesFirst || awaitsWhatIsMissing(m.obj)) {
		return nil
	}
	return &refusal{invalid(m.ref, strings.TrimPrefix(err.Error(), m.ref.String()+": ")), err}
}

// triesSuccessor reports an object that is to be re-created, and of whose
// successor the diff says nothing: the server validates a change before admission sees it.
func triesSuccessor(in *intent, f *finding) bool {
	return in.recreates(f) && f.refusedInPlace() && object.TrialName(f.obj) != ""
}

// checkSuccessor makes sure that the server would accept f's manifest as a new
// object, before the running one is deleted to make way for it.
func checkSuccessor(f *finding) error {
	err := f.successorErr
	switch {
	case err == nil || apierr.MeetsOnlyItsPredecessor(err):
		return nil
	case apierr.IsUnjudged(err):
		return fmt.Errorf("checking whether %s can be re-created: %w", f.ref, err)
	}
	why := strings.ReplaceAll(err.Error(), object.TrialName(f.obj), f.ref.Name)
	return &refusal{invalid(f.ref, "it was not re-created, because a new object would be refused: "+why), err}
}

// rightsToTry returns one object of each kind and namespace whose dry run was forbidden.
// A release that holds bindings may be about to grant the right, so none is tried for it.
func rightsToTry(in *intent, findings []*finding) (tried []*finding) {
	if slices.ContainsFunc(in.desired.objects, func(obj *unstructured.Unstructured) bool { return strings.HasSuffix(obj.GetKind(), "RoleBinding") }) {
		return nil
	}
	asked := map[hooks.Ref]bool{}
	for _, f := range findings {
		kind := hooks.Ref{APIVersion: f.ref.APIVersion, Kind: f.ref.Kind, Namespace: f.ref.Namespace}
		if !f.inPlace() && f.effect.Fallback == diff.FallbackForbidden && !asked[kind] {
			asked[kind], tried = true, append(tried, f)
		}
	}
	return tried
}

// checkRights finds a write that RBAC forbids, so that no migration runs for a release that cannot be applied.
func checkRights(f *finding) error {
	err := f.rightsErr
	if apierr.IsUnjudged(err) {
		return fmt.Errorf("checking the right to write %s: %w", f.ref, err)
	}
	if apierrors.IsForbidden(err) && (strings.Contains(err.Error(), "cannot patch resource") || strings.Contains(err.Error(), "cannot create resource")) {
		return &refusal{&hooks.Diagnosis{Object: f.ref, Reason: hooks.ReasonForbidden, Message: err.Error(), Remedy: "Grant that right."}, err}
	}
	return nil
}

// refusal is a diagnosis that also unwraps to its cause.
type refusal struct {
	why   *hooks.Diagnosis
	cause error
}

func (r *refusal) Error() string { return r.why.Error() }

func (r *refusal) Unwrap() error { return r.cause }

// As gives the diagnosis without a second Unwrap, which would make one fault look like a join of two.
func (r *refusal) As(target any) bool { return errors.As(r.why, target) }
