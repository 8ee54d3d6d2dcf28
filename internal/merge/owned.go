package merge

import (
	"maps"
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Unowned reports the fields of an object's own metadata that no manager owns.
func Unowned(name string) bool {
	switch name {
	case "name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields":
		return true
	}
	return false
}

// ownable cuts fields down to what a write through subresource can own.
func ownable(kind *schema.Kind, fields Fields, subresource string) Fields {
	kept := make(Fields, len(fields))
	for name, below := range fields {
		switch {
		case name == "f:apiVersion" || name == "f:kind" || name == Self:
		case kind.HasStatus && (name == "f:status") != (subresource == "status"):
		case name == "f:metadata":
			metadata := maps.Clone(object.Map(fields, name))
			maps.DeleteFunc(metadata, func(name string, _ any) bool { return name == Self || Unowned(name[min(2, len(name)):]) })
			if len(metadata) > 0 {
				kept[name] = metadata
			}
		default:
			kept[name] = below
		}
	}
	return kept
}

// FieldsOf returns what a manager owns once it has applied manifest.
func FieldsOf(kind *schema.Kind, manifest map[string]any) Fields {
	return fieldsAfter(kind, manifest, nil)
}

// fieldsAfter is [FieldsOf] for a manager that owned before. It shares the nodes
// that stay as they were, so that comparing the two sets passes over them.
func fieldsAfter(kind *schema.Kind, manifest map[string]any, before Fields) Fields {
	fields, _ := fieldsOf(kind.Type, manifest, before, false)
	return ownable(kind, fields, "")
}

// fieldsOf returns the owned nodes below value, and whether value is owned as a
// leaf. withSelf says that value is owned itself even if it is no leaf.
func fieldsOf(t *schema.Type, value any, before Fields, withSelf bool) (below Fields, leaf bool) {
	fields, _ := value.(map[string]any)
	items, isList := value.([]any)
	children := make([]child, 0, 8)
	switch {
	case len(fields) > 0 && (t == nil || !t.Atomic):
		for name, value := range fields {
			old, _ := before["f:"+name].(Fields)
			declared := t != nil && t.Fields[name] != nil
			if node, leaf := fieldsOf(t.Child(name), value, old, !declared); leaf || !declared || len(node) > 0 {
				children = append(children, child{"f:", name, node, old})
			}
		}
	case isList && t.Associative():
		children = slices.Grow(children, len(items)+1)
		for _, key := range t.ItemKeys(items) {
			children = append(children, child{name: key, old: object.Map(before, key)})
		}
		for i, item := range items {
			children[i].node, _ = fieldsOf(t.Elem, item, children[i].old, true)
		}
	default:
		return leafNode(before), true
	}
	if withSelf && len(children) > 0 {
		old, _ := before[Self].(Fields)
		children = append(children, child{"", Self, leafNode(old), old})
	}
	return nodeOf(children, before), false
}

// child is an entry of a node that may never need to be built.
type child struct {
	prefix, name string
	node, old    Fields
}

func (c child) changed() bool { return !tree.Same(c.node, c.old) }

func nodeOf(children []child, before Fields) Fields {
	if before != nil && len(children) == len(before) && !slices.ContainsFunc(children, child.changed) {
		return before
	}
	node := make(Fields, len(children))
	for _, c := range children {
		node[c.prefix+c.name] = c.node
	}
	return node
}

func leafNode(before Fields) Fields {
	if before != nil && len(before) == 0 {
		return before
	}
	return Fields{}
}
