package schema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/keelson-sdk/keelson/internal/tree"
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
		if value == nil {
			continue
		}
		if len(buffer) > start {
			buffer = append(buffer, ',')
		}
		buffer = AppendJSON(append(appendString(buffer, key), ':'), value)
	}
	return append(buffer, '}')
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

// JoinField extends a readable path by a field's name, which it quotes if that
// would be ambiguous.
func JoinField(path, name string) string {
	switch {
	case name == "" || strings.ContainsAny(name, ".[]\" "):
		return path + "[" + strconv.Quote(name) + "]"
	case path == "":
		return name
	}
	return path + "." + name
}

// location is a place in an object. It is spelled out only if needed.
type location struct {
	parent *location
	name   string
	// list is set for an item.
	list  *Type
	item  any
	index int
}

func (l *location) spell() (pointer, field string) {
	if l == nil {
		return "", ""
	}
	pointer, field = l.parent.spell()
	if l.list == nil {
		return pointer + "/" + tree.Escape(l.name), JoinField(field, l.name)
	}
	index := strconv.Itoa(l.index)
	label := index
	if _, isMap := l.item.(map[string]any); isMap && len(l.list.Keys) > 0 {
		label = l.list.ItemLabel(l.item)
	}
	return pointer + "/" + index, field + "[" + label + "]"
}
