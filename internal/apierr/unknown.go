package apierr

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Unanswered is the error of a call that brought no answer from the API server:
// some other party replied, or the client could not make sense of the reply.
type Unanswered struct{ Cause error }

func (e Unanswered) Error() string { return e.Cause.Error() }

func (e Unanswered) Unwrap() error { return e.Cause }

// causeOrigin marks the cause that [WithOrigin] adds.
const causeOrigin metav1.CauseType = "ReplyOrigin"

// WithOrigin notes the server's address in an HTTP error that is not the API server's
// own, so that [Sort] can tell the user where to look. client-go's error does not say.
// The note is one more cause, which leaves the error's type and text as they were.
func WithOrigin(err error, address string) error {
	if !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	status, _ := Status(err)
	status = *status.DeepCopy()
	status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{Type: causeOrigin, Message: address})
	return &apierrors.StatusError{ErrStatus: status}
}

// Sort returns err, unless it holds an HTTP error whose body was not a Status
// of the API server. That becomes [Unanswered], without the body, which may be a
// whole web page. It keeps its code only if that says "try again", so that a
// gateway's 404 or 403 cannot pass for the server's.
func Sort(err error) error {
	if !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	status, _ := Status(err)
	reply := "the reply"
	if origin, known := apierrors.StatusCause(err, causeOrigin); known {
		reply += " from " + origin.Message
	}
	message := fmt.Sprintf("%s, HTTP %d %s, is not the API server's own", reply, status.Code, http.StatusText(int(status.Code)))
	if status.Code < http.StatusInternalServerError && status.Code != http.StatusTooManyRequests {
		return Unanswered{errors.New(message)}
	}
	status.Message, status.Details = message, &metav1.StatusDetails{RetryAfterSeconds: status.Details.RetryAfterSeconds}
	return Unanswered{&apierrors.StatusError{ErrStatus: status}}
}

// IsPassing reports an error that says nothing of the object asked about, and
// that may clear if the same call is made again. Nothing may be concluded from it.
func IsPassing(err error) bool {
	status, ok := Status(err)
	if !ok || errors.As(err, &Unanswered{}) || apierrors.IsUnexpectedServerError(err) {
		return ok || IsUnreachable(err)
	}
	switch status.Code {
	case http.StatusTooManyRequests, http.StatusRequestTimeout, http.StatusUnauthorized:
		// After a 401, client-go fetches a new credential for the next call.
		return true
	case http.StatusForbidden:
		// Admission and RBAC read from caches that trail a recent write or restart.
		return status.Reason == metav1.StatusReasonForbidden && containsAny(status.Message,
			"error looking up service account", "status unknown for quota", "not yet ready to handle request")
	}
	return status.Code >= http.StatusInternalServerError && status.Code != http.StatusNotImplemented && !IsSchemaRefusal(err)
}

// IsCutOff reports a passing error that would meet any call: the server was not
// reached, or did not accept the credential. Others may concern one kind or webhook.
func IsCutOff(err error) bool { return IsUnreachable(err) || apierrors.IsUnauthorized(err) }

// IsUnjudged reports a passing error from before anyone looked at the request: the call was
// cut off, or the server was too busy. Other passing errors may come from a webhook, and last until it is mended.
func IsUnjudged(err error) bool {
	status, _ := Status(err)
	isBusy := apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServerTimeout(err) ||
		status.Code == http.StatusInternalServerError && containsAny(status.Message, "etcdserver: ")
	return IsCutOff(err) || isBusy && !IsWebhookUnreachable(err) && !containsAny(status.Message, denialWording...)
}

// IfUnjudged is for an error that has not passed the gateway. It returns that error,
// sorted, if nothing may be concluded from it, and otherwise nil.
func IfUnjudged(err error) error {
	if err = Sort(err); !IsUnjudged(err) {
		return nil
	}
	return err
}

// IsUnreachable reports that no answer of the API server arrived.
func IsUnreachable(err error) bool { return errors.As(err, &Unanswered{}) || IsDisconnected(err) }

// IsDisconnected reports that no reply arrived at all.
func IsDisconnected(err error) bool {
	if err == nil || errors.Is(err, context.Canceled) || IsUntrusted(err) {
		return false
	}
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.ECONNREFUSED) ||
		containsAny(err.Error(), "http2: ", "stream error: ")
}

// IsUntrusted reports a server certificate that does not verify, which no retry mends.
func IsUntrusted(err error) bool {
	var untrusted *tls.CertificateVerificationError
	return errors.As(err, &untrusted)
}

// RetryAfter returns the delay that the server asked for, or zero.
func RetryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

// IsUnknownURL reports the plain text with which the API server answers a URL that
// it does not serve. Some gateways use the same words, so alone they prove nothing.
func IsUnknownURL(err error) bool {
	cause, found := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse)
	return found && apierrors.IsNotFound(err) && cause.Message == "404 page not found"
}

// SchemaOutage returns the sorted error of a request for an OpenAPI document if that leaves it
// open whether there is one, and otherwise nil. The server says that there is none with a bare 404.
func SchemaOutage(err error) error {
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse)
	if apierrors.IsNotFound(err) && cause.Message == "" || IsUnknownURL(err) {
		return nil
	}
	return IfUnjudged(err)
}
