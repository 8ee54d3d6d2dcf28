package applytest_test

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
)

// A migration fails, so the Deployment is never written. The retry succeeds.
func Example() {
	migration := job("", "")
	migration.SetAnnotations(map[string]string{"helm.sh/hook": "pre-install"})
	release := apply.Release{Name: "shop", Namespace: "default", Objects: []*unstructured.Unstructured{migration, deployment()}}

	cluster := applytest.New()
	cluster.Script("Job", "migrate", applytest.Behavior{ExitCode: 3, Logs: "no such table"}, applytest.Behavior{})
	engine := apply.New(cluster, apply.Options{Store: &apply.MemoryStore{}})

	report, _ := engine.Sync(context.Background(), release)
	fmt.Println(report.Outcome, report.Failure.ExitCode, report.Failure.Logs)

	report, _ = engine.Sync(context.Background(), release)
	fmt.Println(report.Outcome)
	for _, write := range cluster.Writes() {
		fmt.Println(write)
	}
	// Output:
	// Failed 3 no such table
	// Succeeded
	// create Job default/migrate
	// patch Job default/migrate
	// delete Job default/migrate
	// create Job default/migrate
	// patch Job default/migrate
	// apply Deployment default/web
}
