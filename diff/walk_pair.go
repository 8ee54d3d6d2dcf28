package diff

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// walksClean is the fast check for the common case. It reports whether a strict walk
// proves the objects in sync as they are, with no copy and no ignore rule.
func (q *question) walksClean() bool {
	items, _ := object.Field(q.live.Object, "metadata", "managedFields").([]any)
	var owned merge.Fields
	for _, item := range items {
		entry := merge.ReadEntry(item)
		if q.takeOver().Takes(entry) {
			return false
		}
		if entry.AppliedBy(q.opts.FieldManager) && entry.APIVersion == q.ref.APIVersion {
			owned = entry.Fields
		}
	}
	if owned == nil && len(items) > 0 {
		return false
	}
	_, ok := q.walkInput(schema.Builtin(q.gvk), merge.Prepare(q.desired.Object), q.live.Object, owned).walk(false)
	return ok
}

func (q *question) walkInput(kind *schema.Kind, desired, live map[string]any, owned merge.Fields) walkInput {
	in := walkInput{t: schema.Unknown(), desired: desired, live: live, owned: owned}
	if kind != nil {
		in.t = kind.Type
	}
	if _, stated := desired["status"]; stated || owned["f:status"] != nil {
		in.skipStatus = kind != nil && kind.HasStatus || q.ignoresStatus()
	}
	return in
}

// settleByWalk walks a second time, with what walksClean skips for speed: content
// converted to plain types, ownership after the take-over, a custom resource's schema,
// and the ignore rules. settled means that nothing differs but ignored fields.
func (p *preparedPair) settleByWalk(ctx context.Context) (ignored []edit, settled bool, err error) {
	if slices.ContainsFunc(p.entries, func(e merge.Entry) bool {
		return e.AppliedBy(p.opts.FieldManager) && e.APIVersion != p.ref.APIVersion
	}) {
		return nil, false, nil
	}
	kind := p.kinds().offline()
	found, ok := p.walkInput(kind, p.manifest, p.liveContent, merge.AppliedFields(p.entries, p.opts.FieldManager)).walk(p.opts.Ignore != nil)
	if !ok || len(found.edits)+len(found.unowned) == 0 {
		return nil, ok, nil
	}
	all := found.edits
	for _, at := range found.unowned {
		all = append(all, edit{path: at})
	}
	settled, err = p.coverWithRules(ctx, all, false)
	if !settled && err == nil {
		settled, err = p.coverWithRules(ctx, all, true)
	}
	ignored = all[:len(found.edits)]
	sortEdits(ignored)
	return ignored, settled, err
}

// coverWithRules labels the edits that rules cover on one side. It stops once
// all are covered, so that costly rules seldom run.
func (p *preparedPair) coverWithRules(ctx context.Context, edits []edit, onNew bool) (all bool, err error) {
	pointers := make([]string, len(edits))
	for i, e := range edits {
		pointers[i] = e.path.on(onNew).pointer(onNew)
	}
	obj, other := wrap(p.liveContent), wrap(p.manifest)
	if onNew {
		obj, other = other, obj
	}
	err = p.opts.Ignore.VisitIgnored(ctx, obj, other, func(pointer, rule string) bool {
		all = true
		for i := range edits {
			if rest, inside := strings.CutPrefix(pointers[i], pointer); edits[i].counts() && inside && (rest == "" || rest[0] == '/') {
				edits[i].rule = cmp.Or(rule, unnamedRule)
			}
			all = all && edits[i].ignored()
		}
		return !all
	})
	return all && err == nil, err
}
