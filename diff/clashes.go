package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
)

// clashes describes the list items that share a key or a name, before or after the edits.
// owner returns the manager of a live value.
func clashes(edits []edit, before map[string]any, mask masker, owner func(path) string) (messages []string) {
	var named map[string]map[string]int
	removed := touchedBy(keep(edits, edit.removes))
	for _, e := range edits {
		last, list := e.path[len(e.path)-1], e.path[:len(e.path)-1]
		item, _ := last.Item.(map[string]any)
		name, _ := item["name"].(string)
		switch {
		case mask.hides(e.path):
		case e.repeated:
			messages = append(messages, e.path.field()+" is in the live object more than once")
		// Ports are keyed by number, and must also have different names.
		case e.op == OpAdd && name != "" && last.List != nil && slices.Contains(last.List.Keys, "protocol"):
			items, _ := valueAt(before, list).([]any)
			pointer := list.pointer(false)
			if named[pointer] == nil {
				named = map[string]map[string]int{pointer: indexByName(items)}
			}
			if index, found := named[pointer][name]; found {
				last.Item, last.Index = items[index], index
				if other := append(slices.Clone(list), last); !removed.covers(other) {
					messages = append(messages, fmt.Sprintf(
						"%s would have the same name as %s, which stays and belongs to %s; remove that item or adopt its manager",
						e.path.field(), other.field(), cmp.Or(owner(other), "no manager")))
				}
			}
		}
	}
	return messages
}

func indexByName(items []any) map[string]int {
	indexes := make(map[string]int, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		indexes[object.String(fields, "name")] = i
	}
	return indexes
}

// valueAt follows p on the old side.
func valueAt(value any, p path) any {
	for _, s := range p {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		if value = fields[s.Name]; s.List != nil && s.Index != absent && s.Index < len(items) {
			value = items[s.Index]
		}
	}
	return value
}
