package hooks

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// RunFunc is the body of a [Func]. It returns nil when its work is done, [NotYet]
// to be called again, and any other error to fail the run. A panic is a failure.
//
// It is called on the goroutine that steps, and must return when ctx ends. A crash
// or a second driver can repeat a call whose success was not saved, so work that
// must not happen twice should go by [FuncCall].Key.
type RunFunc = func(ctx context.Context, call FuncCall) error

// FuncCall tells a [Func] why it is called.
type FuncCall struct {
	// Key is the same in every call for one piece of work, through crashes and retries,
	// and differs when the function is due anew. It is 32 hexadecimal digits.
	Key string
	// AbandonedKey, unless empty, is that of earlier work which a run stopped
	// waiting for. It may still be under way, and is the function's to stop or await.
	AbandonedKey string

	// Name and Version are the function's. In a rollback, Version is that of the revision returned to.
	Name, Version string
	// Release is the [Machine].Owner of the run.
	Release   types.NamespacedName
	Operation Operation
	Phase     Phase
	Revision  string
	// Run is the number of the run, which a retry raises.
	Run int
	// Failure is what made the run fail, in a call for [OnFailure].
	Failure *Diagnosis
}

// NotYet is a [Func]'s answer that its work is under way. reason is shown as the
// run's wait. The next step is due after the given time, or with zero at the
// machine's own pace. A step that the host takes sooner calls the function sooner.
func NotYet(reason string, after time.Duration) error {
	return &notYet{reason: ReasonHookRunning, message: cmp.Or(reason, "the function has not finished"), after: after}
}

type notYet struct {
	reason  Reason
	message string
	after   time.Duration
}

func (n *notYet) Error() string { return "not yet: " + n.message }

// Approval returns a [Func] that holds the run until isApproved reports true. An
// error other than [NotYet] rejects the run. It has no deadline unless you set its Timeout.
//
// The wait has the reason [ReasonAwaitingApproval], and names the revision. Approve
// by revision or by key, so that one approval does not pass for the next change too.
func Approval(name string, isApproved func(context.Context, FuncCall) (bool, error), events ...HookEvent) Func {
	approval := Func{Name: name, Events: events, Timeout: NoTimeout}
	if isApproved == nil {
		return approval
	}
	approval.Run = func(ctx context.Context, call FuncCall) error {
		if approved, err := isApproved(ctx, call); approved || err != nil {
			return err
		}
		return &notYet{reason: ReasonAwaitingApproval, message: "waiting for approval of revision " + call.Revision}
	}
	return approval
}
