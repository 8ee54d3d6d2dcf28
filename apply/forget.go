package apply

import (
	"context"
	"errors"
)

// Forget deletes the release's record, even a damaged one, and leaves its
// objects as they are. A release of the same name takes them up again; any
// other must adopt them. It never waits for a run.
func (e *Engine) Forget(ctx context.Context, release Release) error {
	s, err := e.open(ctx, release, mode{})
	if err != nil {
		return err
	}
	return untilFresh(func() error {
		stored, err := s.fetch()
		if s.version = stored.Version; err != nil || !s.exists() {
			return err
		}
		return s.deleteRecord()
	})
}

// Cancel asks the release's run, and its test run, to end without waiting for
// hooks; see [hooks.State.Cancel]. It never waits: the call that drives the run,
// or else the next one, winds it down.
func (e *Engine) Cancel(ctx context.Context, release Release) error {
	return untilFresh(func() error {
		s, err := e.openRecord(ctx, release, mode{})
		if err != nil {
			return err
		}
		if !s.exists() {
			return s.notFound()
		}
		r := s.record
		if r.Main.State.Outcome != "" && (r.Test.State.Run == 0 || r.Test.State.Outcome != "") {
			return nil
		}
		r.Main.State, r.Test.State = r.Main.State.Cancel(), r.Test.State.Cancel()
		data, err := r.encode()
		if err != nil {
			return err
		}
		return s.save(data)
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
