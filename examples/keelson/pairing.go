package main

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identify(obj *unstructured.Unstructured) identity {
	return identity{obj.GroupVersionKind().GroupKind(), obj.GetNamespace(), obj.GetName() + obj.GetGenerateName()}
}

// placeInNamespace gives namespace to the manifests that name none. Without a
// cluster, a kind is known to be namespaced only if one of samples shows it.
func placeInNamespace(manifests objects, namespace string, samples objects) {
	namespaced := map[schema.GroupKind]bool{}
	for _, obj := range samples {
		if id := identify(obj); id.namespace != "" {
			namespaced[id.kind] = true
		}
	}
	for _, obj := range manifests {
		if id := identify(obj); namespace != "" && id.namespace == "" && namespaced[id.kind] {
			obj.SetNamespace(namespace)
		}
	}
}

// pairWithLive gives each manifest its live object. The file may hold anything,
// so what the manifests lack is no removal.
func pairWithLive(desired, live objects, namespace string) ([]diff.Pair, error) {
	placeInNamespace(desired, namespace, live)
	namespaces := map[identity][]string{}
	for _, obj := range live {
		id := identify(obj)
		id.namespace = ""
		namespaces[id] = append(namespaces[id], obj.GetNamespace())
	}
	for _, pair := range diff.Match(desired, live)[:len(desired)] {
		switch candidates := namespaces[identify(pair.Desired)]; {
		case pair.Live != nil || len(candidates) < 2:
		case slices.Contains(candidates, "default"):
			pair.Desired.SetNamespace("default")
		default:
			return nil, fmt.Errorf("%s names no namespace, and --live has it in %s; choose one with -n", hooks.RefOf(pair.Desired), strings.Join(candidates, " and "))
		}
	}
	return diff.Match(desired, live)[:len(desired)], nil
}
