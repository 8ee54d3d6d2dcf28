package health

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// definition is what a CRD says of the status of one version of its kind.
type definition struct {
	statusSubresource bool
	// defaultStatus is the status that the API server itself gives a new object.
	defaultStatus any
}

// WithCRDs returns a copy of c that knows the given CustomResourceDefinitions.
// It can then tell a kind that has no status yet from one that never has any,
// and a CRD's default status from a controller's report. Other objects are
// passed over, so a whole release can be given. The copy is cheap, and shares
// c's compiled rules.
func (c *Checker) WithCRDs(crds ...*unstructured.Unstructured) *Checker {
	next := &Checker{definitions: map[schema.GroupVersionKind]definition{}}
	if c != nil {
		next.rules = c.rules
		maps.Copy(next.definitions, c.definitions)
	}
	for _, crd := range crds {
		if crd == nil || !object.KeyOf(crd).IsCRD() {
			continue
		}
		kind := object.DefinedKind(crd)
		for _, version := range object.Maps(crd.Object, "spec", "versions") {
			// A default that has no JSON form counts as none.
			statusSchema, _, _ := tree.Plain(object.Map(version, "schema", "openAPIV3Schema", "properties", "status"))
			next.definitions[kind.WithVersion(object.String(version, "name"))] = definition{
				statusSubresource: object.Map(version, "subresources", "status") != nil,
				defaultStatus:     defaulted(statusSchema, nil),
			}
		}
	}
	return next
}

// defaulted returns a copy of value with the defaults of its schema filled in.
// As on the server, a field's default applies only where its parent exists.
func defaulted(fieldSchema content, value any) any {
	if value == nil {
		value = fieldSchema["default"]
	}
	switch value := value.(type) {
	case content:
		properties := object.Map(fieldSchema, "properties")
		filled := make(content, len(value))
		for _, names := range []content{value, properties} {
			for name := range names {
				if _, done := filled[name]; done {
					continue
				}
				if field := defaulted(object.Map(properties, name), value[name]); field != nil {
					filled[name] = field
				}
			}
		}
		return filled
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			filled[i] = defaulted(object.Map(fieldSchema, "items"), item)
		}
		return filled
	}
	return value
}

// awaitsFirstReport says whether no controller has written obj's status.
func (d definition) awaitsFirstReport(obj content) bool {
	return unreported(object.Map(obj, "status")) || tree.Equal(obj["status"], d.defaultStatus)
}
