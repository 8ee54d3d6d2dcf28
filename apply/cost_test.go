package apply_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// These tests pin what a sync asks of the server, and that asking for less has cost no promise.

func configs(count int) (documents []string) {
	for i := range count {
		documents = append(documents, config(fmt.Sprint("c", i), "1"))
	}
	return documents
}

// requests sums up the calls since the last reset, such as "get Secret: 2". A client keeps what discovery has told it.
func (w *world) requests() (summary []string, total int) {
	counts := map[string]int{}
	for _, call := range w.Calls() {
		if call.Verb != applytest.Map {
			counts[string(call.Verb)+" "+call.Ref.Kind]++
			total++
		}
	}
	for request, count := range counts {
		summary = append(summary, fmt.Sprint(request, ": ", count))
	}
	slices.Sort(summary)
	return summary, total
}

func (w *world) wantRequests(what string, want ...string) {
	w.t.Helper()
	got, _ := w.requests()
	w.wantList(what, got, want...)
}

func TestRequestsForAThousandConfigMaps(t *testing.T) {
	w, documents := newWorld(t), configs(1000)
	w.sync(w.release(documents...))
	w.wantRequests("install",
		"apply ConfigMap: 1000", "create Secret: 1", "dry-run ConfigMap: 1000", "get ConfigMap: 1", "get Secret: 1", "patch Secret: 1")
	w.sync(w.release(documents...))
	w.wantRequests("nothing changed", "get Secret: 1", "list ConfigMap: 1")
	documents[500] = config("c500", "2")
	w.sync(w.release(documents...))
	w.wantRequests("one changed", "apply ConfigMap: 1", "dry-run ConfigMap: 1", "get Secret: 1", "list ConfigMap: 1", "patch Secret: 2")
	w.ResetCalls()
	_, err := w.engine.Delete(t.Context(), w.release())
	w.must(err)
	w.wantRequests("delete", "delete ConfigMap: 1000", "delete Secret: 1", "get ConfigMap: 1", "get Namespace: 1", "get Secret: 1",
		"list ConfigMap: 1", "list PersistentVolumeClaim: 1", "patch Secret: 2")
}

func TestRequestsGrowLinearlyWithHooks(t *testing.T) {
	for _, pairs := range []int{10, 100} {
		t.Run(fmt.Sprint(pairs), func(t *testing.T) {
			w := newWorld(t)
			var documents []string
			for i := range pairs {
				documents = append(documents, config(fmt.Sprint("input", i), "1", helmHook("pre-install")),
					job(fmt.Sprint("task", i), "a", helmHook("pre-install"), `helm.sh/hook-weight: "1"`))
			}
			w.sync(w.release(documents...))
			if summary, total := w.requests(); total > 10*len(documents) {
				t.Errorf("%d hooks took %d requests: %v", len(documents), total, summary)
			}
		})
	}
}

func TestWithoutTheRightToListEachObjectIsRead(t *testing.T) {
	w, documents := newWorld(t), configs(3)
	w.Fail(applytest.Fault{Verb: applytest.List, Err: apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "", errors.New("no"))})
	w.sync(w.release(documents...))
	w.set(coreRef("ConfigMap", "c1"), "someone", "edited", "data", "value")
	w.wantResults(w.sync(w.release(documents...)), "unchanged c0", "updated c1", "unchanged c2")
}

func TestAnObjectThatLostItsLabelIsNotTakenForMissing(t *testing.T) {
	w, documents := newWorld(t), configs(3)
	w.sync(w.release(documents...))
	ref := coreRef("ConfigMap", "c1")
	uid := w.Object(ref).GetUID()
	w.set(ref, "someone", "another", "metadata", "labels", hooks.ReleaseLabel)
	w.wantResults(w.sync(w.release(documents...)), "unchanged c0", "updated c1", "unchanged c2")
	if w.Object(ref).GetUID() != uid {
		t.Error("the object was made anew")
	}
}

func TestAnObjectIsSkippedOnlyOnAReadAfterTheHooksBeforeIt(t *testing.T) {
	w, documents := newWorld(t), configs(3)
	w.sync(w.release(documents...))
	w.Script("Job", "migrate", applytest.Behavior{Takes: 2 * time.Second})
	w.Schedule(time.Second, func() { w.set(coreRef("ConfigMap", "c1"), "migration", "edited", "data", "value") })
	report := w.sync(w.release(append(documents, job("migrate", "a", helmHook("pre-upgrade")))...))
	w.wantResults(report, "unchanged c0", "updated c1", "unchanged c2")
}

func TestSomeoneElsesObjectIsRefusedThoughItWasNotRead(t *testing.T) {
	w, documents := newWorld(t), configs(3)
	w.must(w.Put("someone", parse(inNamespace("shop", config("c2", "theirs")))...))
	w.refused(w.release(documents...), hooks.ReasonNotOwned, "c2")
}

func TestAnObjectThatAppearsAfterTheChecksIsNotOverwritten(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{Takes: 2 * time.Second})
	w.Schedule(time.Second, func() { w.must(w.Put("someone", parse(inNamespace("shop", config("c2", "theirs")))...)) })
	_, err := w.try(w.release(append(configs(3), job("migrate", "a", helmHook("pre-install")))...))
	w.wantReason(err, hooks.ReasonNotOwned, "c2")
	w.wantField(coreRef("ConfigMap", "c2"), "theirs", "data", "value")
}

// stepUntilWaiting steps until the run waits, and a little more, so that the engine has reused what it can.
func (w *world) stepUntilWaiting(release apply.Release) {
	w.t.Helper()
	for range 12 {
		if report, _ := w.stepCounting(release); report.Outcome != "" {
			w.t.Fatalf("the run has ended: %s", report)
		}
	}
}

func TestAStepHeedsAManifestThatTheHostHasEditedInPlace(t *testing.T) {
	for _, revision := range []string{"", "pinned"} {
		t.Run("revision "+revision, func(t *testing.T) {
			w := newWorld(t)
			release := w.release(config("a", "old"), job("migrate", "a", helmHook("pre-install")))
			release.Revision = revision
			w.stepUntilWaiting(release)
			release.Objects[0].Object["data"].(map[string]any)["value"] = "new"
			for report := (apply.Report{}); report.Outcome == ""; w.Advance(time.Second) {
				report, _ = w.stepCounting(release)
			}
			w.wantField(coreRef("ConfigMap", "a"), "new", "data", "value")
		})
	}
}

func TestAStepDoesNotWriteFromTheObjectsOfAnEarlierCall(t *testing.T) {
	w, documents := newWorld(t), []string{config("a", "meant"), job("migrate", "a", helmHook("pre-install"))}
	earlier := w.release(documents...)
	w.stepUntilWaiting(earlier)
	earlier.Objects[0].Object["data"].(map[string]any)["value"] = "scribbled"
	w.stepToRest(w.release(documents...))
	if writes := strings.Join(w.objectWrites(), ", "); strings.Count(writes, "apply ConfigMap") != 1 {
		t.Errorf("the ConfigMap was not written just once: %s", writes)
	}
	w.wantField(coreRef("ConfigMap", "a"), "meant", "data", "value")
}
