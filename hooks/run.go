package hooks

import (
	"context"
	"fmt"
	"reflect"
	"time"
)

// After a save that only updated a wait, events are left to gather for this long.
const saveInterval = 100 * time.Millisecond

// Run steps until the run has ended, and returns the last state that was
// saved. As with [Machine.Step], a failure is an outcome in that state.
//
// save is called with each state that differs from the one before, and must
// compare and swap. If it fails, Run stops and returns its error. A nil save
// keeps the state in memory only, which gives up resuming after a crash.
//
// When ctx ends, Run returns its error and leaves a run that can be resumed.
// To end the run instead, call Run again with [State.Cancel].
func (m Machine) Run(ctx context.Context, plan *Plan, state State, save func(context.Context, State) error) (State, error) {
	m = m.withDefaults()
	ctx, cancel := context.WithCancel(ctx)
	watching := newWatches(ctx, m)
	defer watching.stopped.Wait()
	defer cancel()

	var seen *watches
	var lastRead time.Time
	for {
		if now := m.Clock.Now(); seen == nil || now.Sub(lastRead) >= m.PollInterval {
			seen, lastRead = nil, now
		}
		watching.forgetChanges()
		s, err := m.step(ctx, plan, state, seen)
		if err != nil {
			return state, err
		}
		changed := !reflect.DeepEqual(state, s.state)
		if changed && save != nil {
			if err := save(ctx, *s.state.DeepCopy()); err != nil {
				return state, fmt.Errorf("saving the state: %w", err)
			}
		}
		state, seen = s.state, nil
		if s.pollAfter == 0 {
			return state, nil
		}
		if s.pollAfter == atOnce && changed {
			continue
		}
		delay := s.pollAfter
		if watching.cover(s.awaited) {
			delay = s.watchAfter
		}
		if changed && save != nil && len(s.awaited) > 1 {
			pause := min(delay, saveInterval)
			watching.wait(m.Clock.After(pause), nil)
			delay -= pause
		}
		// Polling goes on however many events come, since some may be lost.
		delay = min(delay, m.PollInterval-m.Clock.Now().Sub(lastRead))
		if watching.wait(m.Clock.After(max(delay, atOnce)), s.awaited) {
			seen = watching
		}
	}
}
