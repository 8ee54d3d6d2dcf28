package normalize_test

import (
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/internal/jsonpointer"
)

// The manager that applied a chart owns every value in it, so a rule for that manager must cover them all.
func TestAManagerCoversAllThatItApplied(t *testing.T) {
	corpus := os.Getenv("KEELSON_CORPUS")
	if corpus == "" {
		t.Skip("KEELSON_CORPUS is not set")
	}
	rules := parse(t, `- {group: "*", kind: "*", managedFieldsManagers: [kubectl]}`)
	checked := 0
	for _, path := range must(filepath.Glob(filepath.Join(corpus, "charts", "*.yaml"))) {
		stored := must(os.Open(filepath.Join(corpus, "live", strings.TrimSuffix(filepath.Base(path), ".yaml")+".json.gz")))
		t.Cleanup(func() { _ = stored.Close() })
		name := func(obj *unstructured.Unstructured) string { return obj.GetKind() + " " + obj.GetName() }
		live := map[string][]*unstructured.Unstructured{}
		for _, obj := range must(manifest.Read(t.Context(), must(gzip.NewReader(stored)), manifest.Options{})).Objects {
			live[name(obj)] = append(live[name(obj)], obj)
		}
		for _, desired := range must(manifest.Load(t.Context(), []string{path}, manifest.Options{})).Objects {
			if len(live[name(desired)]) != 1 {
				continue
			}
			covered := map[string]bool{"/apiVersion": true, "/kind": true, "/metadata/name": true, "/metadata/namespace": true, "/status": true}
			for _, pointer := range strings.Fields(visited(t, rules, desired, live[name(desired)][0])) {
				covered[pointer] = true
			}
			for _, pointer := range uncovered(desired.Object, "", covered) {
				t.Errorf("%s: %s is not covered", name(desired), pointer)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("no object was checked")
	}
}

func uncovered(value any, pointer string, covered map[string]bool) (pointers []string) {
	if covered[pointer] {
		return nil
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, child := range value {
			pointers = append(pointers, uncovered(child, jsonpointer.Key(pointer, key), covered)...)
		}
	case []any:
		for i, item := range value {
			pointers = append(pointers, uncovered(item, jsonpointer.Item(pointer, i), covered)...)
		}
	default:
		return []string{pointer}
	}
	return pointers
}
