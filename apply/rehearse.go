package apply

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// The checks here ask the server what a diff's own dry run leaves open.

func (s *session) dryRun(obj *unstructured.Unstructured) error {
	return redact.From(obj).Error(s.patiently(func() error {
		_, err := dryRunAsCaller(s.ctx, obj, diff.DryRunOptions{FieldManager: s.opts.FieldManager})
		return err
	}))
}

// checkSuccessor makes sure that the server would accept f's manifest as a new
// object, before the running one is deleted to make way for it.
func (s *session) checkSuccessor(f *finding) error {
	if key := keyOf(f.ref); key.IsCRD() || key.Kind == "APIService" {
		// Their names follow from their content, so none is free for a trial.
		return s.checkDiff(f.manifest, f.result.Err, false)
	}
	const stemLength = 40
	trial := object.GeneratedName(strings.TrimRight(f.ref.Name[:min(len(f.ref.Name), stemLength)], ".-"), f.digest)
	err := s.dryRun(object.With(f.obj, trial, "metadata", "name"))
	if err == nil || meetsOnlyItsPredecessor(err) {
		return nil
	}
	return &refusal{invalid(f.ref, "it was not re-created, because a new object would be refused: "+strings.ReplaceAll(err.Error(), trial, f.ref.Name)), err}
}

// meetsOnlyItsPredecessor reports a refusal that ends when the old object frees what it holds.
func meetsOnlyItsPredecessor(err error) bool {
	status, _ := apierr.Status(err)
	if apierrors.IsInvalid(err) && status.Details != nil && len(status.Details.Causes) > 0 {
		return !slices.ContainsFunc(status.Details.Causes, func(cause metav1.StatusCause) bool {
			return !strings.Contains(cause.Message, "already allocated")
		})
	}
	return apierrors.IsForbidden(err) && strings.Contains(status.Message, "exceeded quota")
}

// checkRights finds a write that RBAC forbids, so that no migration runs for a
// release that cannot be applied. A release that holds bindings may be about to grant it.
func (s *session) checkRights(findings []finding) error {
	if s.readsOnly || slices.ContainsFunc(s.desired.objects, func(obj *unstructured.Unstructured) bool { return strings.HasSuffix(obj.GetKind(), "RoleBinding") }) {
		return nil
	}
	var faults []error
	asked := map[hooks.Ref]bool{}
	for i := range findings {
		f := &findings[i]
		kind := hooks.Ref{APIVersion: f.ref.APIVersion, Kind: f.ref.Kind, Namespace: f.ref.Namespace}
		if f.inPlace() || f.result.Fallback != diff.FallbackForbidden || asked[kind] {
			continue
		}
		asked[kind] = true
		err := s.dryRun(f.obj)
		if apierrors.IsForbidden(err) && (strings.Contains(err.Error(), "cannot patch resource") || strings.Contains(err.Error(), "cannot create resource")) {
			faults = append(faults, &refusal{&hooks.Diagnosis{Object: f.ref, Reason: hooks.ReasonForbidden, Message: err.Error(), Remedy: "Grant that right."}, err})
		}
	}
	return errors.Join(faults...)
}
