package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// IsCRD reports whether content is a CustomResourceDefinition.
func IsCRD(content map[string]any) bool {
	return object.String(content, "kind") == "CustomResourceDefinition" && object.Group(object.String(content, "apiVersion")) == "apiextensions.k8s.io"
}

// FromCRD returns the served versions of a CRD, in its order. What is malformed
// in a schema is taken as unknown.
func FromCRD(crd map[string]any) []*Kind {
	var kinds []*Kind
	defined := object.DefinedKind(&unstructured.Unstructured{Object: crd})
	for _, version := range object.Maps(crd, "spec", "versions") {
		if version["served"] == false {
			continue
		}
		kinds = append(kinds, &Kind{
			GroupVersionKind:  defined.WithVersion(object.String(version, "name")),
			Plural:            object.String(crd, "spec", "names", "plural"),
			Namespaced:        object.String(crd, "spec", "scope") != "Cluster",
			SameInAllVersions: object.String(crd, "spec", "conversion", "strategy") != "Webhook",
			HasStatus:         object.Map(version, "subresources", "status") != nil,
			Type:              (&converter{}).root(object.Map(version, "schema", "openAPIV3Schema")),
		})
	}
	return kinds
}

// FromOpenAPI returns the kinds of gv in the server's OpenAPI v3 document for it.
func FromOpenAPI(document []byte, gv kschema.GroupVersion) (kinds []*Kind, err error) {
	components, roots, err := readOpenAPI(document, gv)
	c := &converter{components: components, done: map[string]*Type{}}
	for name, node := range roots {
		kind := &Kind{GroupVersionKind: gv.WithKind(name), Type: c.root(node)}
		kind.HasStatus = kind.Type.Fields["status"] != nil
		kinds = append(kinds, kind)
	}
	return kinds, err
}

// CRDFromOpenAPI returns as much of a kind's CRD as the server's OpenAPI v3 document
// shows, or nil. It names no field for the scale subresource, which the kind may have.
func CRDFromOpenAPI(document []byte, gvk kschema.GroupVersionKind) map[string]any {
	_, roots, _ := readOpenAPI(document, gvk.GroupVersion())
	if roots[gvk.Kind] == nil {
		return nil
	}
	version := map[string]any{
		"name": gvk.Version, "schema": map[string]any{"openAPIV3Schema": roots[gvk.Kind]},
		"subresources": map[string]any{"scale": map[string]any{}},
	}
	return map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"spec": map[string]any{"group": gvk.Group, "names": map[string]any{"kind": gvk.Kind}, "versions": []any{version}},
	}
}

// readOpenAPI returns all of a document's schemas, and those of gv's kinds by kind.
func readOpenAPI(document []byte, gv kschema.GroupVersion) (components map[string]any, roots map[string]map[string]any, err error) {
	var parsed struct {
		Components struct {
			Schemas map[string]any `json:"schemas"`
		} `json:"components"`
	}
	if err := kjson.Unmarshal(document, &parsed); err != nil {
		return nil, nil, fmt.Errorf("read the OpenAPI document of %s: %w", gv, err)
	}
	components, roots = parsed.Components.Schemas, map[string]map[string]any{}
	for name := range components {
		node := object.Map(components, name)
		for _, gvk := range object.Maps(node, "x-kubernetes-group-version-kind") {
			if gvk["group"] == gv.Group && gvk["version"] == gv.Version {
				roots[object.String(gvk, "kind")] = node
			}
		}
	}
	return components, roots, nil
}

// converter turns OpenAPI schemas into types.
type converter struct {
	components map[string]any
	done       map[string]*Type
	// native is set while converting a schema that was reached by $ref. Only schemas
	// generated from Go types have references.
	native bool
}

func unknown() *Type { return &Type{} }

func (c *converter) root(node map[string]any) *Type {
	t := *c.convert(node, false)
	if t.Shape != Object || len(t.Fields) == 0 {
		t = Type{Shape: Object, Elem: unknown()}
	}
	t.addObjectFields()
	return &t
}

func (t *Type) addObjectFields() {
	fields := map[string]*Field{}
	maps.Copy(fields, t.Fields)
	fields["apiVersion"] = &Field{Name: "apiVersion", Type: &Type{Shape: String}}
	fields["kind"] = &Field{Name: "kind", Type: &Type{Shape: String}}
	fields["metadata"] = &Field{Name: "metadata", Type: objectMeta(), pointer: true}
	t.Fields = fields
}

// convert reads one schema. Below a node that preserves unknown fields, the
// server accepts them everywhere, although it does not store them.
func (c *converter) convert(node map[string]any, tolerant bool) *Type {
	if all := object.Maps(node, "allOf"); len(all) == 1 && all[0]["$ref"] != nil {
		referenced := c.convert(all[0], tolerant)
		// A field can be atomic or granular whatever its type is elsewhere.
		if own := object.String(node, "x-kubernetes-map-type"); own != "" && referenced.Atomic != (own == "atomic") {
			variant := *referenced
			variant.Atomic = own == "atomic"
			return &variant
		}
		return referenced
	}
	if ref := object.String(node, "$ref"); ref != "" {
		return c.resolve(strings.TrimPrefix(ref, "#/components/schemas/"))
	}
	t := &Type{}
	c.fill(t, node, tolerant)
	return t
}

func (c *converter) resolve(name string) *Type {
	// OpenAPI does not say how the server stores these few types, so they come from the
	// embedded table.
	if parts := strings.Split(name, "."); strings.HasPrefix(name, "io.k8s.") && len(parts) > 3 {
		group, version, kind := parts[len(parts)-3], parts[len(parts)-2], parts[len(parts)-1]
		if kind == "ObjectMeta" && group+version == "metav1" {
			return objectMeta()
		}
		if scalar := map[string]string{"Quantity": "quantity", "IntOrString": "intstr", "RawExtension": "raw"}[kind]; scalar != "" {
			return Named(scalar)
		}
	}
	if c.done == nil { // a CRD, which has no components to refer to
		return unknown()
	}
	if c.done[name] == nil {
		c.done[name] = &Type{}
		native := *c
		native.native = true
		native.fill(c.done[name], object.Map(c.components, name), false)
	}
	return c.done[name]
}

func (c *converter) fill(t *Type, node map[string]any, tolerant bool) {
	t.nullable, t.Native, t.Immutable = object.Bool(node, "nullable"), c.native, ForbidsChange(node, "")
	if !t.nullable {
		t.forNull = tree.Copy(node["default"])
	}
	preserves := object.Bool(node, "x-kubernetes-preserve-unknown-fields")
	tolerant = tolerant || preserves
	switch name := object.String(node, "type"); {
	case object.Bool(node, "x-kubernetes-int-or-string") || node["format"] == "int-or-string":
		t.Shape = IntOrString
	case name == "array":
		t.Shape, t.Elem = List, c.convert(object.Map(node, "items"), tolerant)
		keys, _ := node["x-kubernetes-list-map-keys"].([]any)
		for _, key := range keys {
			t.Keys = append(t.Keys, fmt.Sprint(key))
		}
		slices.Sort(t.Keys)
		// The merge library takes only scalars in a set.
		isSet := node["x-kubernetes-list-type"] == "set" && t.Elem.Shape != Object && t.Elem.Shape != List
		t.Atomic = len(t.Keys) == 0 && !isSet
	case name == "object" || node["properties"] != nil:
		t.Shape, t.Atomic = Object, node["x-kubernetes-map-type"] == "atomic"
		t.Exclusive = exclusiveFields(node)
		c.fillFields(t, object.Map(node, "properties"), tolerant)
		switch additional := node["additionalProperties"]; {
		case object.Map(node, "additionalProperties") != nil:
			t.Elem = c.convert(object.Map(node, "additionalProperties"), tolerant)
		case additional == true || preserves:
			t.Elem = unknown()
		case tolerant || len(t.Fields) == 0:
			t.Elem, t.prunes = unknown(), true
		}
		if object.Bool(node, "x-kubernetes-embedded-resource") {
			t.addObjectFields()
		}
	default:
		t.Shape = map[string]Shape{"string": String, "integer": Integer, "number": Number, "boolean": Boolean}[name]
	}
}

func (c *converter) fillFields(t *Type, properties map[string]any, tolerant bool) {
	t.Fields = make(map[string]*Field, len(properties))
	for name := range properties {
		property := object.Map(properties, name)
		field := &Field{Name: name, Type: c.convert(property, tolerant), Default: tree.Copy(property["default"]), pointer: true}
		t.Fields[name] = field
		if field.Default != nil {
			t.filled = append(t.filled, field)
		}
	}
}
