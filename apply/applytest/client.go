package applytest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Get implements [hooks.Getter].
func (c *Cluster) Get(ctx context.Context, ref hooks.Ref, _ hooks.GetOptions) (*unstructured.Unstructured, error) {
	return c.serveObject(ctx, Get, ref, func() (fields, error) { return c.server.get(ref) })
}

// Create implements [hooks.Applier].
func (c *Cluster) Create(ctx context.Context, obj *unstructured.Unstructured, opts hooks.CreateOptions) (*unstructured.Unstructured, error) {
	return c.serveObject(ctx, Create, refOf(obj), func() (fields, error) {
		k, content, err := c.server.decode(obj)
		if err != nil {
			return nil, err
		}
		return c.server.create(k, content, opts.FieldManager, false)
	})
}

// Apply implements [hooks.Applier].
func (c *Cluster) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	verb := Apply
	if opts.DryRun {
		verb = DryRun
	}
	return c.serveObject(ctx, verb, refOf(obj), func() (fields, error) { return c.server.apply(obj, "", opts) })
}

// DryRun implements [diff.DryRunner].
func (c *Cluster) DryRun(ctx context.Context, obj *unstructured.Unstructured, opts diff.DryRunOptions) (*unstructured.Unstructured, error) {
	return c.Apply(ctx, obj, hooks.ApplyOptions{FieldManager: opts.FieldManager, Force: true, DryRun: true})
}

// Patch implements [hooks.Applier].
func (c *Cluster) Patch(ctx context.Context, ref hooks.Ref, patch []byte, opts hooks.PatchOptions) (*unstructured.Unstructured, error) {
	return c.serveObject(ctx, Patch, ref, func() (fields, error) { return c.server.patch(ref, patch, opts.FieldManager) })
}

// Delete implements [hooks.Deleter].
func (c *Cluster) Delete(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
	_, err := serve(ctx, c, Delete, ref, func() (*entry, error) { return c.server.delete(ref, opts, false) })
	return err
}

// List implements [hooks.Lister]. Objects come sorted by namespace and name.
func (c *Cluster) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	ref := hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind, Namespace: opts.Namespace}
	return serve(ctx, c, List, ref, func() ([]*unstructured.Unstructured, error) {
		q, err := parseQuery(c.server, ref, opts.LabelSelector, opts.FieldSelector)
		if err != nil {
			return nil, err
		}
		var listed []*unstructured.Unstructured
		for _, e := range q.findIn(c.store) {
			content := e.content
			if opts.MetadataOnly {
				content = fields{"kind": e.key.Kind, "metadata": content["metadata"]}
			}
			listed = append(listed, exportAs(content, opts.APIVersion))
		}
		return listed, nil
	})
}

// Watch implements [hooks.Watcher]. Like a real server, it ends a watch whose
// reader falls hundreds of changes behind.
func (c *Cluster) Watch(ctx context.Context, opts hooks.WatchOptions) (watch.Interface, error) {
	ref := hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind, Namespace: opts.Namespace}
	return serve(ctx, c, Watch, ref, func() (watch.Interface, error) {
		q, err := parseQuery(c.server, ref, opts.LabelSelector, opts.FieldSelector)
		if err != nil {
			return nil, err
		}
		return c.watches.start(ctx, q, opts.APIVersion, q.findIn(c.store)), nil
	})
}

// Logs implements [hooks.LogReader]. It returns [Behavior.Logs] once the pod has started.
func (c *Cluster) Logs(ctx context.Context, pod hooks.Ref, opts hooks.LogOptions) (string, error) {
	return serve(ctx, c, Logs, pod, func() (string, error) {
		e, err := c.server.existing(pod)
		if err != nil {
			return "", err
		}
		containers := append(object.Maps(e.content, "spec", "initContainers"), object.Maps(e.content, "spec", "containers")...)
		named := func(container fields) bool { return container["name"] == opts.Container }
		if opts.Container != "" && !slices.ContainsFunc(containers, named) {
			return "", apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", opts.Container, pod.Name))
		}
		lines := slices.Collect(strings.Lines(e.work.output))
		if opts.TailLines > 0 {
			lines = lines[max(0, int64(len(lines))-opts.TailLines):]
		}
		text := strings.Join(lines, "")
		if opts.LimitBytes > 0 {
			text = text[:min(int64(len(text)), opts.LimitBytes)]
		}
		return text, nil
	})
}

// Map tells how the cluster serves a kind. An empty version stands for the
// preferred one.
func (c *Cluster) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	ref := hooks.Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind}
	return serve(ctx, c, Map, ref, func() (*meta.RESTMapping, error) {
		k, err := c.server.kinds.served(gvk)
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
