package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Differ compares manifests with the objects of one cluster. It holds that
// cluster's verdicts and schemas, so make one with [New] and keep it. It is safe
// for concurrent use, and never modifies the objects that it is given.
type Differ struct {
	opts Options
	// invalid is the error in opts, if any. Every call returns it.
	invalid  error
	crds     *crdSet
	verdicts *verdictCache
	schemas  *schemaCache
	// requests holds a token for each dry run in flight.
	requests chan struct{}
}

// New returns a Differ. Options that make no sense fail each call.
func New(opts Options) *Differ {
	opts.FieldManager = cmp.Or(opts.FieldManager, DefaultFieldManager)
	opts.Strategy = cmp.Or(opts.Strategy, StrategyAuto)
	opts.Concurrency = cmp.Or(max(opts.Concurrency, 0), defaultConcurrency)
	opts.CacheSize = cmp.Or(opts.CacheSize, defaultCacheSize)
	opts.CacheTTL = cmp.Or(opts.CacheTTL, defaultCacheTTL)
	opts.Adopt, opts.Mask = slices.Clone(opts.Adopt), slices.Clone(opts.Mask)
	if nilcheck.IsNil(opts.DryRunner) {
		opts.DryRunner = nil
	}
	if nilcheck.IsNil(opts.Schemas) {
		opts.Schemas, _ = opts.DryRunner.(SchemaSource)
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	now := time.Now
	if !nilcheck.IsNil(opts.Clock) {
		now = opts.Clock.Now
	}
	return &Differ{
		opts:     opts,
		invalid:  opts.check(),
		crds:     newCRDSet(nil, opts.CRDs),
		verdicts: newVerdictCache(opts.CacheSize, now),
		schemas:  newSchemaCache(opts.Schemas, opts.CacheTTL, now),
		requests: make(chan struct{}, opts.Concurrency),
	}
}

// orDefault gives a Differ that is nil, or did not come from [New], the default options.
func (d *Differ) orDefault() *Differ {
	if d == nil || d.schemas == nil {
		return New(Options{})
	}
	return d
}

func (o Options) check() error {
	switch {
	case o.Strategy != StrategyAuto && o.Strategy != StrategyLocal && o.Strategy != StrategyServer:
		return fmt.Errorf("unknown strategy %q: want auto, local or server", o.Strategy)
	case o.Strategy == StrategyServer && o.DryRunner == nil:
		return errors.New("strategy server needs a DryRunner")
	}
	for _, rule := range o.Mask {
		if !strings.HasPrefix(rule.Path, "/") {
			return fmt.Errorf("mask path %q is not a JSON pointer, such as /data", rule.Path)
		}
	}
	return nil
}

// WithIgnore returns a Differ that has ignore in place of d's rules, and shares
// d's caches and its bound on dry runs.
func (d *Differ) WithIgnore(ignore Ignorer) *Differ {
	derived := *d.orDefault()
	derived.opts.Ignore = ignore
	return &derived
}

// WithAdopt is like [Differ.WithIgnore], and adds to [Options.Adopt].
func (d *Differ) WithAdopt(managers ...string) *Differ {
	derived := *d.orDefault()
	derived.opts.Adopt = slices.Concat(derived.opts.Adopt, managers)
	return &derived
}

// WithCRDs is like [Differ.WithIgnore], and adds to [Options.CRDs]. Of two CRDs
// for one kind, the later counts.
func (d *Differ) WithCRDs(objects ...*unstructured.Unstructured) *Differ {
	derived := *d.orDefault()
	derived.crds = newCRDSet(derived.crds, objects)
	return &derived
}

// Diff says what a server-side apply of desired would do to live. A nil live
// means that the object does not exist, and a nil desired that it is to go.
// Read live with its managedFields, and under the API version of desired.
//
// With an error, which is also [Result.Err], the action is [ActionUnknown]. A
// manifest that the local merge refuses gives a [*SchemaError], and the server's
// errors keep their type.
func (d *Differ) Diff(ctx context.Context, desired, live *unstructured.Unstructured) (Result, error) {
	result := d.orDefault().diff(ctx, Pair{Desired: desired, Live: live}, "")
	return result, result.Err
}

// diff compares one pair. pending, if set, is why a dry run would mislead: the same
// set has yet to create the namespace or to change the CRD.
func (d *Differ) diff(ctx context.Context, pair Pair, pending Fallback) Result {
	q, err := d.ask(ctx, pair)
	if err != nil {
		return q.failed(err)
	}
	d.schemas.notice(q.live, false)
	mayWalk := q.desired != nil && q.live != nil && d.opts.Strategy != StrategyServer &&
		pending != FallbackCRDChanges && object.String(q.live.Object, "apiVersion") == q.ref.APIVersion
	if mayWalk && !d.opts.ReportForeign && q.walksClean() {
		return Result{Ref: q.ref, Action: ActionNone, Step: StepWalk, sides: q.unchangedSides}
	}
	prepared, err := q.prepare(ctx)
	if err != nil {
		return q.failed(err)
	}
	result, err := diffPrepared(ctx, prepared, mayWalk, pending)
	if err != nil {
		return q.failed(err)
	}
	return result
}

// Observe tells d that an apply of desired by its field manager has just returned
// applied. That is the server's verdict on the two, so a diff of them needs no
// dry run, however admission changed the object. For a CRD, it also drops what d
// has cached about that API group.
func (d *Differ) Observe(ctx context.Context, desired, applied *unstructured.Unstructured) {
	d = d.orDefault()
	q, err := d.ask(ctx, Pair{Desired: desired, Live: applied})
	if err != nil || desired == nil || applied == nil {
		return
	}
	d.schemas.notice(applied, true)
	if d.opts.DryRunner == nil || d.opts.Strategy == StrategyLocal || d.opts.Strategy == StrategyAuto && q.walksClean() {
		return
	}
	// What cannot be cached now is asked later, and any error is reported then.
	if pair, err := q.prepare(ctx); err == nil && len(pair.takenOver) == 0 {
		if sd, err := newServerDiff(ctx, pair); err == nil {
			d.verdicts.put(sd.key, &verdict{owned: tree.CopyMap(pair.owned), lifetime: d.opts.CacheTTL})
		}
	}
}
