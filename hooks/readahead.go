package hooks

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

// readAhead holds the reads that a step has made for many tasks at once, before their turns.
// Each answers one question. A task that asks again, after a conflict, gets a new read.
type readAhead struct {
	bulk cluster.Bulk

	mu sync.Mutex
	// readings holds nil for one that has been used.
	readings map[Ref]*cluster.Reading
	// outdated says that the step has deleted something since, which may have taken other objects along.
	outdated atomic.Bool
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
		if a.readings[due[i]] = &reading; reading.Err != nil && !apierr.IsPassing(reading.Err) {
			// An earlier task may yet bring the right or the kind, so this one reads in its turn.
			a.readings[due[i]] = nil
		}
	}
}

// dropOutdated forgets all readings and lists if a delete has followed them.
func (a *readAhead) dropOutdated() {
	if a.outdated.Swap(false) {
		clear(a.readings)
		a.bulk.Forget()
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
