package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// shortcut makes a forced apply without the library's sorted sets, whose cost grows
// faster than a list does. It declines the rarer edits, and tests hold it to the
// library's answer.
func shortcut(t *schema.Type, live, manifest map[string]any, owned owners) (map[string]any, bool) {
	merged, ok := overlay(t, live, manifest)
	if ok {
		merged, ok = owned.removeDropped(t, merged)
	}
	fields, _ := merged.(map[string]any)
	return fields, ok
}

// overlay puts applied over live. ok is false for the cases that are left to the library,
// such as a live list in which two items have the same key.
func overlay(t *schema.Type, live, applied any) (merged any, ok bool) {
	if t != nil && t.Atomic {
		return applied, true
	}
	switch live := live.(type) {
	case map[string]any:
		fields, isMap := applied.(map[string]any)
		if len(live) == 0 || !isMap && applied != nil {
			break
		}
		if applied == nil && (t == nil || t.Shape != schema.Object) {
			return nil, false
		}
		return overlayFields(t, live, fields)
	case []any:
		if items, isList := applied.([]any); t.Associative() && len(live) > 0 && (isList || applied == nil) {
			return overlayItems(t, live, items)
		}
	}
	return applied, true
}

// overlayFields returns live itself if nothing in it changes.
func overlayFields(t *schema.Type, live, applied map[string]any) (any, bool) {
	merged := live
	for name, value := range applied {
		old, present := live[name]
		value, ok := overlay(t.Child(name), old, value)
		if !ok {
			return nil, false
		}
		if present && tree.Equal(old, value) {
			continue
		}
		if tree.Same(merged, live) {
			merged = maps.Clone(live)
		}
		merged[name] = value
	}
	return merged, true
}

func overlayItems(t *schema.Type, live, applied []any) (any, bool) {
	positions := make(map[string]int, len(live))
	for i, key := range t.ItemKeys(live) {
		positions[key] = i + 1 // Zero is no item.
	}
	if len(positions) < len(live) {
		return nil, false
	}
	inLive, shared := make([]int, len(applied)), make([]bool, len(live))
	for i, key := range t.ItemKeys(applied) {
		if inLive[i] = positions[key] - 1; inLive[i] >= 0 {
			shared[inLive[i]] = true
		}
	}

	// Applied items keep their order. Live's other items come out as the search
	// for the next shared one passes them, and new items just before that one.
	merged := make([]any, 0, len(live))
	next, written := 0, 0
	passTo := func(end int) {
		for ; next < end; next++ {
			if !shared[next] {
				merged = append(merged, live[next])
			}
		}
	}
	for i, at := range inLive {
		if at < 0 {
			continue
		}
		both, ok := overlay(t.Elem, live[at], applied[i])
		if !ok || tree.Empty(applied[i]) {
			return nil, false
		}
		if at < next {
			at = len(live) - 1
		}
		passTo(at + 1)
		merged, written = append(append(merged, applied[written:i]...), both), i+1
	}
	passTo(len(live))
	return append(merged, applied[written:]...), true
}

// owners is what one manager owned below some value, what it owns now, and
// what each of the others owns.
type owners struct {
	before, now Fields
	others      []Fields
}

func (o owners) below(key string) owners {
	below := owners{before: object.Map(o.before, key), now: object.Map(o.now, key)}
	for _, fields := range o.others {
		if node := object.Map(fields, key); node != nil {
			below.others = append(below.others, node)
		}
	}
	return below
}

// removeDropped returns value without what the manager owned before and no longer does.
// It handles only single values and whole list items that nobody else owns, in maps
// and lists of which the manager still owns a part. Otherwise ok is false.
func (o owners) removeDropped(t *schema.Type, value any) (rest any, ok bool) {
	if covers(o.now, o.before) {
		return value, true
	}
	if len(o.now) == 0 || o.before[Self] != nil && o.now[Self] == nil {
		return nil, false
	}
	switch value := value.(type) {
	case map[string]any:
		fields := maps.Clone(value)
		for key := range o.before {
			name, isField := strings.CutPrefix(key, "f:")
			child, present := value[name]
			if !isField || !present {
				continue
			}
			if fields[name], present, ok = o.below(key).afterDrop(t.Child(name), child, false); !ok {
				return nil, false
			} else if !present {
				delete(fields, name)
			}
		}
		return fields, true
	case []any:
		if !t.Associative() {
			return nil, false
		}
		items := make([]any, 0, len(value))
		for i, key := range t.ItemKeys(value) {
			item, present, ok := o.below(key).afterDrop(t.Elem, value[i], true)
			if !ok {
				return nil, false
			} else if present {
				items = append(items, item)
			}
		}
		return slices.Clip(items), true
	}
	return nil, false
}

// afterDrop is removeDropped for one field or item, which may itself go. present says that it stays.
func (o owners) afterDrop(t *schema.Type, value any, isItem bool) (rest any, present, ok bool) {
	_, isMap := value.(map[string]any)
	_, isList := value.([]any)
	switch {
	case o.before == nil || tree.Same(o.before, o.now):
		return value, true, true
	case o.now != nil && len(o.before) == 0:
		return value, true, len(o.now) == 0 || o.now[Self] != nil
	case o.now != nil:
		rest, ok = o.removeDropped(t, value)
		return rest, true, ok
	case isItem:
		return nil, false, len(o.others) == 0 && (len(o.before) == 0 || o.before[Self] != nil)
	}
	return nil, false, len(o.others) == 0 && len(o.before) == 0 && (!isMap && !isList || t != nil && t.Atomic)
}
