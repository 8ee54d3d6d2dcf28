package apply_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

func Example_reconcile() {
	set, err := manifest.Parse([]byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster := applytest.New("shop") // for a real one: kube.New(restConfig)
	engine := apply.New(cluster, apply.Options{})
	release := apply.Release{Name: "shop", Namespace: "shop", Objects: set.Objects}

	var conditions []metav1.Condition
	for { // each turn is one call of a controller's Reconcile
		report, next, err := engine.StepSync(context.Background(), release)
		if report.SetConditions(&conditions, 1, err) {
			fmt.Println(report) // a controller saves its status here
		}
		if err != nil || next == 0 {
			break
		}
		cluster.Advance(next) // a controller returns Result{RequeueAfter: next}
	}
	// Output:
	// install of shop/shop: under way (1 pending)
	// install of shop/shop: Succeeded (1 created)
}
