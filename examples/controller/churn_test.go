package main

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The rules omit the group, as people's do.
const autoscaledRules = `ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas]}, {kind: Autoscaler, jsonPointers: [/spec]}]`

// The test plays this autoscaler: a real one is degraded without a metrics server.
const autoscalerCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: autoscalers.churn.test}
spec:
  group: churn.test
  scope: Namespaced
  names: {kind: Autoscaler, plural: autoscalers}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

func autoscaled(name string) []string {
	return []string{deployment(name, "web:1"), fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: %s}
spec: {selector: {app: %[1]s}, ports: [{port: 80}]}
---
apiVersion: churn.test/v1
kind: Autoscaler
metadata: {name: %[1]s}
spec: {maxReplicas: 5, target: %[1]s}`, name)}
}

func TestStatusChurnCostsNoDryRun(t *testing.T) {
	const (
		bundles, rounds = 87, 3
		skipped         = `keelson_watched_updates_total{matters="false"}`
	)
	f := setUp(t)
	f.grantAll()
	f.Apply(t, "", autoscalerCRD)
	f.grantController(rule("list watch", "autoscalers"))
	each := func(do func(name string)) {
		for i := range bundles {
			do(fmt.Sprintf("app-%d", i))
		}
	}
	each(func(name string) {
		f.putSource("ConfigMap", name, autoscaled(name)...)
		f.putBundle(name, "ConfigMap", autoscaledRules)
	})
	controller := f.startReplica("-watch", defaultKinds+",churn.test/v1/Autoscaler")
	each(func(name string) {
		f.Await(t, "churn.test/v1", "Autoscaler", f.namespace, name, func(obj *unstructured.Unstructured) bool { return obj != nil })
		f.patch("churn.test/v1", "Autoscaler", name, `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`, "status")
	})
	each(func(name string) { f.awaitSettled(name, 1) })

	start, skippedBefore := time.Now(), controller.metric(t, skipped)
	for round := range rounds {
		each(func(name string) {
			f.patch("v1", "Service", name, fmt.Sprintf(`{"status":{"conditions":[
				{"type":"Probed","status":"True","reason":"Probed","message":"","lastTransitionTime":"2030-01-01T00:00:0%dZ"}]}}`, round), "status")
			f.patch("churn.test/v1", "Autoscaler", name, fmt.Sprintf(`{"status":{"health":{"probes":%d}}}`, round), "status")
		})
	}
	controller.awaitMetric(t, skipped, skippedBefore+2*rounds*bundles)
	if reads := f.Audit(t).By(f.deployer()).Since(start); len(reads) >= bundles {
		t.Errorf("%d status writes caused %d requests", 2*rounds*bundles, len(reads))
	}

	// Other writers change ignored fields, and then every Bundle is made to look.
	each(func(name string) {
		f.patch("apps/v1", "Deployment", name, `{"spec":{"replicas":2}}`, "scale")
		f.patch("churn.test/v1", "Autoscaler", name, `{"spec":{"maxReplicas":9}}`)
		f.patch(bundleVersion, "Bundle", name, `{"spec":{"requestID":"look"}}`)
	})
	each(func(name string) { f.awaitSettled(name, 1) })

	requests := f.Audit(t).By(f.deployer()).Since(start)
	if len(requests) < 4*bundles {
		t.Errorf("only %d requests: not every Bundle looked at its record and objects", len(requests))
	}
	if dryRuns := requests.DryRuns(); len(dryRuns) > 0 {
		t.Errorf("dry runs under churn:\n%s", dryRuns)
	}
	if writes := requests.Writes(); len(writes) > 0 {
		t.Errorf("writes under churn:\n%s", writes)
	}
}
