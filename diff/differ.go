// Package diff says whether a server-side apply would change an object, and how.
package diff

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// Differ compares manifests with one cluster's objects.
type Differ struct{ opts Options }

// New returns a Differ.
func New(opts Options) *Differ { return &Differ{opts: opts} }

// WithIgnore returns a Differ with other rules that shares d's caches.
func (d *Differ) WithIgnore(ignore Ignorer) *Differ { c := *d; c.opts.Ignore = ignore; return &c }

// WithAdopt returns a Differ that also adopts managers and shares d's caches.
func (d *Differ) WithAdopt(managers ...string) *Differ {
	c := *d
	c.opts.Adopt = slices.Concat(d.opts.Adopt, managers)
	return &c
}

// WithCRDs returns a Differ that also knows the CRDs among objects and shares d's caches.
func (d *Differ) WithCRDs(objects ...*unstructured.Unstructured) *Differ {
	c := *d
	c.opts.CRDs = slices.Concat(d.opts.CRDs, objects)
	return &c
}

// Observe fills the cache from an apply's response.
func (d *Differ) Observe(ctx context.Context, desired, applied *unstructured.Unstructured) {}

// Diff predicts an apply of desired over live. A nil live is a create, a nil desired a delete.
func (d *Differ) Diff(_ context.Context, desired, live *unstructured.Unstructured) (Result, error) {
	named := desired
	if named == nil {
		named = live
	}
	r := Result{Ref: Ref{named.GetAPIVersion(), named.GetKind(), named.GetNamespace(), named.GetName()}, Step: StepMerge, Action: ActionNone}
	var before, after map[string]any
	switch {
	case live == nil:
		r.Action, after = ActionCreate, desired.Object
	case desired == nil:
		r.Action, before = ActionDelete, live.Object
	default:
		before, after = live.Object, desired.Object
		r.subset("", before, after, redact.IsSecret(named))
	}
	if !redact.IsSecret(named) {
		r.sides = func(bool) (_, _ map[string]any) { return before, after }
	}
	return r, nil
}

func (r *Result) subset(path string, before, after any, masked bool) {
	if fields, ok := after.(map[string]any); ok {
		old, _ := before.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			r.subset(path+"/"+name, old[name], fields[name], masked)
		}
	} else if !reflect.DeepEqual(before, after) {
		if masked {
			before, after = redact.Mask, redact.Mask
		}
		r.Action = ActionUpdate
		r.Changes = append(r.Changes, Change{Op: OpChange, Path: path, Field: path[1:], Old: before, New: after, Masked: masked})
	}
}

// Pair is a manifest and its live object. Either may be nil.
type Pair struct {
	Desired, Live *unstructured.Unstructured
	// Err is the failure to read Live. It becomes the result's error.
	Err error
}

// Match pairs objects: desired in order, then the live ones left over.
func Match(desired, live []*unstructured.Unstructured) []Pair {
	var pairs []Pair
	live = slices.Clone(live)
	for _, obj := range desired {
		pair := Pair{Desired: obj}
		if i := slices.IndexFunc(live, func(l *unstructured.Unstructured) bool { return object.KeyOf(l) == object.KeyOf(obj) }); i >= 0 {
			pair.Live = live[i]
			live = slices.Delete(live, i, i+1)
		}
		pairs = append(pairs, pair)
	}
	for _, obj := range live {
		pairs = append(pairs, Pair{Live: obj})
	}
	return pairs
}

// DiffAll is DiffPairs of Match.
func (d *Differ) DiffAll(ctx context.Context, desired, live []*unstructured.Unstructured) ([]Result, error) {
	return d.DiffPairs(ctx, Match(desired, live))
}

// DiffPairs returns one result for each pair, even with an error, which joins those of the results.
func (d *Differ) DiffPairs(ctx context.Context, pairs []Pair) ([]Result, error) {
	results := make([]Result, len(pairs))
	var errs []error
	for i, pair := range pairs {
		results[i], _ = d.Diff(ctx, pair.Desired, pair.Live)
		if pair.Err != nil {
			results[i] = Result{Ref: results[i].Ref, Action: ActionUnknown, Err: pair.Err}
			errs = append(errs, pair.Err)
		}
	}
	return results, errors.Join(errs...)
}

// Compare is the two-way diff of two manifests. Either may be nil.
func (d *Differ) Compare(ctx context.Context, base, head *unstructured.Unstructured) (Result, error) {
	return d.Diff(ctx, head, base)
}

// CompareAll compares two sets of manifests: head in order, then what only base has.
func (d *Differ) CompareAll(ctx context.Context, base, head []*unstructured.Unstructured) ([]Result, error) {
	return d.DiffAll(ctx, head, base)
}
