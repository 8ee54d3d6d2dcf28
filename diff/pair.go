package diff

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
	"github.com/keelson-sdk/keelson/internal/write"
)

// pairDiff is the state of one diff that the fast check, walksClean, did not settle.
// It tries up to three steps: a second walk, a dry run, and a local merge.
type pairDiff struct {
	*question
	// manifest is what would be applied, and liveContent is live under the same
	// API version. Both are plain, and either may be nil.
	manifest, liveContent map[string]any
	// entries are the managedFields that live would have after the take-over. owned is
	// what our field manager owns in them, without Keelson's marks.
	entries []merge.Entry
	owned   merge.Fields
	// cure is what must precede the apply, and cureKind the schema that it goes by.
	cureKind *schema.Kind
	cure     write.Cure
	result   Result
	// ignoredEdits are the edits behind result.Ignored, in the same order.
	ignoredEdits []edit
}

// outcome is what the local merge or a dry run predicts of the apply.
type outcome struct {
	kind *schema.Kind
	// before and after hold only the fields that a diff shows; see visible.
	before, after map[string]any
	owned         merge.Fields
	// admission are the edits that the server makes on any write.
	admission []edit
}

func (q *question) start(ctx context.Context) (*pairDiff, error) {
	pd := &pairDiff{question: q, result: Result{Ref: q.ref}}
	err := q.checkSecretKeys()
	if err != nil {
		return nil, err
	}
	if q.desired != nil {
		if pd.manifest, _, err = tree.Plain(q.desired.Object); err != nil {
			return nil, fmt.Errorf("read the manifest: %w", err)
		}
		pd.manifest = merge.Prepare(withoutServerMetadata(pd.manifest, q.ref.Namespace))
	}
	if q.live == nil {
		return pd, pd.tidy(ctx)
	}
	if pd.liveContent, _, err = tree.Plain(q.live.Object); err != nil {
		return nil, fmt.Errorf("read the live object: %w", err)
	}
	pd.liveContent = merge.Convert(merge.SecretAsData(pd.liveContent), q.ref.APIVersion)
	takeOver, err := q.takeOver().Sparing(q.protectedFields(ctx), pd.manifest, pd.liveContent)
	if err != nil {
		return nil, err
	}
	pd.entries, pd.result.TakeOver = takeOver.Entries(pd.liveContent)
	for i, entry := range pd.entries {
		if entry.AppliedBy(q.opts.FieldManager) {
			pd.entries[i].Fields = withoutMarks(entry.Fields)
			pd.owned = merge.Translate(pd.entries[i].Fields, entry.APIVersion, q.ref.APIVersion)
		}
	}
	return pd, pd.tidy(ctx)
}

func (pd *pairDiff) run(ctx context.Context, mayWalk bool, pending Fallback) error {
	if pd.manifest == nil {
		pd.result.TakeOver = nil
		pd.reportWhole()
		return nil
	}
	if mayWalk {
		ignored, settled, err := pd.settleByWalk(ctx)
		if err != nil {
			return err
		}
		if settled {
			return pd.reportWalk(ctx, ignored)
		}
	}
	pd.noteLimits()
	if err := pd.findCure(ctx); err != nil {
		return err
	}
	if pd.cure.Entries != nil || len(pd.cure.Fixed) > 0 {
		return pd.predictCure(ctx, pending)
	}
	if pd.opts.Strategy == StrategyAuto {
		if pd.result.Fallback = pending; pd.opts.DryRunner == nil {
			pd.result.Fallback = FallbackNoDryRunner
		}
	}
	// The server cannot apply an object whose name it has yet to generate.
	if pd.opts.Strategy != StrategyLocal && pd.result.Fallback == "" && pd.ref.Name != "" {
		if err := pd.askServer(ctx); err != nil || pd.result.Fallback == "" {
			return err
		}
	}
	return pd.mergeLocally(ctx)
}

func (pd *pairDiff) note(reason NoteReason, format string, args ...any) {
	pd.result.Notes = append(pd.result.Notes, Note{reason, safetext.Line(fmt.Sprintf(format, args...))})
}

// noteLimits adds a note if the live object cannot give an exact answer: it was read
// under another version, or has no managedFields entry of ours.
func (pd *pairDiff) noteLimits() {
	if pd.live == nil {
		return
	}
	if version := pd.live.GetAPIVersion(); version != pd.ref.APIVersion {
		pd.note(NoteOtherVersion, "the live object was read as %s and converted without the server; read it as %s for an exact answer", version, pd.ref.APIVersion)
	}
	var managers []string
	for _, entry := range pd.entries {
		if entry.AppliedBy(pd.opts.FieldManager) {
			return
		}
		managers = append(managers, entry.Manager)
	}
	slices.Sort(managers)
	switch {
	case len(managers) > 0:
		pd.note(NoteNotManaged, "field manager %q owns nothing here, so no field is removed; the managers are %s",
			pd.opts.FieldManager, strings.Join(slices.Compact(managers), ", "))
	case len(merge.FieldsOf(pd.kinds().structure(), pd.manifest)) > 0:
		pd.note(NoteNotManaged, "the live object has no managedFields, so removed fields may go unseen; read it with them")
	}
}

func (pd *pairDiff) kinds() kindFinder {
	return kindFinder{gvk: pd.gvk, manifest: pd.manifest, live: pd.liveContent, crds: pd.crds, cache: pd.schemas}
}

// withoutServerMetadata drops what an exported manifest carries over from a
// server, and sets the namespace.
func withoutServerMetadata(content map[string]any, namespace string) map[string]any {
	metadata := maps.Clone(object.Map(content, "metadata"))
	if metadata == nil {
		return content
	}
	maps.DeleteFunc(metadata, func(name string, _ any) bool { return name != "name" && merge.Unowned(name) })
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	return tree.With(content, metadata, "metadata")
}

// visible returns the part of content that a diff shows.
func (q *question) visible(content map[string]any, hasStatus bool) map[string]any {
	if content == nil {
		return nil
	}
	content = withoutServerMetadata(content, q.ref.Namespace)
	metadata := object.Map(content, "metadata")
	delete(metadata, "deletionTimestamp")
	delete(metadata, "deletionGracePeriodSeconds")
	for _, name := range []string{"labels", "annotations"} {
		if entries := maps.Clone(object.Map(metadata, name)); entries != nil {
			maps.DeleteFunc(entries, func(key string, _ any) bool { return isBookkeeping(key) })
			metadata[name] = entries
		}
		if tree.Empty(metadata[name]) {
			delete(metadata, name)
		}
	}
	if _, present := content["status"]; present && (hasStatus || q.ignoresStatus()) {
		return tree.With(content, nil, "status")
	}
	return content
}

// isBookkeeping reports whether a label or annotation is hidden from diffs because it
// only changes as a result of other changes. The last-applied annotation would also
// reveal a Secret's values.
func isBookkeeping(key string) bool {
	return object.IsMark(key) || key == merge.LastApplied || key == "deprecated.daemonset.template.generation"
}

func withoutMarks(fields merge.Fields) merge.Fields {
	for _, name := range []string{"f:labels", "f:annotations"} {
		for key := range object.Map(fields, "f:metadata", name) {
			if object.IsMark(strings.TrimPrefix(key, "f:")) {
				fields = merge.Without(fields, "f:metadata", name, key)
			}
		}
	}
	return fields
}
