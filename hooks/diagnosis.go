package hooks

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Reason is the cause of a [Diagnosis], for programs to read. Later releases may add more.
type Reason string

// Reasons about the manifests.
const (
	// ReasonInvalid is an object that Keelson or the API server refuses as written.
	ReasonInvalid Reason = "Invalid"
	// ReasonNoEffect is an annotation or option that does nothing where it stands.
	ReasonNoEffect Reason = "NoEffect"
	// ReasonSkipped is an object that takes no part in the operation.
	ReasonSkipped Reason = "Skipped"
	// ReasonNeededTooEarly is a hook that runs while something it needs does not exist.
	ReasonNeededTooEarly Reason = "NeededTooEarly"
	// ReasonHookInUse is a hook that gets deleted although an ordinary workload uses it,
	// or that takes the place of an ordinary object.
	ReasonHookInUse Reason = "HookInUse"
	// ReasonManifestsChanged is manifests that have changed while the revision that the host names has not.
	ReasonManifestsChanged Reason = "ManifestsChanged"
	// ReasonMayRestart is a write that changes no value, but that may make an operator restart pods.
	ReasonMayRestart Reason = "MayRestart"
)

// Reasons about hooks and health.
const (
	// ReasonHookRunning is a hook Job, Pod or function with no result yet.
	ReasonHookRunning Reason = "HookRunning"
	// ReasonHookSuspended is a hook Job that someone other than Keelson keeps suspended.
	ReasonHookSuspended Reason = "HookSuspended"
	// ReasonAwaitingApproval is an [Approval] that has not been given.
	ReasonAwaitingApproval Reason = "AwaitingApproval"
	// ReasonFuncMissing is a [Func] that is due, and that the host does not supply.
	ReasonFuncMissing Reason = "FuncMissing"
	// ReasonHookFailed is a hook Job, Pod or function that failed.
	ReasonHookFailed Reason = "HookFailed"
	// ReasonVanished is a Job or hook that was deleted before its result was seen.
	ReasonVanished Reason = "Vanished"
	// ReasonImagePull is a pod that cannot pull its image.
	ReasonImagePull Reason = "ImagePull"
	// ReasonUnschedulable is a pod that no node can take.
	ReasonUnschedulable Reason = "Unschedulable"
	// ReasonPodNotCreated is a workload whose pods the API server refuses.
	ReasonPodNotCreated Reason = "PodNotCreated"
	// ReasonContainerBlocked is a container that cannot start or keeps crashing.
	ReasonContainerBlocked Reason = "ContainerBlocked"
	// ReasonSidecarRunning is a pod that should finish, and that a container such as a proxy keeps running.
	ReasonSidecarRunning Reason = "SidecarRunning"
	// ReasonOutdatedPod is a StatefulSet whose rollout waits for a broken pod of an earlier revision to be deleted.
	ReasonOutdatedPod Reason = "OutdatedPod"
	// ReasonNotHealthy is an object that is not healthy.
	ReasonNotHealthy Reason = "NotHealthy"
	// ReasonDependencyMissing is an object outside the plan that another depends on, and that does not exist.
	ReasonDependencyMissing Reason = "DependencyMissing"
	// ReasonNotChecked is a health or safety check that could not be made.
	ReasonNotChecked Reason = "NotChecked"
)

// Reasons about deletion.
const (
	// ReasonTerminating is an object on its way out that no finalizer holds.
	ReasonTerminating Reason = "Terminating"
	// ReasonFinalizer is a deleted object that a finalizer holds.
	ReasonFinalizer Reason = "Finalizer"
	// ReasonCollectorStalled is a sign that the garbage collector is not working.
	ReasonCollectorStalled Reason = "CollectorStalled"
	// ReasonOldPodsRunning is a hook whose earlier run still has live pods.
	ReasonOldPodsRunning Reason = "OldPodsRunning"
	// ReasonProtected is an object that holds data, or would take one along.
	ReasonProtected Reason = "Protected"
	// ReasonKept is an object whose annotations forbid or put off its deletion.
	ReasonKept Reason = "Kept"
	// ReasonInUse is an object that one which stays lives in, depends on or controls.
	ReasonInUse Reason = "InUse"
	// ReasonInTheWay is a webhook configuration that was pruned or loosened ahead of its turn.
	ReasonInTheWay Reason = "InTheWay"
	// ReasonLeftOver is a cleanup that was due and did not happen.
	ReasonLeftOver Reason = "LeftOver"
)

// Reasons about the API server and the run.
const (
	// ReasonNotOwned is an existing object that is not this owner's.
	ReasonNotOwned Reason = "NotOwned"
	// ReasonNotApproved is a write, prune or hook that the release's saved plan does not show.
	// Package apply gives it. It is unrelated to [Approval], whose wait is [ReasonAwaitingApproval].
	ReasonNotApproved Reason = "NotApproved"
	// ReasonDrifted is an object that someone else has changed or deleted.
	ReasonDrifted Reason = "Drifted"
	// ReasonImmutable is a change that only a new object can carry.
	ReasonImmutable Reason = "Immutable"
	// ReasonFieldConflict is an apply that met another manager's fields.
	ReasonFieldConflict Reason = "FieldConflict"
	// ReasonKindNotServed is a kind that the API server does not know.
	ReasonKindNotServed Reason = "KindNotServed"
	// ReasonNamespaceMissing is a namespace that neither exists nor is in the manifests.
	ReasonNamespaceMissing Reason = "NamespaceMissing"
	// ReasonForbidden is a request that lacks permission.
	ReasonForbidden Reason = "Forbidden"
	// ReasonRequestFailed is any other error from a call.
	ReasonRequestFailed Reason = "RequestFailed"
	// ReasonOperationTimeout is an operation that reached its deadline between waits.
	ReasonOperationTimeout Reason = "OperationTimeout"
	// ReasonCanceled is a run that the host canceled.
	ReasonCanceled Reason = "Canceled"
	// ReasonSuperseded is a run that gave way to a later one.
	ReasonSuperseded Reason = "Superseded"
	// ReasonNoRevision is a rollback that has no revision to return to, or whose revision's
	// manifests are not stored. Package apply gives it.
	ReasonNoRevision Reason = "NoRevision"
)

// Diagnosis explains a wait, a failure, a warning or a spared object. A
// *Diagnosis is an error. Its text never holds the value of a Secret that the
// plan contains, nor its Logs that of one that the pod names.
type Diagnosis struct {
	Object  Ref    `json:"object,omitzero"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Remedy says what a person can do.
	Remedy string `json:"remedy,omitempty"`

	// Since and Deadline bound a wait. TimedOut says that the deadline passed.
	// Only a [Func] with [NoTimeout] waits without a Deadline.
	Since    metav1.MicroTime `json:"since,omitzero"`
	Deadline metav1.MicroTime `json:"deadline,omitzero"`
	TimedOut bool             `json:"timedOut,omitempty"`
	// FailingSince is when the run first saw this trouble with the object's pods. If a
	// failure has it set and TimedOut is false, [Policy].FailFast ended the wait.
	FailingSince metav1.MicroTime `json:"failingSince,omitzero"`

	// Finalizers are those that hold a deleted object.
	Finalizers []Finalizer `json:"finalizers,omitempty"`
	// ExitCode and Logs, the last lines, come from the container at fault.
	ExitCode int32  `json:"exitCode,omitempty"`
	Logs     string `json:"logs,omitempty"`
	// APIStatus is the API server's refusal. Its details list the fields at fault.
	APIStatus *metav1.Status `json:"apiStatus,omitempty"`

	// Others are the other objects that were not well when the run failed, worst
	// first: at most 50, of which at most 10 are slow. OthersOmitted counts the rest.
	Others        []Culprit `json:"others,omitempty"`
	OthersOmitted int       `json:"othersOmitted,omitempty"`
}

// Finalizer is one entry of metadata.finalizers.
type Finalizer struct {
	Name string `json:"name"`
	// Manager is the field manager that set it, if managedFields tells.
	Manager string `json:"manager,omitempty"`
}

// String returns the object, the message, the remedy and the names of Others on one line that is safe in a terminal.
func (d Diagnosis) String() string {
	var out strings.Builder
	if d.Object != (Ref{}) {
		out.WriteString(d.Object.String() + ": ")
	}
	if d.TimedOut {
		out.WriteString("timed out: ")
	}
	if d.Remedy == "" {
		out.WriteString(d.Message)
	} else {
		out.WriteString(strings.TrimSuffix(d.Message, ".") + ". " + d.Remedy)
	}
	if others := d.namesOfOthers(); others != "" {
		return safetext.Line(strings.TrimSuffix(out.String(), ".") + "." + others)
	}
	return safetext.Line(out.String())
}

func (d *Diagnosis) Error() string {
	if d == nil {
		return "the error is a nil pointer to a Diagnosis"
	}
	return d.String()
}

// Unwrap returns the API server's refusal, if any, so that apierrors can classify it.
func (d *Diagnosis) Unwrap() error {
	if d == nil || d.APIStatus == nil {
		return nil
	}
	status := *d.APIStatus.DeepCopy()
	status.Message = d.Message
	return &apierrors.StatusError{ErrStatus: status}
}

// DeepCopy returns a copy that shares no memory with d.
func (d *Diagnosis) DeepCopy() *Diagnosis {
	if d == nil {
		return nil
	}
	copied := &Diagnosis{}
	d.DeepCopyInto(copied)
	return copied
}

// DeepCopyInto is DeepCopy in the form that generated Kubernetes types call.
func (d *Diagnosis) DeepCopyInto(out *Diagnosis) {
	*out = *d
	out.Finalizers = append([]Finalizer(nil), d.Finalizers...)
	out.Others = append([]Culprit(nil), d.Others...)
	out.APIStatus = d.APIStatus.DeepCopy()
}

func copyDiagnoses(list []Diagnosis) []Diagnosis {
	var copied []Diagnosis
	for _, d := range list {
		copied = append(copied, *d.DeepCopy())
	}
	return copied
}

// ErrStateVersion is wrapped by the error for a [State] that a newer release wrote.
var ErrStateVersion = errors.New("the state was written by a newer Keelson")

// gaveUpWaiting reports a failure that came from a deadline or from fail-fast, and so might have been avoided by waiting longer.
func (d Diagnosis) gaveUpWaiting() bool { return d.TimedOut || !d.FailingSince.IsZero() }

// says reports whether two diagnoses would read the same to a person.
func (d Diagnosis) says(other Diagnosis) bool {
	return d.Object == other.Object && d.Reason == other.Reason && d.Message == other.Message
}
