package hooks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Culprit is one of several objects that are not well. Its fields are those of [Diagnosis].
type Culprit struct {
	Object   Ref    `json:"object"`
	Reason   Reason `json:"reason"`
	Message  string `json:"message"`
	Remedy   string `json:"remedy,omitempty"`
	ExitCode int32  `json:"exitCode,omitempty"`
	Logs     string `json:"logs,omitempty"`
	// Slow says that the object is not ready, but that nothing is known to be wrong with it.
	Slow bool `json:"slow,omitempty"`
}

// Diagnosis returns the culprit as a diagnosis of its own.
func (c Culprit) Diagnosis() *Diagnosis {
	return &Diagnosis{Object: c.Object, Reason: c.Reason, Message: c.Message, Remedy: c.Remedy, ExitCode: c.ExitCode, Logs: c.Logs}
}

func culpritOf(why Diagnosis, slow bool) Culprit {
	c := Culprit{Object: why.Object, Reason: why.Reason, Message: why.Message, ExitCode: why.ExitCode, Logs: why.Logs, Slow: slow}
	if !slow {
		c.Remedy = why.Remedy
	}
	return c
}

// These keep a failure under about 40 kB, however many objects are not well.
const (
	mostOthers, mostSlowOthers = 50, 10
	longestOtherMessage        = 400
	// otherLogBytes is shared among the logs of all the others.
	otherLogBytes = 8 << 10
)

// addOthers lists more culprits, as far as there is room. They keep their order, but the slow ones go last.
func (d *Diagnosis) addOthers(others ...Culprit) {
	slow, withLogs := 0, 0
	slowOnes, failing := partition(slices.Concat(d.Others, others), func(c Culprit) bool { return c.Slow })
	d.Others = nil
	for _, other := range slices.Concat(failing, slowOnes) {
		if other.Slow {
			slow++
		}
		if len(d.Others) == mostOthers || slow > mostSlowOthers {
			d.OthersOmitted++
			continue
		}
		if other.Logs != "" {
			withLogs++
		}
		other.Message = safetext.Abridge(other.Message, longestOtherMessage)
		d.Others = append(d.Others, other)
	}
	for i := range d.Others {
		d.Others[i].Logs = lastLines(d.Others[i].Logs, otherLogBytes/max(1, withLogs))
	}
}

// namesOfOthers returns the sentences that follow a diagnosis's own, or "".
func (d Diagnosis) namesOfOthers() (text string) {
	var failing, slow []string
	for _, other := range d.Others {
		if other.Slow {
			slow = append(slow, other.Object.String())
		} else {
			failing = append(failing, fmt.Sprintf("%s (%s)", other.Object, other.Reason))
		}
	}
	if len(failing) > 0 {
		text += " Also failing: " + strings.Join(failing, ", ") + "."
	}
	if len(slow) > 0 {
		text += " Not ready yet: " + strings.Join(slow, ", ") + "."
	}
	if d.OthersOmitted > 0 {
		text += fmt.Sprintf(" %d more are not ready.", d.OthersOmitted)
	}
	return text
}

// gravity orders results from the worst.
type gravity int

const (
	// lost is a failure that ends the wait by itself.
	lost gravity = iota
	crashed
	cannotRun
	cannotPull
	needsAHand
	degraded
	// noRoom may well mend itself, as when a node is on its way.
	noRoom
	merelySlow
)

func gravityOf(r result) gravity {
	switch reason := r.why.Reason; {
	case r.kind == failed && !r.why.TimedOut:
		return lost
	case r.why.ExitCode != 0:
		return crashed
	case reason == ReasonContainerBlocked:
		return cannotRun
	case reason == ReasonImagePull:
		return cannotPull
	case reason == ReasonOutdatedPod || reason == ReasonSidecarRunning || reason == ReasonPodNotCreated:
		return needsAHand
	case reason == ReasonUnschedulable:
		return noRoom
	case r.degraded || reason != ReasonNotHealthy && !r.finished():
		return degraded
	}
	return merelySlow
}

// worstFirst returns the indexes of results in that order. Equals keep theirs.
func worstFirst(results []result) []int {
	order := make([]int, len(results))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return int(gravityOf(results[a]) - gravityOf(results[b])) })
	return order
}

// culpritsAmong returns a culprit for each result, worst first.
func culpritsAmong(results []result) (culprits []Culprit) {
	for _, i := range worstFirst(results) {
		culprits = append(culprits, culpritOf(results[i].why, gravityOf(results[i]) == merelySlow))
	}
	return culprits
}

// namingOthers adds to why every other object among the results.
func namingOthers(why Diagnosis, results []result) Diagnosis {
	others := slices.DeleteFunc(culpritsAmong(results), func(c Culprit) bool { return c.Object == why.Object })
	why.addOthers(others...)
	return why
}
