package apply

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// memo saves the steps of one run from working out the same things again and again:
// the decoded record, the digests of the manifests, and the plan. Each is reused only for
// input that is equal in full, so a step decides just as it would with no memo.
// What it holds is never modified, so steps may share it. A nil memo keeps nothing.
type memo struct {
	record    atomic.Pointer[memoRecord]
	manifests atomic.Pointer[[]memoManifest]
	plan      atomic.Pointer[memoPlan]
}

// memoRecord keeps the inventory decoded, since that is what grows with a release.
type memoRecord struct {
	stored, withoutInventory []byte
	inventory                []entry
}

type memoManifest struct {
	// given is a copy of the host's object, which the host is free to change after the call.
	given *unstructured.Unstructured
	read  manifest
}

type memoPlan struct {
	objects []*unstructured.Unstructured
	options hooks.PlanOptions
	plan    *hooks.Plan
}

// decodeRecord returns a record that belongs to the caller.
func (m *memo) decodeRecord(data []byte, release types.NamespacedName) (*record, error) {
	if m == nil {
		return decodeRecord(data, release)
	}
	if kept := m.record.Load(); kept != nil && bytes.Equal(kept.stored, data) {
		r := &record{}
		err := json.Unmarshal(kept.withoutInventory, r)
		r.Inventory = cloneInventory(kept.inventory)
		return r, err
	}
	r, err := decodeRecord(data, release)
	if err != nil || len(r.Main.State.Waits) == 0 {
		// Unless the run waits, this step will save another record.
		return r, err
	}
	rest := *r
	rest.Inventory = nil
	text, err := json.Marshal(&rest)
	if err == nil {
		m.record.Store(&memoRecord{stored: bytes.Clone(data), withoutInventory: text, inventory: cloneInventory(r.Inventory)})
	}
	return r, err
}

func cloneInventory(inventory []entry) []entry {
	inventory = slices.Clone(inventory)
	for i := range inventory {
		e := &inventory[i]
		e.Annotations, e.FormerMarks, e.Spared, e.Held = maps.Clone(e.Annotations), maps.Clone(e.FormerMarks), e.Spared.DeepCopy(), slices.Clone(e.Held)
		for j, held := range e.Held {
			e.Held[j].Desired, e.Held[j].Live = tree.Copy(held.Desired), tree.Copy(held.Live)
		}
		if e.Restart != nil {
			e.Restart = &restart{Count: e.Restart.Count, Before: maps.Clone(e.Restart.Before)}
		}
	}
	return inventory
}

// readManifests returns manifests that belong to the caller, and share no content with the host's objects.
func (m *memo) readManifests(given []*unstructured.Unstructured, concurrency int) ([]*manifest, error) {
	if m == nil {
		return readManifests(given, concurrency)
	}
	var kept []memoManifest
	if earlier := m.manifests.Load(); earlier != nil {
		kept = *earlier
	}
	kept, err := readChanged(kept, given, concurrency)
	if err != nil {
		return nil, err
	}
	m.manifests.Store(&kept)

	copies, manifests := make([]manifest, len(kept)), make([]*manifest, len(kept))
	for i := range kept {
		copies[i] = kept[i].read
		manifests[i] = &copies[i]
	}
	return manifests, nil
}

// readChanged reads the objects that differ from the earlier ones in their place. It does not modify earlier.
func readChanged(earlier []memoManifest, given []*unstructured.Unstructured, concurrency int) ([]memoManifest, error) {
	var changed []int
	for i, obj := range given {
		if i >= len(earlier) || obj == nil || !tree.Equal(earlier[i].given.Object, obj.Object) {
			changed = append(changed, i)
		}
	}
	if len(changed) == 0 {
		return earlier[:len(given)], nil
	}
	read, faults := make([]memoManifest, len(given)), make([]error, len(changed))
	copy(read, earlier)
	parallel.Each(len(changed), concurrency, func(i int) { read[changed[i]], faults[i] = readCopy(given[changed[i]], changed[i]) })
	return read, errors.Join(faults...)
}

func readCopy(obj *unstructured.Unstructured, index int) (memoManifest, error) {
	// Only plain content can be copied, and readManifest says what is wrong with any other.
	if obj != nil {
		if plain, err := object.Plain(obj); err == nil {
			obj = &unstructured.Unstructured{Object: tree.CopyMap(plain.Object)}
		}
	}
	read, err := readManifest(obj, index)
	if err != nil {
		return memoManifest{}, err
	}
	return memoManifest{given: obj, read: *read}, nil
}

// newPlan is [hooks.NewPlan] for objects that come from [memo.readManifests]. A plan with
// functions or with the host's own Secrets is never reused, since those belong to one call.
func (m *memo) newPlan(objects []*unstructured.Unstructured, op hooks.Operation, opts hooks.PlanOptions) (*hooks.Plan, error) {
	if m == nil || len(opts.Funcs)+len(opts.Secrets) > 0 {
		return hooks.NewPlan(objects, op, opts)
	}
	isSame := func(a, b *unstructured.Unstructured) bool { return tree.Equal(a.Object, b.Object) }
	if kept := m.plan.Load(); kept != nil && kept.plan.Operation() == op &&
		reflect.DeepEqual(kept.options, opts) && slices.EqualFunc(kept.objects, objects, isSame) {
		return kept.plan, nil
	}
	// The host is free to change its own lists after the call.
	opts.SkipHooks.Events, opts.SkipHooks.Names = slices.Clone(opts.SkipHooks.Events), slices.Clone(opts.SkipHooks.Names)
	plan, err := hooks.NewPlan(objects, op, opts)
	if err == nil {
		m.plan.Store(&memoPlan{objects: slices.Clone(objects), options: opts, plan: plan})
	}
	return plan, err
}
