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
	if live == nil || kind.Group != "" {
		return stored
	}
	old, spec := object.Map(live, "spec"), object.Map(stored, "spec")
	switch kind.Kind {
	case "Service":
		spec = keepAllocations(old, spec)
	case "Pod":
		spec = keepAdmitted(old, spec)
	case "Namespace":
		spec = tree.With(spec, old["finalizers"], "finalizers")
	default:
		return stored
	}
	return tree.With(stored, spec, "spec")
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

// keepAllocations keeps the addresses and ports that the server gave a Service
// while its type needs them, and drops those that a new type does not.
func keepAllocations(old, spec map[string]any) map[string]any {
	spec = tree.CopyMap(spec)
	settle := func(needs func(map[string]any) bool, keep bool, names ...string) {
		for _, name := range names {
			switch {
			case !needs(old) || old[name] == nil:
			case needs(spec) && spec[name] == nil && keep:
				spec[name] = old[name]
			case !needs(spec) && tree.Equal(old[name], spec[name]):
				delete(spec, name)
			}
		}
	}
	balanced := func(s map[string]any) bool { return s["type"] == "LoadBalancer" }
	settle(func(s map[string]any) bool { return s["type"] != "ExternalName" }, true, "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
	settle(func(s map[string]any) bool { return balanced(s) && s["externalTrafficPolicy"] == "Local" }, true, "healthCheckNodePort")
	settle(balanced, false, "allocateLoadBalancerNodePorts", "loadBalancerClass")
	settle(schema.ReachableFromOutside, false, "externalTrafficPolicy")
	if spec["clusterIP"] != nil && !tree.Equal(spec["clusterIP"], old["clusterIP"]) && tree.Equal(spec["clusterIPs"], old["clusterIPs"]) {
		spec["clusterIPs"] = []any{spec["clusterIP"]}
	}
	if balanced(old) || old["type"] == "NodePort" {
		keepNodePorts(object.Maps(old, "ports"), object.Maps(spec, "ports"), balanced(spec) || spec["type"] == "NodePort")
	}
	return spec
}

func keepNodePorts(old, ports []map[string]any, needed bool) {
	find := func(in []map[string]any, name string, value any) int {
		return slices.IndexFunc(in, func(port map[string]any) bool { return tree.Equal(port[name], value) })
	}
	if !needed {
		// A port that the manifest newly sets is left for validation to refuse.
		if !slices.ContainsFunc(ports, func(port map[string]any) bool {
			return port["nodePort"] != nil && find(old, "nodePort", port["nodePort"]) < 0
		}) {
			for _, port := range ports {
				delete(port, "nodePort")
			}
		}
		return
	}
	for _, port := range ports {
		if at := find(old, "name", port["name"]); at >= 0 && port["nodePort"] == nil && find(ports, "nodePort", old[at]["nodePort"]) < 0 {
			port["nodePort"] = old[at]["nodePort"]
		}
	}
}
