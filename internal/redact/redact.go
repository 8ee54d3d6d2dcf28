// Package redact removes Secret values from text that Keelson passes on, such
// as the API server's errors and a hook's logs.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Mask stands in for a value.
const Mask = "***"

// A value shorter than this is masked only as a whole word: masking every "1"
// would leave no message.
const shortValue = 6

// IsSecret reports whether obj is a Secret, by its own apiVersion and kind.
func IsSecret(obj *unstructured.Unstructured) bool {
	return obj != nil && object.String(obj.Object, "kind") == "Secret" && object.Group(object.String(obj.Object, "apiVersion")) == ""
}

// Values are the forms in which some Secrets' values could be quoted, longest
// first. The zero value masks nothing.
type Values []string

// From collects the values of those objects that are Secrets, malformed ones
// included. Nil objects are passed over.
func From(objects ...*unstructured.Unstructured) Values {
	forms := map[string]struct{}{}
	for _, obj := range objects {
		if IsSecret(obj) {
			for _, field := range []string{"data", "stringData"} {
				entries, isMap := object.Field(obj.Object, field).(map[string]any)
				if !isMap {
					collect(forms, obj.Object[field])
				}
				for key, value := range entries {
					if collect(forms, value); !isValidKey(key) {
						addForms(forms, key)
					}
				}
			}
		}
	}
	delete(forms, "")
	return slices.SortedFunc(maps.Keys(forms), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b))
	})
}

func collect(forms map[string]struct{}, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		// YAML reads an unquoted value in braces as a map, so its keys may be secret too.
		for key, child := range value {
			addForms(forms, key)
			collect(forms, child)
		}
	case []any:
		for _, child := range value {
			collect(forms, child)
		}
	case string:
		addForms(forms, value)
		forms[base64.StdEncoding.EncodeToString([]byte(value))] = struct{}{}
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			addForms(forms, string(decoded))
		}
	default:
		forms[fmt.Sprint(value)] = struct{}{}
		if encoded, err := json.Marshal(value); err == nil {
			forms[string(encoded)] = struct{}{}
		}
	}
}

func addForms(forms map[string]struct{}, value string) {
	forms[value] = struct{}{}
	forms[strings.TrimSpace(value)] = struct{}{}
	quoted := strconv.Quote(value)
	forms[quoted[1:len(quoted)-1]] = struct{}{}
	if encoded, err := json.Marshal(value); err == nil {
		forms[string(encoded[1:len(encoded)-1])] = struct{}{}
	}
	// The tail of a log may hold only some lines of a value.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortValue {
			forms[line] = struct{}{}
		}
	}
}

// Text returns text with every value masked.
func (v Values) Text(text string) string {
	for _, value := range v {
		if len(value) >= shortValue {
			text = strings.ReplaceAll(text, value, Mask)
		} else {
			text = maskWord(text, value)
		}
	}
	return text
}

func maskWord(text, word string) string {
	var out strings.Builder
	copied := 0
	for from := 0; ; {
		found := strings.Index(text[from:], word)
		if found < 0 {
			return out.String() + text[copied:]
		}
		start := from + found
		from = start + len(word)
		if !wordByteAt(text, start-1) && !wordByteAt(text, from) {
			out.WriteString(text[copied:start] + Mask)
			copied = from
		}
	}
}

func wordByteAt(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	lower := text[i] | 0x20
	return 'a' <= lower && lower <= 'z' || '0' <= text[i] && text[i] <= '9'
}

// Error returns err with every value masked. An API error keeps its type and
// status. The original is not wrapped, since it still holds the values.
func (v Values) Error(err error) error {
	if err == nil {
		return nil
	}
	masked := v.Text(err.Error())
	status, fromServer := apierr.Status(err)
	if !fromServer {
		if masked == err.Error() {
			return err
		}
		return errors.New(masked)
	}
	status = *status.DeepCopy()
	changed := masked != err.Error()
	status.Message = masked
	if status.Details != nil {
		for i, cause := range status.Details.Causes {
			status.Details.Causes[i].Message = v.Text(cause.Message)
			changed = changed || status.Details.Causes[i].Message != cause.Message
		}
	}
	if !changed {
		return err
	}
	return &apierrors.StatusError{ErrStatus: status}
}
