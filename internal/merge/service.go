package merge

import (
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

func balanced(spec map[string]any) bool { return spec["type"] == "LoadBalancer" }

func checksHealth(spec map[string]any) bool {
	return balanced(spec) && spec["externalTrafficPolicy"] == "Local"
}

func getsNodePorts(spec map[string]any) bool {
	return spec["type"] == "NodePort" || balanced(spec) && spec["allocateLoadBalancerNodePorts"] != false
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
	settle(func(s map[string]any) bool { return s["type"] != "ExternalName" }, true, "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
	settle(checksHealth, true, "healthCheckNodePort")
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
	// Only a number that the manifest states is taken: two protocols can share an allocated one.
	stated := slices.DeleteFunc(slices.Clone(ports), func(port map[string]any) bool { return port["nodePort"] == nil })
	for _, port := range ports {
		at := find(old, "name", port["name"])
		if at >= 0 && port["nodePort"] == nil && old[at]["nodePort"] != nil && find(stated, "nodePort", old[at]["nodePort"]) < 0 {
			port["nodePort"] = old[at]["nodePort"]
		}
	}
}

// WithPendingPorts shows the node ports that an update makes the server allocate
// to a Service. Each is 0, which is how a manifest asks for any port.
func WithPendingPorts(kind *schema.Kind, live, updated map[string]any) map[string]any {
	if kind.Group != "" || kind.Kind != "Service" || live == nil {
		return updated
	}
	old, spec := object.Map(live, "spec"), tree.CopyMap(object.Map(updated, "spec"))
	if getsNodePorts(spec) && !getsNodePorts(old) {
		for _, port := range object.Maps(spec, "ports") {
			if port["nodePort"] == nil {
				port["nodePort"] = int64(0)
			}
		}
	}
	if checksHealth(spec) && !checksHealth(old) && spec["healthCheckNodePort"] == nil {
		spec["healthCheckNodePort"] = int64(0)
	}
	return tree.With(updated, spec, "spec")
}
