package applytest

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
	shape "github.com/keelson-sdk/keelson/internal/schema"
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

// wakeControllers queues every object that a change to e may concern.
func (c *Cluster) wakeControllers(e *entry, what change) {
	c.enqueue(e)
	for _, reference := range slices.Concat(ownersOf(what.before), ownersOf(what.after)) {
		c.enqueue(c.ownerIn(reference))
	}
	if e.gone || awaitsDependents(e) {
		for dependent := range c.index[ownerTerm(e.uid)] {
			c.enqueue(dependent)
		}
	}
	if e.kind.GroupKind == podKind {
		for _, claim := range claimsOf(e.content) {
			c.enqueue(c.objects[object.Key{Kind: claimKind.Kind, Namespace: e.key.Namespace, Name: claim}])
		}
	}
	if e.gone {
		for _, container := range []*entry{c.objects[namespaceKey(e.key.Namespace)], e.kind.definition} {
			if container != nil && isTerminating(container.content) {
				c.enqueue(container)
			}
		}
	}
	if e.kind.GroupKind == crdKind {
		c.redefine(e)
	}
}

func (c *Cluster) reconcile(e *entry) {
	if !e.gone {
		c.collect(e)
	}
	if e.gone {
		return
	}
	switch e.kind.GroupKind {
	case namespaceKind:
		c.reconcileNamespace(e)
	case crdKind:
		c.reconcileDefinition(e)
	case jobKind:
		c.reconcileJob(e)
	case podKind:
		c.reconcilePod(e)
	case claimKind:
		c.reconcileClaim(e)
	default:
		c.rollOut(e)
	}
}

// empty deletes the objects of a terminating Namespace or CRD, and reports whether all have gone.
func (c *Cluster) empty(container *entry, content term) bool {
	if !container.work.emptied {
		container.work.emptied = true
		for _, e := range c.find(content) {
			c.terminate(e, metav1.DeletePropagationBackground)
		}
	}
	return len(c.index[content]) == 0
}

func (c *Cluster) reconcileNamespace(e *entry) {
	if isTerminating(e.content) && object.Field(e.content, "spec", "finalizers") != nil && c.empty(e, term{namespace: e.key.Name}) {
		c.store(e, tree.With(e.content, nil, "spec", "finalizers"))
	}
}

func (c *Cluster) reconcileDefinition(e *entry) {
	if isTerminating(e.content) {
		if served := c.customKinds[shape.Defines(e.content)]; served == nil || served.definition != e || c.empty(e, term{kind: served.GroupKind}) {
			c.release(e, crdCleanup)
		}
		return
	}
	if !e.work.started {
		// A CRD is established at once unless a script says otherwise.
		behavior, scripted := c.nextBehavior(e)
		e.work = progress{behavior: behavior, started: true, since: c.now}
		if !scripted {
			e.work.since = c.now.Add(-behavior.duration())
		}
	}
	established := condition{"Established", false, "Installing", "the initial names have been accepted"}
	if c.isDone(e) {
		established.holds, established.reason = true, "InitialNamesAccepted"
	}
	status := tree.With(object.Map(e.content, "status"), object.Field(e.content, "spec", "names"), "acceptedNames")
	c.setStatus(e, c.withConditions(status, condition{"NamesAccepted", true, "NoConflicts", "no conflicts found"}, established))
}

// redefine keeps the served kinds in step with a CRD.
func (c *Cluster) redefine(crd *entry) {
	name := shape.Defines(crd.content)
	served := c.customKinds[name]
	switch {
	case served != nil && served.definition != crd:
	case crd.gone:
		delete(c.customKinds, name)
	case served != nil:
		// In place, since the kind's objects point to it.
		*served = *definedKind(crd)
	case conditionHolds(crd.content, "Established"):
		c.customKinds[name] = definedKind(crd)
	}
}

func (c *Cluster) reconcileClaim(e *entry) {
	if !isTerminating(e.content) {
		c.rollOut(e)
		return
	}
	for pod := range c.index[claimTerm(e.key.Namespace, e.key.Name)] {
		if !podHasEnded(pod.content) {
			return
		}
	}
	c.release(e, claimProtection)
}
