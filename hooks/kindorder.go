package hooks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
)

const otherKinds = "*"

// kindOrder puts what an object needs before the object. It is Helm's order,
// except that webhooks and policies follow custom resources: a webhook
// registered first would refuse them until its own pods were up.
var kindOrder = []string{
	"Namespace", "CustomResourceDefinition", "PriorityClass", "RuntimeClass",
	"NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget",
	"ServiceAccount", "Secret", "ConfigMap",
	"StorageClass", "PersistentVolume", "PersistentVolumeClaim",
	"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service",
	"DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler",
	"StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService",
	otherKinds,
	"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

func rankOf(key object.Key) int {
	// A custom resource may share a built-in kind's name, as Knative's Service does.
	if rank := slices.Index(kindOrder, key.Kind); rank >= 0 && !object.IsCustomGroup(key.Group) {
		return rank
	}
	return otherKindsRank()
}

func otherKindsRank() int { return slices.Index(kindOrder, otherKinds) }

func byKind(a, b *task) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return cmp.Or(cmp.Compare(a.key.Kind, b.key.Kind), byName(a, b))
}

// sortByKindAndContent also orders objects of one name, so that the input's order never shows.
func sortByKindAndContent(tasks []*task) {
	// Tasks are large. Nearly every comparison is settled by these fields, which lie close together.
	type entry struct {
		rank       int
		kind, name string
		task       *task
	}
	entries := make([]entry, len(tasks))
	for i, t := range tasks {
		entries[i] = entry{t.rank, t.key.Kind, t.key.Name, t}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		if a.kind != b.kind {
			return strings.Compare(a.kind, b.kind)
		}
		if order := strings.Compare(a.name, b.name); order != 0 {
			return order
		}
		if order := byName(a.task, b.task); order != 0 {
			return order
		}
		return strings.Compare(object.Digest(a.task.obj), object.Digest(b.task.obj))
	})
	for i, e := range entries {
		tasks[i] = e.task
	}
}

func byName(a, b *task) int {
	if a.key.Name != b.key.Name {
		return cmp.Compare(a.key.Name, b.key.Name)
	}
	return cmp.Or(
		cmp.Compare(a.rank, b.rank),
		cmp.Compare(a.key.Namespace, b.key.Namespace),
		cmp.Compare(a.key.Group, b.key.Group),
		cmp.Compare(a.id, b.id),
	)
}
