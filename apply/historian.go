package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
)

// History returns the release's revisions, oldest first. It reads the record
// alone, and gives [ErrNotFound] if there is no release.
func (e *Engine) History(ctx context.Context, release Release) ([]Revision, error) {
	s, err := e.openExisting(ctx, release, inspecting)
	if err != nil {
		return nil, err
	}
	return s.keeper.record.History.describe(), nil
}

// historian keeps the history and its snapshots in step with one save of a sync or a delete.
type historian struct {
	session *session
	// state is the one being saved. begins and ends say that it is the first or the last of its run.
	state        hooks.State
	begins, ends bool
	// isOurs says that the run is one of the session's manifests.
	isOurs bool
	// written is the revision whose snapshot this save has written, if any.
	written *revisionEntry
}

// around does the history's part before and after the record is saved.
func (h *historian) around(ctx context.Context, save func() error) error {
	if h.state.Operation == hooks.Test {
		return save()
	}
	if err := h.beforeSave(ctx); err != nil {
		return err
	}
	return h.afterSave(ctx, save())
}

// beforeSave brings the history up to date, and writes the snapshot that the record is about to vouch for.
func (h *historian) beforeSave(ctx context.Context) error {
	s := h.session
	past := &s.keeper.record.History
	if h.begins && (s.rollback == nil || !s.rollback.automatic) {
		past.Setback = nil
	}
	if h.isOurs && (h.begins || len(past.Revisions) == 0) {
		beginRevision(s.intent(), h.state)
		if why := lacksWayBack(s.intent(), h.state); why != nil && h.begins {
			h.warn(*why)
		}
	}
	if h.ends {
		// These are dropped in the record that is saved already. The snapshots that
		// this save drops may be deleted only after it has succeeded.
		h.removeDropped(ctx)
	}
	if h.isOurs && !h.begins {
		if err := h.writeSnapshot(ctx); err != nil {
			return err
		}
	}
	if h.ends {
		past.noteEnd(h.state, s.release.History.Keep)
	}
	if h.ends && h.isOurs && s.release.History.RollbackOnFailure {
		past.Setback = setbackOf(s.intent(), h.state)
	}
	return nil
}

// afterSave is given the result of the save, and returns that of the whole.
func (h *historian) afterSave(ctx context.Context, err error) error {
	if errors.Is(err, errStale) && h.written != nil {
		h.retractSnapshot(ctx)
	}
	if err != nil || !h.ends {
		return err
	}
	if h.isOurs && h.begins {
		// A run with nothing to apply has no later save.
		if err = h.writeSnapshot(ctx); err == nil && h.written != nil {
			err = h.session.keeper.save(ctx)
		}
	}
	if err == nil && h.state.Operation != hooks.Delete {
		h.removeDropped(ctx)
	}
	return err
}

// writeSnapshot tries early in a run, and again at its end if that was refused. It also writes at a
// success if the manifests are no longer those in the snapshot, as under a revision that the host names.
func (h *historian) writeSnapshot(ctx context.Context) error {
	s := h.session
	past, succeeds := &s.keeper.record.History, h.ends && h.state.Outcome == hooks.Succeeded
	present := past.present()
	if present == nil || s.release.History.Keep == 0 {
		return nil
	}
	if isMissing := !present.Snapshot.isWritten() && (present.Snapshot.ID != "" || h.ends); !isMissing && !succeeds {
		return nil
	}
	in := s.intent()
	id, digest := snapshotID(in, present.Number), in.contentDigest()
	if present.Snapshot.isWritten() && present.Snapshot.ID == id {
		return nil
	}
	written, err := s.keeper.archive().write(ctx, id, &s.release)
	switch {
	case err == nil:
		past.replaceSnapshot(written)
		h.written = &revisionEntry{Number: present.Number, Snapshot: written}
	case !isRefusedByStore(err):
		return fmt.Errorf("keeping revision %d of release %s: %w", present.Number, s.release.id(), err)
	default:
		if past.noteRefusal(written.ID, digest); h.ends && !present.Snapshot.isWritten() {
			h.warn(notKept(present.Number, err))
		}
	}
	present.Digest = digest
	return nil
}

// retractSnapshot takes back what a slow driver has written for a revision that was dropped or deleted meanwhile.
func (h *historian) retractSnapshot(ctx context.Context) {
	now := *h.session.keeper
	if now.load(ctx) != nil {
		return
	}
	isListed := func(e revisionEntry) bool { return e.Number == h.written.Number }
	if now.record.Salt == h.session.keeper.record.Salt && slices.ContainsFunc(now.record.History.Revisions, isListed) {
		return
	}
	if _, err := now.archive().remove(ctx, []string{h.written.Snapshot.ID}); err != nil {
		h.session.tellWarning(h.state, snapshotsLeftOver(err))
	}
}

// removeDropped never fails the run. What is left stays listed, for the end of the next one.
func (h *historian) removeDropped(ctx context.Context) {
	past := &h.session.keeper.record.History
	var err error
	if past.Dropped, err = h.session.keeper.archive().remove(ctx, past.Dropped); err != nil && ctx.Err() == nil {
		h.warn(snapshotsLeftOver(err))
	}
}

func (h *historian) warn(why hooks.Diagnosis) {
	run := &h.session.keeper.record.Main
	if !slices.ContainsFunc(run.Warnings, func(old hooks.Diagnosis) bool { return old.Message == why.Message }) {
		run.Warnings = append(run.Warnings, why)
		h.session.tellWarning(h.state, why)
	}
}

// removeHistory deletes all snapshots, before the record that lists them goes. A refusal gives a warning, and no error.
func removeHistory(ctx context.Context, s *session, listed []string, sweeps bool) (*hooks.Diagnosis, error) {
	_, err := s.keeper.archive().remove(ctx, listed)
	if err == nil && (sweeps || len(listed) > 0 || s.release.History.Keep > 0) {
		err = s.keeper.archive().sweep(ctx, s.keeper)
	}
	switch {
	case err == nil:
		return nil, nil
	case !isRefusedByStore(err):
		return nil, fmt.Errorf("deleting the history of release %s: %w", s.release.id(), err)
	}
	why := snapshotsLeftOver(err)
	s.tellWarning(hooks.State{Operation: hooks.Delete}, why)
	return &why, nil
}

func notKept(number int, err error) hooks.Diagnosis {
	return hooks.Diagnosis{
		Reason:  hooks.ReasonNoRevision,
		Message: fmt.Sprintf("the manifests of revision %d are not kept, so no rollback can return to it: %v", number, err),
		Remedy:  "Allow getting, creating and deleting the history's Secrets, or keep no history.",
	}
}

func snapshotsLeftOver(err error) hooks.Diagnosis {
	return hooks.Diagnosis{
		Reason: hooks.ReasonLeftOver, Message: "the manifests of old revisions could not be deleted: " + err.Error(),
		Remedy: "Allow getting and deleting the history's Secrets.",
	}
}
