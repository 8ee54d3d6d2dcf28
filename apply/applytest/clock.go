package applytest

import (
	"slices"
	"sort"
	"time"
)

// clock holds the virtual time and the tasks that wait for it.
type clock struct {
	now time.Time
	// agenda holds tasks in order. Those that tie stay in the order of their arrival.
	agenda []*task
}

func (c *clock) timestamp() string { return c.now.Format(time.RFC3339) }

func (c *clock) add(t *task) {
	at := sort.Search(len(c.agenda), func(i int) bool { return t.precedes(c.agenda[i]) })
	c.agenda = slices.Insert(c.agenda, at, t)
}

// next takes the first task that is due by end off the agenda, and moves the time on to it. It returns nil if there is none.
func (c *clock) next(end time.Time) *task {
	if len(c.agenda) == 0 || c.agenda[0].due.After(end) {
		return nil
	}
	first := c.agenda[0]
	c.agenda = c.agenda[1:]
	c.moveTo(first.due)
	return first
}

// moveTo never turns the clock back, though several goroutines may be moving it.
func (c *clock) moveTo(moment time.Time) {
	if moment.After(c.now) {
		c.now = moment
	}
}

// enqueue has e's controllers look at it as soon as the clock is next driven.
func (c *clock) enqueue(e *entry) {
	if e != nil && !e.queued && !e.gone {
		e.queued = true
		c.add(&task{due: c.now, target: e})
	}
}

// reached reports whether moment has come. If not, e is reconciled when it does.
func (c *clock) reached(moment time.Time, e *entry) bool {
	if !moment.After(c.now) {
		return true
	}
	c.add(&task{due: moment, target: e})
	return false
}

// isDone reports whether e's work has taken its time. If not, e is reconciled when it has.
func (c *clock) isDone(e *entry) bool {
	return e.work.behavior.Stuck == "" && c.reached(e.work.since.Add(e.work.behavior.duration()), e)
}

// task reconciles target, or calls do.
type task struct {
	due    time.Time
	target *entry
	do     func()
}

// precedes orders the reconciles of one instant by object, so that the order of
// concurrent writes has no effect. The host's callbacks follow them.
func (t *task) precedes(other *task) bool {
	switch {
	case !t.due.Equal(other.due):
		return t.due.Before(other.due)
	case t.target == nil || other.target == nil:
		return t.target != nil
	}
	return compareEntries(t.target, other.target) < 0
}
