package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// Rollback syncs the release to the manifests of an earlier revision, with that
// revision's rollback hooks, and prunes what it lacks. to is its number, or zero
// for the last good one before the present. The rollback is a new revision.
//
// release gives the options, as for a sync; [Release] lists those that a rollback ignores.
// The same call resumes a rollback that was interrupted, and retries one that failed.
// Errors are as for [Engine.Sync], or [ErrNotFound] or [ErrNoRevision].
func (e *Engine) Rollback(ctx context.Context, release Release, to int) (Report, error) {
	return e.block(ctx, release, nextRollback(to))
}

// StepRollback is to [Engine.Rollback] what [Engine.StepSync] is to [Engine.Sync].
// If to is zero, it goes back once for each RequestID.
func (e *Engine) StepRollback(ctx context.Context, release Release, to int) (Report, time.Duration, error) {
	return e.step(ctx, release, nextRollback(to))
}

// PreviewRollback is to [Engine.Rollback] what [Engine.Preview] is to [Engine.Sync].
func (e *Engine) PreviewRollback(ctx context.Context, release Release, to int) (Preview, error) {
	s, err := e.openRecord(ctx, release, inspecting)
	if err == nil {
		err = turnBackTo(ctx, s, to)
	}
	if err != nil {
		return Preview{}, err
	}
	return previewSync(ctx, s)
}

func nextRollback(to int) assign {
	return func(ctx context.Context, s *session) (*assignment, error) {
		if err := turnBackTo(ctx, s, to); err != nil {
			return nil, err
		}
		return nextSync(ctx, s)
	}
}

// turnBackTo chooses the revision once for a call. Otherwise one that lost a race to the same rollback would go back twice.
func turnBackTo(ctx context.Context, s *session, to int) error {
	if !s.keeper.exists() {
		return s.keeper.notFound()
	}
	if s.rollback != nil {
		return nil
	}
	record := s.keeper.record
	target, err := record.History.chooseTarget(to, s.release.asksAgain(record.Main))
	if err != nil {
		return err
	}
	return turnBack(ctx, s, target)
}

// turnBack makes the session one that syncs the manifests of target.
func turnBack(ctx context.Context, s *session, target *rollbackTarget) error {
	content, err := s.keeper.archive().read(ctx, target.number, target.snapshot)
	if err != nil {
		return err
	}
	release := &s.release
	target.replaced = release.Objects
	release.Objects, release.Dialect = content.manifests(), cmp.Or(release.Dialect, content.Dialect)
	release.Funcs = funcsOfRevision(content.Funcs, release.Funcs)
	release.Operation, release.Prune, release.History.RollbackOnFailure = hooks.Rollback, true, false
	if target.isPresent && s.keeper.record.isSynced(target.name) {
		// A repair needs the hooks of an upgrade, which may fill in a re-created object.
		release.Operation = ""
	}
	release.AdoptFrom, release.Policy.Adopt = "", release.adoptsAny
	s.machine.Policy = release.Policy
	// A Revision would claim that these are the manifests that were last synced under that name.
	release.Revision = ""
	if err := s.readDesired(ctx); err != nil {
		return err
	}
	s.desired.revision, s.rollback = target.name, target
	return nil
}
