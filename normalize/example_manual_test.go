package normalize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/normalize"
)

// An autoscaler sets the replicas, and a service mesh sets the image of its proxy.
func Example_autoscalerAndSidecar() {
	rules, err := normalize.Parse([]byte(`
ignoreDifferences:
  - group: apps
    kind: Deployment
    jsonPointers: [/spec/replicas]
    jqPathExpressions:
      - .spec.template.spec.containers[] | select(.name == "proxy") | .image
`))
	if err != nil {
		log.Fatal(err)
	}
	set, err := manifest.Parse([]byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  template: {spec: {containers: [{name: web, image: "web:1"}, {name: proxy, image: "proxy:1"}]}}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fields, err := rules.Ignored(context.Background(), set.Objects[0])
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range fields {
		fmt.Println(field.Path, "is ignored by", field.Rule)
	}
	// Output:
	// /spec/replicas is ignored by rule 1 (Deployment)
	// /spec/template/spec/containers/1/image is ignored by rule 1 (Deployment)
}
