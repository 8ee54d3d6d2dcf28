package object

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Digests are saved in records and on objects. Changing how one is computed
// would make every release look changed and run its hooks again.

// Digest sums up the content of a [Plain] object.
func Digest(obj *unstructured.Unstructured) string {
	sum := sha256.Sum256(appendValue(make([]byte, 0, 1024), obj.Object))
	return hex.EncodeToString(sum[:])
}

// Revision sums up a set of digests, whatever their order.
func Revision(digests []string) string {
	return Sum(32, slices.Sorted(slices.Values(digests))...)
}

// Sum returns length hexadecimal digits, at most 64, that sum up parts.
func Sum(length int, parts ...string) string {
	var encoded []byte
	for _, part := range parts {
		encoded = appendString(encoded, part)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])[:length]
}

// GeneratedName completes a generateName prefix with a suffix that seed decides.
func GeneratedName(prefix string, seed ...string) string {
	// A Job's name becomes a label value.
	const longestName, suffixLength = 63, 8
	return prefix[:min(len(prefix), longestName-suffixLength)] + Sum(suffixLength, seed...)
}

func appendValue(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendString(append(out, 's'), value)
	case bool:
		if value {
			return append(out, 't')
		}
		return append(out, 'f')
	case int64:
		return binary.AppendVarint(append(out, 'i'), value)
	case float64:
		if whole := int64(value); float64(whole) == value {
			return appendValue(out, whole)
		}
		return binary.BigEndian.AppendUint64(append(out, 'd'), math.Float64bits(value))
	case []any:
		out = append(out, '[')
		for _, item := range value {
			out = appendValue(out, item)
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		keys := slices.AppendSeq(make([]string, 0, len(value)), maps.Keys(value))
		slices.Sort(keys)
		for _, key := range keys {
			out = appendValue(appendString(append(out, 'k'), key), value[key])
		}
		return append(out, '}')
	}
	return append(out, 'n')
}

func appendString(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}
