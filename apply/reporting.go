package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

func blankReport(release *Release) Report {
	return Report{Name: release.Name, Namespace: release.Namespace, Objects: []ObjectReport{}}
}

func unseenResult(job hooks.Ref) hooks.Diagnosis {
	return hooks.Diagnosis{
		Object: job, Reason: hooks.ReasonNotChecked, Message: "no sync waited for the Job's result, and it is not run again once it has expired",
		Remedy: "Check that its work was done. To run it again, change its manifest.",
	}
}

// reportOf describes a run by what the record says of it.
func reportOf(in *intent, state hooks.State) Report {
	state = *state.DeepCopy()
	r := blankReport(in.release)
	r.Operation, r.Revision, r.Run, r.Outcome = state.Operation, state.Revision, state.Run, state.Outcome
	r.StartedAt, r.EndedAt, r.Progress = state.StartedAt.Time, state.EndedAt.Time, state.Progress
	r.Failure, r.Waits, r.Warnings = state.Failure, state.Waits, state.Warnings
	for _, hook := range state.Hooks {
		r.Hooks = append(r.Hooks, HookReport{Ref: hook.Object, Phase: hook.Phase, Status: hook.Status, Reused: hook.Reused, Deleted: hook.Deleted})
	}
	if state.Operation == hooks.Test {
		return r
	}
	r.Warnings = append(r.Warnings, in.record.Main.Warnings...)
	for i, e := range in.record.Inventory {
		if e.Hook && e.Result != Spared || e.PrunedEarlier && e.Result == Pruned {
			continue
		}
		obj := ObjectReport{Ref: e.Ref, Result: e.Result, Diagnosis: e.Spared.DeepCopy(), Held: e.Held}
		if e.Presumed && e.Result == Unchanged {
			r.Warnings = append(r.Warnings, unseenResult(e.Ref))
		}
		if r.Failure != nil && r.Failure.Object == e.Ref {
			obj.Diagnosis = r.Failure
			if e.Result == Pending {
				obj.Result = Failed
			}
		}
		r.Objects = append(slices.Grow(r.Objects, len(in.record.Inventory)-i), obj)
	}
	if r.Failure != nil {
		noteCulprits(r.Objects, r.Failure.Others)
	}
	return r
}

// noteCulprits gives each object that is failing, and not merely slow, its diagnosis.
func noteCulprits(objects []ObjectReport, culprits []hooks.Culprit) {
	failing := map[object.Key]*hooks.Diagnosis{}
	for _, culprit := range culprits {
		if !culprit.Slow {
			failing[keyOf(culprit.Object)] = culprit.Diagnosis()
		}
	}
	for i := range objects {
		objects[i].Diagnosis = cmp.Or(failing[keyOf(objects[i].Ref)], objects[i].Diagnosis)
	}
}

// reportUpToDate describes a release that needs no write. If the call waits for
// health, it leaves out that of the objects to wait for, and returns those.
func reportUpToDate(in *intent, d decision, checker *health.Checker, waits bool) (r Report, unready []*unstructured.Unstructured) {
	r = reportOf(in, in.record.Main.State)
	r.UpToDate, r.Warnings, r.Objects = true, d.manifestWarnings, r.Objects[:0]
	index := in.record.index()
	for _, f := range d.findings {
		obj := ObjectReport{Ref: f.ref, Result: Unchanged}
		if listed := index[keyOf(f.ref)]; listed != nil {
			obj.Held = listed.Held
			if f.expired && listed.Presumed {
				r.Warnings = append(r.Warnings, unseenResult(f.ref))
			}
		}
		if f.live != nil {
			verdict := checker.Check(f.live)
			obj.Health, obj.Ungated = &verdict, f.isPaused() || object.Lists(f.obj, object.WaitAnnotation, "false")
			// A controller that has not reported since the last run is not about to.
			if waits && !obj.Ungated && verdict.Status != health.Healthy && verdict.Reason != health.ReasonNoStatus {
				unready, obj.Health = append(unready, f.obj), nil
			}
		}
		r.Objects = append(r.Objects, obj)
	}
	for _, f := range d.findings {
		// The wait masks the values of those Secrets that it is given.
		if len(unready) > 0 && f.live != nil && redact.IsSecret(f.obj) {
			unready = append(unready, f.obj)
		}
	}
	for _, verdict := range d.removed {
		if verdict.Spared != nil {
			r.Objects = append(r.Objects, ObjectReport{Ref: verdict.Object, Result: Spared, Diagnosis: verdict.Spared})
		}
	}
	return r, unready
}

// reportOvertaken says what became of a blocking call's run, now that another
// driver has saved the record. ended is false if that driver carries the same run on.
func reportOvertaken(in *intent, ours hooks.State, recordExists bool) (_ Report, ended bool) {
	now := in.record.runOf(ours.Operation).State
	sameWork := now.SameSeries(ours) && now.Operation == ours.Operation && now.Revision == ours.Revision
	switch {
	case ours.Operation == hooks.Delete && !recordExists:
		return reportOf(in, hooks.State{Operation: hooks.Delete, Run: ours.Run, Outcome: hooks.Succeeded}), true
	case sameWork && now.Outcome == hooks.Succeeded && now.Operation != hooks.Delete:
		return reportOf(in, now), true
	case sameWork && now.Continues(ours):
		return Report{}, false
	}
	report := reportPending(in, ours.Operation, ours.Revision, ours.Run)
	report.Outcome = hooks.Superseded
	return report, true
}

// reportQueued describes a run of plan that is waiting to supersede another.
func reportQueued(in *intent, plan *hooks.Plan, before hooks.State) Report {
	report := reportPending(in, plan.Operation(), plan.Revision(), before.Run+1)
	report.Waits = before.DeepCopy().Waits
	return report
}

// reportPending describes a run that is not the one in the record. All its objects count as pending.
func reportPending(in *intent, op hooks.Operation, revision string, run int) Report {
	report := blankReport(in.release)
	report.Operation, report.Revision, report.Run = op, revision, run
	if in.desired != nil {
		for _, m := range in.desired.ordinary {
			report.Objects = append(report.Objects, ObjectReport{Ref: m.ref, Result: Pending})
		}
	}
	for _, e := range in.record.Inventory {
		if op == hooks.Delete && !e.Hook && e.Result != Pruned {
			report.Objects = append(report.Objects, ObjectReport{Ref: e.Ref, Result: Pending})
		}
	}
	return report
}

// outwaited fails a queued run whose deadline has passed. The hook that it was waiting for is left running.
func outwaited(queued Report) Report {
	why := hooks.Diagnosis{Reason: hooks.ReasonOperationTimeout, Message: "the run before this one has not ended"}
	if len(queued.Waits) > 0 {
		why.Object, why.Message = queued.Waits[0].Object, why.Message+": "+queued.Waits[0].Message
	}
	why.TimedOut, why.Remedy = true, "Try again later, or cancel that run."
	queued.Outcome, queued.Failure, queued.Waits = hooks.Failed, &why, nil
	return queued
}

// firstOf lists the first few items for a message, and counts the rest.
func firstOf(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s, %d more", strings.Join(items[:most], ", "), len(items)-most)
}
