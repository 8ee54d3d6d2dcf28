package apply

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// preflight returns every reason, known before the first write, why plan cannot succeed.
func (s *session) preflight(plan *hooks.Plan, seen survey) error {
	// A hook that runs first may upgrade a CRD, or delete what cannot be changed.
	hookGoesFirst := len(hookTasks(plan, hooks.PhasePre, hooks.PhaseMain)) > 0
	var faults []error
	for i := range seen.findings {
		faults = append(faults, s.checkOrdinary(&seen.findings[i], hookGoesFirst))
	}
	faults = append(faults, s.checkHooks(plan)...)
	faults = append(faults, s.checkRights(seen.findings))
	faults = append(faults, s.checkHome(seen.findings))
	if len(s.desired.ordinary) == 0 && !s.release.AllowEmpty && slices.ContainsFunc(seen.removed, isDoomed) {
		faults = append(faults, &hooks.Diagnosis{
			Reason: hooks.ReasonInvalid, Message: "the manifests hold no ordinary object, so pruning would delete the whole release",
			Remedy: "Check the rendering. If that is what you want, allow empty manifests or delete the release.",
		})
	}
	return errors.Join(faults...)
}

func (s *session) checkOrdinary(f *finding, hookGoesFirst bool) error {
	if err := errors.Join(s.desired.scopes.unknownKind(f.manifest), f.readErr); err != nil {
		return err
	}
	if f.foreign && !s.release.Policy.Adopt && !f.missing() {
		return notOurs(f.ref, object.Annotation(f.live, object.OwnerAnnotation))
	}
	// An object that is going, or that a hook may delete first, is in nobody's way.
	inTheWay := !f.missing() && !hookGoesFirst
	switch recreates := s.recreates(f); {
	case inTheWay && !recreates && f.result.Action == diff.ActionReplace:
		return cannotChange(f)
	case inTheWay && recreates && s.protects(f.live):
		return &hooks.Diagnosis{Object: f.ref, Reason: hooks.ReasonProtected, Message: "re-creating it would delete data", Remedy: "Undo the change, or allow deleting protected objects."}
	case recreates && f.refusedInPlace():
		// Validation comes before admission, so a refusal to change it says nothing of a new one.
		return s.checkSuccessor(f)
	}
	if s.lacksNamespace(f) && !hookGoesFirst {
		return &hooks.Diagnosis{
			Object: f.ref, Reason: hooks.ReasonNamespaceMissing, Message: "its namespace neither exists nor is in the manifests",
			Remedy: "Correct or create it. If the sync itself brings it, add the sync option " + skipDryRunOption + ".",
		}
	}
	return s.checkDiff(f.manifest, f.result.Err, hookGoesFirst)
}

// recreates reports whether the run would put a new object in place of the live one.
func (s *session) recreates(f *finding) bool {
	if f.live == nil || f.inPlace() {
		return false
	}
	return f.missing() || object.ForcesReplace(f.obj) || s.release.Policy.RecreateImmutable && f.result.Action == diff.ActionReplace
}

func (f *finding) refusedInPlace() bool {
	_, refused := apierr.Status(f.result.Err)
	return refused || f.result.Action == diff.ActionReplace
}

func (s *session) protects(live *unstructured.Unstructured) bool {
	return object.HoldsData(live) && !s.release.Policy.DeleteProtected && !object.AllowsDelete(live)
}

func cannotChange(f *finding) *hooks.Diagnosis {
	var fields []string
	for _, change := range f.result.Changes {
		fields = append(fields, change.Field)
	}
	message := "the server refuses to change it in place (" + strings.Join(fields[:min(len(fields), 5)], ", ") + ")"
	// The server may quote a whole pod template, which says less than the fields do.
	const longestNote = 400
	if i := slices.IndexFunc(f.result.Notes, func(note diff.Note) bool { return note.Reason == diff.NoteImmutable }); i >= 0 && len(f.result.Notes[i].Message) <= longestNote {
		message += ": " + f.result.Notes[i].Message
	}
	return &hooks.Diagnosis{Object: f.ref, Reason: hooks.ReasonImmutable, Message: message, Remedy: "Undo the change, or allow the object to be re-created."}
}

// lacksNamespace leaves the release's own namespace to checkHome.
func (s *session) lacksNamespace(f *finding) bool {
	return f.result.Fallback == diff.FallbackNamespaceMissing && f.ref.Namespace != s.release.Namespace &&
		s.desired.byKey[object.Key{Kind: "Namespace", Name: f.ref.Namespace}] == nil && !object.HasSyncOption(f.obj, skipDryRunOption)
}

func notOurs(ref hooks.Ref, owner string) *hooks.Diagnosis {
	message := "it exists and is not part of this release"
	if owner != "" {
		message = "it exists and belongs to release " + owner
	}
	return &hooks.Diagnosis{Object: ref, Reason: hooks.ReasonNotOwned, Message: message, Remedy: "Rename it, or ask for adoption."}
}

// checkDiff keeps those errors of a diff that earlier writes cannot cure.
func (s *session) checkDiff(m *manifest, err error, hookGoesFirst bool) error {
	var misfit *diff.SchemaError
	refused := errors.As(err, &misfit) || apierr.IsSchemaRefusal(err) || apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err)
	if !refused {
		// A webhook's or a quota's answer may depend on what the run writes first.
		if _, answered := apierr.Status(err); err == nil || answered || m.unserved != nil {
			return nil
		}
		return err
	}
	gvk := m.ref.GroupVersionKind()
	schemaMayChange := schema.Builtin(gvk) == nil && s.desired.scopes.crds[gvk.GroupKind()] == nil
	if schemaMayChange && (hookGoesFirst || object.HasSyncOption(m.obj, skipDryRunOption)) {
		return nil
	}
	return &refusal{invalid(m.ref, strings.TrimPrefix(err.Error(), m.ref.String()+": ")), err}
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

// checkHooks holds the hooks that plan runs against their schemas. It asks for
// no dry run, which would meet the leftovers that the run replaces.
func (s *session) checkHooks(plan *hooks.Plan) []error {
	planned := map[hooks.Ref]bool{}
	for _, t := range hookTasks(plan, hooks.PhasePre, hooks.PhaseMain, hooks.PhasePost, hooks.PhaseFailure) {
		planned[t.Object] = true
	}
	var faults []error
	differ := s.tuned(s.localDiffer)
	for _, m := range s.desired.hooks {
		if !planned[m.ref] {
			continue
		}
		if err := s.desired.scopes.unknownKind(m); err != nil {
			faults = append(faults, err)
			continue
		}
		_, err := differ.Diff(s.ctx, object.With(m.obj, m.ref.Name, "metadata", "name"), nil)
		faults = append(faults, s.checkDiff(m, err, true))
	}
	return faults
}
