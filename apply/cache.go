package apply

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/nilcheck"
)

// Cache holds copies of the objects that carry one of Keelson's labels, kept current
// by watches. *kube.Cache and *ctrlclient.Informers are Caches.
//
// It may lag by any amount. An engine only uses it to find that a step has nothing
// to do, or is still waiting; any other step is taken against the server. Methods
// are called from several goroutines, and must not wait for the server.
type Cache interface {
	// Peek returns the cached copy of ref, from among the objects of its kind that carry label,
	// which is [hooks.ReleaseLabel] or [RecordLabel]. watched says whether a watch is keeping those
	// objects current; if none is, Peek may start one. obj is nil if the cache has no copy.
	// Otherwise it has its managedFields, and belongs to the caller.
	Peek(ctx context.Context, ref hooks.Ref, label string) (obj *unstructured.Unstructured, watched bool)

	// SharesRights reports whether client has the permissions with which the cache is filled.
	// For any other client, the engine uses a cached object only in a version that this client
	// has itself read from the API server.
	SharesRights(client hooks.Getter) bool
}

// RecordLabel is on the Secret in which the default [Store] keeps a record, and holds the release's name.
const RecordLabel = recordLabel

// Identifier is an optional interface of a [Client]. An engine with a [Cache] remembers what
// each client has read, so that one tenant never sees another's objects. By default it tells
// clients apart with ==. Implement Identifier if a client is made anew for each step, or takes
// its credentials from the context.
type Identifier interface {
	// Identity is the same for two clients of one type only if they have the same rights.
	Identity(ctx context.Context) string
}

// stepFunc is one step of some kind, taken by the given engine.
type stepFunc func(context.Context, *Engine, Release) (Report, time.Duration, error)

// stepCached first takes a step against the cache, with no means to write. If that
// step would write, fail or tell of anything, it is dropped and taken again against the server.
func (e *Engine) stepCached(ctx context.Context, release Release, step stepFunc) (Report, time.Duration, error) {
	if e == nil || e.notebooks == nil || nilcheck.IsNil(e.client) || release.check() != nil {
		return step(ctx, e, release)
	}
	now := e.opts.Clock.Now()
	book := e.notebooks.of(release.id(), now)
	if rest := book.resting(); rest != nil {
		if report, next, stands := e.stepReadOnly(ctx, release, step, book, rest.lifetimes(&release, now, e.opts.CacheMaxAge)); stands {
			book.noteStep(report, next, nil)
			return report, next, nil
		}
	}
	noting := e.through(func(client Client) Client { return e.noting(ctx, client, book) })
	report, next, err := step(ctx, noting, release)
	book.noteStep(report, next, err)
	return report, next, err
}

// stepReadOnly reports whether its result stands.
func (e *Engine) stepReadOnly(
	ctx context.Context, release Release, step stepFunc, book *notebook, limits lifetimes,
) (_ Report, next time.Duration, stands bool) {
	// Giving up ends the context, so nothing that the step concludes afterwards is shared or remembered.
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	looking := e.through(func(client Client) Client {
		return cachedClient{server: e.noting(ctx, client, book), limits: limits, sharesRights: e.opts.Cache.SharesRights(client), giveUp: giveUp}
	})
	if _, inSecret := e.opts.Store.(secretStore); !inSecret && !nilcheck.IsNil(e.opts.Store) {
		looking.opts.Store = readOnlyStore{e.opts.Store, giveUp}
	}
	looking.readOnly, looking.opts.Logger = true, slog.New(slog.DiscardHandler)
	release.OnEvent = func(hooks.Event) { giveUp() }
	report, next, err := step(ctx, looking, release)
	return report, next, err == nil && ctx.Err() == nil
}

// through returns an engine with no cache, whose client and whose default Store's client are wrapped.
func (e *Engine) through(wrap func(Client) Client) *Engine {
	derived := e.WithClient(wrap(e.client))
	derived.notebooks = nil
	if store, inSecret := e.opts.Store.(secretStore); inSecret && !nilcheck.IsNil(store.client) {
		store.client = wrap(store.client)
		derived.opts.Store = store
	}
	if e.opts.Diff.Schemas != nil {
		derived.opts.Diff.Schemas = derived.client.(diff.SchemaSource)
	}
	return derived
}

func (e *Engine) noting(ctx context.Context, client Client, book *notebook) notingClient {
	return notingClient{
		client: client, schemas: e.opts.Diff.Schemas, cache: e.opts.Cache, clock: e.opts.Clock,
		release: book.release, notes: book.notesOf(readerOf(ctx, client)),
	}
}
