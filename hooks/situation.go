package hooks

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// situation is what a decision knows besides its answers. Decisions only read
// it; [progress] changes it between them.
type situation struct {
	plan  *Plan
	state State
	now   time.Time

	rules             ownership.Rules
	dropOwnerRef      types.UID
	fieldManager      string
	recreateImmutable bool
	failFast          bool
	timeouts          Timeouts
	health            *health.Checker

	// formerWaits are those of the state that the step was given.
	formerWaits []Diagnosis
	// betweenPolls says that a watch event, and not the poll timer, brought this step about.
	betweenPolls bool
	// overdue says that the operation's deadline has passed, and the step only takes a last look.
	overdue bool
}

// stage is the present one. It must not be asked for while the run drains or cleans up, when the plan may be another run's.
func (s *situation) stage() *stage { return s.plan.stages[s.state.Cursor.Stage] }

func (s *situation) stamp() metav1.MicroTime { return metav1.NewMicroTime(s.now) }

// elapsed is zero for a time that is not set.
func (s *situation) elapsed(since metav1.MicroTime) time.Duration {
	if since.IsZero() {
		return 0
	}
	return max(0, s.now.Sub(since.Time))
}

// mark is what this run leaves on the objects that it writes in a stage.
func (s *situation) mark(stage int) ownership.Mark { return s.state.mark(stage) }

// marked returns a manifest of t as it is sent.
func (s *situation) marked(t *task, manifest *unstructured.Unstructured, ref Ref) *unstructured.Unstructured {
	return ownership.Marked(tidied(t, manifest), ref.Name, s.rules.Owner, s.mark(t.stage))
}

func (s *situation) isHealthy(live *unstructured.Unstructured) bool {
	return s.health.Check(live).Status == health.Healthy
}

// isSilent reports an object on which no controller has reported.
func (s *situation) isSilent(live *unstructured.Unstructured) bool {
	return s.health.Check(live).Reason == health.ReasonNoStatus
}

func (s *situation) timeoutOf(h *HookState) time.Duration {
	return cmp.Or(h.Cursor.Hook.Timeout.Duration, s.state.Cursor.HookTimeout.Duration, s.timeouts.Hook)
}

func (s *situation) operationDeadline() (deadline time.Time, bounded bool) {
	c := &s.state.Cursor
	start := s.state.StartedAt.Time
	if !c.Renewed.IsZero() {
		start = c.Renewed.Time
	}
	// The deadline of a plan that is waiting to take over is not this run's.
	isRunning := c.Abort == "" && c.Closing != cleaning && s.state.Outcome == ""
	return start.Add(s.timeouts.Operation), s.timeouts.Operation > 0 && !s.isSuperseded() && isRunning
}

// isSuperseded reports whether the plan at hand is the successor of the run's own.
func (s *situation) isSuperseded() bool { return s.state.Cursor.Plan != s.plan.digest }

// refusalToWrite is finished unless live belongs to a later run or to another release.
func (s *situation) refusalToWrite(t *task, ref Ref, live *unstructured.Unstructured) result {
	if mark := s.mark(t.stage); mark.StageOrder(live) == ownership.Later || mark.IsOvertaken(live) {
		return overtaken(ref, live)
	}
	return objected(ref, s.rules.ObjectionToWriting(live))
}

func positiveOr[T int | time.Duration](value, fallback T) T {
	if value > 0 {
		return value
	}
	return fallback
}

// expectsLeftover guesses that an earlier run has left the hook's object, and that this one will delete it.
func (s *situation) expectsLeftover(h *HookState) bool {
	return s.plan.operation != Install && h.Cursor.Hook.DeleteBeforeCreation && !h.Cursor.Hook.DeleteOnSuccess
}
