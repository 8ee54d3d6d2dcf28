package apply

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/health/operators"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/nilcheck"
)

// Client is one cluster. *kube.Client and *applytest.Cluster are Clients.
//
// A Client may also be a [hooks.Lister], a [hooks.Watcher], a [hooks.LogReader]
// and a [diff.SchemaSource]. The engine uses each if it is there.
type Client interface {
	hooks.Getter
	hooks.Applier
	hooks.Deleter

	// Map tells a kind's resource and scope. An empty version means the
	// preferred one. A kind or version that the server says it does not serve
	// gives an error for which meta.IsNoMatchError holds.
	Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error)
}

// Options configure an [Engine]. The zero value works.
type Options struct {
	// FieldManager is "keelson" by default.
	FieldManager string
	// Store keeps the releases' records; by default each in a Secret in its namespace.
	Store Store
	// Health judges objects; by default with the rules of package operators.
	Health *health.Checker
	// Diff tunes the comparison, with Strategy, Mask and the cache's bounds for
	// instance. The engine sets FieldManager, Ignore, DryRunner, Clock and Logger.
	Diff diff.Options

	// Cache, if set, lets a step that has nothing to do, or is still waiting, make no
	// request. Blocking calls, previews and Status do not use it. Its watches need more rights.
	Cache Cache
	// CacheMaxAge is the longest time for which the steps of a release rely on the Cache. After
	// it, one step reads everything from the API server again. The default is an hour.
	CacheMaxAge time.Duration

	// Retry, PollInterval and Concurrency are those of [hooks.Machine].
	Retry        hooks.Retry
	PollInterval time.Duration
	Concurrency  int

	// OnUnreachable is told when the API server does not answer, and until when at the
	// latest the call will keep trying. It may be called from several goroutines at once.
	// The retries within a run are events instead.
	OnUnreachable func(hooks.Diagnosis)

	// Clock is by default the Client, if that is a Clock too, and else the system's.
	Clock  hooks.Clock
	Logger *slog.Logger
}

// Engine manages the releases of one cluster. Make one and keep it, since it
// remembers the server's verdicts. It is safe for concurrent use.
type Engine struct {
	client Client
	opts   Options
	health func() (*health.Checker, error)
	// differ may ask the server; localDiffer never does.
	differ, localDiffer *diff.Differ
	// notebooks is nil unless steps use a cache. readOnly is set for a step against it.
	notebooks *notebooks
	readOnly  bool
	memos     *memos
}

// New returns an engine that works through client. It makes no request. client
// may be nil if every call goes through [Engine.WithClient].
func New(client Client, opts Options) *Engine {
	if nilcheck.IsNil(client) {
		client = nil
	}
	opts.FieldManager = cmp.Or(opts.FieldManager, diff.DefaultFieldManager)
	if opts.Concurrency <= 0 {
		opts.Concurrency = cluster.DefaultConcurrency
	}
	if nilcheck.IsNil(opts.Clock) {
		opts.Clock = clock.System{}
		if virtual, ok := client.(hooks.Clock); ok {
			opts.Clock = virtual
		}
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}

	tuning := opts.Diff
	tuning.FieldManager, tuning.Ignore, tuning.Clock, tuning.Logger = opts.FieldManager, nil, opts.Clock, opts.Logger
	tuning.DryRunner = diff.DryRunnerFunc(dryRunAsCaller)
	tuning.Concurrency = cmp.Or(tuning.Concurrency, opts.Concurrency)
	if nilcheck.IsNil(tuning.Schemas) {
		tuning.Schemas, _ = client.(diff.SchemaSource)
	}
	opts.Diff = tuning
	e := &Engine{client: client, opts: opts, differ: diff.New(tuning), memos: &memos{byRelease: map[types.NamespacedName]usedMemo{}}}
	if !nilcheck.IsNil(opts.Cache) {
		e.opts.CacheMaxAge = cmp.Or(max(opts.CacheMaxAge, 0), time.Hour)
		e.notebooks = &notebooks{lifetime: e.opts.CacheMaxAge, byRelease: map[types.NamespacedName]*notebook{}}
	}
	tuning.Strategy = diff.StrategyLocal
	e.localDiffer = diff.New(tuning)
	e.health = sync.OnceValues(func() (*health.Checker, error) {
		if opts.Health != nil {
			return opts.Health, nil
		}
		return health.New(health.Options{Rules: operators.Rules()})
	})
	return e
}

// WithClient returns an engine that shares e's caches but works through
// another client of the same cluster, such as one with a tenant's rights. The
// default Store uses that client too. Schemas are among the caches: they come
// from Options.Diff.Schemas, or else from the client given to [New].
func (e *Engine) WithClient(client Client) *Engine {
	if e == nil || e.differ == nil {
		return New(client, Options{})
	}
	derived := *e
	derived.client = client
	return &derived
}
