package kube_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
)

func TestOnlyTheServerSaysThatAGroupIsNotServed(t *testing.T) {
	page := func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<html>gateway</html>", http.StatusNotFound)
	}
	signed := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Audit-Id", "1")
		http.NotFound(w, r)
	}
	aggregated := func(resources string) http.HandlerFunc {
		return answer(http.StatusOK, `{"kind":"APIGroupDiscoveryList","items":[{"metadata":{"name":"apps"},"versions":[{"version":"v1","resources":`+resources+`}]}]}`)
	}
	for name, c := range map[string]struct {
		group, root  http.HandlerFunc
		wantUnserved bool
	}{
		"the server's signature":        {signed, page, true},
		"a gateway's page, twice":       {page, page, false},
		"a gateway's plain text, twice": {http.NotFound, http.NotFound, false},
		"a list that holds the group":   {page, answer(http.StatusOK, `{"kind":"APIGroupList","groups":[{"name":"apps","versions":[{"version":"v1"}]}]}`), false},
		"a list that lacks it":          {http.NotFound, answer(http.StatusOK, `{"kind":"APIGroupList","groups":[]}`), true},
		"a list with its resources":     {http.NotFound, aggregated(`[{"resource":"deployments"}]`), false},
		"a list with none":              {http.NotFound, aggregated(`null`), true},
		"no list":                       {page, answer(http.StatusOK, `{}`), false},
	} {
		client := newClient(t, serveObjects(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/apis" {
				c.root(w, r)
			} else {
				c.group(w, r)
			}
		}))
		_, err := client.Map(t.Context(), schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"})
		if meta.IsNoMatchError(err) != c.wantUnserved || apierr.IsPassing(err) == c.wantUnserved {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAGatewaysPageIsReportedWithItsAddress(t *testing.T) {
	for _, code := range []int{http.StatusOK, http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway} {
		config := serveObjects(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>gateway</html>", code) })
		address := strings.TrimPrefix(config.Host, "http://")
		config.Host = "http://user:hunter2@" + address
		client := newClient(t, config)
		for call, err := range map[string]error{
			"a get":     getSettings(t.Context(), client),
			"a list":    errorOf(client.List(t.Context(), hooks.ListOptions{APIVersion: "v1", Kind: "ConfigMap"})),
			"a mapping": errorOf(client.Map(t.Context(), schema.GroupVersionKind{Group: "batch", Version: "v1", Kind: "Job"})),
		} {
			told := fmt.Sprint(apierr.Sort(err))
			if !strings.Contains(told, address) || strings.Contains(told, "hunter2") || strings.Contains(told, "<html>") {
				t.Errorf("%s that met status %d gave: %s", call, code, told)
			}
		}
	}
}

func TestAnyOtherDocumentIsNoEmptyList(t *testing.T) {
	client := newClient(t, serveObjects(t, answer(http.StatusOK, `{"kind":"Status"}`)))
	if _, err := client.List(t.Context(), hooks.ListOptions{APIVersion: "v1", Kind: "ConfigMap"}); !apierr.IsPassing(err) {
		t.Errorf("got %v", err)
	}
}

func TestOfTwoResourcesWithOneKindTheOneWithTheVerbsIsChosen(t *testing.T) {
	client := newClient(t, serveObjects(t, answer(http.StatusOK, `{"kind":"APIResourceList","resources":[
		{"name":"processedtemplates","kind":"Template","verbs":["create"]},
		{"name":"templates","kind":"Template","verbs":["create","delete","get","list","patch"]},
		{"name":"templateviews","kind":"Template","verbs":["get","list"]}]}`)))
	mapping, err := client.Map(t.Context(), schema.GroupVersionKind{Group: "template.openshift.io", Version: "v1", Kind: "Template"})
	if err != nil || mapping.Resource.Resource != "templates" {
		t.Errorf("got %+v, %v", mapping, err)
	}
}
