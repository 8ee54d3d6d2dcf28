package apply

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/envvars"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/statefulset"
	"github.com/keelson-sdk/keelson/internal/write"
)

// This file says what the cures of package write mean for a release.

// asChecked returns what to hold against a hook's schema. A Job or Pod is created
// and not applied, so the server takes any env that it repeats.
func asChecked(hook *manifest) *unstructured.Unstructured {
	if !keyOf(hook.ref).IsJobOrPod() {
		return hook.obj
	}
	resolved, _ := envvars.WithoutRepeats(hook.obj.Object)
	return &unstructured.Unstructured{Object: resolved}
}

// compared returns the manifest against which drift is judged.
func (f *finding) compared(fieldManager string) *unstructured.Unstructured {
	settled := f.settled(fieldManager)
	if f.edited || !write.HoldsExpiry(f.obj, f.live, fieldManager) || !object.ForcesReplace(f.obj) {
		return settled
	}
	// Drift would replace the Job, and so run it twice. The run gives it its time to live back in any case.
	return object.With(settled, object.HeldExpiry, "spec", "ttlSecondsAfterFinished")
}

// settled returns the manifest from which a write is made.
func (f *finding) settled(fieldManager string) *unstructured.Unstructured {
	if f.live == nil || f.edited {
		return f.obj
	}
	return write.AsSettled(f.obj, f.live, fieldManager)
}

// obstacleTo returns why a write that is due cannot be made in place, or nil.
func obstacleTo(f *finding, planned write.Plan) error {
	switch {
	case f.inPlace() || object.ForcesReplace(f.obj):
		return nil
	case len(planned.Cure.Blocked) > 0:
		return blockedBy(f.ref, planned.Cure)
	case len(planned.Cure.Fixed) > 0:
		// The server would accept the apply and keep the value. The machine takes this for its refusal.
		var causes field.ErrorList
		for _, name := range planned.Cure.Fixed {
			causes = append(causes, field.Forbidden(field.NewPath(name), "field is immutable, and cannot be removed"))
		}
		return apierrors.NewInvalid(keyOf(f.ref).GroupKind(), f.ref.Name, causes)
	}
	return nil
}

func blockedBy(ref hooks.Ref, cure write.Cure) *hooks.Diagnosis {
	return &hooks.Diagnosis{
		Object: ref, Reason: hooks.ReasonFieldConflict, Message: strings.Join(cure.Blocked, "; "),
		Remedy: "Remove that from the live object, or let the sync do so: force conflicts, and keep ignore rules off it.",
	}
}

// replacementNotes say what becomes of the pods and claims of a StatefulSet that is re-created.
func replacementNotes(f *finding) (notes []diff.Note) {
	if object.ForcesReplace(f.obj) {
		return nil
	}
	for _, text := range statefulset.PlanReplacement(f.obj, f.live).Describe() {
		notes = append(notes, diff.Note{Reason: diff.NoteWorkaround, Message: text})
	}
	return notes
}
