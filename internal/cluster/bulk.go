package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// Reading is what [Gateway.Get] returns for one object.
type Reading struct {
	Object *unstructured.Unstructured
	Err    error
}

// Siblings selects the objects that share ref's kind and namespace, and carry the label of a release.
func Siblings(ref Ref, release string) ListOptions {
	return ListOptions{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, LabelSelector: object.ReleaseLabel + "=" + release}
}

// IsWorthListing reports whether one list costs less than reading the wanted objects
// one by one. total is about how many objects the list would return.
func IsWorthListing(wanted, total int) bool {
	const sureGain = 100
	return wanted >= 2 && wanted >= min(total/10, sureGain)
}

// Bulk reads many objects of one release in few requests. It makes each list once,
// so keep it only for as long as a read may be old. It is not safe for concurrent use.
//
// A list by label cannot show that an object is absent, since that may only lack the
// label. So whatever no list has shown is read by itself.
type Bulk struct {
	Gateway *Gateway
	// Release is the value of the label. If it is empty, nothing is listed.
	Release string
	// Total, unless nil, tells how many of the release's objects a list would return.
	Total       func(ListOptions) int
	Concurrency int

	listed map[ListOptions]listing
}

type listing map[types.NamespacedName]*unstructured.Unstructured

// Get returns a reading for each of refs.
func (b *Bulk) Get(ctx context.Context, refs []Ref) []Reading {
	due, readings := b.listsFor(refs), make([]Reading, len(refs))
	var single, covered []int
	for i, ref := range refs {
		if _, isListed := b.listed[Siblings(ref, b.Release)]; isListed {
			covered = append(covered, i)
		} else {
			single = append(single, i)
		}
	}
	read := func(i int) { readings[i].Object, readings[i].Err = b.Gateway.Get(ctx, refs[i]) }
	listings := make([]listing, len(due))
	parallel.Each(len(due)+len(single), b.Concurrency, func(i int) {
		if i < len(due) {
			listings[i] = b.list(ctx, due[i])
		} else {
			read(single[i-len(due)])
		}
	})
	for i, opts := range due {
		b.listed[opts] = listings[i]
	}

	var unlisted []int
	for _, i := range covered {
		found := b.listed[Siblings(refs[i], b.Release)]
		readings[i].Object = found[types.NamespacedName{Namespace: refs[i].Namespace, Name: refs[i].Name}]
		if readings[i].Object == nil {
			unlisted = append(unlisted, i)
		}
	}
	parallel.Each(len(unlisted), b.Concurrency, func(i int) { read(unlisted[i]) })
	return readings
}

// Forget makes the next call of Get list anew.
func (b *Bulk) Forget() { b.listed = nil }

// listsFor returns the lists that are yet to be made for refs, and reserves their places.
func (b *Bulk) listsFor(refs []Ref) (due []ListOptions) {
	if b.Release == "" || b.Gateway.client.List == nil {
		return nil
	}
	if b.listed == nil {
		b.listed = map[ListOptions]listing{}
	}
	wanted := map[ListOptions]int{}
	for _, ref := range refs {
		wanted[Siblings(ref, b.Release)]++
	}
	for _, ref := range refs {
		opts := Siblings(ref, b.Release)
		if _, isListed := b.listed[opts]; !isListed && b.isWorthListing(opts, wanted[opts]) {
			b.listed[opts], due = listing{}, append(due, opts)
		}
	}
	return due
}

func (b *Bulk) isWorthListing(opts ListOptions, wanted int) bool {
	return IsWorthListing(wanted, wanted) && (b.Total == nil || IsWorthListing(wanted, b.Total(opts)))
}

// list shows nothing if it fails. A proxy may turn away a list and let single reads
// through, so the failure is neither repeated nor taken for an outage.
func (b *Bulk) list(ctx context.Context, opts ListOptions) listing {
	items, _ := New(b.Gateway.client, b.Gateway.WithoutWaiting().opts).List(ctx, opts)
	found := make(listing, len(items))
	for _, item := range items {
		// A host's Lister may leave out what its Getter must keep.
		isWhole := item != nil && item.GetUID() != "" && item.GetKind() == opts.Kind && item.GetAPIVersion() == opts.APIVersion &&
			object.Field(item.Object, "metadata", "managedFields") != nil
		if isWhole {
			found[types.NamespacedName{Namespace: item.GetNamespace(), Name: item.GetName()}] = item
		}
	}
	return found
}
