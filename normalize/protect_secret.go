package normalize

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// secret does for a whole Secret what [protector.fields] does for another object. A key
// of stringData is judged as the key of data that it would overwrite.
func (p *protector) secret(root place) map[string]any {
	root.owners = withTextAsData(root.owners)
	desired, _ := root.desired.(map[string]any)
	texts := object.Map(desired, "stringData")
	// A key that has moved to stringData has not been dropped from data.
	live, _ := root.live.(map[string]any)
	rest, others := root, maps.Clone(object.Map(live, "data"))
	maps.DeleteFunc(others, func(key string, _ any) bool { return texts[key] != nil })
	rest.live = tree.With(live, others, "data")

	content := p.fields(rest, []string{"status", "stringData"})
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		at := storedKey(root, key)
		if at.covered.rule() == "" {
			continue
		}
		edits, held := p.edits, len(p.held)
		copied, _ := p.value(at)
		if p.edits == edits {
			continue
		}
		if len(p.held) > held {
			p.held[held].Path = root.field("stringData").field(key).pointer
		}
		// The live value need not be text, so a copy goes into data.
		content = tree.With(tree.With(content, nil, "stringData", key), copied, "data", key)
		if len(object.Map(content, "stringData")) == 0 {
			delete(content, "stringData")
		}
	}
	return content
}

// withTextAsData credits each key of data that has no owner to those who applied it
// as stringData. The server records their claim under a field that it does not store.
func withTextAsData(owners claims) claims {
	data := owners.field("data")
	for _, text := range owners.field("stringData") {
		keys := maps.Clone(text.fields)
		maps.DeleteFunc(keys, func(key string, _ any) bool { return len(data.field(strings.TrimPrefix(key, "f:"))) > 0 })
		if len(keys) > 0 {
			owners = append(owners, claim{text.manager, text.subresource, map[string]any{"f:data": keys}})
		}
	}
	return owners
}

// storedKey returns the place in data of a key that the manifest has in stringData.
func storedKey(root place, key string) place {
	text, stored := root.field("stringData").field(key), root.field("data").field(key)
	stored.covered.a, stored.kept.a, stored.editable.a = text.covered.a, text.kept.a, text.editable.a
	stored.desired = text.desired
	if plainText, ok := text.desired.(string); ok {
		stored.desired = base64.StdEncoding.EncodeToString([]byte(plainText))
	}
	return stored
}
