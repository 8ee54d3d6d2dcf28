package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// ownership reports on who owns the fields whose values do not change.
type ownership struct {
	pair             *preparedPair
	mask             masker
	t                *schema.Type
	before           map[string]any
	ignored, changed *pathSet
	// respelled are the fields that are equal only in canonical form, such as 1000m and 1.
	// Reporting their ownership would cause an apply, which the controller that rewrites
	// them would undo each time.
	respelled *pathSet
	// isUpdate says that a value changes which no rule ignores.
	isUpdate bool
}

// reportable returns fields without those whose ownership a diff never reports.
func (o ownership) reportable(fields merge.Fields) merge.Fields {
	fields = withoutMarks(fields)
	for _, name := range []string{"f:labels", "f:annotations"} {
		if size(object.Map(fields, "f:metadata", name)) == 0 {
			fields = merge.Without(fields, "f:metadata", name)
		}
	}
	if fields["f:status"] != nil && o.pair.ignoresStatus() {
		return merge.Without(fields, "f:status")
	}
	return fields
}

// changes lists the fields that our manager starts or stops owning, given what it owns after the apply.
func (o ownership) changes(after merge.Fields) (changes []OwnershipChange) {
	now, after := o.reportable(o.pair.owned), o.reportable(after)
	for _, side := range []struct {
		op     Op
		fields merge.Fields
	}{{OpAdd, merge.Subtract(after, now)}, {OpRemove, merge.Subtract(now, after)}} {
		o.visit(o.t, side.fields, o.before, nil, func(p path, _ any) {
			p = o.mask.cut(p)
			change := OwnershipChange{Op: side.op, Path: p.pointer(false), Field: p.field()}
			if owner := o.pair.owner(p); owner != o.pair.opts.FieldManager {
				change.Manager = owner
			}
			changes = append(changes, change)
		})
	}
	return changes
}

// foreign lists the fields that other managers own and we do not.
func (o ownership) foreign(ours merge.Fields) (foreign []ForeignField) {
	for _, entry := range o.pair.entries {
		if entry.AppliedBy(o.pair.opts.FieldManager) || entry.Subresource != "" || isControlPlane(entry.Manager) {
			continue
		}
		theirs := merge.Translate(entry.Fields, entry.APIVersion, o.pair.ref.APIVersion)
		o.visit(o.t, merge.Subtract(theirs, ours), o.before, nil, func(p path, value any) {
			if value != nil {
				e := o.mask.edits([]edit{{op: OpRemove, path: p, old: value}}, false)[0]
				foreign = append(foreign, ForeignField{e.path.pointer(false), e.path.field(), e.old, e.masked, entry.Manager})
			}
		})
	}
	return foreign
}

func isControlPlane(manager string) bool {
	switch manager {
	case "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "cloud-controller-manager",
		"clusterrole-aggregation-controller", "before-first-apply", "k3s":
		return true
	}
	return false
}

// visit finds the leaves and the whole items of fields in value, in a stable order.
// It passes over what is ignored or changes, and over items that value lacks.
func (o ownership) visit(t *schema.Type, fields merge.Fields, value any, at path, found func(path, any)) {
	children, _ := value.(map[string]any)
	items, _ := value.([]any)
	descend := func(s step, t *schema.Type, below merge.Fields, value any) {
		p := append(slices.Clip(at), s)
		changed := o.changed.follow(p)
		switch whole := size(below) == 0 || s.List != nil && below[merge.Self] != nil; {
		case o.ignored.follow(p).label(changed) != "":
		case !whole:
			o.visit(t, below, value, p, found)
		case o.respelled.follow(p) != nil:
		case changed != nil && o.ignored.follow(p) != nil:
			// An ignored part of this value differs. A sync keeps such a part, and with it the value's ownership.
		case changed == nil || !o.isUpdate:
			found(p, value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if name, isField := strings.CutPrefix(key, "f:"); isField {
			descend(fieldStep(name), t.Child(name), object.Map(fields, key), children[name])
		}
	}
	if !t.Associative() {
		return
	}
	for i, item := range items {
		if below, owned := fields[string(t.AppendItemKey(nil, item))].(merge.Fields); owned {
			descend(step{Step: schema.Step{List: t, Item: item, Index: i}, newIndex: i}, t.Elem, below, item)
		}
	}
}
