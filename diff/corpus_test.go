package diff_test

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/tree"
)

const fourRules = `
- {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}
- {group: "*", kind: "*", managedFieldsManagers: [kube-controller-manager]}
- {group: admissionregistration.k8s.io, kind: "*", jqPathExpressions: [".webhooks[]?.clientConfig.caBundle"]}
- {group: apps, kind: "*", jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "istio-proxy")']}
`

// corpus pairs the objects of real charts with what a server stored for them.
func corpus(t testing.TB) []diff.Pair {
	t.Helper()
	root := os.Getenv("KEELSON_CORPUS")
	if root == "" {
		t.Skip("KEELSON_CORPUS is not set")
	}
	charts, err := filepath.Glob(filepath.Join(root, "charts", "*.yaml"))
	if err != nil || len(charts) == 0 {
		t.Fatal("no charts", err)
	}
	var pairs []diff.Pair
	for _, chart := range charts {
		set, err := manifest.Load(t.Context(), []string{chart}, manifest.Options{})
		if err != nil {
			t.Fatal(err)
		}
		live := readList(t, filepath.Join(root, "live", strings.TrimSuffix(filepath.Base(chart), ".yaml")+".json.gz"))
		for _, pair := range diff.Match(set.Objects, live) {
			if pair.Desired == nil {
				t.Fatalf("no manifest for %s %s", pair.Live.GetKind(), pair.Live.GetName())
			}
			if pair.Live != nil {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

func readList(t testing.TB, name string) []*object {
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var list unstructured.UnstructuredList
	data, err := io.ReadAll(reader)
	if err := errors.Join(err, file.Close(), list.UnmarshalJSON(data)); err != nil {
		t.Fatal(err)
	}
	objects := make([]*object, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects
}

func TestRealChartsAreInSync(t *testing.T) {
	pairs := corpus(t)
	results, err := diff.New(diff.Options{FieldManager: "kubectl", Strategy: diff.StrategyLocal}).DiffPairs(t.Context(), pairs)
	if err != nil {
		t.Fatal(err)
	}
	unsettled := 0
	for _, result := range results {
		wantChanges(t, result)
		if result.Step != diff.StepWalk {
			unsettled++
			t.Logf("%s needed the %s: %+v", result.Ref, result.Step, result.Ownership)
		}
	}
	if unsettled*50 > len(results) {
		t.Errorf("the walk left %d of %d objects, more than 2%%", unsettled, len(results))
	}

	differ := diff.New(diff.Options{FieldManager: "kubectl", Strategy: diff.StrategyLocal, Ignore: rules(t, fourRules)})
	each := testing.AllocsPerRun(2, func() { _, _ = differ.DiffPairs(t.Context(), pairs) }) / float64(len(pairs))
	t.Logf("%d objects, %.1f allocations each", len(pairs), each)
	if each > 50 {
		t.Errorf("%.0f allocations an object, want at most 50", each)
	}

	// One by one, with no CRD at hand, few enough still need the server.
	server := failing(errors.New("asked"))
	differ = diff.New(diff.Options{FieldManager: "kubectl", DryRunner: server})
	for _, pair := range pairs {
		if _, err := differ.Diff(t.Context(), pair.Desired, pair.Live); err != nil {
			t.Log(err)
		}
	}
	if int(server.calls.Load())*50 > len(pairs) {
		t.Errorf("%d dry runs for %d objects, more than 2%%", server.calls.Load(), len(pairs))
	}
}

func BenchmarkRealCharts(b *testing.B) {
	pairs, copies := corpus(b), corpus(b)
	b.Run("plain comparison", func(b *testing.B) {
		for b.Loop() {
			for i, pair := range pairs {
				tree.Equal(pair.Live.Object, copies[i].Live.Object)
			}
		}
	})
	differ := diff.New(diff.Options{FieldManager: "kubectl", Strategy: diff.StrategyLocal, Ignore: rules(b, fourRules), Concurrency: 1})
	b.Run("set", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := differ.DiffPairs(b.Context(), pairs); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("one by one", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			for _, pair := range pairs {
				mustDiff(b, differ, pair.Desired, pair.Live)
			}
		}
	})
}
