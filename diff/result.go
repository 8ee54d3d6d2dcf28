package diff

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Result is the answer for one object. Its fields hold no Secret value, so it
// is safe to print, log and marshal.
type Result struct {
	Ref
	Action Action `json:"action"`
	// Hook says that the object is a hook, so that Action tells how its manifest has
	// changed and not what a sync does. Package diff knows no hooks; its caller sets this.
	Hook bool `json:"hook,omitempty"`

	// Changes are the values that an update or a replace would change, in a
	// stable order. A create or a delete has none: see [Result.Objects].
	Changes []Change `json:"changes"`

	// Ignored are the differences that do not count. Status is not listed.
	Ignored []IgnoredChange `json:"ignored,omitempty"`

	// Ownership lists the fields that would keep their value, but that the field
	// manager would start or stop owning.
	Ownership []OwnershipChange `json:"ownership,omitempty"`

	// TakeOver names the managers whose managedFields entries have to be folded
	// into ours before the apply, for it to do what Changes say.
	TakeOver []string `json:"takeOver,omitempty"`

	// Foreign is filled if [Options.ReportForeign] is set.
	Foreign []ForeignField `json:"foreign,omitempty"`

	// Step says what gave the answer. It is empty for a delete.
	Step Step `json:"step,omitempty"`
	// Cached says that the server's answer was known, and no request was made.
	Cached bool `json:"cached,omitempty"`
	// Fallback says why [StrategyAuto] merged locally.
	Fallback Fallback `json:"fallback,omitempty"`

	// Notes are what a reader should know to trust the answer.
	Notes []Note `json:"notes,omitempty"`

	// Err is why Action is [ActionUnknown]. In JSON it is the text "error".
	Err error `json:"-"`

	// sides returns the two objects. It is a function so that printing a Result, even with
	// %#v, cannot reveal unmasked values.
	sides func(masked bool) (before, after map[string]any)
}

// Changed reports whether any value would change. It is true after an error.
func (r Result) Changed() bool { return r.Action != ActionNone }

// UpToDate reports that the values and the field manager's ownership are all
// in place, ignored fields aside, so that the apply can be skipped.
func (r Result) UpToDate() bool {
	return r.Action == ActionNone && len(r.Ownership) == 0 && len(r.TakeOver) == 0
}

// Objects returns masked copies of the object before and after the change, for
// display. They differ exactly by Changes, and lack the metadata that the
// server keeps, Keelson's marks and an ignored status. before is nil for a
// create, after for a delete, and both after an error.
//
// It reads the objects that were compared, which must not have changed since.
func (r Result) Objects() (before, after *unstructured.Unstructured) {
	if r.sides == nil {
		return nil, nil
	}
	old, updated := r.sides(true)
	return wrap(old), wrap(updated)
}

// String returns the action and the object, such as "update Deployment shop/web".
func (r Result) String() string { return fmt.Sprintf("%s %s", r.Action, r.Ref) }

// MarshalJSON writes Err as "error", and no changes as an empty list.
func (r Result) MarshalJSON() ([]byte, error) {
	type fields Result
	document := struct {
		fields
		Error string `json:"error,omitempty"`
	}{fields: fields(r)}
	if r.Changes == nil {
		document.Changes = []Change{}
	}
	if r.Err != nil {
		document.Error = r.Err.Error()
	}
	return json.Marshal(document)
}

// Ref names one object. It converts to and from hooks.Ref.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// String returns "Kind namespace/name", or "Kind name" without a namespace.
func (r Ref) String() string { return object.Describe(r.Kind, r.Namespace, r.Name) }

// Action is what it takes to bring an object to its manifest.
type Action string

// The actions.
const (
	ActionNone   Action = "none"
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
	// ActionReplace is a change to an immutable field, which only deleting the
	// object and creating it again can make.
	ActionReplace Action = "replace"
	ActionDelete  Action = "delete"
	// ActionUnknown goes with an error.
	ActionUnknown Action = "unknown"
)

// Step is what gave an answer.
type Step string

// The steps, cheapest first.
const (
	StepWalk   Step = "walk"
	StepMerge  Step = "merge"
	StepDryRun Step = "dry-run"
	// StepCompare is the two-way comparison of [Differ.Compare].
	StepCompare Step = "compare"
)

// Fallback is why the server's answer was not used.
type Fallback string

// The reasons to fall back.
const (
	FallbackNoDryRunner Fallback = "NoDryRunner"
	FallbackForbidden   Fallback = "Forbidden"
	// FallbackWebhook is a webhook that is unreachable or refuses dry runs.
	FallbackWebhook          Fallback = "WebhookUnavailable"
	FallbackNamespaceMissing Fallback = "NamespaceMissing"
	FallbackKindMissing      Fallback = "KindMissing"
	// FallbackCRDChanges is a CRD that the same set creates or changes.
	FallbackCRDChanges Fallback = "CRDChanges"
	// FallbackStaleVersion is a managedFields entry under an API version that
	// the server can no longer convert to.
	FallbackStaleVersion Fallback = "StaleVersion"
	// FallbackTakeOver is an apply that relies on a write before it, which a dry run
	// cannot show: a take-over that may end the server's refusal, or a [NoteWorkaround].
	FallbackTakeOver Fallback = "TakeOver"
	// FallbackEarlierWrite is a dry run that the server refused, where an earlier write or prune
	// of the same sync is expected to remove the cause. Package apply sets it.
	FallbackEarlierWrite Fallback = "EarlierWrite"
)

// Note is a remark on a [Result].
type Note struct {
	Reason  NoteReason `json:"reason"`
	Message string     `json:"message"`
}

// NoteReason is what a [Note] is about.
type NoteReason string

// The reasons for a note.
const (
	// NoteNotManaged says that live has no entry of our field manager, so
	// removals are unknown. The message names the managers present.
	NoteNotManaged NoteReason = "NotManaged"
	// NoteNoSchema says that the local merge had to deduce the schema.
	NoteNoSchema NoteReason = "NoSchema"
	// NoteFallback holds the server's words behind [Result.Fallback].
	NoteFallback NoteReason = "Fallback"
	// NoteImmutable says why the action is [ActionReplace].
	NoteImmutable NoteReason = "Immutable"
	// NoteOtherVersion says that live was read under another API version.
	NoteOtherVersion NoteReason = "OtherVersion"
	// NoteLeftAlone names the annotation for which a sync does not write the object. Package apply sets it.
	NoteLeftAlone NoteReason = "LeftAlone"
	// NoteRestart names the ConfigMaps and Secrets for whose change a sync rolls the pods. Package apply sets it.
	NoteRestart NoteReason = "Restart"
	// NoteClash says that list items collide, and who owns them.
	NoteClash NoteReason = "Clash"
	// NoteWorkaround describes the extra step that a sync takes where a plain server-side
	// apply would be refused, or would not do what the manifest says.
	NoteWorkaround NoteReason = "Workaround"
)

func wrap(content map[string]any) *unstructured.Unstructured {
	if content == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: content}
}
