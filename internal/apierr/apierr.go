// Package apierr says what an error from a Kubernetes client means, where its
// status code alone misleads. It makes no call.
package apierr

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status returns the server's answer inside err, if there is one.
func Status(err error) (metav1.Status, bool) {
	var carrier apierrors.APIStatus
	if !errors.As(err, &carrier) {
		return metav1.Status{}, false
	}
	return carrier.Status(), true
}

// IsSchemaRefusal reports a manifest that does not fit its schema: an unknown
// field, a wrong type or a duplicate list key. The server answers these with
// status 500, although no retry can succeed.
func IsSchemaRefusal(err error) bool {
	status, ok := Status(err)
	return ok && status.Code == http.StatusInternalServerError && containsAny(status.Message,
		"failed to create typed patch object",
		"failed to create typed live object",
		"failed to convert new object",
		"failed to convert merged object",
		"failed to convert to unversioned",
		"unable to convert unstructured object",
		"duplicate entries for key",
		"field not declared in schema",
	)
}

// IsRefusal reports that the server rejected the manifest's content.
func IsRefusal(err error) bool {
	return IsSchemaRefusal(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err)
}

// IsDenied reports that an admission webhook or policy said no.
func IsDenied(err error) bool {
	status, ok := Status(err)
	return ok && !IsPassing(err) && containsAny(status.Message, denialWording...)
}

var denialWording = []string{"denied the request", "denied request"}

// IsWebhookUnreachable reports that the server could not call an admission or
// conversion webhook, as opposed to a webhook that said no.
func IsWebhookUnreachable(err error) bool {
	status, ok := Status(err)
	return ok && status.Code >= http.StatusInternalServerError &&
		containsAny(status.Message, "failed calling webhook", "conversion webhook for")
}

// UnreachableWebhook returns the name of the admission webhook that the server could not call, or "".
func UnreachableWebhook(err error) string {
	if !IsWebhookUnreachable(err) {
		return ""
	}
	status, _ := Status(err)
	return WebhookNamedIn(status.Message)
}

// WebhookNamedIn is [UnreachableWebhook] for the server's words alone.
func WebhookNamedIn(message string) string { return between(message, `failed calling webhook "`, `"`) }

// DenyingPolicy returns the name of the ValidatingAdmissionPolicy that said no, or "".
func DenyingPolicy(err error) string {
	status, _ := Status(err)
	return between(status.Message, "ValidatingAdmissionPolicy '", "'")
}

func between(text, prefix, end string) string {
	_, rest, _ := strings.Cut(text, prefix)
	found, _, _ := strings.Cut(rest, end)
	return found
}

// IsNamespaceMissing reports a write that was refused because its namespace does not exist.
func IsNamespaceMissing(err error) bool {
	status, _ := Status(err)
	return apierrors.IsNotFound(err) && status.Details != nil && status.Details.Kind == "namespaces"
}

// IsAllocated reports a Service that is refused only because another holds its node port or cluster IP.
func IsAllocated(err error) bool {
	causes := invalidCauses(err)
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool { return !isAllocated(cause) })
}

// IsFieldConflict reports an apply that met another manager's fields, as
// opposed to a failed precondition, which has the same status.
func IsFieldConflict(err error) bool {
	return apierrors.IsConflict(err) && apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// IsWrongUID reports a write whose metadata.uid named an object that another
// has since replaced.
func IsWrongUID(err error) bool {
	return slices.ContainsFunc(invalidCauses(err), func(cause metav1.StatusCause) bool {
		return cause.Field == "metadata.uid"
	})
}

// IsImmutable reports a refusal that a new object would not get: every cause
// is a field that cannot change.
func IsImmutable(err error) bool {
	causes := invalidCauses(err)
	for _, cause := range causes {
		if cause.Field == "metadata.uid" || !containsAny(strings.ToLower(cause.Message), immutableWording...) {
			return false
		}
	}
	return len(causes) > 0
}

// immutableWording covers the built-in validators, which share no cause type,
// and the usual messages of CRD transition rules.
var immutableWording = []string{
	"immutable",
	"cannot change",
	"cannot be changed",
	"can not be changed",
	"may not change",
	"may not be changed",
	"may not be updated",
	"cannot be updated",
	"updates may not",
	"forbidden: updates to ",
	// A CEL rule that has no message is quoted, and only an update has an oldSelf.
	"oldself",
}

// MayBeImmutable reports a refusal of an update that may be only about the change,
// whatever its wording. A dry run of the manifest as a new object tells.
func MayBeImmutable(err error) bool {
	status, _ := Status(err)
	if containsAny(status.Message, denialWording...) {
		// A policy that forbids updates, such as a change freeze, must not be got round by a delete.
		return containsAny(strings.ToLower(status.Message), "immutable", "cannot be changed", "can not be changed", "may not be changed")
	}
	causes := invalidCauses(err)
	return len(causes) > 0 && !IsWrongUID(err) && !slices.ContainsFunc(causes, isAllocated)
}

// MeetsOnlyItsPredecessor reports a refusal of a new object that ends when the old one frees what it holds.
func MeetsOnlyItsPredecessor(err error) bool {
	status, _ := Status(err)
	return IsAllocated(err) || apierrors.IsForbidden(err) && strings.Contains(status.Message, "exceeded quota")
}

// SharesCause reports whether two refusals have a complaint in common.
func SharesCause(a, b error) bool {
	return slices.ContainsFunc(invalidCauses(a), func(cause metav1.StatusCause) bool { return slices.Contains(invalidCauses(b), cause) })
}

func isAllocated(cause metav1.StatusCause) bool {
	return strings.Contains(cause.Message, "already allocated")
}

// IsLostInConversion reports an apply that failed because the merged object has a
// field that another API version, one named in managedFields, does not declare.
func IsLostInConversion(err error) bool {
	status, _ := Status(err)
	return IsSchemaRefusal(err) && strings.Contains(status.Message, "field not declared in schema") &&
		!containsAny(status.Message, "typed patch object", "typed live object")
}

func invalidCauses(err error) []metav1.StatusCause {
	status, ok := Status(err)
	if !ok || status.Reason != metav1.StatusReasonInvalid || status.Details == nil {
		return nil
	}
	return status.Details.Causes
}

func containsAny(text string, fragments ...string) bool {
	return slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(text, fragment) })
}
