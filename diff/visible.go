package diff

import (
	"maps"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// This file says which fields of an object a diff shows.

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

// shown returns what a diff shows of an object from the server. It passes through the
// same defaulting as the prediction, so that defaults which differ between Kubernetes
// releases do not show as changes.
func (q *question) shown(kind *schema.Kind, content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	return q.visible(kind.Type.StoredObject(merge.Content(content)), kind.HasStatus)
}

func (q *question) unchangedSides(masked bool) (before, after map[string]any) {
	// The error is dropped: content that cannot be converted was not compared, and is not
	// shown.
	live, _, _ := tree.Plain(q.live.Object)
	return editedSides(q.visible(live, false), nil, q.masker())(masked)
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
