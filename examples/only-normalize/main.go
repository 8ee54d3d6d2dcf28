// Command only-normalize uses package normalize by itself, as a controller with
// its own diff would: it checks some rules, then filters an informer's updates.
package main

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/normalize"
)

const ignoreDifferences = `ignoreDifferences:
  - group: apps
    kind: Deployment
    jsonPointers: [/spec/replicas]
    jqPathExpressions:
      - .spec.template.spec.containers[] | select(.name == "proxy")
  - group: v1
    kind: ConfigMap
    jsonPointers: [/data/generated]
`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	rules, err := normalize.ParseAny("rules.yaml", []byte(ignoreDifferences))
	if err != nil {
		return err
	}
	findings, err := rules.Lint(ctx, nil)
	if err != nil {
		return err
	}
	for _, finding := range findings {
		fmt.Println("warning:", finding)
	}

	web, proxy := container("web", "web:1"), container("proxy", "proxy:1")
	seen := deployment(2, web)
	for _, update := range []struct {
		event string
		obj   *unstructured.Unstructured
	}{
		{"an autoscaler adds replicas", deployment(5, web)},
		{"a webhook injects a proxy", deployment(5, proxy, web)},
		{"someone edits the image", deployment(5, proxy, container("web", "web:debug"))},
	} {
		matters, err := rules.UpdateMatters(ctx, seen, update.obj)
		if err != nil {
			return err
		}
		fmt.Printf("%s: reconcile = %t\n", update.event, matters)
		seen = update.obj
	}

	ignored, err := rules.Ignored(ctx, seen)
	if err != nil {
		return err
	}
	for _, field := range ignored {
		fmt.Printf("ignored: %s, by %s\n", field.Path, field.Rule)
	}
	return nil
}

func container(name, image string) any { return map[string]any{"name": name, "image": image} }

func deployment(replicas int64, containers ...any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"metadata":   map[string]any{"name": "web", "namespace": "shop"},
		"spec": map[string]any{
			"replicas": replicas,
			"template": map[string]any{"spec": map[string]any{"containers": containers}},
		},
		"status": map[string]any{"readyReplicas": replicas},
	}}
}
