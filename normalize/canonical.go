package normalize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
)

// Canonical puts the [KnownTypeField]s of obj in one standard form, for comparing
// and not for applying. It removes no ignored field. A value that is not of its
// stated type is left as it is, and so compared as plain data.
//
// The result shares memory with obj, and is obj itself if no rule gives a type in it.
func (r *Rules) Canonical(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return r.canonical(obj, forDiffs)
}

func (r *Rules) canonical(obj *unstructured.Unstructured, use purpose) (*unstructured.Unstructured, error) {
	typed := r.typedFields(obj, use)
	if len(typed) == 0 {
		return obj, nil
	}
	obj, err := plain(obj)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: canonicalize(obj.Object, typed)}, nil
}

func (r *Rules) typedFields(obj *unstructured.Unstructured, use purpose) []typedField {
	if obj == nil {
		return nil
	}
	// An error in the annotation is left for VisitIgnored to report. Only it has the other
	// side, which may be the change that corrects the annotation.
	rules, _ := r.applying(make([]*compiledRule, 0, 16), obj, nil, use)
	var typed []typedField
	for _, rule := range rules {
		for _, field := range rule.typed {
			if field.convert != nil {
				typed = append(typed, field)
			}
		}
	}
	return typed
}

type typedField struct {
	KnownTypeField
	tokens []string
	// throughLists is set for a dotted path, which does not mention the lists on its way.
	throughLists bool
	// convert returns the canonical form, and false for an absent field. It is nil for an unknown type.
	convert func(value any) (any, bool)
}

func compileTypedField(field KnownTypeField) typedField {
	typed := typedField{KnownTypeField: field}
	if strings.HasPrefix(field.Field, "/") {
		typed.tokens = jsonpointer.Split(field.Field)
	} else {
		dotted := strings.NewReplacer("[]", "", "[*]", "").Replace(strings.TrimPrefix(field.Field, "."))
		typed.tokens, typed.throughLists = strings.Split(dotted, "."), true
	}
	switch field.Type {
	case TypeQuantity:
		typed.convert = eachItem(canonicalQuantity)
	case TypeDuration:
		typed.convert = eachItem(canonicalDuration)
	case TypeUnorderedList:
		typed.convert = sortItems
	case TypeOmitEmpty:
		typed.convert = omitEmpty
	default:
		if convert := coreType(field.Type); convert != nil {
			typed.convert = eachItem(convert)
		}
	}
	return typed
}

// canonicalize sorts lists last and from the inside out, since the order of items depends on their form.
func canonicalize(content map[string]any, typed []typedField) map[string]any {
	rank := func(field typedField) int {
		return slices.Index([]FieldType{TypeOmitEmpty, TypeUnorderedList}, field.Type)
	}
	slices.SortStableFunc(typed, func(a, b typedField) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(b.tokens), len(a.tokens)))
	})
	for _, field := range typed {
		converted, _ := field.apply(content, field.tokens)
		content = converted.(map[string]any)
	}
	return content
}

// apply copies the maps and lists on the way to the field.
func (f *typedField) apply(value any, tokens []string) (result any, present bool) {
	if len(tokens) == 0 {
		return f.convert(value)
	}
	switch parent := value.(type) {
	case map[string]any:
		fields := maps.Clone(parent)
		for name, child := range parent {
			if name == tokens[0] || tokens[0] == wildcard {
				if fields[name], present = f.apply(child, tokens[1:]); !present {
					delete(fields, name)
				}
			}
		}
		return fields, len(fields) > 0 || f.Type != TypeOmitEmpty
	case []any:
		items := slices.Clone(parent)
		index, isIndex := jsonpointer.Index(tokens[0], len(parent))
		for i, item := range parent {
			if tokens[0] == wildcard || isIndex && i == index {
				items[i], _ = f.apply(item, tokens[1:])
			} else if f.throughLists && !isIndex {
				items[i], _ = f.apply(item, tokens)
			}
		}
		return items, true
	}
	return value, true
}
