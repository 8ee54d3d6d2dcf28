// Command hook-permissions runs a Job whose ServiceAccount and RBAC are hooks
// that go on success. They stay until the Job has ended, and are back for its
// retry. It runs in memory, on a virtual clock.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/hooks"
)

//go:embed chart.yaml
var chart []byte

func main() {
	set, err := manifest.Parse(chart, manifest.Options{})
	check(err)
	plan, err := hooks.NewPlan(set.Objects, hooks.Upgrade, hooks.PlanOptions{})
	check(err)

	cluster := applytest.New("shop")
	cluster.Script("Job", "discover",
		applytest.Behavior{Takes: 10 * time.Second, ExitCode: 1, Logs: "connection refused"},
		applytest.Behavior{Takes: 30 * time.Second},
	)
	start := cluster.Now()
	machine := hooks.Machine{
		Applier: cluster, Deleter: cluster, Getter: cluster, Clock: cluster,
		OnEvent: func(event hooks.Event) {
			if event.Object.Name != "" && event.Type != hooks.EventWaiting {
				fmt.Printf("%3.0fs  %-13s  %s\n", event.Time.Sub(start).Seconds(), event.Type, event.Object)
			}
		},
	}

	state, err := machine.Run(context.Background(), plan, hooks.State{}, nil)
	check(err)
	if state.Failure != nil {
		fmt.Printf("%s with exit code %d: %s\n\n", state.Outcome, state.Failure.ExitCode, state.Failure.Logs)
		state, err = machine.Run(context.Background(), plan, state.Retry(), nil)
		check(err)
	}
	fmt.Println(state.Outcome)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
