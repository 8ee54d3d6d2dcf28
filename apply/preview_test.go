package apply_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

func actions(results []diff.Result) []string {
	var lines []string
	for _, result := range results {
		lines = append(lines, fmt.Sprintf("%s %s", result.Action, result.Name))
	}
	return lines
}

func TestPreviewTellsWhatTheSyncThenDoes(t *testing.T) {
	w := newWorld(t)
	login := func(password string) string {
		return document("v1", "Secret", "login", "stringData: {password: "+password+"}", nil)
	}
	w.sync(w.release(config("same", "1"), login("hunter22"), config("old", "1"), claim("data"),
		job("migrate", "j:1", helmHook("pre-upgrade")), job("dropped", "j:1", helmHook("test"))))
	release := pruning(w.release(config("new", "1"), config("same", "1"), login("hunter33"),
		job("migrate", "j:2", helmHook("pre-upgrade")), job("added", "j:1", helmHook("pre-delete"))))
	w.ResetCalls()
	preview, err := w.engine.Preview(t.Context(), release)
	w.must(err)
	w.wantList("writes", w.Writes())
	w.wantList("objects", actions(preview.Objects), "create new", "none same", "update login", "delete old")
	w.wantList("hooks", actions(preview.Hooks), "update migrate", "create added", "delete dropped")
	if len(preview.Spared) != 1 || preview.Spared[0].Object.Name != "data" || preview.UpToDate || !strings.Contains(preview.Plan.String(), "run hooks") {
		t.Errorf("preview is %+v", preview)
	}
	text, err := json.Marshal(preview)
	if err != nil || strings.Contains(string(text), "hunter") || strings.Contains(string(text), "aHVudGVy") {
		t.Errorf("as JSON it is %s, %v", text, err)
	}

	w.wantResults(w.sync(release), "created new", "unchanged same", "updated login", "pruned old", "spared data Protected")
	preview, err = w.engine.Preview(t.Context(), release)
	if err != nil || !preview.UpToDate || preview.Hooks[0].Action != diff.ActionNone || strings.Contains(preview.Plan.String(), "run hooks") {
		t.Errorf("afterwards the preview is %+v, %v", preview, err)
	}
}

func TestPreviewShowsTheFieldsOfAChangedHookIfTheOldOneIsKnown(t *testing.T) {
	w := newWorld(t)
	release := func(version string) apply.Release {
		pre := helmHook("pre-install,pre-upgrade")
		return w.release(job("stays", "j:"+version, pre), job("saved", "j:"+version, helmHook("pre-delete")),
			job("cleaned", "j:"+version, pre, "helm.sh/hook-delete-policy: hook-succeeded"),
			document("v1", "Secret", "login", "stringData: {password: hunter2"+version+"}", []string{pre}))
	}
	w.sync(release("1"))
	preview, err := w.engine.Preview(t.Context(), release("2"))
	w.must(err)
	lines := actions(preview.Hooks)
	for i, hook := range preview.Hooks {
		for _, change := range hook.Changes {
			lines[i] += " " + change.Path
		}
	}
	const image = " /spec/template/spec/containers/0/image"
	w.wantList("hooks", lines, "update stays"+image, "update saved"+image, "update cleaned", "update login /data/password")
	if text, err := json.Marshal(preview); err != nil || strings.Contains(string(text), "hunter") || strings.Contains(string(text), "aHVudGVy") {
		t.Errorf("as JSON it is %s, %v", text, err)
	}
}

func TestPreviewShowsAForcedReplace(t *testing.T) {
	w := newWorld(t)
	forced := syncOptions("Replace=true,Force=true")
	w.sync(w.release(config("changed", "1", forced), config("same", "1", forced)))
	preview, err := w.engine.Preview(t.Context(), w.release(config("changed", "2", forced), config("same", "1", forced), config("new", "1", forced)))
	w.must(err)
	w.wantList("objects", actions(preview.Objects), "replace changed", "none same", "create new")
}

func TestPlanWithoutAClusterIsThatOfAFirstSync(t *testing.T) {
	w := newWorld(t)
	release := w.release(config("a", "1"), inNamespace("stray", namespace("other")), widgetCRD("v1"), widget("v1", "blue", helmHook("pre-install")),
		"{apiVersion: v1, kind: Secret, metadata: {generateName: login-}, stringData: {password: hunter22}}")
	preview, err := w.engine.Preview(t.Context(), release)
	w.must(err)
	plan, err := apply.Plan(release)
	w.must(err)
	w.wantList("revision and plan", []string{plan.Revision(), plan.String()}, preview.Plan.Revision(), preview.Plan.String())
}

func TestDiffNeedsNoRecordAndKeepsErrorsApart(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("b", "1")))
	w.Fail(applytest.Fault{Kind: "Secret", Err: apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "", errors.New("read-only"))})
	results, err := w.engine.Diff(t.Context(), apply.Release{Namespace: "shop", Objects: parse(
		config("a", "1"), document("v1", "Secret", "login", "", nil), job("migrate", "j:1", helmHook("pre-upgrade")), config("b", "2"))})
	w.wantList("objects", actions(results), "none a", "unknown login", "update b")
	if !apierrors.IsForbidden(err) {
		t.Errorf("error is %v", err)
	}
}

func TestPreviewOfARetryLeavesOutWhatHasRun(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "smoke", applytest.Behavior{ExitCode: 1})
	generated := strings.Replace(job("seed-", "j:1", helmHook("pre-install")), "{name:", "{generateName:", 1)
	release := w.release(job("migrate", "j:1", helmHook("pre-install")), generated, job("smoke", "j:1", helmHook("post-install")))
	if _, err := w.try(release); err == nil {
		t.Fatal("the install succeeded")
	}
	for runHooks, stages := range map[bool]int{false: 1, true: 3} {
		release.RunHooks = runHooks
		if preview, err := w.engine.Preview(t.Context(), release); err != nil || len(preview.Plan.Stages()) != stages {
			t.Errorf("with RunHooks %v the plan is %s, %v", runHooks, preview.Plan, err)
		}
	}
}

func TestPreviewSaysWhyAHookDoesNotRun(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "smoke", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	release := w.release(config("a", "1"), job("migrate", "j:1", helmHook("pre-install,pre-upgrade")), job("smoke", "j:1", helmHook("post-install")))
	wantSkipped := func(want string) {
		t.Helper()
		preview, err := w.engine.Preview(t.Context(), release)
		if w.must(err); !strings.Contains(preview.Plan.String(), "Job shop/migrate: "+want) {
			t.Errorf("the plan lacks %q:\n%s", want, preview.Plan)
		}
	}
	_, err := w.try(release)
	w.wantReason(err, hooks.ReasonHookFailed)
	wantSkipped("it has already succeeded")

	w.sync(release)
	w.set(coreRef("ConfigMap", "a"), "admin", "2", "data", "value")
	wantSkipped("hooks do not run, because the revision is unchanged")
}
