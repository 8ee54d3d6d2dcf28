package apply_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/hooks"
)

// world is an in-memory cluster with an engine, for the release shop/shop.
type world struct {
	*applytest.Cluster
	t      *testing.T
	engine *apply.Engine
	// started lists the hook Jobs and Pods in the order in which they were started.
	started []string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{Cluster: applytest.New("shop"), t: t}
	w.engine = apply.New(w.Cluster, apply.Options{Concurrency: 1})
	return w
}

func parse(documents ...string) []*unstructured.Unstructured {
	set, err := manifest.Parse([]byte(strings.Join(documents, "\n---\n")), manifest.Options{})
	if err != nil {
		panic(err)
	}
	return set.Objects
}

func (w *world) release(documents ...string) apply.Release {
	return apply.Release{Name: "shop", Namespace: "shop", Objects: parse(documents...), OnEvent: func(event hooks.Event) {
		if event.Type == hooks.EventHookStarted {
			w.started = append(w.started, event.Object.Name)
		}
	}}
}

func pruning(release apply.Release) apply.Release {
	release.Prune = true
	return release
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// sync expects success, and forgets the calls and hooks before it.
func (w *world) sync(release apply.Release) apply.Report {
	w.t.Helper()
	report, err := w.try(release)
	w.must(err)
	return report
}

func (w *world) try(release apply.Release) (apply.Report, error) {
	w.ResetCalls()
	w.started = nil
	return w.engine.Sync(w.t.Context(), release)
}

// refused expects a sync to stop before its first write.
func (w *world) refused(release apply.Release, reason hooks.Reason, fragments ...string) {
	w.t.Helper()
	report, err := w.try(release)
	w.wantReason(err, reason, fragments...)
	if report.Outcome != "" {
		w.t.Errorf("outcome is %s, want none", report.Outcome)
	}
	w.wantList("writes", w.Writes())
}

func (w *world) wantReason(err error, reason hooks.Reason, fragments ...string) {
	w.t.Helper()
	var why *hooks.Diagnosis
	if !errors.As(err, &why) || why.Reason != reason {
		w.t.Fatalf("error is %v, want reason %s", err, reason)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			w.t.Errorf("error %q lacks %q", err, fragment)
		}
	}
}

func (w *world) wantList(what string, got []string, want ...string) {
	w.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) wantResults(report apply.Report, want ...string) {
	w.t.Helper()
	var got []string
	for _, obj := range report.Objects {
		line := fmt.Sprintf("%s %s", obj.Result, obj.Name)
		if obj.Diagnosis != nil {
			line += " " + string(obj.Diagnosis.Reason)
		}
		got = append(got, line)
	}
	w.wantList("results", got, want...)
}

// objectWrites leaves out the saves of the record.
func (w *world) objectWrites() []string {
	return slices.DeleteFunc(w.Writes(), func(write string) bool { return strings.Contains(write, "keelson.release.") })
}

// wantLeft checks the names of all that carries the release's marks, the record included.
func (w *world) wantLeft(want ...string) {
	w.t.Helper()
	var got []string
	for _, obj := range w.Objects() {
		if obj.GetAnnotations()["keelson.dev/owner"] == "shop/shop" {
			got = append(got, obj.GetName())
		}
	}
	slices.Sort(got)
	w.wantList("objects left", got, want...)
}

func (w *world) wantField(ref hooks.Ref, want any, path ...string) {
	w.t.Helper()
	got, _, _ := unstructured.NestedFieldNoCopy(w.Object(ref).Object, path...)
	if !cmp.Equal(got, want) {
		w.t.Errorf("%s of %s is %v, want %v", strings.Join(path, "."), ref, got, want)
	}
}

func (w *world) set(ref hooks.Ref, manager string, value any, path ...string) {
	w.t.Helper()
	w.must(w.Edit(ref, manager, func(obj *unstructured.Unstructured) { w.must(unstructured.SetNestedField(obj.Object, value, path...)) }))
}

const recordName = "keelson.release.shop"

func coreRef(kind, name string) hooks.Ref {
	return hooks.Ref{APIVersion: "v1", Kind: kind, Namespace: "shop", Name: name}
}

func jobRef(name string) hooks.Ref {
	return hooks.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: "shop", Name: name}
}

var webRef = hooks.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"}

func document(apiVersion, kind, name, body string, annotations []string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, annotations: {%s}}\n%s", apiVersion, kind, name, strings.Join(annotations, ", "), body)
}

func config(name, value string, annotations ...string) string {
	return document("v1", "ConfigMap", name, fmt.Sprintf("data: {value: %q}", value), annotations)
}

func claim(name string, annotations ...string) string {
	return document("v1", "PersistentVolumeClaim", name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", annotations)
}

func namespace(name string, annotations ...string) string {
	return document("v1", "Namespace", name, "", annotations)
}

func inNamespace(namespace, document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {namespace: "+namespace+", ", 1)
}

func job(name, image string, annotations ...string) string {
	return document("batch/v1", "Job", name, "spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: '"+image+"'}]}}}", annotations)
}

func web(image string, replicas int, annotations ...string) string {
	return document("apps/v1", "Deployment", "web", fmt.Sprintf(`spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: '%s'}]}}`, replicas, image), annotations)
}

func widgetCRD(version string) string {
	return document("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", `spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: `+version+`, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}`, nil)
}

func widget(version, name string, annotations ...string) string {
	return document("example.com/"+version, "Widget", name, "size: 1", annotations)
}

func helmHook(events string) string  { return fmt.Sprintf("helm.sh/hook: %q", events) }
func syncOptions(list string) string { return fmt.Sprintf("argocd.argoproj.io/sync-options: %q", list) }
func wave(number int) string         { return fmt.Sprintf(`argocd.argoproj.io/sync-wave: "%d"`, number) }

const keep = "helm.sh/resource-policy: keep"
