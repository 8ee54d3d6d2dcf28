package applytest

import (
	"container/heap"
	"time"
)

// Now returns the virtual time.
func (c *Cluster) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// After moves the virtual time on to the next moment at which something in the
// cluster changes, or by d if that comes first, and returns a channel that has
// already delivered. So code that waits on this clock takes no real time, and
// looks at the cluster after every change.
func (c *Cluster) After(d time.Duration) <-chan time.Time {
	fired := make(chan time.Time, 1)
	fired <- c.pass(d, true)
	return fired
}

// Advance moves the virtual time on by d, and lets the cluster's controllers do
// all that is due by then. Advance(0) lets them react to the latest writes.
func (c *Cluster) Advance(d time.Duration) { c.pass(d, false) }

// Schedule calls do once the virtual time has moved on by d. It may use the
// cluster, or cancel a context.
func (c *Cluster) Schedule(d time.Duration, do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.agenda.add(task{due: c.now.Add(max(d, 0)), do: do})
}

func (c *Cluster) pass(d time.Duration, stopAtChange bool) time.Time {
	c.mu.Lock()
	defer c.unlock()
	end := c.now.Add(max(d, 0))
	for len(c.agenda.tasks) > 0 && !c.agenda.tasks[0].due.After(end) {
		next := heap.Pop(&c.agenda).(task)
		c.moveTo(next.due)
		if changed := c.perform(next); changed && stopAtChange {
			end = c.now
		}
	}
	c.moveTo(end)
	return c.now
}

// moveTo never turns the clock back, though several goroutines may be moving it.
func (c *Cluster) moveTo(moment time.Time) {
	if moment.After(c.now) {
		c.now = moment
	}
}

// perform does one task, and runs the host's callbacks with the lock released.
func (c *Cluster) perform(t task) (changed bool) {
	version := c.version
	if t.target != nil {
		t.target.queued = false
		c.reconcile(t.target)
	}
	changed = c.version != version || t.do != nil
	defer c.mu.Lock()
	c.unlock()
	if t.do != nil {
		t.do()
	}
	return changed
}

// enqueue has e's controllers look at it as soon as the clock is next driven.
func (c *Cluster) enqueue(e *entry) {
	if e != nil && !e.queued && !e.gone {
		e.queued = true
		c.agenda.add(task{due: c.now, target: e})
	}
}

// reached reports whether moment has come. If not, e is reconciled when it does.
func (c *Cluster) reached(moment time.Time, e *entry) bool {
	if !moment.After(c.now) {
		return true
	}
	c.agenda.add(task{due: moment, target: e})
	return false
}

// task reconciles target, or calls do.
type task struct {
	due    time.Time
	serial int
	target *entry
	do     func()
}

// agenda is a heap of tasks, the earliest first.
type agenda struct {
	tasks  []task
	serial int
}

func (a *agenda) add(t task) {
	a.serial++
	t.serial = a.serial
	heap.Push(a, t)
}

// Less orders the reconciles of one instant by object, so that the order of
// concurrent writes has no effect. The host's callbacks follow them.
func (a *agenda) Less(i, j int) bool {
	x, y := &a.tasks[i], &a.tasks[j]
	switch {
	case !x.due.Equal(y.due):
		return x.due.Before(y.due)
	case (x.target == nil) != (y.target == nil):
		return y.target == nil
	case x.target != nil && x.target.key != y.target.key:
		return compareEntries(x.target, y.target) < 0
	}
	return x.serial < y.serial
}

func (a *agenda) Len() int      { return len(a.tasks) }
func (a *agenda) Swap(i, j int) { a.tasks[i], a.tasks[j] = a.tasks[j], a.tasks[i] }
func (a *agenda) Push(t any)    { a.tasks = append(a.tasks, t.(task)) }

func (a *agenda) Pop() any {
	last := a.tasks[len(a.tasks)-1]
	a.tasks[len(a.tasks)-1] = task{}
	a.tasks = a.tasks[:len(a.tasks)-1]
	return last
}
