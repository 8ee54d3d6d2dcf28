package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
)

// byPhase reads the fields that commonly sum up an object in a word.
func (r report) byPhase(fields content) Result {
	var result Result
	for _, name := range [...]string{"phase", "state", "status", "health", r.ownStatusField(fields)} {
		result = worst(result, r.byWord(fields, name))
	}
	if health := object.Map(fields, "health"); health != nil {
		result = worst(result, r.byWord(health, "status"))
	}
	return result
}

// ownStatusField finds a field that is named for the kind, as a DBInstance's dbInstanceStatus is.
func (r report) ownStatusField(fields content) string {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if strings.EqualFold(name, object.String(r.obj, "kind")+"Status") {
			return name
		}
	}
	return ""
}

func phaseOf(status content) string {
	return cmp.Or(object.String(status, "phase"), object.String(status, "state"), object.String(status, "currentState"), object.String(status, "status"))
}

// byActivity reads a phase that is no known word, but has the form of one for work under way.
func byActivity(status content) Result {
	word := phaseOf(status)
	if toneOf(word) != toneNone || !strings.HasSuffix(lastWord(word), "ing") {
		return Result{}
	}
	return Result{Status: Progressing, Reason: Reason(word), Message: cmp.Or(explanation(status), word)}
}

// byDetails reads flags, errors, and phases under longer names such as updateStatus.
func (r report) byDetails(status content) Result {
	var result Result
	for _, name := range slices.Sorted(maps.Keys(status)) {
		switch flag, isFlag := readFlag(status[name]); {
		case isHistory(name), isGoal(name):
		case namesError(name):
			if text := errorText(status[name]); text != "" {
				result = worst(result, Result{Status: Degraded, Message: text})
			}
		case len(partsAt(status, name)) > 0:
			for _, part := range partsAt(status, name) {
				result = worst(result, onlyIf(Degraded, r.byWord(part, "health")))
			}
		case isFlag && slices.Contains([]string{"ready", "readyToUse", "healthy", "available"}, name):
			verdict := Result{Status: Progressing, Message: fmt.Sprintf("status.%s is %v", name, status[name])}
			if flag {
				verdict.Status = Healthy
			}
			result = worst(result, verdict)
		case isFlag && !flag && slices.Contains([]string{"valid", "synced", "reconciled", "applied", "created", "provisioned", "initialized"}, name):
			// Each is a step on the way, so only its lack says anything.
			result = worst(result, progressing("status.%s is %v", name, status[name]))
		case slices.Contains([]string{"phase", "state", "status", "health", "compliant"}, lastWord(name)), name == "stage", name == "result":
			// One stage of several that is over or unknown, or paused beside a phase, says little of the whole.
			if verdict := r.byWord(status, name); verdict.Status != Unknown && (verdict.Status != Suspended || r.byPhase(status).Status == "") {
				verdict.Finished, verdict.Final = false, false
				result = worst(result, verdict)
			}
		}
	}
	return result
}

// isGoal says whether a field holds what is aimed at, as desiredState does, and not what is so.
func isGoal(name string) bool {
	return strings.HasPrefix(name, "desired") || strings.HasPrefix(name, "expected")
}

// byAspectFlags finds a flag on one aspect that does not hold, such as databaseReady: false.
func byAspectFlags(status content) Result {
	for _, name := range slices.Sorted(maps.Keys(status)) {
		flag, isFlag := readFlag(status[name])
		if isFlag && !flag && namesReadiness(name) && (lastWord(name) == "ready" || lastWord(name) == "healthy") {
			return progressing("status.%s is %v", name, status[name])
		}
	}
	return Result{}
}

// readFlag reads a boolean, the same as text, or a tally such as "2/3", which holds when it is full.
func readFlag(value any) (flag, ok bool) {
	text, isText := value.(string)
	if !isText {
		flag, ok = value.(bool)
		return flag, ok
	}
	if full, isTally := readTally(text); isTally {
		return full, true
	}
	flag = strings.EqualFold(text, "True")
	return flag, flag || strings.EqualFold(text, "False") || strings.EqualFold(text, "Unknown")
}

// errorText reads an error that is text, a map with a message, or the first of a list.
func errorText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case content:
		return object.String(value, "message")
	case []any:
		for _, item := range value {
			if !isEmpty(item) {
				return cmp.Or(errorText(item), "its status lists an error")
			}
		}
	}
	return ""
}

// namesError matches error, validationErrors, errMsg and failureReason. It does
// not match lastError or errorTime, which outlive the failure.
func namesError(name string) bool {
	list := words(name)
	if len(list) == 0 || slices.Contains([]string{"last", "latest", "recent"}, list[0]) {
		return false
	}
	return strings.HasSuffix(name, "Error") || strings.HasSuffix(name, "Errors") ||
		slices.Contains([]string{"error", "errors", "err", "failure"}, list[0]) &&
			(len(list) == 1 || slices.Contains([]string{"message", "msg", "reason", "description"}, list[1]))
}

func (r report) byWord(fields content, name string) Result {
	word := object.String(fields, name)
	result := Result{Reason: Reason(word), Message: cmp.Or(explanation(fields), name+" is "+word)}
	switch sense := toneOf(word); {
	case strings.EqualFold(word, "Unknown"):
		result.Status = Unknown
	case sense == toneBad, sense == toneLacking && toneOf(explanation(fields)) == toneBad:
		result.Status = Degraded
		result.Final = r.task && hasEnded(fields) && r.describesPresentSpec(condition{})
	case sense == tonePaused:
		result.Status = Suspended
	case sense == toneBusy, sense == toneLacking, sense == toneGood && r.task && isUnderWay(word):
		result.Status = Progressing
	case sense == toneGood, sense == toneDone:
		result.Status, result.Finished = Healthy, sense == toneDone && r.task
	case slices.Contains([]string{"enabled", "attached", "registered", "published", "updated"}, strings.ToLower(word)):
		// These are not good words everywhere: a condition such as TLSEnabled may rightly be False.
		result.Status = Healthy
	default:
		return Result{}
	}
	return result
}

func isUnderWay(word string) bool {
	return slices.Contains([]string{"running", "active", "started", "created", "accepted"}, lastWord(word))
}

func hasEnded(fields content) bool {
	return slices.ContainsFunc([]string{"completionTime", "completionTimestamp", "finishedAt", "endTime"}, func(name string) bool {
		return object.String(fields, name) != ""
	})
}

func explanation(fields content) string {
	return cmp.Or(object.String(fields, "message"), object.String(fields, "errorMessage"), object.String(fields, "reason"))
}
