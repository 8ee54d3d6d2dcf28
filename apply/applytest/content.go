package applytest

import (
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// fields is an object's content, or a map inside it. Stored content is never
// modified, so versions of an object share whatever did not change.
type fields = map[string]any

// receive returns a caller's object in the types that JSON has, for reading only.
func receive(obj *unstructured.Unstructured) (fields, error) {
	if obj == nil || obj.Object == nil {
		return nil, apierrors.NewBadRequest("the object is empty")
	}
	content, _, err := tree.Plain(obj.Object)
	if err != nil {
		return nil, apierrors.NewBadRequest(object.KeyOf(obj).String() + " is not JSON: " + err.Error())
	}
	return content, nil
}

// export returns a copy that a caller may keep, or nil for no content.
func export(content fields) *unstructured.Unstructured {
	if content == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: tree.CopyMap(content)}
}

// view lends content to code that only reads it.
func view(content fields) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: content}
}

// withDefault sets path unless it has a value.
func withDefault(content fields, value any, path ...string) fields {
	if object.Field(content, path...) != nil {
		return content
	}
	return tree.With(content, value, path...)
}

// without returns content less some top-level fields.
func without(content fields, names ...string) fields {
	copied := maps.Clone(content)
	for _, name := range names {
		delete(copied, name)
	}
	return copied
}

// dropEmpty removes, in place, the fields that a Go type would omit.
func dropEmpty(content fields) fields {
	maps.DeleteFunc(content, func(_ string, value any) bool { return tree.Empty(value) || value == "" })
	return content
}

// listOf returns items as unstructured content, and nil for none.
func listOf[T any](items []T) any {
	if len(items) == 0 {
		return nil
	}
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

func intOr(fallback int64, content fields, path ...string) int64 {
	if number, ok := object.Int(content, path...); ok {
		return number
	}
	return fallback
}

func metaString(content fields, name string) string { return object.String(content, "metadata", name) }

func isTerminating(content fields) bool { return metaString(content, "deletionTimestamp") != "" }

func finalizersOf(content fields) []string { return view(content).GetFinalizers() }

func hasFinalizer(content fields, name string) bool {
	return slices.Contains(finalizersOf(content), name)
}

// withFinalizer adds or removes one finalizer.
func withFinalizer(content fields, name string, present bool) fields {
	if hasFinalizer(content, name) == present {
		return content
	}
	finalizers := slices.DeleteFunc(finalizersOf(content), func(held string) bool { return held == name })
	if present {
		finalizers = append(finalizers, name)
	}
	return tree.With(content, listOf(finalizers), "metadata", "finalizers")
}

func ownersOf(content fields) []fields { return object.Maps(content, "metadata", "ownerReferences") }

// condition is one item of status.conditions.
type condition struct {
	name            string
	holds           bool
	reason, message string
}

func conditionHolds(content fields, name string) bool {
	return object.Condition(view(content), name, "True") != nil
}

// withConditions returns status with conditions added or replaced. One that changes does so at now.
func withConditions(now time.Time, status fields, conditions ...condition) fields {
	items := object.Maps(status, "conditions")
	for _, next := range conditions {
		item := dropEmpty(fields{"type": next.name, "status": "False", "reason": next.reason, "message": next.message, "lastTransitionTime": now.Format(time.RFC3339)})
		if next.holds {
			item["status"] = "True"
		}
		at := slices.IndexFunc(items, func(old fields) bool { return old["type"] == next.name })
		if at < 0 {
			items = append(items, item)
			continue
		}
		if since := items[at]["lastTransitionTime"]; since != nil && items[at]["status"] == item["status"] {
			item["lastTransitionTime"] = since
		}
		items[at] = item
	}
	return tree.With(status, listOf(items), "conditions")
}
