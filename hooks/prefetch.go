package hooks

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// prefetcher chooses what a step reads ahead, for each kind of stage.
type prefetcher struct {
	ahead *readAhead
	run   *situation
	known *memory
	// hostReads is [Machine].LastSeen, or nil if that may not be used.
	hostReads func(Ref) (live *unstructured.Unstructured, seen bool)
}

// upcoming returns the tasks of a stage from next on, up to as many as one batch can hold.
func upcoming(st *stage, next int) []*task {
	return st.tasks[next:min(next+largestBatch, len(st.tasks))]
}

func tasksAt(st *stage, indexes []int) []*task {
	tasks := make([]*task, len(indexes))
	for i, index := range indexes {
		tasks[i] = st.tasks[index]
	}
	return tasks
}

func (p prefetcher) lastSeen(ref Ref) (live *unstructured.Unstructured, seen bool) {
	if p.hostReads == nil {
		return nil, false
	}
	return p.hostReads(ref)
}

// trustsHost reports whether the host has reads, and they are recent enough to stand in for the step's own.
func (p prefetcher) trustsHost() bool { return p.hostReads != nil && p.known.trustsHost(p.run.now) }

// objects reads ordinary objects that are about to be applied, unless what the host has seen will do.
func (p prefetcher) objects(ctx context.Context, tasks []*task) {
	p.ahead.dropOutdated()
	var refs []Ref
	trusted := p.trustsHost()
	for _, t := range tasks {
		switch live, seen := p.lastSeen(t.ref); {
		case seen && live == nil:
		case seen && trusted:
			p.ahead.offer(t.ref, live)
		default:
			refs = append(refs, t.ref)
		}
	}
	p.ahead.fetch(ctx, refs, p.run.plan.operation != Install || p.hostReads != nil)
}

func (p prefetcher) unready(ctx context.Context, entries []written) {
	var refs []Ref
	for _, entry := range entries {
		if t := p.run.plan.taskOf(entry); !t.isOutside() && p.known.watched.latest(t.ref) == nil {
			refs = append(refs, t.ref)
		}
	}
	p.ahead.fetch(ctx, refs, true)
}

func (p prefetcher) prunes(ctx context.Context, tasks []*task) {
	var refs []Ref
	for _, t := range tasks {
		// A Namespace or CRD changes as its content goes.
		if t.after == nil && !t.isFoundation() {
			refs = append(refs, t.ref)
		}
	}
	p.beforeDeletes(ctx, refs, func() { p.ahead.fetch(ctx, refs, true) })
}

// beforeDeletes makes the reads of objects that are about to be deleted, and beside them
// the lists which tell whether a delete in the first one's namespace would take data along.
func (p prefetcher) beforeDeletes(ctx context.Context, doomed []Ref, read func()) {
	parallel.All(p.ahead.bulk.Concurrency, read, func() {
		if len(doomed) > 1 && !p.run.rules.DeleteProtected {
			cluster.PrepareRemovals(ctx, p.ahead.bulk.Gateway, doomed[0].Namespace, p.ahead.bulk.Concurrency)
		}
	})
}

// supportingHooks reads the hooks that are about to be written. It reads none in a step that
// follows a wait, since the hooks go one by one and the first may still be waiting.
func (p prefetcher) supportingHooks(ctx context.Context, unbegun []*task) {
	var refs, replaced []Ref
	for _, t := range unbegun[:min(len(unbegun), largestBatch)] {
		h := &p.run.state.Hooks[t.record]
		if refs = append(refs, h.Object); p.run.expectsLeftover(h) {
			replaced = append(replaced, h.Object)
		}
	}
	if len(p.run.formerWaits) == 0 {
		p.beforeDeletes(ctx, replaced, func() { p.ahead.fetch(ctx, refs, false) })
	}
}

// leftovers reads the hooks that a cleanup is about to delete.
func (p prefetcher) leftovers(ctx context.Context, group string, outcome Outcome) {
	state := &p.run.state
	if len(p.run.formerWaits) > 0 || slices.ContainsFunc(state.Hooks, func(h HookState) bool { return h.Cursor.Unfinished }) {
		return
	}
	var refs []Ref
	for i := range state.Hooks {
		if h := &state.Hooks[i]; (group == "" || h.group() == group) && choreFor(h, outcome, state.Cursor.Abort) == deleteChore {
			refs = append(refs, h.Object)
		}
	}
	p.beforeDeletes(ctx, refs, func() { p.ahead.fetch(ctx, refs, outcome == Succeeded) })
}
