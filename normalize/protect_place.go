package normalize

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// place is one field in both objects, with all that decides whether its live value
// stays. In each of its covers, a is for desired and b for live.
type place struct {
	desired, live any
	// pointer leads into desired. trail is the same place with items by name, since an apply can move them.
	pointer, trail string
	// covered are the ignored fields. kept and editable are those whose rule has keepLive true, and false.
	covered, kept, editable covers
	owners                  claims

	kind *kindTraits
	// schema is the field's part of a CRD, if that is known.
	schema map[string]any
	// fixed says that no update may change the field.
	fixed bool
	// isOnlyChild says that the manifest has no other field beside this one.
	isOnlyChild bool
}

// rootOf returns the place of the whole object. It covers nothing if no rule finds a field.
func (r *Rules) rootOf(ctx context.Context, desired, live *unstructured.Unstructured) (place, error) {
	live, err := object.Plain(live)
	if err != nil {
		return place{}, err
	}
	covered, err := r.coversOf(ctx, desired, live, forDiffs)
	if err != nil || len(covered.a.children)+len(covered.b.children) == 0 {
		return place{}, err
	}
	root := place{desired: desired.Object, live: live.Object, covered: covered, owners: claimsOn(live)}
	root.kind, root.schema = r.traitsOf(desired, live)
	if root.kept, err = r.coversOf(ctx, desired, live, forKeeping); err == nil {
		root.editable, err = r.coversOf(ctx, desired, live, forEditing)
	}
	return root, err
}

func (at place) field(name string) place {
	desired, _ := at.desired.(map[string]any)
	live, _ := at.live.(map[string]any)
	below := place{
		desired: desired[name], live: live[name], pointer: jsonpointer.Key(at.pointer, name), trail: jsonpointer.Key(at.trail, name),
		covered: at.covered.field(name), kept: at.kept.field(name), editable: at.editable.field(name), owners: at.owners.field(name),
		kind: at.kind, schema: object.Map(at.schema, "properties", name), isOnlyChild: len(desired) == 1,
	}
	if below.schema == nil {
		below.schema = object.Map(at.schema, "additionalProperties")
	}
	below.fixed = at.fixed || below.isDeclaredFixed() || schema.ForbidsChange(at.schema, "."+name)
	return below
}

// item pairs item i of desired with item j of live. Either may be unpaired.
func (at place) item(i, j int) place {
	below := place{
		covered: at.covered.items(i, j), kept: at.kept.items(i, j), editable: at.editable.items(i, j),
		kind: at.kind, schema: object.Map(at.schema, "items"),
	}
	if j != unpaired {
		below.live, below.pointer = at.live.([]any)[j], jsonpointer.Item(at.pointer, j)
	}
	if i != unpaired {
		below.desired, below.pointer = at.desired.([]any)[i], jsonpointer.Item(at.pointer, i)
	}
	below.trail = jsonpointer.Key(at.trail, fingerprint(keyValue(below.live, "name")))
	below.fixed = at.fixed || below.isDeclaredFixed()
	return below
}

// either returns the manifest's value, or else the live one.
func (at place) either() any {
	if at.desired != nil {
		return at.desired
	}
	return at.live
}

// isDeclaredFixed looks at the field alone, and not at its parents. The server
// checks a CRD's rule against the old value only if there is one.
func (at place) isDeclaredFixed() bool {
	return slices.Contains(at.kind.fixed, at.pointer) || at.live != nil && schema.ForbidsChange(at.schema, "")
}

// isDeclaredGranular reports that a CRD has the fields of a map owned one by one. Without
// it, to own a map whose fields are nobody's looks the same as to own an atomic one.
func (at place) isDeclaredGranular() bool {
	return at.kind.hasCRD && object.String(at.schema, "x-kubernetes-map-type") != "atomic"
}

// isPinned reports that an ignored field keeps its live value even if that is our own.
func (at place) isPinned() bool {
	isSecretData := at.kind.isSecret && strings.HasPrefix(at.pointer, "/data/")
	// Without the field the workload would fall back to one replica, whatever its autoscaler had set.
	dropsReplicas := at.desired == nil && (at.pointer == replicasPointer || at.pointer == at.kind.scale)
	return at.kept.rule() != "" || at.fixed || dropsReplicas || isSecretData && at.editable.rule() == ""
}

// isScale reports the field that the scale subresource writes. If the kind's CRD
// is not known, that may be any whole number in the spec that is not in a list.
func (at place) isScale() bool {
	if !at.kind.scaleIsUnknown {
		return at.pointer == at.kind.scale
	}
	_, isWhole := tree.Whole(at.live)
	return isWhole && strings.HasPrefix(at.pointer, "/spec/") && at.pointer == at.trail
}
