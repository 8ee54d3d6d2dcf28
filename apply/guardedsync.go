package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
)

var errHeldBack = errors.New("these manifests have failed, and the release is rolled back")

// guardedSync is one call of a sync with RollbackOnFailure. It drives the host's
// manifests unless the record has a [setback] for them, and then the last good revision.
type guardedSync struct {
	engine  *Engine
	release Release
	// forward is the session of the host's manifests. It is nil if the record could not be read.
	forward *session
}

func (e *Engine) guard(release Release) *guardedSync {
	release.Policy.FailFast = true
	return &guardedSync{engine: e, release: release}
}

func (g *guardedSync) runToEnd(ctx context.Context) (Report, error) {
	report, err := g.engine.block(ctx, g.release, g.nextForward)
	note := g.setbackAfter(report, err)
	if note == nil {
		return report, err
	}
	if report.Outcome == hooks.Failed {
		// Unlike the saved one, this report is not abridged.
		note.Failed = report
	}
	rollback, err := blankReport(&g.release), error(nil)
	if note.Refusal == nil {
		rollback, err = g.rollBack(ctx, note)
		err = g.saveRefusal(ctx, note, rollback, err)
	}
	if errors.Is(err, ErrSuperseded) {
		rollback.Outcome = hooks.Superseded
	}
	return note.report(rollback), note.causes(err)
}

// rollBack knows that the server has answered, so that a broken connection is retried and not taken for a wrong address.
func (g *guardedSync) rollBack(ctx context.Context, note *setback) (Report, error) {
	s, err := g.engine.open(forRollback(g.release), blocking)
	if err == nil {
		s.gateway.Follow(g.forward.gateway)
		err = s.keeper.load(ctx)
	}
	if err != nil {
		return blankReport(&g.release), err
	}
	return driveToEnd(ctx, s, nextAfter(note))
}

// preview shows the rollback, or the repair of the good revision, for as long as a sync would do that instead.
func (g *guardedSync) preview(ctx context.Context, s *session) (Preview, error) {
	g.forward = s
	if !g.isHeldBack() {
		return previewSync(ctx, s)
	}
	note := g.setback()
	s.release = forRollback(s.release)
	s.machine.Policy = s.release.Policy
	if err := turnBackAfter(ctx, s, note); err != nil {
		return Preview{}, err
	}
	preview, err := previewSync(ctx, s)
	preview.Warnings = append(preview.Warnings, hooks.Diagnosis{
		Reason:  hooks.ReasonSkipped,
		Message: fmt.Sprintf("these manifests have failed as revision %d, so the sync would keep to revision %d", note.From, note.To),
	})
	return preview, err
}

// step is called by [Engine.stepCached], which has already dealt with the cache.
func (g *guardedSync) step(ctx context.Context) (Report, time.Duration, error) {
	report, after, err := g.engine.stepOnce(ctx, g.release, g.nextForward)
	note := g.setbackAfter(report, err)
	switch {
	case note == nil && err == nil && report.UpToDate && g.setback() != nil:
		// The host has gone back to the good manifests. If it brings the bad ones again, that is a change.
		report.UpToDate = false
		return report, after, g.amend(ctx, g.setback(), func(r *record) { r.History.Setback = nil })
	case note == nil:
		return report, after, err
	case err == nil && note.To == 0:
		note.Failed = report
		return note.report(blankReport(&g.release)), after, nil
	case note.Refusal != nil:
		return note.report(blankReport(&g.release)), 0, nil
	case err == nil:
		return note.report(blankReport(&g.release)), soon, nil
	}
	rollback, after, err := g.engine.stepOnce(ctx, forRollback(g.release), nextAfter(note))
	if errors.Is(err, ErrSuperseded) {
		return blankReport(&g.release), soon, nil
	}
	err = g.saveRefusal(ctx, note, rollback, err)
	if report = note.report(rollback); err == nil && after == 0 && g.release.RequestID != note.RequestID {
		// A new request has been waiting for the rollback to end, and the next step serves it.
		report.Outcome, after = "", soon
	}
	return report, after, err
}

// nextForward is [nextSync] for manifests that are not held back.
func (g *guardedSync) nextForward(ctx context.Context, s *session) (*assignment, error) {
	g.forward = s
	if err := s.release.checkSync(); err != nil {
		return nil, err
	}
	if g.isHeldBack() {
		return nil, errHeldBack
	}
	return nextSync(ctx, s)
}

// setback returns the one in the record as the forward session has it, or nil.
func (g *guardedSync) setback() *setback { return g.forward.keeper.record.History.Setback }

// isHeldBack reports whether a setback forbids trying the host's manifests now.
func (g *guardedSync) isHeldBack() bool {
	note := g.setback()
	return note != nil && note.holdsBack(&g.forward.release, g.forward.keeper.record, g.identity())
}

// identity returns the [identityOf] the host's manifests. It does not look their
// kinds up, since the failed sync may have broken the cluster's discovery.
func (g *guardedSync) identity() string {
	manifests, err := readManifests(g.release.Objects, g.engine.opts.Concurrency)
	if err != nil {
		// They are not the ones that failed, and the sync will say what is wrong with them.
		return ""
	}
	return identityOf(&g.release, g.forward.keeper.record, manifests)
}

// setbackAfter returns the setback that explains how driving the host's manifests has ended, if one does.
func (g *guardedSync) setbackAfter(report Report, err error) *setback {
	if g.forward == nil {
		return nil
	}
	note := g.setback()
	switch {
	case note == nil || errors.Is(err, errHeldBack):
		return note
	case report.Outcome == hooks.Failed && report.Run == note.Failed.Run:
		return note
	case errors.Is(err, ErrSuperseded) && report.Run <= note.Failed.Run && note.Manifests == g.identity():
		// What took over is the rollback, which another driver of these manifests has begun.
		return note
	}
	return nil
}

// nextAfter drives the rollback that follows a setback, and keeps the good revision repaired after that.
func nextAfter(note *setback) assign {
	return func(ctx context.Context, s *session) (*assignment, error) {
		record := s.keeper.record
		if !note.isIn(record) {
			return nil, fmt.Errorf("%w: %s", ErrSuperseded, s.release.id())
		}
		if err := turnBackAfter(ctx, s, note); err != nil {
			return nil, err
		}
		s.release.RequestID = note.requestID(record, s.release.RequestID, s.mode == blocking)
		return nextSync(ctx, s)
	}
}

func turnBackAfter(ctx context.Context, s *session, note *setback) error {
	if s.rollback != nil {
		return nil
	}
	target, err := note.target(&s.release, s.keeper.record)
	if err != nil {
		return err
	}
	return turnBack(ctx, s, target)
}

// saveRefusal settles a rollback that cannot begin, so that a new request is
// free to try the host's manifests again. It returns any other error as it is.
func (g *guardedSync) saveRefusal(ctx context.Context, note *setback, rollback Report, err error) error {
	why := refusalOf(err)
	if why == nil || rollback.Run > 0 || ctx.Err() != nil || apierr.IsPassing(err) || note.hasBegun(g.forward.keeper.record) {
		return err
	}
	saveErr := g.amend(ctx, note, func(r *record) {
		if !note.hasBegun(r) {
			r.History.Setback.Refusal = why
		}
	})
	if saveErr != nil {
		return errors.Join(err, saveErr)
	}
	note.Refusal = why
	return nil
}

// amend changes the newest record, if it still has the setback.
func (g *guardedSync) amend(ctx context.Context, note *setback, change func(*record)) error {
	keeper := g.forward.keeper
	return untilFresh(func() error {
		if err := keeper.load(ctx); err != nil || !note.isIn(keeper.record) {
			return err
		}
		change(keeper.record)
		return keeper.save(ctx)
	})
}
