package diff

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// DefaultFieldManager is the field manager of a [Differ] that names none.
const DefaultFieldManager = "keelson"

const (
	defaultConcurrency = 8
	defaultCacheSize   = 10000
	defaultCacheTTL    = 30 * time.Minute
)

// Options configure a [Differ]. The zero value works, with no cluster.
type Options struct {
	// FieldManager is the manager whose apply is predicted. It decides which
	// fields count as removed. The default is [DefaultFieldManager].
	FieldManager string

	// Strategy says when to ask the server. The default is [StrategyAuto].
	Strategy Strategy

	// Ignore hides differences. Without it, only status is ignored.
	Ignore Ignorer

	// DryRunner asks the server. Without it, every diff is local.
	DryRunner DryRunner

	// Schemas supplies the schemas that are neither built in nor given as CRDs.
	// The default is DryRunner, if that is a SchemaSource too.
	Schemas SchemaSource

	// CRDs supply the schemas of custom resources. Objects of other kinds are
	// passed over. They are read when needed, so they must not change.
	CRDs []*unstructured.Unstructured

	// Adopt names managers whose fields are taken over before the apply, so that
	// those which the manifest lacks are removed: a previous deployer such as
	// "helm", or "kubectl-edit". Client-side apply is always taken over.
	Adopt []string

	// Mask lists values to hide besides those of Secrets.
	Mask []MaskRule

	// ReportForeign fills [Result.Foreign].
	ReportForeign bool

	// Concurrency bounds the dry runs in flight. The default is 8.
	Concurrency int

	// CacheSize bounds the number of cached verdicts, of which a large one counts
	// once for every 16 KiB. The default is 10,000, and a negative size turns the
	// cache off.
	CacheSize int

	// CacheTTL bounds the age of a cached verdict or schema, and so how long a
	// change to admission goes unseen. The default is 30 minutes.
	CacheTTL time.Duration

	// Clock ages the cache. The default is the system's.
	Clock Clock

	// Logger gets a debug record for each dry run. The default discards them.
	Logger *slog.Logger
}

// Strategy says when a [Differ] asks the API server.
type Strategy string

const (
	// StrategyAuto walks the objects, and asks the server only if that does not
	// show them to be in sync. If the server cannot be asked, it merges locally
	// and sets [Result.Fallback].
	StrategyAuto Strategy = "auto"
	// StrategyLocal walks the objects, then merges locally. It makes no dry run.
	StrategyLocal Strategy = "local"
	// StrategyServer takes every verdict from a dry run, cached or new. It merges locally only
	// where the apply needs a workaround that no dry run can show; see [NoteWorkaround].
	StrategyServer Strategy = "server"
)

// MaskRule hides the values at and below one path, as a Secret's are hidden.
type MaskRule struct {
	// Group and Kind select objects, in any case. Empty or "*" matches any, and
	// the group "core" the core group.
	Group, Kind string
	// Path is a JSON pointer, in which a segment "*" matches any key or index.
	Path string
}

// Ignorer says which differences do not count. *normalize.Rules is one. Its
// methods are called from several goroutines and never modify their arguments.
//
// If it also has the method ProtectedManifest of *normalize.Rules, a diff sets [IgnoredChange].Written.
type Ignorer interface {
	// VisitIgnored calls visit with the JSON pointer of each field of obj that a
	// rule covers, and a short label of that rule, until visit returns false.
	// other is the other side of the comparison, or nil. Status is not reported.
	VisitIgnored(ctx context.Context, obj, other *unstructured.Unstructured, visit func(pointer, rule string) bool) error

	// IgnoresStatus reports whether the status of obj is left out.
	IgnoresStatus(obj *unstructured.Unstructured) bool

	// Canonical returns obj with equivalent values spelled one way and no field
	// ignored, or obj itself if there is nothing to do.
	Canonical(obj *unstructured.Unstructured) (*unstructured.Unstructured, error)
}

// DryRunner asks one cluster what an apply would store. *kube.Client is one.
type DryRunner interface {
	// DryRun is a server-side apply with conflicts forced that stores nothing.
	// It returns the server's answer with its managedFields, and does not modify
	// obj. Errors from the server keep their type; a kind that is not served
	// gives an error for which meta.IsNoMatchError holds.
	DryRun(ctx context.Context, obj *unstructured.Unstructured, opts DryRunOptions) (*unstructured.Unstructured, error)
}

// DryRunOptions are the options of [DryRunner.DryRun].
type DryRunOptions struct {
	FieldManager string
}

// DryRunnerFunc makes a [DryRunner] of a function.
type DryRunnerFunc func(ctx context.Context, obj *unstructured.Unstructured, opts DryRunOptions) (*unstructured.Unstructured, error)

// DryRun calls f.
func (f DryRunnerFunc) DryRun(ctx context.Context, obj *unstructured.Unstructured, opts DryRunOptions) (*unstructured.Unstructured, error) {
	return f(ctx, obj, opts)
}

// SchemaSource reads one cluster's schemas. *kube.Client is one.
type SchemaSource interface {
	// OpenAPI returns the current OpenAPI v3 document of one group version, as JSON.
	OpenAPI(ctx context.Context, gv schema.GroupVersion) ([]byte, error)
}

// Clock tells the time. A hooks.Clock is one.
type Clock interface {
	Now() time.Time
}
