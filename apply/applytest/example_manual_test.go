package applytest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

// A migration fails after three minutes of virtual time, so the ConfigMap is never written.
func Example_failedMigration() {
	set, err := manifest.Parse([]byte(`
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: "shop:1"}]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster := applytest.New("shop")
	cluster.Script("Job", "migrate", applytest.Behavior{Takes: 3 * time.Minute, ExitCode: 3, Logs: "no such table"})
	engine := apply.New(cluster, apply.Options{Store: &apply.MemoryStore{}})

	report, err := engine.Sync(context.Background(), apply.Release{Name: "shop", Namespace: "shop", Objects: set.Objects})
	fmt.Println(err != nil, report.Failure.ExitCode, report.Failure.Logs)
	fmt.Println(cluster.Writes())
	// Output:
	// true 3 no such table
	// [create Job shop/migrate patch Job shop/migrate]
}
