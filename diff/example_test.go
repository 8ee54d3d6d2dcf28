package diff_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

func read(text string) *unstructured.Unstructured {
	set, err := manifest.Parse([]byte(text), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	return set.Objects[0]
}

func Example() {
	ctx, cluster := context.Background(), applytest.New("shop")
	deployed := read(`
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80, targetPort: 8080}]}`)
	live, err := cluster.Apply(ctx, deployed, hooks.ApplyOptions{FieldManager: "my-operator"})
	if err != nil {
		log.Fatal(err)
	}
	next := read(`
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}`)

	differ := diff.New(diff.Options{FieldManager: "my-operator", DryRunner: cluster})
	for _, desired := range []*unstructured.Unstructured{deployed, next} {
		result, err := differ.Diff(ctx, desired, live)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result, "by", result.Step)
		for _, change := range result.Changes {
			fmt.Printf("  %s: %v -> %v\n", change.Field, change.Old, change.New)
		}
	}
	// Output:
	// none Service shop/web by walk
	// update Service shop/web by dry-run
	//   spec.ports[port=80,protocol=TCP].targetPort: 8080 -> 80
}

func ExampleDiffer_Compare() {
	base := read(`
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {user: shop, password: old}`)
	head := read(`
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {user: shop, password: new}`)

	result, err := diff.New(diff.Options{}).Compare(context.Background(), base, head)
	if err != nil {
		log.Fatal(err)
	}
	change := result.Changes[0]
	fmt.Println(change.Op, change.Path, change.Old, change.New)
	// Output: change /data/password *** ***
}

func ExampleSchemaError() {
	misspelt := read(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec: {replica: 2}`)

	result, err := diff.New(diff.Options{Strategy: diff.StrategyLocal}).Diff(context.Background(), misspelt, nil)
	fmt.Println(result.Action)
	fmt.Println(err)
	// Output:
	// unknown
	// Deployment shop/web: spec.replica: field not declared in schema
}
