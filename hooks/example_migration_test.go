package hooks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/hooks"
)

func Example_migration() {
	set, err := manifest.Parse([]byte(`
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: shop, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: "shop:2"}]}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := hooks.NewPlan(set.Objects, hooks.Upgrade, hooks.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)

	cluster := applytest.New("shop")
	machine := hooks.Machine{Applier: cluster, Deleter: cluster, Getter: cluster, Clock: cluster}
	state, err := machine.Run(context.Background(), plan, hooks.State{}, nil) // nil: do not save the state
	fmt.Println(state.Outcome, err)
	// Output:
	// Plan for upgrade
	//  1. pre, weight 0: run hooks and wait for them
	//       Job shop/migrate (deleted before creation)
	//  2. main, wave 0: apply
	//       ConfigMap shop/settings
	//  3. post, wave 0: wait for health
	//       ConfigMap shop/settings
	// Succeeded <nil>
}
