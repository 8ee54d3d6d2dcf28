package normalize_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/normalize"
)

func webDeployment(replicas int64, image string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": "web"},
		"spec": map[string]any{"replicas": replicas, "template": map[string]any{"spec": map[string]any{
			"containers": []any{map[string]any{"name": "web", "image": image}},
		}}},
	}}
}

func Example() {
	rules, err := normalize.Parse([]byte(`
ignoreDifferences:
  - group: apps
    kind: Deployment
    jsonPointers: [/spec/replicas]
    jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "web") | .image']
`))
	if err != nil {
		log.Fatal(err)
	}
	fields, err := rules.Ignored(context.Background(), webDeployment(3, "web:1"))
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range fields {
		fmt.Println(field.Path, "by", field.Rule)
	}
	// Output:
	// /spec/replicas by rule 1 (Deployment)
	// /spec/template/spec/containers/0/image by rule 1 (Deployment)
}

func ExampleRules_Lint() {
	rules, err := normalize.ParseAny("rules.yaml", []byte(`- group: v1
  kind: ConfigMap
  jsonPointers: [data/generated]`))
	if err != nil {
		log.Fatal(err)
	}
	findings, err := rules.Lint(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
	// Output:
	// rules.yaml:1: rule 1 (ConfigMap): the group `v1` matches nothing: a group holds no version. Write: group: ""
	// rules.yaml:3: rule 1 (ConfigMap): `data/generated` matches nothing: a JSON pointer starts with a slash and has one before each key or index. Write: /data/generated
}

func ExampleRules_UpdateMatters() {
	rules, err := normalize.New(normalize.Options{Rules: []normalize.Rule{
		{Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/replicas"}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	before := webDeployment(1, "web:1")
	fmt.Println(rules.UpdateMatters(context.Background(), before, webDeployment(5, "web:1")))
	fmt.Println(rules.UpdateMatters(context.Background(), before, webDeployment(5, "web:2")))
	// Output:
	// false <nil>
	// true <nil>
}

func ExampleRules_Protect() {
	rules, err := normalize.Parse([]byte(`[{group: apps, kind: Deployment, jsonPointers: [/spec]}]`))
	if err != nil {
		log.Fatal(err)
	}
	live := webDeployment(7, "web:1")
	live.Object["metadata"].(map[string]any)["managedFields"] = []any{map[string]any{
		"manager": "autoscaler", "subresource": "scale",
		"fieldsV1": map[string]any{"f:spec": map[string]any{"f:replicas": map[string]any{}}},
	}}

	toApply, held, err := rules.Protect(context.Background(), webDeployment(1, "web:2"), live, "my-operator")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(toApply.Object["spec"])
	for _, value := range held {
		fmt.Println(value.Path, "stays", value.Live, "as set by", value.Manager)
	}
	// Output:
	// map[template:map[spec:map[containers:[map[image:web:2 name:web]]]]]
	// /spec/replicas stays 7 as set by autoscaler
}
