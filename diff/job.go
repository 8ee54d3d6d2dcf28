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
)

// job is the work on a question that one strict walk did not answer.
type job struct {
	*question
	// manifest is what would be applied, and liveContent is live under the same
	// API version. Both are plain, and either may be nil.
	manifest, liveContent map[string]any
	// entries are the managedFields of live after the take-over. owned is ours
	// among them, less Keelson's marks.
	entries []merge.Entry
	owned   merge.Fields
	result  Result
}

// outcome is what one step expects of the apply.
type outcome struct {
	kind *schema.Kind
	// before and after hold what a diff shows, and nothing else.
	before, after map[string]any
	owned         merge.Fields
	// admission are the edits that the server makes on any write.
	admission []edit
}

func (q *question) start() (*job, error) {
	j := &job{question: q, result: Result{Ref: q.ref}}
	var err error
	if q.desired != nil {
		if j.manifest, _, err = tree.Plain(q.desired.Object); err != nil {
			return nil, fmt.Errorf("read the manifest: %w", err)
		}
		j.manifest = merge.Prepare(withoutServerMetadata(j.manifest, q.ref.Namespace))
	}
	if q.live == nil {
		return j, nil
	}
	if j.liveContent, _, err = tree.Plain(q.live.Object); err != nil {
		return nil, fmt.Errorf("read the live object: %w", err)
	}
	j.liveContent = merge.Convert(merge.SecretAsData(j.liveContent), q.ref.APIVersion)
	j.entries, j.result.TakeOver = q.takeOver().Entries(j.liveContent)
	for i, entry := range j.entries {
		if entry.AppliedBy(q.opts.FieldManager) {
			j.entries[i].Fields = withoutMarks(entry.Fields)
			j.owned = merge.Translate(j.entries[i].Fields, entry.APIVersion, q.ref.APIVersion)
		}
	}
	return j, nil
}

func (j *job) run(ctx context.Context, mayWalk bool, pending Fallback) error {
	if j.manifest == nil {
		j.result.TakeOver = nil
		j.reportWhole()
		return nil
	}
	if mayWalk {
		ignored, settled, err := j.settleByWalk(ctx)
		if err != nil {
			return err
		}
		if settled {
			return j.reportWalk(ctx, ignored)
		}
	}
	j.noteLimits()
	if j.opts.Strategy == StrategyAuto {
		if j.result.Fallback = pending; j.opts.DryRunner == nil {
			j.result.Fallback = FallbackNoDryRunner
		}
	}
	// The server cannot apply an object whose name it has yet to generate.
	if j.opts.Strategy != StrategyLocal && j.result.Fallback == "" && j.ref.Name != "" {
		if err := j.askServer(ctx); err != nil || j.result.Fallback == "" {
			return err
		}
	}
	return j.mergeLocally(ctx)
}

func (j *job) note(reason NoteReason, format string, args ...any) {
	j.result.Notes = append(j.result.Notes, Note{reason, safetext.Line(fmt.Sprintf(format, args...))})
}

// noteLimits says what live keeps the diff from knowing.
func (j *job) noteLimits() {
	if j.live == nil {
		return
	}
	if version := j.live.GetAPIVersion(); version != j.ref.APIVersion {
		j.note(NoteOtherVersion, "the live object was read as %s and converted without the server; read it as %s for an exact answer", version, j.ref.APIVersion)
	}
	var managers []string
	for _, entry := range j.entries {
		if entry.AppliedBy(j.opts.FieldManager) {
			return
		}
		managers = append(managers, entry.Manager)
	}
	slices.Sort(managers)
	switch {
	case len(managers) > 0:
		j.note(NoteNotManaged, "field manager %q owns nothing here, so no field is removed; the managers are %s",
			j.opts.FieldManager, strings.Join(slices.Compact(managers), ", "))
	case len(merge.FieldsOf(j.structure(), j.manifest)) > 0:
		j.note(NoteNotManaged, "the live object has no managedFields, so removed fields may go unseen; read it with them")
	}
}

// structure returns a schema that needs no request and no CRD. It is enough to
// match list items.
func (j *job) structure() *schema.Kind {
	if kind := schema.Builtin(j.gvk); kind != nil {
		return kind
	}
	return schema.Infer(j.gvk, j.liveContent)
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

// isBookkeeping reports the labels and annotations that only follow other
// changes. The last applied manifest would also show a Secret's values.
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
