package hooks

import (
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/pods"
	"github.com/keelson-sdk/keelson/internal/redact"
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

// result is how far one task came in one step.
type result struct {
	kind resultKind
	why  Diagnosis
	// cause is the error of the call that why describes, with Secret values masked.
	cause error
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
	// askAfter is the delay that a function asked for.
	askAfter time.Duration
	// laterRun is set when the object shows that this driver's state is stale.
	laterRun int
	// again says that the task has moved on, and can go further as soon as the state is saved.
	again bool

	// object is an ordinary object as its apply left it.
	object *unstructured.Unstructured
	// silent says that a wait is only for a controller's first report.
	silent bool
	// replaced says that an awaited object is no longer the one that the run applied.
	replaced bool

	// live is an awaited object as it was read, and plain what its own status says of it.
	live  *unstructured.Unstructured
	plain Diagnosis
	// degraded says that this status reports a fault, and not just work in progress.
	degraded bool
	// trouble is what this step found wrong with its pods.
	trouble *pods.Trouble
}

func (r result) finished() bool { return r.kind == finished }

func (r result) isWait() bool { return r.kind == waiting || r.kind == retrying }

func failure(why Diagnosis) result { return result{kind: failed, why: why} }

// worse keeps the earlier of two results that are equally bad.
func worse(a, b result) result {
	if b.kind > a.kind || b.laterRun > a.laterRun {
		return b
	}
	return a
}

// objected is finished if there is no objection.
func objected(ref Ref, objection *ownership.Objection) result {
	if objection == nil {
		return result{}
	}
	return failure(Diagnosis{Object: ref, Reason: Reason(objection.Reason), Message: objection.Message, Remedy: objection.Remedy})
}

func overtaken(ref Ref, live *unstructured.Unstructured) result {
	r := failure(Diagnosis{
		Object: ref, Reason: ReasonSuperseded,
		Message: "a driver with a newer state has written it",
		Remedy:  "Load the saved state again. If this is the saved state, retry.",
	})
	r.laterRun = max(ownership.MarkOf(live).Run, ownership.NewestMark(live).Run)
	return r
}

func vanished(ref Ref) result {
	return failure(Diagnosis{
		Object: ref, Reason: ReasonVanished, Message: "someone else deleted it before its result was seen",
		Remedy: "Check whether its work was done, then retry.",
	})
}

func writeEvent(ref Ref, before, after *unstructured.Unstructured) Event {
	if before == nil {
		return Event{Type: EventCreated, Object: ref, UID: after.GetUID()}
	}
	return Event{Type: EventUpdated, Object: ref, UID: after.GetUID()}
}

// fromError decides what a call's error means for its task, and is finished if
// there is none. Any of the objects involved may be a Secret whose values the error repeats.
func fromError(ref Ref, verb string, err error, involved ...*unstructured.Unstructured) result {
	if err == nil {
		return result{}
	}
	if errors.Is(err, errNotAsked) {
		return result{kind: waiting}
	}
	var diagnosed *Diagnosis
	if errors.As(err, &diagnosed) {
		return failure(*diagnosed.DeepCopy())
	}
	masked := redact.From(involved...).Error(err)
	r := failure(Diagnosis{Object: ref, Reason: ReasonRequestFailed, Message: "cannot " + verb + " it: " + masked.Error()})
	r.cause = masked
	if status, ok := apierr.Status(masked); ok {
		status.Message = ""
		r.why.APIStatus = status.DeepCopy()
	}
	switch {
	case apierr.IsPassing(err):
		r.kind, r.retryAfter = retrying, apierr.RetryAfter(err)
		r.why.Remedy = "Check that the API server, and any webhook that it calls, can be reached."
		if apierr.IsUnreachable(err) {
			r.why.Message = "cannot reach the API server to " + verb + " it: " + masked.Error()
		} else if apierrors.IsUnauthorized(err) {
			r.why.Remedy = "Check the credentials."
		}
	case meta.IsNoMatchError(err):
		r.kind, r.why.Reason, r.why.Remedy = waiting, ReasonKindNotServed, "Install its CRD, or correct its apiVersion and kind."
	case apierr.IsFieldConflict(err):
		r.why.Reason, r.why.Remedy = ReasonFieldConflict, "Remove those fields from the manifest, ignore them, or force conflicts."
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierr.IsWrongUID(err):
		r.kind = raced
	case apierr.IsImmutable(err):
		r.why.Reason, r.why.Remedy = ReasonImmutable, ownership.ImmutableRemedy(ref.key())
		r.why.Message = abridgeImmutable(r.why.Message, r.why.APIStatus)
	case apierr.IsRefusal(err):
		r.why.Reason = ReasonInvalid
	case apierrors.IsForbidden(err):
		r.why.Reason = ReasonForbidden
	}
	return r
}

// The server takes a moment to use a CRD's new schema, and to learn of a new Namespace.
const serverCatchUp = 10 * time.Second

// Policies and webhooks read from caches, which may lack what the plan has just written.
const admissionCatchUp = 2 * time.Second

// fromWriteError is [fromError], except that it gives the server time to catch
// up with a CRD or Namespace that this plan has just written.
func fromWriteError(run *situation, t *task, ref Ref, err error, live *unstructured.Unstructured) result {
	r := fromError(ref, "write", err, t.obj, live)
	if r.kind != failed {
		return r
	}
	since := run.state.Cursor.Since
	if t.hook != nil {
		since = run.state.Hooks[t.record].Cursor.Since
	}
	newSchema := t.definedHere && apierr.IsRefusal(err)
	newNamespace := apierrors.IsNotFound(err) && slices.Contains(run.plan.wanted, object.Key{Kind: "Namespace", Name: ref.Namespace})
	// Another Service of the batch may be about to give the port up.
	justFreed := apierr.IsAllocated(err) && t.hook == nil && len(run.plan.stages[t.stage].tasks) > 1
	if (newSchema || newNamespace || justFreed) && run.elapsed(since) < serverCatchUp {
		r.kind = waiting
	}
	isAlone := t.stage == 0 && len(run.plan.stages[0].tasks) == 1
	if t.hook == nil && !isAlone && apierr.IsDenied(err) && run.elapsed(since) < admissionCatchUp {
		r.kind = waiting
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
