package diff_test

import (
	"fmt"
	"testing"

	"github.com/keelson-sdk/keelson/diff"
)

// Each manifest is applied, then edited. The server's answer must be the stated
// one too, so the table cannot drift from it.
func TestLocalKnowsWhatTheServerDoesOnAWrite(t *testing.T) {
	const (
		service = `v1, kind: Service, spec: {type: %s, ports: [{name: a, port: 53, nodePort: 0}, {name: b, port: 53, protocol: UDP, nodePort: null}]}`
		claim   = `v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}`
		source  = `dataSource: {kind: PersistentVolumeClaim, name: a}`
		volume  = `v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadOnlyMany], csi: {driver: a.b, volumeHandle: one}}`
		podSpec = `{restartPolicy: Never, schedulingGates: [{name: a}], nodeSelector: {zone: a}, hostname: a, containers: [{name: a, image: "a:1", args: [a]}]}`
		pod     = `v1, kind: Pod, spec: ` + podSpec
		job     = `batch/v1, kind: Job, spec: {suspend: true, template: {spec: ` + podSpec + `}}`
		quota   = `v1, kind: ResourceQuota, spec: {scopes: [Terminating, BestEffort]}`
		set     = `apps/v1, kind: StatefulSet, spec: {replicas: 0, selector: {matchLabels: {a: a}},
		  template: {metadata: {labels: {a: a}}, spec: {containers: [{name: a, image: a}]}},
		  volumeClaimTemplates: [{apiVersion: apps/v1, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`
	)
	cluster, client := realCluster(t)
	namespace := cluster.Namespace(t)
	cluster.Apply(t, namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}")
	for i, c := range []struct{ manifest, old, new, want string }{
		{fmt.Sprintf(service, "NodePort"), "", "", "none []"},
		{fmt.Sprintf(service, "ClusterIP"), "ClusterIP", "NodePort",
			"update [/spec/externalTrafficPolicy /spec/ports/0/nodePort /spec/ports/1/nodePort /spec/type]"},
		{fmt.Sprintf(service, "LoadBalancer"), "LoadBalancer", "LoadBalancer, externalTrafficPolicy: Local",
			"update [/spec/externalTrafficPolicy /spec/healthCheckNodePort]"},
		{fmt.Sprintf(service, "LoadBalancer, loadBalancerClass: one"), "one", "two", "replace [/spec/loadBalancerClass]"},
		{`v1, kind: ServiceAccount, secrets: [{name: a, namespace: b, kind: Secret}]`, "", "", "none []"},
		{fmt.Sprintf(claim, source), "dataSource", "dataSourceRef", "none []"},
		{fmt.Sprintf(claim, "dataSource: {}"), "", "", "none []"},
		{fmt.Sprintf(claim, "volumeName: one"), "one", "two", "replace [/spec/volumeName]"},
		{fmt.Sprintf(claim, "volumeName: null"), "null", "two", "update [/spec/volumeName]"},
		{volume, "one", "two", "replace [/spec/csi/volumeHandle]"},
		{volume, "1Gi", "2Gi", "update [/spec/capacity/storage]"},
		{pod, "a:1", "a:2", "update [/spec/containers/0/image]"},
		{pod, "{zone: a}", "{zone: a, disk: b}", "update [/spec/nodeSelector/disk]"},
		{pod, "args: [a]", "args: [b]", "replace [/spec/containers/0/args/0]"},
		{job, "zone: a", "zone: b", "update [/spec/template/spec/nodeSelector/zone]"},
		{job, "hostname: a", "hostname: b", "replace [/spec/template/spec/hostname]"},
		{quota, "Terminating, BestEffort", "BestEffort, Terminating", "update [/spec/scopes/0 /spec/scopes/1]"},
		{set, "", "", "none []"},
		{`example.com/v1, kind: Widget, spec: {quotas: {a: 2}}`, "2", "null", "update [/spec/quotas/a]"},
	} {
		manifest := "{apiVersion: " + c.manifest + "}"
		first, desired := parse(t, manifest), edited(t, manifest, c.old, c.new)
		for _, obj := range []*object{first, desired} {
			obj.SetName(fmt.Sprint(namespace, "-", i))
			if obj.GetKind() != "PersistentVolume" {
				obj.SetNamespace(namespace)
			}
		}
		live := mustApply(t, client, "keelson", first)
		for _, strategy := range []diff.Strategy{diff.StrategyServer, diff.StrategyLocal} {
			result := mustDiff(t, diff.New(diff.Options{Strategy: strategy, DryRunner: client, Schemas: client}), desired, live)
			var paths []string
			for _, change := range result.Changes {
				paths = append(paths, change.Path)
			}
			if got := fmt.Sprint(result.Action, " ", paths); got != c.want {
				t.Errorf("%s with %q, by %s: got %s, want %s", c.manifest, c.new, strategy, got, c.want)
			}
		}
	}
}
