package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// reporter builds the Result of one pair from the answer of whichever step gave one.
// It makes no request.
type reporter struct {
	pair   *preparedPair
	result Result
	// ignoredEdits are the edits behind result.Ignored, in the same order.
	ignoredEdits []edit
}

func (r *reporter) note(reason NoteReason, format string, args ...any) {
	r.result.Notes = append(r.result.Notes, Note{reason, safetext.Line(fmt.Sprintf(format, args...))})
}

func (r *reporter) noteWorkaround(text string) {
	r.note(NoteWorkaround, "%s", r.pair.confidential().Text(text))
}

// requireReplace says that the object cannot be changed in place, and why.
func (r *reporter) requireReplace(reason string) {
	r.result.Action = ActionReplace
	r.note(NoteImmutable, "%s", reason)
}

// noteLimits adds a note if the live object cannot give an exact answer: it was read
// under another version, or has no managedFields entry of ours.
func (r *reporter) noteLimits() {
	if r.pair.live == nil {
		return
	}
	if version := refOf(r.pair.live).APIVersion; version != r.pair.ref.APIVersion {
		r.note(NoteOtherVersion, "the live object was read as %s and converted without the server; read it as %s for an exact answer", version, r.pair.ref.APIVersion)
	}
	var managers []string
	for _, entry := range r.pair.entries {
		if entry.AppliedBy(r.pair.opts.FieldManager) {
			return
		}
		managers = append(managers, entry.Manager)
	}
	slices.Sort(managers)
	switch {
	case len(managers) > 0:
		r.note(NoteNotManaged, "field manager %q owns nothing here, so no field is removed; the managers are %s",
			r.pair.opts.FieldManager, strings.Join(slices.Compact(managers), ", "))
	case len(merge.FieldsOf(r.pair.kinds().structure(), r.pair.manifest)) > 0:
		r.note(NoteNotManaged, "the live object has no managedFields, so removed fields may go unseen; read it with them")
	}
}

// fill fills the result from an outcome, and returns the edits that no rule ignores.
// The merge, the dry run and Compare all end here, so a rule means the same in each.
func (r *reporter) fill(ctx context.Context, out outcome) ([]edit, error) {
	found, err := out.underRules(ctx, r.pair)
	if err != nil {
		return nil, err
	}
	counted := keep(found.edits, edit.counts)
	mask := r.pair.masker()

	r.result.Action = ActionNone
	if len(counted) > 0 {
		r.result.Action = ActionUpdate
	}
	for _, e := range mask.edits(counted, false) {
		r.result.Changes = append(r.result.Changes, r.change(e))
	}
	r.listIgnored(mask, append(keep(found.edits, edit.ignored), out.admission...))
	r.result.sides = editedSides(found.before, counted, mask)
	if r.result.Step == StepCompare {
		return counted, nil
	}

	for _, clash := range clashes(counted, found.before, mask, r.pair.owner) {
		r.note(NoteClash, "%s", clash)
	}
	owners := ownership{
		pair: r.pair, mask: mask, t: out.kind.Type, before: found.before,
		ignored: found.ignored, changed: touchedBy(found.edits), isUpdate: len(counted) > 0,
	}
	if found.respelled {
		owners.respelled = touchedBy(differences(out.kind.Type, out.before, out.after, nil, nil))
	}
	r.result.Ownership = owners.changes(out.owned)
	if r.pair.opts.ReportForeign {
		r.result.Foreign = owners.foreign(out.owned)
	}
	return counted, nil
}

// fillWalk fills the result of a walk that found only ignored differences.
func (r *reporter) fillWalk(ctx context.Context, ignored []edit) error {
	r.result.Step = StepWalk
	r.noteLimits()
	if r.pair.opts.ReportForeign {
		kind := r.pair.kinds().structure()
		before := r.pair.shown(kind, r.pair.liveContent)
		if _, err := r.fill(ctx, outcome{kind: kind, before: before, after: before, owned: r.pair.owned}); err != nil {
			return err
		}
	}
	r.result.Action, r.result.sides = ActionNone, r.pair.unchangedSides
	r.listIgnored(r.pair.masker(), ignored)
	return nil
}

// fillWhole fills the result of a create or a delete.
func (r *reporter) fillWhole() {
	before, after, mask := r.pair.visible(r.pair.liveContent, false), r.pair.visible(r.pair.manifest, false), r.pair.masker()
	if r.result.Action = ActionCreate; after == nil {
		r.result.Action = ActionDelete
	}
	r.result.sides = func(masked bool) (_, _ map[string]any) {
		if masked {
			return mask.object(before), mask.object(after)
		}
		return before, after
	}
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

func (r *reporter) listIgnored(mask masker, edits []edit) {
	for _, e := range mask.edits(edits, false) {
		r.result.Ignored = append(r.result.Ignored, IgnoredChange{Change: r.change(e), Rule: e.rule})
		r.ignoredEdits = append(r.ignoredEdits, e.edit)
	}
}

func (r *reporter) change(e maskedEdit) Change {
	return Change{
		Op: e.op, Path: e.path.pointer(e.op == OpAdd), Field: e.path.field(),
		Old: e.old, New: e.new, Masked: e.masked, Manager: r.pair.owner(e.path),
	}
}
