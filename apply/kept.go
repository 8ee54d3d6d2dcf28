package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/write"
	"github.com/keelson-sdk/keelson/normalize"
)

// Some live values stay for reasons that lie outside their object: its CRD, or an
// autoscaler in the release. The observer adds those to a finding.

func crdsOf(findings []*finding) (crds []*unstructured.Unstructured) {
	for _, f := range findings {
		if f.crd != nil && !slices.Contains(crds, f.crd) {
			crds = append(crds, f.crd)
		}
	}
	return crds
}

func autoscalersIn(manifests []*manifest) map[object.Key]object.Key {
	autoscalers := map[object.Key]object.Key{}
	for _, m := range manifests {
		if m.scales != (object.Key{}) {
			autoscalers[object.Key{Group: m.scales.Group, Kind: m.scales.Kind, Namespace: m.ref.Namespace, Name: m.scales.Name}] = keyOf(m.ref)
		}
	}
	return autoscalers
}

// keepReplicas gives a manifest without replicas the live ones, for as long as they
// are ours. The apply would remove them, and so scale to one. Once the autoscaler
// has written them they are no longer ours, and are left out.
func (f *finding) keepReplicas(autoscaler object.Key, takeOver merge.TakeOver) {
	path := []string{"spec", "replicas"}
	if f.crd != nil {
		if path, _ = object.ScalePath(object.DefinedVersion(f.crd, f.kind.Version)); path == nil {
			return
		}
	}
	replicas := object.Field(f.live.Object, path...)
	if replicas == nil || object.Field(f.obj.Object, path...) != nil {
		return
	}
	entries, _ := takeOver.Entries(f.live.Object)
	owned := merge.AppliedFields(entries, takeOver.Manager)
	for _, name := range path {
		owned = object.Map(owned, "f:"+name)
	}
	if owned == nil {
		return
	}
	f.manifest = f.with(replicas, path...)
	f.autoscaled = []normalize.HeldValue{{Path: jsonpointer.Join(path...), Rule: autoscaler.String(), Live: replicas}}
}

// previewIgnored lists the differences that a sync leaves as they are. Those that it
// writes are among the preview's changes, unless it re-creates the object.
func previewIgnored(f *finding, recreates bool) []diff.IgnoredChange {
	ignored := slices.Clone(f.effect.Ignored)
	for _, held := range f.autoscaled {
		field := strings.Join(jsonpointer.Split(held.Path), ".")
		change := diff.Change{Op: diff.OpRemove, Path: held.Path, Field: field, Old: held.Live}
		ignored = append(ignored, diff.IgnoredChange{Change: change, Rule: held.Rule})
	}
	changes := slices.DeleteFunc(slices.Clone(f.effect.Changes), func(change diff.Change) bool { return change.Op == diff.OpReorder })
	for i, hidden := range ignored {
		isPartlyWritten := slices.ContainsFunc(changes, func(change diff.Change) bool { return isWithin(change.Field, hidden.Field) })
		isLost := recreates && (hidden.Written || !write.HandsOnValues(f.live))
		ignored[i].Written = hidden.Rule != diff.RuleAdmission && (isLost || isPartlyWritten && hidden.Op != diff.OpReorder)
	}
	return slices.DeleteFunc(ignored, func(hidden diff.IgnoredChange) bool {
		return slices.ContainsFunc(changes, func(change diff.Change) bool { return isWithin(hidden.Field, change.Field) })
	})
}

// overlaps reports whether two JSON pointers are equal, or one leads into the other.
func overlaps(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// isWithin reports whether field is parent or a part of it. Both are written as [diff.Change].Field is.
func isWithin(field, parent string) bool {
	rest, found := strings.CutPrefix(field, parent)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
