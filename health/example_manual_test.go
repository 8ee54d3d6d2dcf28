package health_test

import (
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/health/operators"
)

// A built-in kind has a check of its own, and a custom resource with no rule is read by convention.
func Example_liveObjects() {
	set, err := manifest.Parse([]byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, generation: 2}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders}
status: {phase: Failed, message: disk full}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	checker, err := health.New(health.Options{Rules: operators.Rules()})
	if err != nil {
		log.Fatal(err)
	}
	for _, obj := range set.Objects {
		fmt.Println(obj.GetKind(), "is", checker.Check(obj))
	}
	// Output:
	// Deployment is Progressing (StaleStatus): the controller has seen generation 1, not yet 2
	// Database is Degraded (Failed): disk full
}
