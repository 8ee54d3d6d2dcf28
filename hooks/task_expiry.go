package hooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// A Job's time to live is held back until its result is saved, and then given back.

const restoringExpiry = "restore the time to live of"

// sharesExpiry reports whether a Job's manifest has a time to live, and what is sent has the same.
// If the host sends another, holding that back would end with the manifest's in its place.
func sharesExpiry(manifest, sent *unstructured.Unstructured) bool {
	wanted, expires := object.ExpiresAfter(manifest)
	seconds, isSent := object.ExpiresAfter(sent)
	return expires && isSent && seconds == wanted
}

// expiryTask gives an ordinary Job its time to live back.
type expiryTask struct {
	run *situation
	job unexpiringJob
}

func (t expiryTask) decide(w writer) result {
	run, job := t.run, t.job
	if run.isSuperseded() && run.plan.operation.applies() && slices.Contains(run.plan.wanted, job.Object.key()) {
		// The next run applies the Job, and may need its result.
		return result{}
	}
	live, r := w.get(job.Object)
	if live == nil || live.GetUID() != job.UID || object.IsTerminating(live) || run.mark(0).IsOvertaken(live) {
		return r
	}
	if verdict := run.health.Check(live); verdict.Final && verdict.Status != health.Healthy && run.state.Failure == nil {
		// No gate has waited for it, and once it has expired nothing else shows that it failed.
		why := unwell(job.Object, live, verdict).why
		why.Remedy = "Fix the cause. A sync runs it again once it has expired or is changed."
		w.warn(why)
	}
	if run.isSuperseded() || object.LeftAloneBy(run.plan.stages[job.Stage].tasks[job.Task].obj, live) != "" {
		return patchExpiry(w, job.Object, job.UID, job.TTL)
	}
	// An apply makes the field ours, as the next diff expects. Its UID keeps it from creating a Job that has gone.
	planned := applyTask{run, run.plan.stages[job.Stage].tasks[job.Task]}
	write, err := planned.prepared(w, live)
	if write.SameManifest = true; err == nil {
		_, err = w.apply(job.Object, markingOf(run, planned.task, write).object, write.Live)
	}
	return fromError(job.Object, restoringExpiry, err)
}

// restoreHookExpiry gives the task's own hook its time to live back, if it has one.
func restoreHookExpiry(w writer) result {
	if h := &w.hook; h.Cursor.TTL != nil && h.UID != "" {
		return patchExpiry(w, h.Object, h.UID, *h.Cursor.TTL)
	}
	return result{}
}

func patchExpiry(w writer, job Ref, uid types.UID, seconds int64) result {
	_, err := w.patch(question{verb: verbPatch, ref: job, uid: uid}, map[string]any{"spec": map[string]any{"ttlSecondsAfterFinished": seconds}})
	return fromError(job, restoringExpiry, err)
}

// storeHolding stores obj, with its time to live held back if holds is set and it has a short one.
func storeHolding(w writer, q question, obj, live *unstructured.Unstructured, holds bool) (*unstructured.Unstructured, error) {
	if seconds, expires := object.ExpiresAfter(obj); !holds || !expires || seconds >= object.HeldExpiry {
		return w.store(q, obj, live)
	}
	stored, err := w.store(q, object.With(obj, object.HeldExpiry, "spec", "ttlSecondsAfterFinished"), live)
	if !apierr.IsDenied(err) {
		return stored, err
	}
	// A policy may set a limit too.
	q.attempt++
	if stored, err = w.store(q, obj, live); err == nil {
		w.warn(Diagnosis{
			Object: q.ref, Reason: ReasonNotChecked,
			Message: "admission refused a longer time to live, so the Job's result is lost if it expires before that is seen",
		})
	}
	return stored, err
}
