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
		out, later, err := in.takeOverEdits(ctx, edits)
		if err != nil {
			return err
		}
		edits, v.immutable = append(edits, later...), out.needsReplacing(later)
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

// takeOverEdits are those that a dry run cannot show, because ownership has yet
// to move: what the local merge expects with the take-over and not without it.
func (in *inquiry) takeOverEdits(ctx context.Context, known []edit) (outcome, []edit, error) {
	kind, _, err := in.findKind(ctx)
	if err != nil {
		return outcome{}, nil, err
	}
	out, err := in.predict(kind)
	if err != nil {
		return outcome{}, nil, err
	}
	asItStands := *in.job
	asItStands.entries = merge.Entries(in.liveContent)
	plain, _ := asItStands.predict(kind) // The server has accepted this one.
	editsOf := func(o outcome) []edit { return differences(in.kind.Type, o.before, o.after, in.ignored, nil) }
	anyway := map[string]bool{}
	for _, e := range editsOf(plain) {
		anyway[string(e.op)+e.path.field()] = true
	}
	touched := touchedBy(known)
	return out, keep(editsOf(out), func(e edit) bool {
		return e.counts() && e.op != OpReorder && !anyway[string(e.op)+e.path.field()] && touched.follow(e.path) == nil
	}), nil
}
