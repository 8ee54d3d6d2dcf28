package health_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// parse builds an object from "apiVersion Kind" and its other fields in YAML's flow style.
func parse(t testing.TB, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	documents, err := yamldoc.Read([]byte("{" + fields + "}"))
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	obj := &unstructured.Unstructured{Object: map[string]any{}}
	if len(documents) > 0 {
		obj.Object, _ = documents[0].Value.(map[string]any)
	}
	apiVersion, name, _ := strings.Cut(kind, " ")
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(name)
	return obj
}

// verdict is a result without its message: "Degraded Stalled final".
func verdict(result health.Result) string {
	text := string(result.Status) + " " + string(result.Reason)
	if result.Finished {
		text += " finished"
	}
	if result.Final {
		text += " final"
	}
	return text
}

// table maps a kind to its cases.
type table map[string][]struct{ name, fields, want string }

func (cases table) run(t *testing.T, checker *health.Checker) {
	t.Helper()
	for kind, list := range cases {
		for _, c := range list {
			obj := parse(t, kind, c.fields)
			t.Run(obj.GetKind()+"/"+c.name, func(t *testing.T) {
				if got := checker.Check(obj); verdict(got) != c.want {
					t.Errorf("got %s (%s), want %s", verdict(got), got.Message, c.want)
				}
			})
		}
	}
}

func newChecker(t testing.TB, rules ...health.Rule) *health.Checker {
	t.Helper()
	checker, err := health.New(health.Options{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	return checker
}
