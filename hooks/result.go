package hooks

import (
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// resultKind is ordered from best to worst.
type resultKind int

const (
	finished resultKind = iota
	// raced means that the object changed after it was read, so it must be read again.
	raced
	waiting
	// retrying is a wait after a passing error, and so backs off.
	retrying
	failed
)

// result is how far one piece of work came in one step.
type result struct {
	kind resultKind
	why  Diagnosis
	// deleting puts a wait under the deadline for deletions.
	deleting bool
	// watchable says that the wait ends with a change to why.Object, which carries our label.
	watchable bool
	// phase is set if why.Object is a hook.
	phase Phase
	// unannounced keeps a wait out of the events.
	unannounced bool
	// retryAfter is the delay that the server asked for.
	retryAfter time.Duration
	// laterRun is set when the object shows that this driver's state is stale.
	laterRun int
}

func failure(why Diagnosis) result { return result{kind: failed, why: why} }

// worse keeps the earlier of two results that are equally bad.
func worse(a, b result) result {
	if b.kind > a.kind || b.laterRun > a.laterRun {
		return b
	}
	return a
}

// untilSettled repeats an attempt that lost a race, each time from a new read.
func untilSettled(attempt func() result) result {
	const mostAttempts = 5
	var r result
	for range mostAttempts {
		if r = attempt(); r.kind != raced {
			return r
		}
	}
	r.kind = retrying
	return r
}

const longestMessage = 2000

// presentable masks the plan's Secret values, which any webhook, controller or
// container may repeat, and only then shortens the message.
func (s *step) presentable(why Diagnosis) Diagnosis {
	if s.secrets != nil && len(s.plan.secrets) > 0 {
		why = *why.DeepCopy()
		why.Message = s.secrets().Text(why.Message)
		if why.APIStatus != nil && why.APIStatus.Details != nil {
			for i, cause := range why.APIStatus.Details.Causes {
				why.APIStatus.Details.Causes[i].Message = s.secrets().Text(cause.Message)
			}
		}
	}
	why.Message = safetext.Truncate(why.Message, longestMessage)
	return why
}

// fromError decides what a call's error means. Any of the objects involved
// may be a Secret whose values the error repeats.
func fromError(ref Ref, verb string, err error, involved ...*unstructured.Unstructured) result {
	var diagnosed *Diagnosis
	if errors.As(err, &diagnosed) {
		return failure(*diagnosed.DeepCopy())
	}
	masked := redact.From(involved...).Error(err)
	r := failure(Diagnosis{Object: ref, Reason: ReasonRequestFailed, Message: "cannot " + verb + " it: " + masked.Error()})
	if status, ok := apierr.Status(masked); ok {
		status.Message = ""
		r.why.APIStatus = status.DeepCopy()
	}
	switch {
	case meta.IsNoMatchError(err):
		r.kind, r.why.Reason, r.why.Remedy = waiting, ReasonKindNotServed, "Install its CRD, or correct its apiVersion and kind."
	case apierr.IsFieldConflict(err):
		r.why.Reason, r.why.Remedy = ReasonFieldConflict, "Remove those fields from the manifest, ignore them, or force conflicts."
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierr.IsWrongUID(err):
		r.kind = raced
	case apierr.IsPassing(err):
		r.kind, r.why.Remedy = retrying, "Check that the API server, and any webhook that it calls, can be reached."
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
			r.retryAfter = time.Duration(seconds) * time.Second
		}
	case apierr.IsImmutable(err):
		r.why.Reason, r.why.Remedy = ReasonImmutable, "Undo the change, or allow the object to be re-created."
		r.why.Message = abridgeImmutable(r.why.Message, r.why.APIStatus)
	case apierr.IsRefusal(err):
		r.why.Reason = ReasonInvalid
	case apierrors.IsForbidden(err):
		r.why.Reason = ReasonForbidden
	}
	return r
}

// abridgeImmutable names only the fields if the server has quoted them at
// length, as it does a Job's whole pod template.
func abridgeImmutable(message string, refusal *metav1.Status) string {
	const longestQuote = 400
	if len(message) <= longestQuote || refusal == nil || refusal.Details == nil {
		return message
	}
	var fields []string
	for _, cause := range refusal.Details.Causes {
		fields = append(fields, cause.Field)
	}
	return "the server refuses to change it in place (" + strings.Join(fields, ", ") + ")"
}
