package hooks

import (
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// keyID stands for one [object.Key] within one plan. IDs count up from zero, so
// the layout finds an object in a slice, without hashing and comparing four strings.
type keyID int32

// keyIndex gives an ID to each key that the manifests have or refer to.
//
// It copies the strings of the keys. The originals are scattered among the manifests,
// which in a large release do not fit in the processor's cache, and the copies do.
type keyIndex struct {
	// scopes holds one copy of each combination of group, kind and namespace, as a key without a name.
	scopes map[object.Key]*object.Key
	ids    map[scopedName]keyID
}

type scopedName struct {
	scope *object.Key
	name  string
}

func newKeyIndex(size int) *keyIndex {
	return &keyIndex{scopes: map[object.Key]*object.Key{}, ids: make(map[scopedName]keyID, size)}
}

// size is one more than the highest ID.
func (x *keyIndex) size() int { return len(x.ids) }

// add returns a copy of key, and its ID.
func (x *keyIndex) add(key object.Key) (object.Key, keyID) {
	name := strings.Clone(key.Name)
	key.Name = ""
	scope := x.scopes[key]
	if scope == nil {
		scope = &object.Key{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace}
		x.scopes[key] = scope
	}
	id, found := x.ids[scopedName{scope, name}]
	if !found {
		id = keyID(len(x.ids))
		x.ids[scopedName{scope, name}] = id
	}
	key = *scope
	key.Name = name
	return key, id
}

// find returns the ID of a key that was added.
func (x *keyIndex) find(key object.Key) (id keyID, found bool) {
	scope := x.scopes[object.Key{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace}]
	id, found = x.ids[scopedName{scope, key.Name}]
	return id, found
}

func (x *keyIndex) addAll(keys []object.Key) []keyID {
	ids := make([]keyID, len(keys))
	for i, key := range keys {
		_, ids[i] = x.add(key)
	}
	return ids
}

// addTask fills in the IDs of a task and of what it depends on.
func (x *keyIndex) addTask(t *task) {
	t.key, t.keyID = x.add(t.key)
	t.dependsOnIDs = x.addAll(t.dependsOn)
}

// addUses fills in the IDs of what a task's manifest uses.
func (x *keyIndex) addUses(t *task) { t.uses = x.addAll(refs.Needed(t.obj)) }
