package merge

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// toSet converts fields for the merge library. It passes over malformed keys.
func toSet(t *schema.Type, fields Fields) *fieldpath.Set {
	set := fieldpath.NewSet()
	addToSet(set, t, fields)
	return set
}

func addToSet(set *fieldpath.Set, t *schema.Type, fields Fields) {
	// The library inserts into sorted slices, which is cheapest in order.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		element, err := fieldpath.DeserializePathElement(name)
		if err != nil {
			continue
		}
		below, belowType := object.Map(fields, name), t.Item()
		if element.FieldName != nil {
			belowType = t.Child(*element.FieldName)
		}
		if element.Key != nil && t != nil {
			addOmittedKeys(element.Key, t.Keys)
		}
		_, self := below[Self]
		if self || len(below) == 0 {
			set.Members.Insert(element)
		}
		if len(below) > 1 || len(below) == 1 && !self {
			addToSet(set.Children.Descend(element), belowType, below)
		}
	}
}

func addOmittedKeys(key *value.FieldList, names []string) {
	for _, name := range names {
		if !slices.ContainsFunc(*key, func(field value.Field) bool { return field.Name == name }) {
			*key = append(*key, value.Field{Name: name, Value: value.NewValueInterface(schema.OmittedKey)})
			key.Sort()
		}
	}
}

func fromSet(set *fieldpath.Set) Fields {
	fields := Fields{}
	set.Members.Iterate(func(element fieldpath.PathElement) { fields[elementName(element)] = Fields{} })
	set.Children.Iterate(func(element fieldpath.PathElement) {
		child, _ := set.Children.Get(element)
		if below := fromSet(child); len(below) > 0 {
			if set.Members.Has(element) {
				below[Self] = Fields{}
			}
			fields[elementName(element)] = below
		}
	})
	return fields
}

func elementName(element fieldpath.PathElement) string {
	switch {
	case element.FieldName != nil:
		return "f:" + *element.FieldName
	case element.Value != nil:
		return string(schema.AppendJSON([]byte("v:"), (*element.Value).Unstructured()))
	case element.Key != nil:
		key := map[string]any{}
		for _, field := range *element.Key {
			if content := field.Value.Unstructured(); content != schema.OmittedKey {
				key[field.Name] = content
			}
		}
		return string(schema.AppendJSON([]byte("k:"), key))
	}
	return string(schema.AppendJSON([]byte("i:"), element.Index))
}
