package hooks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// caller makes the calls that the decisions of one step ask for. It has no access
// to the run's state, so the decisions of a batch may use it side by side.
type caller struct {
	machine Machine
	rules   ownership.Rules
	gateway *cluster.Gateway
	known   *memory
	ahead   *readAhead
	// halted is the error with which the host has stopped the step before a function was called.
	halted error
	// exceededReadOnly says that a step which may only read has needed another call.
	exceededReadOnly atomic.Bool
	hasWritten       atomic.Bool
}

// perform evaluates a decision, and makes each call that it asks for, until it
// needs no more. If it lost a race with another writer, it starts over from new reads.
func (c *caller) perform(ctx context.Context, decide decision, hook HookState) outcome {
	const mostAttempts = 5
	total := outcome{hook: hook, restored: map[int]types.UID{}}
	for range mostAttempts {
		answers := map[question]answer{}
		said := evaluate(decide, total.hook, answers)
		for ; len(said.next) > 0; said = evaluate(decide, total.hook, answers) {
			calls := said.next
			got := make([]answer, len(calls))
			parallel.Each(len(calls), c.machine.Concurrency, func(i int) { got[i] = c.call(ctx, calls[i]) })
			for i, made := range calls {
				answers[made.question] = got[i]
			}
		}
		total.result, total.hook, total.events = said.result, said.hook, append(total.events, said.events...)
		maps.Copy(total.restored, said.restored)
		if said.kind != raced {
			return total
		}
	}
	total.kind = retrying
	return total
}

func (c *caller) call(ctx context.Context, asked call) (got answer) {
	if c.machine.ReadOnly && !asked.readOnly() {
		c.exceededReadOnly.Store(true)
		return answer{err: ErrReadOnly}
	}
	if !asked.readOnly() && asked.verb != verbPrepare {
		c.hasWritten.Store(true)
	}
	if asked.verb == verbRemove || asked.verb == verbOrphan {
		c.known.doubtHost()
		c.ahead.outdated.Store(true)
	}
	g := c.gateway
	switch asked.verb {
	case verbPeek:
		if got.object = c.known.latest(asked.ref); got.object != nil && (asked.uid == "" || got.object.GetUID() == asked.uid) {
			return got
		}
		got.object, got.err = c.ahead.get(ctx, asked.ref)
	case verbGet:
		got.object, got.err = c.ahead.get(ctx, asked.ref)
	case verbLookUp:
		got.object, got.err = g.LookUp(ctx, asked.ref)
	case verbConfirm:
		got.object, got.err = g.Confirm(ctx, asked.ref, asked.uid)
	case verbList:
		got.objects, got.err = g.List(ctx, asked.list)
	case verbListOnce:
		got.objects, got.err = g.ListOnce(ctx, asked.list)
	case verbLogs:
		if got.logs, got.err = g.Logs(ctx, asked.ref, asked.container); got.err != nil {
			c.machine.Logger.DebugContext(ctx, "cannot read a pod's logs", "pod", asked.ref.String(), "error", got.err)
		}
	case verbCheckRemoval:
		got.removal, got.err = cluster.CheckRemoval(ctx, g, asked.live, c.rules)
	case verbPrepare:
		if prepare := c.machine.Prepare; prepare != nil {
			got.write, got.err = prepare(ctx, asked.object, asked.live)
		}
		got.write.Object, got.write.Live = cmp.Or(got.write.Object, asked.object), cmp.Or(got.write.Live, asked.live)
		got.err = g.Sort(got.err)
	case verbCreate:
		got.object, got.err = g.Create(ctx, asked.object)
		c.known.noteCreated(asked.ref, got.object)
	case verbApply:
		got.object, got.err = g.Apply(ctx, asked.object, asked.live, !c.machine.Policy.FailOnConflict)
	case verbPatch, verbFence:
		got.object, got.err = g.Patch(ctx, asked.ref, asked.uid, asked.patch)
	case verbRemove:
		got.removal, got.err = cluster.Remove(ctx, g, asked.ref, asked.live, c.rules)
	case verbOrphan:
		got.removal, got.err = cluster.Orphan(ctx, g, asked.ref, asked.live)
	case verbDryRun:
		got.object, got.err = g.DryRun(ctx, asked.object)
	case verbInvoke:
		got.reply, got.err = c.invoke(ctx, asked.invocation)
	default:
		got.err = fmt.Errorf("the driver cannot %s", asked.verb)
	}
	return got
}
