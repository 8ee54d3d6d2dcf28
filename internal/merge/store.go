package merge

import (
	"maps"
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Store returns what the server keeps of written, when that replaces live or nil:
// its stored form, with what only the server may set carried over.
func Store(kind *schema.Kind, live, written map[string]any, subresource string) map[string]any {
	switch {
	case subresource == "status":
		written = tree.With(live, written["status"], "status")
	case kind.HasStatus:
		written = tree.With(written, live["status"], "status")
	}
	stored := kind.Type.StoredObject(Content(SecretAsData(written)))
	if kind.HasStatus && live != nil && subresource != "status" {
		stored = tree.With(stored, live["status"], "status")
	}
	metadata := maps.Clone(object.Map(stored, "metadata"))
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		if value := object.Field(live, "metadata", name); value != nil && metadata != nil {
			metadata[name] = value
		} else {
			delete(metadata, name)
		}
	}
	stored = tree.With(stored, metadata, "metadata")
	if kind.Group != "" {
		return stored
	}
	old, spec := object.Map(live, "spec"), object.Map(stored, "spec")
	switch {
	case kind.Kind == "PersistentVolumeClaim":
		spec = settleDataSource(old, spec)
	case live == nil:
		return stored
	case kind.Kind == "Service":
		spec = keepAllocations(old, spec)
	case kind.Kind == "Pod":
		spec = keepAdmitted(old, spec)
	case kind.Kind == "Namespace":
		spec = tree.With(spec, old["finalizers"], "finalizers")
	default:
		return stored
	}
	return tree.With(stored, spec, "spec")
}

// settleDataSource fills either of a claim's two names for its source from the
// other. Under the older name alone, only a claim or a snapshot is kept.
func settleDataSource(old, spec map[string]any) map[string]any {
	kind := object.String(spec, "dataSource", "apiGroup") + "/" + object.String(spec, "dataSource", "kind")
	supported := kind == "/PersistentVolumeClaim" || kind == "snapshot.storage.k8s.io/VolumeSnapshot"
	switch source, ref := spec["dataSource"], spec["dataSourceRef"]; {
	case source != nil && ref == nil && !supported && old["dataSource"] == nil:
		return tree.With(spec, nil, "dataSource")
	case source != nil && ref == nil:
		return tree.With(spec, source, "dataSourceRef")
	case source == nil && ref != nil && object.String(spec, "dataSourceRef", "namespace") == "":
		return tree.With(spec, ref, "dataSource")
	}
	return spec
}

// keepAdmitted restores what built-in admission sets on each write of a Pod.
func keepAdmitted(old, spec map[string]any) map[string]any {
	for _, name := range []string{"priority", "preemptionPolicy"} {
		if spec[name] == nil {
			spec = tree.With(spec, old[name], name)
		}
	}
	for _, taint := range []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"} {
		tolerates := func(toleration map[string]any) bool {
			return (toleration["key"] == taint || toleration["key"] == nil) && (toleration["effect"] == "NoExecute" || toleration["effect"] == nil)
		}
		before := object.Maps(old, "tolerations")
		at := slices.IndexFunc(before, tolerates)
		if at >= 0 && before[at]["key"] == taint && !slices.ContainsFunc(object.Maps(spec, "tolerations"), tolerates) {
			tolerations, _ := spec["tolerations"].([]any)
			spec = tree.With(spec, append(slices.Clip(tolerations), before[at]), "tolerations")
		}
	}
	return spec
}
