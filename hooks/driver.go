package hooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// driver takes one step. It makes the calls that decisions ask for, reads the
// clock and delivers the events. It decides nothing itself.
type driver struct {
	machine  Machine
	gateway  *cluster.Gateway
	known    *memory
	ahead    *readAhead
	prefetch prefetcher
	run      *progress
	// halted is the error with which the host has stopped the step before a function was called.
	halted error
	// function is the one that this step has taken further, if any.
	function *HookState
	// exceededReadOnly says that a step which may only read has needed another call.
	exceededReadOnly atomic.Bool
	hasWritten       atomic.Bool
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
	prefetch := prefetcher{ahead: newReadAhead(m, plan, gateway), run: &run.situation, known: known}
	if !m.ReadOnly {
		prefetch.hostReads = m.LastSeen
	}
	return &driver{machine: m, gateway: gateway, known: known, ahead: prefetch.ahead, prefetch: prefetch, run: run}
}

func (d *driver) step(ctx context.Context) {
	if d.run.mayWork(newRunIDs) {
		if d.work(ctx); d.run.overdue {
			d.run.endLastLook()
		}
		d.unblockWaits(ctx)
		d.run.backOff(d.gateway.Outage())
	}
	d.run.endStep()
	d.deliverEvents(ctx)
}

func newRunIDs() runIDs {
	text := strings.ToLower(rand.Text())
	return runIDs{series: text[:12], nonce: text[12:20], salt: rand.Text()}
}

// perform evaluates a decision, and makes each call that it asks for, until it
// needs no more. If it lost a race with another writer, it starts over from new reads.
func (d *driver) perform(ctx context.Context, decide decision, hook HookState) outcome {
	const mostAttempts = 5
	total := outcome{hook: hook, restored: map[int]types.UID{}}
	for range mostAttempts {
		answers := map[question]answer{}
		said := evaluate(decide, total.hook, answers)
		for ; said.next.verb != ""; said = evaluate(decide, total.hook, answers) {
			calls := append([]call{said.next}, said.alongside...)
			got := make([]answer, len(calls))
			parallel.Each(len(calls), d.machine.Concurrency, func(i int) { got[i] = d.call(ctx, calls[i]) })
			for i, c := range calls {
				answers[c.question] = got[i]
			}
		}
		total.result, total.hook, total.events = said.result, said.hook, append(total.events, said.events...)
		if maps.Copy(total.restored, said.restored); said.kind != raced {
			return total
		}
	}
	total.kind = retrying
	return total
}

// performEach carries out the decisions of ordinary objects side by side, and publishes their events in order.
func (d *driver) performEach(ctx context.Context, count int, decisionOf func(i int) decision) []result {
	d.deliverEvents(ctx)
	results, events := make([]result, count), make([][]Event, count)
	parallel.Each(count, d.machine.Concurrency, func(i int) {
		said := d.perform(ctx, decisionOf(i), HookState{})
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
	return d.run.takeHook(h, d.perform(ctx, decide, *h))
}

func (d *driver) call(ctx context.Context, c call) (got answer) {
	if d.machine.ReadOnly && !c.readOnly() {
		d.exceededReadOnly.Store(true)
		return answer{err: ErrReadOnly}
	}
	if !c.readOnly() && c.verb != verbPrepare {
		d.hasWritten.Store(true)
	}
	if c.verb == verbRemove || c.verb == verbOrphan {
		d.known.doubtHost()
		d.ahead.outdated.Store(true)
	}
	g := d.gateway
	switch c.verb {
	case verbPeek:
		if got.object = d.known.latest(c.ref); got.object != nil && (c.uid == "" || got.object.GetUID() == c.uid) {
			return got
		}
		got.object, got.err = d.ahead.get(ctx, c.ref)
	case verbGet:
		got.object, got.err = d.ahead.get(ctx, c.ref)
	case verbLookUp:
		got.object, got.err = g.LookUp(ctx, c.ref)
	case verbConfirm:
		got.object, got.err = g.Confirm(ctx, c.ref, c.uid)
	case verbList:
		got.objects, got.err = g.List(ctx, c.list)
	case verbListOnce:
		got.objects, got.err = g.ListOnce(ctx, c.list)
	case verbLogs:
		if got.logs, got.err = g.Logs(ctx, c.ref, c.container); got.err != nil {
			d.machine.Logger.DebugContext(ctx, "cannot read a pod's logs", "pod", c.ref.String(), "error", got.err)
		}
	case verbCheckRemoval:
		got.removal, got.err = cluster.CheckRemoval(ctx, g, c.live, d.run.rules)
	case verbPrepare:
		if prepare := d.machine.Prepare; prepare != nil {
			got.write, got.err = prepare(ctx, c.object, c.live)
		}
		got.write.Object, got.write.Live = cmp.Or(got.write.Object, c.object), cmp.Or(got.write.Live, c.live)
		got.err = g.Sort(got.err)
	case verbCreate:
		got.object, got.err = g.Create(ctx, c.object)
		d.known.noteCreated(c.ref, got.object)
	case verbApply:
		got.object, got.err = g.Apply(ctx, c.object, c.live, !d.machine.Policy.FailOnConflict)
	case verbPatch, verbFence:
		got.object, got.err = g.Patch(ctx, c.ref, c.uid, c.patch)
	case verbRemove:
		got.removal, got.err = cluster.Remove(ctx, g, c.ref, c.live, d.run.rules)
	case verbOrphan:
		got.removal, got.err = cluster.Orphan(ctx, g, c.ref, c.live)
	case verbDryRun:
		got.object, got.err = g.DryRun(ctx, c.object)
	case verbInvoke:
		got.reply, got.err = d.invoke(ctx, c.invocation)
	default:
		got.err = fmt.Errorf("the driver cannot %s", c.verb)
	}
	return got
}

func (d *driver) deliverEvents(ctx context.Context) {
	m := d.machine
	for _, event := range d.run.events {
		// Calls that the context cut short give false warnings and failures.
		if ctx.Err() != nil && event.Diagnosis != nil || d.exceededReadOnly.Load() {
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
