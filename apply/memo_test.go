package apply

import (
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

func TestAMemoGivesEachStepARecordOfItsOwn(t *testing.T) {
	release := types.NamespacedName{Namespace: "shop", Name: "web"}
	saved := newRecord(release)
	saved.Main.State = hooks.State{Run: 1, Operation: hooks.Install, Waits: []hooks.Diagnosis{{Message: "waits"}}}
	saved.Inventory = []entry{{
		Ref:         hooks.Ref{APIVersion: "v1", Kind: "ConfigMap", Name: "a"},
		Annotations: map[string]string{"a": "1"}, FormerMarks: map[string]string{"a": "1"}, Spared: &hooks.Diagnosis{Message: "kept"},
		Restart: &restart{Count: "1", Before: map[string]string{"a": "1"}}, Held: []normalize.HeldValue{{Live: map[string]any{"a": "1"}}},
	}}
	for fields, i := reflect.ValueOf(saved.Inventory[0]), 0; i < fields.NumField(); i++ {
		if kind := fields.Field(i).Kind(); (kind == reflect.Map || kind == reflect.Slice || kind == reflect.Pointer) && fields.Field(i).IsNil() {
			t.Errorf("cloneInventory must copy %s, and this test must fill it", fields.Type().Field(i).Name)
		}
	}
	data, err := saved.encode()
	if err != nil {
		t.Fatal(err)
	}
	var m memo
	for range 3 {
		got, err := m.decodeRecord(data, release)
		if err != nil || !reflect.DeepEqual(got, saved) {
			t.Fatalf("error %v, and the inventory differs by %s", err, cmp.Diff(saved.Inventory, got.Inventory))
		}
		e := &got.Inventory[0]
		e.Annotations["a"], e.FormerMarks["a"], e.Restart.Before["a"], e.Spared.Message, e.Name = "2", "2", "2", "2", "2"
		e.Held[0].Live.(map[string]any)["a"], got.Main.State.Waits[0].Message = "2", "2"
	}
}

func TestAMemoReusesAPlanOnlyForEqualInput(t *testing.T) {
	configMap := func(name string) []*unstructured.Unstructured {
		return []*unstructured.Unstructured{{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}}}}
	}
	funcs := []hooks.Func{{Name: "backup", Events: []hooks.HookEvent{hooks.PreInstall}}}
	for name, tc := range map[string]struct {
		object       string
		op           hooks.Operation
		before, opts hooks.PlanOptions
		reused       bool
	}{
		"all equal":         {object: "a", op: hooks.Install, reused: true},
		"another object":    {object: "b", op: hooks.Install},
		"another operation": {object: "a", op: hooks.Upgrade},
		"another option":    {object: "a", op: hooks.Install, opts: hooks.PlanOptions{NoWait: true}},
		"functions":         {object: "a", op: hooks.Install, before: hooks.PlanOptions{Funcs: funcs}, opts: hooks.PlanOptions{Funcs: funcs}},
	} {
		var m memo
		first, firstErr := m.newPlan(configMap("a"), hooks.Install, tc.before)
		second, secondErr := m.newPlan(configMap(tc.object), tc.op, tc.opts)
		if firstErr != nil || secondErr != nil || (first == second) != tc.reused {
			t.Errorf("%s: reused is %t, with errors %v and %v", name, first == second, firstErr, secondErr)
		}
	}
}

func TestAMemoIsFreedWhenItsRunEndsOrIsAbandoned(t *testing.T) {
	kept, now := memos{byRelease: map[types.NamespacedName]usedMemo{}}, time.Unix(1e9, 0)
	ending, abandoned := types.NamespacedName{Name: "ending"}, types.NamespacedName{Name: "abandoned"}
	underWay := &record{Main: run{State: hooks.State{Run: 1, Operation: hooks.Upgrade}}}
	kept.noteStep(ending, underWay, now)
	kept.noteStep(abandoned, underWay, now)
	if kept.of(ending) == nil || kept.of(abandoned) == nil {
		t.Fatal("a run under way has no memo")
	}
	kept.noteStep(ending, &record{Main: run{State: hooks.State{Run: 1, Operation: hooks.Upgrade, Outcome: hooks.Failed}}}, now.Add(memoLifetime))
	if len(kept.byRelease) > 0 {
		t.Errorf("still kept: %v", kept.byRelease)
	}
}
