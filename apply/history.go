package apply

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// HistoryPolicy says which earlier revisions of a release are stored for rollbacks. The
// zero value stores no new ones, and leaves those that are stored already.
type HistoryPolicy struct {
	// Keep is how many revisions have their manifests kept in the [Store]. The last
	// good one is never dropped. If the Store refuses them, the sync goes on with a
	// warning. With zero no manifests are added, and those that are there stay.
	Keep int
	// RollbackOnFailure makes a sync whose run has failed return to the last
	// revision that succeeded. It needs Keep, and implies Policy.FailFast.
	RollbackOnFailure bool
}

func (p HistoryPolicy) check() error {
	switch {
	case p.Keep < 0:
		return fmt.Errorf("the number of revisions to keep is %d, and cannot be negative", p.Keep)
	case p.RollbackOnFailure && p.Keep == 0:
		return errors.New("a rollback on failure needs a history; keep at least one revision")
	}
	return nil
}

// Revision is one set of manifests that a release was synced to. It holds no Secret value.
type Revision struct {
	// Number counts from 1. A rollback takes the next number. A retry or a repair takes none.
	Number int `json:"number"`
	// Name is the [Report].Revision of its runs.
	Name string `json:"revision"`
	// Time is when its last try began.
	Time      time.Time       `json:"time"`
	Operation hooks.Operation `json:"operation"`
	// Outcome is empty while its run is under way.
	Outcome hooks.Outcome `json:"outcome,omitempty"`
	// Failure is the start of the message of [Report].Failure.
	Failure string `json:"failure,omitempty"`
	// RollbackTo is the number of the revision whose manifests a rollback brought back.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Kept says that the revision's manifests are still in the [Store], so that a rollback can return to it.
	Kept bool `json:"kept"`
}

// history is the part of the record that lists revisions. Their manifests are
// in snapshots beside the record. Since the list is saved together with the state
// of the run, no crash can make the two disagree about an outcome.
type history struct {
	// Revisions are in order, and the last is the one of the present run.
	Revisions []revisionEntry `json:"revisions,omitempty"`
	// Dropped are the IDs of snapshots that are no longer needed, and may still exist.
	Dropped []string `json:"dropped,omitempty"`
	Setback *setback `json:"setback,omitempty"`
}

type revisionEntry struct {
	Number    int             `json:"number"`
	Name      string          `json:"name"`
	Time      time.Time       `json:"time"`
	Operation hooks.Operation `json:"operation"`
	Outcome   hooks.Outcome   `json:"outcome,omitempty"`
	Failure   string          `json:"failure,omitempty"`
	// Run is the run of its last try.
	Run int `json:"run"`
	// Digest is the [contentDigest] of its manifests.
	Digest     string `json:"digest"`
	RollbackTo int    `json:"rollbackTo,omitempty"`
	// ByDefault marks a rollback for which the host named no revision.
	ByDefault bool        `json:"byDefault,omitempty"`
	Snapshot  snapshotRef `json:"snapshot,omitzero"`
}

// contentDigest sums up the manifests that take part in a sync, in a form that
// reveals no Secret. Test and delete hooks are left out, since they make no new revision.
func contentDigest(r *record, manifests []*manifest, release *Release) string {
	digests := slices.Grow(syncFuncDigests(release.Funcs), len(manifests))
	for _, m := range manifests {
		if !isOnlyForTestOrDelete(m.obj, release.Dialect) {
			digests = append(digests, m.digest)
		}
	}
	return object.Sum(32, r.Salt, object.Revision(digests))
}

func (in *intent) contentDigest() string {
	return contentDigest(in.record, in.desired.all, in.release)
}

// isSound checks what the rest of the code takes for granted.
func (h *history) isSound() bool {
	const mostParts = 1 << 16
	hasBadParts := slices.ContainsFunc(h.Revisions, func(e revisionEntry) bool { return e.Snapshot.Parts > mostParts })
	return !hasBadParts && (h.Setback == nil || len(h.Revisions) > 0 && h.Setback.Failed.Failure != nil)
}

// lastWhere returns the newest revision that matches, or nil.
func (h *history) lastWhere(matches func(*revisionEntry) bool) *revisionEntry {
	for i := len(h.Revisions) - 1; i >= 0; i-- {
		if matches(&h.Revisions[i]) {
			return &h.Revisions[i]
		}
	}
	return nil
}

func (h *history) present() *revisionEntry {
	return h.lastWhere(func(*revisionEntry) bool { return true })
}

func (h *history) lastGoodBefore(number int) *revisionEntry {
	return h.lastWhere(func(e *revisionEntry) bool { return e.Number < number && e.Outcome == hooks.Succeeded })
}

// snapshotOf finds the manifests of a revision. If its own are missing, those of another with the same content serve.
func (h *history) snapshotOf(revision *revisionEntry) (_ snapshotRef, found bool) {
	if revision.Snapshot.isWritten() {
		return revision.Snapshot, true
	}
	if twin := h.lastWhere(func(e *revisionEntry) bool { return e.Digest == revision.Digest && e.Snapshot.isWritten() }); twin != nil {
		return twin.Snapshot, true
	}
	return snapshotRef{}, false
}

// beginRevision lists the revision of a run that has just begun. A release that has a
// history lists it even if the host keeps none now: otherwise a later rollback
// would take an older revision for the last good one.
func beginRevision(in *intent, state hooks.State) {
	h := &in.record.History
	if in.release.History.Keep == 0 && len(h.Revisions) == 0 {
		return
	}
	next := revisionEntry{
		Name: state.Revision, Time: state.StartedAt.UTC(), Operation: state.Operation, Run: state.Run, Digest: in.contentDigest(),
	}
	if in.rollback != nil {
		next.RollbackTo, next.ByDefault = in.rollback.number, in.rollback.byDefault
	}
	present := h.add(next, in.record.Main.Repair)
	if in.release.History.Keep > 0 && present.Snapshot.ID == "" {
		// The record names the snapshot before it is written, so a crash leaves nothing that is never removed.
		present.Snapshot = snapshotRef{ID: snapshotID(in, present.Number)}
	}
}

// add gives next the next number, unless it is a repair or a retry of the present revision.
func (h *history) add(next revisionEntry, isRepair bool) *revisionEntry {
	present := h.present()
	isSame := present != nil && present.Digest == next.Digest && present.Name == next.Name
	switch {
	case isSame && present.Outcome == hooks.Succeeded && isRepair:
		// However the repair ends, the revision has been good.
		return present
	case isSame && present.Outcome != hooks.Succeeded && (isRepair || present.Operation == next.Operation):
		present.Time, present.Run, present.Outcome, present.Failure = next.Time, next.Run, "", ""
		if next.RollbackTo > 0 {
			present.RollbackTo, present.ByDefault = next.RollbackTo, next.ByDefault
		}
		return present
	}
	if next.Number = 1; present != nil {
		next.Number = present.Number + 1
	}
	h.Revisions = append(h.Revisions, next)
	return h.present()
}

// noteEnd gives the present revision the outcome of its run, and drops what is no longer to be kept.
func (h *history) noteEnd(state hooks.State, keep int) {
	if state.Operation == hooks.Delete && state.Outcome == hooks.Succeeded {
		*h = history{Dropped: h.snapshotIDs()}
		return
	}
	if present := h.present(); present != nil && present.Outcome == "" {
		if present.Outcome = state.Outcome; state.Failure != nil {
			present.Failure = gistOf(*state.Failure)
		}
	}
	h.trim(keep)
}

// gistOf returns the start of a failure's text. The record must stay small, since it is read on every step.
func gistOf(failure hooks.Diagnosis) string {
	const longest = 200
	failure.Remedy = ""
	text := []rune(failure.String())
	if len(text) > longest {
		return string(text[:longest-1]) + "…"
	}
	return string(text)
}

// trim drops the oldest revisions beyond keep. The present one stays, as do the
// last good one and the last good one that has a snapshot. With keep zero, all that have a snapshot stay.
func (h *history) trim(keep int) {
	isGood := func(e *revisionEntry) bool { return e.Outcome == hooks.Succeeded }
	isRestorable := func(e *revisionEntry) bool { return isGood(e) && e.Snapshot.isWritten() }
	needed := []*revisionEntry{h.present(), h.lastWhere(isGood), h.lastWhere(isRestorable)}
	var kept []revisionEntry
	excess := len(h.Revisions) - keep
	for i := range h.Revisions {
		e := &h.Revisions[i]
		if excess <= 0 || slices.Contains(needed, e) || keep == 0 && e.Snapshot.isWritten() {
			kept = append(kept, *e)
			continue
		}
		excess--
		h.drop(e.Snapshot.ID)
	}
	h.Revisions = kept
}

func (h *history) drop(snapshotID string) {
	if snapshotID != "" && !slices.Contains(h.Dropped, snapshotID) {
		h.Dropped = append(h.Dropped, snapshotID)
	}
}

// replaceSnapshot gives the present revision another snapshot, or none.
func (h *history) replaceSnapshot(with snapshotRef) {
	present := h.present()
	h.drop(present.Snapshot.ID)
	h.Dropped = slices.DeleteFunc(h.Dropped, func(id string) bool { return id == with.ID })
	present.Snapshot = with
}

// noteRefusal records that the Store would not take the present revision's manifests, which have
// this digest. An earlier snapshot of the same content stays. partial is the ID of one that was begun.
func (h *history) noteRefusal(partial, digest string) {
	if present := h.present(); !present.Snapshot.isWritten() && partial == "" {
		// Nothing is there to delete, and an account that was refused could not even look.
		present.Snapshot = snapshotRef{}
	} else if !present.Snapshot.isWritten() || present.Digest != digest {
		h.replaceSnapshot(snapshotRef{})
	}
	h.drop(partial)
}

// snapshotIDs returns those of all snapshots that may exist.
func (h *history) snapshotIDs() []string {
	ids := slices.Clone(h.Dropped)
	for _, e := range h.Revisions {
		if e.Snapshot.ID != "" {
			ids = append(ids, e.Snapshot.ID)
		}
	}
	return ids
}

func (h *history) describe() []Revision {
	revisions := make([]Revision, len(h.Revisions))
	for i, e := range h.Revisions {
		_, kept := h.snapshotOf(&e)
		revisions[i] = Revision{
			Number: e.Number, Name: e.Name, Time: e.Time, Operation: e.Operation, Outcome: e.Outcome,
			Failure: e.Failure, RollbackTo: e.RollbackTo, Kept: kept,
		}
	}
	return revisions
}
