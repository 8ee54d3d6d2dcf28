package health_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
)

// brief gives each finding as "code" or "code, fix".
func brief(findings []health.Finding) string {
	var list []string
	for _, found := range findings {
		list = append(list, strings.TrimSuffix(string(found.Code)+", "+found.Fix, ", "))
	}
	return strings.Join(list, "; ")
}

func TestLintWithoutObjects(t *testing.T) {
	for _, c := range []struct{ group, kind, want string }{
		{"example.com", "Database", ""},
		{"", "Database", ""},
		{"*.example.com", "*", ""},
		{"example.com", "Deployment", ""},
		{"apps.example.com", "StatefulSet", ""},
		{"example.com", "Redis", ""},
		{"example.com", "ProxySettings", ""},
		{"example.com", "StorageClass", ""},
		{"", "Endpoints", ""},
		{"networking.k8s.io", "NetworkPolicy", ""},
		{"example.com", "database", "kind, kind: Database"},
		{"example.com", "databases", "kind, kind: Database"},
		{"example.com", "Databases", "kind, kind: Database"},
		{"example.com", "BackupPolicies", "kind, kind: BackupPolicy"},
		{"example.com", "data*", `kind, kind: "Data*"`},
		{"", "Database.example.com", "kind, kind: Database"},
		{"", "example.com/v1/Database", "kind, kind: Database"},
		{"example.com", "Database ", "kind, kind: Database"},
		{"example.com", "{Database,Cache}", "kind"},
		{"example.com", "Datenbänke", "kind"},
		{"example.com", "/", "kind"},
		{"apps", "Statefulset", "kind, kind: StatefulSet"},
		{"apps", "Deploymnet", "kind, kind: Deployment"},
		{"", "ingresses", "kind, kind: Ingress"},
		{"apps", "Job", "group, group: batch"},
		{"apps", "Pod", `group, group: ""`},
		{"apps.k8s.io", "Deployment", "group, group: apps"},
		{"networking", "Ingress", "group, group: networking.k8s.io"},
		{"v1beta1", "Database", "group"},
		{"example", "Database", "group"},
		{"a.com,b.com", "Database", "group"},
		{"", "*Policy", `omitted-group, group: "*"`},
		{"{{ .group }}", "Database", "syntax"},
		{"example.com", "", "syntax"},
	} {
		if got := brief(health.Lint([]health.Rule{{Group: c.group, Kind: c.kind, JQ: "exists"}}, nil)); got != c.want {
			t.Errorf("group %q, kind %q: got %q, want %q", c.group, c.kind, got, c.want)
		}
	}
}

func TestLintWithObjects(t *testing.T) {
	objects := []*unstructured.Unstructured{
		nil,
		parse(t, "example.com/v1 Database", `metadata: {name: main}, status: {lag: high}`),
		parse(t, "example.com/v1 postgresql", ``),
		parse(t, "example.com/v1 DenyRules", ``),
		parse(t, "apiextensions.k8s.io/v1 CustomResourceDefinition", `spec: {group: example.com, names: {kind: DNSZone}}`),
	}
	for rules, want := range map[string]string{
		`{group: example.com, kind: Database, jq: exists}`:                            "",
		`{kind: postgresql, jq: exists}, {kind: DenyRules, jq: exists}`:               "",
		`{kind: Databse, jq: exists}`:                                                 "kind, kind: Database",
		`{kind: DnsZone, jq: exists}`:                                                 "kind, kind: DNSZone",
		`{group: exmaple.com, kind: Database, jq: exists}`:                            "group, group: example.com",
		`{group: other.org, kind: Database, jq: exists}`:                              "no-object",
		`{kind: Database, jq: .status.lag + 1}`:                                       "failure",
		`{kind: Database, jq: degraded}, {group: "*", kind: "*", jq: exists}`:         "shadowed",
		`{group: "*", kind: "*", jq: exists}, {kind: Database, jq: degraded}`:         "",
		`{kind: Database, jq: degraded}, {kind: Database, jq: .status.verdict}`:       "",
		`{kind: Database, jq: degraded}, {kind: Database, jq: .status.lag | healthy}`: "no-object",
	} {
		findings, err := health.LintText("", []byte("["+rules+"]"), objects)
		if got := brief(findings); err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", rules, got, err, want)
		}
	}
}

func TestLintWithholdsSecretValues(t *testing.T) {
	secret := parse(t, "v1 Secret", `metadata: {name: a}, stringData: {password: hunter2-hunter2}`)
	rule := health.Rule{Kind: "Secret", Func: func(obj *unstructured.Unstructured) (health.Result, error) {
		return health.Result{}, fmt.Errorf("cannot read %v", obj.Object["stringData"])
	}}
	findings := health.Lint([]health.Rule{rule}, []*unstructured.Unstructured{secret})
	if brief(findings) != "failure" || strings.Contains(findings[0].String(), "hunter2") {
		t.Errorf("got %v", findings)
	}
}

func TestRulesWithFindingsStillLoad(t *testing.T) {
	if rules, err := health.ParseRules([]byte(`[{kind: databases, jq: exists}]`)); err != nil || len(rules) != 1 {
		t.Errorf("got %v and %v", rules, err)
	}
	if _, err := health.LintText("a.yaml", []byte(`[{kind: Database, jq: "if"}]`), nil); err == nil {
		t.Error("a rule that cannot be read must be an error")
	}
}

func ExampleLintText() {
	findings, err := health.LintText("health.yaml", []byte(`rules:
  - {group: example.com, kind: Cache, jq: exists}
  - {group: example.com, kind: Databases, jq: by_condition("Online")}
`), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
	// Output:
	// health.yaml:3: health rule 2 (Databases.example.com): the kind "Databases" probably matches nothing: a kind is singular. Write: kind: Database
}
