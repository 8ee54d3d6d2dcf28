package diff

import (
	"context"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// outcome is what the local merge or a dry run predicts of the apply.
type outcome struct {
	kind *schema.Kind
	// before and after hold only the fields that a diff shows; see visible.
	before, after map[string]any
	owned         merge.Fields
	// admission are the edits that the server makes on any write.
	admission []edit
}

// needsReplacing names the immutable fields that edits change, or returns "".
func (out outcome) needsReplacing(edits []edit) string {
	if len(edits) == 0 {
		return ""
	}
	var changed *pathSet
	for _, e := range edits {
		changed = changed.with(e.path.pointer(false), "")
	}
	var fields []string
	for _, pointer := range merge.Immutable(out.kind, out.before, out.after) {
		if changed.overlaps(pointer) {
			fields = append(fields, strings.ReplaceAll(pointer[1:], "/", "."))
		}
	}
	if len(fields) == 0 {
		return ""
	}
	return strings.Join(fields, ", ") + " cannot be changed in place"
}

// comparison is what differs in an outcome once the rules have been applied.
type comparison struct {
	// edits lead away from before, which is in canonical form. Ignored edits are among them.
	before map[string]any
	edits  []edit
	// ignored are the fields of before that the rules cover.
	ignored *pathSet
	// respelled says that the canonical form of a side is not the one it had.
	respelled bool
}

func (out outcome) underRules(ctx context.Context, pair *preparedPair) (comparison, error) {
	if pair.opts.Ignore == nil {
		return comparison{before: out.before, edits: differences(out.kind.Type, out.before, out.after, nil, nil)}, nil
	}
	before, respelledBefore, err := pair.canonical(out.before)
	if err != nil {
		return comparison{}, err
	}
	after, respelledAfter, err := pair.canonical(out.after)
	if err != nil {
		return comparison{}, err
	}
	live := pair.asLive(before)
	ignoredBefore, err := pair.ignoredIn(ctx, live, after)
	if err != nil {
		return comparison{}, err
	}
	ignoredAfter, err := pair.ignoredIn(ctx, after, live)
	if err != nil {
		return comparison{}, err
	}
	edits := differences(out.kind.Type, before, after, ignoredBefore, ignoredAfter)
	return comparison{before: before, edits: edits, ignored: ignoredBefore, respelled: respelledBefore || respelledAfter}, nil
}
