package diff_test

import (
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/normalize"
)

// inEveryMode checks that rules give one answer, whichever step gives it.
func inEveryMode(t *testing.T, ignore diff.Ignorer, desired, live *object, ignored string, changes ...string) {
	t.Helper()
	for _, strategy := range []diff.Strategy{diff.StrategyLocal, diff.StrategyAuto, diff.StrategyServer} {
		differ := diff.New(diff.Options{Strategy: strategy, Ignore: ignore, DryRunner: holding(&live)})
		for range 2 {
			result := mustDiff(t, differ, desired, live)
			wantChanges(t, result, changes...)
			var fields []string
			for _, change := range result.Ignored {
				if fields = append(fields, change.Field); change.Rule == "" {
					t.Errorf("%s has no rule", change.Field)
				}
			}
			if got := strings.Join(fields, " "); got != ignored {
				t.Errorf("%s by %s: ignored %q, want %q", strategy, result.Step, got, ignored)
			}
		}
	}
}

func TestIgnoredReplicasNeedNoRequest(t *testing.T) {
	live := updated(t, "hpa", applied(t, "keelson", parse(t, web), nil), int64(5), "spec", "replicas")
	live = updated(t, "controller", live, int64(5), "status", "replicas")
	for _, rule := range []string{"jsonPointers: [/spec/replicas]", "jqPathExpressions: [.spec.replicas]", "managedFieldsManagers: [hpa]"} {
		ignore := rules(t, "[{kind: Deployment, "+rule+"}]")
		inEveryMode(t, ignore, parse(t, web), live, "spec.replicas")
		inEveryMode(t, ignore, edited(t, web, "web:1", "web:2"), live, "spec.replicas", "change "+container+".image web:1 -> web:2")

		result := mustDiff(t, diff.New(diff.Options{Ignore: ignore}), parse(t, web), live)
		if got := result.Ignored[0]; result.Step != diff.StepWalk || !result.UpToDate() || got.Manager != "hpa" || got.Old != int64(5) || got.New != int64(2) {
			t.Errorf("%s: %+v", result.Step, result.Ignored)
		}
	}
}

func TestRuleThatMatchesOneSideCoversBoth(t *testing.T) {
	live := applied(t, "other", edited(t, web, "web:1", "mirror/web:1"), applied(t, "keelson", parse(t, web), nil))
	for _, rule := range []string{
		`jqPathExpressions: ['.spec.template.spec.containers[] | select(.image | startswith("mirror/")) | .image']`,
		`jqPathExpressions: ['.spec.template.spec.containers[] | select(.image == "web:1") | .image']`,
	} {
		ignore := rules(t, "[{kind: Deployment, "+rule+"}]")
		inEveryMode(t, ignore, parse(t, web), live, container+".image")
		// The item moves, and the rest of it still counts.
		inEveryMode(t, ignore, edited(t, web, "      - name: web", "      - {name: first, image: a:1, imagePullPolicy: Never, terminationMessagePath: /a}\n      - name: web", "--b", "--c"), live, container+".image",
			"change "+container+".args[1] --b -> --c",
			"add spec.template.spec.containers[name=first] <nil> -> map[image:a:1 imagePullPolicy:Never name:first resources:map[] terminationMessagePath:/a terminationMessagePolicy:File]")
	}
}

func TestIgnoringTheOnlyEntryLeavesNoEmptyMap(t *testing.T) {
	const config = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: a}}`
	annotated := edited(t, config, "name: a", "name: a, annotations: {noise: a}")
	ignore := rules(t, `[{kind: ConfigMap, jsonPointers: [/metadata/annotations/noise]}]`)
	inEveryMode(t, ignore, parse(t, config), applied(t, "keelson", annotated, nil), "metadata.annotations.noise")
	inEveryMode(t, ignore, annotated, applied(t, "keelson", parse(t, config), nil), "metadata.annotations.noise")
	inEveryMode(t, ignore, edited(t, config, "name: a", "name: a, annotations: {noise: a, real: a}"), applied(t, "keelson", parse(t, config), nil),
		"metadata.annotations.noise", "add metadata.annotations.real <nil> -> a")
}

func TestItemsWithNoSchemaMatchByName(t *testing.T) {
	const rollout = `{apiVersion: example.com/v1, kind: Rollout, metadata: {name: a}, spec: {containers: [{name: web, image: "web:1"}]}}`
	live := updated(t, "updater", applied(t, "keelson", parse(t, rollout), nil), []any{map[string]any{"name": "web", "image": "web:2"}}, "spec", "containers")
	ignore := rules(t, `[{kind: Rollout, jqPathExpressions: ['.spec.containers[] | select(.name == "web") | .image']}]`)
	inEveryMode(t, ignore, edited(t, rollout, "[{", "[{name: first}, {"), live, "spec.containers[name=web].image", "add spec.containers[name=first] <nil> -> map[name:first]")
}

func TestEquivalentValueIsNotClaimedBack(t *testing.T) {
	const thing = `{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: {cpu: 1000m, size: 1}}`
	live := updated(t, "operator", applied(t, "keelson", parse(t, thing), nil), "1", "spec", "cpu")
	quantities, err := normalize.ParseArgoCDConfig([]byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm},
	  data: {resource.customizations.knownTypeFields.example.com_Thing: "[{field: spec.cpu, type: core/Quantity}]"}}`))
	if err != nil {
		t.Fatal(err)
	}
	differ := diff.New(diff.Options{DryRunner: holding(&live)})
	if result := mustDiff(t, differ.WithIgnore(quantities), parse(t, thing), live); !result.UpToDate() {
		t.Errorf("got %s", asJSON(result))
	}
	// The cached verdict serves other rules too.
	wantChanges(t, mustDiff(t, differ, parse(t, thing), live), "change spec.cpu 1 -> 1000m")
}

func TestFailingRuleIsAnError(t *testing.T) {
	differ := local().WithIgnore(rules(t, `[{kind: Deployment, jqPathExpressions: ['.spec.replicas[]']}]`))
	if result, err := differ.Diff(t.Context(), edited(t, web, "web:1", "web:2"), applied(t, "keelson", parse(t, web), nil)); err == nil {
		t.Errorf("got %s", result)
	}
}

func TestStatusCountsOnlyIfAsked(t *testing.T) {
	const thing = `{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: {a: a}, status: {a: a}}`
	live, desired := applied(t, "keelson", parse(t, thing), nil), edited(t, thing, "status: {a: a}", "status: {a: b}")
	counting, err := normalize.New(normalize.Options{Status: normalize.StatusNone})
	if err != nil {
		t.Fatal(err)
	}
	inEveryMode(t, nil, desired, live, "")
	inEveryMode(t, counting, desired, live, "", "change status.a a -> b")
}
