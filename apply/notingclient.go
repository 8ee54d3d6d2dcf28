package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"unique"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

// notingClient passes every call on to the server, and notes the answers for a later [cachedClient].
type notingClient struct {
	client  Client
	schemas diff.SchemaSource
	cache   Cache
	clock   hooks.Clock
	release types.NamespacedName
	notes   *notes
}

func (c notingClient) Get(ctx context.Context, ref hooks.Ref, opts hooks.GetOptions) (*unstructured.Unstructured, error) {
	live, err := c.client.Get(ctx, ref, opts)
	q := question{object: ref}
	switch {
	case apierrors.IsNotFound(apierr.Sort(err)):
		c.notes.put(q, note{at: c.clock.Now(), refusal: err})
		c.warm(ctx, ref)
	case isReference(ref, live, c.release) && (live != nil || err != nil):
		body, encodeErr := json.Marshal(live)
		c.noteBody(q, body, cmp.Or(err, encodeErr))
	default:
		c.noteVersion(ctx, ref, live, err)
	}
	return live, err
}

func (c notingClient) Create(
	ctx context.Context, obj *unstructured.Unstructured, opts hooks.CreateOptions,
) (*unstructured.Unstructured, error) {
	stored, err := c.client.Create(ctx, obj, opts)
	c.noteVersion(ctx, hooks.RefOf(obj), stored, err)
	return stored, err
}

func (c notingClient) Apply(
	ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions,
) (*unstructured.Unstructured, error) {
	stored, err := c.client.Apply(ctx, obj, opts)
	if !opts.DryRun {
		c.noteVersion(ctx, hooks.RefOf(obj), stored, err)
	}
	return stored, err
}

func (c notingClient) Patch(ctx context.Context, ref hooks.Ref, patch []byte, opts hooks.PatchOptions) (*unstructured.Unstructured, error) {
	stored, err := c.client.Patch(ctx, ref, patch, opts)
	c.noteVersion(ctx, ref, stored, err)
	return stored, err
}

func (c notingClient) Delete(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
	c.notes.drop(question{object: ref})
	return c.client.Delete(ctx, ref, opts)
}

func (c notingClient) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := c.client.Map(ctx, gvk)
	if q := (question{kind: gvk}); err == nil && mapping != nil {
		c.notes.put(q, note{at: c.clock.Now(), mapping: mapping})
	} else {
		c.notes.drop(q)
	}
	return mapping, err
}

func (c notingClient) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	lister, can := c.client.(hooks.Lister)
	if !can {
		return nil, cluster.ErrNoLister
	}
	items, err := lister.List(ctx, opts)
	if opts == cluster.Siblings(hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind, Namespace: opts.Namespace}, c.release.Name) {
		// This list stands for a read of each object, and a step against the cache asks for them one by one.
		for _, item := range items {
			c.noteVersion(ctx, hooks.RefOf(item), item, err)
		}
		return items, err
	}
	body, encodeErr := json.Marshal(items)
	c.noteBody(question{list: opts}, body, cmp.Or(err, encodeErr))
	return items, err
}

func (c notingClient) Logs(ctx context.Context, pod hooks.Ref, opts hooks.LogOptions) (string, error) {
	if reader, can := c.client.(hooks.LogReader); can {
		return reader.Logs(ctx, pod, opts)
	}
	return "", nil
}

func (c notingClient) OpenAPI(ctx context.Context, gv schema.GroupVersion) ([]byte, error) {
	document, err := c.schemas.OpenAPI(ctx, gv)
	c.noteBody(question{schema: gv}, document, err)
	return document, err
}

// noteVersion notes only the UID and resourceVersion that the server has shown. The cache holds the content.
func (c notingClient) noteVersion(ctx context.Context, ref hooks.Ref, live *unstructured.Unstructured, err error) {
	q := question{object: ref}
	if err != nil || live == nil || live.GetLabels()[labelOf(ref)] == "" {
		c.notes.drop(q)
		return
	}
	c.notes.put(q, note{at: c.clock.Now(), uid: live.GetUID(), version: live.GetResourceVersion()})
	c.warm(ctx, ref)
}

func (c notingClient) noteBody(q question, body []byte, err error) {
	switch {
	case err == nil:
		c.notes.put(q, note{at: c.clock.Now(), body: unique.Make(string(body))})
	case apierrors.IsForbidden(err) && !apierr.IsPassing(err):
		c.notes.put(q, note{at: c.clock.Now(), refusal: err})
	default:
		c.notes.drop(q)
	}
}

// warm has the cache start the watch that the next step will ask for.
func (c notingClient) warm(ctx context.Context, ref hooks.Ref) {
	if !isSecretNamed(ref, historySecrets.prefix) {
		c.cache.Peek(ctx, ref, labelOf(ref))
	}
}
