package hooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/pods"
)

// podReads asks for what package pods needs to know about one workload.
type podReads struct {
	*reader
	workload *unstructured.Unstructured
	// shared says that the step looks at many workloads, so that one list of their namespace is cheaper than one for each.
	shared bool
}

func hasPods(live *unstructured.Unstructured) bool {
	return object.KeyOf(live).IsPod() || object.PodSpec(live) != nil && pods.Selector(live) != ""
}

func readWorkload(r *reader, live *unstructured.Unstructured, shared bool) (_ pods.Workload, err error) {
	reads := podReads{r, live, shared}
	found := []*unstructured.Unstructured{live}
	if !object.KeyOf(live).IsPod() {
		found, err = reads.selected("v1", "Pod")
	}
	return pods.Workload{Object: live, Pods: found, Source: reads}, err
}

// podsUnread is the clause that keeps a diagnosis made in an outage from passing for the whole
// story. It is empty after a refusal, since an account need not have the right to read pods.
func podsUnread(err error) string {
	if !apierr.IsPassing(err) {
		return ""
	}
	return "its pods could not be read: " + err.Error()
}

func (p podReads) selected(apiVersion, kind string) ([]*unstructured.Unstructured, error) {
	opts := ListOptions{APIVersion: apiVersion, Kind: kind, Namespace: p.workload.GetNamespace(), MetadataOnly: kind != "Pod"}
	if !p.shared {
		opts.LabelSelector = pods.Selector(p.workload)
	}
	return p.list(verbListOnce, opts)
}

func (p podReads) ReplicaSets() []*unstructured.Unstructured {
	sets, _ := p.selected("apps/v1", "ReplicaSet")
	return sets
}

func (p podReads) Events(about *unstructured.Unstructured) []*unstructured.Unstructured {
	opts, uid := ListOptions{APIVersion: "v1", Kind: "Event", Namespace: about.GetNamespace()}, string(about.GetUID())
	if !p.shared {
		opts.FieldSelector = fields.OneTermEqualSelector("involvedObject.uid", uid).String()
	}
	events, _ := p.list(verbListOnce, opts)
	return slices.DeleteFunc(slices.Clone(events), func(event *unstructured.Unstructured) bool {
		return object.String(event.Object, "involvedObject", "uid") != uid
	})
}
