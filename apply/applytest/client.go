package applytest

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Get implements [hooks.Getter].
func (c *Cluster) Get(ctx context.Context, ref hooks.Ref, _ hooks.GetOptions) (*unstructured.Unstructured, error) {
	return c.serveObject(ctx, Get, ref, func() (fields, error) {
		e, err := c.existing(ref)
		if err != nil {
			return nil, err
		}
		return e.content, nil
	})
}

// Create implements [hooks.Applier].
func (c *Cluster) Create(ctx context.Context, obj *unstructured.Unstructured, opts hooks.CreateOptions) (*unstructured.Unstructured, error) {
	return c.serveObject(ctx, Create, refOf(obj), func() (fields, error) { return c.create(obj, opts.FieldManager) })
}

// Apply implements [hooks.Applier].
func (c *Cluster) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	verb := Apply
	if opts.DryRun {
		verb = DryRun
	}
	return c.serveObject(ctx, verb, refOf(obj), func() (fields, error) { return c.apply(obj, "", opts) })
}

// DryRun implements [diff.DryRunner].
func (c *Cluster) DryRun(ctx context.Context, obj *unstructured.Unstructured, opts diff.DryRunOptions) (*unstructured.Unstructured, error) {
	return c.Apply(ctx, obj, hooks.ApplyOptions{FieldManager: opts.FieldManager, Force: true, DryRun: true})
}

// Patch implements [hooks.Applier].
func (c *Cluster) Patch(ctx context.Context, ref hooks.Ref, patch []byte, opts hooks.PatchOptions) (*unstructured.Unstructured, error) {
	return c.serveObject(ctx, Patch, ref, func() (fields, error) { return c.patch(ref, patch, opts.FieldManager) })
}

// Delete implements [hooks.Deleter].
func (c *Cluster) Delete(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
	_, err := serve(ctx, c, Delete, ref, func() (*entry, error) { return c.delete(ref, opts, false) })
	return err
}

// Map tells how the cluster serves a kind. An empty version stands for the
// preferred one.
func (c *Cluster) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	ref := hooks.Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind}
	return serve(ctx, c, Map, ref, func() (*meta.RESTMapping, error) {
		k, err := c.served(gvk)
		if err != nil {
			return nil, err
		}
		version := k.version(gvk.Version).Version
		mapping := &meta.RESTMapping{
			Resource:         k.resource().WithVersion(version),
			GroupVersionKind: k.WithVersion(version),
			Scope:            meta.RESTScopeNamespace,
		}
		if k.clusterScoped {
			mapping.Scope = meta.RESTScopeRoot
		}
		return mapping, nil
	})
}

func (c *Cluster) serveObject(ctx context.Context, verb Verb, ref hooks.Ref, answer func() (fields, error)) (*unstructured.Unstructured, error) {
	content, err := serve(ctx, c, verb, ref, answer)
	return exportAs(content, ref.APIVersion), err
}

// exportAs converts between versions as a CRD without a webhook does.
func exportAs(content fields, apiVersion string) *unstructured.Unstructured {
	obj := export(content)
	if obj != nil {
		obj.SetAPIVersion(apiVersion)
	}
	return obj
}

func refOf(obj *unstructured.Unstructured) hooks.Ref {
	if obj == nil {
		return hooks.Ref{}
	}
	return hooks.RefOf(obj)
}

func (c *Cluster) kindOf(apiVersion, name string) (*kind, error) {
	gvk := schema.FromAPIVersionAndKind(apiVersion, name)
	if gvk.Version == "" || name == "" {
		return nil, apierrors.NewBadRequest("apiVersion and kind must be set")
	}
	return c.served(gvk)
}

// locate returns the kind of ref and the key that its object has or would have.
func (c *Cluster) locate(ref hooks.Ref) (*kind, object.Key, error) {
	k, err := c.kindOf(ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, object.Key{}, err
	}
	if !k.clusterScoped && ref.Namespace == "" {
		return nil, object.Key{}, apierrors.NewBadRequest(ref.String() + " needs a namespace")
	}
	return k, k.key(ref.Namespace, ref.Name), nil
}

func (c *Cluster) existing(ref hooks.Ref) (*entry, error) {
	k, key, err := c.locate(ref)
	if err != nil {
		return nil, err
	}
	e := c.objects[key]
	if e == nil {
		return nil, apierrors.NewNotFound(k.resource(), ref.Name)
	}
	return e, nil
}
