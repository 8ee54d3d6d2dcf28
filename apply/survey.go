package apply

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/write"
	"github.com/keelson-sdk/keelson/normalize"
)

// survey is one look at a release in the cluster, before any write.
type survey struct {
	findings []*finding
	// removed are the listed objects that the manifests no longer hold.
	removed []hooks.PruneVerdict
	// missingHooks are the supporting hooks that their run left in place, and that are gone or going.
	missingHooks []hooks.Ref
	// contests are the removed objects that hold what a manifest needs.
	contests []contest
	// inherits says that the record has just taken in a predecessor's objects, and must be saved.
	inherits bool
	// warnings are about the cluster.
	warnings []hooks.Diagnosis
}

// finding is how one ordinary object stands.
type finding struct {
	*manifest
	live    *unstructured.Unstructured
	readErr error
	// foreign says that the object exists and is not the release's.
	foreign bool
	// unmarked says that it lacks one of our marks.
	unmarked bool
	// edited says that the manifest is not the one last applied.
	edited bool
	// expired is a Job that completed and was then removed, and so is not missing.
	expired bool
	// leftAlone says that an annotation forbids the write. The object may still need our marks.
	leftAlone bool
	// crd defines the object's kind. It is read only if the write depends on it.
	crd *unstructured.Unstructured
	// autoscaled holds the replicas that the manifest was given from live, if any.
	autoscaled []normalize.HeldValue
	// restart is set if the write is to roll the object's pods.
	restart *restart

	// drift compares the manifest with the object, ignored fields aside. It decides whether to write.
	drift diff.Result
	// effect is what that write would change, ignored fields included. A preview shows it.
	effect diff.Result
	// planned is the write, unless the object is in place.
	planned write.Plan
	// successorErr is the server's answer to a dry run of the manifest as a new object,
	// and rightsErr its answer to one that the diff was not allowed to make.
	successorErr, rightsErr error
	// refusalMayEnd says that the server refuses the write now, and may not once its turn has come.
	refusalMayEnd bool
}

func findingsByKey(findings []*finding) map[object.Key]*finding {
	byKey := make(map[object.Key]*finding, len(findings))
	for _, f := range findings {
		byKey[keyOf(f.ref)] = f
	}
	return byKey
}

func (f *finding) missing() bool {
	return f.readErr == nil && !f.leftAlone && (f.live == nil && !f.expired || f.live != nil && object.IsTerminating(f.live))
}

// inPlace reports that the object needs no write.
func (f *finding) inPlace() bool {
	return f.expired || !f.missing() && !f.unmarked && !f.edited && f.drift.UpToDate()
}

func (f *finding) refusedInPlace() bool {
	_, answered := apierr.Status(f.effect.Err)
	return answered && !apierr.IsCutOff(f.effect.Err) || f.effect.Action == diff.ActionReplace
}

// hooksOf lists the hooks that a plan writes or runs, without their digests.
func hooksOf(plan *hooks.Plan) (planned []PlannedHook) {
	for _, stage := range plan.Stages() {
		if stage.Action != hooks.ActionWriteHooks && stage.Action != hooks.ActionRunHooks {
			continue
		}
		for _, t := range stage.Tasks {
			planned = append(planned, PlannedHook{Ref: t.Object, Phase: stage.Phase})
		}
	}
	return planned
}

// hooksIn is hooksOf for the given phases.
func hooksIn(plan *hooks.Plan, phases ...hooks.Phase) []PlannedHook {
	return slices.DeleteFunc(hooksOf(plan), func(hook PlannedHook) bool { return !slices.Contains(phases, hook.Phase) })
}

// effectOf returns what a write would change. sent is the diff, with no ignore
// rule, of what would be sent; it is zero if that is the manifest and no rule hides anything.
func effectOf(drift, sent diff.Result) diff.Result {
	if sent.Action == "" {
		return drift
	}
	sent.Ignored = slices.DeleteFunc(slices.Clone(drift.Ignored), func(ignored diff.IgnoredChange) bool {
		return slices.ContainsFunc(sent.Changes, func(change diff.Change) bool { return change.Path == ignored.Path })
	})
	return sent
}

// A survey that has taken longer than this, as it may in an outage, is too old to skip an object on.
const oldestUsableRead = 10 * time.Second

// lastSeen tells the machine what the survey has read. A call that joins a run has
// made none, but the inventory shows which objects that run found absent.
func lastSeen(findings []*finding, age time.Duration, listed func(object.Key) *entry) func(hooks.Ref) (*unstructured.Unstructured, bool) {
	read := findingsByKey(findings)
	return func(ref hooks.Ref) (*unstructured.Unstructured, bool) {
		if f := read[keyOf(ref)]; f != nil {
			return f.live, f.readErr == nil && !f.expired && (f.live == nil || age <= oldestUsableRead)
		}
		e := listed(keyOf(ref))
		return nil, e != nil && e.Result == Pending && e.UID == "" && !e.Adopted && !e.Completed
	}
}
