package apply_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

type stepFunc func(context.Context, apply.Release) (apply.Report, time.Duration, error)

// stepToEnd steps as a controller does, and fails if a step itself waits.
func (w *world) stepToEnd(step stepFunc, release apply.Release) apply.Report {
	w.t.Helper()
	for range 1000 {
		before := w.Now()
		report, next, err := step(w.t.Context(), release)
		w.must(err)
		if w.Now() != before {
			w.t.Fatal("a step waited")
		}
		if (next == 0) != (report.Outcome != "") {
			w.t.Fatalf("outcome %q came with next %s", report.Outcome, next)
		}
		if next == 0 {
			return report
		}
		w.Advance(next)
	}
	w.t.Fatal("the run does not end")
	return apply.Report{}
}

// interrupt ends a blocking sync as Ctrl-C does.
func (w *world) interrupt(release apply.Release, after time.Duration) {
	w.t.Helper()
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	w.Schedule(after, cancel)
	if report, err := w.engine.Sync(ctx, release); !errors.Is(err, context.Canceled) || report.Outcome != "" {
		w.t.Fatalf("the interrupted sync gave %s, %v", report, err)
	}
}

func (w *world) migrating(value string) apply.Release {
	return pruning(w.release(config("a", value), config("only-"+value, "x"), job("migrate", "j:"+value, helmHook("pre-install,pre-upgrade"))))
}

func TestSteppingHostRetriesOnlyWhenItAsks(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	release := w.migrating("1")
	for i, turn := range []struct {
		request  string
		runHooks bool
		want     hooks.Outcome
		starts   int
	}{
		{"", false, hooks.Failed, 1}, {"", false, hooks.Failed, 1}, {"a", false, hooks.Succeeded, 2}, {"b", false, hooks.Succeeded, 2},
		{"c", true, hooks.Succeeded, 3}, {"c", true, hooks.Succeeded, 3},
	} {
		release.RequestID, release.RunHooks = turn.request, turn.runHooks
		if report := w.stepToEnd(w.engine.StepSync, release); report.Outcome != turn.want || len(w.started) != turn.starts {
			t.Fatalf("turn %d gave %s after %d starts", i, report, len(w.started))
		}
	}
	w.stepToEnd(w.engine.StepTest, release)
	w.stepToEnd(w.engine.StepDelete, release)
	w.wantLeft()
}

func TestInterruptedSyncIsResumed(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{Takes: time.Minute})
	release := w.migrating("1")
	release.Timeouts.Operation = 2 * time.Minute
	w.interrupt(release, 10*time.Second)
	w.Advance(time.Hour)
	if report := w.sync(release); report.Run != 1 || len(w.started) > 0 {
		t.Errorf("resuming gave run %d and started %v", report.Run, w.started)
	}
}

func TestNewRevisionWaitsForTheRunningMigration(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{Takes: 3 * time.Minute})
	start := w.Now()
	w.interrupt(w.migrating("1"), time.Minute)

	impatient := w.migrating("2")
	impatient.Timeouts.Operation = 30 * time.Second
	_, err := w.try(impatient)
	w.wantReason(err, hooks.ReasonOperationTimeout, "Job shop/migrate", "has not ended")

	w.sync(w.migrating("2"))
	if took := w.Now().Sub(start); took < 6*time.Minute {
		t.Errorf("two migrations took %s, so one was cut short", took)
	}
	w.wantLeft("a", recordName, "migrate", "only-2")
}

func TestCancel(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "migrate", applytest.Behavior{Stuck: applytest.Hangs}, applytest.Behavior{Stuck: applytest.Hangs}, applytest.Behavior{})
	start := w.Now()
	w.Schedule(10*time.Second, func() { w.must(w.engine.Cancel(t.Context(), w.release())) })
	report, err := w.try(w.migrating("1"))
	w.wantReason(err, hooks.ReasonCanceled)
	if report.Outcome != hooks.Canceled {
		t.Errorf("report is %s", report)
	}

	// With no driver at hand, the next sync winds the run down and then retries.
	w.interrupt(w.migrating("1"), 10*time.Second)
	w.must(w.engine.Cancel(t.Context(), w.release()))
	w.sync(w.migrating("1"))
	if took := w.Now().Sub(start); took > time.Minute {
		t.Errorf("canceling twice took %s", took)
	}
}

// racer lets another driver run just before one of this client's applies.
type racer struct {
	*applytest.Cluster
	before string
	race   func()
}

func (r *racer) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	if race := r.race; race != nil && obj.GetName() == r.before && !opts.DryRun {
		r.race = nil
		race()
	}
	return r.Cluster.Apply(ctx, obj, opts)
}

func TestSlowDriverCannotSpoilItsSuccessor(t *testing.T) {
	for _, stalledAt := range []string{"a", "only-2"} {
		for _, successor := range []string{"1", "2", "3", "delete"} {
			t.Run(stalledAt+" then "+successor, func(t *testing.T) {
				w := newWorld(t)
				w.sync(w.migrating("1"))
				slow := w.engine.WithClient(&racer{w.Cluster, stalledAt, func() {
					if successor == "delete" {
						w.delete(w.release())
					} else {
						w.sync(w.migrating(successor))
					}
				}})
				_, err := slow.Sync(t.Context(), w.migrating("2"))
				if errors.Is(err, apply.ErrSuperseded) == (successor == "2") || successor == "2" && err != nil {
					t.Errorf("the slow sync gave %v", err)
				}
				if successor == "delete" {
					w.wantLeft()
					return
				}
				w.wantLeft("a", recordName, "migrate", "only-"+successor)
				w.wantField(coreRef("ConfigMap", "a"), successor, "data", "value")
			})
		}
	}
}
