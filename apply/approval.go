package apply

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// This file holds a sync to a [SavedPlan]. A sync may do less than its plan, as it
// must when it resumes, but nothing else. Both sides go by the local merge, which
// gives one answer whatever the caller's rights and whatever admission adds.

// sealer makes the digests of a saved plan.
type sealer struct {
	// key is empty if the digests have none. Secret values are then masked first.
	key     string
	secrets redact.Values
}

func newSealer(in *intent, keyed bool) sealer {
	if keyed {
		return sealer{key: in.record.Salt}
	}
	return sealer{secrets: redact.From(in.desired.objects...)}
}

func (s sealer) seal(values ...any) string {
	text, _ := json.Marshal(values) // unstructured content always encodes
	if s.key == "" {
		text = checksum().ReplaceAll([]byte(s.secrets.Text(string(text))), []byte(redact.Mask))
	}
	return object.Sum(16, "saved plan", s.key, string(text))
}

// Charts put a checksum of a Secret into the pods that use it, and a guess could be tested against that.
var checksum = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[0-9a-f]{32,128}"`)
})

// mayHoldCredential reports whether the old value of a change could be a former value of a Secret.
// The manifests hold only the present values, so such a one cannot be masked.
func mayHoldCredential(change diff.Change) bool {
	isPlace := func(name string) bool {
		return slices.Contains([]string{"env", "args", "command", "data", "binaryData"}, name)
	}
	_, isText := change.Old.(string)
	_, isNumber := tree.Whole(change.Old)
	return !isText && !isNumber || slices.ContainsFunc(jsonpointer.Split(change.Path), isPlace)
}

func (s sealer) sealChange(f *finding, change diff.Change) string {
	if s.key == "" && mayHoldCredential(change) {
		return s.seal(change.Op, change.New)
	}
	if !change.Masked || s.key == "" {
		return s.seal(change.Op, change.Old, change.New)
	}
	path := jsonpointer.Split(change.Path)
	old, _ := jsonpointer.Get(f.live.Object, path...)
	sent, _ := jsonpointer.Get(merge.SecretAsData(f.obj.Object), path...)
	return s.seal(change.Op, old, sent)
}

// intended is one object's write as a plan holds it, together with the changes behind its digests.
type intended struct {
	PlannedObject
	changes []diff.Change
}

// intendedWrite describes the write of a finding whose effect is that of the local merge.
// newObject is the digest of the manifest if the write makes a new object, and empty otherwise.
func (s sealer) intendedWrite(f *finding, newObject string) intended {
	write := intended{PlannedObject: PlannedObject{Ref: f.ref, Action: diff.ActionUpdate, Adopts: f.foreign, Restarts: f.restart != nil}}
	if newObject != "" {
		write.Action, write.Manifest = diff.ActionReplace, newObject
	}
	if f.missing() {
		write.Action, write.Adopts = diff.ActionCreate, false
		return write
	}
	for _, change := range f.effect.Changes {
		// A Job's time to live is given back by the run that held it.
		if change.Path != "/spec/ttlSecondsAfterFinished" || !object.IsExpiryHeld(f.obj, f.live) {
			write.changes = append(write.changes, change)
		}
	}
	write.Fields = make(map[string]string, len(write.changes))
	for _, change := range write.changes {
		write.Fields[change.Field] += s.sealChange(f, change)
	}
	return write
}

// approval is a saved plan with an index of its objects.
type approval struct {
	*SavedPlan
	objects map[object.Key]PlannedObject
}

// approvalOf returns nil if the release is held to no plan.
func approvalOf(release *Release) *approval {
	if release.SavedPlan == nil {
		return nil
	}
	a := &approval{release.SavedPlan, make(map[object.Key]PlannedObject, len(release.SavedPlan.Objects))}
	for _, planned := range a.Objects {
		a.objects[keyOf(planned.Ref)] = planned
	}
	return a
}

func (r Release) checkSavedPlan() error {
	if r.SavedPlan == nil {
		return nil
	}
	if err := r.SavedPlan.check(); err != nil || r.SavedPlan.Release == r.id().String() {
		return err
	}
	return fmt.Errorf("the saved plan is for the release %q, not for %s", r.SavedPlan.Release, r.id())
}

func notApproved(ref hooks.Ref, format string, args ...any) error {
	return &hooks.Diagnosis{
		Object: ref, Reason: hooks.ReasonNotApproved, Message: fmt.Sprintf(format, args...), Remedy: "Save a new plan, and review that.",
	}
}

// checkWrite returns how a write goes beyond the plan, or nil. madeByRun says that the
// object came into being after the check before the first write, and is the release's.
func (a *approval) checkWrite(now intended, madeByRun bool) error {
	planned := a.objects[keyOf(now.Ref)]
	switch {
	case now.Manifest != "" && planned.Manifest == "" || now.Action == diff.ActionReplace && planned.Action != diff.ActionReplace:
		return notApproved(now.Ref, "the sync would %s it, which the plan does not show", now.Action)
	case now.Manifest != "" && now.Manifest != planned.Manifest:
		return notApproved(now.Ref, "its manifest is not the one that the plan was made from")
	case madeByRun && planned.Action == diff.ActionCreate:
		return nil
	case now.Adopts && !planned.Adopts:
		return notApproved(now.Ref, "the sync would adopt it, which the plan does not show")
	case now.Restarts && !planned.Restarts:
		return notApproved(now.Ref, "the sync would restart its pods, which the plan does not show")
	}
	var differing []string
	for _, change := range now.changes {
		if planned.Fields[change.Field] != now.Fields[change.Field] {
			differing = append(differing, describeChange(change))
		}
	}
	if len(differing) == 0 {
		return nil
	}
	const mostNamed = 5
	return notApproved(now.Ref, "the sync would make changes that the plan does not show: %s", firstOf(differing, mostNamed))
}

// mayHaveMade reports an object of the release that was absent when the run began. listed is nil before that.
// The release's own Namespace is created before the record that would tell of it.
func (in *intent) mayHaveMade(write intended, listed *entry) bool {
	return !write.Adopts && (listed != nil && listed.UID == "" || in.release.isOwnNamespace(write.Ref))
}

func (e *entry) isPending() bool { return e != nil && e.Result == Pending }

func describeChange(change diff.Change) string {
	const longestValue = 60
	shown := func(value any) string {
		if value == nil {
			return "absent"
		}
		if text, _ := json.Marshal(value); len(text) <= longestValue {
			return string(text)
		}
		return "a long value"
	}
	return fmt.Sprintf("%s from %s to %s", change.Field, shown(change.Old), shown(change.New))
}

// checkManifests compares the digest of all manifests with the plan's. That catches the edits which cause no
// write in this run: a planned change that is left out, or a change to a delete hook, which is only stored.
func (a *approval) checkManifests(digest string) error {
	if digest == a.Manifests {
		return nil
	}
	return notApproved(hooks.Ref{}, "the manifests are not those that the plan was made from")
}

func (a *approval) allowsPrune(ref hooks.Ref) bool {
	return a.objects[keyOf(ref)].Action == diff.ActionDelete
}

// checkHooks returns a fault for each hook in due that the plan lacks, or shows with another manifest.
func (a *approval) checkHooks(due []PlannedHook) (faults []error) {
	for _, hook := range due {
		switch i := slices.IndexFunc(a.Hooks, hook.isSame); {
		case i < 0:
			faults = append(faults, notApproved(hook.Ref, "the sync would run this %s hook, which the plan does not show", hook.Phase))
		case a.Hooks[i].Manifest != hook.Manifest:
			faults = append(faults, notApproved(hook.Ref, "the hook's manifest is not the one that the plan was made from"))
		}
	}
	return faults
}

func (h PlannedHook) isSame(other PlannedHook) bool {
	return keyOf(h.Ref) == keyOf(other.Ref) && h.Phase == other.Phase
}

// checkAll returns every way in which a decision, described by writes and due, departs from the plan.
func (a *approval) checkAll(in *intent, d *decision, writes []intended, due []PlannedHook) error {
	faults := a.checkHooks(due)
	for _, write := range writes {
		faults = append(faults, a.checkWrite(write, in.mayHaveMade(write, nil)))
	}
	for _, verdict := range d.removed {
		if isDoomed(verdict) && !a.allowsPrune(verdict.Object) {
			faults = append(faults, notApproved(verdict.Object, "the sync would prune it, which the plan does not show"))
		}
	}
	// Changes that were reviewed together with a migration must not be made without it.
	inPlan := hooksOf(d.plan)
	for _, hook := range a.Hooks {
		if d.repair == nil && !slices.ContainsFunc(inPlan, hook.isSame) {
			faults = append(faults, notApproved(hook.Ref, "the plan shows this %s hook, which the sync would not run", hook.Phase))
		}
	}
	return errors.Join(faults...)
}
