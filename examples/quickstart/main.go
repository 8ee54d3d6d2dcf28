// Quickstart installs a small application on an in-memory cluster, changes it,
// shows the diff and the plan, and upgrades it with a migration hook.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"strings"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

//go:embed shop.yaml
var shop string

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	// For a real cluster, pass kube.New(restConfig) instead.
	engine := apply.New(applytest.New("shop"), apply.Options{})
	first, err := render(shop)
	if err != nil {
		return err
	}
	second, err := render(strings.NewReplacer("shop:1.0", "shop:1.1", "currency: EUR", "currency: NOK").Replace(shop))
	if err != nil {
		return err
	}

	if err := sync(ctx, engine, "Install", first); err != nil {
		return err
	}

	preview, err := engine.Preview(ctx, second)
	if err != nil {
		return err
	}
	fmt.Println("== Diff")
	for _, result := range preview.Objects {
		if result.Action != diff.ActionNone {
			fmt.Println(result)
		}
		for _, change := range result.Changes {
			fmt.Printf("  %s: %v -> %v\n", change.Field, change.Old, change.New)
		}
	}
	fmt.Printf("\n== %s\n", preview.Plan)

	if err := sync(ctx, engine, "Upgrade", second); err != nil {
		return err
	}
	return sync(ctx, engine, "The same again", second)
}

func render(yaml string) (apply.Release, error) {
	set, err := manifest.Parse([]byte(yaml), manifest.Options{})
	if err != nil {
		return apply.Release{}, err
	}
	return apply.Release{Name: "shop", Namespace: "shop", Objects: set.Objects}, nil
}

func sync(ctx context.Context, engine *apply.Engine, title string, release apply.Release) error {
	fmt.Println("==", title)
	release.OnEvent = func(event hooks.Event) {
		if event.Object.Name != "" && event.Type != hooks.EventWaiting {
			fmt.Println(event)
		}
	}
	report, err := engine.Sync(ctx, release)
	fmt.Printf("%s\n\n", report)
	return err
}
