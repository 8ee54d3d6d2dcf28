package applytest

import (
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
)

// The methods in this file stand for the test and for other users of the
// cluster. They are not recorded as calls, and no fault strikes them.

// Object returns a copy of one object, or nil if there is none.
func (c *Cluster) Object(ref hooks.Ref) *unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	content, _ := c.server.get(ref) // nil with any error
	return exportAs(content, ref.APIVersion)
}

// Objects returns a copy of every object, sorted by kind, namespace and name.
func (c *Cluster) Objects() []*unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	objects := make([]*unstructured.Unstructured, 0, len(c.store.objects))
	for _, e := range slices.SortedFunc(maps.Values(c.store.objects), compareEntries) {
		objects = append(objects, export(e.content))
	}
	return objects
}

// Put applies objects in order as manager, taking over fields that others own.
// A CRD among them is established at once, so its objects may follow it.
func (c *Cluster) Put(manager string, objects ...*unstructured.Unstructured) error {
	c.mu.Lock()
	defer c.unlock()
	for _, obj := range objects {
		content, err := c.server.apply(obj, "", hooks.ApplyOptions{FieldManager: manager, Force: true})
		if err != nil {
			return fmt.Errorf("put %s: %w", refOf(obj), err)
		}
		if e := c.store.byUID[view(content).GetUID()]; e != nil && e.kind.GroupKind == crdKind {
			c.controllers.reconcile(e)
		}
	}
	return nil
}

// Edit lets change modify a copy of an object, status included, and stores the
// result as an update by manager. If the object changes meanwhile, change is
// called again.
func (c *Cluster) Edit(ref hooks.Ref, manager string, change func(obj *unstructured.Unstructured)) error {
	const attempts = 100
	var err error
	for range attempts {
		if err = c.tryEdit(ref, manager, change); !apierrors.IsConflict(err) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("edit %s: %w", ref, err)
	}
	return nil
}

func (c *Cluster) tryEdit(ref hooks.Ref, manager string, change func(obj *unstructured.Unstructured)) error {
	obj := c.Object(ref)
	if obj != nil {
		change(obj)
	}
	c.mu.Lock()
	defer c.unlock()
	e, err := c.server.existing(ref)
	if err != nil {
		return err
	}
	next, err := receive(obj)
	if err == nil {
		_, err = c.server.update(e, next, manager, true)
	}
	return err
}

// AddFinalizer has manager put a finalizer on an object. Nothing takes it off
// but [Cluster.RemoveFinalizer], so a delete of the object gets stuck.
func (c *Cluster) AddFinalizer(ref hooks.Ref, manager, finalizer string) error {
	return c.Edit(ref, manager, func(obj *unstructured.Unstructured) { obj.Object = withFinalizer(obj.Object, finalizer, true) })
}

// RemoveFinalizer takes a finalizer off an object.
func (c *Cluster) RemoveFinalizer(ref hooks.Ref, finalizer string) error {
	return c.Edit(ref, "", func(obj *unstructured.Unstructured) { obj.Object = withFinalizer(obj.Object, finalizer, false) })
}

// Remove deletes an object. An empty propagation is the server's default.
func (c *Cluster) Remove(ref hooks.Ref, propagation metav1.DeletionPropagation) error {
	c.mu.Lock()
	defer c.unlock()
	_, err := c.server.delete(ref, hooks.DeleteOptions{Propagation: propagation}, false)
	return err
}

// Script says how objects of a kind and name behave from now on, in any
// namespace. In name, * stands for any text. Each start of a Job or Pod, and
// each new generation of another object, takes the next of the behaviors; the
// last one repeats. Of several scripts that select an object, the newest applies.
//
// A custom resource gets a status only if a script selects it: a Ready
// condition, and a Stalled one if it fails.
func (c *Cluster) Script(kind, name string, behaviors ...Behavior) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.controllers.scripts.add(kind, name, behaviors)
}

// StallCollector stops the garbage collector: dependents outlive their owners,
// and the foregroundDeletion and orphan finalizers stay.
func (c *Cluster) StallCollector() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.controllers.collector.stalled = true
}

// ResumeCollector lets the garbage collector catch up when time next moves.
func (c *Cluster) ResumeCollector() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.controllers.collector.resume(c.clock)
}

// OnChange has observe called after every change to an object, whoever made it.
// before is nil for a new object, and after for one that has gone. It runs on
// the goroutine that made the change and may use the cluster, so it can play an
// operator.
func (c *Cluster) OnChange(observe func(before, after *unstructured.Unstructured)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.observers = append(c.observers, observe)
}
