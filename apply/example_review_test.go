package apply_test

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

func ExampleSavedPlan() {
	set, err := manifest.Parse([]byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hotfix}}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	engine := apply.New(applytest.New("shop"), apply.Options{})
	reviewed := apply.Release{Name: "web", Namespace: "shop", Objects: set.Objects[:1], Prune: true}
	preview, err := engine.Preview(ctx, reviewed)
	if err != nil {
		log.Fatal(err)
	}

	// During the review, someone adds "hotfix" to the release.
	fmt.Println(engine.Sync(ctx, apply.Release{Name: "web", Namespace: "shop", Objects: set.Objects}))

	reviewed.SavedPlan = preview.SavedPlan
	_, err = engine.Sync(ctx, reviewed)
	fmt.Println(err)
	// Output:
	// install of shop/web: Succeeded (2 created) <nil>
	// ConfigMap shop/hotfix: the sync would prune it, which the plan does not show. Save a new plan, and review that.
}
