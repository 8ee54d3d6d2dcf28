package apply_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

func jobThatExpiresAfter(seconds int) string {
	return strings.Replace(job("index", "j:1"), "backoffLimit: 0", fmt.Sprint("backoffLimit: 0, ttlSecondsAfterFinished: ", seconds), 1)
}

func TestJobThatFailedBeforeItsExpiryWasRestoredRunsAgain(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "index", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	w.Script("Job", "notify", applytest.Behavior{Takes: 10 * time.Second})
	release := w.release(jobThatExpiresAfter(0), job("notify", "j:1", helmHook("post-install")))
	release.NoWait = true
	warnings := w.sync(release).Warnings
	if len(warnings) != 1 || warnings[0].Reason != hooks.ReasonNotHealthy || warnings[0].Object != jobRef("index") {
		t.Errorf("the warnings are %v", warnings)
	}
	w.Advance(time.Minute)
	w.wantResults(w.sync(release), "created index")

	// Nobody saw the second one end.
	w.Advance(time.Minute)
	w.wantResults(w.sync(release), "unchanged index")
}

func TestJobThatALaterRunFoundFailedIsNotPresumedComplete(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "index", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	release := w.release(config("a", "1"), jobThatExpiresAfter(600))
	release.NoWait = true
	w.sync(release)
	w.Advance(time.Minute)
	release.Objects = parse(config("a", "2"), jobThatExpiresAfter(600))
	w.wantResults(w.sync(release), "updated a", "unchanged index")
	w.Advance(time.Hour)
	w.wantResults(w.sync(release), "unchanged a", "created index")
}

func TestFailedJobThatLeftTheManifestsIsNotPresumedComplete(t *testing.T) {
	for name, between := range map[string][]string{
		"left behind": {config("a", "1")},
		"skipped":     {config("a", "1"), job("index", "j:1", "argocd.argoproj.io/hook: Skip")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Script("Job", "index", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
			release := w.release(config("a", "1"), jobThatExpiresAfter(600))
			_, err := w.try(release)
			w.wantReason(err, hooks.ReasonNotHealthy, "Job shop/index")
			w.sync(w.release(between...))
			w.Advance(time.Hour)
			w.wantResults(w.sync(release), "unchanged a", "created index")
		})
	}
}

func TestPreviewShowsThatAPrunedJobRunsAgain(t *testing.T) {
	w := newWorld(t)
	release := w.release(config("a", "1"), jobThatExpiresAfter(600))
	w.sync(release)
	w.sync(pruning(w.release(config("a", "1"))))

	preview, err := w.engine.Preview(t.Context(), release)
	if w.must(err); len(preview.Objects) != 2 || preview.Objects[1].Action != diff.ActionCreate {
		t.Errorf("the preview shows %+v", preview.Objects)
	}
	w.wantResults(w.sync(release), "unchanged a", "created index")
}
