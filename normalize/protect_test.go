package normalize_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
	"github.com/keelson-sdk/keelson/normalize"
)

var plane controlplane.Shared

func TestMain(m *testing.M) { os.Exit(plane.Run(m)) }

// shared is one object on a real API server, which we apply and others write too.
type shared struct {
	*testing.T
	rules            *normalize.Rules
	apiVersion, kind string
	client           dynamic.ResourceInterface
	live             *unstructured.Unstructured
}

func share(t *testing.T, apiVersion, kind, rule string) *shared {
	cluster := plane.Get(t)
	return &shared{
		T: t, apiVersion: apiVersion, kind: kind,
		rules:  parse(t, fmt.Sprintf(`- {group: "*", kind: %s, %s}`, kind, rule)),
		client: cluster.Resource(t, apiVersion, kind, cluster.Namespace(t)),
	}
}

// apply protects and applies a manifest, and checks the paths that were held back.
func (s *shared) apply(fields string, wantHeld ...string) []normalize.HeldValue {
	s.Helper()
	desired := objectOf(s.apiVersion, s.kind, fields)
	liveBefore := s.live.DeepCopy()
	protected, held, err := s.rules.Protect(s.Context(), desired, s.live, "us")
	if err != nil {
		s.Fatal(err)
	}
	expect(s, "desired afterwards", desired, objectOf(s.apiVersion, s.kind, fields))
	expect(s, "live afterwards", s.live, liveBefore)
	var paths []string
	for _, value := range held {
		paths = append(paths, strings.TrimSuffix(value.Path+" by "+value.Manager, " by "))
	}
	expect(s, "held", paths, wantHeld)
	s.wrote(s.client.Apply(s.Context(), "web", protected, metav1.ApplyOptions{FieldManager: "us", Force: true}))
	return held
}

func (s *shared) wrote(_ *unstructured.Unstructured, err error) {
	s.Helper()
	if err == nil {
		s.live, err = s.client.Get(s.Context(), "web", metav1.GetOptions{})
	}
	if err != nil {
		s.Fatal(err)
	}
}

// set writes one field as the manager "them".
func (s *shared) set(op, pointer, value string, subresource ...string) {
	s.Helper()
	patch := fmt.Appendf(nil, `[{"op": %q, "path": %q, "value": %s}]`, op, pointer, value)
	s.wrote(s.client.Patch(s.Context(), "web", types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "them"}, subresource...))
}

func (s *shared) has(pointer, want string) {
	s.Helper()
	value, _ := jsonpointer.Get(s.live.Object, jsonpointer.Split(pointer)...)
	expect(s, pointer, fmt.Sprint(value), want)
}

func deploymentWith(replicas int, containers string) string {
	return fmt.Sprintf(`spec: {replicas: %d, paused: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [%s]}}}`, replicas, containers)
}

func TestProtectKeepsAScaleAndShipsTheEdit(t *testing.T) {
	for _, rule := range []string{"jsonPointers: [/spec/replicas]", "jsonPointers: [/spec]", "managedFieldsManagers: [them], jsonPointers: [/spec/replicas]"} {
		for replicas, held := range map[string]string{"7": "/spec/replicas by them", "0": "/spec/replicas"} {
			s := share(t, "apps/v1", "Deployment", rule)
			s.apply(deploymentWith(1, "{name: web, image: v1}"))
			s.apply(deploymentWith(2, "{name: web, image: v1}"))
			s.has("/spec/replicas", "2")
			s.set("add", "/spec/replicas", replicas, "scale")
			for _, image := range []string{"v2", "v3"} {
				s.apply(deploymentWith(2, "{name: web, image: "+image+"}"), held)
				s.has("/spec/replicas", replicas)
				s.has("/spec/template/spec/containers/0/image", image)
			}
		}
	}
}

func TestProtectShipsAnEditToACoOwnedOrDefaultedValue(t *testing.T) {
	const target = "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, "
	s := share(t, "autoscaling/v2", "HorizontalPodAutoscaler", "jsonPointers: [/spec]")
	s.apply(target + "maxReplicas: 5}")
	s.wrote(s.client.Apply(t.Context(), "web", objectOf(s.apiVersion, s.kind, "spec: {maxReplicas: 5}"), metav1.ApplyOptions{FieldManager: "them"}))
	s.apply(target + "maxReplicas: 9, minReplicas: 2}")
	s.has("/spec/maxReplicas", "9")
	s.has("/spec/minReplicas", "2")
}

func TestProtectHoldsOnlyTheLeafOfAKeyedItem(t *testing.T) {
	const containers = "/spec/template/spec/containers"
	s := share(t, "apps/v1", "Deployment", `jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "web") | .image, .ports[], .resources']`)
	web := func(arg string) string {
		return "{name: web, image: v1, args: [" + arg + "], ports: [{containerPort: 80, name: http}], resources: {limits: {cpu: '1'}}}"
	}
	s.apply(deploymentWith(1, web("a")))
	s.set("add", containers+"/0/image", `"v2"`)
	s.set("add", containers+"/0/ports/0/name", `"renamed"`)
	s.set("add", containers+"/0/resources/limits/cpu", `"2"`)
	s.set("add", containers+"/0", `{"name": "proxy", "image": "proxy"}`)
	s.apply(deploymentWith(1, web("b")),
		containers+"/0/image by them", containers+"/0/ports/0/name by them", containers+"/0/resources/limits/cpu by them")
	s.has(containers+"/0/image", "proxy")
	s.has(containers+"/1/image", "v2")
	s.has(containers+"/1/args", "[b]")
	s.has(containers+"/1/ports", "[map[containerPort:80 name:renamed protocol:TCP]]")
	s.has(containers+"/1/resources", "map[limits:map[cpu:2]]")
}

func TestProtectCopiesIntoAnAtomicList(t *testing.T) {
	plane.Get(t).Apply(t, "", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)

	s := share(t, "example.com/v1", "Widget", `jsonPointers: [/spec/routes/*/weight, /spec/routes/*/tls/ca], jqPathExpressions: ['.spec.routes[] | select(.injected)']`)
	s.apply(`spec: {routes: [{name: a, weight: 1, to: v1}, {name: b, weight: 1}]}`)
	s.set("add", "/spec/routes", `[{"name": "a", "weight": 9, "to": "v1", "tls": {"ca": "x"}}, {"name": "b", "weight": 1}, {"name": "z", "injected": true}]`)
	for _, version := range []string{"v2", "v3"} {
		s.apply(`spec: {routes: [{name: new, weight: 1}, {name: a, weight: 1, to: `+version+`}]}`,
			"/spec/routes/1/tls/ca by them", "/spec/routes/1/weight by them", "/spec/routes/2 by them")
		s.has("/spec/routes", "[map[name:new weight:1] map[name:a tls:map[ca:x] to:"+version+" weight:9] map[injected:true name:z]]")
	}

	// What we wrote ourselves beside a copied value is still ours to edit.
	s.apply(`spec: {routes: [{name: new, weight: 4}, {name: a, weight: 1, to: v3}]}`,
		"/spec/routes/1/tls/ca by them", "/spec/routes/1/weight by them", "/spec/routes/2 by them")
	s.has("/spec/routes/0/weight", "4")

	s = share(t, "example.com/v1", "Widget", `jsonPointers: [/spec/routes/*/weight]`)
	s.apply(`spec: {routes: [{to: a, weight: 1}, {to: b, weight: 1}]}`)
	s.apply(`spec: {routes: [{to: a, weight: 2}, {to: b, weight: 1}]}`)
	s.has("/spec/routes/0/weight", "2")
	s.set("add", "/spec/routes/1/weight", "9")
	s.apply(`spec: {routes: [{to: b, weight: 1}, {to: a, weight: 2}]}`, "/spec/routes/0/weight by them")
	s.has("/spec/routes", "[map[to:b weight:9] map[to:a weight:2]]")
}

func TestProtectReplacesAWhollyIgnoredItem(t *testing.T) {
	const args = "/spec/template/spec/containers/0/args"
	const byPrefix = `jqPathExpressions: ['.spec.template.spec.containers[].args[] | select(startswith("--n="))']`
	web := func(list string) string { return deploymentWith(1, "{name: web, image: v1, args: ["+list+"]}") }
	for _, rule := range []string{byPrefix, "jsonPointers: [" + args + "/1]"} {
		s := share(t, "apps/v1", "Deployment", rule)
		s.apply(web("--a, --n=0"))
		s.apply(web("--a, --n=1"))
		s.has(args, "[--a --n=1]")
		s.set("replace", args+"/1", `"--n=5"`)
		for _, first := range []string{"--a", "--a", "--b"} {
			s.apply(web(first+", --n=1"), args+"/1 by them")
			s.has(args, "["+first+" --n=5]")
		}
	}

	s := share(t, "apps/v1", "Deployment", byPrefix)
	s.apply(web("--a, --n=1"))
	s.set("replace", args, `["--n=5", "--a", "--n=6"]`)
	for range 2 {
		s.apply(web("--a, --n=1"), args+"/1 by them", args+"/2 by them")
		s.has(args, "[--a --n=5 --n=6]")
	}
}

func TestProtectKeepsCopiesWhenTheManifestDropsTheirList(t *testing.T) {
	s := share(t, "v1", "ServiceAccount", `jqPathExpressions: ['.imagePullSecrets[] | select(.name == "theirs")']`)
	s.apply("imagePullSecrets: [{name: a}]")
	s.set("add", "/imagePullSecrets/-", `{"name": "theirs"}`)
	s.apply("imagePullSecrets: [{name: b}]", "/imagePullSecrets/1 by them")
	for _, at := range []string{"1", "0"} {
		s.apply("automountServiceAccountToken: true", "/imagePullSecrets/"+at+" by them")
		s.has("/imagePullSecrets", "[map[name:theirs]]")
	}
}

func TestProtectKeepsARotatedSecretAndShowsNoValue(t *testing.T) {
	for _, c := range [][3]string{
		{"jsonPointers: [/data/token]", "stringData: {token: first, other: %s}", "/stringData/token"},
		{"jqPathExpressions: [.stringData.token]", "stringData: {token: first, other: %s}", "/stringData/token"},
		{"jqPathExpressions: [.data.token]", "stringData: {token: first, other: %s}", "/stringData/token"},
		{"jqPathExpressions: [.stringData.token]", "data: {token: Zmlyc3Q=}, stringData: {other: %s}", "/data/token"},
		{"managedFieldsManagers: [them]", "stringData: {token: first, other: %s}", "/stringData/token"},
		{"keepLive: false, jsonPointers: [/data]", "data: {token: Zmlyc3Q=}, stringData: {other: %s}", "/data/token"},
	} {
		s := share(t, "v1", "Secret", c[0])
		s.apply(fmt.Sprintf(c[1], "a"))
		s.set("add", "/data/token", `"cm90YXRlZA=="`)
		held := s.apply(fmt.Sprintf(c[1], "b"), c[2]+" by them")
		s.has("/data", "map[other:Yg== token:cm90YXRlZA==]")
		expect(t, "values", fmt.Sprint(held[0].Desired, " ", held[0].Live), "*** ***")
	}
}

func TestProtectWithoutAServer(t *testing.T) {
	const owned = `managedFields: [{manager: %s, subresource: %q, fieldsV1: {"f:x": {}, "f:metadata": {"f:labels": {"f:keelson.dev/release": {}}}}}]`
	const metadata = `metadata: {labels: {keelson.dev/release: new}, annotations: {keelson.dev/ignore-differences: "/x, /metadata"}}`
	var none *normalize.Rules
	for _, c := range []struct {
		manager, subresource string
		held                 bool
	}{{"them", "", true}, {"us", "scale", true}, {"us", "", false}, {"kubectl-client-side-apply", "", true}} {
		desired := widget("x: 1, " + metadata)
		live := widget("x: 2, metadata: {labels: {keelson.dev/release: old}, " + fmt.Sprintf(owned, c.manager, c.subresource) + "}")
		got, held, err := none.Protect(t.Context(), desired, live, "us")
		if err != nil || (got != desired) != c.held {
			t.Fatalf("%v: Protect = %v, %v", c, got, err)
		}
		if c.held {
			expect(t, "object", got, widget(metadata))
			expect(t, "held", held, []normalize.HeldValue{{Path: "/x", Rule: "annotation " + normalize.Annotation, Manager: c.manager, Desired: int64(1), Live: int64(2)}})
		}
	}
	got, _, err := none.Protect(t.Context(), widget("status: {a: 1}"), nil, "us")
	expect(t, "without status", must(got, err), widget(""))
}

func TestProtectSeesIntoALiveObjectBuiltInGo(t *testing.T) {
	rules := widgetRule(t, "jsonPointers: [/spec/size], keepLive: true")
	live := widget("spec: {}")
	live.Object["spec"] = map[string]string{"size": "large"}
	got, _, err := rules.Protect(t.Context(), widget("spec: {size: small}"), live, "us")
	if err != nil {
		t.Fatal(err)
	}
	if size, _, _ := unstructured.NestedString(got.Object, "spec", "size"); size != "large" {
		t.Errorf("size = %q, want the live value", size)
	}
}
