package apply

import (
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// cannotChange is the refusal of a change that only a new object can carry.
func cannotChange(f *finding) *hooks.Diagnosis {
	var reason string
	if i := slices.IndexFunc(f.effect.Notes, func(note diff.Note) bool { return note.Reason == diff.NoteImmutable }); i >= 0 {
		reason = f.effect.Notes[i].Message
	}
	message, fields := "the server refuses to change it in place", immutableChanges(f, reason)
	if len(fields) > 0 {
		message += " (" + strings.Join(fields[:min(len(fields), 5)], ", ") + ")"
	}
	// The server may quote a whole pod template, or list the fields that can change. Both say less than ours do.
	const longestReason = 400
	if reason != "" && len(reason) <= longestReason && (len(fields) == 0 || !strings.Contains(reason, "other than")) {
		message += ": " + reason
	}
	return &hooks.Diagnosis{Object: f.ref, Reason: hooks.ReasonImmutable, Message: message, Remedy: ownership.ImmutableRemedy(keyOf(f.ref))}
}

// immutableChanges names the changed fields that are known to be immutable, or else those that the reason names.
func immutableChanges(f *finding, reason string) (fields []string) {
	known := merge.Unchangeable(f.kind, f.live.Object, f.obj.Object)
	named := strings.FieldsFunc(reason, func(c rune) bool { return strings.ContainsRune(` ,:[]"`, c) })
	for _, change := range f.effect.Changes {
		isKnown := func(pointer string) bool { return overlaps(change.Path, pointer) }
		isNamed := func(word string) bool { return word != "spec" && isWithin(change.Field, word) }
		if slices.ContainsFunc(known, isKnown) || slices.ContainsFunc(named, isNamed) {
			fields = append(fields, change.Field)
		}
	}
	return fields
}
