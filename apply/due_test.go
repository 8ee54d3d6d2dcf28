package apply_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

const (
	whenChanged     = "keelson.dev/run-when: hook-changed"
	deleteOnSuccess = "helm.sh/hook-delete-policy: hook-succeeded"
)

func account(name string, annotations ...string) string {
	return document("v1", "ServiceAccount", name, "", annotations)
}

func runningAs(account, job string) string {
	return strings.Replace(job, "restartPolicy:", "serviceAccountName: "+account+", restartPolicy:", 1)
}

// runs syncs, and expects both the preview and the sync to run exactly these Jobs.
func (w *world) runs(release apply.Release, want ...string) apply.Report {
	w.t.Helper()
	preview, err := w.engine.Preview(w.t.Context(), release)
	w.must(err)
	var shown []string
	for _, stage := range preview.Plan.Stages() {
		if stage.Action == hooks.ActionRunHooks && stage.Phase != hooks.PhaseFailure {
			for _, task := range stage.Tasks {
				shown = append(shown, task.Object.Name)
			}
		}
	}
	w.wantList("hooks in the preview", shown, want...)
	report := w.sync(release)
	w.wantList("hooks", w.started, want...)
	return report
}

func (w *world) remove(refs ...hooks.Ref) {
	w.t.Helper()
	for _, ref := range refs {
		w.must(w.Remove(ref, metav1.DeletePropagationBackground))
	}
}

// stepUntilAtRest steps as a controller would, until nothing is left to do or the time is up.
func (w *world) stepUntilAtRest(release apply.Release, limit time.Duration) apply.Report {
	w.t.Helper()
	for deadline := w.Now().Add(limit); ; {
		report, next, err := w.engine.StepSync(w.t.Context(), release)
		if w.must(err); next == 0 || !w.Now().Before(deadline) {
			return report
		}
		w.Advance(next)
	}
}

func TestRepairRunsOnlyWhatItNeeds(t *testing.T) {
	documents := []string{
		config("a", "1"), job("import", "j:1"), config("seed", "1", helmHook("pre-install")),
		job("migrate", "j:1", helmHook("pre-install,pre-upgrade")), job("inject", "j:1", helmHook("post-install,post-upgrade")),
		account("runner", "argocd.argoproj.io/hook: PreSync", "argocd.argoproj.io/hook-delete-policy: HookSucceeded"),
		runningAs("runner", job("smoke", "j:1", "argocd.argoproj.io/hook: PostSync")),
	}
	for name, c := range map[string]struct {
		lost     []hooks.Ref
		want     []string
		upToDate bool
	}{
		"an ordinary object":        {[]hooks.Ref{coreRef("ConfigMap", "a")}, []string{"inject", "smoke"}, false},
		"a hook of the install":     {[]hooks.Ref{coreRef("ConfigMap", "seed")}, nil, false},
		"Jobs that were cleaned up": {[]hooks.Ref{jobRef("import"), jobRef("migrate"), jobRef("inject")}, nil, true},
		"an object and a hook":      {[]hooks.Ref{coreRef("ConfigMap", "a"), coreRef("ConfigMap", "seed")}, []string{"inject", "smoke"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			release := w.release(documents...)
			w.sync(release)
			for range 2 {
				if !c.upToDate || w.Object(c.lost[0]) != nil {
					w.remove(c.lost...)
				}
				if report := w.runs(release, c.want...); report.UpToDate != c.upToDate {
					t.Errorf("the report is %s", report)
				}
				w.wantField(coreRef("ConfigMap", "a"), "1", "data", "value")
				w.wantField(coreRef("ConfigMap", "seed"), "1", "data", "value")
				w.sync(release)
				w.wantList("writes of the next sync", w.Writes())
			}
		})
	}
}

func TestPostHookOfAFailedRepairStaysDue(t *testing.T) {
	w := newWorld(t)
	release := w.release(config("a", "1"), job("migrate", "j:1", helmHook("pre-upgrade")), job("inject", "j:1", helmHook("post-upgrade")))
	w.sync(release)
	w.remove(coreRef("ConfigMap", "a"))
	w.Script("Job", "inject", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	_, err := w.try(release)
	w.wantReason(err, hooks.ReasonHookFailed)
	w.runs(release, "inject")
}

func TestMissingHookThatIsSkippedCausesNoRun(t *testing.T) {
	w := newWorld(t)
	release := w.release(config("a", "1"), config("seed", "1", helmHook("pre-install")))
	w.sync(release)
	w.remove(coreRef("ConfigMap", "seed"))
	release.SkipHooks.All = true
	w.sync(release)
	w.wantList("writes", w.Writes())
}

func TestUpgradeFinishesAnInstallThatWroteItsObjects(t *testing.T) {
	w := newWorld(t)
	version := func(v string) apply.Release {
		release := w.release(web("web:"+v, 1), account("runner", helmHook("post-install"), deleteOnSuccess),
			job("schema", "j:"+v, helmHook("pre-install")), job("migrate", "j:"+v, helmHook("pre-upgrade")),
			job("a-admin", "j:"+v, helmHook("post-install")), runningAs("runner", job("b-seed", "j:"+v, helmHook("post-install"))),
			job("c-both", "j:"+v, helmHook("post-install,post-upgrade")))
		return release
	}
	w.Script("Job", "b-seed", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	for _, c := range []struct {
		version string
		started []string
	}{{"1", []string{"schema", "a-admin", "b-seed"}}, {"2", []string{"migrate"}}} {
		_, err := w.try(version(c.version))
		w.wantReason(err, hooks.ReasonHookFailed)
		w.wantList("hooks of version "+c.version, w.started, c.started...)
	}
	if report := w.runs(version("3"), "migrate", "b-seed", "c-both"); report.Operation != hooks.Upgrade {
		t.Errorf("the report is %s", report)
	}
	w.runs(version("4"), "migrate", "c-both")
}

func TestInstallThatFailedBeforeItsObjectsIsTriedAgain(t *testing.T) {
	w := newWorld(t)
	version := func(v string) apply.Release {
		return w.release(config("a", v), job("schema", "j:"+v, helmHook("pre-install")), job("migrate", "j:"+v, helmHook("pre-upgrade")))
	}
	w.Script("Job", "schema", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	_, err := w.try(version("1"))
	w.wantReason(err, hooks.ReasonHookFailed)
	w.runs(version("2"), "schema")
}

func TestTestAndDeleteHooksMakeNoRevision(t *testing.T) {
	w := newWorld(t)
	rendering := func(suffix string) apply.Release {
		return w.release(config("a", "1"), job("migrate", "j:1", helmHook("pre-install,pre-upgrade")), job("smoke", "j:1", helmHook("post-install")),
			job("probe-"+suffix, "j:1", helmHook("test")), job("backup-"+suffix, "j:1", helmHook("pre-delete")))
	}
	w.Script("Job", "smoke", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	_, err := w.try(rendering("a"))
	w.wantReason(err, hooks.ReasonHookFailed)
	w.runs(rendering("b"), "smoke")
	w.runs(rendering("c"))
	w.wantList("writes", w.objectWrites())
	w.sync(rendering("c"))
	w.wantList("writes of the next sync", w.Writes())

	_, err = w.engine.Test(t.Context(), w.release())
	w.must(err)
	w.wantList("test hooks", w.started, "probe-c")
	w.delete(w.release())
	w.wantList("delete hooks", w.started, "backup-c")
}

func TestHookThatRunsOnlyWhenItChanges(t *testing.T) {
	w := newWorld(t)
	events := helmHook("pre-install,pre-upgrade")
	version := func(settings, image string) apply.Release {
		return w.release(config("a", settings), account("runner", events, deleteOnSuccess, whenChanged),
			runningAs("runner", job("migrate", image, events, deleteOnSuccess, whenChanged)))
	}
	w.runs(version("1", "j:1"), "migrate")
	w.runs(version("2", "j:1"))
	w.wantList("writes", w.objectWrites(), "apply ConfigMap shop/a")
	w.runs(version("2", "j:2"), "migrate")

	// What counts is the last success, not the last try.
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	_, err := w.try(version("2", "j:3"))
	w.wantReason(err, hooks.ReasonHookFailed)
	w.runs(version("3", "j:2"))
	w.runs(version("3", "j:3"), "migrate")
	w.runs(version("3", "j:1"), "migrate")

	asked := version("3", "j:1")
	asked.RunHooks = true
	w.runs(asked, "migrate")
	w.delete(asked)
	w.runs(version("3", "j:1"), "migrate")

	w.refused(w.release(job("migrate", "j:1", events, "keelson.dev/run-when: changed")), hooks.ReasonInvalid, "hook-changed")
}

func TestManifestsThatChangeUnderAPinnedRevision(t *testing.T) {
	w := newWorld(t)
	pinned := func(v string) apply.Release {
		release := w.release(config("a", v), job("wait", "j:1", wave(1)), web("web:"+v, 1, wave(2)))
		release.Revision = "v1"
		return release
	}
	w.Script("Job", "wait", applytest.Behavior{Takes: time.Minute})
	w.stepUntilAtRest(pinned("1"), 10*time.Second)
	report := w.stepUntilAtRest(pinned("2"), time.Hour)
	mixed := func(why hooks.Diagnosis) bool {
		return why.Reason == hooks.ReasonManifestsChanged && why.Object.Name == "a"
	}
	if report.Outcome != hooks.Succeeded || len(report.Warnings) != 1 || !mixed(report.Warnings[0]) {
		t.Errorf("the report is %s, with the warnings %v", report, report.Warnings)
	}
	if status, err := w.engine.Status(t.Context(), w.release()); err != nil || !slices.ContainsFunc(status.Warnings, mixed) {
		t.Errorf("the status has the warnings %v, and the error %v", status.Warnings, err)
	}
	if report = w.stepUntilAtRest(pinned("2"), time.Hour); len(report.Warnings) > 0 {
		t.Errorf("the repair has the warnings %v", report.Warnings)
	}
	w.wantField(coreRef("ConfigMap", "a"), "2", "data", "value")
}

func TestFailedRunUnderAPinnedRevisionSaysHowToRetry(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	for _, image := range []string{"j:1", "j:1", "j:2"} {
		release := w.release(config("a", "1"), job("migrate", image, helmHook("pre-install")))
		release.Revision = "v1"
		report := w.stepUntilAtRest(release, time.Hour)
		if report.Outcome != hooks.Failed || strings.Contains(report.Failure.Remedy, "RequestID") != (image == "j:2") {
			t.Errorf("with %s the report is %s: %v", image, report, report.Failure)
		}
	}
}

func TestRecovery(t *testing.T) {
	slow, broken := applytest.Behavior{Takes: 20 * time.Minute}, applytest.Behavior{ExitCode: 1}
	for name, c := range map[string]struct {
		kind, name  string
		behaviors   []applytest.Behavior
		recovery    hooks.Recovery
		want        hooks.Outcome
		wantStarted []string
	}{
		"a slow rollout, with no opt-in":       {"Deployment", "web", []applytest.Behavior{slow}, hooks.Recovery{}, hooks.Failed, []string{"migrate"}},
		"a slow rollout":                       {"Deployment", "web", []applytest.Behavior{slow}, hooks.Recovery{RetryWhenReady: true}, hooks.Succeeded, []string{"migrate"}},
		"a slow hook is waited for":            {"Job", "migrate", []applytest.Behavior{slow}, hooks.Recovery{RetryWhenReady: true, Retries: 3}, hooks.Succeeded, []string{"migrate"}},
		"a hook that failed does not carry on": {"Job", "migrate", []applytest.Behavior{broken, {}}, hooks.Recovery{RetryWhenReady: true}, hooks.Failed, []string{"migrate"}},
		"a hook that fails once":               {"Job", "migrate", []applytest.Behavior{broken, {}}, hooks.Recovery{Retries: 3}, hooks.Succeeded, []string{"migrate", "migrate"}},
		"retries are bounded":                  {"Job", "migrate", []applytest.Behavior{broken}, hooks.Recovery{Retries: 2}, hooks.Failed, []string{"migrate", "migrate", "migrate"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Script(c.kind, c.name, c.behaviors...)
			release := w.release(web("web:1", 1), job("migrate", "j:1", helmHook("pre-install")))
			release.Recovery, release.Timeouts = c.recovery, hooks.Timeouts{Hook: time.Minute, Health: time.Minute}
			start := w.Now()
			report := w.stepUntilAtRest(release, time.Hour)
			took, retries := w.Now().Sub(start), len(c.wantStarted)-1
			if report.Outcome != c.want || took < time.Duration(retries)*time.Minute || took > 22*time.Minute {
				t.Errorf("after %s the report is %s: %v", took, report, report.Failure)
			}
			w.wantList("hooks", w.started, c.wantStarted...)
		})
	}
}

func TestHooksOfATestOrDeleteCannotPrintTheReleasesSecrets(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(document("v1", "Secret", "db", "stringData: {password: correct-horse}", nil),
		job("probe", "j:1", helmHook("test")), job("report", "j:1", helmHook("post-delete"))))
	w.Script("Job", "*", applytest.Behavior{ExitCode: 1, Logs: "login with correct-horse failed"})
	tested, _ := w.engine.Test(t.Context(), w.release())
	deleted, _ := w.engine.Delete(t.Context(), w.release())
	for _, report := range []apply.Report{tested, deleted} {
		if report.Failure == nil || report.Failure.Logs != "login with *** failed" {
			t.Errorf("the failure of the %s is %+v", report.Operation, report.Failure)
		}
	}
}
