package normalize

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/keelson-sdk/keelson/internal/schema"
)

// eachItem lets a type describe a list of its values too.
func eachItem(convert func(any) any) func(any) (any, bool) {
	return func(value any) (any, bool) {
		list, isList := value.([]any)
		if !isList {
			return convert(value), true
		}
		items := make([]any, len(list))
		for i, item := range list {
			items[i] = convert(item)
		}
		return items, true
	}
}

// canonicalQuantity depends on the amount alone, whichever unit it came in.
func canonicalQuantity(value any) any {
	text, isText := value.(string)
	if !isText {
		text = fingerprint(value)
	}
	// Parsing 1e999999999 would take minutes.
	if at := strings.LastIndexAny(text, "eE"); len(text) > 64 || at >= 0 && len(strings.TrimLeft(text[at+1:], "+-")) > 2 {
		return value
	}
	quantity, err := resource.ParseQuantity(strings.TrimSpace(text))
	if err != nil {
		return value
	}
	whole, isWhole := int64(0), false
	if quantity.CmpInt64(1<<62) < 0 && quantity.CmpInt64(-1<<62) > 0 {
		whole = quantity.Value()
		isWhole = quantity.CmpInt64(whole) == 0
	}
	decimal := resource.NewDecimalQuantity(*quantity.AsDec(), resource.DecimalSI).String()
	if binary := resource.NewQuantity(whole, resource.BinarySI).String(); isWhole && len(binary) < len(decimal) {
		return binary
	}
	if again, err := resource.ParseQuantity(decimal); err != nil || again.Cmp(quantity) != 0 { // beyond the largest suffix
		return value
	}
	return decimal
}

func canonicalDuration(value any) any {
	text, _ := value.(string)
	duration, err := time.ParseDuration(text)
	if err != nil {
		return value
	}
	return duration.String()
}

func sortItems(value any) (any, bool) {
	list, isList := value.([]any)
	if !isList {
		return value, true
	}
	type keyed struct {
		key  string
		item any
	}
	sorted := make([]keyed, len(list))
	for i, item := range list {
		// The name comes first, so that an edit to an item does not move it.
		sorted[i] = keyed{fingerprint(keyValue(item, "name")) + fingerprint(item), item}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	items := make([]any, len(list))
	for i := range sorted {
		items[i] = sorted[i].item
	}
	return items, true
}

// omitEmpty keeps empty list items, since their position means something.
func omitEmpty(value any) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for name, child := range value {
			if child, present := omitEmpty(child); present {
				fields[name] = child
			}
		}
		return fields, len(fields) > 0
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i], _ = omitEmpty(item)
		}
		return items, len(items) > 0
	}
	return value, value != nil && value != ""
}

// coreType returns the conversion for a type of the core API, or nil.
func coreType(fieldType FieldType) func(any) any {
	name, isCore := strings.CutPrefix(string(fieldType), "core/v1/")
	if !isCore {
		return nil
	}
	known := schema.Named("core/v1." + name)
	if name == "ResourceList" { // a map, and so not among the named structs
		known = schema.Named("core/v1.ResourceRequirements").Child("limits")
	}
	if known == nil {
		return nil
	}
	return func(value any) any {
		if value == nil {
			return nil
		}
		return known.Stored(value)
	}
}
