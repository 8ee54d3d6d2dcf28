package diff

import (
	"strconv"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
)

// setKey computes the key under which the dry run's result is cached. It covers all
// that the result depends on. It leaves out what changes often and has no effect:
// resourceVersion, status, ignored fields, and the replicas and annotations that the
// manifest does not set.
func (sd *serverDiff) setKey() {
	parts := map[string]any{"epoch": sd.schemas.epoch(sd.gvk.Group), "manifest": sd.visible(sd.manifest, sd.kind.HasStatus)}
	if sd.live != nil {
		parts["uid"] = object.String(sd.liveContent, "metadata", "uid")
		parts["live"] = sd.churning().blank(sd.before)

		// Who owns what affects the result only if the manifest drops a field of ours: the
		// field is then removed unless another manager owns it too.
		dropped := merge.Subtract(sd.owned, merge.FieldsOf(sd.kind, sd.manifest))
		parts["dropped"], parts["ownsNothing"] = dropped, len(sd.owned) == 0
		if sd.givesUp = len(dropped) > 0; sd.givesUp {
			var others merge.Fields
			for _, entry := range sd.entries {
				if !entry.AppliedBy(sd.opts.FieldManager) && entry.Subresource != "status" {
					others = merge.Union(others, entry.Fields)
				}
			}
			parts["others"], parts["takesOver"] = withoutMarks(others), len(sd.takenOver) > 0
		}
	}
	sd.key = digestOf(parts)
}

// churning returns the paths of live whose values stay out of the key.
func (sd *serverDiff) churning() *pathSet {
	churning := sd.ignored.clone()
	leftToOthers := func(names ...string) {
		p := make(path, len(names))
		for i, name := range names {
			p[i] = fieldStep(name)
		}
		if _, stated := jsonpointer.Get(sd.manifest, names...); !stated && !p.ownedIn(sd.owned) {
			churning = churning.with(p.pointer(false), "churning")
		}
	}
	leftToOthers("spec", "replicas")
	for key := range object.Map(sd.before, "metadata", "annotations") {
		leftToOthers("metadata", "annotations", key)
	}
	return churning
}

// digest is the same for equal content, and only for that.
type digest string

func digestOf(content map[string]any) digest { return digest(object.Digest(wrap(content))) }

// blank returns value with a placeholder for each member of s, and shares the rest.
func (s *pathSet) blank(value any) any {
	if s == nil {
		return value
	}
	if s.rule != "" {
		return map[string]any{"\x00blank": s.rule}
	}
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, child := range value {
			fields[name] = s.at(name).blank(child)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.at(strconv.Itoa(i)).blank(item)
		}
		return items
	}
	return value
}
