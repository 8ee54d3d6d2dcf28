package apply_test

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

func Example_releaseLifecycle() {
	set, err := manifest.Parse([]byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: legacy}}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	engine := apply.New(applytest.New("shop"), apply.Options{})
	release := apply.Release{Name: "web", Namespace: "shop", Objects: set.Objects, Prune: true}

	fmt.Println(engine.Sync(ctx, release))
	fmt.Println(engine.Sync(ctx, release))
	release.Objects = set.Objects[:1] // drop "legacy"
	fmt.Println(engine.Sync(ctx, release))
	fmt.Println(engine.Delete(ctx, release))
	// Output:
	// install of shop/web: Succeeded (2 created) <nil>
	// shop/web: nothing to do (2 unchanged) <nil>
	// upgrade of shop/web: Succeeded (1 unchanged, 1 pruned) <nil>
	// delete of shop/web: Succeeded (1 pruned) <nil>
}

func Example_releaseName() {
	engine := apply.New(applytest.New("shop"), apply.Options{})
	_, err := engine.Sync(context.Background(), apply.Release{Name: "My_Shop", Namespace: "shop"})
	fmt.Println(err)
	// Output:
	// release name "My_Shop": use 1 to 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end and beside each '.'
}
