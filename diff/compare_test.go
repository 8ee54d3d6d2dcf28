package diff_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
)

func TestCompareAllPairsNamesakesByTheirEvents(t *testing.T) {
	settings := func(events, value string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"value": value}}}
		obj.SetName("settings")
		if events != "" {
			obj.SetAnnotations(map[string]string{"helm.sh/hook": events})
		}
		return obj
	}
	base := []*unstructured.Unstructured{settings("pre-install", "a"), settings("", "b"), settings("pre-delete", "c")}
	head := []*unstructured.Unstructured{settings("", "b"), settings("pre-install", "edited"), settings("", "repeated")}
	results, err := diff.New(diff.Options{}).CompareAll(t.Context(), base, head)
	var got []diff.Action
	for _, result := range results {
		got = append(got, result.Action)
	}
	if want := []diff.Action{diff.ActionNone, diff.ActionUpdate, diff.ActionUnknown, diff.ActionDelete}; !slices.Equal(got, want) || err == nil {
		t.Errorf("actions are %v with error %v, want %v and an error for the repeat", got, err, want)
	}
}
