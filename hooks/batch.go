package hooks

import (
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
)

// The tasks of a stage are in [kindOrder]. Neighbours share a batch, and so a round
// trip, if they are of one family and neither kind needs the other.

// families are the kinds that may share a batch. Any other shares one only with its own kind.
var families = [][]string{
	{"Namespace", "CustomResourceDefinition", "PriorityClass", "RuntimeClass"},
	{"ResourceQuota", "LimitRange", "NetworkPolicy"},
	{
		"PodDisruptionBudget", "ServiceAccount", "Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim",
		"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service",
	},
	{"DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "IngressClass", "Ingress"},
	// What a Job has done cannot be taken back, so it is not created beside a workload that may be refused.
	{"Job", "CronJob", "IngressClass", "Ingress"},
}

// tokenSecret stands for a Secret that the cluster fills for a ServiceAccount, and deletes if that is missing.
const tokenSecret = "Secret of a ServiceAccount"

// kindNeeds holds, for a kind, those of its family that must exist first.
var kindNeeds = map[string][]string{
	tokenSecret:             {"ServiceAccount"},
	"PersistentVolumeClaim": {"StorageClass", "PersistentVolume"},
	// The server reads the role, to check that a binding grants no more than its author has.
	"ClusterRoleBinding": {"ClusterRole"},
	// A binding may also give the deployer its rights for the kinds that follow.
	"Role":                    {"ClusterRoleBinding"},
	"RoleBinding":             {"ClusterRole", "ClusterRoleBinding", "Role"},
	"Service":                 {"ClusterRoleBinding", "RoleBinding"},
	"HorizontalPodAutoscaler": {"ReplicationController", "ReplicaSet", "Deployment"},
	"Ingress":                 {"IngressClass"},
}

// batchKinds describes a batch by the first task of each kind in it.
type batchKinds []*task

// admit reports whether t may join the batch, and if so takes note of it.
func (b *batchKinds) admit(t *task) bool {
	if slices.ContainsFunc(*b, func(member *task) bool { return !mayShareBatch(member, t) }) {
		return false
	}
	if !slices.ContainsFunc(*b, func(member *task) bool { return member.rank == t.rank && kindForBatch(member) == kindForBatch(t) }) {
		*b = append(*b, t)
	}
	return true
}

func mayShareBatch(a, b *task) bool {
	if a.rank == b.rank {
		return true
	}
	inOneFamily := slices.ContainsFunc(families, func(family []string) bool {
		return slices.Contains(family, kindOrder[a.rank]) && slices.Contains(family, kindOrder[b.rank])
	})
	first, second := kindForBatch(a), kindForBatch(b)
	return inOneFamily && !slices.Contains(kindNeeds[first], second) && !slices.Contains(kindNeeds[second], first)
}

func kindForBatch(t *task) string {
	kind := kindOrder[t.rank]
	if kind == "Secret" && t.obj != nil && object.String(t.obj.Object, "type") == "kubernetes.io/service-account-token" {
		return tokenSecret
	}
	return kind
}
