package normalize

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// claim is what one entry of managedFields owns at and below one place. Its
// fields are named "f:" and a map key, "k:" and the key fields of a list item,
// "v:" and a member of a set, "i:" and an index, or "." for the place itself.
type claim struct {
	manager, subresource string
	fields               map[string]any
}

// claims are those of all managers on one place. They stand in for a schema:
// they show which lists have keys, and which values are owned as a whole.
type claims []claim

func claimsOn(obj *unstructured.Unstructured) claims {
	if obj == nil {
		return nil
	}
	var all claims
	for _, entry := range object.Maps(obj.Object, "metadata", "managedFields") {
		all = append(all, claim{object.String(entry, "manager"), object.String(entry, "subresource"), object.Map(entry, "fieldsV1")})
	}
	return all
}

func (cs claims) field(name string) claims {
	var below claims
	name = "f:" + name
	for _, c := range cs {
		if fields, ok := c.fields[name].(map[string]any); ok {
			below = append(below, claim{c.manager, c.subresource, fields})
		}
	}
	return below
}

// reachInside reports that parts of the value are owned separately.
func (cs claims) reachInside() bool {
	for _, c := range cs {
		for name := range c.fields {
			if name != "." {
				return true
			}
		}
	}
	return false
}

// items returns the claims on each item of list, and the names of its key fields.
func (cs claims) items(list []any) (perItem []claims, keyFields []string) {
	perItem = make([]claims, len(list))
	var index *itemIndex
	for _, c := range cs {
		for name, fields := range c.fields {
			kind, text, _ := strings.Cut(name, ":")
			var key any
			if kind != "k" && kind != "v" && kind != "i" || utiljson.Unmarshal([]byte(text), &key) != nil {
				continue
			}
			var at int
			var found bool
			if named, isKey := key.(map[string]any); kind == "i" {
				at, found = jsonpointer.Index(text, len(list))
			} else {
				if kind == "k" && isKey && len(named) > len(keyFields) {
					keyFields, index = slices.Sorted(maps.Keys(named)), nil
				}
				if index == nil {
					index = indexItems(list, keyFields)
				}
				at, found = index.find(key)
			}
			if below, ok := fields.(map[string]any); ok && found {
				perItem[at] = append(perItem[at], claim{c.manager, c.subresource, below})
			}
		}
	}
	return perItem, keyFields
}

// visitManaged visits the leaves of obj that managers own according to record,
// which is obj or the other side of a comparison.
func visitManaged(obj, record *unstructured.Unstructured, managers []string, visit func(pointer string) bool) bool {
	all := claimsOn(record)
	if len(all) == 0 {
		return true
	}
	return managedWalk{managers, visit}.walk(obj.Object, record.Object, all, "")
}

type managedWalk struct {
	managers []string
	visit    func(pointer string) bool
}

func (w managedWalk) walk(value, recorded any, owners claims, pointer string) bool {
	if !slices.ContainsFunc(owners, func(c claim) bool { return slices.Contains(w.managers, c.manager) }) {
		return true
	}
	value, recorded = tree.AsJSON(value), tree.AsJSON(recorded)
	if !owners.reachInside() {
		// To own an empty map is not to own what the other side puts in it.
		return pointer == "" || isEmptyMap(recorded) && !isEmptyMap(value) || w.visit(pointer)
	}
	switch value := value.(type) {
	case map[string]any:
		recordedFields, _ := recorded.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !w.walk(value[key], recordedFields[key], owners.field(key), jsonpointer.Key(pointer, key)) {
				return false
			}
		}
	case []any:
		recordedItems, _ := recorded.([]any)
		perItem, keyFields := owners.items(recordedItems)
		index := indexItems(recordedItems, keyFields)
		for i, item := range value {
			if at, found := index.find(item); found && !w.walk(item, recordedItems[at], perItem[at], jsonpointer.Item(pointer, i)) {
				return false
			}
		}
	}
	return true
}

func isEmptyMap(value any) bool {
	fields, ok := value.(map[string]any)
	return ok && len(fields) == 0
}
