package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"path"
	"reflect"
	"slices"
	"strings"
)

// table collects the lines of builtin.txt. Package schema describes their form.
type table struct {
	sources
	lines map[string]string
}

// scalars are the types whose JSON form is not that of their Go definition.
var scalars = map[string]string{
	"string": "string", "bool": "bool", "int": "int", "int32": "int", "int64": "int", "float64": "number",
	"[]byte": "bytes", "Quantity": "quantity", "IntOrString": "intstr", "Time": "time", "MicroTime": "string",
	"ResourceList": "{}milli", "RawExtension": "raw", "JSON": "raw", "FieldsV1": "any",
	"JSONSchemaPropsOrArray": "subschema", "JSONSchemaPropsOrBool": "subschema", "JSONSchemaPropsOrStringArray": "subschema",
}

func (t *table) addKinds(pkg *source) {
	apiVersion := path.Join(strings.Trim(pkg.constants["GroupName"], `"`), path.Base(pkg.path))
	for name, decl := range pkg.types {
		if decl.markers["genclient"] == nil || decl.markers["genclient:noVerbs"] != nil || decl.markers["genclient:onlyVerbs"] != nil {
			continue
		}
		scope := "Namespaced"
		if decl.markers["genclient:nonNamespaced"] != nil {
			scope = "Cluster"
		}
		t.lines[apiVersion+" "+name] = strings.Join([]string{"kind", apiVersion, name, plural(name), scope, t.addStruct(decl)}, " ")
	}
}

func plural(kind string) string {
	name := strings.ToLower(kind)
	switch {
	case name == "endpoints":
		return name
	case strings.HasSuffix(name, "s"):
		return name + "es"
	case strings.HasSuffix(name, "y"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}

func (t *table) addStruct(decl declaration) string {
	name := shortName(decl.in.path) + "." + decl.name
	if _, seen := t.lines[name]; !seen {
		t.lines[name] = "" // Types may refer to themselves.
		word := "struct"
		if decl.markers.get("structType") == "atomic" || decl.markers.get("mapType") == "atomic" {
			word = "atomic"
		}
		line := strings.Join(append([]string{word, name}, t.fields(decl)...), " ")
		t.lines[name] = line
	}
	return name
}

func (t *table) fields(decl declaration) []string {
	var fields []string
	for _, field := range decl.expr.(*ast.StructType).Fields.List {
		if field.Tag == nil {
			continue
		}
		tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
		name, options, _ := strings.Cut(tag.Get("json"), ",")
		if name == "" {
			if embedded, ok := t.resolve(decl, field.Type); ok {
				fields = append(fields, t.fields(embedded)...)
			}
			continue
		}
		notes := markersOf(field.Doc)
		if notes["listType"] == nil && slices.Contains(strings.Split(tag.Get("patchStrategy"), ","), "merge") {
			notes["listType"] = []string{"set"}
			if key := tag.Get("patchMergeKey"); key != "" {
				notes["listType"], notes["listMapKey"] = []string{"map"}, []string{key}
			}
		}
		if !strings.Contains(options, "omitempty") {
			name += "!"
		}
		text := name + ":" + t.describe(decl, field.Type, notes)
		if value := notes.get("default"); value != "" {
			if constant, ok := strings.CutPrefix(value, "ref("); ok {
				value = decl.in.constants[strings.TrimSuffix(constant, ")")]
			}
			text += "=" + value
		}
		fields = append(fields, text)
	}
	return fields
}

func (t *table) describe(from declaration, expr ast.Expr, notes markers) string {
	name := types.ExprString(expr)
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		name = selector.Sel.Name
	}
	if scalar, ok := scalars[name]; ok {
		return scalar
	}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return "*" + t.describe(from, expr.X, notes)
	case *ast.ArrayType:
		keys := ""
		switch notes.get("listType") {
		case "set":
			keys = "+"
		case "map":
			keys = strings.Join(slices.Sorted(slices.Values(notes["listMapKey"])), ",")
		}
		return "[" + keys + "]" + t.describe(from, expr.Elt, nil)
	case *ast.MapType:
		return relation(notes.get("mapType"), "atomic") + "{}" + t.describe(from, expr.Value, nil)
	}
	decl, ok := t.resolve(from, expr)
	if !ok {
		t.err = errors.Join(t.err, fmt.Errorf("%s.%s: cannot resolve %s", from.in.path, from.name, name))
		return ""
	}
	if _, isStruct := decl.expr.(*ast.StructType); isStruct {
		return relation(notes.get("structType")+notes.get("mapType"), "atomic", "granular") + t.addStruct(decl)
	}
	return t.describe(decl, decl.expr, notes)
}

// relation spells a field's own choice between atomic and granular.
func relation(marker string, wanted ...string) string {
	if !slices.Contains(wanted, marker) {
		return ""
	}
	return map[string]string{"atomic": "!", "granular": "~"}[marker]
}
