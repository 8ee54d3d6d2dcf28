package hooks

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// awaitTask waits until one ordinary object may pass a health gate. It only reads.
type awaitTask struct {
	run *situation
	*task
	// applied is the object as the run left it. Its UID is empty if the run only waits.
	applied written
	// explains says that a long wait is worth a look at the object's pods.
	explains bool
}

func (t awaitTask) decide(r *reader) result {
	uid, read := t.applied.UID, r.peek
	if uid != "" {
		read = r.follow
	}
	live, res := read(t.ref, uid)
	switch {
	case !res.finished():
		return res
	case live == nil || uid != "" && live.GetUID() != uid:
		return t.gone(r)
	case live.GetGeneration() < t.applied.Generation:
		return notHealthy(t.ref, "the last read is older than the write")
	}
	res = judgeHealth(r, t.run, t.task, t.ref, live)
	if res.kind == failed && t.applied.OldFailure != "" && t.applied.OldFailure == rolloutFailedAt(live) {
		res = unwell(t.ref, live, health.Result{Status: health.Progressing})
		res.plain.Message = "its status still reports the failure of the rollout before this one"
		res.why = res.plain
	}
	switch {
	case res.finished() && redact.IsSecret(live):
		// Nothing had to be waited for. A host passes its Secrets to Await to have them masked.
	case res.finished() && t.run.isHealthy(live):
		r.emit(Event{Type: EventHealthy, Object: t.ref, UID: live.GetUID()})
	case res.kind == waiting && t.explains:
		res = explainWait(r, t.run, res, live, t.run.elapsed(*t.run.clockOf(&t.applied)), t.run.timeouts.Health)
	case res.kind == waiting:
		res = asLastExplained(t.run, res)
	}
	return res
}

func (t awaitTask) gone(r *reader) result {
	_, expires := object.ExpiresAfter(t.obj)
	switch onlyWaits := t.applied.UID == ""; {
	case onlyWaits && expires:
		r.warn(Diagnosis{
			Object: t.ref, Reason: ReasonNotChecked, Message: "the Job expired before its result was seen", Remedy: "Check that its work was done.",
		})
		return result{}
	case onlyWaits:
		return failure(Diagnosis{Object: t.ref, Reason: ReasonVanished, Message: "someone else deleted it", Remedy: "Sync again."})
	case t.isWorkload():
		return vanished(t.ref)
	}
	res := notHealthy(t.ref, "someone else has deleted or replaced it")
	res.replaced = true
	return res
}

// rolloutFailedAt dates a Deployment's failure. On a return to an earlier
// template, its controller reports the new generation before it drops that failure.
func rolloutFailedAt(live *unstructured.Unstructured) string {
	return object.String(object.Condition(live, "Progressing", "False"), "lastUpdateTime")
}

// judgeHealth decides whether live, an ordinary object or a supporting hook, may pass a health gate.
func judgeHealth(r *reader, run *situation, t *task, ref Ref, live *unstructured.Unstructured) result {
	passWith := func(reason Reason, warning string) result {
		r.warn(Diagnosis{Object: ref, Reason: reason, Message: warning})
		return result{}
	}
	verdict := run.health.Check(live)
	res := unwell(ref, live, verdict)
	switch {
	case verdict.Status == health.Healthy:
		return result{}
	case verdict.Final:
		return res
	case verdict.Reason == health.ReasonNoStatus:
		res.silent = true
	case verdict.Reason == health.ReasonLastRunFailed:
		return passWith(ReasonNotHealthy, "its last run failed, which waiting cannot change")
	case isQueued(live):
		return queued(ref, ReasonNotHealthy, live)
	case verdict.Status == health.Suspended && run.health.AsksForPause(t.obj):
		return passWith(ReasonNotChecked, "its manifest suspends it, so its health was not checked")
	case t.key.IsClaim() && waitsForConsumer(r, run, live):
		return passWith(ReasonNotChecked, "the claim binds only once a pod uses it, so it was not waited for")
	}
	return res
}

// waitsForConsumer reports a pending claim that binds only once a pod uses it, so
// that waiting for it would deadlock. Where its class cannot be read, it is
// taken for one if a later stage mounts it.
func waitsForConsumer(r *reader, run *situation, claim *unstructured.Unstructured) bool {
	hasConsumer := object.Annotation(claim, "volume.kubernetes.io/selected-node") != ""
	if hasConsumer || object.IsTerminating(claim) || object.String(claim.Object, "status", "phase") == "Lost" {
		return false
	}
	if name := object.String(claim.Object, "spec", "storageClassName"); name != "" {
		class, res := r.get(Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: name})
		if class != nil || res.kind == retrying {
			return class != nil && object.String(class.Object, "volumeBindingMode") == "WaitForFirstConsumer"
		}
	}
	mounts := func(t *task) bool { return slices.Contains(refs.Claims(t.obj), object.KeyOf(claim)) }
	return slices.ContainsFunc(run.plan.stages[run.state.Cursor.Stage:], func(st *stage) bool {
		return (st.action == ActionApply || st.action == ActionRunHooks) && slices.ContainsFunc(st.tasks, mounts)
	})
}

// patienceFor is how long an object may go without any status before it passes as not checked.
func patienceFor(run *situation, t *task) time.Duration {
	if run.health.HasRule(t.key.GroupKind()) {
		return positiveOr(run.timeouts.FirstStatus, 30*time.Second)
	}
	return positiveOr(run.timeouts.FirstStatus, 10*time.Second)
}

func notHealthy(ref Ref, message string) result {
	return result{kind: waiting, watchable: true, why: Diagnosis{
		Object: ref, Reason: ReasonNotHealthy, Message: message,
		Remedy: "See its status and events.",
	}}
}

func neverReported(ref Ref) Diagnosis {
	return Diagnosis{
		Object: ref, Reason: ReasonNotChecked, Message: "no controller has reported on it, so its health was not checked",
		Remedy: fmt.Sprintf("Check that the controller for %s is running.", ref.Kind),
	}
}
