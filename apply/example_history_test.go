package apply_test

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

func ExampleEngine_Rollback() {
	ctx := context.Background()
	engine := apply.New(applytest.New("shop"), apply.Options{})
	release := apply.Release{Name: "web", Namespace: "shop", History: apply.HistoryPolicy{Keep: 10}}
	for _, currency := range []string{"EUR", "NOK"} {
		text := "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {currency: " + currency + "}}"
		set, err := manifest.Parse([]byte(text), manifest.Options{})
		if err != nil {
			log.Fatal(err)
		}
		release.Objects = set.Objects
		fmt.Println(engine.Sync(ctx, release))
	}

	fmt.Println(engine.Rollback(ctx, release, 1))
	revisions, err := engine.History(ctx, release)
	if err != nil {
		log.Fatal(err)
	}
	for _, revision := range revisions {
		fmt.Println(revision.Number, revision.Operation, revision.Outcome)
	}
	// Output:
	// install of shop/web: Succeeded (1 created) <nil>
	// upgrade of shop/web: Succeeded (1 updated) <nil>
	// rollback of shop/web: Succeeded (1 updated) <nil>
	// 1 install Succeeded
	// 2 upgrade Succeeded
	// 3 rollback Succeeded
}
