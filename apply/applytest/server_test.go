package applytest_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

type client interface {
	hooks.Getter
	hooks.Applier
	hooks.Deleter
}

// session makes calls in one namespace, and sums up each answer in a word.
type session struct {
	*testing.T
	client    client
	namespace string
	last      *unstructured.Unstructured
}

func (s *session) local(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if obj.GetNamespace() != "default" {
		return obj
	}
	return edited(obj, s.namespace, "metadata.namespace")
}

func (s *session) answer(obj *unstructured.Unstructured, err error) string {
	switch {
	case apierr.IsImmutable(err):
		return "immutable"
	case apierr.IsSchemaRefusal(err):
		return "refused by schema"
	case apierr.IsFieldConflict(err):
		return "field conflict"
	case err != nil:
		s.Log(err)
		return cmp.Or(string(apierrors.ReasonForError(err)), "server error")
	}
	previous := s.last
	s.last = obj
	if previous != nil && isUnchanged(previous, obj) {
		return "unchanged"
	}
	return fmt.Sprint("generation ", obj.GetGeneration())
}

// controllers writes status at moments of its own on a real cluster.
const controllers = "kube-controller-manager"

func isUnchanged(before, after *unstructured.Unstructured) bool {
	if slices.ContainsFunc(after.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == controllers }) {
		return before.GetUID() == after.GetUID() && before.GetGeneration() == after.GetGeneration() && maps.Equal(before.GetLabels(), after.GetLabels())
	}
	return before.GetResourceVersion() == after.GetResourceVersion()
}

func (s *session) applyAs(manager string, obj *unstructured.Unstructured) string {
	return s.answer(s.client.Apply(s.Context(), s.local(obj), hooks.ApplyOptions{FieldManager: manager}))
}

func (s *session) apply(obj *unstructured.Unstructured) string { return s.applyAs("first", obj) }

func (s *session) create(obj *unstructured.Unstructured) string {
	return s.answer(s.client.Create(s.Context(), s.local(obj), hooks.CreateOptions{FieldManager: "first"}))
}

func (s *session) patch(patch string) string {
	return s.answer(s.client.Patch(s.Context(), hooks.RefOf(s.last), []byte(patch), hooks.PatchOptions{FieldManager: "patcher"}))
}

// delete returns the finalizers that hold the last object afterwards.
func (s *session) delete(policy metav1.DeletionPropagation) string {
	must(s, s.client.Delete(s.Context(), hooks.RefOf(s.last), hooks.DeleteOptions{Propagation: policy}))
	obj, err := s.client.Get(s.Context(), hooks.RefOf(s.last), hooks.GetOptions{})
	if s.answer(obj, err); apierrors.IsNotFound(err) {
		return "gone"
	}
	return strings.Join(obj.GetFinalizers(), " ")
}

func (s *session) field(dotted string) string {
	return fmt.Sprint(object.Field(s.last.Object, strings.Split(dotted, ".")...))
}

func (s *session) managers() string {
	var managers []string
	for _, entry := range s.last.GetManagedFields() {
		if entry.Manager != controllers {
			managers = append(managers, entry.Manager+"/"+string(entry.Operation))
		}
	}
	slices.Sort(managers)
	return strings.Join(managers, " ")
}

func (s *session) is(got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("got %q, want %q", got, want)
	}
}

// serverBehaviors hold for an API server whose garbage collector is stalled.
var serverBehaviors = map[string]func(s *session){
	"generations and no-op writes": func(s *session) {
		s.is(s.apply(deployment()), "generation 1")
		s.is(s.field("spec.replicas"), "1")
		s.is(s.apply(deployment()), "unchanged")
		s.is(s.patch(`{"status":{"replicas":9}}`), "unchanged")
		s.is(s.patch(`{"metadata":{"labels":{"a":"b"}}}`), "generation 1")
		s.is(s.patch(`{"metadata":{"annotations":{"a":"b"}}}`), "generation 2")
		s.is(s.patch(`{"spec":{"replicas":2}}`), "generation 3")
		s.is(s.patch(`{"spec":{"replicas":2}}`), "unchanged")
	},
	"ownership": func(s *session) {
		s.is(s.apply(edited(deployment(), 2, "spec.replicas")), "generation 1")
		s.is(s.applyAs("second", edited(deployment(), 3, "spec.replicas")), "field conflict")
		s.is(s.patch(`{"spec":{"replicas":4}}`), "generation 2")
		s.is(s.managers(), "first/Apply patcher/Update")
		s.is(s.apply(deployment()), "unchanged")
		s.is(s.field("spec.replicas"), "4")
	},
	"a dropped field returns to its default": func(s *session) {
		s.apply(edited(deployment(), 2, "spec.replicas"))
		s.is(s.apply(deployment()), "generation 2")
		s.is(s.field("spec.replicas"), "1")
	},
	"a created field survives an apply without it": func(s *session) {
		s.create(edited(configMap("a"), "2", "data.b"))
		s.apply(configMap("a"))
		s.is(s.field("data.b"), "2")
		s.is(s.managers(), "first/Apply first/Update")
	},
	"ownership can be handed over": func(s *session) {
		s.create(edited(configMap("a"), "2", "data.b"))
		s.patch(`{"metadata":{"managedFields":[{"manager":"first","operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:a":{},"f:b":{}}}}]}}`)
		s.apply(configMap("a"))
		s.is(s.field("data"), "map[a:1]")
	},
	"stringData": func(s *session) {
		secret := parse(`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: x, b: z}}`)
		s.apply(secret)
		s.is(s.field("stringData"), "<nil>")
		s.is(s.apply(secret), "unchanged")
		s.apply(edited(secret, nil, "stringData.b"))
		s.is(s.field("data"), "map[a:eA== b:eg==]")
		s.is(s.apply(edited(secret, "example.com/other", "type")), "immutable")
	},
	"immutable fields": func(s *session) {
		s.apply(deployment())
		s.is(s.patch(`{"spec":{"selector":{"matchLabels":{"app":"b"}},"template":{"metadata":{"labels":{"app":"b"}}}}}`), "immutable")
		s.apply(job("suspend: true", ""))
		// The real Job controller may write its first status at any moment, which is a change but no new generation.
		s.is(strings.Replace(s.apply(job("suspend: true", "")), "generation 1", "unchanged", 1), "unchanged")
		s.is(s.apply(job("suspend: true", "nodeSelector: {a: b}")), "generation 2")
		s.is(s.apply(job("suspend: true", "hostname: other")), "immutable")
		s.apply(edited(configMap("a"), true, "immutable"))
		s.is(s.patch(`{"data":{"a":"2"}}`), "immutable")
	},
	"refusals": func(s *session) {
		s.is(s.apply(edited(deployment(), 1, "spec.replicaz")), "refused by schema")
		s.is(s.apply(edited(deployment(), "many", "spec.replicas")), "refused by schema")
		s.is(s.apply(edited(configMap("a"), "missing", "metadata.namespace")), "NotFound")
		s.is(s.applyAs("", configMap("a")), "Invalid")
		s.is(s.create(edited(configMap("a"), "1", "metadata.resourceVersion")), "server error")
		s.is(s.apply(edited(configMap("a"), strings.Repeat("x", 1<<20+1), "data.a")), "Invalid")
	},
	"preconditions on a custom kind": func(s *session) {
		s.is(s.apply(edited(widget(), "other", "metadata.uid")), "Conflict")
		s.is(s.apply(edited(widget(), "1", "metadata.resourceVersion")), "generation 1")
		s.is(s.apply(edited(widget(), "1", "metadata.resourceVersion")), "Conflict")
		s.is(s.apply(edited(widget(), "other", "metadata.uid")), "Invalid")
		s.is(s.patch(`{"metadata":{"uid":"other","resourceVersion":"1"}}`), "Conflict")
		s.is(s.apply(edited(widget(), 2, "spec.size")), "generation 2")
	},
	"each policy replaces the collector's finalizer": func(s *session) {
		s.apply(job("suspend: true", ""))
		s.is(s.delete(""), "orphan")
		s.is(s.field("metadata.generation"), "2")
		s.is(s.delete(metav1.DeletePropagationForeground), "foregroundDeletion")
		s.is(s.delete(""), "foregroundDeletion")
		s.is(s.patch(`{"metadata":{"finalizers":["example.com/late"]}}`), "Invalid")
		s.is(s.delete(metav1.DeletePropagationBackground), "gone")
	},
	"no version matches when a delete drops the last finalizer": func(s *session) {
		s.apply(configMap("a"))
		s.delete(metav1.DeletePropagationForeground)
		opts := hooks.DeleteOptions{ResourceVersion: s.last.GetResourceVersion(), Propagation: metav1.DeletePropagationBackground}
		s.is(s.answer(s.last, s.client.Delete(s.Context(), hooks.RefOf(s.last), opts)), "Conflict")
		s.is(s.delete(metav1.DeletePropagationBackground), "gone")
	},
	"a foreign finalizer stays": func(s *session) {
		s.apply(edited(configMap("a"), []string{"example.com/hold"}, "metadata.finalizers"))
		s.is(s.delete(metav1.DeletePropagationForeground), "example.com/hold foregroundDeletion")
		s.is(s.delete(metav1.DeletePropagationBackground), "example.com/hold")
		s.patch(`{"metadata":{"finalizers":null}}`)
		s.is(s.patch(`{}`), "NotFound")
	},
}

func TestBehavesLikeAnAPIServer(t *testing.T) {
	for name, behavior := range serverBehaviors {
		t.Run(name, func(t *testing.T) {
			c := applytest.New("shop")
			put(t, c, widgetCRD())
			behavior(&session{T: t, client: c, namespace: "shop"})
		})
	}
}
