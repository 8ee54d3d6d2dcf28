package object

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"math"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Digests are saved in records and on objects. Changing how one is computed
// would make every release look changed and run its hooks again.

// Digest sums up the content of a [Plain] object.
func Digest(obj *unstructured.Unstructured) string {
	d := newDigester()
	d.value(obj.Object)
	return d.finish()
}

// Revision sums up a set of digests, whatever their order.
func Revision(digests []string) string {
	sorted := slices.Clone(digests)
	slices.Sort(sorted)
	return Sum(32, sorted...)
}

// Sum returns length hexadecimal digits, at most 64, that sum up parts.
func Sum(length int, parts ...string) string {
	d := newDigester()
	for _, part := range parts {
		d.text(part)
	}
	return d.finish()[:length]
}

// GeneratedName completes a generateName prefix with a suffix that seed decides.
func GeneratedName(prefix string, seed ...string) string {
	// A Job's name becomes a label value.
	const longestName, suffixLength = 63, 8
	return prefix[:min(len(prefix), longestName-suffixLength)] + Sum(suffixLength, seed...)
}

// digester hashes as it encodes. Every sync digests every manifest, and a CRD's
// encoding would be a megabyte of garbage.
type digester struct {
	state hash.Hash
	// pending is encoded and not yet hashed.
	pending []byte
	// keys is a stack of the sorted keys of each map being encoded.
	keys []string
}

var digesters = sync.Pool{New: func() any { return &digester{state: sha256.New()} }}

func newDigester() *digester { return digesters.Get().(*digester) }

// finish ends the use of d.
func (d *digester) finish() string {
	defer digesters.Put(d)
	defer d.state.Reset()
	d.flush()
	return hex.EncodeToString(d.state.Sum(d.pending))
}

func (d *digester) flush() {
	d.state.Write(d.pending)
	d.pending = d.pending[:0]
}

func (d *digester) tag(tag byte) { d.pending = append(d.pending, tag) }

func (d *digester) text(text string) {
	const flushAt = 4 << 10
	if d.pending = append(binary.AppendUvarint(d.pending, uint64(len(text))), text...); len(d.pending) >= flushAt {
		d.flush()
	}
}

func (d *digester) value(value any) {
	switch value := value.(type) {
	case string:
		d.tag('s')
		d.text(value)
	case bool:
		if value {
			d.tag('t')
		} else {
			d.tag('f')
		}
	case int64:
		d.pending = binary.AppendVarint(append(d.pending, 'i'), value)
	case float64:
		if whole := int64(value); float64(whole) == value {
			d.value(whole)
		} else {
			d.pending = binary.BigEndian.AppendUint64(append(d.pending, 'd'), math.Float64bits(value))
		}
	case []any:
		d.tag('[')
		for _, item := range value {
			d.value(item)
		}
		d.tag(']')
	case map[string]any:
		d.fields(value)
	default:
		d.tag('n')
	}
}

func (d *digester) fields(fields map[string]any) {
	start := len(d.keys)
	for key := range fields {
		d.keys = append(d.keys, key)
	}
	keys := d.keys[start:]
	slices.Sort(keys)
	d.tag('{')
	for _, key := range keys {
		d.tag('k')
		d.text(key)
		d.value(fields[key])
	}
	d.tag('}')
	d.keys = d.keys[:start]
}
