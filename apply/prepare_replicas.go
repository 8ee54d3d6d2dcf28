package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/pods"
	"github.com/keelson-sdk/keelson/internal/statefulset"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// withRunningReplicas gives the successor of a StatefulSet enough replicas for the
// pods that were left running, if the release leaves that number to others. The
// pods are counted because the old set may have gone in an earlier step.
func (p *preparer) withRunningReplicas(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !statefulset.Is(obj) || object.Field(obj.Object, "spec", "replicas") != nil && !coveredIn(ctx, p.in, obj, nil)("/spec/replicas") {
		return obj, nil
	}
	found, err := p.predictor.gateway.List(ctx, hooks.ListOptions{
		APIVersion: "v1", Kind: "Pod", Namespace: obj.GetNamespace(), LabelSelector: pods.Selector(obj), MetadataOnly: true,
	})
	if apierr.IsPassing(err) {
		return nil, err
	}
	replicas := statefulset.ReplicasFor(obj, found)
	if replicas == 0 {
		return obj, nil
	}
	p.inherited.Store(object.KeyOf(obj), true)
	return object.With(obj, replicas, "spec", "replicas"), nil
}

// disownInherited gives up the replicas that a new StatefulSet inherited. Otherwise
// the next apply would take them for the author's, and reset them.
func (p *preparer) disownInherited(ctx context.Context, stored *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if _, inherited := p.inherited.LoadAndDelete(object.KeyOf(stored)); !inherited {
		return stored, nil
	}
	// The patch has no version as a precondition, since the controller writes the
	// status at once. At worst, the entry for that write is lost until its next.
	entries := merge.Disown(merge.Entries(stored.Object), "f:spec", "f:replicas")
	patch := tree.With(nil, merge.Encode(entries), "metadata", "managedFields")
	patched, err := p.gateway.Patch(ctx, hooks.RefOf(stored), stored.GetUID(), patch)
	if patched == nil {
		return stored, err
	}
	return patched, nil
}
