package write

import (
	"fmt"
	"maps"
	"slices"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Apply is a server-side apply that is about to be made. All content is plain.
type Apply struct {
	Kind           *schema.Kind
	Manifest, Live map[string]any
	// Entries stand for the managedFields of Live.
	Entries      []merge.Entry
	FieldManager string
	// SparesOthers says that nothing may be taken from another manager.
	SparesOthers bool
	// Covered reports whether an ignore rule covers the field of Live at a JSON
	// pointer, or anything in it. It may be nil.
	Covered func(pointer string) bool
	// HidesCovered says that the caller ignores the removal of a covered field, and so
	// must not be shown what follows from one.
	HidesCovered bool
}

// Cure is what must precede an apply for the object to end up as its manifest
// says. The zero value says that the apply can be sent as it is.
//
// Most cures change no value: a leftover becomes ours in managedFields, and the
// apply itself then removes it. So a workload never has a pod template between
// the old and the new, and a crash before the apply leaves the object as it was.
type Cure struct {
	// Entries, unless nil, are the managedFields to store first.
	Entries []merge.Entry
	// Base, unless nil, is the live object with the values that no apply can bring about.
	Base map[string]any
	// Steps say what is done and why, for a person. They quote no value but the keys of lists.
	Steps []string
	// Blocked says which leftovers are in the way and may not be cleared.
	Blocked []string
	// Fixed names the fields whose removal only a new object can carry out.
	Fixed []string
	// Clears says that a leftover is among the traps.
	Clears bool

	// emptied are the maps and lists that lose all that they hold.
	emptied []*place
}

// IsZero reports that the apply can be sent as it is.
func (c Cure) IsZero() bool { return c.Entries == nil && len(c.Blocked)+len(c.Fixed) == 0 }

// FindCure looks for traps: the cases in which the apply alone would be refused, or
// would leave the object other than its manifest says.
func FindCure(apply Apply) Cure {
	if apply.Live == nil {
		return Cure{}
	}
	root := place{t: apply.Kind.Type, wanted: apply.Manifest, live: apply.Live}
	for _, entry := range apply.Entries {
		if entry.AppliedBy(apply.FieldManager) {
			root.ours = entry.Fields
		} else {
			root.others = append(root.others, entry)
		}
	}
	s := search{Apply: apply}
	s.visitObject(&root)
	slices.Sort(s.cure.Steps)
	slices.Sort(s.cure.Blocked)
	return s.cure
}

// Patch returns the merge patch that carries the cure out, or nil if none is needed.
func (c Cure) Patch(apply Apply) map[string]any {
	if c.Entries == nil {
		return nil
	}
	patch := map[string]any{}
	if c.Base != nil {
		if apply.SparesOthers && conflicts(apply, c) {
			// The patch would take their fields unasked. The apply will report them.
			return nil
		}
		// Setting these values alone would store a state between the old and the new,
		// which may be invalid or start a rollout of its own. So the patch makes every change.
		predicted, err := merge.Predict(apply.Kind, c.Base, apply.Manifest, c.Entries, apply.FieldManager)
		if err != nil {
			// The manifest has a fault of its own, which the apply will report.
			return nil
		}
		patch = merge.PatchBetween(apply.Live, predicted.Object)
	}
	entries := merge.Encode(c.Entries)
	if entries == nil {
		// This is how a patch asks for no entries at all.
		entries = []any{map[string]any{}}
	}
	patch["metadata"] = map[string]any{"managedFields": tree.Copy(entries)}
	return patch
}

// Unemptied returns the manifest with the live content of the maps and lists that
// it empties. The server can judge that by a dry run, before any patch.
func (c Cure) Unemptied(manifest map[string]any) map[string]any {
	for _, at := range c.emptied {
		manifest, _ = replaced(manifest, at.steps(), at.live).(map[string]any)
	}
	return manifest
}

func conflicts(apply Apply, c Cure) bool {
	base := tree.With(c.Base, merge.Encode(c.Entries), "metadata", "managedFields")
	_, err := merge.Apply(apply.Kind, base, apply.Manifest, merge.Write{Manager: apply.FieldManager})
	return err != nil
}

// search goes through a manifest and its live object side by side, and collects the cure.
type search struct {
	Apply
	cure Cure
}

func (s *search) visitObject(at *place) {
	wanted, live := at.wantedFields(), at.liveFields()
	if len(live) == 0 || at.t == nil || at.t.Atomic {
		return
	}
	if find := builtinTraps()[at.t]; find != nil {
		find(s, at)
	}
	for _, group := range at.t.Exclusive {
		s.keepOne(at, group...)
	}
	for name, value := range live {
		_, isMap := value.(map[string]any)
		_, isList := value.([]any)
		isContent := at.parent != nil || name != "metadata" && name != "status"
		if !isContent || !isMap && !isList || tree.Empty(value) || tree.Equal(wanted[name], value) {
			continue
		}
		switch child := at.field(name); {
		case wanted[name] == nil:
			s.clearShell(child)
		case isHollow(child.t, child.wanted) && child.holdsOnlyOurs():
			s.empty(child)
		case isMap:
			s.visitObject(child)
		case child.t.Associative():
			s.visitItems(child)
		}
	}
}

func (s *search) visitItems(at *place) {
	wanted, _ := at.wanted.([]any)
	live, _ := at.live.([]any)
	wantedByKey := itemsByKey(at.t, wanted)
	var unwanted []*place
	for i, key := range at.t.ItemKeys(live) {
		if item := wantedByKey[key]; item == nil {
			unwanted = append(unwanted, at.item(i, key, nil))
		} else if !tree.Equal(item, live[i]) {
			s.visitObject(at.item(i, key, item))
		}
	}
	if len(unwanted) > 0 {
		s.clearNamesakes(at, unwanted)
	}
}

// clear has the apply remove a leftover that the manifest lacks.
func (s *search) clear(at *place, why string) {
	owner := at.otherOwner()
	switch {
	case at.live == nil || at.wanted != nil || at.ours != nil && owner == "":
	case owner != "" && s.SparesOthers:
		s.cure.Blocked = append(s.cure.Blocked, fmt.Sprintf("%s %s, and belongs to %s", at, why, owner))
	case owner != "" && s.covers(at):
		s.cure.Blocked = append(s.cure.Blocked, fmt.Sprintf("%s %s, and is a value of %s that an ignore rule protects", at, why, owner))
	default:
		s.claim(at)
		s.cure.Steps = append(s.cure.Steps, fmt.Sprintf("%s is cleared, because it %s", at, why))
	}
}

func (s *search) claim(at *place) {
	applier := merge.Entry{Manager: s.FieldManager, Operation: merge.OperationApply, APIVersion: object.String(s.Live, "apiVersion")}
	s.cure.Clears = true
	s.cure.Entries = merge.Claim(s.entries(), applier, at.t, at.live, at.ownedPath()...)
}

// clearShell deals with a map of a custom resource that the manifest drops. If
// another manager owns the map and nothing in it, the apply would leave a null.
func (s *search) clearShell(at *place) {
	if len(at.others) > 0 && at.t != nil && !at.t.Native && at.holdsOnlyOurs() {
		s.claim(at)
		s.cure.Steps = append(s.cure.Steps, fmt.Sprintf("%s is cleared, because an apply alone would leave it null", at))
	}
}

// isHollow reports a value of a manifest that holds no field for its applier to own.
func isHollow(t *schema.Type, value any) bool {
	if items, isList := value.([]any); isList {
		return len(items) == 0 && t.Associative()
	}
	fields, isMap := value.(map[string]any)
	for name, child := range fields {
		if _, isList := child.([]any); !isList || !isHollow(t.Child(name), child) {
			return false
		}
	}
	return isMap && (t == nil || !t.Atomic)
}

// empty deals with a map or list that loses all that it holds. An apply would make it null, or drop it.
func (s *search) empty(at *place) {
	if at.t != nil && at.t.Native {
		// The server reads null as absent here, which mostly comes to the same as empty.
		parent, name := at.parent, at.step.Name
		absent := parent.t.StoredObject(tree.With(parent.wantedFields(), nil, name))[name]
		if tree.Equal(absent, parent.t.StoredObject(parent.wantedFields())[name]) {
			return
		}
	}
	s.set(at, at.wanted, "is emptied by a patch, because an apply alone would leave it null")
}

// set brings about a value that no apply can, and takes the old one from its owner.
func (s *search) set(at *place, value any, why string) {
	s.cure.Entries = append([]merge.Entry{}, merge.Disown(s.entries(), at.ownedPath()...)...)
	if !tree.Equal(at.t.Stored(value), at.live) {
		base := s.cure.Base
		if base == nil {
			base = s.Live
		}
		s.cure.Base, _ = replaced(base, at.steps(), value).(map[string]any)
	}
	if at.wanted != nil {
		s.cure.emptied = append(s.cure.emptied, at)
	}
	s.cure.Steps = append(s.cure.Steps, fmt.Sprintf("%s %s", at, why))
}

// replaced returns a copy of whole with value at the end of steps, sharing the rest.
func replaced(whole any, steps []schema.Step, value any) any {
	if len(steps) == 0 {
		return value
	}
	if items, isList := whole.([]any); isList {
		list := steps[0].List
		at := slices.Index(list.ItemKeys(items), string(list.AppendItemKey(nil, steps[0].Item)))
		items = slices.Clone(items)
		items[at] = replaced(items[at], steps[1:], value)
		return items
	}
	fields, _ := whole.(map[string]any)
	fields = maps.Clone(fields)
	fields[steps[0].Name] = replaced(fields[steps[0].Name], steps[1:], value)
	return fields
}

func (s *search) entries() []merge.Entry {
	if s.cure.Entries != nil {
		return s.cure.Entries
	}
	return s.Entries
}

func (s *search) covers(at *place) bool {
	var pointer string
	for _, step := range at.steps() {
		pointer = jsonpointer.Key(pointer, step.Token())
	}
	return s.Covered != nil && s.Covered(pointer)
}

func (s *search) hides(at *place) bool { return s.HidesCovered && s.covers(at) }
