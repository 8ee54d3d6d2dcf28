package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// Test runs the test hooks of the manifests that were last synced, and stops at
// the first failure. Errors are as for [Engine.Sync].
func (e *Engine) Test(ctx context.Context, release Release) (Report, error) {
	return e.block(ctx, release, nextTest)
}

// StepTest is to [Engine.Test] what [Engine.StepSync] is to [Engine.Sync]. The
// tests run once for each revision and RequestID.
func (e *Engine) StepTest(ctx context.Context, release Release) (Report, time.Duration, error) {
	return e.step(ctx, release, nextTest)
}

func nextTest(ctx context.Context, s *session) (*assignment, error) {
	r := s.keeper.record
	if !s.keeper.exists() {
		return nil, s.keeper.notFound()
	}
	if r.Main.State.Operation == hooks.Delete {
		return nil, &hooks.Diagnosis{Reason: hooks.ReasonTerminating, Message: fmt.Sprintf("release %s is being deleted", s.release.id()), Remedy: "Sync it again first."}
	}
	opts, err := s.reader.optionsFromRecord(ctx, s.intent(), hooks.Test)
	if err != nil {
		return nil, err
	}
	plan, err := hooks.NewPlan(r.savedManifests(), hooks.Test, opts)
	if err != nil {
		return nil, err
	}
	a := &assignment{run: &r.Test, state: r.Test.State}
	if a.join(plan, &s.release) || a.state.Follows(plan) && s.release.isAnsweredBy(r.Test) {
		return a, nil
	}
	a.plan, a.state = plan, a.state.Restart()
	a.begin = func(state hooks.State) { r.listHooks(state, r.savedManifests(), r.Main.State.Run) }
	return a, nil
}
