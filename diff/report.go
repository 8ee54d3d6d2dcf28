package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// report fills the result from an outcome, and returns the edits that count.
// Every step but the walk ends here, so a rule has one meaning in all of them.
func (j *job) report(ctx context.Context, out outcome) ([]edit, error) {
	before, after := out.before, out.after
	var ignoredBefore, ignoredAfter *pathSet
	var respelled bool
	if j.opts.Ignore != nil {
		var err error
		if before, err = j.canonical(before, &respelled); err != nil {
			return nil, err
		}
		if after, err = j.canonical(after, &respelled); err != nil {
			return nil, err
		}
		if ignoredBefore, err = j.ignoredIn(ctx, j.asLive(before), after); err != nil {
			return nil, err
		}
		if ignoredAfter, err = j.ignoredIn(ctx, after, j.asLive(before)); err != nil {
			return nil, err
		}
	}
	edits := differences(out.kind.Type, before, after, ignoredBefore, ignoredAfter)
	counted := keep(edits, edit.counts)
	mask := j.masker()

	j.result.Action = ActionNone
	if len(counted) > 0 {
		j.result.Action = ActionUpdate
	}
	for _, e := range mask.edits(counted, false) {
		j.result.Changes = append(j.result.Changes, j.change(e))
	}
	j.listIgnored(mask, append(keep(edits, edit.ignored), out.admission...))
	j.result.sides = editedSides(before, counted, mask)
	if j.result.Step != StepCompare {
		j.noteClashes(counted, before, mask)
		owners := ownership{job: j, t: out.kind.Type, before: before, ignored: ignoredBefore, changed: touchedBy(edits)}
		if respelled {
			owners.respelled = touchedBy(differences(out.kind.Type, out.before, out.after, nil, nil))
		}
		owners.reportChanges(out.owned, mask)
		owners.reportForeign(out.owned, mask)
	}
	return counted, nil
}

// reportWalk fills the result of a walk that found only ignored differences.
func (j *job) reportWalk(ctx context.Context, ignored []edit) error {
	j.result.Step = StepWalk
	j.noteLimits()
	if j.opts.ReportForeign {
		kind := j.structure()
		before := j.shown(kind, j.liveContent)
		if _, err := j.report(ctx, outcome{kind: kind, before: before, after: before, owned: j.owned}); err != nil {
			return err
		}
	}
	j.result.Action, j.result.sides = ActionNone, j.unchangedSides
	j.listIgnored(j.masker(), ignored)
	return nil
}

// reportWhole fills the result of a create or a delete.
func (j *job) reportWhole() {
	before, after, mask := j.visible(j.liveContent, false), j.visible(j.manifest, false), j.masker()
	if j.result.Action = ActionCreate; after == nil {
		j.result.Action = ActionDelete
	}
	j.result.sides = func(masked bool) (_, _ map[string]any) {
		if masked {
			return mask.object(before), mask.object(after)
		}
		return before, after
	}
}

func (q *question) unchangedSides(masked bool) (before, after map[string]any) {
	live, _, _ := tree.Plain(q.live.Object) // What is not plain was not compared, and is not shown.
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

func (j *job) listIgnored(mask masker, edits []edit) {
	for _, e := range mask.edits(edits, false) {
		j.result.Ignored = append(j.result.Ignored, IgnoredChange{j.change(e), e.rule})
	}
}

func (j *job) change(e maskedEdit) Change {
	return Change{
		Op: e.op, Path: e.path.pointer(e.op == OpAdd), Field: e.path.field(),
		Old: e.old, New: e.new, Masked: e.masked, Manager: j.owner(e.path),
	}
}

// owner returns a manager of the live value at p, preferring another to our own.
func (j *job) owner(p path) string {
	var owner string
	items, _ := object.Field(j.liveContent, "metadata", "managedFields").([]any)
	for _, item := range items {
		entry := merge.ReadEntry(item)
		if p.ownedIn(merge.Translate(entry.Fields, entry.APIVersion, j.ref.APIVersion)) {
			if owner = entry.Manager; owner != j.opts.FieldManager {
				break
			}
		}
	}
	return owner
}

// noteClashes explains the list items that share a key or a name.
func (j *job) noteClashes(edits []edit, before map[string]any, mask masker) {
	var named map[string]map[string]int
	touched := touchedBy(keep(edits, func(e edit) bool { return e.op == OpRemove }))
	for _, e := range edits {
		last, list := e.path[len(e.path)-1], e.path[:len(e.path)-1]
		item, _ := last.Item.(map[string]any)
		name, _ := item["name"].(string)
		switch {
		case mask.hides(e.path):
		case e.repeated:
			j.note(NoteClash, "%s is in the live object more than once", e.path.field())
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
					j.note(NoteClash, "%s would have the same name as %s, which stays and belongs to %s; remove that item or adopt its manager",
						e.path.field(), other.field(), cmp.Or(j.owner(other), "no manager"))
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

func (j *job) canonical(content map[string]any, respelled *bool) (map[string]any, error) {
	given := wrap(content)
	obj, err := j.opts.Ignore.Canonical(given)
	if err != nil || obj == nil || obj == given {
		return content, err
	}
	*respelled = true
	content, _, err = tree.Plain(obj.Object)
	return content, err
}

// asLive gives content the managedFields of live, which rules may name.
func (j *job) asLive(content map[string]any) map[string]any {
	return tree.With(content, object.Field(j.liveContent, "metadata", "managedFields"), "metadata", "managedFields")
}

func (j *job) ignoredIn(ctx context.Context, content, other map[string]any) (*pathSet, error) {
	if j.opts.Ignore == nil || content == nil {
		return nil, nil
	}
	var ignored *pathSet
	err := j.opts.Ignore.VisitIgnored(ctx, wrap(content), wrap(other), func(pointer, rule string) bool {
		ignored = ignored.with(pointer, rule)
		return true
	})
	return ignored, err
}
