package apply_test

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

func ExamplePredecessor() {
	set, err := manifest.Parse([]byte(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: legacy, namespace: shop}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster := applytest.New("shop")
	for _, obj := range set.Objects { // deploy both as Argo CD would
		live := obj.DeepCopy()
		live.SetAnnotations(map[string]string{"argocd.argoproj.io/tracking-id": "shop:/ConfigMap:shop/" + obj.GetName()})
		if err := cluster.Put("argocd-controller", live); err != nil {
			log.Fatal(err)
		}
	}

	release := apply.Release{Name: "shop", Namespace: "shop", Objects: set.Objects[:1], AdoptFrom: "argocd:shop", Prune: true}
	fmt.Println(apply.New(cluster, apply.Options{}).Sync(context.Background(), release))
	// Output:
	// upgrade of shop/shop: Succeeded (1 updated, 1 pruned) <nil>
}
