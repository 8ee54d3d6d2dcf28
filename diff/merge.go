package diff

import (
	"context"
	"errors"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// mergeLocally predicts the apply without the server, and fills the result.
func (pd *pairDiff) mergeLocally(ctx context.Context) error {
	pd.result.Step = StepMerge
	kind, problems, err := pd.kinds().best(ctx)
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		return problems
	}
	out, err := pd.predict(kind)
	if err != nil {
		return err
	}
	if pd.live == nil {
		pd.reportWhole()
		return nil
	}
	if out.kind.Inferred {
		pd.note(NoteNoSchema, "no usable schema for %s, so its defaults are unknown and may show as changes; give its CRD", pd.gvk.GroupKind())
	}
	out.after = merge.WithPendingPorts(kind, out.before, out.after)
	counted, err := pd.report(ctx, out)
	if err != nil {
		return err
	}
	if reason := out.needsReplacing(counted); reason != "" {
		pd.result.Action = ActionReplace
		pd.note(NoteImmutable, "%s", reason)
	}
	return nil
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

// predict merges the manifest into live.
func (pd *pairDiff) predict(kind *schema.Kind) (outcome, error) {
	live, entries := pd.cured()
	prediction, err := merge.Predict(kind, live, pd.manifest, entries, pd.opts.FieldManager)
	if refused := (schema.Problems{}); err != nil && !errors.As(err, &refused) {
		// The live object does not fit the schema, which may be older or newer than it. Merge
		// again with a schema that accepts anything.
		kind = schema.Infer(pd.gvk)
		prediction, err = merge.Predict(kind, live, pd.manifest, entries, pd.opts.FieldManager)
	}
	if err != nil {
		return outcome{}, err
	}
	return outcome{kind: kind, before: pd.shown(kind, pd.liveContent), after: pd.visible(prediction.Object, kind.HasStatus), owned: prediction.Owned}, nil
}

// shown returns what a diff shows of an object from the server. It passes through the
// same defaulting as the prediction, so that defaults which differ between Kubernetes
// releases do not show as changes.
func (q *question) shown(kind *schema.Kind, content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	return q.visible(kind.Type.StoredObject(merge.Content(content)), kind.HasStatus)
}
