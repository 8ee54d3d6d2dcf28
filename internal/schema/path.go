package schema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// AppendItemKey appends the name that managedFields give an item of list t:
// k:{"name":"web"} in a keyed list, and v:"web" in a set.
func (t *Type) AppendItemKey(buffer []byte, item any) []byte {
	if len(t.Keys) == 0 {
		return AppendJSON(append(buffer, "v:"...), item)
	}
	fields, _ := item.(map[string]any)
	buffer = append(buffer, "k:{"...)
	start := len(buffer)
	for _, key := range t.Keys {
		value := t.KeyValue(fields, key)
		if _, stated := fields[key]; value == nil && !stated {
			continue
		}
		if len(buffer) > start {
			buffer = append(buffer, ',')
		}
		buffer = AppendJSON(append(appendString(buffer, key), ':'), value)
	}
	return append(buffer, '}')
}

// ItemKeys is [Type.AppendItemKey] for each item. The keys lie side by side in
// memory, where those of a long list stay in the processor's cache.
func (t *Type) ItemKeys(items []any) []string {
	const usualLength = 32
	buffer, ends := make([]byte, 0, usualLength*len(items)), make([]int, len(items)+1)
	for i, item := range items {
		buffer = t.AppendItemKey(buffer, item)
		ends[i+1] = len(buffer)
	}
	all, keys := string(buffer), make([]string, len(items))
	for i := range keys {
		keys[i] = all[ends[i]:ends[i+1]]
	}
	return keys
}

// AppendJSON appends plain content as JSON, without allocating for simple scalars.
func AppendJSON(buffer []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendString(buffer, value)
	case int64:
		return strconv.AppendInt(buffer, value, 10)
	}
	encoded, _ := json.Marshal(value) // Plain content always has a JSON form.
	return append(buffer, encoded...)
}

func appendString(buffer []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			encoded, _ := json.Marshal(text)
			return append(buffer, encoded...)
		}
	}
	return append(append(append(buffer, '"'), text...), '"')
}

// ItemLabel names an item of list t for a reader: "name=web" in a keyed list,
// the value in a set.
func (t *Type) ItemLabel(item any) string {
	if len(t.Keys) == 0 {
		return fmt.Sprint(item)
	}
	fields, _ := item.(map[string]any)
	var parts []string
	for _, key := range t.Keys {
		if value := t.KeyValue(fields, key); value != nil {
			parts = append(parts, fmt.Sprint(key, "=", value))
		}
	}
	return strings.Join(parts, ",")
}

// Step is one step of a path into an object.
type Step struct {
	// Name is that of a field.
	Name string
	// List is set for an item, with the Item itself and its Index.
	List  *Type
	Item  any
	Index int
}

// Token returns the step as a JSON pointer has it, but not escaped.
func (s Step) Token() string {
	if s.List == nil {
		return s.Name
	}
	return strconv.Itoa(s.Index)
}

// Extend returns a readable path with the step added: spec.containers[name=web].
func (s Step) Extend(path string) string {
	_, isMap := s.Item.(map[string]any)
	switch {
	case s.List != nil && isMap && len(s.List.Keys) > 0:
		return path + "[" + s.List.ItemLabel(s.Item) + "]"
	case s.List != nil:
		return path + "[" + s.Token() + "]"
	case s.Name == "" || strings.ContainsAny(s.Name, ".[]\" "):
		return path + "[" + strconv.Quote(s.Name) + "]"
	case path == "":
		return s.Name
	}
	return path + "." + s.Name
}
