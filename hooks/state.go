package hooks

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/ownership"
)

const stateVersion = 1

// Outcome is how a run ended. It is empty while the run is under way.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "Succeeded"
	// Failed and Canceled stand until the host calls [State.Retry] or brings another plan.
	Failed   Outcome = "Failed"
	Canceled Outcome = "Canceled"
	// Superseded is a run that made way for another plan, which the next step begins.
	Superseded Outcome = "Superseded"
)

// State is all that the machine remembers. It is small, versioned JSON with no
// object bodies. Hosts read its fields, and change it only through its methods.
//
// Start from the zero State, and keep the last one when a run ends: it numbers
// the next run, and knows which Jobs must not run again.
type State struct {
	Version int `json:"version,omitempty"`
	// Run counts runs from 1. A retry is a new run.
	Run       int              `json:"run,omitempty"`
	Operation Operation        `json:"operation,omitempty"`
	Revision  string           `json:"revision,omitempty"`
	StartedAt metav1.MicroTime `json:"startedAt,omitzero"`
	EndedAt   metav1.MicroTime `json:"endedAt,omitzero"`
	Outcome   Outcome          `json:"outcome,omitempty"`
	// Progress is the stage under way, or the last one that the run came to.
	Progress Progress `json:"progress,omitzero"`

	// Failure is the first thing that went wrong. It is set before Outcome is,
	// while failure hooks and cleanup run.
	Failure *Diagnosis `json:"failure,omitempty"`
	// Waits are what the run is waiting for; at most the first 20.
	Waits []Diagnosis `json:"waits,omitempty"`
	// Warnings hold even if the run succeeds; at most the first 50.
	Warnings []Diagnosis `json:"warnings,omitempty"`
	// Spared are the objects that a prune left in place.
	Spared []Diagnosis `json:"spared,omitempty"`
	// Hooks are the run's hooks in order, with their final names, from the
	// first step on.
	Hooks []HookState `json:"hooks,omitempty"`

	// Cursor is the machine's private position in the run. It is exported only so that
	// it is saved with the rest of the state, and must be saved and restored unchanged.
	//
	// Deprecated: Do not write to Cursor, or rely on its content. To steer a run, use
	// [State.Retry], [State.Restart] and [State.Cancel]. To see where it stands, read
	// Progress, Waits and Hooks.
	Cursor cursor `json:"cursor,omitzero"`
}

// closing is how far a run has come that is ending without its plan's help.
type closing string

const (
	draining     closing = "drain"
	failureHooks closing = "failure-hooks"
	cleaning     closing = "clean-up"
)

// request is what the host asked for since the last step.
type request string

const (
	retryRequest   request = "retry"
	restartRequest request = "restart"
	cancelRequest  request = "cancel"
	// These two are retries that a [Recovery] asks for.
	carryOnRequest    request = "carry-on"
	timedRetryRequest request = "timed-retry"
)

type cursor struct {
	// Series is random, and shared by the runs that grew from one zero State.
	Series string `json:"series,omitempty"`
	// Salt is random too. It is on no object, so the digests that are reveal no Secret.
	Salt string `json:"salt,omitempty"`
	// Nonce is random, and this run's alone.
	Nonce string `json:"nonce,omitempty"`
	Plan  string `json:"plan,omitempty"`
	// SyncContent sums up the manifests that take part in a sync, unless the host names the revisions.
	SyncContent string  `json:"syncContent,omitempty"`
	Request     request `json:"request,omitempty"`
	// Renewed replaces StartedAt as the start of the operation's deadline.
	Renewed metav1.MicroTime `json:"renewed,omitzero"`
	// HookTimeout is that of the run's own driver, for when a successor winds it down.
	HookTimeout metav1.Duration `json:"hookTimeout,omitzero"`
	// Newest is the highest run seen on an object, if that is above Run.
	Newest int `json:"newest,omitempty"`
	// Fence makes the run fence even unchanged objects, because a driver of an
	// unfinished run of other manifests may still be writing.
	Fence bool `json:"fence,omitempty"`

	Stage int `json:"stage,omitempty"`
	// Tasks from Next on are untouched, and those in Todo are begun.
	Next  int              `json:"next,omitempty"`
	Todo  []int            `json:"todo,omitempty"`
	Since metav1.MicroTime `json:"since,omitzero"`
	// QuietSince is when only objects without any status were left to wait for.
	QuietSince metav1.MicroTime `json:"quietSince,omitzero"`

	Retries int              `json:"retries,omitempty"`
	RetryAt metav1.MicroTime `json:"retryAt,omitzero"`

	// Outage says that the last step could not reach the server, and Reconnected is when one next tried.
	Outage      bool             `json:"outage,omitempty"`
	Reconnected metav1.MicroTime `json:"reconnected,omitzero"`

	// Unready are the applied objects not yet seen healthy.
	Unready []written `json:"unready,omitempty"`
	// Unexpiring are the ordinary Jobs whose time to live is held back.
	Unexpiring []unexpiringJob `json:"unexpiring,omitempty"`
	// Ran are the Jobs and Pods that matter to later runs and are not in Hooks:
	// those that succeeded for this revision, and those that may still be running.
	Ran []HookState `json:"ran,omitempty"`
	// LastSuccesses are those of the hooks with keelson.dev/run-when, before this run.
	LastSuccesses []success `json:"lastSuccesses,omitempty"`

	// Awaited are the objects that were still not healthy when the run timed out.
	Awaited []Ref `json:"awaited,omitempty"`
	// Retried counts the timed retries that have led to this run.
	Retried int `json:"retried,omitempty"`

	Ending  Outcome `json:"ending,omitempty"`
	Closing closing `json:"closing,omitempty"`
	// Abort is why running hooks are no longer waited for.
	Abort Reason `json:"abort,omitempty"`
}

// written is an ordinary object as this run left it, or one outside the plan that it waits for.
type written struct {
	Stage      int       `json:"stage,omitempty"`
	Task       int       `json:"task,omitempty"`
	UID        types.UID `json:"uid,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	// OldFailure is when a Deployment's rollout before this one timed out.
	OldFailure string `json:"oldFailure,omitempty"`
	// Since is when another object began to wait for it.
	Since metav1.MicroTime `json:"since,omitzero"`
}

// unexpiringJob holds enough of the plan to restore a time to live without it.
type unexpiringJob struct {
	Stage  int       `json:"stage,omitempty"`
	Task   int       `json:"task,omitempty"`
	UID    types.UID `json:"uid,omitempty"`
	Object Ref       `json:"object,omitzero"`
	TTL    int64     `json:"ttl,omitempty"`
}

// Done reports whether the run has ended and the host has asked for no other.
func (s State) Done() bool { return s.Outcome != "" && s.Cursor.Request == "" }

// Follows reports whether the run is one of plan. Stepping with any other plan supersedes it.
func (s State) Follows(plan *Plan) bool {
	return plan != nil && s.Cursor.Plan == plan.sameAs(s).digest && !s.isMakingWay()
}

// startsAnew reports whether a state with no run under way leads to one.
func (s State) startsAnew(plan *Plan) bool {
	return s.Run == 0 || s.Cursor.Plan != plan.digest || s.Outcome == Superseded || s.Cursor.Request != ""
}

func (s State) mark(stage int) ownership.Mark {
	return ownership.Mark{Series: s.Cursor.Series, Run: s.Run, Stage: stage, Nonce: s.Cursor.Nonce}
}

// SameSeries reports whether both states descend from the same first run, so that their
// run numbers can be compared. A new series begins from the zero State, and after a run
// that found its state to be older than the cluster, as when it was restored from a backup.
func (s State) SameSeries(other State) bool { return s.Cursor.Series == other.Cursor.Series }

// Continues reports whether s belongs to the same series and plan as earlier, and is not
// being superseded by another plan. A driver that has lost a race to save can tell
// by it whether the winner is carrying out the same plan.
func (s State) Continues(earlier State) bool {
	return s.SameSeries(earlier) && s.Cursor.Plan == earlier.Cursor.Plan && !s.isMakingWay()
}

func (s State) isMakingWay() bool { return s.Cursor.Ending == Superseded || s.Outcome == Superseded }

// CanSucceed reports whether the run is under way, and has neither failed nor been asked to stop.
func (s State) CanSucceed() bool {
	return s.Run > 0 && s.Outcome == "" && s.Failure == nil && s.Cursor.Request != cancelRequest
}

// Err returns Failure as an error, or nil.
func (s State) Err() error {
	if s.Failure == nil {
		return nil
	}
	return s.Failure.DeepCopy()
}

// Retry asks for another run of a plan that failed or was canceled. Jobs and
// Pods that succeeded do not run again. A run that is under way instead gets
// its operation deadline afresh. Retry does nothing after success.
func (s State) Retry() State {
	if s.Run > 0 && s.Outcome != Succeeded && s.Cursor.Request == "" {
		s.Cursor.Request = retryRequest
	}
	return s
}

// Restart asks for another run after one that has ended, with every hook of
// its plan run again. In a [Repair], keelson.dev/run-when still holds. It does nothing while a run is under way.
func (s State) Restart() State {
	if s.Outcome != "" {
		s.Cursor.Request = restartRequest
	}
	return s
}

// Cancel asks the run to end without waiting for its hooks. Keep stepping until
// it has: a running Argo CD hook is deleted, and a running Helm hook stays,
// together with its supporting hooks. After the end, it withdraws a Retry or Restart.
func (s State) Cancel() State {
	s.Cursor.Request = ""
	if s.Run > 0 && s.Outcome == "" {
		s.Cursor.Request = cancelRequest
	}
	return s
}

// DeepCopy returns a copy that shares no memory with s.
func (s *State) DeepCopy() *State {
	if s == nil {
		return nil
	}
	copied := new(State)
	s.DeepCopyInto(copied)
	return copied
}

// DeepCopyInto is DeepCopy in the form that generated Kubernetes types call.
func (s *State) DeepCopyInto(out *State) {
	*out = *s
	out.Failure = s.Failure.DeepCopy()
	out.Waits = copyDiagnoses(s.Waits)
	out.Warnings = copyDiagnoses(s.Warnings)
	out.Spared = copyDiagnoses(s.Spared)
	out.Hooks = copyHooks(s.Hooks)
	out.Cursor.Todo = slices.Clone(s.Cursor.Todo)
	out.Cursor.Unready = slices.Clone(s.Cursor.Unready)
	out.Cursor.Unexpiring = slices.Clone(s.Cursor.Unexpiring)
	out.Cursor.LastSuccesses = slices.Clone(s.Cursor.LastSuccesses)
	out.Cursor.Awaited = slices.Clone(s.Cursor.Awaited)
	out.Cursor.Ran = copyHooks(s.Cursor.Ran)
}

func copyHooks(hooks []HookState) []HookState {
	copied := slices.Clone(hooks)
	for i, h := range copied {
		if h.Cursor.TTL != nil {
			seconds := *h.Cursor.TTL
			copied[i].Cursor.TTL = &seconds
		}
	}
	return copied
}
