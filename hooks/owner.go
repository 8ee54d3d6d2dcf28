package hooks

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/object"
)

// ReleaseLabel is on every object that a [Machine] writes, and holds the name
// of its Owner. Select by it to watch those objects.
const ReleaseLabel = object.ReleaseLabel

// OwnerOf returns the owner, or release, whose mark obj carries.
func OwnerOf(obj metav1.Object) (owner types.NamespacedName, marked bool) {
	if nilcheck.IsNil(obj) {
		return owner, false
	}
	var mark string
	if content, isUnstructured := obj.(*unstructured.Unstructured); isUnstructured {
		mark = object.Annotation(content, object.OwnerAnnotation)
	} else {
		mark = obj.GetAnnotations()[object.OwnerAnnotation]
	}
	namespace, name, marked := strings.Cut(mark, "/")
	if !marked {
		return owner, false
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, true
}
