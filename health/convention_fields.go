package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
)

// byPhase reads the fields that commonly sum up an object in a word.
func (r report) byPhase(fields content) Result {
	var result Result
	for _, name := range [...]string{"phase", "state", "status", "health"} {
		result = worst(result, r.byWord(fields, name))
	}
	if health := object.Map(fields, "health"); health != nil {
		result = worst(result, r.byWord(health, "status"))
	}
	return result
}

// byDetails reads flags, errors, and phases under longer names such as updateStatus.
func (r report) byDetails(status content) Result {
	var result Result
	for _, name := range slices.Sorted(maps.Keys(status)) {
		switch flag, isFlag := readFlag(status[name]); {
		case isHistory(name):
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
		case slices.Contains([]string{"phase", "state", "status", "health", "compliant"}, lastWord(name)):
			// One stage of several that is paused, over or unknown says little of the whole.
			if verdict := r.byWord(status, name); verdict.Status != Unknown {
				verdict.Finished, verdict.Final = false, false
				result = worst(result, verdict)
			}
		}
	}
	return result
}

// readFlag reads a boolean, the same as text, or a tally such as "2/3", which holds when it is full.
func readFlag(value any) (flag, ok bool) {
	text, isText := value.(string)
	if !isText {
		flag, ok = value.(bool)
		return flag, ok
	}
	if left, right, isTally := strings.Cut(text, "/"); isTally {
		have, haveErr := strconv.Atoi(strings.TrimSpace(left))
		wanted, wantedErr := strconv.Atoi(strings.TrimSpace(right))
		return have >= wanted, haveErr == nil && wantedErr == nil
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
	case []string:
		return cmp.Or(value...)
	case []any:
		for _, item := range value {
			if !isEmpty(item) {
				return cmp.Or(errorText(item), "its status lists an error")
			}
		}
	}
	return ""
}

// namesError matches error, errors, errMsg and failureReason. It does not match
// lastError or errorTime, which outlive the failure.
func namesError(name string) bool {
	list := words(name)
	return len(list) > 0 && slices.Contains([]string{"error", "errors", "err", "failure"}, list[0]) &&
		(len(list) == 1 || slices.Contains([]string{"message", "msg", "reason", "description"}, list[1]))
}

func (r report) byWord(fields content, name string) Result {
	word := object.String(fields, name)
	result := Result{Reason: Reason(word), Message: cmp.Or(explanation(fields), name+" is "+word)}
	switch sense := toneOf(word); {
	case strings.EqualFold(word, "Unknown"):
		result.Status = Unknown
	case sense == toneBad:
		result.Status = Degraded
		result.Final = r.task && hasEnded(fields) && r.describesPresentSpec(condition{})
	case sense == tonePaused:
		result.Status = Suspended
	case sense == toneBusy, sense == toneLacking, sense == toneGood && r.task && isUnderWay(word):
		result.Status = Progressing
	case sense == toneGood, sense == toneDone:
		result.Status, result.Finished = Healthy, sense == toneDone && r.task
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

// byReplicas reads the counters of a kind that is modelled on a built-in workload.
func byReplicas(obj content) Result {
	status := object.Map(obj, "status")
	wanted, stated := object.Int(status, "desiredNumberScheduled")
	if !stated {
		wanted, stated = object.Int(obj, "spec", "replicas")
	}
	if !stated {
		wanted = count(status, "replicas")
	}
	var result Result
	for _, name := range [...]string{"readyReplicas", "availableReplicas", "numberReady", "numberAvailable", "updatedReplicas", "updatedReadyReplicas", "updatedNumberScheduled"} {
		have, reported := object.Int(status, name)
		switch {
		case !reported, strings.HasPrefix(name, "updated") && holdsBackUpdates(object.Map(obj, "spec", "updateStrategy")):
		case have < wanted:
			return progressing("%s is %d of %d", name, have, wanted)
		case name == "updatedReplicas" || name == "updatedNumberScheduled": // updated is not yet working
		case result.Status == "" && wanted > 0:
			result = healthy("%s is %d of %d", name, have, wanted)
		}
	}
	// A counter at zero is often left out.
	if unavailable := count(status, "unavailableReplicas"); unavailable > 0 {
		return progressing("unavailableReplicas is %d", unavailable)
	}
	return result
}

// byReadyCounts compares each counter such as readyMembers with its total, members.
func byReadyCounts(fields content) Result {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		noun, isReady := strings.CutPrefix(name, "ready")
		ready, isCount := object.Int(fields, name)
		if total := count(fields, strings.ToLower(noun)); isReady && isCount && ready < total {
			return progressing("%s is %d of %d", name, ready, total)
		}
	}
	return Result{}
}

// holdsBackUpdates says whether some replicas are meant to stay on the old revision.
func holdsBackUpdates(strategy content) bool {
	for _, fields := range [...]content{strategy, object.Map(strategy, "rollingUpdate")} {
		if count(fields, "partition") > 0 || object.String(fields, "partition") != "" {
			return true
		}
	}
	return object.String(strategy, "type") == "OnDelete"
}
