package main

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
)

const (
	// conditionReady says how the last run ended.
	conditionReady = "Ready"
	// conditionHealthy says how the objects are now, between runs.
	conditionHealthy = "Healthy"

	// A run that has ended gives the other reasons: its outcome, or its failure's [hooks.Reason].
	reasonProgressing = "Progressing"
	reasonBlocked     = "Blocked"
	reasonSuspended   = "Suspended"
	reasonAbandoned   = "Abandoned"

	mostWarnings = 20
	// longestText is the most that the server takes in an Event.
	longestText = 1024
)

// showReport leaves out the report's Revision, a digest that covers Secrets,
// and hooks' logs: whoever reads a Bundle may have no right to either.
func (b *Bundle) showReport(report apply.Report, otherWarnings ...[]string) {
	if report.Run > 0 {
		b.Status.Run, b.Status.Operation = report.Run, string(report.Operation)
	}
	warnings := append(slices.Concat(otherWarnings...), lines(report.Warnings)...)
	for _, obj := range report.Objects {
		if obj.Result == apply.Spared && obj.Diagnosis != nil {
			warnings = append(warnings, shorten(obj.Diagnosis.String()))
		}
	}
	b.Status.Warnings = warnings[:min(len(warnings), mostWarnings)]

	status, reason := metav1.ConditionFalse, string(report.Outcome)
	switch {
	case report.Outcome == "":
		status, reason = metav1.ConditionUnknown, reasonProgressing
	case report.Outcome == hooks.Succeeded:
		status = metav1.ConditionTrue
	case report.Failure != nil:
		reason = string(report.Failure.Reason)
	}
	b.setCondition(conditionReady, status, reason, summaryOf(report))
	b.showHealth(report)
}

func summaryOf(report apply.Report) string {
	switch {
	case report.Failure != nil:
		return report.Failure.String()
	case len(report.Waits) > 0:
		return report.Waits[0].String()
	case report.Outcome == "":
		return "a run is under way"
	}
	return report.String()
}

func (b *Bundle) showHealth(report apply.Report) {
	if !report.UpToDate {
		meta.RemoveStatusCondition(&b.Status.Conditions, conditionHealthy)
		return
	}
	for _, obj := range report.Objects {
		// An object that has never had a status is not going to get one.
		if h := obj.Health; h != nil && !obj.Ungated && h.Status != health.Healthy && h.Reason != health.ReasonNoStatus {
			b.setCondition(conditionHealthy, metav1.ConditionFalse, string(h.Status), fmt.Sprintf("%s: %s", obj.Ref, h.Message))
			return
		}
	}
	b.setCondition(conditionHealthy, metav1.ConditionTrue, string(health.Healthy), "")
}

// showError reports whether the error is news.
func (b *Bundle) showError(err error) bool {
	meta.RemoveStatusCondition(&b.Status.Conditions, conditionHealthy)
	return b.setCondition(conditionReady, metav1.ConditionFalse, reasonBlocked, err.Error())
}

func (b *Bundle) showSuspended() {
	b.setCondition(conditionReady, metav1.ConditionUnknown, reasonSuspended, "spec.suspend is set")
	meta.RemoveStatusCondition(&b.Status.Conditions, conditionHealthy)
}

func (b *Bundle) setCondition(conditionType string, status metav1.ConditionStatus, reason, message string) (changed bool) {
	b.Status.ObservedGeneration = b.Generation
	return meta.SetStatusCondition(&b.Status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: shorten(message), ObservedGeneration: b.Generation,
	})
}

func lines[T fmt.Stringer](items []T) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = shorten(item.String())
	}
	return texts
}

func shorten(text string) string {
	const ellipsis = "..."
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText-len(ellipsis)], "") + ellipsis
}
