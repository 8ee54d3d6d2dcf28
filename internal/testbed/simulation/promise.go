package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

// promise is a preview, and what the sync after it has done so far. Both are
// lists of deeds in the checker's own words, such as "create ConfigMap flags".
type promise struct {
	shown []string
	done  []string
	// before and after hold each field that the engine has changed, as it first and last was.
	before, after map[string]string
}

func newPromise(preview apply.Preview) *promise {
	p := &promise{before: map[string]string{}, after: map[string]string{}}
	for _, stage := range preview.Plan.Stages() {
		for _, t := range stage.Tasks {
			if stage.Action == hooks.ActionRunHooks && stage.Phase != hooks.PhaseFailure {
				p.shown = append(p.shown, fmt.Sprint("run ", idOf(t.Object), " in ", stage.Phase))
			}
		}
	}
	for _, result := range preview.Objects {
		name := idOf(hooks.Ref(result.Ref))
		if result.Action == diff.ActionDelete || result.Action == diff.ActionReplace {
			p.shown = append(p.shown, fmt.Sprint("delete ", name))
		}
		if result.Action == diff.ActionCreate || result.Action == diff.ActionReplace {
			p.shown = append(p.shown, fmt.Sprint("create ", name))
		}
		if result.Action == diff.ActionUpdate {
			before, after := result.Objects()
			p.shown = append(p.shown, fieldChanges(leavesOf(name, before), leavesOf(name, after))...)
		}
	}
	return p
}

// note takes in one change that the engine made. l.slot is what it was made for.
func (p *promise) note(l *life, deleted bool, before, after *unstructured.Unstructured) {
	switch {
	case p == nil || l.slot == nil:
	case l.slot.isHook():
		run := fmt.Sprint("run ", l.id, " in ", l.slot.phase)
		if i := slices.Index(p.done, run); deleted && i >= 0 && l.slot.started != l && !mayRun(l.obj) && !l.slot.suspended && !l.slot.queued {
			// A run that met a later one's marks had created it, and never started it.
			p.done = slices.Delete(p.done, i, i+1)
		} else if before == nil && l.isWorkload() && l.slot.phase != hooks.PhaseFailure {
			p.done = append(p.done, run)
		}
	case deleted:
		p.done = append(p.done, fmt.Sprint("delete ", l.id))
	case before == nil:
		p.done = append(p.done, fmt.Sprint("create ", l.id))
	case !slices.Contains(p.done, fmt.Sprint("create ", l.id)):
		old, updated := leavesOf(l.id, before), leavesOf(l.id, after)
		for _, field := range changedFields(old, updated) {
			if _, seen := p.before[field]; !seen {
				p.before[field] = old[field]
			}
			p.after[field] = updated[field]
		}
	}
}

func changedFields(before, after map[string]string) []string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(field string) bool { return before[field] == after[field] })
}

func fieldChanges(before, after map[string]string) (deeds []string) {
	for _, field := range changedFields(before, after) {
		deeds = append(deeds, fmt.Sprintf("set %s to %s", field, after[field]))
	}
	return deeds
}

// leavesOf flattens an object's content, less its status, its marks and what the server keeps.
func leavesOf(name id, obj *unstructured.Unstructured) map[string]string {
	leaves := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case nil:
		case fields:
			for key, child := range value {
				if key == "keelson.dev/allow-delete" || !strings.HasPrefix(key, "keelson.dev/") {
					walk(path+"/"+key, child)
				}
			}
		case []any:
			for i, child := range value {
				walk(fmt.Sprint(path, "/", i), child)
			}
		default:
			leaves[path] = fmt.Sprint(value)
		}
	}
	metadata, _ := obj.Object["metadata"].(fields)
	walk(name.String(), fields{"spec": obj.Object["spec"], "data": obj.Object["data"], "labels": metadata["labels"], "annotations": metadata["annotations"]})
	return leaves
}
