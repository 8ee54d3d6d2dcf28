// Command only-hooks is a host that takes nothing from Keelson but package
// hooks. It brings its own client, and saves the state in a ConfigMap after
// every step, so it can be interrupted at any point and run again.
//
// It runs one Job and writes two ConfigMaps in the kubeconfig's current namespace:
//
//	go run ./examples/only-hooks VERSION
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/keelson-sdk/keelson/hooks"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: only-hooks VERSION")
	}
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	config, err := kubeconfig.ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		log.Fatal(err)
	}
	if err := upgrade(context.Background(), dynamic.NewForConfigOrDie(config), namespace, os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func upgrade(ctx context.Context, cluster dynamic.Interface, namespace, version string, out io.Writer) error {
	plan, err := hooks.NewPlan(render(namespace, version), hooks.Upgrade, hooks.PlanOptions{})
	if err != nil {
		return err
	}
	c := client{dynamic: cluster, mapper: knownKinds()}
	machine := hooks.Machine{
		Applier: c, Deleter: c, Getter: c,
		Owner:   types.NamespacedName{Namespace: namespace, Name: "shop"},
		OnEvent: func(event hooks.Event) { fmt.Fprintln(out, event) },
	}
	saved := store{configMaps: cluster.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace(namespace), name: "shop-state"}
	state, err := saved.load(ctx)
	if err != nil {
		return err
	}

	// A controller would take one turn of this loop for each reconcile.
	for state = state.Retry(); ; {
		var next time.Duration
		if state, next, err = machine.Step(ctx, plan, state); err != nil {
			return err
		}
		if err := saved.save(ctx, state); err != nil {
			return err
		}
		if next == 0 {
			return state.Err()
		}
		time.Sleep(next)
	}
}

// knownKinds stands in for the discovery-backed mapper of a larger host.
func knownKinds() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, meta.RESTScopeRoot)
	mapper.Add(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, meta.RESTScopeNamespace)
	mapper.Add(schema.GroupVersionKind{Group: "batch", Version: "v1", Kind: "Job"}, meta.RESTScopeNamespace)
	return mapper
}

func render(namespace, version string) []*unstructured.Unstructured {
	type fields = map[string]any
	return []*unstructured.Unstructured{
		{Object: fields{
			"apiVersion": "batch/v1", "kind": "Job",
			"metadata": fields{"namespace": namespace, "name": "shop-migrate", "annotations": fields{"helm.sh/hook": "pre-upgrade"}},
			"spec": fields{"template": fields{"spec": fields{
				"restartPolicy": "Never",
				"containers":    []fields{{"name": "migrate", "image": "busybox", "command": []string{"echo", "migrating to", version}}},
			}}},
		}},
		{Object: fields{
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": fields{"namespace": namespace, "name": "shop-settings"},
			"data":     fields{"version": version},
		}},
	}
}
