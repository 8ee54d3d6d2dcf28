package apply_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
)

func (w *world) delete(release apply.Release) apply.Report {
	w.t.Helper()
	w.started = nil
	report, err := w.engine.Delete(w.t.Context(), release)
	w.must(err)
	return report
}

func generated(document string) string {
	return strings.Replace(document, "{name: ", "{generateName: ", 1)
}

func TestDeleteLeavesOnlyWhatIsKeptOrProtected(t *testing.T) {
	w := newWorld(t)
	release := w.release(web("web:1", 1), config("kept", "1", keep), config("stays", "1", syncOptions("Delete=false")),
		config("unprunable", "1", syncOptions("Prune=false")), claim("data"),
		job("migrate", "j:1", helmHook("pre-install")), generated(job("seed-", "j:1", helmHook("pre-install,pre-upgrade"))),
		config("kept-hook", "1", helmHook("pre-install"), keep),
		job("backup", "j:1", helmHook("pre-delete")), generated(job("sweep-", "j:1", helmHook("post-delete"))))
	w.sync(release)
	release.RunHooks = true
	w.sync(release)

	report := w.delete(w.release())
	if len(w.started) != 2 || w.started[0] != "backup" || !strings.HasPrefix(w.started[1], "sweep-") {
		t.Errorf("hooks are %v", w.started)
	}
	w.wantResults(report, "pruned web", "spared kept Kept", "spared stays Kept", "pruned unprunable", "spared data Protected", "spared kept-hook Kept")
	w.wantLeft("data", "kept", "kept-hook", "stays")
	if report := w.delete(w.release()); !report.UpToDate {
		t.Errorf("a second delete gave %s", report)
	}
	if report := w.sync(w.release(claim("data"))); report.Operation != hooks.Install {
		t.Errorf("taking up the claim again gave %s", report)
	}
}

func TestFailedDeleteHookKeepsTheRelease(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "backup", applytest.Behavior{ExitCode: 1})
	w.sync(w.release(config("a", "1"), job("backup", "j:1", helmHook("pre-delete"))))
	_, err := w.engine.Delete(t.Context(), w.release())
	w.wantReason(err, hooks.ReasonHookFailed)
	w.wantLeft("a", "backup", recordName)

	hookless := w.release()
	hookless.SkipHooks.All = true
	w.delete(hookless)
	w.wantLeft()
}

func TestDeleteStuckOnAFinalizer(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), job("backup", "j:1", helmHook("pre-delete"))))
	w.must(w.AddFinalizer(coreRef("ConfigMap", "a"), "guard", "example.com/hold"))
	_, err := w.engine.Delete(t.Context(), w.release())
	w.wantReason(err, hooks.ReasonFinalizer, "example.com/hold", "guard")

	w.must(w.RemoveFinalizer(coreRef("ConfigMap", "a"), "example.com/hold"))
	w.delete(w.release())
	w.wantList("hooks of the retry", w.started)
	w.wantLeft()
}

func TestOwnNamespaceComesFirstAndGoesLast(t *testing.T) {
	for name, documents := range map[string][]string{"asked for": nil, "in the manifests": {namespace("shop")}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Cluster = applytest.New()
			w.engine = apply.New(w.Cluster, apply.Options{})
			release := w.release(append(documents, config("a", "1"))...)
			release.CreateNamespace = documents == nil
			w.sync(release)
			w.wantList("first writes", w.Writes()[:2], "create Namespace shop", "create Secret shop/"+recordName)
			w.sync(release)
			w.wantList("writes", w.Writes())

			w.delete(release)
			w.wantLeft("shop")

			w.sync(release)
			release.Policy.DeleteProtected = true
			w.delete(release)
			w.wantLeft()
		})
	}
}

func TestForgetLeavesTheObjects(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1")))
	w.must(w.engine.Forget(t.Context(), w.release()))
	w.wantLeft("a")
	if _, err := w.engine.Status(t.Context(), w.release()); !errors.Is(err, apply.ErrNotFound) {
		t.Errorf("status gave %v", err)
	}
	w.must(w.engine.Forget(t.Context(), w.release()))
}

func TestTestHooks(t *testing.T) {
	w := newWorld(t)
	if _, err := w.engine.Test(t.Context(), w.release()); !errors.Is(err, apply.ErrNotFound) {
		t.Errorf("testing no release gave %v", err)
	}
	w.Script("Job", "probe", applytest.Behavior{}, applytest.Behavior{ExitCode: 2})
	w.Script("Job", "smoke", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	release := w.release(config("a", "1"), job("migrate", "j:1", helmHook("pre-install")), job("smoke", "j:1", helmHook("post-install")), job("probe", "j:1", helmHook("test")))
	_, err := w.try(release)
	w.wantReason(err, hooks.ReasonHookFailed, "smoke")

	_, err = w.engine.Test(t.Context(), w.release())
	w.must(err)
	_, err = w.engine.Test(t.Context(), w.release())
	w.wantReason(err, hooks.ReasonHookFailed, "probe")
	w.wantList("hooks", w.started, "migrate", "smoke", "probe", "probe")

	w.sync(release)
	w.wantList("hooks of the retry", w.started, "smoke")
	w.delete(w.release())
	w.wantLeft()
}

func TestStatusTellsPresentHealth(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), web("web:1", 1)))
	w.must(w.Remove(coreRef("ConfigMap", "a"), ""))
	report, err := w.engine.Status(t.Context(), w.release())
	w.must(err)
	if report.Outcome != hooks.Succeeded || report.Objects[0].Health.Status != health.Missing || report.Objects[1].Health.Status != health.Healthy {
		t.Errorf("report is %+v", report)
	}
}

func TestSkippedObjectOutlivesTheRelease(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), config("handed-over", "1")))
	w.sync(pruning(w.release(config("a", "1"), config("handed-over", "1", "argocd.argoproj.io/hook: Skip"))))
	w.delete(w.release())
	w.wantLeft("handed-over")
}
