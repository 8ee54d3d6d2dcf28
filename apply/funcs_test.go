package apply_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/hooks"
)

func succeed(context.Context, hooks.FuncCall) error { return nil }

func function(name string, events ...hooks.HookEvent) hooks.Func {
	return hooks.Func{Name: name, Events: events, Run: succeed}
}

func withFuncs(release apply.Release, funcs ...hooks.Func) apply.Release {
	release.Funcs, release.History.Keep = funcs, 5
	return release
}

func TestFuncsAreDueWhenJobsWouldBe(t *testing.T) {
	w := newWorld(t)
	migrate := function("migrate", hooks.PreInstall, hooks.PreUpgrade)
	migrate.OnlyIfChanged, migrate.Version, migrate.Weight = true, "1", 1
	backup, notify := function("backup", hooks.PreUpgrade), function("notify", hooks.PostUpgrade)
	version := func(value string, more ...hooks.Func) apply.Release {
		return withFuncs(w.release(config("settings", value)), append(more, migrate, backup, notify)...)
	}
	runs := func(what string, release apply.Release, want ...string) {
		t.Helper()
		w.sync(release)
		w.wantList(what, w.started, want...)
	}

	runs("install", version("1"), "migrate")
	runs("nothing changed", version("1"))
	w.wantList("writes", w.Writes())
	runs("upgrade", version("2"), "backup", "notify")
	w.set(coreRef("ConfigMap", "settings"), "someone", "edited", "data", "value")
	runs("repair of a field", version("2"))
	w.must(w.Delete(t.Context(), coreRef("ConfigMap", "settings"), hooks.DeleteOptions{}))
	runs("repair of an object", version("2"), "notify")
	runs("a new delete function", version("2", function("drain", hooks.PreDelete)))
	backup.Timeout = time.Hour
	runs("another timeout", version("2"))
	migrate.Version = "2"
	runs("a new version", version("2"), "backup", "migrate", "notify")

	skipping := version("3")
	skipping.SkipHooks.Names = []string{"Func/backup"}
	runs("skipping", skipping, "notify")
	asking := version("3")
	asking.RunHooks = true
	runs("on request", asking, "backup", "migrate", "notify")
	w.wantList("objects", w.objectsOf(asking), "settings")
}

func (w *world) objectsOf(release apply.Release) (names []string) {
	report, err := w.engine.Status(w.t.Context(), release)
	w.must(err)
	for _, obj := range report.Objects {
		names = append(names, obj.Name)
	}
	return names
}

func TestADeleteThatLacksItsFuncIsRefused(t *testing.T) {
	w := newWorld(t)
	full := withFuncs(w.release(config("settings", "1")), function("drain", hooks.PreDelete), function("probe", hooks.OnTest))
	w.sync(full)
	w.ResetCalls()
	for _, lacking := range []apply.Release{w.release(), withFuncs(w.release(), function("drain", hooks.PreUpgrade))} {
		_, err := w.engine.Delete(t.Context(), lacking)
		w.wantReason(err, hooks.ReasonFuncMissing, "Func drain", "delete")
		_, _, err = w.engine.StepDelete(t.Context(), lacking)
		w.wantReason(err, hooks.ReasonFuncMissing, "Func drain")
		_, err = w.engine.PreviewDelete(t.Context(), lacking)
		w.wantReason(err, hooks.ReasonFuncMissing, "Func drain")
		_, err = w.engine.Test(t.Context(), lacking)
		w.wantReason(err, hooks.ReasonFuncMissing, "Func probe")
	}
	w.wantList("writes", w.Writes())

	_, _, err := w.engine.StepDelete(t.Context(), full)
	w.must(err)
	_, _, err = w.engine.StepDelete(t.Context(), w.release())
	w.wantReason(err, hooks.ReasonFuncMissing, "Func drain")
	_, err = w.engine.Delete(t.Context(), full)
	w.must(err)
	_, err = w.engine.Delete(t.Context(), full)
	w.must(err)
	w.wantList("hooks", w.started, "drain")
	w.wantLeft()
}

func TestADeleteRunsTheFuncsAtHandAndMaySkipAMissingOne(t *testing.T) {
	w := newWorld(t)
	w.sync(withFuncs(w.release(config("settings", "1")), function("old", hooks.PreDelete)))
	release := withFuncs(w.release(), function("new", hooks.PostDelete))
	release.SkipHooks.Names = []string{"old"}
	_, err := w.engine.Delete(t.Context(), release)
	w.must(err)
	w.wantList("hooks", w.started, "new")
}

func TestANamedRevisionStillRecordsThatAFuncHasGone(t *testing.T) {
	w := newWorld(t)
	release := withFuncs(w.release(config("settings", "1")), function("drain", hooks.PreDelete), function("seed", hooks.PreInstall))
	release.Revision = "one"
	w.sync(release)
	release.Funcs = release.Funcs[1:]
	w.sync(release)
	_, err := w.engine.Delete(t.Context(), release)
	w.must(err)
	w.wantList("hooks", w.started)
}

func TestARollbackCallsTheFuncsOfItsRevision(t *testing.T) {
	w := newWorld(t)
	var versions []string
	restore := func(version string) hooks.Func {
		return hooks.Func{Name: "restore", Events: []hooks.HookEvent{hooks.PreRollback}, Version: version,
			Run: func(_ context.Context, call hooks.FuncCall) error {
				versions = append(versions, call.Version)
				return nil
			}}
	}
	w.sync(withFuncs(w.release(config("settings", "1")), restore("1"), function("retired", hooks.PreUpgrade)))
	w.sync(withFuncs(w.release(config("settings", "2")), restore("2")))
	w.ResetCalls()
	_, err := w.engine.Rollback(t.Context(), withFuncs(w.release()), 0)
	w.wantReason(err, hooks.ReasonFuncMissing, "Func restore", "rollback")
	_, err = w.engine.PreviewRollback(t.Context(), withFuncs(w.release()), 0)
	w.wantReason(err, hooks.ReasonFuncMissing, "Func restore")
	w.wantList("writes", w.Writes())

	_, err = w.engine.Rollback(t.Context(), withFuncs(w.release(), restore("2")), 0)
	w.must(err)
	w.wantList("versions", versions, "1")
	w.wantField(coreRef("ConfigMap", "settings"), "1", "data", "value")
}

func TestAFailedFuncIsRolledBackAndNotCalledAgain(t *testing.T) {
	w := newWorld(t)
	check := function("check", hooks.PostUpgrade)
	check.Run = func(context.Context, hooks.FuncCall) error { return errors.New("orders are lost") }
	version := func(value string) apply.Release {
		release := withFuncs(w.release(config("settings", value)), check,
			function("alert", hooks.OnFailure), function("restore", hooks.PreRollback))
		release.History.RollbackOnFailure = true
		return release
	}
	w.sync(version("1"))
	var report apply.Report
	for range 40 {
		var err error
		report, _, err = w.engine.StepSync(t.Context(), version("2"))
		w.must(err)
	}
	w.wantReason(report.Failure, hooks.ReasonHookFailed, "Func check", "orders are lost")
	if report.Rollback == nil || !report.Rollback.UpToDate {
		t.Fatalf("the rollback is %+v, want it finished", report.Rollback)
	}
	w.wantList("hooks", w.started, "check", "alert", "restore")
	w.wantField(coreRef("ConfigMap", "settings"), "1", "data", "value")
}

func TestAPreviewShowsFuncsAndItsPlanBindsThem(t *testing.T) {
	w := newWorld(t)
	backup := function("backup", hooks.PreUpgrade)
	w.sync(withFuncs(w.release(config("settings", "1")), backup, function("old", hooks.PostUpgrade)))
	backup.Version = "2"
	release := withFuncs(w.release(config("settings", "2")), backup, function("drain", hooks.PreDelete))
	w.started = nil
	preview, err := w.engine.Preview(t.Context(), release)
	w.must(err)
	var changes []string
	for _, hook := range preview.Hooks {
		changes = append(changes, fmt.Sprint(hook.Action, " ", hook.Name))
	}
	w.wantList("changes", changes, "update backup", "create drain", "delete old")
	w.wantList("hooks", w.started)
	if !strings.Contains(preview.Plan.String(), "run hooks and wait for them\n      Func backup") {
		t.Errorf("the plan lacks the function:\n%s", preview.Plan)
	}

	release.SavedPlan = preview.SavedPlan
	backup.Version = "3"
	w.refused(withFuncs(release, backup), hooks.ReasonNotApproved, "Func backup", "not the one")
	w.refused(withFuncs(release), hooks.ReasonNotApproved, "Func backup", "would not run")
	w.refused(withFuncs(release, release.Funcs[0], function("extra", hooks.PostUpgrade)), hooks.ReasonNotApproved, "Func extra")
	w.refused(withFuncs(release, release.Funcs[0]), hooks.ReasonNotApproved, "not those that the plan was made from")
	w.sync(release)
	w.wantList("hooks", w.started, "backup")
}

func TestADeleteFuncCannotRevealASecret(t *testing.T) {
	w := newWorld(t)
	drain := function("drain", hooks.PreDelete)
	drain.Run = func(context.Context, hooks.FuncCall) error { return errors.New("cannot log in with hunter2-hunter2") }
	w.sync(withFuncs(w.release(document("v1", "Secret", "db", "stringData: {password: hunter2-hunter2}", nil)), drain))
	_, err := w.engine.Delete(t.Context(), withFuncs(w.release(), drain))
	if w.wantReason(err, hooks.ReasonHookFailed, "cannot log in"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error reveals the password: %v", err)
	}
}

func TestAFuncWithoutRunIsRefusedAtOnce(t *testing.T) {
	w := newWorld(t)
	gate := hooks.Approval("gate", nil, hooks.PreDelete)
	w.refused(withFuncs(w.release(config("settings", "1")), gate), hooks.ReasonInvalid, "Func gate")
}

func TestABlockingSyncDoesNotRepeatWhatAnotherDriverFinishedMeanwhile(t *testing.T) {
	w := newWorld(t)
	calls := 0
	backup := function("backup", hooks.PreInstall)
	release := withFuncs(w.release(config("settings", "1")))
	backup.Run = func(context.Context, hooks.FuncCall) error {
		if calls++; calls == 1 {
			return hooks.NotYet("copying", time.Hour)
		}
		return nil
	}
	release.Funcs = []hooks.Func{backup}
	other := &interloper{Clock: w.Cluster, act: func() {
		_, err := w.engine.Sync(t.Context(), release)
		w.must(err)
	}}
	_, err := apply.New(w.Cluster, apply.Options{Clock: other}).Sync(t.Context(), release)
	if w.must(err); calls != 2 {
		t.Errorf("the function was called %d times, want 2", calls)
	}
}

// interloper is a clock on which something happens during the first long wait.
type interloper struct {
	hooks.Clock
	act func()
}

func (c *interloper) After(delay time.Duration) <-chan time.Time {
	if act := c.act; act != nil && delay > time.Second {
		c.act = nil
		act()
	}
	return c.Clock.After(delay)
}

func TestWaitingForApprovalWritesNothing(t *testing.T) {
	w := newWorld(t)
	approved := ""
	gate := hooks.Approval("gate", func(_ context.Context, call hooks.FuncCall) (bool, error) {
		return call.Revision == approved, nil
	}, hooks.PreInstall)
	release := withFuncs(w.release(config("settings", "1")), gate)
	stepFor := func(span time.Duration) (report apply.Report, steps int) {
		w.ResetCalls()
		for end := w.Now().Add(span); w.Now().Before(end); steps++ {
			var after time.Duration
			var err error
			report, after, err = w.engine.StepSync(t.Context(), release)
			w.must(err)
			w.Advance(after)
		}
		return report, steps
	}
	stepFor(time.Hour)
	report, steps := stepFor(time.Hour)
	w.wantReason(&report.Waits[0], hooks.ReasonAwaitingApproval, report.Revision)
	if w.wantList("writes", w.Writes()); steps != 60 {
		t.Errorf("the second hour took %d steps, want 60", steps)
	}
	approved = report.Revision
	w.wantResults(w.sync(release), "created settings")
}

func TestFormat1RecordWithFuncs(t *testing.T) {
	w := newWorld(t)
	drain := function("drain", hooks.PreInstall, hooks.PreDelete)
	drain.Weight, drain.Version, drain.OnlyIfChanged = 1, "v1", true
	release := w.release(config("a", "1"))
	release.Funcs = []hooks.Func{drain}
	w.sync(release)
	w.restoreWith("funcs", "funcs", "events", "weight", "onlyIfChanged")
	w.sync(release)
	w.wantList("hooks", w.started)
	_, err := w.engine.Delete(t.Context(), w.release())
	w.wantReason(err, hooks.ReasonFuncMissing, "Func drain")
}
