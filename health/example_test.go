package health_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
)

func withStatus(apiVersion, kind, name string, status map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}, "status": status,
	}}
}

func Example() {
	deployment := withStatus("apps/v1", "Deployment", "web", map[string]any{
		"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1,
	})
	var checker health.Checker
	fmt.Println(checker.Check(deployment))

	deployment.SetGeneration(2) // as after an update
	fmt.Println(checker.Check(deployment))
	// Output:
	// Healthy (Ready): 1 of 1 replicas are available
	// Progressing (StaleStatus): the controller has seen generation 1, not yet 2
}

func ExampleChecker_CheckAll() {
	var checker health.Checker
	fmt.Println(checker.CheckAll([]*unstructured.Unstructured{
		withStatus("v1", "Service", "web", nil),
		withStatus("v1", "PersistentVolumeClaim", "data", map[string]any{"phase": "Pending"}),
		withStatus("example.com/v1", "Database", "orders", map[string]any{"phase": "Failed", "message": "disk full"}),
	}))
	// Output:
	// Degraded: 1 of 3 objects are healthy
	//   Database orders: Degraded (Failed): disk full
	//   PersistentVolumeClaim data: Progressing (InProgress): waiting for a volume
}

func ExampleParseRules() {
	rules, err := health.ParseRules([]byte(`
rules:
  - group: example.com
    kind: Replica
    jq: if .status.lagSeconds > 10 then "\(.status.lagSeconds)s behind" | progressing else healthy end
`))
	if err != nil {
		log.Fatal(err)
	}
	checker, err := health.New(health.Options{Rules: rules})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(checker.Check(withStatus("example.com/v1", "Replica", "east", map[string]any{"lagSeconds": 42})))
	// Output: Progressing (InProgress): 42s behind
}

// In a cluster whose ingress controller publishes no address, do not wait for one.
func ExampleRule() {
	checker, err := health.New(health.Options{Rules: []health.Rule{{
		Group: "networking.k8s.io",
		Kind:  "Ingress",
		Func: func(*unstructured.Unstructured) (health.Result, error) {
			return health.Result{Status: health.Healthy, Reason: health.ReasonExists}, nil
		},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(checker.Check(withStatus("networking.k8s.io/v1", "Ingress", "web", nil)))
	// Output: Healthy (Exists)
}
