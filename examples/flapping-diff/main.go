// Command flapping-diff keeps 87 autoscaled applications under watch, in memory.
//
// Controllers keep writing their status and replicas, and each pass diffs copies
// that are already out of date, as an informer's are. A diff that asks the server
// about every new resourceVersion floods it, and one that takes the server's
// newer object for a change flaps. This one does neither, and still sees an edit.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/diff/render"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

const applications = 87

// These rules omit the group. Where that means the core group, they match nothing.
const ignoreDifferences = `
- kind: Deployment
  jsonPointers: [/spec/replicas]
- kind: Database
  jsonPointers: [/status/health]
`

const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

const application = `
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec: {containers: [{name: web, image: "example.invalid/web:1"}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: NAME, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: NAME}
  maxReplicas: 10
---
apiVersion: example.com/v1
kind: Database
metadata: {name: NAME, namespace: shop}
spec: {size: small}
`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	cluster := applytest.New("shop")
	desired, err := deploy(ctx, cluster)
	if err != nil {
		return err
	}
	rules, err := normalize.Parse([]byte(ignoreDifferences))
	if err != nil {
		return err
	}
	differ := diff.New(diff.Options{FieldManager: "deployer", Ignore: rules, DryRunner: cluster})

	for pass := 1; pass <= 5; pass++ {
		if pass == 4 {
			fmt.Println("someone edits an image")
			if err := editImage(cluster, desired[0]); err != nil {
				return err
			}
		}
		live := make([]*unstructured.Unstructured, len(desired))
		for i, obj := range desired {
			live[i] = cluster.Object(hooks.RefOf(obj))
		}
		if err := churn(cluster, desired, pass); err != nil {
			return err
		}
		cluster.ResetCalls()
		results, err := differ.DiffAll(ctx, desired, live)
		if err != nil {
			return err
		}
		if err := show(pass, results, len(cluster.Calls())); err != nil {
			return err
		}
	}
	return nil
}

func deploy(ctx context.Context, cluster *applytest.Cluster) ([]*unstructured.Unstructured, error) {
	var text strings.Builder
	text.WriteString(definition)
	for i := range applications {
		text.WriteString(strings.ReplaceAll(application, "NAME", fmt.Sprint("app-", i+1)))
	}
	set, err := manifest.Read(ctx, strings.NewReader(text.String()), manifest.Options{})
	if err != nil {
		return nil, err
	}
	return set.Objects[1:], cluster.Put("deployer", set.Objects...)
}

// churn does what the autoscalers and the database operator do all day.
func churn(cluster *applytest.Cluster, objects []*unstructured.Unstructured, pass int) error {
	for _, obj := range objects {
		err := cluster.Edit(hooks.RefOf(obj), "controller", func(live *unstructured.Unstructured) {
			switch live.GetKind() {
			case "Deployment":
				live.Object["spec"].(map[string]any)["replicas"] = int64(pass + 1)
			case "HorizontalPodAutoscaler":
				live.Object["status"] = map[string]any{"desiredReplicas": int64(pass + 1)}
			case "Database":
				live.Object["status"] = map[string]any{"health": fmt.Sprint("check ", pass)}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func editImage(cluster *applytest.Cluster, deployment *unstructured.Unstructured) error {
	return cluster.Edit(hooks.RefOf(deployment), "kubectl-edit", func(live *unstructured.Unstructured) {
		containers, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "template", "spec", "containers")
		containers.([]any)[0].(map[string]any)["image"] = "example.invalid/web:debug"
	})
}

func show(pass int, results []diff.Result, requests int) error {
	var changed []diff.Result
	ignored := 0
	for _, result := range results {
		if ignored += len(result.Ignored); result.Changed() {
			changed = append(changed, result)
		}
	}
	fmt.Printf("pass %d: objects %d, changed %d, ignored fields %d, dry runs %d\n", pass, len(results), len(changed), ignored, requests)
	if len(changed) == 0 {
		return nil
	}
	return render.Fields(os.Stdout, changed, render.Options{})
}
