// Only-diff is a host that needs nothing from Keelson but package diff and its
// printer. It asks what applying a manifest would do to an object that someone
// has edited by hand, with no cluster and without linking client-go.
package main

import (
	"context"
	"log"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/diff/render"
)

const manifest = `
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
`

// live is the Service as a server returns it. Its defaults and its address are
// no differences. The canary label is one: our manager set it, and no longer does.
const live = `
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  labels: {app: web, canary: "true"}
  managedFields:
    - manager: my-tool
      operation: Apply
      apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata: {f:labels: {f:app: {}, f:canary: {}}}
        f:spec:
          f:selector: {}
          f:ports: {'k:{"port":80,"protocol":"TCP"}': {.: {}, f:port: {}}}
    - manager: kubectl-edit
      operation: Update
      apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:ports: {'k:{"port":80,"protocol":"TCP"}': {f:targetPort: {}}}
spec:
  type: ClusterIP
  clusterIP: 10.96.0.17
  sessionAffinity: None
  selector: {app: web}
  ports: [{port: 80, protocol: TCP, targetPort: 9090}]
`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var desired, current unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &desired.Object); err != nil {
		return err
	}
	if err := yaml.Unmarshal([]byte(live), &current.Object); err != nil {
		return err
	}

	// With a DryRunner among the options, the API server would have the last word.
	differ := diff.New(diff.Options{FieldManager: "my-tool", Strategy: diff.StrategyLocal})
	result, err := differ.Diff(ctx, &desired, &current)
	if err != nil {
		return err
	}
	return render.Fields(os.Stdout, []diff.Result{result}, render.Options{FieldManager: "my-tool"})
}
