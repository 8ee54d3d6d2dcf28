package diff

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Compare is the two-way diff of two manifests, such as a pull request's base
// and head. Either may be nil. It makes no request and adds no default, but list
// items match by key, rules and masks apply, and stringData counts as data.
func (d *Differ) Compare(ctx context.Context, base, head *unstructured.Unstructured) (Result, error) {
	result := d.orDefault().compare(ctx, Pair{Desired: head, Live: base})
	return result, result.Err
}

// CompareAll is [Differ.Compare] for two sets, paired as by [Match]: those of
// head in order, then those that only base has. Its results and error are like
// those of [Differ.DiffPairs]. Charts may give one name to an ordinary object and
// to hooks of different events; such namesakes are paired by their events.
func (d *Differ) CompareAll(ctx context.Context, base, head []*unstructured.Unstructured) ([]Result, error) {
	pairs := matchRenders(base, head)
	results := make([]Result, len(pairs))
	d = d.WithCRDs(base...).WithCRDs(head...)
	parallel.Each(len(pairs), d.opts.Concurrency, func(i int) { results[i] = d.compare(ctx, pairs[i]) })
	return results, joinErrors(results)
}

func matchRenders(base, head []*unstructured.Unstructured) []Pair {
	shared := map[object.Key]bool{}
	for _, set := range [][]*unstructured.Unstructured{base, head} {
		seen := make(map[object.Key]bool, len(set))
		for _, obj := range set {
			if key := keyOf(obj); seen[key] {
				shared[key] = true
			} else {
				seen[key] = true
			}
		}
	}
	type group struct {
		base, head []*unstructured.Unstructured
		places     []int
	}
	groups := map[string]*group{}
	groupOf := func(obj *unstructured.Unstructured) *group {
		var events string
		if obj != nil && shared[keyOf(obj)] {
			events = object.Annotation(obj, object.HelmHookAnnotation) + object.Annotation(obj, object.ArgoHookAnnotation)
		}
		if groups[events] == nil {
			groups[events] = &group{}
		}
		return groups[events]
	}
	for _, obj := range base {
		g := groupOf(obj)
		g.base = append(g.base, obj)
	}
	for i, obj := range head {
		g := groupOf(obj)
		g.head, g.places = append(g.head, obj), append(g.places, i)
	}
	pairs := make([]Pair, len(head))
	for _, events := range slices.Sorted(maps.Keys(groups)) {
		g := groups[events]
		matched := Match(g.head, g.base)
		for i, place := range g.places {
			pairs[place] = matched[i]
		}
		pairs = append(pairs, matched[len(g.head):]...)
	}
	return pairs
}

func (d *Differ) compare(ctx context.Context, pair Pair) Result {
	q, err := d.ask(ctx, pair)
	if err != nil {
		return q.failed(err)
	}
	if q.desired != nil {
		q.ref = refOf(q.desired)
	}
	if err := q.checkSecretKeys(); err != nil {
		return q.failed(err)
	}
	both := &preparedPair{question: q}
	if both.liveContent, err = asWritten(q.live); err != nil {
		return q.failed(err)
	}
	if both.manifest, err = asWritten(q.desired); err != nil {
		return q.failed(err)
	}
	report := reporter{pair: both, result: Result{Ref: q.ref, Step: StepCompare}}
	if q.desired == nil || q.live == nil {
		report.fillWhole()
		return report.result
	}
	kind := both.kinds().offline()
	if _, err := report.fill(ctx, outcome{kind: kind, before: q.visible(both.liveContent, false), after: q.visible(both.manifest, false)}); err != nil {
		return q.failed(err)
	}
	if err := report.markWrittenOverBase(ctx, kind); err != nil {
		return q.failed(err)
	}
	return report.result
}

func asWritten(obj *unstructured.Unstructured) (map[string]any, error) {
	if obj == nil {
		return nil, nil
	}
	content, _, err := tree.Plain(obj.Object)
	return merge.SecretAsData(content), err
}
