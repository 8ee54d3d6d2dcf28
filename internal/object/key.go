// Package object holds what every Keelson package must agree on about a
// Kubernetes object: its identity, Keelson's marks on it, and safe access to
// its content.
package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/safetext"
)

// Key identifies an object under any of its API versions.
type Key struct {
	Group, Kind, Namespace, Name string
}

// NewKey drops the version from apiVersion.
func NewKey(apiVersion, kind, namespace, name string) Key {
	return Key{Group: Group(apiVersion), Kind: kind, Namespace: namespace, Name: name}
}

// KeyOf returns the key of obj.
func KeyOf(obj *unstructured.Unstructured) Key {
	return NewKey(Identity(obj))
}

// Identity returns the fields that name obj, which are empty if it is nil. Unlike
// the getters of obj, it finds them in an object that was built of other Go types.
func Identity(obj *unstructured.Unstructured) (apiVersion, kind, namespace, name string) {
	if obj == nil {
		return "", "", "", ""
	}
	metadata := Map(obj.Object, "metadata")
	return String(obj.Object, "apiVersion"), String(obj.Object, "kind"), String(metadata, "namespace"), String(metadata, "name")
}

// GroupKind returns the object's type.
func (k Key) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.Group, Kind: k.Kind}
}

func (k Key) String() string { return Describe(k.Kind, k.Namespace, k.Name) }

// Group returns the group of apiVersion, which is empty for the core group.
func Group(apiVersion string) string {
	group, _, found := strings.Cut(apiVersion, "/")
	if !found {
		return ""
	}
	return group
}

// Describe names an object in a message, the same way in every package.
func Describe(kind, namespace, name string) string {
	if namespace != "" {
		name = namespace + "/" + name
	}
	return safetext.Line(kind + " " + name)
}

// IsCustomGroup reports an API group that is not one of Kubernetes' own. The
// ending says nothing: gateway.networking.k8s.io, for one, comes from CRDs.
func IsCustomGroup(group string) bool {
	switch name, isK8s := strings.CutSuffix(group, ".k8s.io"); name {
	case "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates", "coordination",
		"discovery", "events", "flowcontrol.apiserver", "internal.apiserver", "networking", "node", "rbac.authorization", "resource",
		"scheduling", "storage", "storagemigration":
		return !isK8s
	}
	// The server refuses a CRD whose group has no dot.
	return strings.Contains(group, ".")
}
