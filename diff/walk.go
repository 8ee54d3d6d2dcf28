package diff

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// walker makes one pass over a manifest, the live object and the fields that our
// manager owns. It can prove them in sync: we own exactly what the manifest sets, and
// live has those values, in that order. If it cannot, that proves no difference, and a
// merge or a dry run must decide.
//
// A strict walk stops at the first mismatch and allocates nothing. A lenient one
// notes the mismatches that an ignore rule might cover.
type walker struct {
	finder
	lenient bool
	// unowned are the paths that the manifest has and we do not own.
	unowned []path

	key, liveKey []byte
	seed         maphash.Seed
	hashes       []uint64
}

// maxMismatches is where a lenient walk gives up.
const maxMismatches = 256

var walkers = sync.Pool{New: func() any { return &walker{seed: maphash.MakeSeed()} }}

// mismatches are what keeps a walk from proving objects in sync.
type mismatches struct {
	edits   []edit
	unowned []path
}

// walkInput is what a walk goes through.
type walkInput struct {
	t             *schema.Type
	desired, live map[string]any
	owned         merge.Fields
	skipStatus    bool
}

func (in walkInput) walk(lenient bool) (mismatches, bool) {
	w := walkers.Get().(*walker)
	w.lenient = lenient
	ok := w.root(in)
	found := mismatches{w.edits, w.unowned}
	w.finder, w.unowned, w.hashes = finder{}, nil, w.hashes[:0]
	walkers.Put(w)
	return found, ok
}

func (w *walker) root(in walkInput) bool {
	owned := size(in.owned)
	if in.owned["f:metadata"] != nil {
		owned--
	}
	if in.skipStatus && in.owned["f:status"] != nil {
		owned--
	}
	for name, value := range in.desired {
		if name == "apiVersion" || name == "kind" || name == "metadata" || name == "status" && in.skipStatus {
			continue
		}
		if !w.field(in.t, name, value, in.live, in.owned, &owned) {
			return false
		}
	}
	w.enter(fieldStep("metadata"))
	return owned == 0 && w.metadata(in.t.Child("metadata"), object.Map(in.desired, "metadata"), object.Map(in.live, "metadata"), object.Map(in.owned, "f:metadata"))
}

// size counts the children of a node.
func size(node merge.Fields) int {
	if node[merge.Self] != nil {
		return len(node) - 1
	}
	return len(node)
}

func (w *walker) enter(s step) {
	if w.lenient {
		w.path = append(w.path, s)
	}
}

func (w *walker) leave() {
	if w.lenient {
		w.path = w.path[:len(w.path)-1]
	}
}

func (w *walker) metadata(t *schema.Type, desired, live map[string]any, node merge.Fields) bool {
	owned := size(node)
	for _, names := range [...][2]string{{"labels", "f:labels"}, {"annotations", "f:annotations"}} {
		name, below := names[0], object.Map(node, names[1])
		value, stated := desired[name]
		entries, isMap := value.(map[string]any)
		if value != nil && !isMap || below != nil && len(below) == 0 && !stated {
			return false
		}
		if below != nil {
			owned--
		}
		w.enter(fieldStep(name))
		if !w.unmarked(t.Child(name), entries, object.Map(live, name), below) {
			return false
		}
		w.leave()
	}
	for name, value := range desired {
		if name != "labels" && name != "annotations" && !merge.Unowned(name) && !w.field(t, name, value, live, node, &owned) {
			return false
		}
	}
	return owned == 0
}

// unmarked walks labels or annotations, passing over Keelson's marks.
func (w *walker) unmarked(t *schema.Type, desired, live map[string]any, node merge.Fields) bool {
	owned := size(node)
	for name, value := range desired {
		if !object.IsMark(name) && !w.field(t, name, value, live, node, &owned) {
			return false
		}
	}
	if owned > 0 {
		for name := range node {
			if object.IsMark(strings.TrimPrefix(name, "f:")) {
				owned--
			}
		}
	}
	return owned == 0
}

func (w *walker) object(t *schema.Type, desired, live map[string]any, node merge.Fields) bool {
	owned := size(node)
	for name, value := range desired {
		if !w.field(t, name, value, live, node, &owned) {
			return false
		}
	}
	return owned == 0
}

// field walks one field of an object of type parent. If we own the field it decrements
// unseen, which ends above zero if we own fields that the manifest has dropped.
func (w *walker) field(parent *schema.Type, name string, desired any, liveFields map[string]any, parentNode merge.Fields, unseen *int) bool {
	w.key = append(append(w.key[:0], "f:"...), name...)
	node, owned := parentNode[string(w.key)].(merge.Fields)
	if owned {
		*unseen--
	}
	live, present := liveFields[name]
	switch desired.(type) {
	case string, int64, bool:
		if owned && desired == live {
			return true
		}
	}
	w.enter(fieldStep(name))
	ok := w.value(parent, name, desired, side{live, present}, node, owned)
	w.leave()
	return ok
}

func (w *walker) value(parent *schema.Type, name string, desired any, live side, node merge.Fields, owned bool) bool {
	t := parent.Child(name)
	known := t != nil && t.Shape != schema.Any
	fields, isMap := desired.(map[string]any)
	items, isList := desired.([]any)
	liveFields, liveIsMap := live.value.(map[string]any)
	liveItems, _ := live.value.([]any)
	granularMap := known && t.Shape == schema.Object && !t.Atomic
	switch {
	case desired == nil && !owned && !t.AllowsNull():
		// Such a null means that the field is absent, so it is dropped before the apply.
		return true
	case len(fields) > 0 && (granularMap || !known && (len(node) > 0 || !owned)):
		return liveIsMap && (!owned || len(node) > 0) && w.object(t, fields, liveFields, node)
	case len(items) > 0 && (t.Associative() || !known && len(node) > 0):
		return w.items(t, items, liveItems, node)
	case len(node) > 0:
		return false
	case isList && len(items) == 0 && (t.Associative() || !known && !owned):
		// An empty list that is merged by key owns nothing and removes nothing.
		return !owned && (tree.Equal(desired, live.value) || known && (t.Native || len(liveItems) > 0))
	case owned && (granularMap && len(liveFields) > 0 && (isMap || desired == nil) || t.Associative() && len(liveItems) > 0 && desired == nil):
		// An apply leaves the entries of other managers in place.
		return true
	case !owned && !w.lenient:
		return false
	case !owned:
		w.unowned = append(w.unowned, slices.Clone(w.path))
	}
	if live.present && tree.Equal(desired, live.value) {
		return len(w.unowned) < maxMismatches
	}
	var stored side
	stored.value, stored.present = parent.StoredField(name, desired)
	if !accepts(t, desired, stored.present) {
		return false
	}
	return w.leaf(t, live, stored)
}

// accepts reports whether the server would accept value for type t. stored says that
// the field has a stored form, which for a null means a default or a nullable field.
func accepts(t *schema.Type, value any, stored bool) bool {
	if value == nil {
		return stored || t != nil && t.Native
	}
	return len(t.Validate(value)) == 0 && len(t.Nulls(value)) == 0
}

// leaf compares a value that is owned as a whole with its stored form.
func (w *walker) leaf(t *schema.Type, live, stored side) bool {
	if t != nil && t.Native && live.value == nil {
		live.present = false
	}
	if live.present == stored.present && tree.Equal(live.value, stored.value) {
		return true
	}
	// Another release of the server may spell the same value otherwise.
	if live.value != nil {
		if live.value = t.Stored(live.value); stored.present && tree.Equal(live.value, stored.value) {
			return true
		}
	}
	if !w.lenient {
		return false
	}
	w.values(place{t: t, inAtomic: true}, live, stored, false)
	return len(w.edits)+len(w.unowned) < maxMismatches
}

// items walks a list that is merged by key. Others' items may lie between ours.
func (w *walker) items(t *schema.Type, desired, live []any, node merge.Fields) bool {
	if size(node) != len(desired) {
		return false
	}
	if !t.Associative() {
		t = listLike(node)
	}
	hashed, next := len(w.hashes), 0
	for i, item := range desired {
		w.key = t.AppendItemKey(w.key[:0], item)
		below, owned := node[string(w.key)].(merge.Fields)
		at := w.nextOwned(t, live, next, node)
		if !owned || at == len(live) || !bytes.Equal(w.key, w.liveKey) {
			return false
		}
		w.hashes, next = append(w.hashes, maphash.Bytes(w.seed, w.key)), at+1
		w.enter(step{Step: schema.Step{List: t, Item: item, Index: at}, newIndex: i})
		if !w.item(t.Elem, item, live[at], below) {
			return false
		}
		w.leave()
	}
	hashes := w.hashes[hashed:]
	w.hashes = w.hashes[:hashed]
	slices.Sort(hashes)
	return w.nextOwned(t, live, next, node) == len(live) && len(slices.Compact(hashes)) == len(desired)
}

// nextOwned finds the next of our items in live, and leaves its key in w.liveKey.
func (w *walker) nextOwned(t *schema.Type, live []any, from int, node merge.Fields) int {
	for ; from < len(live); from++ {
		if w.liveKey = t.AppendItemKey(w.liveKey[:0], live[from]); node[string(w.liveKey)] != nil {
			break
		}
	}
	return from
}

func (w *walker) item(t *schema.Type, desired, live any, node merge.Fields) bool {
	if len(node) == 0 {
		if tree.Empty(desired) && (t == nil || !t.Atomic) {
			return false // Owning an item and nothing in it does not keep it.
		}
		return tree.Equal(desired, live) || accepts(t, desired, false) && w.leaf(t, side{live, true}, side{t.Stored(desired), true})
	}
	fields, isMap := desired.(map[string]any)
	liveFields, _ := live.(map[string]any)
	return isMap && w.object(t, fields, liveFields, node)
}

// listLike reads the keys of a list with no schema from the name of an owned item.
func listLike(node merge.Fields) *schema.Type {
	t := &schema.Type{Shape: schema.List}
	for name := range node {
		var key map[string]json.RawMessage
		if encoded, ok := strings.CutPrefix(name, "k:"); ok && json.Unmarshal([]byte(encoded), &key) == nil {
			t.Keys = slices.Sorted(maps.Keys(key))
			break
		}
	}
	return t
}
