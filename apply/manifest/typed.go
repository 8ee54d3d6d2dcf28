package manifest

import (
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// FromObjects turns typed objects into manifests that state only what was set. It leaves
// out what Go's zero values would add, such as creationTimestamp: null and an empty status.
// An unstructured object is passed on as it is.
//
// scheme gives the apiVersion and kind of objects that lack them. It may be nil if none does.
func FromObjects(scheme runtime.ObjectTyper, objects ...runtime.Object) ([]*unstructured.Unstructured, error) {
	manifests := make([]*unstructured.Unstructured, len(objects))
	for i, obj := range objects {
		var err error
		if manifests[i], err = fromObject(scheme, obj); err != nil {
			return nil, fmt.Errorf("object %d, a %T: %w", i+1, obj, err)
		}
	}
	return manifests, nil
}

func fromObject(scheme runtime.ObjectTyper, obj runtime.Object) (*unstructured.Unstructured, error) {
	if nilcheck.IsNil(obj) || reflect.TypeOf(obj).Kind() != reflect.Pointer {
		return nil, errors.New("it is nil, or not a pointer")
	}
	if manifest, isUnstructured := obj.(*unstructured.Unstructured); isUnstructured {
		return manifest, nil
	}
	gvk := obj.GetObjectKind().GroupVersionKind()
	if gvk.Kind == "" || gvk.Version == "" {
		if nilcheck.IsNil(scheme) {
			return nil, errors.New("it has no apiVersion and kind, and there is no scheme to tell them")
		}
		kinds, _, err := scheme.ObjectKinds(obj)
		if err != nil {
			return nil, err
		}
		gvk = kinds[0]
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	// A type that converts does so when it is zero too.
	zero, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(reflect.New(reflect.TypeOf(obj).Elem()).Interface())
	if tree.Equal(content["status"], zero["status"]) {
		delete(content, "status")
	}
	manifest := &unstructured.Unstructured{Object: tree.WithoutNulls(content)}
	manifest.SetGroupVersionKind(gvk)
	dropNestedZeros(manifest)
	return manifest, nil
}

// dropNestedZeros removes the zero values that the server replaces, and that would so show as drift.
func dropNestedZeros(manifest *unstructured.Unstructured) {
	if object.IsCustomGroup(manifest.GroupVersionKind().Group) {
		return
	}
	for _, port := range object.Maps(manifest.Object, "spec", "ports") {
		if tree.Equal(port["targetPort"], int64(0)) {
			delete(port, "targetPort")
		}
	}
	for _, claim := range object.Maps(manifest.Object, "spec", "volumeClaimTemplates") {
		if tree.Empty(claim["status"]) {
			delete(claim, "status")
		}
	}
}
