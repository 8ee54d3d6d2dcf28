package apply_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func TestPruneIsOptIn(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("old", "1")))
	smaller := w.release(config("a", "1"), job("migrate", "j:1", helmHook("pre-upgrade")))
	w.wantResults(w.sync(smaller), "unchanged a", "spared old Kept")
	w.wantResults(w.sync(smaller), "unchanged a", "spared old Kept")
	w.wantList("writes", w.Writes())

	w.wantResults(w.sync(pruning(smaller)), "unchanged a", "pruned old")
	w.wantList("hooks", w.started)
	w.wantResults(w.sync(pruning(smaller)), "unchanged a")
	w.wantList("writes", w.Writes())
}

func TestObjectThatIsGoneIsNotReportedWhilePruningIsOff(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("old", "1")))
	w.must(w.Remove(coreRef("ConfigMap", "old"), ""))
	w.wantResults(w.sync(w.release(config("a", "1"))), "unchanged a")
}

func TestPruneOrder(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("early", "1", wave(-1)), config("late", "1", wave(5)),
		config("last", "1", wave(9), syncOptions("PruneLast=true")), web("web:1", 1), config("settings", "1")))
	w.sync(pruning(w.release(config("a", "2"))))
	w.wantList("writes", w.objectWrites(), "apply ConfigMap shop/a", "delete ConfigMap shop/late", "delete Deployment shop/web",
		"delete ConfigMap shop/settings", "delete ConfigMap shop/early", "delete ConfigMap shop/last")
}

func TestPruneSpares(t *testing.T) {
	old := coreRef("ConfigMap", "old")
	for name, test := range map[string]struct {
		before, after []string
		meddle        func(w *world)
		want          []string
	}{
		"kept":        {before: []string{config("old", "1", keep)}, want: []string{"spared old Kept"}},
		"Prune=false": {before: []string{config("old", "1", syncOptions("Prune=false"))}, want: []string{"spared old Kept"}},
		"unconfirmed": {before: []string{config("old", "1", syncOptions("Prune=confirm"))}, want: []string{"spared old Kept"}},
		"claim":       {before: []string{claim("old")}, want: []string{"spared old Protected"}},
		"CRD":         {before: []string{widgetCRD("v1")}, want: []string{"spared widgets.example.com Protected"}},
		"kept by hand": {before: []string{config("old", "1")}, want: []string{"spared old Kept"},
			meddle: func(w *world) { w.set(old, "admin", "keep", "metadata", "annotations", "helm.sh/resource-policy") }},
		"changed owner": {before: []string{config("old", "1")}, want: []string{"spared old NotOwned"},
			meddle: func(w *world) { w.set(old, "keelson", "shop/other", "metadata", "annotations", "keelson.dev/owner") }},
		"re-created with our marks": {before: []string{config("old", "1")}, want: []string{"spared old NotOwned"},
			meddle: func(w *world) {
				w.must(w.Remove(old, ""))
				w.must(w.Put("restore", parse(inNamespace("shop", config("old", "1", "keelson.dev/owner: shop/shop")))...))
			}},
		"owner of a claim": {before: []string{config("old", "1")}, want: []string{"spared old Protected"},
			meddle: func(w *world) {
				data := parse(inNamespace("shop", claim("data")))[0]
				data.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "old", UID: w.Object(old).GetUID()}})
				w.must(w.Put("operator", data))
			}},
		"became a hook": {before: []string{config("old", "1")}, after: []string{config("old", "1", helmHook("pre-install"))}, want: []string{"spared old Kept"}},
		"changed version": {before: []string{widgetCRD("v1"), widget("v1", "w")}, after: []string{widgetCRD("v2"), widget("v2", "w")},
			want: []string{"updated widgets.example.com", "updated w"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.sync(w.release(append(test.before, config("a", "1"))...))
			if test.meddle != nil {
				test.meddle(w)
			}
			release := pruning(w.release(append([]string{config("a", "1")}, test.after...)...))
			w.wantResults(w.sync(release), append([]string{"unchanged a"}, test.want...)...)
			if slices.ContainsFunc(w.Writes(), func(write string) bool { return strings.HasPrefix(write, "delete") }) {
				t.Errorf("writes are %v", w.Writes())
			}
			w.sync(release)
			w.wantList("writes of the next sync", w.Writes())
		})
	}
}

func TestSparedObjectsStayListedUntilAllowedToGo(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), claim("data"), config("asks", "1", syncOptions("Prune=confirm")), config("kept", "1", keep)))
	release := pruning(w.release(config("a", "1")))
	w.sync(release)
	release.Policy = hooks.Policy{DeleteProtected: true, DeleteConfirmed: true}
	w.wantResults(w.sync(release), "unchanged a", "pruned data", "pruned asks", "spared kept Kept")

	w.set(coreRef("ConfigMap", "kept"), "admin", map[string]any{"keelson.dev/owner": "shop/shop"}, "metadata", "annotations")
	w.wantResults(w.sync(release), "unchanged a", "pruned kept")
}

func TestNamespaceOrCRDThatHoldsSomethingKeptStays(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), namespace("full"), inNamespace("full", config("kept", "1", keep)),
		namespace("bare"), inNamespace("bare", config("plain", "1")), widgetCRD("v1")))
	w.must(w.Put("tenant", parse(inNamespace("default", widget("v1", "theirs", keep)))...))
	release := pruning(w.release(config("a", "1")))
	release.Policy.DeleteProtected = true
	w.wantResults(w.sync(release), "unchanged a", "spared full InUse", "spared kept Kept", "pruned bare", "pruned plain", "spared widgets.example.com InUse")
}

func TestEmptyManifestsNeedAnOptIn(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1")))
	empty := pruning(w.release(job("migrate", "j:1", helmHook("pre-upgrade"))))
	w.refused(empty, hooks.ReasonInvalid, "whole release")
	empty.AllowEmpty = true
	w.wantResults(w.sync(empty), "pruned a")
}

func TestNothingIsPrunedAfterAFailedApply(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("old", "1")))
	w.Fail(applytest.Fault{Verb: applytest.Apply, Name: "second"})
	report, err := w.try(pruning(w.release(config("first", "1"), config("second", "1"))))
	w.wantReason(err, hooks.ReasonRequestFailed)
	w.wantResults(report, "created first", "failed second RequestFailed", "pending old")

	w.sync(pruning(w.release(config("third", "1"))))
	w.wantLeft(recordName, "third")
}

func TestObjectOfARetiredVersionIsStillPruned(t *testing.T) {
	w := newWorld(t)
	w.must(w.Put("admin", parse(widgetCRD("v1"))...))
	w.sync(w.release(config("a", "1"), widget("v1", "w")))
	w.must(w.Put("admin", parse(widgetCRD("v2"))...))
	w.sync(pruning(w.release(config("a", "1"))))
	w.wantLeft("a", recordName)
}

func TestObjectIsPrunedByTheSyncThatRetiresItsVersion(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(widgetCRD("v1"), widget("v1", "w")))
	w.sync(pruning(w.release(widgetCRD("v2"))))
	w.wantLeft(recordName, "widgets.example.com")
}

func TestObjectThatBecameAHookWhichNeverRanIsPrunedLater(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("old", "1")))
	w.sync(pruning(w.release(config("a", "1"), config("old", "1", "argocd.argoproj.io/hook: SyncFail"))))
	w.wantResults(w.sync(pruning(w.release(config("a", "1")))), "unchanged a", "pruned old")
	w.wantLeft("a", recordName)
}

func TestOptInDoesNotLetAHookTakeKeptObjects(t *testing.T) {
	w := newWorld(t)
	const hook = "argocd.argoproj.io/hook: PreSync"
	for _, value := range []string{"1", "2"} {
		release := w.release(config("a", value), namespace("annex", hook), namespace("shop", hook, `keelson.dev/allow-delete: "true"`),
			strings.Replace(widgetCRD("v1"), "annotations: {", "annotations: {"+hook, 1), inNamespace("annex", claim("data", keep)), widget("v1", "w", keep))
		release.Policy.DeleteProtected = true
		w.sync(release)
		if slices.ContainsFunc(w.Writes(), func(write string) bool { return strings.HasPrefix(write, "delete") }) {
			t.Errorf("writes are %v", w.Writes())
		}
	}
}

func TestObjectThatRanAsAHookIsNotReportedAsSpared(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("old", "1")))
	hook := config("old", "1", helmHook("pre-upgrade"), "helm.sh/hook-delete-policy: hook-succeeded")
	w.wantResults(w.sync(pruning(w.release(config("a", "1"), hook))), "unchanged a")
}
