package diff

import (
	"context"
	"slices"
	"strings"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/write"
)

// kindFinder finds the schema of one object. Its sources are, in order of preference:
// the embedded table of built-in kinds, the CRDs that the caller gave, the cluster's
// OpenAPI document, and a guess from the live object. Only the third costs a request.
type kindFinder struct {
	gvk            kschema.GroupVersionKind
	manifest, live map[string]any
	crds           *crdSet
	cache          *schemaCache
}

// structure returns a schema that needs no request and no CRD. It is enough to
// match list items.
func (f kindFinder) structure() *schema.Kind {
	if kind := schema.Builtin(f.gvk); kind != nil {
		return kind
	}
	return schema.Guess(f.gvk, f.live)
}

// declared returns the schema of a built-in kind or of a given CRD, or nil.
func (f kindFinder) declared() *schema.Kind {
	if kind := schema.Builtin(f.gvk); kind != nil {
		return kind
	}
	return f.crds.find(f.gvk, f.cache)
}

// offline returns the best schema that needs no request.
func (f kindFinder) offline() *schema.Kind {
	if kind := f.declared(); kind != nil {
		return kind
	}
	return schema.Guess(f.gvk, f.live)
}

// forCures is like offline, but asks the cluster if the apply may need a cure.
func (f kindFinder) forCures(ctx context.Context) (*schema.Kind, error) {
	if kind := f.declared(); kind != nil {
		return kind, nil
	}
	if write.NeedsSchema(f.manifest, f.live) {
		if kind, err := f.cache.fromCluster(ctx, f.gvk, true, f.staleness); kind != nil || err != nil {
			return kind, err
		}
	}
	return schema.Guess(f.gvk, f.live), nil
}

// best returns the best schema from any source, and where the manifest does not fit it.
func (f kindFinder) best(ctx context.Context) (*schema.Kind, schema.Problems, error) {
	if kind := schema.Builtin(f.gvk); kind != nil {
		problems, err := f.builtinProblems(ctx, kind)
		return kind, problems, err
	}
	if kind := f.crds.find(f.gvk, f.cache); kind != nil {
		return kind, kind.Type.Validate(f.manifest), nil
	}
	kind, err := f.cache.fromCluster(ctx, f.gvk, false, f.staleness)
	if err != nil {
		return nil, nil, err
	}
	if kind != nil {
		return kind, kind.Type.Validate(f.manifest), nil
	}
	// An inferred schema is reliable only for metadata and the keys of lists, so other
	// problems are dropped.
	kind = schema.Guess(f.gvk, f.live)
	return kind, slices.DeleteFunc(kind.Type.Validate(f.manifest), func(p schema.Problem) bool {
		return p.Fault != schema.DuplicateKey && !strings.HasPrefix(p.Pointer, "/metadata")
	}), nil
}

// staleness says whether a schema from the cluster may have changed since it was fetched.
func (f kindFinder) staleness(kind *schema.Kind) staleness {
	switch {
	case len(kind.Type.Validate(f.manifest)) > 0:
		return checkNow
	case slices.ContainsFunc(kind.Type.Validate(merge.Content(f.live)), isUnknownField):
		return checkSoon
	}
	return current
}

func isUnknownField(p schema.Problem) bool { return p.Fault == schema.UnknownField }

// builtinProblems validates the manifest of a built-in kind. The cluster may be newer
// than the embedded schema, so an unknown field is allowed if the live object has it
// or the cluster's schema declares it.
func (f kindFinder) builtinProblems(ctx context.Context, kind *schema.Kind) (schema.Problems, error) {
	problems := slices.DeleteFunc(kind.Type.Validate(f.manifest), func(p schema.Problem) bool {
		_, inLive := jsonpointer.Get(f.live, jsonpointer.Split(p.Pointer)...)
		return isUnknownField(p) && inLive
	})
	if !slices.ContainsFunc(problems, isUnknownField) {
		return problems, nil
	}
	served, err := f.cache.fromCluster(ctx, f.gvk, true, func(served *schema.Kind) staleness {
		if slices.ContainsFunc(served.Type.Validate(f.manifest), isUnknownField) {
			return checkSoon
		}
		return current
	})
	if served == nil {
		return problems, err
	}
	return slices.Concat(slices.DeleteFunc(problems, isUnknownField),
		slices.DeleteFunc(served.Type.Validate(f.manifest), func(p schema.Problem) bool { return !isUnknownField(p) })), nil
}
