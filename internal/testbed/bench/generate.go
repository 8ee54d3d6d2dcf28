package main

import (
	_ "embed"
	"fmt"
	"strings"
)

// componentYAML is ten objects, as a chart would have them for one program.
//
//go:embed component.yaml
var componentYAML string

func component(namespace, name string) string {
	return strings.NewReplacer("$NAMESPACE", namespace, "$NAME", name).Replace(componentYAML)
}

// operatorChart has the shape of an operator's chart: a few large CRDs, and the programs.
func operatorChart(name string, crds, components int) string {
	var documents []string
	for i := range crds {
		documents = append(documents, fmt.Sprintf(crdYAML, name+".example.com", i, indent(objectSchema(3), 12)))
	}
	for i := range components {
		documents = append(documents, component(name, fmt.Sprint("part-", i)))
	}
	return joinDocuments(documents)
}

// widgets returns a custom resource for each of a chart's CRDs. Helm cannot install both at once.
func widgets(name string, crds int) string {
	var text string
	for i := range crds {
		text += "---\n" + fmt.Sprintf(widgetYAML, name, i)
	}
	return text
}

const crdYAML = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widget%[2]ds.%[1]s
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget%[2]d, plural: widget%[2]ds}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
           spec:
%[3]s`

const widgetYAML = `apiVersion: %[1]s.example.com/v1
kind: Widget%[2]d
metadata: {name: first, namespace: %[1]s}
spec:
  field0:
    field1: {field2: a value, field3: another}
`

func objectSchema(depth int) string {
	const description = "description: What this field is for, which values it takes and what happens without it, at the length that generated schemas have.\n"
	if depth == 0 {
		return description + "type: string\n"
	}
	schema := description + "type: object\nproperties:\n"
	for i := range 8 {
		schema += fmt.Sprintf("  field%d:\n%s", i, indent(objectSchema(depth-1), 4))
	}
	return schema
}

func indent(text string, spaces int) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString(strings.Repeat(" ", spaces) + line)
	}
	return indented.String()
}

// supportingHook returns a Helm hook of a kind that needs no content.
func supportingHook(kind, name, events string, weight int) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\n%s", kind, hookMetadata(name, events, weight))
}

func jobHook(name, events string, weight int) string {
	return "apiVersion: batch/v1\nkind: Job\n" + hookMetadata(name, events, weight) + `spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.invalid/job:1}]
`
}

func hookMetadata(name, events string, weight int) string {
	return fmt.Sprintf("metadata:\n  name: %s\n  annotations: {helm.sh/hook: %q, helm.sh/hook-weight: \"%d\"}\n", name, events, weight)
}
