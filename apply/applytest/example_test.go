package applytest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func ExampleCluster_Fail() {
	cluster := applytest.New()
	cluster.Fail(applytest.Fault{Verb: applytest.Create, Times: 1, AfterWrite: true})

	for range 2 {
		_, err := cluster.Create(context.Background(), configMap("settings"), hooks.CreateOptions{})
		fmt.Println(err)
	}
	// Output:
	// the server is currently unable to handle the request
	// configmaps "settings" already exists
}

func ExampleCluster_StallCollector() {
	ctx, cluster, settings := context.Background(), applytest.New(), configMap("settings")
	ref := hooks.RefOf(settings)
	cluster.StallCollector()
	fmt.Println(cluster.Put("helm", settings), cluster.Remove(ref, "Foreground"))

	cluster.Advance(time.Hour)
	fmt.Println(cluster.Object(ref).GetFinalizers())

	fmt.Println(cluster.Delete(ctx, ref, hooks.DeleteOptions{Propagation: "Background"}), cluster.Object(ref) == nil)
	// Output:
	// <nil> <nil>
	// [foregroundDeletion]
	// <nil> true
}

func ExampleCheckAdapters() {
	cluster := applytest.New()
	// This Deleter forgets the propagation policy, and would leave a Job's pods running.
	forgetful := hooks.DeleterFunc(func(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
		opts.Propagation = ""
		return cluster.Delete(ctx, ref, opts)
	})

	adapters := applytest.Adapters{Getter: cluster, Applier: cluster, Deleter: forgetful}
	fmt.Println(applytest.CheckAdapters(context.Background(), adapters, "default"))
	// Output:
	// Delete sends its propagation policy: Get of a Job deleted in the background: got error <nil>, want a NotFound error
}
