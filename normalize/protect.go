package normalize

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// copiedAnnotation maps a digest of each value that Protect copied from live to
// its manager. The apply makes such a value ours, and without this record
// the next one would take it for the author's and reset it.
const copiedAnnotation = object.CopiedAnnotation

// HeldValue is an ignored field that keeps its live value, against the manifest.
type HeldValue struct {
	// Path is a JSON pointer into the manifest, or into the live object for a
	// field that the manifest lacks.
	Path string `json:"path"`
	// Rule names the rule that covers the field.
	Rule string `json:"rule"`
	// Manager is the other manager that wrote the live value. It is empty if the
	// value is our own or nobody's, as it is after a scale to zero.
	Manager string `json:"manager,omitempty"`
	// Desired is the value that was held back, and Live the one that stays. For a
	// Secret both are "***". Either is nil if that side lacks the field.
	Desired any `json:"desired,omitempty"`
	Live    any `json:"live,omitempty"`
}

// Protect returns what fieldManager should apply in place of desired, and the
// values of desired that this holds back. An ignored field keeps its live value if
//
//   - a rule says [Rule].KeepLive, it is a Secret's data, or it cannot be changed;
//   - another manager owns it, and fieldManager does not;
//   - the scale subresource writes it, and nobody owns it; or
//   - it holds the replicas, and desired has dropped it.
//
// Any other difference is the author's edit, and is applied whatever the rules
// say. So is a field that live lacks, unless it cannot be added. An ignored status
// is left out. For a custom resource, see [Rules.WithCRDs].
//
// A value stays by being left out or, where that would remove it, by being copied
// from live. So send live's resourceVersion with the apply.
//
// live is nil for a new object, and otherwise needs its managedFields. The result
// shares memory with desired, and is desired itself if nothing had to change.
func (r *Rules) Protect(
	ctx context.Context, desired, live *unstructured.Unstructured, fieldManager string,
) (*unstructured.Unstructured, []HeldValue, error) {
	manifest, err := plain(desired)
	if err == nil {
		// An error in an annotation that differs from live is excused in a comparison. Check
		// the manifest alone, so that a faulty annotation is never applied.
		_, err = (*Rules)(nil).coverOf(ctx, manifest, nil, forDiffs)
	}
	if err != nil || desired == nil {
		return nil, nil, err
	}
	p := protector{manager: fieldManager, isSecret: redact.IsSecret(manifest), copied: map[string]string{}}
	protected := manifest
	if live != nil {
		root, err := r.rootOf(ctx, manifest, live)
		if err != nil {
			return nil, nil, err
		}
		if !root.covered.none() {
			protected = p.object(root)
		}
	}
	if r.hasIgnoredStatus(protected) {
		return object.With(protected, nil, "status"), p.held, nil
	}
	if p.edits == 0 {
		return desired, nil, nil
	}
	return protected, p.held, nil
}

// ProtectedManifest returns the object that [Rules.Protect] returns. It exists for package
// diff, which calls it to tell which ignored differences an apply would write. Hosts call Protect.
func (r *Rules) ProtectedManifest(
	ctx context.Context, desired, live *unstructured.Unstructured, manager string,
) (*unstructured.Unstructured, error) {
	protected, _, err := r.Protect(ctx, desired, live, manager)
	return protected, err
}

// protector walks the fields that are owned one by one. A [grafter] takes over
// inside a value that is owned as a whole.
type protector struct {
	manager  string
	isSecret bool
	// untracked says that live has no managedFields, so any value may be ours.
	untracked bool
	// copiedBefore and copied are the old and the new content of copiedAnnotation.
	copiedBefore, copied map[string]string
	held                 []HeldValue
	// edits counts changes, so that a caller can tell whether a call made any.
	edits int
}

func (p *protector) object(root place) *unstructured.Unstructured {
	live, _ := root.live.(map[string]any)
	// A record that is not valid JSON counts as empty.
	_ = json.Unmarshal([]byte(merge.CopiedRecord(live)), &p.copiedBefore)
	p.untracked = len(root.owners) == 0
	protected := &unstructured.Unstructured{}
	if p.isSecret {
		protected.Object = p.secret(root)
	} else {
		protected.Object = p.fields(root, []string{"status"})
	}
	if len(p.copied) > 0 {
		return object.With(protected, fingerprint(p.copied), "metadata", "annotations", copiedAnnotation)
	}
	return protected
}

// value returns what to apply at one place, and whether to apply anything.
// The manifest may lack the field.
func (p *protector) value(at place) (any, bool) {
	before := p.edits
	_, isMap := at.either().(map[string]any)
	_, isList := at.either().([]any)
	switch inside := at.owners.reachInside(); {
	case at.live == nil:
		added := p.addition(at)
		return added, added != nil
	case isMap && (inside || len(at.owners) == 0 || isEmptyMap(at.live) || at.isDeclaredGranular()):
		// An emptied map must go: the server can read it as null, and refuse it.
		fields := p.fields(at, nil)
		return fields, len(fields) > 0 || p.edits == before && at.desired != nil
	case isList && inside:
		items := p.items(at)
		return items, len(items) > 0 || at.desired != nil
	case inside:
		return at.desired, at.desired != nil
	}
	value := p.whole(at)
	return value, value != nil
}

// whole returns what to apply for a value that has no separately owned parts, or nil.
func (p *protector) whole(at place) any {
	manager, foreign := p.foreignOwner(at.owners)
	switch {
	case at.covered.rule() == "":
	case foreign && manager == clientSideApply && tree.Equal(at.desired, at.live):
		// A host that has moved to server-side apply comes to own what it still agrees with.
		return at.desired
	case foreign:
		p.hold(at, manager)
		return nil
	case at.isScale() && !at.owners.haveKnownManager():
		// The server credits a scale to zero to nobody, and each later scale too.
		if at.isOnlyChild || p.untracked {
			// Leaving it out could remove it, along with its parent or as a value of ours.
			return grafter{protector: p, foreign: true}.value(at)
		}
		p.hold(at, "")
		return nil
	}
	return p.graft(at)
}

// fields returns a copy of the map at a place, protecting all its fields but those in spare.
func (p *protector) fields(at place, spare []string) map[string]any {
	desired, _ := at.desired.(map[string]any)
	live, _ := at.live.(map[string]any)
	fields := map[string]any{}
	maps.Copy(fields, desired)
	for _, name := range namesIn(desired, live) {
		if at.covered.field(name).none() || slices.Contains(spare, name) || object.IsReserved(at.pointer, name) {
			continue
		}
		// The apply removes a field that the manifest lacks only if it is ours.
		below, before := at.field(name), p.edits
		if _, stated := desired[name]; !stated && !p.ownsAny(below.owners) {
			continue
		}
		if value, send := p.value(below); send {
			fields[name] = value
		} else if p.edits > before {
			delete(fields, name)
		}
	}
	return fields
}

func namesIn(desired, live map[string]any) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(desired)), maps.Keys(live))
	slices.Sort(names)
	return slices.Compact(names)
}

// addition returns what to apply for a field that live lacks, or nil. There is no
// value to keep, so that is the manifest's, unless the server would refuse it.
func (p *protector) addition(at place) any {
	if !at.fixed || tree.Empty(at.desired) {
		return at.desired
	}
	rest, remains := at.covered.a.strip(at.desired)
	if !remains || at.covered.rule() != "" {
		p.hold(at, "")
		return nil
	}
	p.edits++
	return rest
}

func (p *protector) hold(at place, manager string) {
	p.edits++
	if tree.Equal(at.desired, at.live) {
		return
	}
	shown := func(value any) any {
		if p.isSecret && value != nil {
			return redact.Mask
		}
		return tree.Copy(value)
	}
	rule := cmp.Or(at.kept.rule(), at.covered.rule())
	p.held = append(p.held, HeldValue{Path: at.pointer, Rule: rule, Manager: manager, Desired: shown(at.desired), Live: shown(at.live)})
}

const (
	clientSideApply = "kubectl-client-side-apply"
	// beforeFirstApply is the name that the server gives to whoever wrote an object while it kept no managedFields.
	beforeFirstApply = "before-first-apply"
)

func (cs claims) haveKnownManager() bool { return slices.ContainsFunc(cs, claim.isKnown) }

func (c claim) isKnown() bool { return c.manager != beforeFirstApply }

// foreignOwner returns a manager that owns a value which we do not.
func (p *protector) foreignOwner(owners claims) (string, bool) {
	first := slices.IndexFunc(owners, claim.isKnown)
	if first < 0 || p.ownsAny(owners) {
		return "", false
	}
	return owners[first].manager, true
}

// ownsAny reports whether one of the claims comes from a manifest of ours. A write
// to a subresource does not, whichever manager made it.
func (p *protector) ownsAny(owners claims) bool {
	return slices.ContainsFunc(owners, func(c claim) bool { return c.subresource == "" && c.manager == p.manager })
}
