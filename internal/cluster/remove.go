package cluster

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// Removal is how far the removal of one object has come.
type Removal struct {
	// Endangered are the objects with data that would go with it. If there are any, nothing was deleted.
	Endangered []*unstructured.Unstructured
	// NotChecked names each kind that the search for those was not allowed to list.
	NotChecked []string
	// Deleted says that the server accepted a delete.
	Deleted bool
	// Remaining is the object, if it is still there.
	Remaining *unstructured.Unstructured
	// Failed is what could not be done, as a verb. It comes with an error.
	Failed string
}

// CheckRemoval makes the checks of [Remove], and deletes nothing.
func CheckRemoval(ctx context.Context, g *Gateway, live *unstructured.Unstructured, rules ownership.Rules) (Removal, error) {
	if rules.MayDestroy(live) || hasFinalizer(live, metav1.FinalizerOrphanDependents) || NeedsOnlyWaiting(live) {
		return Removal{}, nil
	}
	found, notChecked, err := Dependents(ctx, g, live, ProtectedKinds)
	if err != nil {
		return Removal{Failed: "check what would be deleted with"}, err
	}
	// One that is being deleted already is past saving.
	found = slices.DeleteFunc(slices.DeleteFunc(found, object.IsTerminating), ownership.AllowsDelete)
	return Removal{Endangered: found, NotChecked: notChecked}, nil
}

// PrepareRemovals makes the lists that [CheckRemoval] will need for objects of one namespace, where
// empty stands for the cluster's own. A caller saves a round trip by doing this beside its reads.
func PrepareRemovals(ctx context.Context, g *Gateway, namespace string, concurrency int) {
	kinds := slices.DeleteFunc(slices.Clone(ProtectedKinds), func(kind Kind) bool { return !kind.mayDependOnObjectIn(namespace) })
	// The gateway keeps each answer, and the check deals with any error.
	parallel.Each(len(kinds), concurrency, func(i int) { _, _ = g.ListOnce(ctx, kinds[i].Metadata(namespace)) })
}

// Remove deletes live, exactly as it was read, unless data would go with it. It
// never deletes in the foreground, which would leave the object to a garbage
// collector that may have stalled. It is safe to repeat until nothing remains.
func Remove(ctx context.Context, g *Gateway, ref Ref, live *unstructured.Unstructured, rules ownership.Rules) (Removal, error) {
	if NeedsOnlyWaiting(live) {
		return Removal{Remaining: live}, nil
	}
	removal, err := CheckRemoval(ctx, g, live, rules)
	if err != nil || len(removal.Endangered) > 0 {
		return removal, err
	}
	return removal.send(ctx, g, ref, live, deleteOptionsFor(live))
}

// Orphan is [Remove] that leaves the object's dependents in place, and so needs no check for data.
func Orphan(ctx context.Context, g *Gateway, ref Ref, live *unstructured.Unstructured) (Removal, error) {
	opts := deleteOptionsFor(live)
	opts.Propagation = metav1.DeletePropagationOrphan
	return Removal{}.send(ctx, g, ref, live, opts)
}

// send makes the delete, and adds what came of it.
func (r Removal) send(ctx context.Context, g *Gateway, ref Ref, live *unstructured.Unstructured, opts DeleteOptions) (Removal, error) {
	var err error
	if r.Deleted, err = g.Delete(ctx, ref, opts); err != nil {
		r.Failed = "delete"
	}
	key := object.KeyOf(live)
	// The server removes any other object before it answers.
	mayLinger := len(live.GetFinalizers()) > 0 || key.IsPod() || key.IsNamespace() || key.IsCRD() ||
		opts.Propagation == metav1.DeletePropagationOrphan
	if !r.Deleted || !mayLinger {
		return r, err
	}
	switch rest, err := g.Find(ctx, ref); {
	case err != nil:
		r.Failed = "read"
		return r, err
	case rest != nil && rest.GetUID() == live.GetUID():
		r.Remaining = rest
	}
	return r, nil
}

func hasFinalizer(live *unstructured.Unstructured, name string) bool {
	return slices.Contains(live.GetFinalizers(), name)
}

// NeedsOnlyWaiting reports an object that is going, and that another delete would not help.
// Another delete helps only to lift foregroundDeletion, and is ignored during a pod's grace period.
func NeedsOnlyWaiting(live *unstructured.Unstructured) bool {
	grace, _ := object.Int(live.Object, "metadata", "deletionGracePeriodSeconds")
	return object.IsTerminating(live) &&
		(hasFinalizer(live, metav1.FinalizerOrphanDependents) || !hasFinalizer(live, metav1.FinalizerDeleteDependents) || grace > 0)
}

func deleteOptionsFor(live *unstructured.Unstructured) DeleteOptions {
	opts := DeleteOptions{UID: live.GetUID(), ResourceVersion: live.GetResourceVersion(), Propagation: metav1.DeletePropagationBackground}
	if slices.Equal(live.GetFinalizers(), []string{metav1.FinalizerDeleteDependents}) {
		// The server answers Conflict to any version when the delete itself drops the last finalizer.
		opts.ResourceVersion = ""
	}
	if hasFinalizer(live, metav1.FinalizerOrphanDependents) {
		// A background delete would strip the finalizer and take the dependents that it is there to save.
		opts.Propagation = metav1.DeletePropagationOrphan
	}
	return opts
}
