package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// ErrNoLister is the answer to a list if the host's client cannot make one.
var ErrNoLister = fmt.Errorf("the Getter is not a Lister: %w", errors.ErrUnsupported)

// Get reads an object afresh. It returns nil if the object is absent, and a
// no-match error if its kind is not served.
func (g *Gateway) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	live, err := askForObject(ctx, g, func() (*unstructured.Unstructured, error) {
		live, err := g.client.Get(ctx, ref)
		// A client that still remembers the kind of a deleted CRD asks for a URL that is gone.
		if apierr.IsUnknownURL(err) && g.lacksCRD(ctx, ref) {
			if live, err = g.client.Get(ctx, ref); apierr.IsUnknownURL(err) {
				return nil, &meta.NoKindMatchError{GroupKind: schema.GroupKind{Group: object.Group(ref.APIVersion), Kind: ref.Kind}}
			}
		}
		return live, err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// lacksCRD reports that the server itself knows no CRD for a kind that is not built in.
func (g *Gateway) lacksCRD(ctx context.Context, ref Ref) bool {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if !object.IsCustomGroup(resource.Group) {
		return false
	}
	_, err := g.client.Get(ctx, CRDOf(resource.GroupResource()))
	return apierrors.IsNotFound(apierr.Sort(err))
}

// CRDOf names the CustomResourceDefinition of a resource.
func CRDOf(resource schema.GroupResource) Ref {
	return Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: resource.String()}
}

// Find is Get for a caller to whom an object is absent if its kind is.
func (g *Gateway) Find(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	live, err := g.Get(ctx, ref)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return live, err
}

// Confirm returns the object with this UID, or nil if it is surely gone. A read
// can be stale and a write cannot, so it sends a patch that changes nothing.
// A gateway that must not write reads instead.
func (g *Gateway) Confirm(ctx context.Context, ref Ref, uid types.UID) (*unstructured.Unstructured, error) {
	if g.client.Patch != nil {
		return g.Patch(ctx, ref, uid, nil)
	}
	live, err := g.Get(ctx, ref)
	if live != nil && live.GetUID() != uid {
		return nil, nil
	}
	return live, err
}

// List reads the objects of one kind afresh.
func (g *Gateway) List(ctx context.Context, opts ListOptions) ([]*unstructured.Unstructured, error) {
	if g.client.List == nil {
		return nil, ErrNoLister
	}
	return ask(ctx, g, func() ([]*unstructured.Unstructured, error) { return g.client.List(ctx, opts) })
}

// ListOnce is List for a caller that accepts an answer given earlier to this gateway. It must not modify it.
func (g *Gateway) ListOnce(ctx context.Context, opts ListOptions) ([]*unstructured.Unstructured, error) {
	type answer = func() ([]*unstructured.Unstructured, error)
	once, _ := g.lists.LoadOrStore(opts, sync.OnceValues(func() ([]*unstructured.Unstructured, error) { return g.List(ctx, opts) }))
	return once.(answer)()
}

// Logs returns what a container has printed, or "" if the client cannot tell.
// They come from a node, so a failure says nothing of the API server.
func (g *Gateway) Logs(ctx context.Context, pod Ref, container string) (string, error) {
	if g.client.Logs == nil {
		return "", nil
	}
	// An unreachable node must not hold a step up.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return g.client.Logs(ctx, pod, container)
}

// Map tells a kind's resource and scope.
func (g *Gateway) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	return ask(ctx, g, func() (*meta.RESTMapping, error) { return g.client.Map(ctx, gvk) })
}

// Create fails if the name is taken.
func (g *Gateway) Create(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return askForObject(ctx, g, func() (*unstructured.Unstructured, error) { return g.client.Create(ctx, obj) })
}

// neverStored is a resourceVersion that no stored object has. The server ignores
// the version when it creates, so an apply with this one can only create.
const neverStored = "1"

// Apply writes obj, and gives a conflict unless the object is still as it was
// read. live is nil if the object was absent.
func (g *Gateway) Apply(ctx context.Context, obj, live *unstructured.Unstructured, force bool) (*unstructured.Unstructured, error) {
	guarded := object.With(obj, neverStored, "metadata", "resourceVersion")
	if live != nil {
		guarded.SetUID(live.GetUID())
		guarded.SetResourceVersion(live.GetResourceVersion())
	}
	return askForObject(ctx, g, func() (*unstructured.Unstructured, error) {
		return g.client.Apply(ctx, guarded, ApplyOptions{FieldManager: g.opts.FieldManager, Force: force})
	})
}

// DryRun returns what a forced apply of obj would store.
func (g *Gateway) DryRun(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return ask(ctx, g, func() (*unstructured.Unstructured, error) {
		return g.client.Apply(ctx, obj, ApplyOptions{FieldManager: g.opts.FieldManager, Force: true, DryRun: true})
	})
}

// DryRunNew is DryRun for an object that has not been read, and is expected to be
// absent. isAbsent says that the answer proves it to be, which saves the read.
func (g *Gateway) DryRunNew(ctx context.Context, obj *unstructured.Unstructured) (_ *unstructured.Unstructured, isAbsent bool, _ error) {
	answer, err := g.DryRun(ctx, object.With(obj, neverStored, "metadata", "resourceVersion"))
	if err != nil || answer == nil {
		return nil, apierr.IsNamespaceMissing(err), err
	}
	// An aggregated server that ignores the precondition answers with the version that it holds.
	version := answer.GetResourceVersion()
	return answer, version == "" || version == neverStored, nil
}

// Patch sends a merge patch to the object with this UID and no other. It returns nil if that one is gone.
func (g *Gateway) Patch(ctx context.Context, ref Ref, uid types.UID, changes map[string]any) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(object.With(&unstructured.Unstructured{Object: changes}, string(uid), "metadata", "uid").Object)
	if err != nil {
		return nil, err
	}
	live, err := askForObject(ctx, g, func() (*unstructured.Unstructured, error) { return g.client.Patch(ctx, ref, body) })
	if apierrors.IsNotFound(err) || apierr.IsWrongUID(err) {
		return nil, nil
	}
	return live, err
}

// Delete sends one delete with no safety check, and reports whether the object
// was there. It is for Keelson's own records; a release's objects go through [Remove].
func (g *Gateway) Delete(ctx context.Context, ref Ref, opts DeleteOptions) (found bool, err error) {
	_, err = ask(ctx, g, func() (struct{}, error) { return struct{}{}, g.client.Delete(ctx, ref, opts) })
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
