package diff_test

import (
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/diff"
)

// The server's validators word a refusal in many ways, and the local merge has a list of its own.
func TestServerAndLocalMergeAgreeOnWhatIsImmutable(t *testing.T) {
	const (
		storageClass = `storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a, parameters: {tier: cold}, reclaimPolicy: Retain, volumeBindingMode: Immediate`
		attributes   = `storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: a.example.com, parameters: {tier: cold}`
		priority     = `scheduling.k8s.io/v1, kind: PriorityClass, value: 10, preemptionPolicy: Never`
		claim        = `v1, kind: PersistentVolumeClaim, spec: {storageClassName: slow, volumeName: first, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
		volume       = `v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], volumeMode: Block, csi: {driver: a.example.com, volumeHandle: first}}`
		pod          = `v1, kind: Pod, spec: {restartPolicy: Never, automountServiceAccountToken: false, schedulingGates: [{name: example.com/never}], containers: [{name: a, image: "a:1", args: [first]}]}`
		statefulSet  = `apps/v1, kind: StatefulSet, spec: {replicas: 0, serviceName: first, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: "a:1"}]}}}`
	)
	cluster, client := realCluster(t)
	for _, c := range []struct{ manifest, old, updated string }{
		{storageClass, "example.com/a", "example.com/b"},
		{storageClass, "cold", "hot"},
		{storageClass, "Retain", "Delete"},
		{storageClass, "Immediate", "WaitForFirstConsumer"},
		{attributes, "a.example.com", "b.example.com"},
		{attributes, "cold", "hot"},
		{priority, "value: 10", "value: 20"},
		{priority, "Never", "PreemptLowerPriority"},
		{claim, "slow", "fast"},
		{claim, "first", "second"},
		{claim, "ReadWriteOnce", "ReadWriteMany"},
		{volume, "first", "second"},
		{volume, "Block", "Filesystem"},
		{pod, "first", "second"},
		{statefulSet, "first", "second"},
		{`v1, kind: Secret, type: example.com/first`, "first", "second"},
		{`v1, kind: ConfigMap, immutable: true, data: {a: first}`, "first", "second"},
		{`v1, kind: ResourceQuota, spec: {scopes: [Terminating], hard: {pods: "9"}}`, "Terminating", "BestEffort"},
		{`v1, kind: Service, spec: {type: LoadBalancer, loadBalancerClass: example.com/first, ports: [{port: 80}]}`, "first", "second"},
		{`node.k8s.io/v1, kind: RuntimeClass, handler: first`, "first", "second"},
		{`networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/first}`, "first", "second"},
		{`discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4`, "IPv4", "IPv6"},
		{`storage.k8s.io/v1, kind: CSIDriver, spec: {attachRequired: true}`, "true", "false"},
		{`rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: first}`, "first", "second"},
	} {
		namespace := cluster.Namespace(t)
		manifest := `{metadata: {name: ` + namespace + `, namespace: ` + namespace + `}, apiVersion: ` + c.manifest + `}`
		live := mustApply(t, client, "keelson", parse(t, manifest))
		desired := parse(t, strings.Replace(manifest, c.old, c.updated, 1))
		for _, strategy := range []diff.Strategy{diff.StrategyServer, diff.StrategyLocal} {
			result, err := diff.New(diff.Options{DryRunner: client, Strategy: strategy}).Diff(t.Context(), desired, live)
			if result.Action != diff.ActionReplace {
				t.Errorf("%s with %s for %s, strategy %s: got %s, %v", live.GetKind(), c.updated, c.old, strategy, result.Action, err)
			}
		}
	}
}
