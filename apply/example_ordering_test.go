package apply_test

import (
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

func ExamplePlan_dependsOn() {
	set, err := manifest.Parse([]byte(`
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    config.kubernetes.io/depends-on: apps/namespaces/shop/StatefulSet/db
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}}
`), manifest.Options{}) // a plan needs no specs
	if err != nil {
		log.Fatal(err)
	}
	plan, err := apply.Plan(apply.Release{Name: "shop", Namespace: "shop", Objects: set.Objects})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output:
	// Plan for install
	//  1. main, wave 0: apply
	//       StatefulSet shop/db
	//  2. main, wave 0: apply
	//       Deployment shop/web, after StatefulSet shop/db
	//  3. post, wave 0: wait for health
	//       StatefulSet shop/db
	//       Deployment shop/web
}
