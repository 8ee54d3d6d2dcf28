package pods

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// proxies are the usual names of containers that serve the others of their pod, and never end by themselves.
// So is any name that ends in "-proxy", as those of Istio, Linkerd and Cloud SQL do.
var proxies = []string{"proxy", "envoy", "envoy-sidecar", "kuma-sidecar", "consul-dataplane", "daprd", "vault-agent"}

// container is one entry of a pod's spec, with its status.
type container struct {
	name   string
	status map[string]any
	init   bool
	// sidecar marks a native sidecar: an init container that the kubelet keeps running until the others have ended.
	sidecar bool
}

// containersOf returns a pod's containers in the order in which they take the blame: the
// init containers, which hold up the rest, then the default container, and proxies last.
func containersOf(pod *unstructured.Unstructured) (containers []container) {
	statuses := map[string]map[string]any{}
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		for _, status := range object.Maps(pod.Object, "status", list) {
			statuses[object.String(status, "name")] = status
		}
	}
	for _, list := range []string{"initContainers", "containers"} {
		for _, spec := range object.Maps(pod.Object, "spec", list) {
			name, init := object.String(spec, "name"), list == "initContainers"
			containers = append(containers, container{name, statuses[name], init, init && object.String(spec, "restartPolicy") == "Always"})
		}
	}
	rank := func(c container) int {
		switch {
		case c.init && !c.sidecar:
			return 0
		case c.name == object.Annotation(pod, defaultContainerAnnotation):
			return 1
		case !c.sidecar && !c.isProxy():
			return 2
		}
		return 3
	}
	slices.SortStableFunc(containers, func(a, b container) int { return rank(a) - rank(b) })
	return containers
}

func (c container) isProxy() bool {
	return slices.Contains(proxies, c.name) || strings.HasSuffix(c.name, "-proxy")
}

func (c container) isRunning() bool { return object.Map(c.status, "state", "running") != nil }

func (c container) restarts() int64 { return count(c.status, "restartCount") }

// exit returns how the container ended, or nil if it has not.
func (c container) exit() *Exit { return exitIn(c.status, "state") }

// lastExit returns how the container's last run ended, even if it has been or will be started again.
func (c container) lastExit() *Exit {
	if exit := c.exit(); exit != nil {
		return exit
	}
	return exitIn(c.status, "lastState")
}

func exitIn(status map[string]any, state string) *Exit {
	ended := object.Map(status, state, "terminated")
	if ended == nil {
		return nil
	}
	return &Exit{int32(count(ended, "exitCode")), object.String(ended, "reason"), object.String(ended, "message")}
}

func (e *Exit) failed() bool { return e != nil && e.Code != 0 }

// FailedContainer returns the container that failed and how it ended, or else the pod's main container and nil.
func FailedContainer(pod *unstructured.Unstructured) (name string, exit *Exit) {
	containers := containersOf(pod)
	own := filter(containers, func(c container) bool { return !c.sidecar })
	for _, exitOf := range []func(container) *Exit{container.exit, container.lastExit} {
		if i := slices.IndexFunc(own, func(c container) bool { return exitOf(c).failed() }); i >= 0 {
			return own[i].name, exitOf(own[i])
		}
	}
	for _, c := range containers {
		// The kubelet kills a sidecar when the pod ends. Only a run before that was a failure of its own.
		if crash := exitIn(c.status, "lastState"); c.sidecar && crash.failed() && !object.Bool(c.status, "ready") {
			return c.name, crash
		}
	}
	// An init container that still runs is where the pod is stuck.
	if i := slices.IndexFunc(own, func(c container) bool { return !c.init || c.isRunning() }); i >= 0 {
		name = own[i].name
	}
	return name, nil
}
