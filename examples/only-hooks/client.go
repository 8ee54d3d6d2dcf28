package main

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/keelson-sdk/keelson/hooks"
)

// client is a hooks.Getter, Applier and Deleter on top of what most hosts
// already have: a dynamic client and a REST mapper.
type client struct {
	dynamic dynamic.Interface
	mapper  meta.RESTMapper
}

func (c client) resource(ref hooks.Ref) (dynamic.ResourceInterface, error) {
	kind := ref.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.dynamic.Resource(mapping.Resource), nil
	}
	return c.dynamic.Resource(mapping.Resource).Namespace(ref.Namespace), nil
}

func (c client) Get(ctx context.Context, ref hooks.Ref, _ hooks.GetOptions) (*unstructured.Unstructured, error) {
	resource, err := c.resource(ref)
	if err != nil {
		return nil, err
	}
	return resource.Get(ctx, ref.Name, metav1.GetOptions{})
}

func (c client) Create(ctx context.Context, obj *unstructured.Unstructured, opts hooks.CreateOptions) (*unstructured.Unstructured, error) {
	resource, err := c.resource(hooks.RefOf(obj))
	if err != nil {
		return nil, err
	}
	return resource.Create(ctx, obj, metav1.CreateOptions{FieldManager: opts.FieldManager})
}

func (c client) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	resource, err := c.resource(hooks.RefOf(obj))
	if err != nil {
		return nil, err
	}
	options := metav1.ApplyOptions{FieldManager: opts.FieldManager, Force: opts.Force}
	if opts.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return resource.Apply(ctx, obj.GetName(), obj, options)
}

func (c client) Patch(ctx context.Context, ref hooks.Ref, patch []byte, opts hooks.PatchOptions) (*unstructured.Unstructured, error) {
	resource, err := c.resource(ref)
	if err != nil {
		return nil, err
	}
	return resource.Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: opts.FieldManager})
}

func (c client) Delete(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
	resource, err := c.resource(ref)
	if err != nil {
		return err
	}
	return resource.Delete(ctx, ref.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: unlessEmpty(opts.UID), ResourceVersion: unlessEmpty(opts.ResourceVersion)},
		PropagationPolicy: unlessEmpty(opts.Propagation),
	})
}

func unlessEmpty[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}
