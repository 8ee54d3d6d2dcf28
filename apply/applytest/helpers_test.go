package applytest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// parse reads one manifest, and puts it in the default namespace unless it names another.
func parse(manifest string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), obj); err != nil {
		panic(err)
	}
	if obj.GetNamespace() == "" {
		obj.SetNamespace("default")
	}
	return obj
}

func configMap(name string) *unstructured.Unstructured {
	return parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, data: {a: "1"}}`)
}

// job returns a Job named migrate, with more fields for its spec and its pod's.
func job(spec, podSpec string) *unstructured.Unstructured {
	return parse(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {
		restartPolicy: Never, containers: [{name: main, image: migrate}], ` + podSpec + `}}, ` + spec + `}}`)
}

func deployment() *unstructured.Unstructured {
	return parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}}}`)
}

func widgetCRD() *unstructured.Unstructured {
	return parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [
		{name: v1beta1, served: true, storage: false, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}},
		{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
}

func widget() *unstructured.Unstructured {
	return parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: blue}, spec: {size: 1}}`)
}

func edited(obj *unstructured.Unstructured, value any, dotted string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: tree.With(obj.Object, value, strings.Split(dotted, ".")...)}
}

func put(t testing.TB, c *applytest.Cluster, obj *unstructured.Unstructured) hooks.Ref {
	t.Helper()
	must(t, c.Put("test", obj))
	return hooks.RefOf(obj)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

// holding returns the types of the conditions that are True.
func holding(obj *unstructured.Unstructured) string {
	var types []string
	for _, condition := range object.Maps(obj.Object, "status", "conditions") {
		if condition["status"] == "True" {
			types = append(types, object.String(condition, "type"))
		}
	}
	return strings.Join(types, " ")
}

func list(t testing.TB, c *applytest.Cluster, kind string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := c.List(t.Context(), hooks.ListOptions{APIVersion: "v1", Kind: kind})
	must(t, err)
	return objects
}
