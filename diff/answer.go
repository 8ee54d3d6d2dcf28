package diff

import (
	"context"
	"slices"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// read makes a verdict of a dry run's answer, keeping what our apply causes.
func (in *inquiry) read(ctx context.Context, answer map[string]any, v *verdict) error {
	entries := merge.Entries(answer)
	for i := range entries {
		// Owning a mark must not make all the labels or annotations seem ours.
		entries[i].Fields = withoutMarks(entries[i].Fields)
	}
	owned := merge.AppliedFields(entries, in.opts.FieldManager)
	if len(entries) == 0 {
		owned = merge.FieldsOf(in.kind, in.manifest) // Some aggregated servers keep no managedFields.
	}
	edits := keep(differences(in.kind.Type, in.before, in.shown(in.kind, answer), in.ignored, nil), edit.counts)

	if len(edits) > 0 && !in.sawLive(answer) {
		edits = in.withoutOthersWrites(edits, owned, entries)
	} else if len(in.owned) > 0 && !in.givesUp && !slices.ContainsFunc(edits, func(e edit) bool { return e.path.ownedIn(owned) || e.path.ownedIn(in.owned) }) {
		// Nothing that we own changes, so these follow from no manifest.
		for _, e := range edits {
			e.rule = RuleAdmission
			v.admission = append(v.admission, e)
		}
		edits, v.admission = nil, detach(v.admission)
	}
	if len(in.result.TakeOver) > 0 && in.givesUp {
		removals, err := in.takeOverEdits(ctx, edits, owned)
		if err != nil {
			return err
		}
		edits = append(edits, removals...)
	}
	v.edits, v.owned = detach(edits), tree.CopyMap(owned)
	return nil
}

// sawLive reports whether the server answered from the very object that we hold.
func (in *inquiry) sawLive(answer map[string]any) bool {
	same := func(name string) bool {
		return object.String(answer, "metadata", name) == object.String(in.liveContent, "metadata", name)
	}
	return same("uid") && same("resourceVersion")
}

// withoutOthersWrites drops what was written between our read and the dry run.
// An edit is ours if we own the field afterwards, or if the local merge expects
// it too and no other manager has claimed the field.
func (in *inquiry) withoutOthersWrites(edits []edit, owned merge.Fields, entries []merge.Entry) []edit {
	local := in.localEdits(in.kind)
	expected := touchedBy(local)
	return keep(edits, func(e edit) bool {
		switch {
		case e.op == OpReorder:
			return slices.ContainsFunc(local, func(l edit) bool { return l.op == OpReorder && l.path.pointer(false) == e.path.pointer(false) })
		case e.path.ownedIn(owned):
			return true
		case slices.ContainsFunc(entries, func(entry merge.Entry) bool { return e.path.ownedIn(entry.Fields) }):
			return false
		}
		// Without managedFields in live, a removal could be anyone's.
		return expected.follow(e.path) != nil || len(in.entries) == 0 && e.op == OpRemove
	})
}

// takeOverEdits are the removals that a dry run cannot show, because ownership
// has yet to move.
func (in *inquiry) takeOverEdits(ctx context.Context, known []edit, owned merge.Fields) ([]edit, error) {
	kind, _, err := in.findKind(ctx)
	if err != nil {
		return nil, err
	}
	touched := touchedBy(known)
	return keep(in.localEdits(kind), func(e edit) bool {
		return e.counts() && e.op != OpReorder && e.path.ownedIn(in.owned) && !e.path.ownedIn(owned) && touched.follow(e.path) == nil
	}), nil
}
