package hooks

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// driver takes one step. It picks the tasks that are due, has its [caller] carry out their
// decisions, and hands the results to [progress]. It also reads the clock and delivers the events.
type driver struct {
	machine  Machine
	caller   *caller
	prefetch prefetcher
	run      *progress
	// function is the one that this step has taken further, if any.
	function *HookState
}

func newDriver(m Machine, plan *Plan, state State, known *memory) *driver {
	policy := m.Policy
	run := &progress{
		situation: situation{
			plan: plan, state: *state.DeepCopy(), now: asSaved(m.Clock.Now()),
			rules: ownership.Rules{
				Owner: m.Owner, Adopt: policy.Adopt, DeleteProtected: policy.DeleteProtected, DeleteConfirmed: policy.DeleteConfirmed,
			},
			recreateImmutable: policy.RecreateImmutable, timeouts: m.Timeouts, health: m.Health.WithCRDs(plan.crds...),
			formerWaits: state.Waits, betweenPolls: known.watched != nil, failFast: policy.FailFast,
			fieldManager: m.FieldManager, dropOwnerRef: m.DropOwnerRef,
		},
		backoff: cluster.Backoff(m.Retry), pace: paceOf(m.PollInterval),
		secrets: sync.OnceValue(func() redact.Values { return redact.From(plan.secrets...) }),
	}
	outage := cluster.Outage{Ongoing: state.Cursor.Outage, Ended: state.Cursor.Reconnected.Time}
	gateway := connect(m, outage)
	ahead := newReadAhead(m, plan, gateway)
	prefetch := prefetcher{ahead: ahead, run: &run.situation, known: known}
	if !m.ReadOnly {
		prefetch.hostReads = m.LastSeen
	}
	calls := &caller{machine: m, rules: run.rules, gateway: gateway, known: known, ahead: ahead}
	return &driver{machine: m, caller: calls, prefetch: prefetch, run: run}
}

func (d *driver) step(ctx context.Context) {
	if d.run.mayWork(newRunIDs) {
		d.work(ctx)
		if d.run.overdue {
			d.run.endLastLook()
		}
		d.unblockWaits(ctx)
		d.run.backOff(d.caller.gateway.Outage())
	}
	d.run.endStep()
	d.deliverEvents(ctx)
}

func newRunIDs() runIDs {
	text := strings.ToLower(rand.Text())
	return runIDs{series: text[:12], nonce: text[12:20], salt: rand.Text()}
}

// performEach carries out the decisions of ordinary objects side by side, and publishes their events in order.
func (d *driver) performEach(ctx context.Context, count int, decisionOf func(i int) decision) []result {
	d.deliverEvents(ctx)
	results, events := make([]result, count), make([][]Event, count)
	parallel.Each(count, d.machine.Concurrency, func(i int) {
		said := d.caller.perform(ctx, decisionOf(i), HookState{})
		results[i], events[i] = said.result, said.events
	})
	for i, r := range results {
		for _, event := range events[i] {
			d.run.publish(event)
		}
		d.run.wake.progressed = d.run.wake.progressed || r.finished()
	}
	d.run.now = asSaved(d.machine.Clock.Now())
	return results
}

// performFor carries out a decision about one hook.
func (d *driver) performFor(ctx context.Context, h *HookState, decide decision) result {
	d.deliverEvents(ctx)
	return d.run.takeHook(h, d.caller.perform(ctx, decide, *h))
}

// takeTurn reports whether h is the one function that this step deals with. After a long call
// the step's state may be out of date, and a success should be saved before the next call can crash.
func (d *driver) takeTurn(h *HookState) bool {
	if d.function == nil {
		d.function = h
	} else if d.function.ended() {
		d.run.wake.in(atOnce)
	}
	return d.function == h
}

func (d *driver) deliverEvents(ctx context.Context) {
	m := d.machine
	for _, event := range d.run.events {
		// Calls that the context cut short give false warnings and failures.
		if ctx.Err() != nil && event.Diagnosis != nil || d.caller.exceededReadOnly.Load() {
			continue
		}
		if level := logLevelOf(event.Type); m.Logger.Enabled(ctx, level) {
			m.Logger.Log(ctx, level, event.String(), "owner", m.Owner.String(), "run", event.Run)
		}
		if m.OnEvent != nil {
			m.OnEvent(event)
		}
	}
	d.run.events = nil
}

func logLevelOf(event EventType) slog.Level {
	switch event {
	case EventWarning:
		return slog.LevelWarn
	case EventRunStarted, EventRunEnded, EventWaiting, EventHookStarted, EventHookSucceeded, EventHookFailed:
		return slog.LevelInfo
	}
	return slog.LevelDebug
}
