package inputs

import (
	"encoding/json"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/manifest"
)

type object = unstructured.Unstructured

const shop = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, default: {phase: Ready}, properties: {phase: {type: string}}}
            spec:
              type: object
              properties:
                size: {type: integer}
                cpu: {type: string}
                id: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: widget, namespace: shop, labels: {app: web}, annotations: {keelson.dev/wait: "false"}}
spec: {size: %[1]d, cpu: 1000m, id: "%[1]d"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, annotations: {keelson.dev/ignore-differences: /data/a}}
data: {a: "%[1]d"}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, stringData: {a: hunter2-%[1]d, b: hunter3-%[1]d}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:%[1]d", args: [serve], ports: [{containerPort: 80}]}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, namespace: shop, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
data: {a: "%[1]d"}
`

func shopAt(t *testing.T, version int64) []*object {
	t.Helper()
	set, err := manifest.Parse(fmt.Appendf(nil, shop, version), manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects
}

// shown puts the results of a call in a form that can be compared.
func shown(results ...any) string {
	for i, result := range results {
		if err, failed := result.(error); failed {
			results[i] = err.Error()
		}
	}
	text, err := json.Marshal(results)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
