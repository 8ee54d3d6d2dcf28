package apply

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/keelson-sdk/keelson/hooks"
)

// cachedClient is the client of a step against the cache. It answers a read from the cache
// or from its notes, and asks the server where neither will do. Any other call gives the step up.
type cachedClient struct {
	server       notingClient
	limits       lifetimes
	sharesRights bool
	giveUp       func()
}

// recall returns the note on a question, if that is young enough.
func (c cachedClient) recall(q question, lifetime time.Duration) (note, bool) {
	noted, found := c.server.notes.get(q)
	return noted, found && noted.isYoungerThan(lifetime, c.server.clock.Now())
}

func (c cachedClient) Get(ctx context.Context, ref hooks.Ref, opts hooks.GetOptions) (*unstructured.Unstructured, error) {
	noted, found := c.recall(question{object: ref}, c.limits.maxAge)
	switch {
	case !found:
	case noted.hasBody():
		live := &unstructured.Unstructured{}
		return live, utiljson.Unmarshal([]byte(noted.body.Value()), &live.Object)
	case apierrors.IsForbidden(noted.refusal):
		return nil, noted.refusal
	default:
		cached, watched := c.server.cache.Peek(ctx, ref, labelOf(ref))
		if watched && cached != nil && noted.admits(cached, c.sharesRights) {
			return cached, nil
		}
		// An absent record means that a delete is done, and the host then stops stepping the release.
		// So the absence of a record is never taken from a note.
		mayRepeat := labelOf(ref) != RecordLabel && noted.isYoungerThan(c.limits.absence, c.server.clock.Now())
		if watched && cached == nil && noted.refusal != nil && mayRepeat {
			return nil, noted.refusal
		}
	}
	return c.server.Get(ctx, ref, opts)
}

func (c cachedClient) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	noted, found := c.recall(question{list: opts}, c.limits.lists)
	if !found {
		return c.server.List(ctx, opts)
	} else if !noted.hasBody() {
		return nil, noted.refusal
	}
	var contents []map[string]any
	err := utiljson.Unmarshal([]byte(noted.body.Value()), &contents)
	items := make([]*unstructured.Unstructured, len(contents))
	for i, content := range contents {
		items[i] = &unstructured.Unstructured{Object: content}
	}
	return items, err
}

func (c cachedClient) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	if noted, found := c.recall(question{kind: gvk}, c.limits.maxAge); found {
		return noted.mapping, nil
	}
	return c.server.Map(ctx, gvk)
}

func (c cachedClient) OpenAPI(ctx context.Context, gv schema.GroupVersion) ([]byte, error) {
	if noted, found := c.recall(question{schema: gv}, c.limits.maxAge); found && noted.hasBody() {
		return []byte(noted.body.Value()), nil
	}
	return c.server.OpenAPI(ctx, gv)
}

func (c cachedClient) Logs(context.Context, hooks.Ref, hooks.LogOptions) (string, error) {
	return "", refuse(c.giveUp)
}

func (c cachedClient) Create(context.Context, *unstructured.Unstructured, hooks.CreateOptions) (*unstructured.Unstructured, error) {
	return nil, refuse(c.giveUp)
}

func (c cachedClient) Apply(context.Context, *unstructured.Unstructured, hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	return nil, refuse(c.giveUp)
}

func (c cachedClient) Patch(context.Context, hooks.Ref, []byte, hooks.PatchOptions) (*unstructured.Unstructured, error) {
	return nil, refuse(c.giveUp)
}

func (c cachedClient) Delete(context.Context, hooks.Ref, hooks.DeleteOptions) error {
	return refuse(c.giveUp)
}

// readOnlyStore is a host's own Store in a step against the cache.
type readOnlyStore struct {
	Store
	giveUp func()
}

func (s readOnlyStore) Save(context.Context, types.NamespacedName, Record) (string, error) {
	return "", refuse(s.giveUp)
}

func (s readOnlyStore) Delete(context.Context, types.NamespacedName, string) error {
	return refuse(s.giveUp)
}

func refuse(giveUp func()) error {
	giveUp()
	return hooks.ErrReadOnly
}
