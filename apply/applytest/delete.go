package applytest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

const crdCleanup = "customresourcecleanup.apiextensions.k8s.io"

// delete checks the request, starts to delete the object unless dryRun is set, and returns it.
func (c *Cluster) delete(ref hooks.Ref, opts hooks.DeleteOptions, dryRun bool) (*entry, error) {
	if opts.Propagation != "" {
		if problems := metavalidation.ValidateDeleteOptions(&metav1.DeleteOptions{PropagationPolicy: &opts.Propagation}); len(problems) > 0 {
			return nil, apierrors.NewInvalid(metav1.SchemeGroupVersion.WithKind("DeleteOptions").GroupKind(), "", problems)
		}
	}
	e, err := c.existing(ref)
	if err != nil {
		return nil, err
	}
	for _, precondition := range []struct{ name, want, have string }{
		{"UID", string(opts.UID), string(e.uid)},
		{"ResourceVersion", opts.ResourceVersion, metaString(e.content, "resourceVersion")},
	} {
		if precondition.want != "" && precondition.want != precondition.have {
			return nil, apierrors.NewConflict(e.kind.resource(), ref.Name, fmt.Errorf("the %s in the precondition (%s) does not match the %[1]s in record (%[3]s)",
				precondition.name, precondition.want, precondition.have))
		}
	}
	if e.key == namespaceKey("default") || e.key == namespaceKey("kube-system") {
		return nil, apierrors.NewForbidden(e.kind.resource(), ref.Name, errors.New("this namespace may not be deleted"))
	}
	if opts.ResourceVersion != "" && dropsLastFinalizer(e, opts.Propagation) {
		// The real server loses the version on this path, and then finds that it does not match.
		return nil, apierrors.NewConflict(e.kind.resource(), ref.Name,
			fmt.Errorf("precondition failed: ResourceVersion in precondition: , ResourceVersion in object meta: %s", opts.ResourceVersion))
	}
	if !dryRun {
		c.terminate(e, opts.Propagation)
	}
	return e, nil
}

func dropsLastFinalizer(e *entry, policy metav1.DeletionPropagation) bool {
	held := finalizersOf(e.content)
	return policy == metav1.DeletePropagationBackground && len(held) == 1 && e.kind.GroupKind != namespaceKind && !e.work.stopping &&
		(held[0] == metav1.FinalizerDeleteDependents || held[0] == metav1.FinalizerOrphanDependents)
}

// terminate starts to delete e. A stated policy replaces the collector's
// finalizers, even on an object that is already terminating.
func (c *Cluster) terminate(e *entry, policy metav1.DeletionPropagation) {
	content, again := e.content, isTerminating(e.content)
	if e.gone || again && (e.kind.GroupKind == namespaceKind || e.work.stopping) {
		return
	}
	if policy == "" {
		policy = impliedPropagation(e)
	}
	content = withFinalizer(content, metav1.FinalizerOrphanDependents, policy == metav1.DeletePropagationOrphan)
	content = withFinalizer(content, metav1.FinalizerDeleteDependents, policy == metav1.DeletePropagationForeground)
	if again {
		if differs(content, e.content, "metadata", "finalizers") {
			c.store(e, content)
		}
		return
	}
	var grace int64
	switch e.kind.GroupKind {
	case namespaceKind:
		content = tree.With(content, "Terminating", "status", "phase")
	case crdKind:
		content = withFinalizer(content, crdCleanup, true)
	case podKind:
		if phaseOf(content) == "Running" {
			grace = intOr(30, content, "spec", "terminationGracePeriodSeconds")
			e.work.stopping, e.work.stopsAt = grace > 0, c.now.Add(podShutdown)
		}
	}
	content = tree.With(content, c.now.Add(time.Duration(grace)*time.Second).Format(time.RFC3339), "metadata", "deletionTimestamp")
	c.store(e, nextGeneration(tree.With(content, grace, "metadata", "deletionGracePeriodSeconds")))
}

// impliedPropagation is the policy of a delete that states none.
func impliedPropagation(e *entry) metav1.DeletionPropagation {
	switch {
	case hasFinalizer(e.content, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	case hasFinalizer(e.content, metav1.FinalizerOrphanDependents),
		e.kind.GroupKind == jobKind, e.key.Group == "" && e.key.Kind == "ReplicationController":
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}

// isHeld reports whether something keeps a terminating object from going.
func isHeld(e *entry) bool {
	return len(finalizersOf(e.content)) > 0 || e.work.stopping ||
		e.kind.GroupKind == namespaceKind && object.Field(e.content, "spec", "finalizers") != nil
}

func (c *Cluster) release(e *entry, finalizer string) {
	if !e.gone && hasFinalizer(e.content, finalizer) {
		c.store(e, withFinalizer(e.content, finalizer, false))
	}
}

// StallCollector stops the garbage collector: dependents outlive their owners,
// and the foregroundDeletion and orphan finalizers stay.
func (c *Cluster) StallCollector() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.collectorStalled = true
}

// ResumeCollector lets the garbage collector catch up when time next moves.
func (c *Cluster) ResumeCollector() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.collectorStalled = false
	for _, e := range c.uncollected {
		c.enqueue(e)
	}
	c.uncollected = nil
}

// collect is the garbage collector's look at one object.
func (c *Cluster) collect(e *entry) {
	if !isTerminating(e.content) && len(ownersOf(e.content)) == 0 {
		return
	}
	switch {
	case c.collectorStalled:
		c.uncollected = append(c.uncollected, e)
	case !isTerminating(e.content):
		c.collectIfUnowned(e)
	case hasFinalizer(e.content, metav1.FinalizerOrphanDependents):
		for _, dependent := range c.find(ownerTerm(e.uid)) {
			c.disown(dependent, func(owner fields) bool { return owner["uid"] == string(e.uid) })
		}
		c.release(e, metav1.FinalizerOrphanDependents)
	case awaitsDependents(e):
		for dependent := range c.index[ownerTerm(e.uid)] {
			if blocks(dependent, e) {
				return
			}
		}
		c.release(e, metav1.FinalizerDeleteDependents)
	}
}

func (c *Cluster) collectIfUnowned(e *entry) {
	policy := impliedPropagation(e)
	if !hasFinalizer(e.content, metav1.FinalizerOrphanDependents) && policy == metav1.DeletePropagationOrphan {
		policy = metav1.DeletePropagationBackground
	}
	leaving := func(reference fields) bool {
		owner := c.ownerIn(reference)
		if owner != nil && awaitsDependents(owner) && len(c.index[ownerTerm(e.uid)]) > 0 {
			policy = metav1.DeletePropagationForeground
		}
		return owner == nil || awaitsDependents(owner)
	}
	if len(slices.DeleteFunc(ownersOf(e.content), leaving)) == 0 {
		c.terminate(e, policy)
	} else {
		c.disown(e, leaving)
	}
}

func (c *Cluster) disown(e *entry, drop func(owner fields) bool) {
	owners := ownersOf(e.content)
	if kept := slices.DeleteFunc(slices.Clone(owners), drop); len(kept) < len(owners) {
		c.store(e, tree.With(e.content, listOf(kept), "metadata", "ownerReferences"))
	}
}

func (c *Cluster) ownerIn(reference fields) *entry {
	return c.byUID[types.UID(object.String(reference, "uid"))]
}

func awaitsDependents(e *entry) bool {
	return isTerminating(e.content) && hasFinalizer(e.content, metav1.FinalizerDeleteDependents)
}

func blocks(dependent, owner *entry) bool {
	return slices.ContainsFunc(ownersOf(dependent.content), func(reference fields) bool {
		return reference["uid"] == string(owner.uid) && object.Bool(reference, "blockOwnerDeletion")
	})
}

// controlledBy returns the ownerReferences that a controller gives what it creates.
func controlledBy(owner *entry) []any {
	return []any{fields{
		"apiVersion": owner.content["apiVersion"], "kind": owner.key.Kind, "name": owner.key.Name,
		"uid": string(owner.uid), "controller": true, "blockOwnerDeletion": true,
	}}
}
