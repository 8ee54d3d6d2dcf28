package diff_test

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/diff"
)

// everything is all that a host can print of a result without asking for true values.
func everything(result diff.Result) string {
	before, after := result.Objects()
	patch, _ := result.MergePatch()
	return fmt.Sprintf("%+v %#v %s %s %v", result, result, asJSON([]any{result, before, after}), patch, result.Err)
}

func wantHidden(t *testing.T, result diff.Result, values ...string) {
	t.Helper()
	for _, value := range values {
		if shown := everything(result); strings.Contains(shown, value) {
			t.Errorf("%q shows in %s", value, shown)
		}
	}
}

const secret = `{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {same: hunter0, changed: hunter1, gone: hunter2}}`

// The base64 form of every "hunter" starts alike.
var hunters = []string{"hunter", "aHVudGVy"}

func TestSecretsShowKeysAndNoValues(t *testing.T) {
	live := applied(t, "keelson", parse(t, secret), nil)
	live = updated(t, "someone", live, `{"stringData":{"changed":"hunter1"}}`, "metadata", "annotations", "example.com/original")
	live = updated(t, "someone", live, "aHVudGVyOQ==", "data", "foreign")
	desired := edited(t, secret, "hunter1", "hunter3", "gone", "added")
	for _, opts := range []diff.Options{{ReportForeign: true}, {DryRunner: holding(&live)}} {
		result := mustDiff(t, diff.New(opts), desired, live)
		wantChanges(t, result, "add data.added <nil> -> ***", "change data.changed *** -> ***", "remove data.gone *** -> <nil>")
		wantHidden(t, result, hunters...)
		before, after := result.Objects()
		if got, want := asJSON([]any{before.Object["data"], after.Object["data"]}),
			`[{"changed":"*** (before)","foreign":"***","gone":"***","same":"***"},{"added":"***","changed":"*** (after)","foreign":"***","same":"***"}]`; got != want {
			t.Errorf("got %s", got)
		}
		if patch, _ := result.UnmaskedMergePatch(); string(patch) != `{"data":{"added":"aHVudGVyMg==","changed":"aHVudGVyMw==","gone":null}}` {
			t.Errorf("got %s", patch)
		}
	}
	ignoring := local().WithIgnore(rules(t, `[{kind: Secret, jsonPointers: [/data/changed]}]`))
	for _, pair := range []diff.Pair{{Desired: desired}, {Live: live}, {Desired: parse(t, secret), Live: live}, {Desired: edited(t, secret, "hunter1", "hunter3"), Live: live}} {
		wantHidden(t, mustDiff(t, ignoring, pair.Desired, pair.Live), hunters...)
	}
}

func TestMalformedSecretsAreMaskedToo(t *testing.T) {
	for _, body := range []string{
		`stringData: hunter5`, `stringData: [hunter5]`, `stringData: {a: {hunter5: hunter6}}`, `stringData: {a: [{name: hunter5}]}`,
		`data: {a: hunter5!}`, `stringData: {a: 424242}`, `data: [{name: hunter5}]`,
	} {
		desired := parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: a}, `+body+`}`)
		other := parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: a}, `+strings.ReplaceAll(body, "5", "7")+`}`)
		refused, err := local().Diff(t.Context(), desired, nil)
		compared, _ := local().Compare(t.Context(), other, desired)
		created, _ := local().Compare(t.Context(), nil, desired)
		if err == nil {
			t.Errorf("%s was accepted", body)
		}
		for _, result := range []diff.Result{refused, compared, created} {
			wantHidden(t, result, "hunter", "424242")
		}
	}
}

func TestServerErrorsAreMaskedAndKeepTheirType(t *testing.T) {
	differ := diff.New(diff.Options{DryRunner: failing(apierrors.NewBadRequest(`bad values "hunter1" and aHVudGVyMg==`))})
	result, err := differ.Diff(t.Context(), parse(t, secret), nil)
	if wantHidden(t, result, hunters...); !apierrors.IsBadRequest(err) {
		t.Error(err)
	}
}

func TestHostsMaskOtherPaths(t *testing.T) {
	manifest := strings.NewReplacer("value: a", "value: hunter1", "value: b", "value: hunter2", "--a", "hunter3").Replace(web)
	live := applied(t, "keelson", parse(t, manifest), nil)
	opts := diff.Options{Mask: []diff.MaskRule{
		{Kind: "Deployment", Path: "/spec/template/spec/containers/*/env/*/value"},
		{Path: "/spec/template/spec/containers/*/args"},
		{Kind: "Other", Path: "/spec/replicas"},
	}}
	desired := edited(t, manifest, "{name: A, value: hunter1}, ", "", "hunter2", "hunter4", "hunter3, --b", "hunter5", "replicas: 2", "replicas: 3")
	result := mustDiff(t, diff.New(opts), desired, live)
	wantChanges(t, result, "change spec.replicas 2 -> 3", "change "+container+".args *** -> ***",
		"remove "+container+".env[name=A] map[name:A value:***] -> <nil>", "change "+container+".env[name=B].value *** -> ***")
	wantHidden(t, result, "hunter")

	opts.DryRunner = failing(apierrors.NewBadRequest("bad value hunter4"))
	result, _ = diff.New(opts).Diff(t.Context(), desired, live)
	wantHidden(t, result, "hunter")
}

func TestMisspeltFieldOfASecretIsMasked(t *testing.T) {
	result, err := local().Compare(t.Context(), parse(t, secret), edited(t, secret, "stringData", "stringdata"))
	if err != nil || !result.Changed() {
		t.Fatalf("got %v, %v", result, err)
	}
	wantHidden(t, result, hunters...)
}

func TestMaskRulesForgiveTheirSpelling(t *testing.T) {
	const config = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: hunter1}}`
	for rule, hides := range map[diff.MaskRule]bool{
		{Kind: "configmap"}: true, {Kind: "configmaps"}: true, {Kind: "*", Group: "*"}: true, {Kind: "ConfigMap", Group: "core"}: true,
		{Kind: "ConfigMap", Group: "v1"}: true, {Kind: "ConfigMap", Group: "apps"}: false, {Kind: "Service"}: false,
	} {
		rule.Path = "/data/*"
		result, err := diff.New(diff.Options{Mask: []diff.MaskRule{rule}}).Compare(t.Context(), parse(t, config), edited(t, config, "hunter1", "hunter2"))
		if err != nil || strings.Contains(everything(result), "hunter") == hides {
			t.Errorf("%+v gave %s, %v", rule, everything(result), err)
		}
	}
}
