package apply_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

// approve previews a release, and returns it with that plan as it is read back from a file.
func (w *world) approve(release apply.Release) apply.Release {
	w.t.Helper()
	preview, err := w.engine.Preview(w.t.Context(), release)
	w.must(err)
	text, err := json.Marshal(preview.SavedPlan)
	w.must(err)
	w.must(json.Unmarshal(text, &release.SavedPlan))
	return release
}

func password(value string) string {
	return document("v1", "Secret", "db", "stringData: {password: "+value+"}", nil)
}

// reviewed is a version of a release with a migration, a Secret and an object of that version alone.
func (w *world) reviewed(version string, more ...string) apply.Release {
	return pruning(w.release(append([]string{
		job("migrate", "app:"+version, helmHook("pre-install,pre-upgrade")), web("app:"+version, 2), config("settings", "same"),
		password("horse-" + version), config("only-"+version, ""),
	}, more...)...))
}

func TestStalePlanIsRefusedBeforeAnyWrite(t *testing.T) {
	edit := func(index int, document string) func(*world, *apply.Release) {
		return func(_ *world, release *apply.Release) { release.Objects[index] = parse(document)[0] }
	}
	for says, meanwhile := range map[string]func(*world, *apply.Release){
		`ConfigMap shop/settings: the sync would make changes that the plan does not show: data.value from "edited" to "same"`: func(w *world, _ *apply.Release) {
			w.set(coreRef("ConfigMap", "settings"), "person", "edited", "data", "value")
		},
		`Deployment shop/web: the sync would make changes that the plan does not show: spec.replicas from 5 to 2`: func(w *world, _ *apply.Release) {
			w.set(webRef, "person", int64(5), "spec", "replicas")
		},
		`image from "app:hotfix" to "app:2"`: func(w *world, _ *apply.Release) {
			hotfix := w.reviewed("1")
			hotfix.Objects[1] = parse(web("app:hotfix", 2))[0]
			w.sync(hotfix)
		},
		"ConfigMap shop/hotfix: the sync would prune it": func(w *world, _ *apply.Release) { w.sync(w.reviewed("1", config("hotfix", ""))) },
		"ConfigMap shop/settings: the sync would create it": func(w *world, _ *apply.Release) {
			w.must(w.Remove(coreRef("ConfigMap", "settings"), ""))
		},
		"ConfigMap shop/only-2: the sync would adopt it": func(w *world, release *apply.Release) {
			w.must(w.Put("person", parse(inNamespace("shop", config("only-2", "")))...))
			release.Policy.Adopt = true
		},
		`Secret shop/db: the sync would make changes that the plan does not show: data.password from "***" to "***"`: edit(3, password("another")),
		"Secret shop/db: the sync would make changes": func(w *world, _ *apply.Release) {
			w.set(coreRef("Secret", "db"), "person", "cm90YXRlZA==", "data", "password")
		},
		"ConfigMap shop/only-2: its manifest is not the one":   edit(4, config("only-2", "smuggled")),
		"Job shop/migrate: the hook's manifest is not the one": edit(0, job("migrate", "other:1", helmHook("pre-upgrade"))),
		"Job shop/wipe: the sync would run this post hook": func(_ *world, release *apply.Release) {
			release.Objects = append(release.Objects, parse(job("wipe", "app:2", helmHook("post-upgrade")))...)
		},
		"the manifests are not those": func(_ *world, release *apply.Release) {
			release.Objects = append(release.Objects[:4], parse(job("wipe", "app:2", helmHook("pre-delete")))...)
		},
		"Job shop/migrate: the plan shows this pre hook, which the sync would not run": func(_ *world, release *apply.Release) { release.SkipHooks.All = true },
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t)
			w.sync(w.reviewed("1"))
			release := w.approve(w.reviewed("2"))
			meanwhile(w, &release)
			w.refused(release, hooks.ReasonNotApproved, says)
		})
	}
}

func TestPlanOutlastsStatusAndIgnoredFields(t *testing.T) {
	w := newWorld(t)
	rules, err := normalize.New(normalize.Options{Rules: []normalize.Rule{{Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/replicas"}}}})
	w.must(err)
	for i, version := range []string{"1", "2"} {
		release := w.reviewed(version)
		release.Ignore = rules
		if release = w.approve(release); i > 0 {
			w.set(webRef, "autoscaler", int64(7), "spec", "replicas")
			w.Advance(time.Minute)
		}
		w.sync(release)
		w.wantList("hooks", w.started, "migrate")
		// A pipeline that is run twice has nothing left to do.
		if !w.sync(release).UpToDate {
			t.Error("a second sync found work")
		}
	}
	w.wantField(webRef, int64(7), "spec", "replicas")
	w.wantLeft("db", recordName, "migrate", "only-2", "settings", "web")
}

func TestDriftDuringTheRunStopsIt(t *testing.T) {
	w := newWorld(t)
	w.sync(w.reviewed("1"))
	release := w.approve(w.reviewed("2"))
	w.Script("Job", "migrate", applytest.Behavior{Takes: time.Minute})
	w.Schedule(30*time.Second, func() { w.set(webRef, "person", int64(5), "spec", "replicas") })
	report, err := w.try(release)
	w.wantReason(err, hooks.ReasonNotApproved, "spec.replicas from 5 to 2")
	if report.Outcome != hooks.Failed {
		t.Errorf("the outcome is %q", report.Outcome)
	}
	w.wantField(webRef, int64(5), "spec", "replicas")

	// Once the edit is undone, the same plan holds for what is left.
	w.set(webRef, "person", int64(2), "spec", "replicas")
	w.sync(release)
	w.wantList("hooks", w.started)
}

func TestWhatThePlanSparesStaysSpared(t *testing.T) {
	w := newWorld(t)
	w.sync(w.reviewed("1", claim("data")))
	release := w.approve(w.reviewed("2"))
	w.Schedule(time.Second/2, func() {
		w.set(coreRef("PersistentVolumeClaim", "data"), "person", "true", "metadata", "annotations", "keelson.dev/allow-delete")
	})
	w.sync(release)
	w.wantLeft("data", "db", recordName, "migrate", "only-2", "settings", "web")
}

func TestInterruptedRunResumesUnderItsPlan(t *testing.T) {
	for writes := 1; writes < 40; writes += 2 {
		w := &world{Cluster: applytest.New(), t: t}
		w.engine = apply.New(w.Cluster, apply.Options{Concurrency: 1})
		for _, version := range []string{"1", "2"} {
			expiring := strings.Replace(job("index", "app:"+version), "backoffLimit: 0", "ttlSecondsAfterFinished: 60", 1)
			release := w.reviewed(version, namespace("shop"), expiring)
			release.Policy.RecreateImmutable = true
			release = w.approve(release)
			ctx, interrupt := context.WithCancel(t.Context())
			left := writes
			w.OnChange(func(_, _ *unstructured.Unstructured) {
				if left--; left == 0 {
					interrupt()
				}
			})
			if _, err := w.engine.Sync(ctx, release); err != nil && !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			interrupt()
			w.sync(release)
		}
	}
}

func TestSavedPlanRevealsNoSecret(t *testing.T) {
	w := newWorld(t)
	planFor := func(value string) string {
		// The value is also where it should not be.
		text, err := json.Marshal(w.approve(w.release(password(value), config("copy", value), config("checksum", fmt.Sprintf("%x", sha256.Sum256([]byte(value)))))).SavedPlan)
		w.must(err)
		return string(text)
	}
	// With no key, the file does not depend on the value at all.
	if first, second := planFor("correct-horse"), planFor("battery-staple"); first != second {
		t.Errorf("a guess can be tested against the plan of an install:\n%s\n%s", first, second)
	}
	// With one, it cannot be made again without the record.
	w.sync(w.release(password("old"), config("copy", "old")))
	first := planFor("correct-horse")
	w.must(w.engine.Forget(t.Context(), w.release()))
	w.sync(w.release(password("old"), config("copy", "old")))
	if second := planFor("correct-horse"); first == second || strings.Contains(first, "horse") || strings.Contains(first, "Y29ycmVjdC") {
		t.Errorf("the plan of an upgrade is not keyed:\n%s\n%s", first, second)
	}
}

func TestSavedPlanOfFormat1(t *testing.T) {
	w := newWorld(t)
	text, err := os.ReadFile("testdata/saved-plan-1.json")
	w.must(err)
	release := w.reviewed("1")
	w.must(json.Unmarshal(text, &release.SavedPlan))
	other := release
	other.Name = "other"
	if _, err := w.try(other); err == nil || !strings.Contains(err.Error(), `for the release "shop/shop"`) {
		t.Errorf("another release: %v", err)
	}
	w.sync(release)

	for text, says := range map[string]string{
		`{"format": 2, "objects": 7}`: "upgrade Keelson", `{"summary": {}}`: "not a saved plan", `{"format": 1, "release": "a/b", "objects": 7}`: "cannot unmarshal",
	} {
		if err := json.Unmarshal([]byte(text), &apply.SavedPlan{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestPreviewDelete(t *testing.T) {
	w := newWorld(t)
	release := w.release(web("app:1", 1), claim("data"), config("kept", "", keep), job("drain", "app:1", helmHook("pre-delete")))
	w.sync(release)
	w.ResetCalls()
	preview, err := w.engine.PreviewDelete(t.Context(), release)
	w.must(err)
	w.wantList("writes", w.Writes())
	var shown []string
	for _, result := range preview.Objects {
		shown = append(shown, result.String())
	}
	for _, spared := range preview.Spared {
		shown = append(shown, string(spared.Reason)+" "+spared.Object.Name)
	}
	w.wantList("the preview", shown, "delete Deployment shop/web", "Protected data", "Kept kept")
	if first := preview.Plan.Stages()[0]; first.Action != hooks.ActionRunHooks || first.Tasks[0].Object.Name != "drain" {
		t.Errorf("the plan begins with %v", first)
	}
	_, err = w.engine.Delete(t.Context(), release)
	w.must(err)
	w.wantLeft("data", "kept")
	if preview, err = w.engine.PreviewDelete(t.Context(), release); err != nil || !preview.UpToDate || len(preview.Objects) > 0 {
		t.Errorf("after the delete: %+v, %v", preview, err)
	}
}

func TestImmutableRefusalNamesOnlyImmutableFields(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(web("app:1", 1)))
	_, err := w.try(w.release(strings.ReplaceAll(web("app:2", 3), "app: web", "app: site")))
	w.wantReason(err, hooks.ReasonImmutable, "in place (spec.selector")
	if text := err.Error(); strings.Contains(text, "replicas") || strings.Contains(text, "image") {
		t.Errorf("it names fields that can change: %s", text)
	}
}

func TestPlanStopsAResumedRunBeforeItsNextWrite(t *testing.T) {
	w := newWorld(t)
	w.sync(w.reviewed("1"))
	release := w.approve(w.reviewed("2"))
	_, _, err := w.engine.StepSync(t.Context(), release)
	w.must(err)
	w.set(webRef, "person", int64(5), "spec", "replicas")
	w.refused(release, hooks.ReasonNotApproved, "spec.replicas from 5 to 2")
}

func TestDriftThatStopsARunIsNotRolledOver(t *testing.T) {
	w := newWorld(t)
	guarded := func(release apply.Release) apply.Release {
		release.History = apply.HistoryPolicy{Keep: 2, RollbackOnFailure: true}
		return release
	}
	w.sync(guarded(w.reviewed("1")))
	release := w.approve(guarded(w.reviewed("2")))
	w.Schedule(time.Second/2, func() { w.set(webRef, "person", int64(5), "spec", "replicas") })
	_, err := w.try(release)
	w.wantReason(err, hooks.ReasonNotApproved)
	w.wantField(webRef, int64(5), "spec", "replicas")
}

func TestRollbackSparesWhatItsSyncTookOver(t *testing.T) {
	w := newWorld(t)
	policy := apply.HistoryPolicy{Keep: 2, RollbackOnFailure: true}
	good := pruning(w.release(web("app:1", 1)))
	good.History = policy
	w.sync(good)
	tracked := func(name string) string {
		return inNamespace("shop", config(name, "theirs", "argocd.argoproj.io/tracking-id: 'legacy:/ConfigMap:shop/"+name+"'"))
	}
	w.must(w.Put("argocd-controller", parse(tracked("adopted"), tracked("lacking"))...))

	bad := pruning(w.release(web("app:2", 1), config("adopted", "ours"), config("new", "")))
	bad.History, bad.AdoptFrom = policy, "argocd:legacy"
	w.Script("Deployment", "web", applytest.Behavior{Stuck: applytest.ImagePullFails}, applytest.Behavior{})
	report, _ := w.try(bad)
	w.wantResults(report.Rollback.Report, "updated web", "spared adopted Kept", "pruned new", "spared lacking Kept")

	// Once a take-over has succeeded, the flag no longer excuses an object that someone makes by hand.
	w.sync(bad)
	w.wantLeft("adopted", recordName, "new", "web")
	w.must(w.Put("person", parse(inNamespace("shop", config("handmade", "")))...))
	bad.Objects = append(bad.Objects, parse(config("handmade", ""))...)
	w.refused(bad, hooks.ReasonNotOwned)
}

func TestResourceWaitsForAnotherReleasesCRD(t *testing.T) {
	w := newWorld(t)
	w.Schedule(time.Minute, func() { w.must(w.Put("operator", parse(widgetCRD("v1"))...)) })
	w.sync(w.release(widget("v1", "blue", "config.kubernetes.io/depends-on: apiextensions.k8s.io/CustomResourceDefinition/widgets.example.com")))
	w.wantLeft("blue", recordName)
}
