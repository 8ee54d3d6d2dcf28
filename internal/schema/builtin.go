package schema

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

//go:generate go run ./gen

// builtinTable has these lines:
//
//	kind APIVERSION KIND PLURAL SCOPE STRUCT
//	struct NAME FIELD...
//	atomic NAME FIELD...
//
// A field is name:type or name:type=default, with "!" after a name that is
// written even when zero. A type is a scalar or a struct's name, after any of
// "*" (pointer), "[]" (atomic list), "[+]" (set), "[key,key]" (keyed list),
// "{}" (map), "!" (atomic here) and "~" (granular here).
//
//go:embed builtin.txt
var builtinTable string

type catalog struct {
	kinds   map[kschema.GroupVersionKind]*Kind
	ordered []*Kind
	types   map[string]*Type
	// variants fill in the types that are altered copies of others. They run last, when
	// the originals are complete.
	variants []func()
}

var builtins = sync.OnceValue(parseBuiltins)

// Builtin returns a stable built-in kind, or nil.
func Builtin(gvk kschema.GroupVersionKind) *Kind { return builtins().kinds[gvk] }

// Builtins returns every stable built-in kind, in a fixed order.
func Builtins() []*Kind { return slices.Clone(builtins().ordered) }

// Named returns a built-in struct by a name such as "core/v1.PodSpec", or nil.
func Named(name string) *Type { return builtins().types[name] }

func objectMeta() *Type { return Named("meta/v1.ObjectMeta") }

func parseBuiltins() *catalog {
	c := &catalog{kinds: map[kschema.GroupVersionKind]*Kind{}, types: map[string]*Type{}}
	for name, shape := range map[string]Shape{
		"string": String, "int": Integer, "number": Number, "bool": Boolean, "bytes": Bytes, "time": Time,
		"intstr": IntOrString, "quantity": Quantity, "milli": MilliQuantity, "any": Any, "raw": Any,
	} {
		c.types[name] = &Type{Shape: shape, Native: true, Atomic: name == "raw"}
	}
	c.types["subschema"] = c.variant(c.named("apiextensions/v1.JSONSchemaProps"), func(t *Type) { t.loose = true })

	for line := range strings.Lines(builtinTable) {
		switch words := strings.Fields(line); words[0] {
		case "kind":
			kind := &Kind{
				GroupVersionKind: kschema.FromAPIVersionAndKind(words[1], words[2]),
				Plural:           words[3], Namespaced: words[4] == "Namespaced", Type: c.named(words[5]),
			}
			c.kinds[kind.GroupVersionKind] = kind
			c.ordered = append(c.ordered, kind)
		case "struct", "atomic":
			c.parseStruct(c.named(words[1]), words[0] == "atomic", words[2:])
		}
	}
	for name, defaults := range staticDefaults() {
		for field, value := range defaults {
			c.types[name].Fields[field].Default = value
		}
	}
	for name, complete := range dependentDefaults() {
		c.types[name].complete = complete
	}
	for _, t := range c.types {
		for _, field := range t.Fields {
			// A variant has the shape Any until it is finished below, and may turn out to be a struct.
			if field.Default != nil || !field.pointer && (field.required || field.Type.isStruct() || field.Type.Shape == Any) {
				t.filled = append(t.filled, field)
			}
		}
	}
	for _, finish := range c.variants {
		finish()
	}
	for _, kind := range c.ordered {
		kind.HasStatus = kind.Type.Fields["status"] != nil
	}
	return c
}

func (c *catalog) named(name string) *Type {
	if c.types[name] == nil {
		c.types[name] = &Type{Shape: Object, Native: true}
	}
	return c.types[name]
}

func (c *catalog) variant(of *Type, adjust func(*Type)) *Type {
	variant := &Type{}
	c.variants = append(c.variants, func() {
		*variant = *of
		adjust(variant)
	})
	return variant
}

func (c *catalog) parseStruct(t *Type, atomic bool, words []string) {
	t.Atomic, t.Fields = atomic, make(map[string]*Field, len(words))
	fields := make([]Field, len(words))
	for i, word := range words {
		field := &fields[i]
		name, rest, _ := strings.Cut(word, ":")
		text, literal, _ := strings.Cut(rest, "=")
		field.Name, field.required = strings.CutSuffix(name, "!")
		text, field.pointer = strings.CutPrefix(text, "*")
		field.Type, field.Default = c.parseType(text), parseLiteral(literal)
		t.Fields[field.Name] = field
	}
}

func (c *catalog) parseType(text string) *Type {
	switch text[0] {
	case '!', '~':
		return c.variant(c.parseType(text[1:]), func(t *Type) { t.Atomic = text[0] == '!' })
	case '{':
		return &Type{Shape: Object, Native: true, Elem: c.parseType(text[2:])}
	case '[':
		keys, item, _ := strings.Cut(text[1:], "]")
		list := &Type{Shape: List, Native: true, Atomic: keys == "", Elem: c.parseType(item)}
		if keys != "" && keys != "+" {
			list.Keys = strings.Split(keys, ",")
		}
		return list
	}
	return c.named(text)
}

// parseLiteral reads a default, which the table has as JSON.
func parseLiteral(literal string) any {
	if literal == "" {
		return nil
	}
	var value any
	_ = kjson.Unmarshal([]byte(literal), &value) // The table is generated.
	return value
}
