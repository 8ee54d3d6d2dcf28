// Command stuck-finalizer upgrades a chart whose old hooks are stuck in
// deletion: first behind a stalled garbage collector, then behind another
// controller's finalizer. It runs in memory, on a virtual clock.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/hooks"
)

//go:embed chart.yaml
var chart []byte

func main() {
	set, err := manifest.Parse(chart, manifest.Options{})
	check(err)
	cluster := applytest.New("shop")
	machine := hooks.Machine{Applier: cluster, Deleter: cluster, Getter: cluster, Clock: cluster}
	var state hooks.State
	sync := func(op hooks.Operation, revision string) {
		plan, err := hooks.NewPlan(set.Objects, op, hooks.PlanOptions{Revision: revision})
		check(err)
		state, err = machine.Run(context.Background(), plan, state.Retry(), nil)
		check(err)
		fmt.Printf("%s to %s: %s after %s\n", op, revision, state.Outcome, state.EndedAt.Sub(state.StartedAt.Time).Round(time.Second))
		if state.Failure != nil {
			fmt.Printf("  %s: %s\n  %s\n", state.Failure.Object, state.Failure.Message, state.Failure.Remedy)
		}
	}
	sync(hooks.Install, "v1")
	machine.OnEvent = show

	fmt.Println("\nThe garbage collector stalls, and another tool deletes the hooks in the foreground.")
	cluster.StallCollector()
	for _, hook := range set.Objects {
		check(cluster.Remove(hooks.RefOf(hook), metav1.DeletePropagationForeground))
	}
	sync(hooks.Upgrade, "v2")

	fmt.Println("\nA controller puts its finalizer on the Job, and never lifts it.")
	job := hooks.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: "shop", Name: "migrate"}
	check(cluster.AddFinalizer(job, "backup-operator", "example.com/backup"))
	sync(hooks.Upgrade, "v3")

	fmt.Println("\nSomeone removes the finalizer, and runs the same upgrade again.")
	check(cluster.RemoveFinalizer(job, "example.com/backup"))
	sync(hooks.Upgrade, "v3")
}

func show(event hooks.Event) {
	switch event.Type {
	case hooks.EventWarning:
		fmt.Printf("  %s: %s: %s\n", event.Type, event.Object, event.Diagnosis.Reason)
	case hooks.EventDeleted, hooks.EventCreated, hooks.EventHookSucceeded:
		fmt.Println(" ", event)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
