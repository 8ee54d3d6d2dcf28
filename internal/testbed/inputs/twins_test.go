package inputs

import (
	"fmt"
	"testing"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

type (
	namedMap    map[string]any
	namedString string
)

// goForms are the ways in which a program may hold what JSON would hold otherwise.
var goForms = map[string]func(value any) any{
	"typed collections": func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			texts := map[string]string{}
			for key, child := range value {
				text, isText := child.(string)
				if !isText {
					return value
				}
				texts[key] = text
			}
			return texts
		case []any:
			if texts, ok := sliceOf[string](value); ok {
				return texts
			}
			if maps, ok := sliceOf[map[string]any](value); ok {
				return maps
			}
		}
		return value
	},
	"int":           converting(func(n int64) int { return int(n) }),
	"float64":       converting(func(n int64) float64 { return float64(n) }),
	"named maps":    converting(func(fields map[string]any) namedMap { return fields }),
	"named strings": converting(func(text string) namedString { return namedString(text) }),
}

func sliceOf[Item any](values []any) (items []Item, ok bool) {
	for _, value := range values {
		item, fits := value.(Item)
		if !fits {
			return nil, false
		}
		items = append(items, item)
	}
	return items, len(items) > 0
}

func converting[From, To any](convert func(From) To) func(any) any {
	return func(value any) any {
		if from, fits := value.(From); fits {
			return convert(from)
		}
		return value
	}
}

// rebuilt returns a copy of value in which everything below it has the given form.
func rebuilt(value any, form func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for key, child := range value {
			fields[key] = form(rebuilt(child, form))
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = form(rebuilt(item, form))
		}
		return items
	}
	return value
}

func twinsOf(objects []*object, form func(any) any) []*object {
	twins := make([]*object, len(objects))
	for i, obj := range objects {
		twins[i] = &object{Object: rebuilt(obj.Object, form).(map[string]any)}
	}
	return twins
}

func TestObjectsBuiltInGoEqualTheirJSONTwins(t *testing.T) {
	ctx, cluster, base, head := t.Context(), applytest.New("shop"), shopAt(t, 1), shopAt(t, 2)
	if _, err := apply.New(cluster, apply.Options{}).Sync(ctx, apply.Release{Name: "web", Namespace: "shop", Objects: base}); err != nil {
		t.Fatal(err)
	}
	var live []*object
	for _, obj := range base {
		live = append(live, cluster.Object(hooks.RefOf(obj)))
	}
	rules, err := normalize.Parse([]byte(`
- {group: example.com, kind: Widget, labelSelector: app=web, jsonPointers: [/spec/id], knownTypeFields: [{field: spec.cpu, type: Quantity}]}
- {group: apps, kind: Deployment, jsonPointers: [/spec/template/spec/containers/*/image], jqPathExpressions: [".spec.template.spec.containers[].args[0]"]}
- {group: apps, kind: Deployment, managedFieldsManagers: [keelson]}
- {kind: Secret, jsonPointers: [/data/a]}`))
	if err != nil {
		t.Fatal(err)
	}

	answers := func(base, head, live []*object) map[string]string {
		differ, checker := diff.New(diff.Options{Ignore: rules}), new(health.Checker)
		found := map[string]string{
			"Lint":       shown(rules.Lint(ctx, head)),
			"CompareAll": shown(differ.CompareAll(ctx, base, head)),
			"DiffAll":    shown(differ.DiffAll(ctx, head, live)),
			"CheckAll":   shown(checker.CheckAll(live)),
			"NewPlan":    shown(hooks.NewPlan(head, hooks.Upgrade, hooks.PlanOptions{})),
			"Diagnose":   shown(hooks.Machine{Getter: cluster, Clock: cluster}.Diagnose(ctx, head)),
		}
		for i, obj := range head {
			var visited []string
			err := rules.VisitIgnored(ctx, obj, live[i], func(pointer, _ string) bool {
				visited = append(visited, pointer)
				return true
			})
			for call, answer := range map[string]string{
				"VisitIgnored":  shown(visited, err),
				"Canonical":     shown(rules.Canonical(obj)),
				"Normalize":     shown(rules.Normalize(ctx, obj)),
				"Protect":       shown(rules.WithCRDs(head...).Protect(ctx, obj, live[i], "keelson")),
				"UpdateMatters": shown(rules.UpdateMatters(ctx, live[i], live[i])),
				"Check":         shown(checker.WithCRDs(head...).Check(live[i])),
				"Diff":          shown(diff.New(diff.Options{DryRunner: cluster}).Diff(ctx, obj, live[i])),
				"RefOf, IsHook": shown(hooks.RefOf(obj), hooks.IsHook(obj)),
				"OwnerOf":       shown(hooks.OwnerOf(live[i])),
			} {
				found[fmt.Sprintf("%s of object %d", call, i)] = answer
			}
		}
		return found
	}
	want := answers(base, head, live)
	for name, form := range goForms {
		for call, got := range answers(twinsOf(base, form), twinsOf(head, form), twinsOf(live, form)) {
			if got != want[call] {
				t.Errorf("%s, with %s:\n got %s\nwant %s", call, name, got, want[call])
			}
		}
	}
}
