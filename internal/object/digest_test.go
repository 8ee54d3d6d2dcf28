package object_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// large has every type of value, and is many times the digester's buffer.
func large() *unstructured.Unstructured {
	content := map[string]any{"long": strings.Repeat("é", 5000), "empty": map[string]any{}}
	for i := range 500 {
		content[fmt.Sprint("field", i)] = map[string]any{"b": []any{nil, true, false, int64(-i), 0.5, 2.0}, "a": map[string]any{"y": "", "x": "text"}}
	}
	return &unstructured.Unstructured{Object: content}
}

// Users' records hold digests, so these values can never change.
func TestDigestsAreStable(t *testing.T) {
	for range 2 {
		for want, got := range map[string]string{
			"740adaa9fe29775a5f4c0e29d663baed02feff39c48838637725a96c9be5b84c": object.Digest(large()),
			"44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a": object.Digest(&unstructured.Unstructured{}),
			"1aa2fbebc71e3b81":                 object.Sum(16, "a", strings.Repeat("b", 5000), ""),
			"8da824df97af47e63b395ff18ccbde97": object.Revision([]string{"2", "1"}),
		} {
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestDigestAllocatesNothingForEachField(t *testing.T) {
	obj := large()
	// The race detector drops some of what is pooled.
	if got := testing.AllocsPerRun(20, func() { object.Digest(obj) }); got > 30 {
		t.Errorf("%.0f allocations, want at most 30", got)
	}
}
