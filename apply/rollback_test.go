package apply_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func guarded(release apply.Release) apply.Release {
	release.History.RollbackOnFailure = true
	return release
}

func named(revision string, release apply.Release) apply.Release {
	release.Revision = revision
	return release
}

func (w *world) wantRolledBack(report apply.Report, to int) {
	w.t.Helper()
	back := report.Rollback
	if report.Outcome != hooks.Failed || report.Failure == nil || back == nil || back.To != to || back.Outcome != hooks.Succeeded {
		w.t.Fatalf("the report is %s with the rollback %+v, want a failure and a return to %d", report, back, to)
	}
}

func TestRollback(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.sync(w.version("2"))
	_, _ = w.fail(w.version("3", claim("data")))

	w.ResetCalls()
	preview, err := w.engine.PreviewRollback(t.Context(), w.release(), 0)
	w.must(err)
	var shown []string
	for _, result := range preview.Objects {
		shown = append(shown, fmt.Sprint(result.Action, " ", result.Name))
	}
	w.wantList("the preview", shown, "update web", "none only-2", "delete only-3")
	w.wantList("its writes", w.Writes())

	w.wantResults(w.rollBack(0), "updated web", "unchanged only-2", "spared data Protected", "pruned only-3")
	w.wantList("hooks", w.started, "undo-2")
	w.rollBack(1)
	w.wantImage("web:1")
	if report := w.rollBack(1); !report.UpToDate {
		t.Errorf("the same rollback again gave %s", report)
	}
	if report := w.sync(w.version("1")); !report.UpToDate {
		t.Errorf("a sync of the same manifests gave %s", report)
	}
	w.wantHistory("1 install Succeeded", "2 upgrade Succeeded", "3 upgrade Failed", "4 rollback Succeeded to 2", "5 rollback Succeeded to 1")
}

func TestRollbackWithNoSuchRevision(t *testing.T) {
	w := newWorld(t)
	_, err := w.tryRollback(0)
	w.wantError(err, apply.ErrNotFound, "shop/shop")
	w.sync(w.version("1"))
	_, err = w.tryRollback(0)
	w.wantError(err, apply.ErrNoRevision, "none that succeeded before revision 1")
	_, err = w.tryRollback(7)
	w.wantError(err, apply.ErrNoRevision, "holds 1, and not 7")
	_, err = w.tryRollback(-1)
	w.wantError(err, nil, "count from 1")
}

func TestRollbackTrustsOnlyWhatTheRecordVouchesFor(t *testing.T) {
	content := func(w *world, part hooks.Ref) []byte {
		data, err := base64.StdEncoding.DecodeString(w.Object(part).Object["data"].(map[string]any)["record"].(string))
		w.must(err)
		return data
	}
	for want, spoil := range map[string]func(own, other []byte) []byte{
		"are damaged":     func(_, other []byte) []byte { return other },
		"cannot be read":  func(own, _ []byte) []byte { return own[:len(own)-9] },
		"upgrade Keelson": func(own, _ []byte) []byte { return []byte(strings.Replace(string(own), " 1\n", " 2\n", 1)) },
		"been deleted":    nil,
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.sync(w.version("1"))
			w.sync(w.version("2"))
			if parts := w.historyParts(); spoil == nil {
				w.must(w.Remove(parts[0], metav1.DeletePropagationBackground))
			} else {
				w.set(parts[0], "editor", base64.StdEncoding.EncodeToString(spoil(content(w, parts[0]), content(w, parts[1]))), "data", "record")
			}
			w.ResetCalls()
			_, err := w.tryRollback(1)
			w.wantError(err, apply.ErrNoRevision, want)
			w.wantList("writes", w.Writes())
		})
	}
}

func TestRepeatedRollbackKeepsToItsTarget(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.sync(w.version("2"))
	w.Script("Job", "undo-1", applytest.Behavior{Takes: time.Minute, ExitCode: 1}, applytest.Behavior{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.Schedule(10*time.Second, cancel)
	_, err := w.engine.Rollback(ctx, keeping(10, w.release()), 0)
	w.wantError(err, context.Canceled, "")
	_, err = w.tryRollback(0)
	w.wantReason(err, hooks.ReasonHookFailed)
	w.wantList("hooks of the resumed rollback", w.started)
	w.rollBack(0)
	w.wantImage("web:1")

	step := func(ctx context.Context, release apply.Release) (apply.Report, time.Duration, error) {
		return w.engine.StepRollback(ctx, release, 0)
	}
	release := keeping(10, w.release())
	release.RequestID = "once"
	for range 3 {
		w.stepToEnd(step, release)
	}
	w.wantHistory("1 install Succeeded", "2 upgrade Succeeded", "3 rollback Succeeded to 1", "4 rollback Succeeded to 2")
}

func TestRollbackBringsBackSecretsAndShowsNone(t *testing.T) {
	w := newWorld(t)
	secret := func(password string) string {
		return document("v1", "Secret", "db", "stringData: {password: "+password+"}", nil)
	}
	generated := strings.Replace(job("notify-", "j:1", helmHook("post-rollback")), "{name: notify-", "{generateName: notify-", 1)
	w.sync(w.version("1", secret("first-hunter2"), generated))
	report, failure := w.fail(guarded(w.version("2", secret("second-hunter2"))))
	w.wantField(coreRef("Secret", "db"), base64.StdEncoding.EncodeToString([]byte("first-hunter2")), "data", "password")
	if len(w.started) != 3 || !strings.HasPrefix(w.started[2], "notify-") {
		t.Errorf("the hooks were %v", w.started)
	}
	preview, previewErr := w.engine.PreviewRollback(t.Context(), w.release(), 2)
	revisions, historyErr := w.engine.History(t.Context(), w.release())
	shown, err := json.Marshal([]any{report, failure.Error(), preview, revisions})
	w.must(errors.Join(previewErr, historyErr, err))
	for _, value := range []string{"hunter2", "Zmlyc3QtaHVudGVyMg", "c2Vjb25kLWh1bnRlcjI"} {
		if strings.Contains(string(shown), value) {
			t.Errorf("a Secret's value is in %s", shown)
		}
	}
}

func TestRollbackMasksTheSecretsOfTheFailedRevision(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.Script("Job", "undo-1", applytest.Behavior{ExitCode: 1, Logs: "denied for second-hunter2"})
	report, _ := w.fail(guarded(w.version("2", document("v1", "Secret", "db", "stringData: {password: second-hunter2}", nil))))
	if logs := report.Rollback.Failure.Logs; !strings.HasPrefix(logs, "denied for") || strings.Contains(logs, "hunter2") {
		t.Errorf("the logs are %q", logs)
	}
}

func TestRollbackOnFailure(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	bad := guarded(w.version("2", claim("data")))
	bad.Policy.DeleteProtected = true
	report, err := w.fail(bad)
	w.wantRolledBack(report, 1)
	if err.Error() != report.Failure.Error() || report.Failure.Object != webRef || report.Operation != hooks.Upgrade {
		t.Errorf("the error is %v, and the report %+v", err, report)
	}
	w.wantResults(report.Rollback.Report, "updated web", "unchanged only-1", "spared data Protected", "pruned only-2")
	w.wantList("hooks", w.started, "migrate", "undo-1")
	w.wantHistory("1 install Succeeded", "2 upgrade Failed", "3 rollback Succeeded to 1")

	// A blocking call always asks again.
	w.sync(bad)
	w.wantImage("web:2")
}

func TestRollbackOfASyncThatDoesNotPruneTakesBackOnlyWhatFailed(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"1", "2", "3"} {
		release := guarded(w.version(name))
		if release.Prune = false; name != "3" {
			w.sync(release)
			continue
		}
		report, _ := w.fail(release)
		w.wantResults(report.Rollback.Report, "updated web", "unchanged only-2", "pruned only-3", "spared only-1 Kept")
	}
}

func TestNothingToRollBackTo(t *testing.T) {
	w := newWorld(t)
	report, err := w.fail(guarded(w.version("1")))
	w.wantError(err, nil, "nothing to roll back to: this is the first install")
	if back := report.Rollback; back == nil || back.To != 0 || back.Failure.Reason != hooks.ReasonNoRevision {
		t.Errorf("the rollback is %+v", back)
	}
	w.wantLeft(recordName, "only-1", "web")
	w.sync(guarded(w.version("2")))
}

func TestReleaseFromBeforeItsHistory(t *testing.T) {
	w := newWorld(t)
	w.restore("testdata/record-1-synced.json", false)
	w.sync(keeping(10, guarded(w.fixtureRelease("2"))))
	w.wantList("writes", w.Writes())
	report, err := w.fail(keeping(10, guarded(w.fixtureRelease("3"))))
	w.wantWarning(report, "if this run fails, there is nothing to roll back to")
	w.wantError(err, nil, "holds no revision that succeeded")
	w.wantHistory("1 upgrade Failed")
}

func TestHistoryCanStartWithoutAnUpgrade(t *testing.T) {
	w := newWorld(t)
	w.sync(keeping(0, w.version("1")))
	first := named("first", w.version("1"))
	first.SkipHooks.All = true
	w.sync(first)
	w.sync(w.version("1"))
	w.wantList("hooks", w.started)
	report, _ := w.fail(guarded(w.version("2")))
	w.wantRolledBack(report, 1)
}

func TestRestoredRecordRollsBackToWhatItKnows(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	backup := w.storedRecord()
	w.sync(w.version("2"))
	w.sync(w.version("3"))
	w.putRecord(backup.Data)
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1})
	report, _ := w.try(guarded(w.version("4")))
	w.wantRolledBack(report, 1)
	w.wantImage("web:1")
	w.wantHistory("1 install Succeeded", "2 upgrade Failed", "3 rollback Succeeded to 1")
}

func TestFailedRollbackReportsBothCauses(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.Script("Job", "undo-1", applytest.Behavior{ExitCode: 3}, applytest.Behavior{})
	report, err := w.fail(guarded(w.version("2")))
	w.wantError(err, nil, report.Failure.Error()+"\nthe rollback to revision 1 did not succeed either: Job shop/undo-1")
	if back := report.Rollback; back.Outcome != hooks.Failed || back.Failure.ExitCode != 3 {
		t.Errorf("the rollback is %+v", back)
	}
	w.rollBack(0)
	w.wantHistory("1 install Succeeded", "2 upgrade Failed", "3 rollback Succeeded to 1")
}

func TestRefusedRollbackDoesNotBlockTheNextRequest(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.must(w.Remove(w.historyParts()[0], metav1.DeletePropagationBackground))
	bad := guarded(w.version("2"))
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	for range 2 {
		back := w.stepToEnd(w.engine.StepSync, bad).Rollback
		if back == nil || back.Outcome != hooks.Failed || !strings.Contains(back.Failure.Message, "have been deleted") {
			t.Fatalf("the rollback is %+v", back)
		}
	}
	w.sync(bad)
}

func TestRequestThatComesDuringARollbackIsServedAfterIt(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	bad := guarded(w.version("2"))
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	for report := (apply.Report{}); report.Rollback == nil; w.Advance(time.Second) {
		report, _ = w.stepCounting(bad)
	}
	bad.RequestID = "again"
	if report := w.stepToEnd(w.engine.StepSync, bad); report.Outcome != hooks.Succeeded {
		t.Errorf("the steps ended with %s", report)
	}
	w.wantImage("web:2")
}

func TestControllerHoldsTheGoodRevision(t *testing.T) {
	w := newWorld(t)
	certificate := job("certificate", "j:1", helmHook("post-upgrade"))
	w.sync(w.version("1", certificate))
	bad := func(request, test string) apply.Release {
		release := guarded(w.version("2", job("probe-"+test, "j:1", helmHook("test"))))
		release.RequestID, release.Recovery = request, hooks.Recovery{Retries: 3}
		return release
	}
	settle := func(release apply.Release, hooksRun ...string) {
		t.Helper()
		w.started = nil
		w.ResetCalls()
		w.wantRolledBack(w.stepToEnd(w.engine.StepSync, release), w.lastGood(release))
		w.wantList("hooks", w.started, hooksRun...)
		w.wantImage("web:1")
	}
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1})
	settle(bad("a", "x"), "migrate", "undo-1")
	w.Advance(time.Hour)
	settle(bad("a", "y"))
	w.wantList("writes", w.Writes())

	w.set(webRef, "editor", int64(7), "spec", "replicas")
	w.must(w.Remove(coreRef("ConfigMap", "only-1"), metav1.DeletePropagationBackground))
	settle(bad("a", "x"), "certificate")
	w.wantField(webRef, int64(1), "spec", "replicas")
	settle(bad("b", "x"), "migrate", "undo-1")

	// The manifests change to the good ones, and back.
	if report := w.stepToEnd(w.engine.StepSync, guarded(w.version("1", certificate))); report.Outcome != hooks.Succeeded {
		t.Errorf("the good manifests gave %s", report)
	}
	settle(bad("b", "x"), "migrate", "undo-1")
}

// lastGood returns the revision to which the newest rollback went.
func (w *world) lastGood(release apply.Release) int {
	revisions, err := w.engine.History(w.t.Context(), release)
	w.must(err)
	return revisions[len(revisions)-1].RollbackTo
}

func TestInterruptedRollbackIsPreviewedAndFinished(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1})
	w.Script("Job", "undo-1", applytest.Behavior{Takes: time.Minute})
	bad := guarded(w.version("2"))
	w.interrupt(bad, 30*time.Second)

	preview, err := w.engine.Preview(t.Context(), bad)
	if err != nil || preview.Plan.Operation() != hooks.Rollback || len(preview.Warnings) != 1 {
		t.Errorf("the preview is %+v, %v", preview, err)
	}
	report, err := w.try(bad)
	w.wantRolledBack(report, 1)
	w.wantReason(err, hooks.ReasonHookFailed, "Job shop/migrate")
	w.wantList("hooks", w.started)
}

func TestRecoveryRetriesTheRollback(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1})
	w.Script("Job", "undo-1", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	bad := guarded(w.version("2"))
	bad.Recovery.Retries = 1
	var report apply.Report
	for after := time.Second; after > 0; w.Advance(after) {
		var err error
		report, after, err = w.engine.StepSync(t.Context(), bad)
		w.must(err)
	}
	w.wantRolledBack(report, 1)
	w.wantList("hooks", w.started, "migrate", "undo-1", "undo-1")
}

func TestRollbackUnderANamedRevision(t *testing.T) {
	w := newWorld(t)
	rendering := func(revision, version, token string) apply.Release {
		return named(revision, guarded(w.version(version, config("token", token))))
	}
	w.sync(rendering("one", "1", "a"))
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1})
	for _, token := range []string{"b", "c"} {
		w.wantRolledBack(w.stepToEnd(w.engine.StepSync, rendering("two", "2", token)), 1)
	}
	w.wantList("hooks", w.started, "migrate", "undo-1")
	if report := w.sync(rendering("one", "1", "a")); !report.UpToDate {
		t.Errorf("the good revision gave %s", report)
	}

	// The manifests change and their name does not.
	report, _ := w.fail(rendering("one", "3", "a"))
	w.wantRolledBack(report, 3)
	w.wantImage("web:1")
}

func TestHistoryHoldsTheRenderingThatSucceeded(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.Script("Job", "migrate", applytest.Behavior{Takes: time.Minute})
	rendering := func(value string) apply.Release { return named("two", w.version("2", config("a", value))) }
	w.interrupt(rendering("typo"), 10*time.Second)
	w.sync(rendering("mended"))
	w.sync(w.version("3"))
	w.rollBack(0)
	w.wantField(coreRef("ConfigMap", "a"), "mended", "data", "value")
	w.wantParts(4)
}

func TestCanceledSyncIsNotRolledBack(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.Script("Job", "migrate", applytest.Behavior{Stuck: applytest.Hangs})
	release := guarded(w.version("2"))
	release.RequestID = "the same"
	w.interrupt(release, 10*time.Second)
	w.must(w.engine.Cancel(t.Context(), release))
	if report := w.stepToEnd(w.engine.StepSync, release); report.Outcome != hooks.Canceled || report.Rollback != nil {
		t.Errorf("after the cancel came %+v", report)
	}
	w.wantHistory("1 install Succeeded", "2 upgrade Canceled")
}

func TestSecondDriverFollowsTheRollback(t *testing.T) {
	// The other driver comes while the first waits for the migration, and gets as far as these many steps take it.
	for steps := 1; steps < 25; steps++ {
		w := &world{Cluster: applytest.New("shop"), t: t}
		w.engine = apply.New(w.Cluster, apply.Options{Concurrency: 1})
		w.sync(w.version("1"))
		w.Script("Job", "migrate", applytest.Behavior{Takes: 5 * time.Second, ExitCode: 1})
		bad := guarded(w.version("2"))
		bad.RequestID = "both"
		clock := &interruptingClock{Cluster: w.Cluster, once: func() {
			for range steps {
				_, after, err := w.engine.StepSync(t.Context(), bad)
				w.must(err)
				w.Advance(after)
			}
		}}
		report, _ := apply.New(w.Cluster, apply.Options{Clock: clock, Concurrency: 1}).Sync(t.Context(), bad)
		w.wantRolledBack(report, 1)
		w.wantList("hooks", w.started, "migrate", "undo-1")
	}
}

// interruptingClock lets something else happen in the first wait.
type interruptingClock struct {
	*applytest.Cluster
	once func()
}

func (c *interruptingClock) After(delay time.Duration) <-chan time.Time {
	if once := c.once; once != nil {
		c.once = nil
		once()
	}
	return c.Cluster.After(delay)
}
