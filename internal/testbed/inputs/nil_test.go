package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/diff/render"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

func errorOf[Result any](_ Result, err error) error { return err }

func TestNilIsAnErrorThatNamesIt(t *testing.T) {
	ctx, release := t.Context(), apply.Release{Name: "web", Namespace: "shop", Objects: shopAt(t, 1)}
	var (
		engine  *apply.Engine
		client  *kube.Client
		cluster *applytest.Cluster
		buffer  *bytes.Buffer
		files   *fstest.MapFS
		rules   *normalize.Rules
	)
	_, _, stepErr := engine.StepSync(ctx, release)
	for want, errs := range map[string][]error{
		"the engine is nil": {errorOf(engine.Sync(ctx, release)), errorOf(engine.List(ctx, "")), stepErr},
		"must come from kube.New": {
			errorOf(client.Get(ctx, hooks.RefOf(release.Objects[3]), hooks.GetOptions{})),
			errorOf(client.AsServiceAccount("shop", "web")),
			errorOf(apply.New(&kube.Client{}, apply.Options{}).Diff(ctx, release)),
		},
		"the reader is nil": {
			errorOf(manifest.Read(ctx, nil, manifest.Options{})),
			errorOf(manifest.Load(ctx, []string{"-"}, manifest.Options{Stdin: buffer})),
		},
		"FS is a nil pointer": {errorOf(manifest.Load(ctx, []string{"."}, manifest.Options{FS: files}))},
		"the writer is nil":   {render.JSON(nil, nil), render.Fields(buffer, nil, render.Options{}), render.Markdown(nil, nil, render.Options{})},
		"needs a DryRunner":   {errorOf(diff.New(diff.Options{Strategy: diff.StrategyServer, DryRunner: client}).Diff(ctx, release.Objects[2], nil))},
		"needs a Getter":      {applytest.CheckAdapters(ctx, applytest.Adapters{Getter: cluster, Applier: cluster, Deleter: cluster}, "shop")},
		"needs a function":    {rules.VisitIgnored(ctx, release.Objects[2], nil, nil)},
	} {
		for i, err := range errs {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("call %d: got %v, want an error with %q", i, err, want)
			}
		}
	}
}

func TestNilAndZeroGetTheDefaults(t *testing.T) {
	ctx, objects := t.Context(), shopAt(t, 1)
	var client *kube.Client
	for _, differ := range []*diff.Differ{nil, {}, diff.New(diff.Options{DryRunner: client, Schemas: client, Clock: (*applytest.Cluster)(nil)})} {
		differ.Observe(ctx, objects[1], objects[1])
		result, err := differ.Diff(ctx, objects[1], nil)
		err = errors.Join(err, errorOf(differ.Compare(ctx, nil, objects[1])), errorOf(differ.DiffAll(ctx, objects, nil)),
			errorOf(differ.WithAdopt("helm").CompareAll(ctx, nil, objects)), errorOf(differ.WithIgnore(nil).DiffAll(ctx, objects, nil)))
		if err != nil || result.Action != diff.ActionCreate {
			t.Errorf("got %s, %v; want a create", result, err)
		}
	}

	zeroCache := apply.New(nil, apply.Options{Cache: &kube.Cache{}, Diff: diff.Options{Schemas: client}})
	for _, engine := range []*apply.Engine{nil, {}, zeroCache} {
		release := apply.Release{Name: "web", Namespace: "shop", Objects: objects}
		if _, _, err := engine.WithClient(applytest.New("shop")).StepSync(ctx, release); err != nil {
			t.Error(err)
		}
	}
	if _, marked := hooks.OwnerOf((*object)(nil)); marked || hooks.RefOf(nil) != (hooks.Ref{}) {
		t.Error("a nil object has an owner or a name")
	}
	if _, err := (*normalize.Parser)(nil).ParseAny("rules.yaml", []byte("[]")); err != nil {
		t.Error(err)
	}
}

func TestThePlanOfAFailedPreviewCanBeInspected(t *testing.T) {
	preview, _ := apply.New(nil, apply.Options{}).Preview(t.Context(), apply.Release{})
	plan := preview.Plan.DueFrom(hooks.State{})
	got := shown(plan.Operation(), plan.Revision(), plan.Stages(), plan.Skipped(), plan.Warnings(), plan.Dependencies(), plan.CheckFuncs(), plan.String())
	if want := `["","",[],null,null,null,null,"No plan\n"]`; got != want || !strings.Contains(plan.Mermaid(), "No plan") {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoFailureIsNoError(t *testing.T) {
	report := apply.Report{Outcome: hooks.Succeeded}
	var conditions []metav1.Condition
	if report.SetConditions(&conditions, 1, report.Failure); !meta.IsStatusConditionTrue(conditions, apply.ConditionReady) {
		t.Errorf("got %v, want Ready", conditions)
	}
	if errors.Is(report.Failure, apply.ErrNotFound) {
		t.Error("no failure wraps an error")
	}
}
