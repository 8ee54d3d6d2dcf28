package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
	"github.com/keelson-sdk/keelson/normalize"
)

// web is a Deployment with more fields in its pod and in its container, each ending in a comma.
func web(inPod, inContainer string) string {
	return strings.Replace(deployment("web", "shop:1", "replicas: 0"), "containers: [{", inPod+" containers: [{"+inContainer+" ", 1)
}

// editByHand replaces one value, as kubectl edit would.
func (s *scene) editByHand(apiVersion, kind, pointer, value string) {
	s.t.Helper()
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": %q, "value": %s}]`, pointer, value)
	_, err := s.cluster.Resource(s.t, apiVersion, kind, s.Namespace).
		Patch(s.t.Context(), "web", types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-edit"})
	must(s.t, err)
}

func warns(t *testing.T, report apply.Report, fragment string) {
	t.Helper()
	if !slices.ContainsFunc(report.Warnings, func(why hooks.Diagnosis) bool { return strings.Contains(why.String(), fragment) }) {
		t.Errorf("no warning with %q in %v", fragment, report.Warnings)
	}
}

func TestLeftoverOfAHandEditIsCleared(t *testing.T) {
	const pod, container = "/spec/template/spec", "/spec/template/spec/containers/0"
	for name, c := range map[string]struct{ manifest, pointer, value string }{
		"probe handler": {web("", "livenessProbe: {httpGet: {port: 80}},"), container + "/livenessProbe", `{"tcpSocket": {"port": 80}}`},
		"env value": {web("", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}],"), container + "/env/0",
			`{"name": "A", "value": "a"}`},
		"env source": {
			web("", "env: [{name: A, value: a}],"), container + "/env/0",
			`{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}`,
		},
		"volume source":  {web("volumes: [{name: v, configMap: {name: c}}],", ""), pod + "/volumes/0", `{"name": "v", "emptyDir": {}}`},
		"container port": {web("", "ports: [{name: http, containerPort: 80}],"), container + "/ports/0/containerPort", "81"},
		"limit":          {web("", "resources: {requests: {cpu: 2}},"), container + "/resources", `{"limits": {"cpu": "1"}}`},
		"strategy": {
			deployment("web", "shop:1", "replicas: 0, strategy: {rollingUpdate: {maxSurge: 2}}"), "/spec/strategy", `{"type": "Recreate"}`,
		},
		"unnamed port": {service("web", ""), "/spec/ports/0/port", "81"},
		"node port":    {strings.Replace(service("web", "type: NodePort"), "{port", "{name: a, port", 1), "/spec/ports/0/port", "81"},
		"service type": {
			service("web", "type: ClusterIP"), "/spec",
			`{"type": "LoadBalancer", "loadBalancerSourceRanges": ["127.0.0.0/8"], "ports": [{"port": 80}], "selector": {"app": "web"}}`,
		},
		"budget":       {document("policy/v1", "PodDisruptionBudget", "web", "spec: {minAvailable: 1}"), "/spec", `{"maxUnavailable": 1}`},
		"custom oneOf": {widget("v1", "web", "source: {git: a}"), "/spec/source", `{"oci": "a"}`},
		"custom rule":  {widget("v1", "web", "sink: {git: a}"), "/spec/sink", `{"oci": "a"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			desired := controlplane.Objects(t, s.text(c.manifest))[0]
			apiVersion, kind := desired.GetAPIVersion(), desired.GetKind()
			if kind == "Widget" {
				const either = "type: object, properties: {git: {type: string}, oci: {type: string}}"
				s.put(widgetDefinition(widgetVersion("v1", true, true,
					"source: {"+either+", oneOf: [{required: [git]}, {required: [oci]}]}, "+
						"sink: {"+either+", x-kubernetes-validations: [{rule: has(self.git) != has(self.oci)}]}")))
				s.widget("v1", "web")
				s.awaitSchema(desired)
			}
			get := func() *unstructured.Unstructured { return s.cluster.Get(t, apiVersion, kind, s.Namespace, "web") }
			s.NoWait = true
			s.sync(c.manifest)
			original := get()
			s.editByHand(apiVersion, kind, c.pointer, c.value)

			s.Policy.FailOnConflict, s.Policy.RecreateImmutable = true, true
			diagnosed(t, s.refused(c.manifest), hooks.ReasonFieldConflict, "kubectl-edit")

			s.Policy.FailOnConflict = false
			preview, err := s.engine().Preview(s.context(), s.Release)
			must(t, err)
			shown := preview.Objects[0]
			if shown.Action != diff.ActionUpdate ||
				!slices.ContainsFunc(shown.Notes, func(n diff.Note) bool { return n.Reason == diff.NoteWorkaround }) {
				t.Errorf("the preview shows %s with the notes %v", shown, shown.Notes)
			}
			s.sync(c.manifest)
			equal(t, "the object", askedFor(get().Object), askedFor(original.Object))
			equal(t, "its UID", get().GetUID(), original.GetUID())
		})
	}
}

// awaitSchema waits until the server publishes the schema of a new custom kind.
func (s *scene) awaitSchema(obj *unstructured.Unstructured) {
	s.t.Helper()
	controlplane.Eventually(s.t, "the schema", func() error {
		_, err := s.client().OpenAPI(s.t.Context(), obj.GroupVersionKind().GroupVersion())
		return err
	})
}

func TestLeftoverUnderARuleIsNeitherClearedNorRecreated(t *testing.T) {
	s := newScene(t)
	s.NoWait, s.Policy.RecreateImmutable = true, true
	var err error
	s.Ignore, err = normalize.New(normalize.Options{Rules: []normalize.Rule{{
		Kind: "Deployment", JSONPointers: []string{"/spec/template/spec/containers/0/livenessProbe/tcpSocket"},
	}}})
	must(t, err)
	manifest := web("", "livenessProbe: {httpGet: {port: 80}},")
	s.sync(manifest)
	s.editByHand("apps/v1", "Deployment", "/spec/template/spec/containers/0/livenessProbe", `{"tcpSocket": {"port": 80}}`)
	diagnosed(t, s.refused(manifest), hooks.ReasonFieldConflict, "tcpSocket", "ignore rule")
}

func TestCureRollsThePodsOnce(t *testing.T) {
	s := newScene(t)
	s.sync(web("serviceAccountName: own, securityContext: {runAsUser: 1},", "securityContext: {runAsUser: 1},"))
	s.sync(strings.Replace(web("", "securityContext: {},"), "shop:1", "shop:2", 1))
	s.wantField("Deployment/web", "spec.template.spec.serviceAccountName", nil)
	equal(t, "the revision", object.Annotation(s.live("Deployment/web"), "deployment.kubernetes.io/revision"), "2")
}

func TestHeadlessServiceNeverStaysSoInSilence(t *testing.T) {
	s := newScene(t)
	s.sync(service("web", "clusterIP: None"))
	diagnosed(t, s.refused(service("web", "")), hooks.ReasonImmutable, "spec.clusterIP")
	// After a hook, the refusal comes from the write itself.
	_, err := s.trySync(configMap("script", "", hook("pre-upgrade")), service("web", ""))
	diagnosed(t, err, hooks.ReasonImmutable, "spec.clusterIP")
	s.Policy.RecreateImmutable = true
	s.sync(service("web", ""))
	if address := object.String(s.live("Service/web").Object, "spec", "clusterIP"); address == "None" {
		t.Error("the Service is still headless")
	}
}

func TestInvalidManifestIsRefusedAheadDespiteACure(t *testing.T) {
	s := newScene(t)
	s.sync(deployment("web", "shop:1", "replicas: 0"))
	diagnosed(t, s.refused(deployment("web", "shop:1", "replicas: -1, strategy: {type: Recreate}")), hooks.ReasonInvalid, "spec.replicas")
}

func TestHooksGetTheCuresOfANewObject(t *testing.T) {
	s := newScene(t)
	s.put(widgetDefinition(widgetVersion("v1", true, true, "color: {type: string}, note: {type: string, nullable: true}")))
	s.widget("v1", "a")
	s.awaitSchema(controlplane.Objects(t, s.text(widget("v1", "a", "")))[0])
	const untidy = "{env: [{name: A, value: a}, {name: A, value: b}], resources: {requests: {cpu: 1}, limits: {cpu: null}}, name: main"
	report := s.sync(
		strings.Replace(job("migrate", "shop:1", "", hook("pre-install")), "{name: main", untidy, 1),
		strings.Replace(deployment("proxy", "shop:1", "", hook("pre-install")), "{name: main", untidy, 1),
		strings.Replace(job("path", "shop:1", "", hook("pre-install")), "{name: main",
			"{env: [{name: A, value: a}, {name: A, value: $(A)b}], name: main", 1),
		widget("v1", "a", "color: null, note: null", hook("pre-install")), configMap("settings", ""))
	warns(t, report, `the env name "A" more than once`)
	for _, name := range []string{"Job/migrate", "Deployment/proxy"} {
		container := object.Maps(object.PodSpec(s.live(name)), "containers")[0]
		equal(t, "the env of "+name, container["env"], any([]any{map[string]any{"name": "A", "value": "b"}}))
		equal(t, "the limits of "+name, object.Field(container, "resources", "limits"), nil)
	}
	equal(t, "the variables of a Job that needs both",
		len(object.Maps(object.Maps(object.PodSpec(s.live("Job/path")), "containers")[0], "env")), 2)
	equal(t, "the widget", s.widget("v1", "a").Object["spec"], any(map[string]any{"note": nil}))
}

// Keelson once applied nulls as they stood, and let the server undo a removal.
func TestObjectThatWasAppliedUncuredGetsNoWrite(t *testing.T) {
	s := newScene(t)
	manifest := web(`serviceAccountName: "", affinity: null,`, "resources: {limits: {cpu: null}}, imagePullPolicy: null,")
	s.sync(manifest)
	for _, text := range []string{strings.Replace(manifest, `""`, "own", 1), manifest} {
		plain, live := controlplane.Objects(t, text)[0], s.live("Deployment/web")
		plain.SetNamespace(s.Namespace)
		plain.SetLabels(live.GetLabels())
		marks := live.GetAnnotations()
		delete(marks, "deployment.kubernetes.io/revision")
		plain.SetAnnotations(marks)
		_, err := s.client().Apply(t.Context(), plain, hooks.ApplyOptions{FieldManager: "keelson", Force: true})
		must(t, err)
	}
	s.wantField("Deployment/web", "spec.template.spec.serviceAccountName", "own")
	s.wantSettled()

	s.sync(strings.Replace(manifest, "shop:1", "shop:2", 1))
	s.wantField("Deployment/web", "spec.template.spec.serviceAccountName", nil)
}

func database(claims ...string) string {
	var templates []string
	for _, claim := range claims {
		name, size, _ := strings.Cut(claim, "=")
		templates = append(templates, fmt.Sprintf(
			"{metadata: {name: %s}, spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}",
			name, size))
	}
	return builtin("StatefulSet", "db", `spec: {replicas: 2, podManagementPolicy: Parallel, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: "db:1"}]}},
  volumeClaimTemplates: [`+strings.Join(templates, ", ")+"]}")
}

func TestRecreatedStatefulSetKeepsItsPodsAndGrowsItsClaims(t *testing.T) {
	s := newScene(t)
	s.put(document("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: example.com/none\nallowVolumeExpansion: true"),
		document("v1", "PersistentVolume", "$NS", `spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
  csi: {driver: example.com, volumeHandle: a}, claimRef: {namespace: $NS, name: data-db-0}}`))
	s.sync(database("data=1Gi"))
	// Only the first claim gets a volume, and a claim without one cannot grow.
	s.cluster.Await(t, "v1", "PersistentVolumeClaim", s.Namespace, "data-db-0", func(claim *unstructured.Unstructured) bool {
		return claim != nil && object.String(claim.Object, "status", "phase") == "Bound"
	})
	pod := s.live("Pod/db-1").GetUID()

	s.Policy.RecreateImmutable = true
	preview, err := s.engine().Preview(s.context(), s.with(database("data=2Gi")))
	must(t, err)
	if notes := fmt.Sprint(preview.Objects[0].Notes); !strings.Contains(notes, "pods keep running") ||
		!strings.Contains(notes, "grow to 2Gi") {
		t.Errorf("the preview notes only %s", notes)
	}
	warns(t, s.sync(database("data=2Gi")), "data-db-1: it keeps its size")
	s.wantField("PersistentVolumeClaim/data-db-0", "spec.resources.requests.storage", "2Gi")
	equal(t, "the pod's UID", s.live("Pod/db-1").GetUID(), pod)
	equal(t, "the pod's owner", s.live("Pod/db-1").GetOwnerReferences()[0].UID, s.live("StatefulSet/db").GetUID())

	// No running pod can gain a volume.
	s.sync(database("data=2Gi", "logs=1Gi"))
	equal(t, "the pod's volumes", strings.Contains(fmt.Sprint(object.PodSpec(s.live("Pod/db-1"))["volumes"]), "logs-db-1"), true)
}

func TestNoRemedySuggestsRecreatingAClaim(t *testing.T) {
	s := newScene(t)
	s.NoWait = true
	s.sync(claim("data", "slow"))
	for _, s.Policy.RecreateImmutable = range []bool{false, true} {
		err := s.refused(claim("data", "fast"))
		if mentions(t, err, "a claim of another name"); strings.Contains(err.Error(), "allow") {
			t.Errorf("the remedy offers an opt-in: %v", err)
		}
	}
}

func TestChangeFreezeIsNotGotRoundByRecreating(t *testing.T) {
	s := newScene(t)
	s.Policy.RecreateImmutable = true
	s.sync(configMap("settings", "a: one"))
	s.put(document("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "$NS", `spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE]}]
  validations: [{expression: "false", message: not before Monday}]`),
		document("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "$NS",
			"spec: {policyName: $NS, validationActions: [Deny]}"))
	controlplane.Eventually(t, "the policy to take effect", func() error {
		if _, err := s.engine().Diff(s.context(), s.with(configMap("settings", "a: two"))); err == nil {
			return fmt.Errorf("it allows the change in %s", s.Namespace)
		}
		return nil
	})
	mentions(t, s.refused(configMap("settings", "a: two")), "not before Monday")
}

func TestRecreatedStatefulSetKeepsTheReplicasThatOthersSet(t *testing.T) {
	for name, c := range map[string]struct{ replicas, rules string }{
		"left out of the manifest": {"", "[]"},
		"under a rule":             {"replicas: 2,", "[{group: apps, kind: StatefulSet, jsonPointers: [/spec/replicas]}]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			var err error
			s.Ignore, err = normalize.Parse([]byte(c.rules))
			must(t, err)
			s.Policy.RecreateImmutable = true
			s.sync(strings.Replace(database("data=1Gi"), "replicas: 2,", c.replicas, 1))
			s.patch("StatefulSet/db", "autoscaler", `{"spec": {"replicas": 3}}`, "scale")
			pod := s.cluster.Await(t, "v1", "Pod", s.Namespace, "db-2", exists).GetUID()
			s.sync(strings.Replace(database("data=2Gi"), "replicas: 2,", c.replicas, 1))
			s.wantField("StatefulSet/db", "spec.replicas", int64(3))
			equal(t, "the last pod's UID", s.live("Pod/db-2").GetUID(), pod)
		})
	}
}

func TestMissingRightToGrowClaimsIsAWarning(t *testing.T) {
	s := newScene(t)
	user := "tenant-" + s.Namespace
	s.config, s.Policy.RecreateImmutable = s.cluster.UserConfig(user), true
	s.cluster.Grant(t, user, s.Namespace, controlplane.Rule{
		APIGroups: []string{"", "apps"}, Resources: []string{"secrets", "statefulsets"},
		Verbs: []string{"get", "create", "patch", "delete"},
	})
	s.sync(database("data=1Gi"))
	warns(t, s.sync(database("data=2Gi")), "data-db-0: it keeps its size")
}
