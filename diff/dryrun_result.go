package diff

import (
	"context"
	"slices"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// read fills v from the object that a dry run returned. It keeps the differences that
// our apply causes, apart from those that admission or another writer caused.
func (sd *serverDiff) read(ctx context.Context, answer map[string]any, v *verdict) error {
	entries := merge.Entries(answer)
	for i := range entries {
		// Keelson's marks are labels and annotations of its own. Owning one must not make the
		// whole map count as ours.
		entries[i].Fields = withoutMarks(entries[i].Fields)
	}
	owned := merge.AppliedFields(entries, sd.opts.FieldManager)
	if len(entries) == 0 {
		owned = merge.FieldsOf(sd.kind, sd.manifest) // Some aggregated servers keep no managedFields.
	}
	edits := keep(differences(sd.kind.Type, sd.before, sd.shown(sd.kind, answer), sd.ignored, nil), edit.counts)

	if len(edits) > 0 && !sd.sawLive(answer) {
		edits = sd.withoutOthersWrites(edits, owned, entries)
	} else if len(sd.owned) > 0 && !sd.givesUp && !slices.ContainsFunc(edits, func(e edit) bool { return e.path.ownedIn(owned) || e.path.ownedIn(sd.owned) }) {
		// No field that we own changes, so the manifest cannot have caused these edits.
		// Admission would make them on any write.
		for _, e := range edits {
			e.rule = RuleAdmission
			v.admission = append(v.admission, e)
		}
		edits, v.admission = nil, detach(v.admission)
	}
	if len(sd.takenOver) > 0 && sd.givesUp {
		out, later, err := sd.takeOverEdits(ctx, edits)
		if err != nil {
			return err
		}
		// The dry run may have taken one field out of a map that the take-over removes altogether.
		removed := touchedBy(keep(later, edit.removes))
		edits = keep(edits, func(e edit) bool { return !removed.covers(e.path) })
		edits, v.immutable = append(edits, later...), out.needsReplacing(later)
	}
	v.edits, v.owned = detach(edits), tree.CopyMap(owned)
	return nil
}

// sawLive reports whether the server answered from the very object that we hold.
func (sd *serverDiff) sawLive(answer map[string]any) bool {
	same := func(name string) bool {
		return object.String(answer, "metadata", name) == object.String(sd.liveContent, "metadata", name)
	}
	return same("uid") && same("resourceVersion")
}

// withoutOthersWrites drops what was written between our read and the dry run.
// An edit is ours if we own the field afterwards, or if the local merge expects
// it too and no other manager has claimed the field.
func (sd *serverDiff) withoutOthersWrites(edits []edit, owned merge.Fields, entries []merge.Entry) []edit {
	local := sd.localEdits()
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
		return expected.follow(e.path) != nil || len(sd.entries) == 0 && e.op == OpRemove
	})
}

// takeOverEdits returns the edits that a dry run cannot show. Taking over another
// manager's fields is a separate write, which has not happened yet. So they are found
// locally, by merging with the take-over and without it.
func (sd *serverDiff) takeOverEdits(ctx context.Context, known []edit) (outcome, []edit, error) {
	kind, _, err := sd.kinds().best(ctx)
	if err != nil {
		return outcome{}, nil, err
	}
	out, err := sd.predict(kind)
	if err != nil {
		return outcome{}, nil, err
	}
	asItStands := *sd.preparedPair
	asItStands.entries = merge.Entries(sd.liveContent)
	// The error is dropped because the dry run has just accepted this same merge.
	plain, _ := asItStands.predict(kind)
	editsOf := func(o outcome) []edit { return differences(sd.kind.Type, o.before, o.after, sd.ignored, nil) }
	anyway := map[string]bool{}
	for _, e := range editsOf(plain) {
		anyway[string(e.op)+e.path.field()] = true
	}
	touched := touchedBy(known)
	return out, keep(editsOf(out), func(e edit) bool {
		overlap := touched.follow(e.path)
		isNew := overlap == nil || e.op == OpRemove && overlap.rule == ""
		return e.counts() && e.op != OpReorder && !anyway[string(e.op)+e.path.field()] && isNew
	}), nil
}
