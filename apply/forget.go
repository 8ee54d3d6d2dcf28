package apply

import (
	"context"
	"errors"
)

// Forget deletes the release's record, even a damaged one, and its history. It leaves the
// objects as they are. A release of the same name takes them up again; any
// other must adopt them. It never waits for a run: one that is under way
// stops at its next save, and leaves what it has created.
func (e *Engine) Forget(ctx context.Context, release Release) error {
	s, err := e.open(release, stepping)
	if err != nil {
		return err
	}
	return untilFresh(func() error {
		stored, err := s.keeper.fetch(ctx)
		if s.keeper.version = stored.Version; err != nil || !s.keeper.exists() {
			return err
		}
		var listed []string
		record, damage := decodeRecord(stored.Data, release.id())
		if damage == nil {
			listed = record.History.snapshotIDs()
		}
		if _, err := removeHistory(ctx, s, listed, damage != nil); err != nil {
			return err
		}
		return s.keeper.delete(ctx)
	})
}

// Cancel asks the release's run, and its test run, to end without waiting for
// hooks; see [hooks.State.Cancel]. It never waits: the call that drives the run,
// or else the next one, winds it down. It gives [ErrNotFound] if there is no release.
func (e *Engine) Cancel(ctx context.Context, release Release) error {
	return untilFresh(func() error {
		s, err := e.openExisting(ctx, release, stepping)
		if err != nil {
			return err
		}
		r := s.keeper.record
		if r.Main.State.Outcome != "" && (r.Test.State.Run == 0 || r.Test.State.Outcome != "") {
			return nil
		}
		r.Main.State, r.Test.State = r.Main.State.Cancel(), r.Test.State.Cancel()
		return s.keeper.save(ctx)
	})
}

// untilFresh repeats a change to the record that lost a race, a few times.
func untilFresh(change func() error) (err error) {
	for range 10 {
		if err = change(); !errors.Is(err, errStale) {
			break
		}
	}
	return err
}
