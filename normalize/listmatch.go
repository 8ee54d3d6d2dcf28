package normalize

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/internal/tree"
)

// itemIndex finds the items of a list by their key fields, or by their whole
// value if there are none.
type itemIndex struct {
	list      []any
	keyFields []string
	positions map[string]int
}

func indexItems(list []any, keyFields []string) *itemIndex {
	index := &itemIndex{list, keyFields, make(map[string]int, len(list))}
	for i, item := range slices.Backward(list) {
		index.positions[itemKey(item, keyFields)] = i
	}
	return index
}

func itemKey(item any, keyFields []string) string {
	if len(keyFields) == 0 {
		return fingerprint(item)
	}
	values := make([]any, len(keyFields))
	for i, name := range keyFields {
		values[i] = keyValue(item, name)
	}
	return fingerprint(values)
}

// keyValue returns a key field of an item. A port's protocol defaults to TCP; without
// that, a manifest's port would not match the live one.
func keyValue(item any, name string) any {
	fields, _ := tree.AsJSON(item).(map[string]any)
	if name == "protocol" && fields[name] == nil {
		return "TCP"
	}
	return tree.AsJSON(fields[name])
}

func (x *itemIndex) find(item any) (int, bool) {
	if at, found := x.positions[itemKey(item, x.keyFields)]; found || len(x.keyFields) < 2 {
		return at, found
	}
	// A manifest may omit a key field that has a default. The item is then matched by the
	// key fields that it does have.
	fields, _ := tree.AsJSON(item).(map[string]any)
	given := slices.DeleteFunc(slices.Clone(x.keyFields), func(name string) bool { return fields[name] == nil })
	if len(given) == 0 || len(given) == len(x.keyFields) {
		return 0, false
	}
	at, matches := 0, 0
	for i, candidate := range x.list {
		protocol := keyValue(candidate, "protocol")
		if fields["protocol"] == nil && (protocol == "UDP" || protocol == "SCTP") {
			continue
		}
		if !slices.ContainsFunc(given, func(name string) bool { return !tree.Equal(keyValue(candidate, name), keyValue(fields, name)) }) {
			at, matches = i, matches+1
		}
	}
	return at, matches == 1
}

const unpaired = -1

// pairItems gives, for each item of a, the position of the same item in b, for
// lists whose keys nothing records. It goes by a field that looks like a key,
// or else by what the rules leave of each item, and last by position.
func pairItems(a, b []any, coverA, coverB *cover) []int {
	keyFields := guessKey(a, b, coverA, coverB)
	if keyFields == nil {
		a, b = visibleItems(a, coverA), visibleItems(b, coverB)
	}
	waiting := map[string][]int{}
	for j, item := range b {
		key := itemKey(item, keyFields)
		waiting[key] = append(waiting[key], j)
	}
	pairs, taken := make([]int, len(a)), make([]bool, len(b))
	for i, item := range a {
		pairs[i] = unpaired
		if key := itemKey(item, keyFields); len(waiting[key]) > 0 {
			pairs[i], waiting[key] = waiting[key][0], waiting[key][1:]
			taken[pairs[i]] = true
		}
	}
	if keyFields != nil {
		return pairs
	}
	// Items that are ignored as a whole are paired with each other, in order, and never
	// with an item that counts.
	next := 0
	for i := range a {
		if pairs[i] != unpaired || !coverA.item(i).whole() {
			continue
		}
		for next < len(b) && (taken[next] || !coverB.item(next).whole()) {
			next++
		}
		if next < len(b) {
			pairs[i], taken[next] = next, true
		}
	}
	for i := range min(len(a), len(b)) {
		if pairs[i] == unpaired && !taken[i] && !coverA.item(i).whole() && !coverB.item(i).whole() {
			pairs[i] = i
		}
	}
	return pairs
}

// visibleItems strips the ignored fields from each item, unless that is all of it.
func visibleItems(list []any, covered *cover) []any {
	visible := slices.Clone(list)
	for i, item := range list {
		if rest, kept := covered.item(i).strip(item); kept {
			visible[i] = rest
		}
	}
	return visible
}

// guessKey returns a field that every item has, that is not ignored, and that tells the items of each list apart.
func guessKey(a, b []any, coverA, coverB *cover) []string {
	for _, name := range []string{"name", "id", "key", "mountPath", "containerPort", "port", "type", "host", "path", "ip", "uid"} {
		if isKey(name, a, coverA) && isKey(name, b, coverB) {
			return []string{name}
		}
	}
	return nil
}

func isKey(name string, list []any, covered *cover) bool {
	seen := map[string]bool{}
	for i, item := range list {
		value := keyValue(item, name)
		if value == nil || !covered.item(i).whole() && covered.item(i).field(name).whole() {
			return false
		}
		key := fingerprint(value)
		if seen[key] {
			return false
		}
		seen[key] = true
	}
	return true
}

// fingerprint is the same for equal values.
func fingerprint(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}
