package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
)

// byConvention judges a custom resource that no rule covers. It weighs the
// evidence in order of how plainly it speaks for the whole object, and takes
// the worst of what it weighs. silent says that no controller has reported.
func byConvention(obj content, silent bool) Result {
	for _, path := range [...]string{"spec.suspend", "spec.suspended", "spec.paused", "spec.updateStrategy.paused", "spec.updateStrategy.rollingUpdate.paused"} {
		if object.Bool(obj, strings.Split(path, ".")...) {
			return Result{Status: Suspended, Message: path + " is set"}
		}
	}
	if silent {
		return noStatus()
	}
	report := report{obj: obj, task: isTask(object.String(obj, "kind"))}
	status := object.Map(obj, "status")
	list := readConditions(status["conditions"])

	phase := report.byPhase(status)
	result := weigh(report.byConditions(list), phase)
	paused := worst(list.ifTrue(Suspended, "Paused", "Suspended", "Stopped", "Hibernated"), onlyIf(Suspended, phase))
	if paused.Status != "" && result.Status != Degraded {
		return paused
	}
	if result.Finished {
		return result
	}
	result = worst(result, byCounters(object.Map(obj, "spec"), status))
	if result.Status != Healthy || !list.get("Ready").isTrue() {
		result = worst(result, report.byDetails(status))
	}
	if report.task && result.Status == Healthy {
		result = worst(result, list.unfinished())
	}
	if !list.summary().exists() && phase.Status == "" {
		result = weigh(worst(result, byActivity(status)), report.byParts(status, maxPartDepth))
	}
	return cmp.Or(result, byUpdatedAlone(status), byLeftovers(status))
}

// report reads the status of one custom resource.
type report struct {
	obj content
	// task is set where "Running" means not finished yet, rather than up.
	task bool
}

// weigh adds lesser evidence to a verdict. That it is Unknown counts only if nothing else is known.
func weigh(verdict, lesser Result) Result {
	if lesser.Status == Unknown && verdict.Status != "" {
		return verdict
	}
	return worst(verdict, lesser)
}

func onlyIf(status Status, result Result) Result {
	if result.Status != status {
		return Result{}
	}
	return result
}

// maxPartDepth reaches status.parents[].conditions and status.components.name.state.
const maxPartDepth = 2

// byParts judges an object that reports on each of its parts, and does not sum them up.
func (r report) byParts(fields content, depth int) Result {
	var result Result
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name == "conditions" || isHistory(name) {
			continue
		}
		for _, part := range partsAt(fields, name) {
			verdict := worst(r.byConditions(readConditions(part["conditions"])), r.byDetails(part), byCounters(nil, part))
			verdict = cmp.Or(weigh(verdict, r.byPhase(part)), byUpdatedAlone(part))
			if verdict.Status == "" && depth > 1 {
				verdict = r.byParts(part, depth-1)
			}
			verdict.Final = false // one part does not end the whole
			result = worst(result, verdict)
		}
	}
	return result
}

// partsAt returns the map that a field holds, or the maps in its list.
func partsAt(fields content, name string) []content {
	if part := object.Map(fields, name); part != nil {
		return []content{part}
	}
	return object.Maps(fields, name)
}

// isHistory says whether a field of a status holds the past or a copy of the spec.
func isHistory(name string) bool {
	return slices.ContainsFunc(words(name), func(word string) bool {
		return word == "history" || word == "previous" || word == "transition" || word == "transitions" || word == "events" || word == "spec"
	})
}

// byLeftovers is the last resort, for a status that gave no verdict.
func byLeftovers(status content) Result {
	text := explanation(status)
	sense := toneOf(text)
	if sense == toneBad {
		return Result{Status: Degraded, Message: text}
	}
	if word := phaseOf(status); word != "" {
		return Result{Status: Progressing, Reason: ReasonNoStatus, Message: "its phase, " + word + ", does not say whether it is ready"}
	}
	if sense == toneBusy || sense == toneLacking || isUnfilled(status) {
		return Result{Status: Progressing, Reason: ReasonNoStatus, Message: cmp.Or(text, "its status does not say yet whether it is ready")}
	}
	return Result{Status: Healthy, Reason: ReasonNotChecked, Message: "its status follows no known convention"}
}

// isUnfilled says whether a status with no verdict looks as if one will follow.
func isUnfilled(status content) bool {
	if status["conditions"] != nil {
		// An absent condition counts as Unknown in Kubernetes. But a controller
		// that reports only on trouble, and has none, will say no more.
		return !slices.ContainsFunc(readConditions(status["conditions"]), func(c condition) bool {
			return c.isFalse() && c.sense() >= toneBusy
		})
	}
	for name, value := range status {
		if number, ok := object.Int(status, name); !isEmpty(value) && (!ok || number != 0) {
			return false
		}
	}
	return true
}
