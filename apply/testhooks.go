package apply

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// Test runs the test hooks of the manifests that were last synced, and stops at
// the first failure. Errors are as for [Engine.Sync].
func (e *Engine) Test(ctx context.Context, release Release) (Report, error) {
	return e.block(ctx, release, (*session).nextTest)
}

// StepTest is to [Engine.Test] what [Engine.StepSync] is to [Engine.Sync]. The
// tests run once for each revision and RequestID.
func (e *Engine) StepTest(ctx context.Context, release Release) (Report, time.Duration, error) {
	return e.step(ctx, release, (*session).nextTest)
}

func (s *session) nextTest() (*job, error) {
	r := s.record
	if !s.exists() {
		return nil, s.notFound()
	}
	if r.Main.State.Operation == hooks.Delete {
		return nil, &hooks.Diagnosis{Reason: hooks.ReasonTerminating, Message: fmt.Sprintf("release %s is being deleted", s.release.id()), Remedy: "Sync it again first."}
	}
	plan, err := hooks.NewPlan(r.savedManifests(), hooks.Test, hooks.PlanOptions{
		Revision: r.Revision, Dialect: cmp.Or(s.release.Dialect, r.Dialect), SkipHooks: s.release.SkipHooks,
	})
	if err != nil {
		return nil, err
	}
	j := &job{run: &r.Test, state: r.Test.State}
	if s.join(j, plan) || j.state.Follows(plan) && s.isSettled(r.Test) {
		return j, nil
	}
	j.plan, j.state = plan, j.state.Restart()
	j.begin = func(state hooks.State) error {
		r.listHooks(state, r.savedManifests(), r.Main.State.Run)
		return nil
	}
	return j, nil
}
