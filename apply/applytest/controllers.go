package applytest

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// progress is what a controller knows about an object beyond its content.
type progress struct {
	behavior Behavior
	// started is set once behavior is chosen; since is when the work began.
	started bool
	since   time.Time
	// generation is the one that a rollout is for.
	generation int64
	// emptied is set once a Namespace or CRD has deleted its content.
	emptied bool

	// For a Job or another workload: its current pod, one that is shutting down, the pods that have ended, and when it finished or may try again.
	pod, stoppingPod  *entry
	succeeded, failed int64
	finishedAt        time.Time
	retryAt           time.Time

	// For a Pod: what it has printed, and whether it is shutting down.
	output   string
	stopping bool
	stopsAt  time.Time
}

// controllers queues the objects that a change concerns, and hands each to the
// controller of its kind. It looks after Namespaces, CRDs and claims itself.
type controllers struct {
	store   *store
	clock   *clock
	kinds   catalog
	scripts *scripts

	collector *collector
	kubelet   *kubelet
	pods      *podControl
	jobs      *jobController
	rollouts  *rolloutController
}

func newControllers(store *store, clock *clock, kinds catalog) *controllers {
	c := &controllers{store: store, clock: clock, kinds: kinds, scripts: &scripts{}}
	c.collector = &collector{store: store}
	c.kubelet = &kubelet{store, clock, c.scripts}
	c.pods = &podControl{store, clock, map[object.Key][]*entry{}}
	c.jobs = &jobController{store, clock, c.scripts, c.pods}
	c.rollouts = &rolloutController{store, clock, c.scripts, c.pods}
	return c
}

// wake queues every object that a change to e may concern.
func (c *controllers) wake(e *entry, what change) {
	c.clock.enqueue(e)
	for _, reference := range slices.Concat(ownersOf(what.before), ownersOf(what.after)) {
		c.clock.enqueue(c.store.ownerIn(reference))
	}
	if e.gone || awaitsDependents(e) {
		for dependent := range c.store.index[ownerTerm(e.uid)] {
			c.clock.enqueue(dependent)
		}
	}
	if e.kind.GroupKind == podKind {
		for _, claim := range refs.Claims(view(e.content)) {
			c.clock.enqueue(c.store.objects[claim])
		}
	}
	if e.gone {
		for _, container := range []*entry{c.store.objects[namespaceKey(e.key.Namespace)], e.kind.definition} {
			if container != nil && isTerminating(container.content) {
				c.clock.enqueue(container)
			}
		}
	}
	if what.before == nil {
		c.pods.unblock(e.key)
	}
}

func (c *controllers) reconcile(e *entry) {
	c.collector.collect(e)
	if e.gone {
		return
	}
	switch e.kind.GroupKind {
	case namespaceKind:
		c.reconcileNamespace(e)
	case crdKind:
		c.reconcileDefinition(e)
	case jobKind:
		c.jobs.reconcile(e)
	case podKind:
		c.kubelet.reconcile(e)
	case claimKind:
		c.reconcileClaim(e)
	default:
		c.rollouts.reconcile(e)
	}
}

// empty deletes the objects of a terminating Namespace or CRD, and reports whether all have gone.
func (c *controllers) empty(container *entry, content term) bool {
	if !container.work.emptied {
		container.work.emptied = true
		for _, e := range c.store.find(content) {
			c.store.terminate(e, metav1.DeletePropagationBackground)
		}
	}
	return len(c.store.index[content]) == 0
}

func (c *controllers) reconcileNamespace(e *entry) {
	if isTerminating(e.content) && object.Field(e.content, "spec", "finalizers") != nil && c.empty(e, term{namespace: e.key.Name}) {
		c.store.save(e, tree.With(e.content, nil, "spec", "finalizers"))
	}
}

func (c *controllers) reconcileDefinition(e *entry) {
	if isTerminating(e.content) {
		if served := c.kinds.custom[object.DefinedKind(view(e.content))]; served == nil || served.definition != e || c.empty(e, term{kind: served.GroupKind}) {
			c.store.release(e, crdCleanup)
		}
		return
	}
	if !e.work.started {
		// A CRD is established at once unless a script says otherwise.
		behavior, scripted := c.scripts.next(e)
		e.work = progress{behavior: behavior, started: true, since: c.clock.now}
		if !scripted {
			e.work.since = c.clock.now.Add(-behavior.duration())
		}
	}
	established := condition{"Established", false, "Installing", "the initial names have been accepted"}
	if c.clock.isDone(e) {
		established.holds, established.reason = true, "InitialNamesAccepted"
	}
	status := tree.With(object.Map(e.content, "status"), object.Field(e.content, "spec", "names"), "acceptedNames")
	c.store.setStatus(e, withConditions(c.clock.now, status, condition{"NamesAccepted", true, "NoConflicts", "no conflicts found"}, established))
}

func (c *controllers) reconcileClaim(e *entry) {
	if !isTerminating(e.content) {
		c.rollouts.reconcile(e)
		return
	}
	for pod := range c.store.index[claimTerm(e.key)] {
		if !podHasEnded(pod.content) {
			return
		}
	}
	c.store.release(e, claimProtection)
}
