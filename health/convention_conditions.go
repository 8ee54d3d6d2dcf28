package health

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/keelson-sdk/keelson/internal/object"
)

// summary returns the condition that speaks for the whole object, if any does.
func (list conditions) summary() condition {
	for _, kind := range [...]string{"Ready", "Available", "Healthy", "Succeeded", "Successful", "Complete", "Completed"} {
		if c := list.get(kind); c.exists() {
			return c
		}
	}
	return condition{}
}

// latest drops the conditions that a later one of their type replaces.
func (list conditions) latest() conditions {
	seen := make(map[string]bool, len(list))
	var kept conditions
	for _, c := range slices.Backward(list) {
		if !seen[c.kind] {
			seen[c.kind], kept = true, append(kept, c)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (r report) byConditions(list conditions) Result {
	summary := list.summary()
	if stale, ok := staleness(r.obj, summary.fields); ok {
		return stale
	}
	// A condition from an earlier spec is no evidence, unless there is no other.
	var current conditions
	var outdated Result
	for _, c := range list.latest() {
		if stale, ok := staleness(r.obj, c.fields); ok {
			outdated = stale
		} else {
			current = append(current, c)
		}
	}
	if stalled := current.get("Stalled"); stalled.isTrue() {
		result := stalled.as(Degraded)
		result.Final = r.describesPresentSpec(stalled)
		return result
	}
	result := r.bySummary(summary)
	ready := list.get("Ready").isTrue()
	for _, c := range current {
		// A condition on one aspect is a remark beside a Ready that is True, and
		// counts only as a failure beside another summary that is.
		switch verdict := byCondition(c, summary); {
		case !summary.isTrue() || c.concernsWhole():
			result = worst(result, verdict)
		case !ready:
			result = worst(result, onlyIf(Degraded, verdict))
		}
	}
	vouched := summary.exists() && r.describesPresentSpec(summary)
	if !vouched && !current.anyCurrent(r.obj) {
		result = worst(result, outdated)
	}
	return result
}

// rolloutTypes matches the types of condition that say whether the spec has taken effect.
var rolloutTypes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Reconcil|Sync|UpToDate$|^Rolling|^Scaling(Up|Down|In|Out)$|(Update|Upgrade|Rollout)InProgress$|Progressing$`)
})

// concernsWhole tells a condition on the object from one on an aspect, such as BackupFailed.
func (c condition) concernsWhole() bool {
	return len(words(strings.TrimPrefix(c.kind, "Has"))) == 1 || c.isTerminal() || rolloutTypes().MatchString(c.kind)
}

// unfinished finds the sign that a task, though it is doing well, has yet to end.
func (list conditions) unfinished() Result {
	var result Result
	for _, c := range list.latest() {
		switch ends := c.sense() == toneDone; {
		case ends && c.isTrue():
			return Result{}
		case ends, c.isTrue() && isUnderWay(c.kind) && !list.summary().isTrue():
			result = c.as(Progressing)
		}
	}
	return result
}

// describesPresentSpec says whether c is known not to be about an earlier spec.
func (r report) describesPresentSpec(c condition) bool {
	generation := count(r.obj, "metadata", "generation")
	observed, _ := observedGeneration(object.Map(r.obj, "status"))
	return generation <= 1 || observed >= generation || isCurrent(r.obj, c.fields)
}

func (r report) bySummary(c condition) Result {
	ends := toneOf(c.kind) == toneDone
	switch {
	case !c.exists():
		return Result{}
	case c.holdsThroughFailure():
		result := c.as(Degraded)
		result.Final = ends && r.task && r.describesPresentSpec(c)
		return result
	case c.isTrue():
		result := c.as(Healthy)
		result.Finished = ends
		return result
	case c.isFalse() && c.kind == "Succeeded" && r.task:
		// Such a condition is Unknown during the run, and False only when it has failed.
		result := c.as(Degraded)
		result.Final = c.complaint() != toneBusy && r.describesPresentSpec(c)
		return result
	}
	return c.unmet()
}

// byCondition reads one condition by the sense of its type.
func byCondition(c, summary condition) Result {
	sense := c.sense()
	switch {
	case strings.EqualFold(object.String(c.fields, "severity"), "Info") && summary.exists():
		return Result{}
	case c.isTerminal():
		return c.as(Degraded)
	case sense == toneBusy && c.isFalse() && toneOf(c.reason) == toneBad:
		return c.as(Degraded) // the work has stopped because it failed
	case c.kind == "Progressing" && c.status == "Unknown" && summary.kind != "Ready":
		return c.as(Progressing) // the rollout has yet to start
	case sense == toneGood || sense == toneDone:
		return byGoodCondition(c, summary)
	case sense == toneNone && !c.isTrue() && !summary.isTrue() && toneOf(c.reason) == toneBad:
		return c.as(Degraded) // whatever the type means, the reason is plain
	case !c.isTrue() && c.status != "": // one with no status holds by being listed
		return Result{}
	case sense == toneBad && !strings.HasPrefix(lastWord(c.kind), "warn"):
		return c.as(Degraded)
	case sense == toneLacking:
		return c.unmet()
	case sense == toneBusy && lastWord(c.kind) != "scheduled":
		// In the manner of a Deployment, Progressing stays True after the rollout has ended.
		reason := toneOf(c.reason)
		if lastWord(c.kind) == "progressing" && (reason == toneGood || reason == toneDone || strings.HasSuffix(c.reason, "Available")) {
			return Result{}
		}
		return c.as(Progressing)
	}
	return Result{}
}

// sense is the tone of c's type. ProvisioningSucceeded is about the outcome of
// the work that it names, while WaitingForPodsReady and ScalingUp are not.
func (c condition) sense() tone {
	if whole := toneOf(c.kind); whole != toneBusy {
		return whole
	}
	last := lastWord(c.kind)
	outcome := wordTone(last)
	waits := slices.ContainsFunc(words(c.kind), func(word string) bool { return word == "pending" || strings.Contains(word, "wait") || isNegation(word) })
	if (outcome == toneGood || outcome == toneDone) && last != "up" && !waits {
		return outcome
	}
	return toneBusy
}

// isTerminal says whether c reports an error that retrying will not mend, as ACK.Terminal does.
func (c condition) isTerminal() bool {
	return c.isTrue() && lastWord(c.kind) == "terminal" && !slices.ContainsFunc(words(c.kind), isNegation)
}

// isRefusal says whether c is False because the spec was turned down, and not through a delay.
func (c condition) isRefusal() bool {
	return c.isFalse() && slices.Contains([]string{"valid", "accepted", "admitted", "compliant"}, lastWord(c.kind)) && c.complaint() != toneBusy
}

// holdsThroughFailure says whether a condition of a good type is True for a
// reason that reports a failure. Some operators set Complete when the work has
// ended in any way, and give the outcome only in the reason.
func (c condition) holdsThroughFailure() bool {
	if !c.isTrue() || !reportsFailure(c.reason) {
		return false
	}
	// Beside a type such as Ready, the failure must be what the reason is about:
	// ReconcileFailed is one, and FailurePolicyApplied is not.
	return c.sense() == toneDone || reportsFailure(lastWord(c.reason))
}

func byGoodCondition(c, summary condition) Result {
	switch {
	case c.holdsThroughFailure():
		return c.as(Degraded)
	case c.kind == "Running" && c.isTrue() && !summary.exists() && c.reason == "Running":
		// Operators built on Ansible say so while they reconcile, and "Successful" afterwards.
		return c.as(Progressing)
	case c.isTrue() || c.status == "":
		return c.as(Healthy)
	case slices.Contains([]string{"Available", "Healthy", "Synced", "Reconciled", "UpToDate"}, c.kind):
		// These say that the object works and is current, so no summary outweighs them.
	case c.isRefusal() && (!summary.isTrue() || c.concernsWhole()):
		return c.as(Degraded)
	case summary.isTrue() || lastWord(c.kind) == "active" || lastWord(c.kind) == "running":
		// False may only mean idle here.
		return onlyIf(Degraded, c.unmet())
	}
	return c.unmet()
}

// unmet judges a condition that should hold and does not: a failure if it reads
// like one, and otherwise work that is still to do.
func (c condition) unmet() Result {
	complaint := c.complaint()
	switch {
	case complaint == tonePaused:
		return c.as(Suspended)
	case complaint == toneBad && !strings.EqualFold(c.status, "Unknown"):
		return c.as(Degraded)
	}
	return c.as(Progressing)
}

// complaint is the tone of a condition's reason or, where that says little, of its message.
func (c condition) complaint() tone {
	if object.String(c.fields, "severity") == "Error" || strings.HasPrefix(strings.ToLower(c.message), "error") {
		return toneBad
	}
	if reason := toneOf(c.reason); reason >= toneBusy {
		return reason
	}
	return cmp.Or(toneOf(c.message), toneOf(c.reason))
}
