package apply_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/normalize"
)

func TestRecordThatIsSomeRunsOld(t *testing.T) {
	for lost := 1; lost <= 3; lost++ {
		t.Run(fmt.Sprint(lost), func(t *testing.T) {
			w := newWorld(t)
			version := func(v int) apply.Release {
				return w.release(config("a", fmt.Sprint(v)), config("b", fmt.Sprint(min(v, 3))), job("migrate", fmt.Sprint("j:", v), helmHook("pre-upgrade")))
			}
			w.sync(version(1))
			backup := w.Object(coreRef("Secret", recordName)).Object["data"]
			for v := 2; v < 2+lost; v++ {
				w.sync(version(v))
			}
			w.set(coreRef("Secret", recordName), "restore", backup, "data")
			w.sync(version(9))
			w.wantList("hooks", w.started, "migrate")
			w.wantField(coreRef("ConfigMap", "a"), "9", "data", "value")
		})
	}
}

// recreate gives objects new UIDs and keeps their marks, as a restore from a backup does.
func (w *world) recreate(refs ...hooks.Ref) {
	for _, ref := range refs {
		backup := w.Object(ref)
		w.remove(ref)
		for _, name := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp"} {
			unstructured.RemoveNestedField(backup.Object, "metadata", name)
		}
		w.must(w.Put("restore", backup))
	}
}

func TestRestoredCluster(t *testing.T) {
	a, b, c, record := coreRef("ConfigMap", "a"), coreRef("ConfigMap", "b"), coreRef("ConfigMap", "c"), coreRef("Secret", recordName)
	for name, test := range map[string]struct {
		names     string
		recreated []hooks.Ref
		wantLeft  []string
	}{
		"everything":                    {"abc", []hooks.Ref{a, b, c, record}, nil},
		"everything but the record":     {"abc", []hooks.Ref{a, b, c}, nil},
		"a release of one object":       {"c", []hooks.Ref{c, record}, nil},
		"one object, by someone else":   {"abc", []hooks.Ref{c}, []string{"c"}},
		"the only one, by someone else": {"c", []hooks.Ref{c}, []string{"c"}},
		"one object and the record":     {"abc", []hooks.Ref{c, record}, []string{"c"}},
	} {
		for _, op := range []hooks.Operation{hooks.Upgrade, hooks.Delete} {
			t.Run(name+" then "+string(op), func(t *testing.T) {
				w := newWorld(t)
				var documents []string
				for _, name := range strings.Split(test.names, "") {
					documents = append(documents, config(name, "1"))
				}
				w.sync(w.release(documents...))
				w.recreate(test.recreated...)
				if op == hooks.Upgrade {
					w.sync(pruning(w.release(config("a", "1"))))
					if left := w.Object(c) != nil; left != (test.wantLeft != nil) {
						t.Errorf("the object is left by the prune: %t", left)
					}
				}
				w.delete(w.release())
				w.wantLeft(test.wantLeft...)
			})
		}
	}
}

var widgetRef = hooks.Ref{APIVersion: "example.com/v1", Kind: "Widget", Namespace: "shop", Name: "w"}

func sizedWidget(size int) string {
	return strings.Replace(widget("v1", "w"), "size: 1", fmt.Sprint("size: ", size), 1)
}

func TestMarksStayStill(t *testing.T) {
	w := newWorld(t)
	w.must(w.Put("admin", parse(widgetCRD("v1"))...))
	rules, err := normalize.Parse([]byte(`[{group: example.com, kind: Widget, jsonPointers: [/size]}]`))
	w.must(err)
	version := func(size int, image string) apply.Release {
		release := w.release(sizedWidget(size), config("a", "1"), job("smoke", image, helmHook("post-upgrade")))
		release.Ignore = rules
		return release
	}
	w.sync(version(1, "j:1"))
	a := coreRef("ConfigMap", "a")
	before := map[hooks.Ref]map[string]string{widgetRef: w.Object(widgetRef).GetAnnotations(), a: w.Object(a).GetAnnotations()}

	w.Script("Job", "smoke", applytest.Behavior{ExitCode: 1}, applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	// The last edit goes back to the manifest whose digest the annotation still holds.
	for _, step := range []struct {
		size  int
		image string
	}{{2, "j:1"}, {2, "j:1"}, {2, "j:2"}, {1, "j:2"}} {
		w.set(a, "admin", "drift", "data", "value")
		_, _ = w.try(version(step.size, step.image))
		w.wantField(widgetRef, int64(step.size), "size")
		w.wantField(a, "1", "data", "value")
		for ref, want := range before {
			if got := w.Object(ref).GetAnnotations(); !maps.Equal(got, want) {
				t.Errorf("at %v the annotations of %s went from %v to %v", step, ref, want, got)
			}
		}
	}
	w.sync(version(1, "j:2"))
	w.wantList("writes", w.Writes())
}

func TestSlowDriverCannotOverwriteACustomResource(t *testing.T) {
	for _, successor := range []int{1, 3} {
		t.Run(fmt.Sprint(successor), func(t *testing.T) {
			w := newWorld(t)
			w.must(w.Put("admin", parse(widgetCRD("v1"))...))
			w.sync(w.release(sizedWidget(1)))
			slow := w.engine.WithClient(&racer{w.Cluster, "w", func() { w.sync(w.release(sizedWidget(successor))) }})
			if _, err := slow.Sync(t.Context(), w.release(sizedWidget(2))); err == nil {
				t.Error("the slow sync succeeded")
			}
			w.wantField(widgetRef, int64(successor), "size")
		})
	}
}

func TestRepairOfAJobKeepsEarlierRunsOut(t *testing.T) {
	w := newWorld(t)
	release := w.release(job("index", "j:1"))
	w.sync(release)
	first := ownership.MarkOf(w.Object(jobRef("index")))
	w.set(jobRef("index"), "kubectl", int64(3), "spec", "backoffLimit")
	w.sync(release)

	w.wantField(jobRef("index"), int64(0), "spec", "backoffLimit")
	if repaired := w.Object(jobRef("index")); !first.IsOvertaken(repaired) || ownership.MarkOf(repaired) != first {
		t.Errorf("the mark is %v and the newest claim %v, want %v and a later run", ownership.MarkOf(repaired), ownership.NewestMark(repaired), first)
	}
}

func TestPreviewOfAnAdoptionWarnsOfRestarts(t *testing.T) {
	w := newWorld(t)
	w.must(w.Put("helm", parse(widgetCRD("v1"))...))
	w.must(w.Put("helm", parse(inNamespace("shop", config("a", "1")), inNamespace("shop", sizedWidget(1)))...))
	release := w.release(config("a", "1"), sizedWidget(1))
	release.Policy.Adopt = true
	for _, want := range []int{1, 0} {
		preview, err := w.engine.Preview(t.Context(), release)
		if w.must(err); len(preview.Warnings) != want || want > 0 && preview.Warnings[0].Object != widgetRef {
			t.Errorf("the warnings are %v", preview.Warnings)
		}
		w.sync(release)
	}
}
