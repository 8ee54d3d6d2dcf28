package apply

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/normalize"
)

const (
	recordFormat = 1
	// A record of 10,000 objects unpacks to about 3 MB.
	largestUnpackedRecord = 256 << 20
)

// record is stored as gzipped JSON, whose checksum reveals damage. Users keep
// records across upgrades. A new field must mean, when it is absent, what older
// records meant; any other change needs a new format and a migration.
type record struct {
	Format  int    `json:"format"`
	Release string `json:"release"`
	// Salt keeps the digests on objects from revealing a Secret's values.
	Salt string `json:"salt"`
	// Installed says that a sync has written all its objects, or has adopted a running application.
	Installed bool `json:"installed,omitempty"`
	// InstallUnfinished says that the install then failed, and that no sync has succeeded since.
	InstallUnfinished bool `json:"installUnfinished,omitempty"`
	// Owner is that of the last sync. It is nil if no sync has had one.
	Owner *OwnerRef `json:"owner,omitempty"`
	// Predecessor is the deployment whose objects the inventory has taken in.
	Predecessor Predecessor `json:"predecessor,omitempty"`
	// Origin is the UID of the Secret in which the record was last saved, if it was in one.
	Origin types.UID `json:"origin,omitempty"`

	Inventory []entry `json:"inventory"`
	// Hooks are all those of the newest manifests.
	Hooks   []savedHook   `json:"hooks,omitempty"`
	Dialect hooks.Dialect `json:"dialect,omitempty"`
	// Funcs describe the Go functions that came with them.
	Funcs []savedFunc `json:"funcs,omitempty"`
	// Revision is that of the newest manifests, whether or not they were synced in full.
	Revision string `json:"revision"`

	Main run `json:"main"`
	// Tests run apart, so that they do not wipe out which migrations have run.
	Test run `json:"test,omitzero"`

	History history `json:"history,omitzero"`

	// restored says that the record was loaded from another Secret than its Origin.
	restored bool
}

type run struct {
	State     hooks.State `json:"state"`
	RequestID string      `json:"requestID,omitempty"`
	// Repair says that the revision had succeeded before, and RepairHooks which hooks are due all the same.
	Repair      bool         `json:"repair,omitempty"`
	RepairHooks hooks.Repair `json:"repairHooks,omitzero"`
	// Blockers are those that shaped the run's plan. The JSON name is part of the saved format.
	Blockers []hooks.Blocker `json:"obstacles,omitempty"`
	// Warnings add to those of the state.
	Warnings []hooks.Diagnosis `json:"warnings,omitempty"`
	// CRDs are outlines of those outside the release, for judging health.
	CRDs []*unstructured.Unstructured `json:"crds,omitempty"`
}

type savedHook struct {
	hooks.Ref
	Digest string `json:"digest"`
	// Manifest is kept for delete and test hooks, which run without the manifests at hand.
	Manifest *unstructured.Unstructured `json:"manifest,omitempty"`
}

// entry is an object that the release has written or is about to.
type entry struct {
	hooks.Ref
	UID types.UID `json:"uid,omitempty"`
	// Digest is that of the manifest with which the last run began.
	Digest string `json:"digest,omitempty"`
	// Applied is the digest of the manifest that the object was last given. It is
	// beingApplied while a run may have given it another, and empty if only the object's annotation tells.
	Applied string `json:"applied,omitempty"`
	// Annotations are those that decide when and whether it is removed.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Since is the run that listed it. A run prunes only what was listed before
	// it, so that its plan is the same each time that it is resumed.
	Since int `json:"since,omitempty"`

	Hook bool `json:"hook,omitempty"`
	// Stays marks a hook that its run left in place, and Gone one that it cleaned up.
	Stays bool `json:"stays,omitempty"`
	Gone  bool `json:"gone,omitempty"`
	// WasOrdinary marks a hook whose object is still the ordinary one that had its name.
	WasOrdinary bool `json:"wasOrdinary,omitempty"`
	// Removed marks an ordinary object that the manifests no longer hold.
	Removed bool `json:"removed,omitempty"`
	// Adopted marks an object that was taken over by a run which has yet to succeed.
	Adopted bool `json:"adopted,omitempty"`
	// FormerMarks are the predecessor's, on an object that never gets ours because the manifests lack it.
	FormerMarks map[string]string `json:"formerMarks,omitempty"`
	// Expires marks a Job with a time to live. Completed marks any Job that has done its work, and so may be gone.
	Expires   bool `json:"expires,omitempty"`
	Completed bool `json:"completed,omitempty"`
	// Presumed says that no run waited to see it complete.
	Presumed bool `json:"presumed,omitempty"`
	// SeenFailed says that a run which did not wait for the Job found it failed, so it is not presumed complete.
	SeenFailed bool `json:"seenFailed,omitempty"`
	// Restart is the one that the last run was to give a workload. If its Before is empty, it only hands the counter to a successor.
	Restart *restart `json:"restart,omitempty"`

	// What the last run did with it.
	Result Result                `json:"result,omitempty"`
	Spared *hooks.Diagnosis      `json:"spared,omitempty"`
	Held   []normalize.HeldValue `json:"held,omitempty"`
	// PrunedEarlier says that it was gone before the present delete began, which so does not count it.
	PrunedEarlier bool `json:"prunedEarlier,omitempty"`
}

const beingApplied = "?"

// repair returns nil unless the run is one.
func (r *run) repair() *hooks.Repair {
	if !r.Repair {
		return nil
	}
	// A plan keeps this, and may outlive the record.
	repair := r.RepairHooks
	return &repair
}

func newRecord(release types.NamespacedName) *record {
	return &record{Format: recordFormat, Release: release.String(), Salt: rand.Text()}
}

// Making a gzip.Writer costs more than packing a small record.
var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // only a bad level is an error
	return packer
}}

func (r *record) encode() ([]byte, error) {
	var packed bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	if err := errors.Join(json.NewEncoder(packer).Encode(r), packer.Close()); err != nil {
		return nil, fmt.Errorf("encoding the record: %w", err)
	}
	return packed.Bytes(), nil
}

// decodeRecord unpacks and checks a record. Its errors never quote it, since it may hold Secrets.
func decodeRecord(data []byte, release types.NamespacedName) (*record, error) {
	damaged := func(what string) error {
		return fmt.Errorf("%w: that of %s is damaged (%s); restore it, or forget the release and sync it again", ErrBadRecord, release, what)
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, damaged("not gzip")
	}
	text, err := io.ReadAll(io.LimitReader(unpacker, largestUnpackedRecord))
	if err != nil {
		return nil, damaged(err.Error())
	}
	// A field of another type leaves the rest decoded, the format included.
	r := &record{}
	err = json.Unmarshal(text, r)
	switch {
	case r.Format > recordFormat:
		return nil, fmt.Errorf("%w: that of %s has format %d, and this Keelson reads up to %d; upgrade Keelson", ErrBadRecord, release, r.Format, recordFormat)
	case err != nil:
		return nil, damaged("not the expected JSON")
	case r.Format < 1 || r.Salt == "" || r.Main.State.Run < 1:
		return nil, damaged("fields are missing")
	case r.Release != release.String():
		return nil, damaged(fmt.Sprintf("it is a copy of that of %q", r.Release))
	}
	if !r.History.isSound() {
		return nil, damaged("its history is inconsistent")
	}
	for _, e := range r.Inventory {
		if e.APIVersion == "" || e.Kind == "" || e.Name == "" {
			return nil, damaged("an object has no name or type")
		}
	}
	return r, nil
}

func (r *record) savedManifests() []*unstructured.Unstructured {
	var manifests []*unstructured.Unstructured
	for _, hook := range r.Hooks {
		if hook.Manifest != nil {
			manifests = append(manifests, hook.Manifest)
		}
	}
	return manifests
}

// sealed returns the digest in the form that is stored and marked on the object.
func (r *record) sealed(m *manifest) string { return object.Sum(16, r.Salt, m.digest) }

// isSynced reports whether a sync of this revision has succeeded, and only repairs have followed.
func (r *record) isSynced(revision string) bool {
	last := r.Main.State
	return isSync(last.Operation) && last.Revision == revision && (last.Outcome == hooks.Succeeded || r.Main.Repair)
}

// runOf returns the run in which an operation's state is kept.
func (r *record) runOf(op hooks.Operation) *run {
	if op == hooks.Test {
		return &r.Test
	}
	return &r.Main
}

// owesInstall reports whether an install has written all its objects, and no sync has succeeded since.
func (r *record) owesInstall() bool {
	if last := r.Main.State; r.InstallUnfinished || last.Operation != hooks.Install || last.Outcome == hooks.Succeeded || r.Main.Repair {
		return r.InstallUnfinished
	}
	wrote := false
	for _, e := range r.Inventory {
		if !e.Hook && !e.Removed {
			if wrote = e.Result != Pending; !wrote {
				break
			}
		}
	}
	return wrote
}
