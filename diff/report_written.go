package diff

import (
	"context"
	"slices"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/write"
)

// A rule hides a field from a diff, but cannot always keep a sync from writing it.
// This file finds the fields for which it cannot, and sets IgnoredChange.Written.

// markWritten finds the ignored differences that the next apply would write.
func (r *reporter) markWritten(ctx context.Context) error {
	if !slices.ContainsFunc(r.ignoredEdits, r.mayBeWritten) {
		return nil
	}
	entries := r.pair.entries
	if r.replacesObject() {
		entries = write.AsSoleOwner(r.pair.liveContent, r.pair.opts.FieldManager)
	}
	return r.markWrittenAs(ctx, r.pair.kinds().offline(), entries)
}

// markWrittenOverBase is markWritten for two manifests. The base stands for an object that only we have written.
func (r *reporter) markWrittenOverBase(ctx context.Context, kind *schema.Kind) error {
	if len(r.ignoredEdits) == 0 {
		return nil
	}
	ours := merge.Entry{
		Manager: r.pair.opts.FieldManager, Operation: merge.OperationApply, APIVersion: r.pair.ref.APIVersion,
		Fields: merge.FieldsOf(kind, r.pair.liveContent),
	}
	return r.markWrittenAs(ctx, kind, []merge.Entry{ours})
}

// mayBeWritten is a cheap test that saves a merge in the common case: a changed value
// that only another manager owns is never written.
func (r *reporter) mayBeWritten(e edit) bool {
	if e.rule == RuleAdmission {
		return false
	}
	if e.op != OpChange || e.path.ownedIn(r.pair.owned) || r.replacesObject() {
		return true
	}
	owner := r.pair.owner(e.path)
	return owner == "" || owner == "before-first-apply"
}

// replacesObject reports that the write would create a new object, in which no other manager has a field.
func (r *reporter) replacesObject() bool {
	return r.result.Action == ActionReplace || object.ForcesReplace(r.pair.desired)
}

// markWrittenAs merges what a sync would send into a live object that has these
// managedFields, and marks the ignored differences that the merge changes.
func (r *reporter) markWrittenAs(ctx context.Context, kind *schema.Kind, entries []merge.Entry) (err error) {
	if _, knowsWrites := r.pair.opts.Ignore.(protector); !knowsWrites {
		return nil
	}
	sent := *r.pair
	sent.entries = entries
	if sent.manifest, err = sent.protected(ctx); err != nil {
		return err
	}
	// If the merge fails, nothing shows that a value would stay.
	out, err := sent.predict(kind)
	allWritten := err != nil || r.replacesObject() && !write.HandsOnValues(r.pair.live)
	var written writtenFields
	if !allWritten {
		written = writtenBy(differences(kind.Type, out.before, out.after, nil, nil))
	}
	for i, e := range r.ignoredEdits {
		r.result.Ignored[i].Written = e.rule != RuleAdmission && (allWritten || written.overlaps(e))
	}
	return nil
}

// writtenFields maps the readable name of each written field to true, and those of its
// parents to false.
type writtenFields map[string]bool

func writtenBy(edits []edit) writtenFields {
	written := writtenFields{}
	for _, e := range edits {
		for length := 1; length <= len(e.path); length++ {
			field := e.path[:length].field()
			written[field] = written[field] || length == len(e.path)
		}
	}
	return written
}

// overlaps reports whether e is at, above or below a written field.
func (w writtenFields) overlaps(e edit) bool {
	for length := 1; length < len(e.path); length++ {
		if w[e.path[:length].field()] {
			return true
		}
	}
	isWritten, leadsToWritten := w[e.path.field()]
	return isWritten || leadsToWritten && e.op != OpReorder
}
