package main

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/keelson-sdk/keelson/hooks"
)

// store keeps the state in a ConfigMap. An update carries the resourceVersion
// that was read, which makes it the compare-and-swap that the machine needs.
type store struct {
	configMaps dynamic.ResourceInterface
	name       string
	read       *unstructured.Unstructured
}

func (s *store) load(ctx context.Context) (state hooks.State, err error) {
	s.read, err = s.configMaps.Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		s.read, err = s.configMaps.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": s.name}, "data": map[string]any{"state": "{}"},
		}}, metav1.CreateOptions{})
	}
	if err != nil {
		return state, err
	}
	saved, _, _ := unstructured.NestedString(s.read.Object, "data", "state")
	err = json.Unmarshal([]byte(saved), &state)
	return state, err
}

func (s *store) save(ctx context.Context, state hooks.State) error {
	encoded, err := json.Marshal(state)
	if err != nil {
		return err
	}
	s.read.Object["data"] = map[string]any{"state": string(encoded)}
	s.read, err = s.configMaps.Update(ctx, s.read, metav1.UpdateOptions{})
	return err
}
