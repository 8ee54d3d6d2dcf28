package health

import (
	"fmt"
	"slices"
)

// Status is the verdict on one object, or on a set.
type Status string

// The statuses, from best to worst.
const (
	// Healthy means ready, finished, or with nothing to wait for.
	Healthy Status = "Healthy"
	// Suspended means paused on purpose, until someone resumes it.
	Suspended Status = "Suspended"
	// Progressing means not healthy yet, with no sign of failure.
	Progressing Status = "Progressing"
	// Missing means that the object does not exist.
	Missing Status = "Missing"
	// Degraded means failing. [Result.Final] says whether that may pass.
	Degraded Status = "Degraded"
	// Unknown means that the object could not be judged.
	Unknown Status = "Unknown"
)

// severity orders the statuses. It is negative for any other text.
func (s Status) severity() int {
	return slices.Index([]Status{Healthy, Suspended, Progressing, Missing, Degraded, Unknown}, s)
}

func (s Status) validate() error {
	if s.severity() < 0 {
		return fmt.Errorf("status %q is not one of Healthy, Progressing, Degraded, Suspended, Missing and Unknown", s)
	}
	return nil
}

// Reason says why in one word that a program can compare. Besides the
// constants, it can be the word that the object's own controller gave, such as
// "ProgressDeadlineExceeded" or "CrashLoopBackOff".
type Reason string

// The reasons that Keelson gives.
const (
	// ReasonReady is for an object that is up and current.
	ReasonReady Reason = "Ready"
	// ReasonCompleted is for an object that ran to its end and succeeded.
	ReasonCompleted Reason = "Completed"
	// ReasonExists is for a kind with nothing to wait for, such as a ConfigMap.
	ReasonExists Reason = "Exists"
	// ReasonNotChecked is for an object that counts as Healthy only because
	// nothing says how it is doing: its kind has no status, or reports it in
	// no known convention.
	ReasonNotChecked Reason = "NotChecked"
	// ReasonNoStatus is for a Progressing custom resource on which no
	// controller has given a verdict yet. None may ever do so, so bound the wait.
	ReasonNoStatus Reason = "NoStatus"
	// ReasonStaleStatus is for a status that describes an older generation.
	ReasonStaleStatus Reason = "StaleStatus"
	// ReasonInProgress is for work that is under way.
	ReasonInProgress Reason = "InProgress"
	// ReasonTerminating is for an object that is being deleted.
	ReasonTerminating Reason = "Terminating"
	// ReasonSuspended is for an object that is suspended or paused.
	ReasonSuspended Reason = "Suspended"
	// ReasonSuspending is for a Progressing object whose manifest asks for a
	// pause that has yet to take effect.
	ReasonSuspending Reason = "Suspending"
	// ReasonFailed is for a failure to which its controller gave no name.
	ReasonFailed Reason = "Failed"
	// ReasonLastRunFailed is for a Degraded schedule, such as a CronJob, whose
	// latest run failed. Only its next run can change that; a rollout cannot.
	ReasonLastRunFailed Reason = "LastRunFailed"
	// ReasonNotFound is for an object that does not exist.
	ReasonNotFound Reason = "NotFound"
	// ReasonUnrecognized is for a status that is malformed or makes no sense.
	ReasonUnrecognized Reason = "Unrecognized"
	// ReasonRuleError is for a [Rule] that failed. The message has the cause.
	ReasonRuleError Reason = "RuleError"
)

// Result is the health of one object.
type Result struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason"`
	// Message is one line for people, safe to print in a terminal.
	Message string `json:"message,omitempty"`
	// Finished marks a Healthy object that ran to completion, as a Job does,
	// rather than one that is ready and keeps running.
	Finished bool `json:"finished,omitempty"`
	// Final marks a Degraded object that is not worth waiting for: it has
	// ended in failure, or its controller has given up.
	Final bool `json:"final,omitempty"`
}

// String returns "Status (Reason): message", without the parts that are empty.
func (r Result) String() string {
	text := string(r.Status)
	if r.Reason != "" {
		text += " (" + string(r.Reason) + ")"
	}
	if r.Message != "" {
		text += ": " + r.Message
	}
	return text
}

func (r Result) defaultReason() Reason {
	switch r.Status {
	case Healthy:
		if r.Finished {
			return ReasonCompleted
		}
		return ReasonReady
	case Suspended:
		return ReasonSuspended
	case Progressing:
		return ReasonInProgress
	case Missing:
		return ReasonNotFound
	case Degraded:
		return ReasonFailed
	default:
		return ReasonUnrecognized
	}
}

// worst returns the most severe of results. Among equals it takes one that is
// conclusive, or else the first. A zero Result is no opinion, and always loses.
func worst(results ...Result) Result {
	var found Result
	for _, result := range results {
		conclusive := result.Status == found.Status && (result.Final || result.Finished)
		if conclusive || result.Status.severity() > found.Status.severity() {
			found = result
		}
	}
	return found
}

func (r Result) final() Result {
	r.Final = true
	return r
}

func exists() Result {
	return Result{Status: Healthy, Reason: ReasonExists}
}

func healthy(format string, args ...any) Result {
	return Result{Status: Healthy, Message: fmt.Sprintf(format, args...)}
}

func progressing(format string, args ...any) Result {
	return Result{Status: Progressing, Message: fmt.Sprintf(format, args...)}
}

func unrecognized(format string, args ...any) Result {
	return Result{Status: Unknown, Message: fmt.Sprintf(format, args...)}
}
