package apply

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// The types of the conditions that [Report.SetConditions] sets. They are those that kstatus reads.
const (
	// ConditionReady is true if the last sync succeeded, and no object has been seen unhealthy since.
	ConditionReady = "Ready"
	// ConditionReconciling is true while a run is under way, or is to be tried again.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true if nothing more will happen until a person acts.
	ConditionStalled = "Stalled"
)

// SetConditions updates a resource's conditions from a step, and reports whether any has changed.
// generation is the resource's. err is the step's error, if any.
func (r Report) SetConditions(conditions *[]metav1.Condition, generation int64, err error) (changed bool) {
	// The API server refuses a longer message.
	const longestMessage = 32_000
	if nilcheck.IsNil(err) {
		// A nil Report.Failure that is passed as an error is not a nil error.
		err = nil
	}
	holds, reason, message := r.standing(err)
	for _, kind := range []string{ConditionReady, ConditionReconciling, ConditionStalled} {
		condition := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, ObservedGeneration: generation, Reason: reason}
		if kind == holds {
			condition.Status = metav1.ConditionTrue
		}
		if kind == holds || kind == ConditionReady {
			condition.Message = safetext.Truncate(message, longestMessage)
		}
		changed = meta.SetStatusCondition(conditions, condition) || changed
	}
	return changed
}

// standing returns the one condition that is true, if any is.
func (r Report) standing(err error) (holds, reason, message string) {
	var refusal *hooks.Diagnosis
	switch {
	case r.Rollback != nil && r.Rollback.To > 0 && r.Rollback.Outcome == "" && r.Rollback.Failure == nil:
		return ConditionReconciling, "RollingBack", r.failureText()
	case r.Rollback != nil && r.Rollback.Outcome == hooks.Succeeded:
		return ConditionStalled, "RolledBack", fmt.Sprintf("rolled back to revision %d: %s", r.Rollback.To, r.failureText())
	case r.Outcome == hooks.Failed || r.Outcome == hooks.Canceled:
		if r.Failure != nil {
			reason = string(r.Failure.Reason)
		}
		return ConditionStalled, cmp.Or(reason, string(r.Outcome)), r.failureText()
	case errors.As(err, &refusal) && refusal.Reason != hooks.ReasonRequestFailed:
		return ConditionStalled, string(refusal.Reason), safetext.Line(err.Error())
	case err != nil:
		return ConditionReconciling, "Retrying", safetext.Line(err.Error())
	case r.Outcome != hooks.Succeeded:
		message = fmt.Sprintf("%s, %s", r.Operation, r.Progress)
		if len(r.Waits) > 0 {
			message += ": " + r.Waits[0].String()
		}
		return ConditionReconciling, "Progressing", message
	case r.Operation == hooks.Delete:
		return "", "Deleted", "the release is deleted"
	}
	for _, obj := range r.Objects {
		if obj.isUnwell() {
			return "", string(hooks.ReasonNotHealthy), safetext.Line(fmt.Sprintf("%s is %s: %s", obj.Ref, obj.Health.Status, obj.Health.Message))
		}
	}
	return ConditionReady, "Succeeded", "the release is up to date"
}

func (r Report) failureText() string {
	if r.Failure == nil {
		return fmt.Sprintf("the %s has ended as %s", r.Operation, r.Outcome)
	}
	return r.Failure.String()
}

// isUnwell leaves out what a health gate lets pass.
func (o ObjectReport) isUnwell() bool {
	if o.Health == nil || o.Ungated || o.Health.Reason == health.ReasonNoStatus || o.Health.Reason == health.ReasonLastRunFailed {
		return false
	}
	return o.Health.Status != health.Healthy && o.Health.Status != health.Suspended
}
