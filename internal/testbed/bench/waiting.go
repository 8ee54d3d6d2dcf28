package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

const waitingNamespace = "waiting"

// benchWaiting compares a step that finds nothing new with the least that it can cost:
// a digest of the manifests, which tells that they are still those of the run.
// One engine takes every step, and gets the manifests decoded anew, as from a host that renders them.
func benchWaiting(ctx context.Context, l *lab) error {
	const components = 500
	objects, err := parseManifests(append(splitDocuments(operatorChart(waitingNamespace, 0, components)), jobHook("migrate", "pre-install", 0))...)
	if err != nil {
		return err
	}
	contenders := []contender{{name: "one digest", prepare: withInputs(objects, nil, digestAll(revisionOf(objects)))}}
	for _, stuck := range []hooks.Ref{{Kind: "Job", Name: "migrate"}, {Kind: "Deployment", Name: "part-0"}} {
		run, err := startStuckRun(ctx, objects, stuck)
		if err != nil {
			return err
		}
		contenders = append(contenders, contender{
			name: "a step that waits for a " + stuck.Kind, prepare: withInputs(objects, nil, run.step), check: run.checkOnlyWaited,
		})
	}
	samples, err := takeTurns(ctx, 2*l.rounds, contenders...)
	if err != nil {
		return err
	}
	digests := samples[0]
	l.report.table("5,000 objects and a hook", 1, median(digests), median(samples[1]), median(samples[2]))
	for _, steps := range samples[1:] {
		ratios := make([]float64, len(steps))
		for i := range steps {
			ratios[i] = steps[i].cpu / digests[i].cpu
		}
		l.report.atMost(steps[0].name+", times the CPU of the digest", middleOf(ratios), 1.5)
	}
	return nil
}

func revisionOf(objects []*manifest) string {
	digests := make([]string, len(objects))
	for i, obj := range objects {
		digests[i] = object.Digest(obj)
	}
	return object.Revision(digests)
}

func digestAll(want string) func(context.Context, []*manifest, []*manifest) error {
	return func(_ context.Context, objects, _ []*manifest) error {
		if revisionOf(objects) != want {
			return errors.New("copies of the manifests have another digest")
		}
		return nil
	}
}

// stuckRun is an install in memory that waits for one object, which never gets anywhere.
type stuckRun struct {
	cluster *applytest.Cluster
	engine  *apply.Engine
	stuck   hooks.Ref
	// report and after are what the last step returned.
	report apply.Report
	after  time.Duration
}

// startStuckRun steps until the run has nothing left to do but wait.
func startStuckRun(ctx context.Context, objects []*manifest, stuck hooks.Ref) (*stuckRun, error) {
	const mostSteps = 100
	cluster := applytest.New(waitingNamespace)
	cluster.Script(stuck.Kind, stuck.Name, applytest.Behavior{Stuck: applytest.Hangs})
	run := &stuckRun{cluster: cluster, engine: apply.New(cluster, apply.Options{}), stuck: stuck}
	var busy error
	for range mostSteps {
		if err := run.step(ctx, objects, nil); err != nil {
			return nil, err
		}
		if busy = run.checkOnlyWaited(ctx); busy == nil {
			return run, nil
		}
	}
	return nil, fmt.Errorf("after %d steps: %w", mostSteps, busy)
}

func (r *stuckRun) step(ctx context.Context, objects, _ []*manifest) (err error) {
	// No number of rounds may reach a deadline.
	const ages = 1000 * time.Hour
	r.report, r.after, err = r.engine.StepSync(ctx, apply.Release{
		Name: "large", Namespace: waitingNamespace, Objects: objects, Timeouts: hooks.Timeouts{Hook: ages, Health: ages},
	})
	return err
}

// checkOnlyWaited judges the last step, and moves the clock on to the next.
func (r *stuckRun) checkOnlyWaited(context.Context) error {
	writes := r.cluster.Writes()
	r.cluster.ResetCalls()
	r.cluster.Advance(r.after)
	isOther := func(wait hooks.Diagnosis) bool {
		return wait.Object.Kind != r.stuck.Kind || wait.Object.Name != r.stuck.Name
	}
	if len(writes) > 0 || r.report.Outcome != "" || len(r.report.Waits) == 0 || slices.ContainsFunc(r.report.Waits, isOther) {
		return fmt.Errorf("%s, with %d writes and %d waits; want only a wait for %s", r.report, len(writes), len(r.report.Waits), r.stuck)
	}
	return nil
}
