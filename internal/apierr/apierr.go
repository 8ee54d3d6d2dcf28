// Package apierr classifies the API server's errors where their status code
// alone misleads.
package apierr

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"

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

// IsWebhookUnreachable reports that the server could not call an admission or
// conversion webhook, as opposed to a webhook that said no.
func IsWebhookUnreachable(err error) bool {
	status, ok := Status(err)
	return ok && status.Code >= http.StatusInternalServerError &&
		containsAny(status.Message, "failed calling webhook", "conversion webhook for")
}

// IsPassing reports an error that may clear if the same call is made again.
func IsPassing(err error) bool {
	if status, ok := Status(err); ok {
		switch status.Code {
		case http.StatusTooManyRequests, http.StatusRequestTimeout:
			return true
		case http.StatusForbidden:
			// Admission and RBAC read from caches that trail a recent write or restart.
			return status.Reason == metav1.StatusReasonForbidden && containsAny(status.Message,
				"error looking up service account", "status unknown for quota", "not yet ready to handle request")
		}
		return status.Code >= http.StatusInternalServerError &&
			status.Code != http.StatusNotImplemented && !IsSchemaRefusal(err)
	}
	return IsUnreachable(err)
}

// IsUnreachable reports that no answer arrived.
func IsUnreachable(err error) bool {
	var untrusted *tls.CertificateVerificationError
	if err == nil || errors.Is(err, context.Canceled) || errors.As(err, &untrusted) {
		return false
	}
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.ECONNREFUSED) ||
		containsAny(err.Error(), "http2: ", "stream error: ")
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
