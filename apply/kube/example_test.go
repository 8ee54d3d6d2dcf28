package kube_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/hooks"
)

// exampleCluster stands in for a cluster that holds one ConfigMap.
func exampleCluster() *httptest.Server {
	routes := http.NewServeMux()
	routes.Handle("/api/v1", answer(http.StatusOK, coreDiscovery))
	routes.HandleFunc("/api/v1/namespaces/shop/configmaps/settings", func(w http.ResponseWriter, r *http.Request) {
		if user := r.Header.Get("Impersonate-User"); user != "" {
			http.Error(w, user+" has no rights", http.StatusForbidden)
			return
		}
		answer(http.StatusOK, settingsJSON)(w, r)
	})
	return httptest.NewServer(routes)
}

func Example() {
	cluster := exampleCluster()
	defer cluster.Close()

	// A real config comes from clientcmd, or from rest.InClusterConfig.
	client, err := kube.New(&rest.Config{Host: cluster.URL})
	if err != nil {
		log.Panic(err)
	}
	ctx := context.Background()

	ref := hooks.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "settings"}
	live, err := client.Get(ctx, ref, hooks.GetOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("read", hooks.RefOf(live))

	_, err = client.Map(ctx, schema.GroupVersionKind{Group: "cert-manager.io", Kind: "Certificate"})
	fmt.Println("the CRD is missing:", meta.IsNoMatchError(err))
	// Output:
	// read ConfigMap shop/settings
	// the CRD is missing: true
}

func ExampleClient_AsServiceAccount() {
	cluster := exampleCluster()
	defer cluster.Close()
	client, err := kube.New(&rest.Config{Host: cluster.URL})
	if err != nil {
		log.Panic(err)
	}

	tenant, err := client.AsServiceAccount("shop", "deployer")
	if err != nil {
		log.Panic(err)
	}
	ref := hooks.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "settings"}
	_, err = tenant.Get(context.Background(), ref, hooks.GetOptions{})
	fmt.Println(err)
	// Output:
	// cannot get resource "configmaps": system:serviceaccount:shop:deployer has no rights
}
