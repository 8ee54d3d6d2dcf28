package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/keelson-sdk/keelson/apply/manifest"
)

func charts(t testing.TB) map[string][]byte {
	t.Helper()
	corpus := os.Getenv("KEELSON_CORPUS")
	if corpus == "" {
		t.Skip("KEELSON_CORPUS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(corpus, "charts", "*.yaml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no charts: %v", err)
	}
	all := map[string][]byte{}
	for _, path := range paths {
		if all[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// readAsKubectl uses the decoder that kubectl does.
func readAsKubectl(t testing.TB, data []byte) (objects []map[string]any) {
	t.Helper()
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096)
	for {
		var raw json.RawMessage
		var content map[string]any
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if utiljson.Unmarshal(raw, &content) == nil && content["kind"] != nil {
			objects = append(objects, content)
		}
	}
}

func TestRealChartsReadAsInKubectl(t *testing.T) {
	for name, data := range charts(t) {
		// kubectl's decoder is slow under the race detector.
		if len(data) > 1<<20 && os.Getenv("KEELSON_LONG") == "" {
			continue
		}
		set, err := manifest.Parse(data, manifest.Options{Name: name})
		if err != nil {
			t.Fatal(err)
		}
		want := readAsKubectl(t, data)
		if len(set.Objects) != len(want) {
			t.Fatalf("%s has %d objects, want %d", name, len(set.Objects), len(want))
		}
		for i, obj := range set.Objects {
			if !reflect.DeepEqual(obj.Object, want[i]) {
				t.Errorf("%s: %s %s differs", name, obj.GetKind(), obj.GetName())
			}
		}
		for _, warning := range set.Warnings {
			t.Log(warning)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	data := charts(b)["kube-prometheus-stack.yaml"]
	b.Run("keelson", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			if _, err := manifest.Parse(data, manifest.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("kubectl", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			readAsKubectl(b, data)
		}
	})
}
