package diff

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// Pair is a manifest and its live object. Either may be nil.
type Pair struct {
	Desired, Live *unstructured.Unstructured
	// Err is the failure to read Live. It becomes the result's error.
	Err error
}

// Match pairs objects by group, kind, namespace and name, whatever their API
// versions. It returns those of desired in order, then the live ones left over.
// An object that names no namespace matches the only one of its kind and name. A
// manifest that repeats an earlier one gets an error.
func Match(desired, live []*unstructured.Unstructured) []Pair {
	byKey := make(map[object.Key]int, len(live))
	for i, obj := range live {
		if _, repeated := byKey[keyOf(obj)]; obj != nil && !repeated {
			byKey[keyOf(obj)] = i
		}
	}
	pairs := make([]Pair, len(desired), len(desired)+len(live))
	taken, seen := make([]bool, len(live)), make(map[object.Key]bool, len(desired))
	for i, obj := range desired {
		pairs[i].Desired = obj
		key := keyOf(obj)
		if at, found := byKey[key]; seen[key] && key.Name != "" {
			pairs[i].Err = errors.New("the object is in the set more than once")
		} else if found && !taken[at] {
			pairs[i].Live, taken[at] = live[at], true
		}
		seen[key] = true
	}
	var left []*unstructured.Unstructured
	for i, obj := range live {
		// A second copy of an object, as under another version, is not one to delete.
		if obj != nil && !taken[i] && byKey[keyOf(obj)] == i {
			left = append(left, obj)
		}
	}
	for _, obj := range matchWithoutNamespace(pairs, left) {
		if obj != nil {
			pairs = append(pairs, Pair{Live: obj})
		}
	}
	return pairs
}

// matchWithoutNamespace completes pairs from left, and sets to nil those it takes.
func matchWithoutNamespace(pairs []Pair, left []*unstructured.Unstructured) []*unstructured.Unstructured {
	byName := map[object.Key][]int{}
	for i, obj := range left {
		key := keyOf(obj)
		key.Namespace = ""
		byName[key] = append(byName[key], i)
	}
	for i, pair := range pairs {
		if pair.Live != nil || pair.Err != nil || pair.Desired == nil {
			continue
		}
		key := keyOf(pair.Desired)
		namespace := key.Namespace
		key.Namespace = ""
		if at := byName[key]; len(at) == 1 && left[at[0]] != nil && (namespace == "" || refOf(left[at[0]]).Namespace == "") {
			pairs[i].Live, left[at[0]] = left[at[0]], nil
		}
	}
	return left
}

func keyOf(obj *unstructured.Unstructured) object.Key {
	ref := refOf(obj)
	if ref.Name == "" && obj != nil {
		ref.Kind += " " + generateNameOf(obj)
	}
	return object.NewKey(ref.APIVersion, ref.Kind, ref.Namespace, ref.Name)
}

// DiffAll is [Differ.DiffPairs] of what [Match] pairs. A live object that no
// manifest matches is reported as a delete.
func (d *Differ) DiffAll(ctx context.Context, desired, live []*unstructured.Unstructured) ([]Result, error) {
	return d.DiffPairs(ctx, Match(desired, live))
}

// DiffPairs diffs a set of objects that are applied together. The set's CRDs
// serve as schemas, and no dry run is made of an object whose namespace the set
// creates or whose CRD it changes.
//
// It returns one result for each pair, in order, even with an error, which joins
// those of the results.
func (d *Differ) DiffPairs(ctx context.Context, pairs []Pair) ([]Result, error) {
	d = d.orDefault()
	var foundations, rest []int
	var manifests []*unstructured.Unstructured
	for i, pair := range pairs {
		if key := keyOf(pair.Desired); key.IsCRD() || key.IsNamespace() {
			foundations, manifests = append(foundations, i), append(manifests, pair.Desired)
		} else {
			rest = append(rest, i)
		}
	}
	results := make([]Result, len(pairs))
	parallel.Each(len(foundations), d.opts.Concurrency, func(n int) { results[foundations[n]] = d.diff(ctx, pairs[foundations[n]], "") })

	newNamespaces, changedKinds := map[string]bool{}, map[kschema.GroupKind]bool{}
	for _, i := range foundations {
		if keyOf(pairs[i].Desired).IsNamespace() {
			newNamespaces[results[i].Name] = results[i].Action == ActionCreate
		} else {
			changedKinds[object.DefinedKind(pairs[i].Desired)] = changesDefinition(results[i])
		}
	}
	d = d.WithCRDs(manifests...)
	parallel.Each(len(rest), d.opts.Concurrency, func(n int) {
		pair := pairs[rest[n]]
		var pending Fallback
		if key := keyOf(pair.Desired); changedKinds[key.GroupKind()] {
			pending = FallbackCRDChanges
		} else if newNamespaces[key.Namespace] && pair.Live == nil {
			pending = FallbackNamespaceMissing
		}
		results[rest[n]] = d.diff(ctx, pair, pending)
	})
	return results, joinErrors(results)
}

func changesDefinition(crd Result) bool {
	for _, change := range crd.Changes {
		if strings.HasPrefix(change.Path, "/spec") {
			return true
		}
	}
	return crd.Action == ActionCreate
}

func joinErrors(results []Result) error {
	var errs []error
	for _, result := range results {
		if result.Err != nil {
			errs = append(errs, result.Err)
		}
	}
	return errors.Join(errs...)
}
