package diff_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

// idle is web in a namespace of the real cluster, where it starts no pod.
func idle(namespace string) string {
	return strings.NewReplacer("shop", namespace, "replicas: 2", "replicas: 2\n  paused: true").Replace(web)
}

// serveWebhook mirrors images, adds a sidecar and stamps each write of a Deployment in namespace.
func serveWebhook(t *testing.T, cluster *controlplane.Cluster, namespace string) *httptest.Server {
	var stamp atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct {
			Request struct {
				UID    string
				Object object
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		containers, _, _ := unstructured.NestedSlice(review.Request.Object.Object, "spec", "template", "spec", "containers")
		first := containers[0].(map[string]any)
		if first["image"] = "mirror/" + strings.TrimPrefix(first["image"].(string), "mirror/"); len(containers) == 1 {
			containers = append(containers, map[string]any{"name": "sidecar", "image": "sidecar:1"})
		}
		patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/template/spec/containers", "value": %s},
			{"op": "add", "path": "/spec/template/metadata/annotations", "value": {"stamp": "%d"}}]`, asJSON(containers), stamp.Add(1))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": {"uid": %q, "allowed": true, "patchType": "JSONPatch", "patch": %q}}`, review.Request.UID, base64.StdEncoding.EncodeToString([]byte(patch)))
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	cluster.Apply(t, "", fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: mirror.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %[2]q, caBundle: %[3]s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
`, namespace, server.URL, base64.StdEncoding.EncodeToString(authority)))
	return server
}

func TestMutatingWebhook(t *testing.T) {
	cluster, client := realCluster(t)
	namespace := cluster.Namespace(t)
	webhook, manifest := serveWebhook(t, cluster, namespace), idle(namespace)
	desired := parse(t, manifest)
	controlplane.Eventually(t, "the webhook", func() error {
		answer, err := client.DryRun(t.Context(), desired, diff.DryRunOptions{FieldManager: "keelson"})
		if err == nil && !strings.Contains(asJSON(answer), "mirror/") {
			return errors.New("not called")
		}
		return err
	})
	response := mustApply(t, client, "keelson", desired)
	live := cluster.Await(t, "apps/v1", "Deployment", namespace, "web", func(obj *object) bool {
		generation, _, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
		return generation > 0
	})

	server := &counted{DryRunner: client}
	for _, strategy := range []diff.Strategy{diff.StrategyAuto, diff.StrategyServer} {
		differ := diff.New(diff.Options{DryRunner: server, Strategy: strategy})
		for range 3 {
			result := mustDiff(t, differ, desired, live)
			if wantChanges(t, result); !result.UpToDate() || len(result.Ignored) != 1 || result.Ignored[0].Rule != diff.RuleAdmission {
				t.Errorf("got %s", asJSON(result))
			}
		}
		wantCalls(t, server, 1)

		result := mustDiff(t, differ, edited(t, manifest, ", {name: B, value: b}", "", "web:1", "web:2"), live)
		for _, want := range []string{"remove " + container + ".env[name=B]", "image mirror/web:1 -> mirror/web:2"} {
			if !strings.Contains(summary(result), want) {
				t.Errorf("no %q in\n%s", want, summary(result))
			}
		}
		wantCalls(t, server, 1)
	}

	differ := diff.New(diff.Options{DryRunner: server})
	differ.Observe(t.Context(), desired, response)
	if result := mustDiff(t, differ, desired, live); !result.UpToDate() || !result.Cached {
		t.Errorf("got %s", asJSON(result))
	}
	wantCalls(t, server, 0)

	webhook.Close()
	if result := mustDiff(t, differ, edited(t, manifest, "web:1", "web:3"), live); result.Fallback != diff.FallbackWebhook || !result.Changed() {
		t.Errorf("got %s", asJSON(result))
	}
}

func TestImmutableChangeIsAReplace(t *testing.T) {
	cluster, client := realCluster(t)
	manifest := `{apiVersion: batch/v1, kind: Job, metadata: {name: a, namespace: ` + cluster.Namespace(t) + `},
	  spec: {suspend: true, backoffLimit: 1, template: {spec: {restartPolicy: Never, containers: [{name: web, image: "web:1"}]}}}}`
	live := mustApply(t, client, "keelson", parse(t, manifest))
	for _, strategy := range []diff.Strategy{diff.StrategyAuto, diff.StrategyServer, diff.StrategyLocal} {
		differ := diff.New(diff.Options{DryRunner: client, Strategy: strategy})
		result := mustDiff(t, differ, edited(t, manifest, "web:1", "web:2"), live)
		if wantChanges(t, result, "change "+container+".image web:1 -> web:2"); result.Action != diff.ActionReplace || note(result, diff.NoteImmutable) == "" {
			t.Errorf("%s: got %s", strategy, asJSON(result))
		}
		// An ignored field forces no replace.
		differ = differ.WithIgnore(rules(t, `[{kind: Job, jsonPointers: [/spec/template/spec/containers/0/image]}]`))
		result = mustDiff(t, differ, edited(t, manifest, "web:1", "web:2", "backoffLimit: 1", "backoffLimit: 2"), live)
		if wantChanges(t, result, "change spec.backoffLimit 1 -> 2"); result.Action != diff.ActionUpdate {
			t.Errorf("%s: got %s", strategy, asJSON(result))
		}
	}
}

func TestReadOnlyAccountGetsADiff(t *testing.T) {
	cluster, admin := realCluster(t)
	namespace := cluster.Namespace(t)
	manifest := `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: ` + namespace + `}, spec: {size: 1, routes: [{host: a}]}}`
	live := mustApply(t, admin, "keelson", parse(t, manifest))
	reader, err := kube.New(cluster.UserConfig("reader"))
	if err != nil {
		t.Fatal(err)
	}
	differ := diff.New(diff.Options{DryRunner: reader})
	result := mustDiff(t, differ, edited(t, manifest, "size: 1", "size: 2"), live)
	if wantChanges(t, result, "change spec.size 1 -> 2"); result.Fallback != diff.FallbackForbidden {
		t.Errorf("got %s", asJSON(result))
	}

	differ = diff.New(diff.Options{DryRunner: admin})
	if result := mustDiff(t, differ, edited(t, manifest, namespace, "missing"), nil); result.Fallback != diff.FallbackNamespaceMissing {
		t.Errorf("got %s", asJSON(result))
	}
	if result := mustDiff(t, differ, edited(t, manifest, "Widget", "Missing"), nil); result.Fallback != diff.FallbackKindMissing {
		t.Errorf("got %s", asJSON(result))
	}
}

// takeOverAndApply does what a sync does, and checks that the diff foretold it.
func takeOverAndApply(t *testing.T, client *kube.Client, takeOver merge.TakeOver, desired, live *object, result diff.Result) {
	t.Helper()
	patch := map[string]any{"metadata": map[string]any{"managedFields": takeOver.ManagedFields(live.Object)}}
	if _, err := client.Patch(t.Context(), hooks.RefOf(live), []byte(asJSON(patch)), hooks.PatchOptions{FieldManager: "keelson"}); err != nil {
		t.Fatal(err)
	}
	after := mustApply(t, client, "keelson", &object{Object: merge.Prepare(desired.Object)})
	if problem := disagreement(result, live, after, nil); problem != "" {
		t.Errorf("%s: %s", result, problem)
	}
	if again := mustDiff(t, diff.New(diff.Options{DryRunner: client}), desired, after); !again.UpToDate() {
		t.Errorf("after the apply: %s", asJSON(again))
	}
}

func TestTakeOverIsForetold(t *testing.T) {
	cluster, client := realCluster(t)
	namespace := cluster.Namespace(t)
	for _, c := range []struct{ manifest, old, new string }{
		{`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: a, b: b}}`, ", b: b", ""},
		{`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: a, port: 80}]}}`, "80", "81"},
		{`{apiVersion: v1, kind: Service, metadata: {name: b, labels: {a: a}}, spec: {type: NodePort, ports: [{port: 80}]}}`, ", labels: {a: a}", ""},
		{`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1, tags: [a, b]}}`, "size: 1, tags: [a, b]", "tags: [a]"},
		{`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: a}}}`, "{a: a}", "{}"},
		{`{apiVersion: v1, kind: Service, metadata: {name: c}, spec: {sessionAffinity: ClientIP, ports: [{port: 80}]}}`, "sessionAffinity: ClientIP, ", ""},
		{`{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 1}}}]}}}`, "{limits: {cpu: 1}}", "{}"},
	} {
		old, desired := parse(t, c.manifest), edited(t, c.manifest, c.old, c.new)
		old.SetNamespace(namespace)
		desired.SetNamespace(namespace)
		live, err := client.Create(t.Context(), old, hooks.CreateOptions{FieldManager: "kubectl-client-side-apply"})
		if err != nil {
			t.Fatal(err)
		}
		result := mustDiff(t, diff.New(diff.Options{DryRunner: client}), desired, live)
		if guess := mustDiff(t, diff.New(diff.Options{Schemas: client}), desired, live); summary(guess) != summary(result) {
			t.Errorf("local:\n%s\nauto:\n%s", summary(guess), summary(result))
		}
		takeOverAndApply(t, client, merge.TakeOver{Manager: "keelson"}, desired, live, result)
	}
}

func TestTakeOverRemovesAMapOfWhichTheDryRunRemovesOneKey(t *testing.T) {
	cluster, client := realCluster(t)
	manifest := `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: ` + cluster.Namespace(t) + `}, data: {KEY: a}}`
	_, err := client.Apply(t.Context(), edited(t, manifest, "KEY", "theirs"), hooks.ApplyOptions{FieldManager: "helm"})
	if err != nil {
		t.Fatal(err)
	}
	live, err := client.Apply(t.Context(), edited(t, manifest, "KEY", "ours"), hooks.ApplyOptions{FieldManager: "keelson"})
	if err != nil {
		t.Fatal(err)
	}
	desired := edited(t, manifest, ", data: {KEY: a}", "")
	result := mustDiff(t, diff.New(diff.Options{DryRunner: client, Adopt: []string{"helm"}}), desired, live)
	wantChanges(t, result, "remove data map[ours:a theirs:a] -> <nil>")
	takeOverAndApply(t, client, merge.TakeOver{Manager: "keelson", Adopt: []string{"helm"}}, desired, live, result)
}

func TestTakeOverThatTheServerWouldRefuse(t *testing.T) {
	cluster, client := realCluster(t)
	namespace := cluster.Namespace(t)
	try := func(manifest, old, updated string) (diff.Result, error) {
		manifest = strings.Replace(manifest, "name: a", "name: a, namespace: "+namespace, 1)
		live, err := client.Create(t.Context(), parse(t, manifest), hooks.CreateOptions{FieldManager: "kubectl-client-side-apply"})
		if err != nil {
			t.Fatal(err)
		}
		return diff.New(diff.Options{DryRunner: client, Schemas: client}).Diff(t.Context(), edited(t, manifest, old, updated), live)
	}
	result, err := try(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {a: a, b: b}}`, ", b: b", "")
	if wantChanges(t, result, "remove data.b b -> <nil>"); err != nil || result.Action != diff.ActionReplace {
		t.Errorf("got %s, %v", result, err)
	}
	result, err = try(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {limits: {max: 2}}}`, "{max: 2}", "{}")
	if wantChanges(t, result, "remove spec.limits.max 2 -> <nil>"); err != nil || note(result, diff.NoteWorkaround) == "" {
		t.Errorf("got %s, %v", result, err)
	}
}

func TestManagerRecordedUnderARemovedVersion(t *testing.T) {
	cluster, client := realCluster(t)
	namespace := cluster.Namespace(t)
	define := func(versions ...string) {
		var list []string
		for _, name := range versions {
			list = append(list, fmt.Sprintf(`{name: %s, served: true, storage: %v, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`, name, name == "v2"))
		}
		cluster.Apply(t, "", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: relics.%[1]s.example.com},
		  spec: {group: %[1]s.example.com, scope: Namespaced, names: {kind: Relic, plural: relics}, versions: [%[2]s]}}`, namespace, strings.Join(list, ",")))
	}
	define("v1", "v2")
	manifest := fmt.Sprintf(`{apiVersion: %[1]s.example.com/v1, kind: Relic, metadata: {name: a, namespace: %[1]s}, spec: {a: a, b: b}}`, namespace)
	controlplane.Eventually(t, "the first apply", func() error {
		_, err := client.Apply(t.Context(), parse(t, manifest), hooks.ApplyOptions{FieldManager: "keelson"})
		return err
	})
	define("v2")
	desired := edited(t, manifest, "/v1", "/v2", ", b: b", "")
	controlplane.Eventually(t, "the old version to go", func() error {
		if _, err := client.DryRun(t.Context(), desired, diff.DryRunOptions{FieldManager: "keelson"}); err == nil {
			return errors.New("the dry run still works")
		}
		return nil
	})
	live := mustGet(t, client, desired)
	result := mustDiff(t, diff.New(diff.Options{DryRunner: client}), desired, live)
	if wantChanges(t, result, "remove spec.b b -> <nil>"); result.Fallback != diff.FallbackStaleVersion {
		t.Errorf("got %s", asJSON(result))
	}
	takeOverAndApply(t, client, merge.TakeOver{Manager: "keelson", Unserved: func(string) bool { return true }}, desired, live, result)
}

func TestRefusalNamesTheOwnerOfAClashingPort(t *testing.T) {
	cluster, client := realCluster(t)
	desired := parse(t, `{apiVersion: v1, kind: Service, metadata: {name: a, namespace: `+cluster.Namespace(t)+`}, spec: {ports: [{name: http, port: 80}]}}`)
	live, err := client.Patch(t.Context(), hooks.RefOf(mustApply(t, client, "keelson", desired)),
		[]byte(`{"spec": {"ports": [{"name": "http", "port": 81}]}}`), hooks.PatchOptions{FieldManager: "kubectl-edit"})
	if err != nil {
		t.Fatal(err)
	}
	// Without the rule, the port would be cleared.
	protected := rules(t, `[{kind: Service, jsonPointers: [/spec/ports/0/targetPort]}]`)
	if _, err = diff.New(diff.Options{DryRunner: client, Ignore: protected}).Diff(t.Context(), desired,
		live); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "belongs to kubectl-edit") {
		t.Error(err)
	}
}

// Many autoscaled applications are diffed from old copies while others keep
// writing their status and replicas.
func TestAutoscaledApplicationsDoNotFlap(t *testing.T) {
	const applications = 87
	cluster, client := realCluster(t)
	namespace := cluster.Namespace(t)
	var desired, stale []*object
	for i := range applications {
		name := fmt.Sprint("app-", i)
		desired = append(desired,
			edited(t, idle(namespace), "{name: web, ", "{name: "+name+", ", "app: web", "app: "+name),
			parse(t, fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s, namespace: %s},
			  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, maxReplicas: 99}}`, name, namespace)),
			parse(t, fmt.Sprintf(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s, namespace: %s}, spec: {routes: [{host: a}]}}`, name, namespace)))
	}
	for _, obj := range desired {
		stale = append(stale, mustApply(t, client, "keelson", obj))
	}

	deployments, widgets := cluster.Resource(t, "apps/v1", "Deployment", namespace), cluster.Resource(t, "example.com/v1", "Widget", namespace)
	var writes atomic.Int64
	churn := func(ctx context.Context, i int) error {
		name, n, options := fmt.Sprint("app-", i%applications), writes.Add(1), metav1.PatchOptions{FieldManager: "controller"}
		if _, err := deployments.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, 3+n%50), options, "scale"); err != nil {
			return err
		}
		_, err := widgets.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, `{"status": {"health": "%d"}}`, n), options, "status")
		return err
	}
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Add(1)
	go func() {
		defer writer.Done()
		for i := range 2 * applications {
			if churn(ctx, i) != nil {
				return
			}
		}
	}()
	defer writer.Wait()
	defer stop()

	ignore := rules(t, `[{kind: Deployment, jsonPointers: [/spec/replicas]}, {kind: Widget, jsonPointers: [/status/health]}]`)
	server := &counted{DryRunner: client}
	auto := diff.New(diff.Options{DryRunner: server, Ignore: ignore})
	always := diff.New(diff.Options{DryRunner: client, Ignore: ignore, Strategy: diff.StrategyServer})
	changed := func(differ *diff.Differ) (found []diff.Result) {
		results, err := differ.DiffAll(t.Context(), desired, stale)
		if err != nil {
			t.Fatal(err)
		}
		for _, result := range results {
			if !result.UpToDate() {
				found = append(found, result)
			}
		}
		return found
	}
	list := func() (objects []*object) {
		for _, obj := range desired[:3] {
			listed, err := client.List(t.Context(), hooks.ListOptions{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: namespace})
			if err != nil {
				t.Fatal(err)
			}
			objects = append(objects, listed...)
		}
		return objects
	}
	for pass := range 3 {
		next := list()
		if err := churn(t.Context(), pass); err != nil {
			t.Fatal(err)
		}
		if found := append(changed(auto), changed(always)...); len(found) > 0 {
			t.Fatalf("pass %d: %s", pass, asJSON(found[0]))
		}
		if calls := server.calls.Swap(0); pass > 0 && calls > 0 {
			t.Errorf("pass %d: %d dry runs", pass, calls)
		}
		stale = next
	}

	mustApply(t, client, "someone", edited(t, idle(namespace), "{name: web, ", "{name: app-7, ", "app: web", "app: app-7", "web:1", "web:edited"))
	stale = list()
	for _, differ := range []*diff.Differ{auto, always} {
		if found := changed(differ); len(found) != 1 || summary(found[0]) != "change "+container+".image web:edited -> web:1" {
			t.Errorf("got %s", asJSON(found))
		}
	}
}
