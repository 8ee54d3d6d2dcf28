package hooks

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// readAhead holds the reads that a step has made for many tasks at once, before their turns.
// Each answers one question. A task that asks again, after a conflict, gets a new read.
type readAhead struct {
	bulk cluster.Bulk

	mu sync.Mutex
	// readings holds nil for one that has been used.
	readings map[Ref]*cluster.Reading
}

func newReadAhead(m Machine, plan *Plan, gateway *cluster.Gateway) *readAhead {
	a := &readAhead{bulk: cluster.Bulk{Gateway: gateway, Concurrency: m.Concurrency}, readings: map[Ref]*cluster.Reading{}}
	if m.ReadOnly {
		// The Getter may be a cache, which answers single reads for nothing.
		return a
	}
	totals := sync.OnceValue(func() map[cluster.ListOptions]int { return countSiblings(plan, m.Owner.Name) })
	a.bulk.Release, a.bulk.Total = m.Owner.Name, func(opts cluster.ListOptions) int { return totals()[opts] }
	return a
}

func countSiblings(plan *Plan, release string) map[cluster.ListOptions]int {
	counts := map[cluster.ListOptions]int{}
	for _, st := range plan.stages {
		if st.action == ActionApply || st.action == ActionPrune {
			for _, t := range st.tasks {
				counts[cluster.Siblings(t.ref, release)]++
			}
		}
	}
	return counts
}

// fetch reads those of refs that the step has not read ahead before. A list pays only if they are likely to exist.
func (a *readAhead) fetch(ctx context.Context, refs []Ref, likelyExist bool) {
	var due []cluster.Ref
	for _, ref := range refs {
		if _, fetched := a.readings[ref]; !fetched {
			due = append(due, ref)
		}
	}
	if len(due) < 2 {
		return
	}
	bulk := &a.bulk
	if !likelyExist {
		bulk = &cluster.Bulk{Gateway: bulk.Gateway, Concurrency: bulk.Concurrency}
	}
	for i, reading := range bulk.Get(ctx, due) {
		a.readings[due[i]] = &reading
	}
}

// offer takes a read that the host has made.
func (a *readAhead) offer(ref Ref, live *unstructured.Unstructured) {
	if _, fetched := a.readings[ref]; !fetched {
		a.readings[ref] = &cluster.Reading{Object: live}
	}
}

// get uses up the reading of ref, or makes a new one.
func (a *readAhead) get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	a.mu.Lock()
	reading := a.readings[ref]
	a.readings[ref] = nil
	a.mu.Unlock()
	if reading != nil {
		return reading.Object, reading.Err
	}
	return a.bulk.Gateway.Get(ctx, ref)
}

// look is get that leaves the reading for the task, and returns nil after any error.
func (a *readAhead) look(ctx context.Context, ref Ref) *unstructured.Unstructured {
	live, err := a.get(ctx, ref)
	a.readings[ref] = &cluster.Reading{Object: live, Err: err}
	return live
}

// upcoming returns the tasks of a stage that are worth reading for now: a batch that is as large as any.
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

func (d *driver) lastSeen(ref Ref) (live *unstructured.Unstructured, seen bool) {
	if d.machine.LastSeen == nil || d.machine.ReadOnly {
		return nil, false
	}
	return d.machine.LastSeen(ref)
}

// readObjectsAhead reads ordinary objects that are about to be applied, unless what the host has seen will do.
func (d *driver) readObjectsAhead(ctx context.Context, tasks []*task) {
	var refs []Ref
	trusted := d.known.trustsHost(d.run.now)
	for _, t := range tasks {
		switch live, seen := d.lastSeen(t.ref); {
		case seen && live == nil:
		case seen && trusted:
			d.ahead.offer(t.ref, live)
		default:
			refs = append(refs, t.ref)
		}
	}
	d.ahead.fetch(ctx, refs, d.run.plan.operation != Install || d.machine.LastSeen != nil)
}

// applying returns the decision for an ordinary object. Only a first try goes without a read, so that a wait makes no writes.
func (d *driver) applying(t *task, isFirstTry bool) decision {
	if live, seen := d.lastSeen(t.ref); isFirstTry && seen && live == nil {
		return applyTask{&d.run.situation, t}.decideUnread
	}
	return applyTask{&d.run.situation, t}.decide
}

func (d *driver) readUnreadyAhead(ctx context.Context, entries []written) {
	var refs []Ref
	for _, entry := range entries {
		if t := d.run.plan.taskOf(entry); !t.isOutside() && d.known.watched.latest(t.ref) == nil {
			refs = append(refs, t.ref)
		}
	}
	d.ahead.fetch(ctx, refs, true)
}

func (d *driver) readPrunesAhead(ctx context.Context, tasks []*task) {
	var refs []Ref
	for _, t := range tasks {
		// A Namespace or CRD changes as its content goes.
		if t.after == nil && !t.isFoundation() {
			refs = append(refs, t.ref)
		}
	}
	d.readDoomedAhead(ctx, refs, true)
}

// readDoomedAhead reads objects that are about to be deleted, and beside them what tells whether the first would take data along.
func (d *driver) readDoomedAhead(ctx context.Context, refs []Ref, likelyExist bool) {
	parallel.All(d.machine.Concurrency, func() { d.ahead.fetch(ctx, refs, likelyExist) }, func() {
		if len(refs) > 1 && likelyExist && !d.run.rules.DeleteProtected {
			cluster.PrepareRemovals(ctx, d.gateway, refs[0].Namespace, d.machine.Concurrency)
		}
	})
}

// readHooksAhead is for supporting hooks. A step that follows a wait may get no further than the first, so it reads none.
func (d *driver) readHooksAhead(ctx context.Context, unbegun []*task) {
	var refs []Ref
	for _, t := range unbegun[:min(len(unbegun), largestBatch)] {
		refs = append(refs, d.run.state.Hooks[t.record].Object)
	}
	if len(d.run.formerWaits) == 0 {
		d.ahead.fetch(ctx, refs, false)
	}
}

// readLeftoversAhead reads the hooks that a cleanup is about to delete.
func (d *driver) readLeftoversAhead(ctx context.Context, group string, outcome Outcome) {
	state := &d.run.state
	if len(d.run.formerWaits) > 0 || slices.ContainsFunc(state.Hooks, func(h HookState) bool { return h.Cursor.Unfinished }) {
		return
	}
	var refs []Ref
	for i := range state.Hooks {
		if h := &state.Hooks[i]; (group == "" || h.group() == group) && choreFor(h, outcome, state.Cursor.Abort) == deleteChore {
			refs = append(refs, h.Object)
		}
	}
	d.readDoomedAhead(ctx, refs, outcome == Succeeded)
}
