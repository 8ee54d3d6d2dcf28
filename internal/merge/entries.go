package merge

import (
	"maps"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// The operations of managedFields entries.
const (
	OperationApply  = "Apply"
	OperationUpdate = "Update"
)

// Self is the key by which a node of [Fields] that has children is itself owned.
const Self = "."

// Fields is a set of owned fields, in the form of fieldsV1. A node with no
// children is owned. Nil is the empty set.
type Fields = map[string]any

// Entry is one item of managedFields.
type Entry struct {
	Manager, Operation, APIVersion, Subresource, Time string
	Fields                                            Fields
}

// AppliedBy reports whether e records the applies of manager.
func (e Entry) AppliedBy(manager string) bool {
	return e.Manager == manager && e.Operation == OperationApply && e.Subresource == ""
}

// ReadEntry reads one item of managedFields, sharing its fields.
func ReadEntry(item any) Entry {
	raw, _ := item.(map[string]any)
	text := func(name string) string { value, _ := raw[name].(string); return value }
	fields, _ := raw["fieldsV1"].(map[string]any)
	return Entry{text("manager"), text("operation"), text("apiVersion"), text("subresource"), text("time"), fields}
}

// Entries reads the managedFields of content.
func Entries(content map[string]any) []Entry {
	items, _ := object.Field(content, "metadata", "managedFields").([]any)
	entries := make([]Entry, 0, len(items))
	for _, item := range items {
		if entry := ReadEntry(item); entry.Operation != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// AppliedFields returns what manager owns by its applies.
func AppliedFields(entries []Entry, manager string) Fields {
	for _, entry := range entries {
		if entry.AppliedBy(manager) {
			return entry.Fields
		}
	}
	return nil
}

// Encode returns entries as the value of managedFields, or nil if there are none.
func Encode(entries []Entry) any {
	if len(entries) == 0 {
		return nil
	}
	items := make([]any, len(entries))
	for i, entry := range entries {
		raw := map[string]any{
			"manager": entry.Manager, "operation": entry.Operation, "apiVersion": entry.APIVersion,
			"subresource": entry.Subresource, "time": entry.Time, "fieldsType": "FieldsV1", "fieldsV1": entry.Fields,
		}
		maps.DeleteFunc(raw, func(_ string, value any) bool { return value == "" || tree.Empty(value) })
		items[i] = raw
	}
	return items
}

// Union returns the fields in either of two nodes, sharing what only one has.
func Union(a, b Fields) Fields {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	both := maps.Clone(a)
	for name := range b {
		both[name] = Union(object.Map(a, name), object.Map(b, name))
	}
	if len(both) > 0 && (len(a) == 0 || len(b) == 0) {
		both[Self] = Fields{}
	}
	return both
}

// covers reports whether every field of part is in whole.
func covers(whole, part Fields) bool {
	if len(part) > len(whole) {
		return false
	}
	for name, child := range part {
		inWhole, found := whole[name].(Fields)
		inPart, _ := child.(Fields)
		if found && tree.Same(inWhole, inPart) {
			continue
		}
		if !found || len(inPart) == 0 && len(inWhole) > 0 && inWhole[Self] == nil || !covers(inWhole, inPart) {
			return false
		}
	}
	return true
}

// Subtract returns the nodes of a that b lacks. Whether a node that both have is
// itself owned makes no difference.
func Subtract(a, b Fields) Fields {
	if tree.Same(a, b) {
		return nil
	}
	var rest Fields
	for name, child := range a {
		node, _ := child.(Fields)
		if other, found := b[name].(Fields); found || name == Self {
			if node = Subtract(node, other); len(node) == 0 {
				continue
			}
		}
		if rest == nil {
			rest = Fields{}
		}
		rest[name] = node
	}
	return rest
}

// Without returns fields less the node at path, and less the nodes that this empties.
func Without(fields Fields, path ...string) Fields {
	child, found := fields[path[0]].(Fields)
	if !found || len(path) > 1 && len(child) == 0 {
		return fields
	}
	if len(path) > 1 {
		if child = Without(child, path[1:]...); len(child) > 0 {
			return tree.With(fields, child, path[0])
		}
	}
	return tree.With(fields, nil, path[0])
}
