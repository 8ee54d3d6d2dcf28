package normalize

import (
	"encoding/base64"
	"maps"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/object"
)

// withBothSpellings returns a Secret that has each key in data, encoded, and in
// stringData, as text, so that an expression finds it before and after the
// server folds one into the other.
func withBothSpellings(secret map[string]any) map[string]any {
	data, text := map[string]any{}, map[string]any{}
	for key, value := range object.Map(secret, "data") {
		data[key], text[key] = value, value
		if encoded, ok := value.(string); ok {
			if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
				text[key] = string(decoded)
			}
		}
	}
	for key, value := range object.Map(secret, "stringData") {
		data[key], text[key] = value, value
		if decoded, ok := value.(string); ok {
			data[key] = base64.StdEncoding.EncodeToString([]byte(decoded))
		}
	}
	if len(data) == 0 {
		return secret
	}
	both := maps.Clone(secret)
	both["data"], both["stringData"] = data, text
	return both
}

// asSpeltIn turns pointers into the result of withBothSpellings into pointers into secret.
func asSpeltIn(secret map[string]any, pointers []string) (spelt []string) {
	for _, pointer := range pointers {
		tokens := jsonpointer.Split(pointer)
		if len(tokens) == 0 || tokens[0] != "data" && tokens[0] != "stringData" {
			spelt = append(spelt, pointer)
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			tokens[0] = field
			if _, found := jsonpointer.Get(secret, tokens...); found {
				spelt = append(spelt, jsonpointer.Join(tokens...))
			}
		}
	}
	return spelt
}
