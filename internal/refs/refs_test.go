package refs

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestWhatIsInTheWay(t *testing.T) {
	service := func(spec string) string { return "{apiVersion: v1, kind: Service, spec: " + spec + "}" }
	ingress := func(class, path string) string {
		return "{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: '" + class + "', rules: [{host: a.test, http: {paths: [{path: " + path + "}]}}]}}"
	}
	workload := func(pod string) string {
		return "{apiVersion: apps/v1, kind: DaemonSet, spec: {template: {spec: " + pod + "}}}"
	}
	const autoscaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
	for _, test := range []struct{ holder, manifest, want string }{
		{service("{ports: [{nodePort: 30080}]}"), service("{healthCheckNodePort: 30080}"), "the node port 30080"},
		{service("{ports: [{nodePort: 30080}]}"), service("{ports: [{port: 30080}]}"), ""},
		{service("{clusterIP: 10.0.0.9}"), service("{clusterIPs: [10.0.0.9]}"), "the cluster IP 10.0.0.9"},
		{service("{clusterIP: None}"), service("{clusterIP: None}"), ""},
		{service("{loadBalancerIP: 192.0.2.1}"), service("{loadBalancerIP: 192.0.2.1}"), "the load balancer IP 192.0.2.1"},
		{ingress("nginx", "/"), ingress("", "/"), "the Ingress host and path a.test/"},
		{ingress("nginx", "/"), ingress("other", "/"), ""},
		{ingress("nginx", "/"), ingress("nginx", "/api"), ""},
		{workload("{containers: [{ports: [{hostPort: 53}]}]}"), workload("{hostNetwork: true, containers: [{ports: [{containerPort: 53}]}]}"), "the host port 53/TCP"},
		{workload("{containers: [{ports: [{hostPort: 53}]}]}"), workload("{containers: [{ports: [{hostPort: 53, protocol: UDP}]}]}"), ""},
		{
			"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}",
			workload("{volumes: [{persistentVolumeClaim: {claimName: data-db-0}}]}"), "PersistentVolumeClaim data-db-0",
		},
		{autoscaler, autoscaler, "the scale of Deployment web"},
	} {
		holders, manifest := Holders{}, parse(t, test.manifest)
		holders.Add(parse(t, test.holder))
		got := append(holders.InTheWayOf(manifest, nil), Conflict{})[0].What
		if got != test.want {
			t.Errorf("%s keeps %q from %s, want %q", test.holder, got, test.manifest, test.want)
		}
		if rest := holders.InTheWayOf(manifest, manifest); len(rest) > 0 {
			t.Errorf("%s has %s already, and still needs it", test.manifest, rest[0].What)
		}
	}
}

func TestOnlyLoosens(t *testing.T) {
	const (
		backend = "clientConfig: {service: {name: hook}}"
		rules   = "rules: [{operations: [CREATE, UPDATE], apiGroups: [''], apiVersions: [v1], resources: ['*']}]"
		scope   = "namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [a]}]}"
		usual   = "name: one, " + backend + ", " + rules + ", " + scope
	)
	configuration := func(webhooks string) *unstructured.Unstructured {
		return parse(t, "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: ["+webhooks+"]}")
	}
	live := configuration("{name: one, failurePolicy: Fail, objectSelector: {}, clientConfig: {caBundle: YQ==, service: {name: hook, port: 443}}, " + rules + ", " + scope + "}")
	for webhooks, want := range map[string]bool{
		"{" + usual + "}":                        false,
		"":                                       true,
		"{failurePolicy: Ignore, " + usual + "}": true,
		"{failurePolicy: Ignore, " + usual + "}, {name: two}":    false,
		"{objectSelector: {matchLabels: {a: b}}, " + usual + "}": true,
		"{name: one, " + backend + ", " + rules + "}":            false,
		"{name: one, " + backend + ", " + rules + ", namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [a, b]}]}}":       true,
		"{name: one, " + backend + ", " + scope + ", rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}]}":      true,
		"{name: one, " + backend + ", " + scope + ", rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods/exec]}]}": false,
		"{name: one, clientConfig: {service: {name: next}}, objectSelector: {matchLabels: {a: b}}, " + rules + ", " + scope + "}":                  false,
	} {
		if got := OnlyLoosens(configuration(webhooks), live); got != want {
			t.Errorf("OnlyLoosens is %t for [%s]", got, webhooks)
		}
	}
}

func TestReferencesAreReadAsTheyAreWritten(t *testing.T) {
	want := []string{"/namespaces/shop/Secret/db", "rbac.authorization.k8s.io/ClusterRole/system:view", "/Namespace/namespaces"}
	obj := parse(t, "{kind: Secret, metadata: {annotations: {config.kubernetes.io/depends-on: \""+want[0]+" ,\\n"+want[1]+","+want[0]+","+want[2]+",\"}}}")
	targets, err := DependsOn(obj)
	var got []string
	for _, target := range targets {
		got = append(got, Reference(target))
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestMalformedReferences(t *testing.T) {
	for _, text := range []string{
		"Secret", "/Secret", "/Secret/", "//a", "/secret/a", "/9Secret/a", "/Se_cret/a", "/Secret/a/b", "/Secret/a b", "/Secret/a\tb",
		"v1/Secret/a", "Example.com/Widget/a", "/namespaces/a", "/namespaces/shop/Secret", "/namespaces//Secret/a", "/namespaces/Shop/Secret/a",
	} {
		if key, ok := parseReference(text); ok {
			t.Errorf("%q is read as %#v", text, key)
		}
	}
}
