package hooks

import (
	"context"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/object"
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
//
// Time that the machine spends asleep, or by which its clock is set, counts toward no deadline.
func (m Machine) Run(ctx context.Context, plan *Plan, state State, save func(context.Context, State) error) (State, error) {
	if err := m.check(); err != nil {
		return state, err
	}
	return m.withDefaults().run(ctx, plan, state, save)
}

// Await waits until the objects that the manifests name may pass a health gate,
// and never writes. It needs only the Getter. The state that it returns says how
// the wait ended, and is not one to save or to step from.
func (m Machine) Await(ctx context.Context, manifests []*unstructured.Unstructured) (State, error) {
	m, err := m.withoutWriters()
	if err != nil {
		return State{}, err
	}
	gate := &stage{phase: PhaseMain, action: ActionAwait}
	plan := &Plan{operation: Upgrade, digest: "await", stages: []*stage{gate}, successEnd: 1}
	state := State{
		Version: stateVersion, Run: 1, Operation: plan.operation, StartedAt: metav1.NewMicroTime(asSaved(m.Clock.Now())),
		Cursor: cursor{Series: "await", Plan: plan.digest},
	}
	for i, manifest := range manifests {
		t, err := identify(manifest, i)
		if err != nil {
			return State{}, err
		}
		if plan.noteContent(t); object.Lists(t.obj, object.WaitAnnotation, "false") {
			continue
		}
		state.Cursor.Unready = append(state.Cursor.Unready, written{Task: len(gate.tasks)})
		gate.tasks = append(gate.tasks, t)
	}
	return m.run(ctx, plan, state, nil)
}

func (m Machine) run(ctx context.Context, plan *Plan, state State, save func(context.Context, State) error) (State, error) {
	m.Clock = clock.Steady(m.Clock)
	if m.BeforeFuncCall == nil {
		m.BeforeFuncCall = m.BeforeWait
	}
	polls := paceOf(m.PollInterval)
	ctx, cancel := context.WithCancel(ctx)
	watching := newWatches(m)
	defer watching.stopped.Wait()
	defer cancel()

	known := newMemory(state, m.Clock.Now())
	var lastPoll time.Time
	for {
		if now := m.Clock.Now(); known.watched == nil || now.Sub(lastPoll) >= polls.usual {
			known.watched, lastPoll = nil, now
		}
		watching.forgetChanges()
		taken, err := m.step(ctx, plan, state, known)
		if err != nil {
			return state, err
		}
		changed, wake := !reflect.DeepEqual(state, taken.state), taken.wake
		if changed && save != nil {
			if err := save(ctx, *taken.state.DeepCopy()); err != nil {
				return state, fmt.Errorf("saving the state: %w", err)
			}
		}
		state, known.watched = taken.state, nil
		if wake.pollAfter == 0 {
			return state, nil
		}
		if wake.pollAfter == atOnce && changed {
			continue
		}
		known = &memory{}
		if m.BeforeWait != nil {
			if err := m.BeforeWait(ctx); err != nil {
				return state, err
			}
		}
		delay := wake.pollAfter
		if watching.cover(ctx, wake.awaited) {
			delay = wake.watchAfter
		}
		if changed && save != nil && len(wake.awaited) > 1 {
			pause := min(delay, saveInterval)
			watching.wait(ctx, m.Clock.After(pause), nil)
			delay -= pause
		}
		// Polling goes on however many events come, since some may be lost. And while
		// the plan waits to take over, BeforeWait may have the operation's deadline to keep.
		if isQueued := m.Timeouts.Operation > 0 && taken.isSuperseded(); !wake.isPaced || taken.betweenPolls || isQueued {
			delay = min(delay, polls.usual-m.Clock.Now().Sub(lastPoll))
		}
		woken, err := m.sleep(ctx, watching, delay, wake.awaited)
		if err != nil {
			return state, err
		} else if woken {
			known.watched = watching
		}
	}
}

// sleep reports whether a change to one of awaited has ended it. A function may
// ask for a long delay, during which the host still gets its turns to stop the call.
func (m Machine) sleep(ctx context.Context, watching *watches, delay time.Duration, awaited []Ref) (woken bool, _ error) {
	for ; m.BeforeWait != nil && delay > longestPoll; delay -= longestPoll {
		if woken = watching.wait(ctx, m.Clock.After(longestPoll), awaited); woken || ctx.Err() != nil {
			return woken, nil
		}
		if err := m.BeforeWait(ctx); err != nil {
			return false, err
		}
	}
	return watching.wait(ctx, m.Clock.After(max(delay, atOnce)), awaited), nil
}

// Recover decides whether a failed run is to be retried under recovery. It only reads. If a
// retry is due, it returns a state that asks for it: pass that to [Machine.Step]. Otherwise it
// returns how long to wait before asking again, which is zero if no retry will ever be due.
func (m Machine) Recover(ctx context.Context, state State, recovery Recovery) (State, time.Duration, error) {
	m, err := m.withoutWriters()
	if err != nil || !state.Done() || state.Outcome != Failed || state.Failure == nil {
		return state, 0, err
	}
	d := newDriver(m, &Plan{}, state, &memory{})
	var after time.Duration
	said := d.caller.perform(ctx, waitsOnly(func(r *reader) (res result) {
		state.Cursor.Request, after, res = recoveryTask{&d.run.situation, recovery, d.run.pace}.decide(r)
		return res
	}), HookState{})
	if !said.finished() {
		return state, 0, &said.why
	}
	return state, after, nil
}

// Retract deletes an object that a step created, when that step's state could not be saved
// because another driver had moved on, so that no saved state knows of the object. from is
// the state that the step was given, and created is its [EventCreated] for the object.
//
// The object is deleted only if it is still as that step left it. One that holds data, or
// that a prune would spare, is left in place and returned.
func (m Machine) Retract(ctx context.Context, from State, created Event) (spared *unstructured.Unstructured, err error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	from.Run, m.Policy = created.Run, Policy{}
	d := newDriver(m.withDefaults(), &Plan{}, from, &memory{})
	switch said := d.caller.perform(ctx, retractTask{&d.run.situation, created}.decide, HookState{}); {
	case spares(said.result):
		return said.object, nil
	case said.finished() || said.deleting:
		return nil, nil
	default:
		return nil, &said.why
	}
}

// Unblock helps a host whose save of state failed with refusal, because the API server cannot
// reach an admission webhook. If that webhook's configuration belongs to Owner, and plan would
// prune or loosen it, Unblock does that now and reports true: try the save again. A step does
// the same when its own writes are refused.
func (m Machine) Unblock(ctx context.Context, plan *Plan, state State, refusal error) bool {
	if m.check() != nil || !plan.isRunnable() {
		return false
	}
	d := newDriver(m.withDefaults(), plan.sameAs(state), state, &memory{})
	defer d.deliverEvents(ctx)
	return d.unblock(ctx, refusal)
}
