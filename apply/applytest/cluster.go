package applytest

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

// Cluster is a Kubernetes cluster in memory, and the clock that it runs on.
// Make one with [New]. It is safe for concurrent use.
type Cluster struct {
	// mu guards all the parts below, which have no lock of their own.
	mu sync.Mutex

	clock       *clock
	store       *store
	server      *server
	controllers *controllers
	watches     *watches

	faults    faults
	calls     []Call
	observers []func(before, after *unstructured.Unstructured)
	// unobserved holds changes until the lock is released, so that observers may call back.
	unobserved []change
}

var (
	_ hooks.Getter    = (*Cluster)(nil)
	_ hooks.Applier   = (*Cluster)(nil)
	_ hooks.Deleter   = (*Cluster)(nil)
	_ hooks.Lister    = (*Cluster)(nil)
	_ hooks.Watcher   = (*Cluster)(nil)
	_ hooks.LogReader = (*Cluster)(nil)
	_ diff.DryRunner  = (*Cluster)(nil)
	_ hooks.Clock     = (*Cluster)(nil)
)

// New returns a cluster that holds the namespaces default and kube-system, and
// those named. Its clock starts at midnight UTC on 1 January 2030.
func New(namespaces ...string) *Cluster {
	c := &Cluster{clock: &clock{now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}}
	kinds := catalog{custom: map[schema.GroupKind]*kind{}}
	c.store = newStore(c.clock, c.announce)
	c.server = &server{c.store, kinds, c.clock}
	c.controllers = newControllers(c.store, c.clock, kinds)
	c.watches = &watches{&c.mu, map[term]map[*subscription]struct{}{}}
	for _, name := range append([]string{"default", "kube-system"}, namespaces...) {
		if c.store.objects[namespaceKey(name)] == nil {
			c.store.spawn(fields{"apiVersion": "v1", "kind": "Namespace", "metadata": fields{"name": name}})
		}
	}
	return c
}

// announce passes a change in the store on to the parts that follow it.
func (c *Cluster) announce(e *entry, oldTerms []term, what change) {
	if len(c.observers) > 0 {
		c.unobserved = append(c.unobserved, what)
	}
	c.watches.notify(e, oldTerms, what)
	c.controllers.wake(e, what)
	if e.kind.GroupKind == crdKind {
		c.server.kinds.redefine(e)
	}
}

// unlock releases the cluster and then tells observers what changed meanwhile.
func (c *Cluster) unlock() {
	changes, observers := c.unobserved, c.observers
	c.unobserved = nil
	c.mu.Unlock()
	for _, change := range changes {
		for _, observe := range observers {
			observe(export(change.before), export(change.after))
		}
	}
}

// Now returns the virtual time.
func (c *Cluster) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clock.now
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
	c.clock.add(&task{due: c.clock.now.Add(max(d, 0)), do: do})
}

func (c *Cluster) pass(d time.Duration, stopAtChange bool) time.Time {
	c.mu.Lock()
	defer c.unlock()
	end := c.clock.now.Add(max(d, 0))
	for next := c.clock.next(end); next != nil; next = c.clock.next(end) {
		if changed := c.perform(next); changed && stopAtChange {
			end = c.clock.now
		}
	}
	c.clock.moveTo(end)
	return c.clock.now
}

// perform does one task, and runs the host's callbacks with the lock released.
func (c *Cluster) perform(t *task) (changed bool) {
	version := c.store.version
	if t.target != nil {
		t.target.queued = false
		c.controllers.reconcile(t.target)
	}
	changed = c.store.version != version || t.do != nil
	defer c.mu.Lock()
	c.unlock()
	if t.do != nil {
		t.do()
	}
	return changed
}
