package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// report fills the result from an outcome, and returns the edits that no rule ignores.
// The merge, the dry run and Compare all end here, so a rule means the same in each.
func (pd *pairDiff) report(ctx context.Context, out outcome) ([]edit, error) {
	before, after := out.before, out.after
	var ignoredBefore, ignoredAfter *pathSet
	var respelled bool
	if pd.opts.Ignore != nil {
		var err error
		if before, err = pd.canonical(before, &respelled); err != nil {
			return nil, err
		}
		if after, err = pd.canonical(after, &respelled); err != nil {
			return nil, err
		}
		if ignoredBefore, err = pd.ignoredIn(ctx, pd.asLive(before), after); err != nil {
			return nil, err
		}
		if ignoredAfter, err = pd.ignoredIn(ctx, after, pd.asLive(before)); err != nil {
			return nil, err
		}
	}
	edits := differences(out.kind.Type, before, after, ignoredBefore, ignoredAfter)
	counted := keep(edits, edit.counts)
	mask := pd.masker()

	pd.result.Action = ActionNone
	if len(counted) > 0 {
		pd.result.Action = ActionUpdate
	}
	for _, e := range mask.edits(counted, false) {
		pd.result.Changes = append(pd.result.Changes, pd.change(e))
	}
	pd.listIgnored(mask, append(keep(edits, edit.ignored), out.admission...))
	pd.result.sides = editedSides(before, counted, mask)
	if pd.result.Step != StepCompare {
		pd.noteClashes(counted, before, mask)
		owners := ownership{pairDiff: pd, t: out.kind.Type, before: before, ignored: ignoredBefore, changed: touchedBy(edits)}
		if respelled {
			owners.respelled = touchedBy(differences(out.kind.Type, out.before, out.after, nil, nil))
		}
		owners.reportChanges(out.owned, mask)
		owners.reportForeign(out.owned, mask)
	}
	return counted, nil
}

// reportWalk fills the result of a walk that found only ignored differences.
func (pd *pairDiff) reportWalk(ctx context.Context, ignored []edit) error {
	pd.result.Step = StepWalk
	pd.noteLimits()
	if pd.opts.ReportForeign {
		kind := pd.kinds().structure()
		before := pd.shown(kind, pd.liveContent)
		if _, err := pd.report(ctx, outcome{kind: kind, before: before, after: before, owned: pd.owned}); err != nil {
			return err
		}
	}
	pd.result.Action, pd.result.sides = ActionNone, pd.unchangedSides
	pd.listIgnored(pd.masker(), ignored)
	return nil
}

// reportWhole fills the result of a create or a delete.
func (pd *pairDiff) reportWhole() {
	before, after, mask := pd.visible(pd.liveContent, false), pd.visible(pd.manifest, false), pd.masker()
	if pd.result.Action = ActionCreate; after == nil {
		pd.result.Action = ActionDelete
	}
	pd.result.sides = func(masked bool) (_, _ map[string]any) {
		if masked {
			return mask.object(before), mask.object(after)
		}
		return before, after
	}
}

func (q *question) unchangedSides(masked bool) (before, after map[string]any) {
	// The error is dropped: content that cannot be converted was not compared, and is not
	// shown.
	live, _, _ := tree.Plain(q.live.Object)
	return editedSides(q.visible(live, false), nil, q.masker())(masked)
}

func editedSides(before map[string]any, edits []edit, mask masker) func(bool) (_, _ map[string]any) {
	return func(masked bool) (_, _ map[string]any) {
		if !masked {
			return before, applyEdits(before, edits)
		}
		hidden := mask.object(before)
		var forward, backward []edit
		for _, e := range mask.edits(edits, true) {
			if forward = append(forward, e.edit); e.masked && e.op == OpChange {
				backward = append(backward, edit{op: OpChange, path: e.path, new: e.old})
			}
		}
		return applyEdits(hidden, backward), tree.CopyMap(applyEdits(hidden, forward))
	}
}

func (pd *pairDiff) listIgnored(mask masker, edits []edit) {
	for _, e := range mask.edits(edits, false) {
		pd.result.Ignored = append(pd.result.Ignored, IgnoredChange{Change: pd.change(e), Rule: e.rule})
		pd.ignoredEdits = append(pd.ignoredEdits, e.edit)
	}
}

func (pd *pairDiff) change(e maskedEdit) Change {
	return Change{
		Op: e.op, Path: e.path.pointer(e.op == OpAdd), Field: e.path.field(),
		Old: e.old, New: e.new, Masked: e.masked, Manager: pd.owner(e.path),
	}
}

// owner returns a manager of the live value at p, preferring another to our own.
func (pd *pairDiff) owner(p path) string {
	var owner string
	items, _ := object.Field(pd.liveContent, "metadata", "managedFields").([]any)
	for _, item := range items {
		entry := merge.ReadEntry(item)
		if p.ownedIn(merge.Translate(entry.Fields, entry.APIVersion, pd.ref.APIVersion)) {
			if owner = entry.Manager; owner != pd.opts.FieldManager {
				break
			}
		}
	}
	return owner
}

// noteClashes explains the list items that share a key or a name.
func (pd *pairDiff) noteClashes(edits []edit, before map[string]any, mask masker) {
	var named map[string]map[string]int
	touched := touchedBy(keep(edits, func(e edit) bool { return e.op == OpRemove }))
	for _, e := range edits {
		last, list := e.path[len(e.path)-1], e.path[:len(e.path)-1]
		item, _ := last.Item.(map[string]any)
		name, _ := item["name"].(string)
		switch {
		case mask.hides(e.path):
		case e.repeated:
			pd.note(NoteClash, "%s is in the live object more than once", e.path.field())
		// Ports are keyed by number, and must also have different names.
		case e.op == OpAdd && name != "" && last.List != nil && slices.Contains(last.List.Keys, "protocol"):
			items, _ := valueAt(before, list).([]any)
			pointer := list.pointer(false)
			if named[pointer] == nil {
				named = map[string]map[string]int{pointer: indexByName(items)}
			}
			if index, found := named[pointer][name]; found {
				last.Item, last.Index = items[index], index
				if other := append(slices.Clone(list), last); touched.follow(other).label(nil) == "" {
					pd.note(NoteClash, "%s would have the same name as %s, which stays and belongs to %s; remove that item or adopt its manager",
						e.path.field(), other.field(), cmp.Or(pd.owner(other), "no manager"))
				}
			}
		}
	}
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

func (pd *pairDiff) canonical(content map[string]any, respelled *bool) (map[string]any, error) {
	given := wrap(content)
	obj, err := pd.opts.Ignore.Canonical(given)
	if err != nil || obj == nil || obj == given {
		return content, err
	}
	*respelled = true
	content, _, err = tree.Plain(obj.Object)
	return content, err
}

// asLive gives content the managedFields of live, which rules may name.
func (pd *pairDiff) asLive(content map[string]any) map[string]any {
	return tree.With(content, object.Field(pd.liveContent, "metadata", "managedFields"), "metadata", "managedFields")
}

func (pd *pairDiff) ignoredIn(ctx context.Context, content, other map[string]any) (*pathSet, error) {
	if pd.opts.Ignore == nil || content == nil {
		return nil, nil
	}
	var ignored *pathSet
	err := pd.opts.Ignore.VisitIgnored(ctx, wrap(content), wrap(other), func(pointer, rule string) bool {
		ignored = ignored.with(pointer, rule)
		return true
	})
	return ignored, err
}
