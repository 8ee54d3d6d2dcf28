package hooks

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// HookStatus is how far a hook has come.
type HookStatus string

// The statuses of a hook.
const (
	HookPending HookStatus = "Pending"
	// HookReplacing is waiting for an earlier run's object or pods to go.
	HookReplacing HookStatus = "Replacing"
	HookRunning   HookStatus = "Running"
	HookSucceeded HookStatus = "Succeeded"
	HookFailed    HookStatus = "Failed"
	// HookNotRun is a hook that the run ended without starting.
	HookNotRun HookStatus = "NotRun"
)

// HookState is one hook in one phase of a run.
type HookState struct {
	Object Ref        `json:"object"`
	Phase  Phase      `json:"phase"`
	Status HookStatus `json:"status"`
	// UID is the object that Status speaks of.
	UID types.UID `json:"uid,omitempty"`
	// Reused says that the success is that of an earlier run of this revision.
	Reused bool `json:"reused,omitempty"`
	// Deleted says that cleanup deleted the object, or found it gone.
	Deleted bool `json:"deleted,omitempty"`

	// Cursor is the machine's private record of the hook. It is exported only so that
	// it is saved with the rest of the state, and must be saved and restored unchanged.
	//
	// Deprecated: Do not write to Cursor, or rely on its content. To run a hook again, use
	// [State.Retry] or [State.Restart]. To see where it stands, read Status, Reused and Deleted.
	Cursor hookCursor `json:"cursor,omitzero"`
}

// hookCursor holds enough of the plan to wind a hook down without it.
type hookCursor struct {
	Hook  Hook `json:"hook"`
	Stage int  `json:"stage,omitempty"`
	// ID stands in for a generated name, which differs from run to run.
	ID    string           `json:"id,omitempty"`
	Since metav1.MicroTime `json:"since,omitzero"`
	// Digest sums up the manifest of a hook with keelson.dev/run-when.
	Digest string `json:"digest,omitempty"`
	// Pods selects a Job's pods, if its name does not.
	Pods string `json:"pods,omitempty"`
	// TTL is the Job's ttlSecondsAfterFinished, held back until its result is saved.
	TTL *int64 `json:"ttl,omitempty"`
	// Written says that an earlier run of this revision wrote this supporting hook.
	Written bool `json:"written,omitempty"`
	// Key and AbandonedKey are a function's; see [FuncCall]. Answered says that it has answered [NotYet] in this run.
	Key          string `json:"key,omitempty"`
	AbandonedKey string `json:"abandonedKey,omitempty"`
	Answered     bool   `json:"answered,omitempty"`
	// Unfinished says that the run gave up on a Job, a Pod or a function's work, which may still be running.
	Unfinished bool        `json:"unfinished,omitempty"`
	Previous   predecessor `json:"previous,omitzero"`
	// Alive says that cleanup found it still running, and so deletes no other hook.
	Alive bool `json:"alive,omitempty"`
	// Settled says that cleanup has dealt with the hook.
	Settled bool `json:"settled,omitempty"`
}

// predecessor is the Job or Pod that an earlier run gave up on.
type predecessor struct {
	Name string    `json:"name,omitempty"`
	UID  types.UID `json:"uid,omitempty"`
	// Counts says that its success would be this revision's.
	Counts bool `json:"counts,omitempty"`
}

// ManifestRef returns the reference to the hook as its manifest names it. That is Object, except
// for a hook with generateName, for which the name is the prefix.
func (h HookState) ManifestRef() Ref {
	if prefix, _, generated := strings.Cut(h.Cursor.ID, "#"); generated {
		h.Object.Name = prefix
	}
	return h.Object
}

// Stays reports whether the hook succeeded and its object is meant to remain:
// neither a delete policy nor a time to live removes it.
func (h HookState) Stays() bool {
	return !h.Object.IsFunc() && h.Status == HookSucceeded && !h.Deleted && !h.Cursor.Hook.DeleteOnSuccess && h.Cursor.TTL == nil
}

func (h *HookState) isWorkload() bool { return h.Object.key().IsJobOrPod() }

// hasResult reports a hook that runs, as opposed to a supporting one.
func (h *HookState) hasResult() bool { return h.isWorkload() || h.Object.IsFunc() }

func (h *HookState) group() string { return groupOf(h.Cursor.Hook.Dialect, h.Phase) }

func (h *HookState) ended() bool {
	return h.Status == HookSucceeded || h.Status == HookFailed || h.Status == HookNotRun
}

func (h *HookState) moveTo(status HookStatus) {
	if h.Status != status {
		h.Status, h.Cursor.Since = status, metav1.MicroTime{}
	}
}

func (h *HookState) podSelector() string {
	if h.Cursor.Pods != "" {
		return h.Cursor.Pods
	}
	return labels.Set{"job-name": h.Object.Name}.String()
}
