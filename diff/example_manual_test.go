package diff_test

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

// The new manifest drops targetPort, so the API server would default it to the port.
func Example_droppedField() {
	set, err := manifest.Parse([]byte(`
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	deployed, desired := set.Objects[0], set.Objects[1]

	ctx, cluster := context.Background(), applytest.New("shop") // for a real cluster: kube.New(restConfig)
	live, err := cluster.Apply(ctx, deployed, hooks.ApplyOptions{FieldManager: "my-operator"})
	if err != nil {
		log.Fatal(err)
	}

	differ := diff.New(diff.Options{FieldManager: "my-operator", DryRunner: cluster})
	result, err := differ.Diff(ctx, desired, live)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result)
	for _, change := range result.Changes {
		fmt.Println(change.Field, change.Old, "->", change.New)
	}
	// Output:
	// update Service shop/web
	// spec.ports[port=80,protocol=TCP].targetPort 8080 -> 80
}
