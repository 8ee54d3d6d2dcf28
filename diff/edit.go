package diff

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// absent is the index of a list item on the side that lacks it.
const absent = -1

// step is one field or list item on a path. An item may have moved, so Index is its
// position in the old object and newIndex that in the new one.
type step struct {
	schema.Step
	newIndex int
	// inAtomic says that the step leads into a value that is owned as a whole.
	inAtomic bool
}

func fieldStep(name string) step { return step{Step: schema.Step{Name: name}} }

type path []step

// pointer returns p as a JSON pointer into the old object, or into the new one if
// onNew is set. For an item that this side lacks, it uses the other side's index.
func (p path) pointer(onNew bool) string {
	var text strings.Builder
	for _, s := range p {
		text.WriteByte('/')
		switch {
		case s.List == nil:
			text.WriteString(jsonpointer.Escape(s.Name))
		case s.Index == absent || onNew && s.newIndex != absent:
			text.WriteString(strconv.Itoa(s.newIndex))
		default:
			text.WriteString(strconv.Itoa(s.Index))
		}
	}
	return text.String()
}

// on returns as much of p as exists on the old side, or the new.
func (p path) on(onNew bool) path {
	if last := p[len(p)-1]; last.List != nil && (onNew && last.newIndex == absent || !onNew && last.Index == absent) {
		return p[:len(p)-1]
	}
	return p
}

func (p path) field() string {
	var text string
	for _, s := range p {
		if s.Index == absent {
			s.Index = s.newIndex
		}
		text = s.Extend(text)
	}
	return text
}

func comparePaths(a, b path) int {
	return slices.CompareFunc(a, b, func(a, b step) int {
		// An added item comes after the old ones.
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(uint(a.Index), uint(b.Index)), cmp.Compare(a.newIndex, b.newIndex))
	})
}

// ownedIn reports whether fields hold p, or something inside it.
func (p path) ownedIn(fields merge.Fields) bool {
	var key []byte
	for _, s := range p {
		switch {
		case s.inAtomic:
			return true
		case s.List == nil:
			key = append(append(key[:0], "f:"...), s.Name...)
		default:
			key = s.List.AppendItemKey(key[:0], s.Item)
		}
		var found bool
		if fields, found = fields[string(key)].(merge.Fields); !found {
			return false
		}
	}
	return true
}

// edit is one difference. Its values are not yet masked.
type edit struct {
	op       Op
	path     path
	old, new any
	// order lists, for a reorder, the old indexes of the shared items in their new order.
	order []int
	// rule is set if the difference is ignored.
	rule string
	// repeated marks the removal of an item whose key another item has too.
	repeated bool
}

func (e edit) ignored() bool { return e.rule != "" }
func (e edit) counts() bool  { return e.rule == "" }
func (e edit) removes() bool { return e.op == OpRemove }

func keep(edits []edit, wanted func(edit) bool) []edit {
	var kept []edit
	for _, e := range edits {
		if wanted(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func sortEdits(edits []edit) {
	slices.SortFunc(edits, func(a, b edit) int { return comparePaths(a.path, b.path) })
}

// detach returns edits that share nothing with the objects they were found in.
func detach(edits []edit) []edit {
	edits = slices.Clone(edits)
	for i := range edits {
		e := &edits[i]
		e.old, e.new, e.path = tree.Copy(e.old), tree.Copy(e.new), slices.Clone(e.path)
		for at, s := range e.path {
			if item, ok := s.Item.(map[string]any); ok {
				keys := map[string]any{}
				for _, key := range s.List.Keys {
					keys[key] = tree.Copy(s.List.KeyValue(item, key))
				}
				e.path[at].Item = keys
			} else {
				e.path[at].Item = tree.Copy(s.Item)
			}
		}
	}
	return edits
}

// applyEdits returns before with edits made, sharing what they do not touch.
func applyEdits(before map[string]any, edits []edit) map[string]any {
	edits = slices.Clone(edits)
	sortEdits(edits)
	return editMap(before, edits, 0)
}

// editValue makes sorted edits whose paths agree on their first depth steps.
func editValue(value any, edits []edit, depth int) (edited any, present bool) {
	var order []int
	if first := edits[0]; len(first.path) == depth {
		if first.op != OpReorder {
			return first.new, first.op != OpRemove
		}
		order, edits = first.order, edits[1:]
	}
	if order == nil && edits[0].path[depth].List == nil {
		fields, _ := value.(map[string]any)
		return editMap(fields, edits, depth), true
	}
	items, _ := value.([]any)
	return editList(items, edits, order, depth), true
}

// nextGroup splits off the leading edits that share the step at depth.
func nextGroup(edits []edit, depth int) (at step, group, rest []edit) {
	at = edits[0].path[depth]
	end := 1
	for end < len(edits) && at.Index != absent && edits[end].path[depth].Name == at.Name && edits[end].path[depth].Index == at.Index {
		end++
	}
	return at, edits[:end], edits[end:]
}

func editMap(fields map[string]any, edits []edit, depth int) map[string]any {
	edited := make(map[string]any, len(fields))
	maps.Copy(edited, fields)
	for len(edits) > 0 {
		at, group, rest := nextGroup(edits, depth)
		if value, present := editValue(fields[at.Name], group, depth+1); present {
			edited[at.Name] = value
		} else {
			delete(edited, at.Name)
		}
		edits = rest
	}
	return edited
}

func editList(items []any, edits []edit, order []int, depth int) []any {
	edited, removed := slices.Clone(items), make([]bool, len(items))
	for len(edits) > 0 && edits[0].path[depth].Index != absent {
		at, group, rest := nextGroup(edits, depth)
		if at.Index < len(items) {
			value, present := editValue(items[at.Index], group, depth+1)
			edited[at.Index], removed[at.Index] = value, !present
		}
		edits = rest
	}
	source := make([]int, len(items))
	for i := range source {
		source[i] = i
	}
	for i, slot := range slices.Sorted(slices.Values(order)) {
		source[slot] = order[i]
	}
	// What is left of the edits adds items, in the order of their new indexes.
	result := make([]any, 0, len(items)+len(edits))
	for _, from := range source {
		for len(edits) > 0 && edits[0].path[depth].newIndex <= len(result) {
			result, edits = append(result, edits[0].new), edits[1:]
		}
		if !removed[from] {
			result = append(result, edited[from])
		}
	}
	for _, e := range edits {
		result = append(result, e.new)
	}
	return result
}
