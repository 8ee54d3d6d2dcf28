package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

func dependsOn(reference string) string { return "config.kubernetes.io/depends-on: " + reference }

// inPod adds fields to a workload's pod spec.
func inPod(workload, fields string) string {
	return strings.Replace(workload, "containers:", fields+", containers:", 1)
}

// planned previews documents, and requires that nothing would stop their sync.
func (s *scene) planned(documents ...string) apply.Preview {
	s.t.Helper()
	preview, err := s.engine().Preview(s.context(), s.with(documents...))
	must(s.t, err)
	return preview
}

func wantText(t *testing.T, text fmt.Stringer, fragment string) {
	t.Helper()
	if !strings.Contains(text.String(), fragment) {
		t.Errorf("want %q in:\n%s", fragment, text)
	}
}

func TestDependencyOnAnotherRelease(t *testing.T) {
	s := newScene(t)
	database := apply.Release{Name: "database", Namespace: s.Namespace}
	brought := make(chan error, 1)
	s.OnEvent = func(event hooks.Event) {
		if event.Type == hooks.EventWaiting && event.Diagnosis.Reason == hooks.ReasonDependencyMissing && len(brought) == 0 {
			equal(t, "the application exists", exists(s.get("Deployment/web")), false)
			database.Objects = s.with(widgetDefinition(widgetVersion("v1", true, true, "")), deployment("db", "db:1", "")).Objects
			_, err := s.engine().Sync(s.context(), database)
			brought <- err
		}
	}
	s.sync(deployment("web", "web:1", "",
		dependsOn(`"apps/namespaces/$NS/Deployment/db, apiextensions.k8s.io/CustomResourceDefinition/widgets.$NS.example.com"`)))
	must(t, <-brought)

	_, err := s.trySync(configMap("early", "", dependsOn("apps/Deployment/db")))
	diagnosed(t, err, hooks.ReasonInvalid, "has a namespace, and the reference names none")
}

func TestFailedRolloutKeepsWhatTheOldPodsUse(t *testing.T) {
	s := newScene(t)
	version := func(name string) []string {
		return []string{configMap(name, ""), inPod(deployment("web", name+":1", ""), "volumes: [{name: v, configMap: {name: "+name+"}}]")}
	}
	s.sync(version("first")...)
	s.cluster.Script(s.Namespace, func(pod *unstructured.Unstructured) controlplane.Behavior {
		return controlplane.Behavior{NeverReady: imageOf(object.Map(pod.Object, "spec")) == "broken:1"}
	})
	s.Timeouts.Health = 2 * time.Second
	_, err := s.trySync(version("broken")...)
	mentions(t, err, "timed out")
	s.wantContent(record, "ConfigMap/first", "ConfigMap/broken", "Deployment/web")
	s.Timeouts.Health = 0
	s.sync(version("mended")...)
	s.wantContent(record, "ConfigMap/mended", "Deployment/web")
}

func TestServicesHandOverTheirPorts(t *testing.T) {
	s := newScene(t)
	// The server hands out the lowest ports of its range only to those who ask for them.
	withPort := func(name string, port int) string {
		return strings.Replace(service(name, "type: NodePort"), "port: 80", fmt.Sprintf("port: 80, nodePort: %d", port), 1)
	}
	s.sync(withPort("old", 30041), withPort("z-moves", 30042), configMap("stale", ""))
	next := []string{withPort("new", 30041), withPort("a-follows", 30042), withPort("z-moves", 30043)}
	preview := s.planned(next...)
	wantText(t, preview.Plan, s.text("Service $NS/old, first because it holds the node port 30041, which Service $NS/new needs"))
	equal(t, "the new Service", preview.Objects[0].Action, diff.ActionCreate)
	s.sync(next...)
	s.wantContent(record, "Service/new", "Service/a-follows", "Service/z-moves")

	// A port that a stranger holds is refused before any write.
	s.put(withPort("stranger", 30044))
	diagnosed(t, s.refused(withPort("newer", 30044), withPort("a-follows", 30042)), hooks.ReasonInvalid, "already allocated")
}

func TestOnlyAClaimOfOneNodeIsInTheWay(t *testing.T) {
	s := newScene(t)
	s.NoWait = true
	s.put(strings.Replace(claim("shared", "none"), "ReadWriteOnce", "ReadWriteMany", 1), claim("single", "none"))
	mounting := func(name, claim string) string {
		return inPod(deployment(name, "app:1", ""), "volumes: [{name: v, persistentVolumeClaim: {claimName: "+claim+"}}]")
	}
	s.sync(mounting("old-reader", "shared"), mounting("old-writer", "single"))
	s.NoWait = false
	var first []string
	for _, task := range s.planned(mounting("reader", "shared"), mounting("writer", "single")).Plan.Stages()[0].Tasks {
		first = append(first, task.Object.Name)
	}
	equal(t, "the first stage", first, []string{"old-writer"})
}

// guard is a webhook configuration for the namespace. With no client it names a Service that does not exist.
func guard(policy, resource, operations, client string) string {
	if client == "" {
		client = "{service: {namespace: $NS, name: absent}}"
	}
	return document("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS", `webhooks: [{
  name: $NS.example.com, failurePolicy: `+policy+`, sideEffects: None, admissionReviewVersions: [v1], clientConfig: `+client+`,
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
  rules: [{apiGroups: [''], apiVersions: [v1], operations: [`+operations+`], resources: [`+resource+`]}]}]`)
}

// awaitRefusal waits until admission has learned of a new policy or webhook.
func (s *scene) awaitRefusal(probe string) {
	s.t.Helper()
	client := s.client()
	controlplane.Eventually(s.t, "a refusal", func() error {
		obj := object.With(s.with(probe).Objects[0], s.Namespace, "metadata", "namespace")
		if _, err := client.Apply(s.t.Context(), obj, hooks.ApplyOptions{FieldManager: "probe", DryRun: true}); err == nil {
			return fmt.Errorf("%s is accepted", obj.GetName())
		}
		return nil
	})
}

func TestOwnDeadWebhookIsGotPast(t *testing.T) {
	for _, resource := range []string{"configmaps", "secrets"} {
		for _, mend := range []string{"drop", "loosen", "delete"} {
			t.Run(resource+"/"+mend, func(t *testing.T) {
				s := newScene(t)
				s.sync(guard("Ignore", resource, "CREATE, UPDATE, DELETE", ""), configMap("settings", "v: a"))
				// A release's own sync could not save its record behind this webhook.
				s.cluster.Apply(t, s.Namespace, s.text(guard("Fail", resource, "CREATE, UPDATE, DELETE", "")))
				s.awaitRefusal(builtin(map[string]string{"configmaps": "ConfigMap", "secrets": "Secret"}[resource], "probe", ""))
				switch next := configMap("settings", "v: b"); mend {
				case "drop":
					if resource == "configmaps" {
						wantText(t, s.planned(next).Plan, s.text(`first because its webhook "$NS.example.com" cannot be reached`))
					}
					s.sync(next)
				case "loosen":
					wantText(t, s.planned(next, guard("Ignore", resource, "CREATE", "")).Plan, "first because it only loosens")
					s.sync(next, guard("Ignore", resource, "CREATE", ""))
				default:
					s.delete()
					s.wantContent()
					return
				}
				s.wantField("ConfigMap/settings", "data.v", "b")
			})
		}
	}
}

func TestWebhookThatWorksIsPrunedLast(t *testing.T) {
	s := newScene(t)
	s.sync(guard("Fail", "configmaps", "CREATE", s.serve(func() string { return "" })))
	stages := s.planned(configMap("settings", "")).Plan.Stages()
	equal(t, "the last stage", stages[len(stages)-1].Action, hooks.ActionPrune)
}

// serve starts a webhook that refuses with status 422 for as long as complaint returns a text, and returns its clientConfig.
func (s *scene) serve(complaint func() string) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review map[string]any
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			s.t.Error(err)
		}
		message := complaint()
		review["response"] = map[string]any{
			"uid": object.String(review, "request", "uid"), "allowed": message == "",
			"status": map[string]any{"code": 422, "reason": "Invalid", "message": message},
		}
		if err := json.NewEncoder(w).Encode(review); err != nil {
			s.t.Error(err)
		}
	}))
	s.t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf("{url: %q, caBundle: %s}", server.URL, base64.StdEncoding.EncodeToString(authority))
}

func TestChecksSeePastAWebhooksRefusal(t *testing.T) {
	s := newScene(t)
	s.put(guard("Fail", "services", "CREATE", s.serve(func() string {
		if s.get("ConfigMap/licence") == nil {
			return `there is no ConfigMap "licence"`
		}
		return ""
	})))
	s.awaitRefusal(service("probe", ""))
	diagnosed(t, s.refused(service("web", "")), hooks.ReasonInvalid, "licence")
	equal(t, "the fallback", s.planned(service("web", ""), configMap("licence", "")).Objects[0].Fallback, diff.FallbackEarlierWrite)
	s.sync(service("web", ""), configMap("licence", ""))
}

func TestChecksSeePastAPolicysRefusal(t *testing.T) {
	s := newScene(t)
	policy := func(name, resource, rule, parameter, reference string) []string {
		const group = "admissionregistration.k8s.io/v1"
		return []string{
			document(group, "ValidatingAdmissionPolicy", "$NS-"+name, `spec: {`+parameter+` validations: [{expression: "`+rule+`"}], matchConstraints: {
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
  resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: [`+resource+`]}]}}`),
			document(group, "ValidatingAdmissionPolicyBinding", "$NS-"+name, "spec: {"+reference+" policyName: $NS-"+name+", validationActions: [Deny]}"),
		}
	}
	s.put(slices.Concat(
		policy("listed", "services", "object.metadata.name in params.data", "paramKind: {apiVersion: v1, kind: ConfigMap},",
			"paramRef: {name: allowed, parameterNotFoundAction: Deny},"),
		policy("never", "deployments", "false", "", ""),
	)...)
	s.awaitRefusal(service("probe", ""))
	s.awaitRefusal(deployment("probe", "app:1", ""))

	// Nothing that the sync writes can change the mind of a policy that looks at the request alone.
	diagnosed(t, s.refused(deployment("web", "app:1", ""), configMap("allowed", "web: 'yes'")), hooks.ReasonInvalid, "denied request")
	diagnosed(t, s.refused(service("web", ""), builtin("Secret", "allowed", "")), hooks.ReasonInvalid, "denied request")
	doubting := s.engineBehindGateway("validatingadmissionpolicies", http.StatusBadGateway)
	_, err := doubting.Preview(s.context(), s.with(deployment("web", "app:1", ""), configMap("allowed", "web: 'yes'")))
	diagnosed(t, err, hooks.ReasonInvalid, "denied request")
	s.planned(service("web", ""), configMap("allowed", "web: 'yes'"))
	s.sync(service("web", ""), configMap("allowed", "web: 'yes'"))
}

func TestOneChartInTwoNamespaces(t *testing.T) {
	first := newScene(t)
	second := sceneIn(t, first.cluster, first.cluster.Namespace(t))
	// The server drops the zeros, and adds defaults.
	chart := func(properties string) []string {
		definition := first.text(widgetDefinition(widgetVersion("v1", true, true, properties)))
		return []string{strings.Replace(definition, "scope:", "preserveUnknownFields: false, scope:", 1), configMap("settings", "")}
	}
	const properties = "size: {type: integer, minimum: 0, nullable: false, description: ''}, name: {type: string}"
	first.sync(chart(properties)...)
	second.Policy = hooks.Policy{DeleteProtected: true}
	second.sync(chart(properties)...)
	first.wantSettled()
	for _, other := range []string{"size: {type: integer, minimum: 0}", "size: {type: integer}, name: {type: string}"} {
		diagnosed(t, second.refused(chart(other)...), hooks.ReasonNotOwned, "belongs to release")
	}
	second.delete()
	first.wantSettled()
}

func TestRestartOnChange(t *testing.T) {
	s := newScene(t)
	s.RestartOnChange = true
	version := func(password, other string) []string {
		return []string{
			inPod(deployment("web", "app:1", ""), "volumes: [{name: v, secret: {secretName: db}}]"),
			builtin("Secret", "db", "stringData: {password: "+password+"}"), configMap("other", "v: "+other),
		}
	}
	s.sync(version("first", "a")...)
	s.sync(version("first", "b")...)
	equal(t, "the pods started", len(s.cluster.Pods(s.Namespace)), 1)
	s.sync(version("second", "b")...)
	equal(t, "the pods started", len(s.cluster.Pods(s.Namespace)), 2)
}
