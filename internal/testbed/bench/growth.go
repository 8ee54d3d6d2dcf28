package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

const (
	few, many       = 1000, 10000
	growthNamespace = "growth"
	// linearGrowth is the most that ten times the input may cost.
	linearGrowth = 12
)

// sized returns the preparation of a piece of work on n objects or items.
type sized func(ctx context.Context, n int) (preparation, error)

// subject is a piece of work whose growth is measured.
type subject struct {
	name   string
	at     sized
	rounds int
	// cacheBound says that the growth of its CPU time has no target, because it tells
	// whether the large input fits in the processor's cache. Its instructions grow linearly.
	cacheBound bool
}

// oftener multiplies the rounds of work that takes a tenth of a second. That is at the mercy of the machine, and cheap to repeat.
const oftener = 5

func benchPlans(ctx context.Context, l *lab) error {
	return l.measureGrowth(ctx,
		subject{name: "plan", at: onObjects(growPlan), rounds: l.rounds},
		subject{name: "plan with as many dependencies", at: onObjects(growGraph), rounds: oftener * l.rounds},
	)
}

func benchGrowth(ctx context.Context, l *lab) error {
	list := func(name string, edit func([]any) []any) subject {
		return subject{name: name, at: growList(edit), rounds: oftener * l.rounds, cacheBound: true}
	}
	return l.measureGrowth(ctx,
		subject{name: "diff", at: onObjects(growDiff), rounds: l.rounds},
		subject{name: "Step", at: onObjects(growStep), rounds: l.rounds},
		subject{name: "sync", at: onObjects(growSync), rounds: l.rounds},
		list("list, item changed", func(items []any) []any { items[len(items)/2].(map[string]any)["value"] = "new"; return items }),
		list("list, item removed", func(items []any) []any { return slices.Delete(items, 1, 2) }),
		list("list, item moved", func(items []any) []any { return append(items[1:], items[0]) }),
	)
}

func (l *lab) measureGrowth(ctx context.Context, subjects ...subject) error {
	for _, subject := range subjects {
		var contenders []contender
		for _, n := range []int{few, many} {
			prepare, err := subject.at(ctx, n)
			if err != nil {
				return fmt.Errorf("%s of %d: %w", subject.name, n, err)
			}
			contenders = append(contenders, contender{name: fmt.Sprint(subject.name, ", ", n), prepare: several(many/n, prepare)})
		}
		samples, err := takeTurns(ctx, subject.rounds, contenders...)
		if err != nil {
			return err
		}
		// The machine's speed drifts by more than the margin, so each round has its own ratio.
		small, large := samples[0], samples[1]
		var cpu, bytes []float64
		for i := range small {
			small[i] = small[i].per(many / few)
			cpu, bytes = append(cpu, large[i].cpu/small[i].cpu), append(bytes, large[i].bytes/small[i].bytes)
		}
		l.report.table(subject.name, 1, median(small), median(large))
		if subject.cacheBound {
			l.report.note("        growth of CPU time: %s (no target: its instructions grow linearly, and the rest is the processor's cache)", number(middleOf(cpu)))
		} else {
			l.report.atMost("growth of CPU time", middleOf(cpu), linearGrowth)
		}
		l.report.atMost("growth of memory allocated", middleOf(bytes), linearGrowth)
	}
	return nil
}

// several does the work n times, each on inputs of its own. Done once, the small
// case would end before the first garbage collection, and so pay for none.
func several(n int, prepare preparation) preparation {
	return func(ctx context.Context) (work, error) {
		works := make([]work, n)
		for i := range works {
			var err error
			if works[i], err = prepare(ctx); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context) error {
			for _, do := range works {
				if err := do(ctx); err != nil {
					return err
				}
			}
			return nil
		}, nil
	}
}

// onObjects gives the objects of n/10 components to a benchmark.
func onObjects(prepare func(context.Context, []*manifest) (preparation, error)) sized {
	return func(ctx context.Context, n int) (preparation, error) {
		c, err := parseChart(growthNamespace, operatorChart(growthNamespace, 0, n/10))
		if err != nil {
			return nil, err
		}
		return prepare(ctx, c.objects)
	}
}

// stored returns objects as a cluster in memory holds them.
func stored(ctx context.Context, objects []*manifest) ([]*manifest, error) {
	cluster, live := applytest.New(growthNamespace), make([]*manifest, len(objects))
	err := each(objects, func(i int, obj *manifest) (err error) {
		live[i], err = cluster.Apply(ctx, obj, hooks.ApplyOptions{FieldManager: fieldManager})
		return err
	})
	return live, err
}

// growDiff has a new image in every Deployment, which is a tenth of the objects.
func growDiff(ctx context.Context, desired []*manifest) (preparation, error) {
	live, err := stored(ctx, desired)
	for _, deployment := range ofKind(desired, "Deployment") {
		firstContainer(deployment)["image"] = "example.invalid/next:2"
	}
	return withInputs(desired, live, func(ctx context.Context, desired, live []*manifest) error {
		results, err := diff.New(diff.Options{}).DiffAll(ctx, desired, live)
		for i := range results {
			if err == nil && isUnchanged(&results[i]) == (results[i].Kind == "Deployment") {
				err = wrongAnswer(results[i])
			}
		}
		return err
	}), err
}

func growPlan(_ context.Context, objects []*manifest) (preparation, error) {
	return withInputs(objects, nil, func(_ context.Context, objects, _ []*manifest) error {
		plan, err := hooks.NewPlan(objects, hooks.Install, hooks.PlanOptions{})
		if err == nil && len(plan.Skipped()) > 0 {
			err = fmt.Errorf("the plan leaves out %d objects", len(plan.Skipped()))
		}
		return err
	}), nil
}

// growGraph makes each object depend on a random earlier one of its wave, or on one outside the plan.
func growGraph(ctx context.Context, objects []*manifest) (preparation, error) {
	random := rand.New(rand.NewPCG(1, 2))
	earlier := map[string][]hooks.Ref{}
	for i, obj := range objects {
		wave := object.Annotation(obj, object.WaveAnnotation)
		if len(earlier[wave]) == 0 {
			earlier[wave] = []hooks.Ref{{APIVersion: "v1", Kind: "Secret", Namespace: growthNamespace, Name: "outside"}}
		}
		objects[i] = hooks.DependsOn(obj, earlier[wave][random.IntN(len(earlier[wave]))])
		earlier[wave] = append(earlier[wave], hooks.RefOf(obj))
	}
	plan, err := hooks.NewPlan(objects, hooks.Install, hooks.PlanOptions{})
	if err != nil {
		return nil, err
	}
	if edges := len(plan.Dependencies()); edges < len(objects) {
		return nil, fmt.Errorf("the plan heeds only %d dependencies", edges)
	}
	return growPlan(ctx, objects)
}

// growStep takes every step of an install, up to the health of all objects.
func growStep(_ context.Context, objects []*manifest) (preparation, error) {
	plan, err := hooks.NewPlan(objects, hooks.Install, hooks.PlanOptions{})
	return asIs(func(ctx context.Context) error {
		cluster := applytest.New(growthNamespace)
		machine := hooks.Machine{Applier: cluster, Deleter: cluster, Getter: cluster, Clock: cluster}
		var state hooks.State
		for !state.Done() {
			next, after, err := machine.Step(ctx, plan, state)
			if err != nil {
				return err
			}
			state = next
			cluster.Advance(after)
		}
		if state.Outcome != hooks.Succeeded {
			return fmt.Errorf("the run has %s: %w", state.Outcome, state.Failure)
		}
		return nil
	}), err
}

// growSync installs a release, and syncs it again.
func growSync(_ context.Context, objects []*manifest) (preparation, error) {
	return withInputs(objects, nil, func(ctx context.Context, objects, _ []*manifest) error {
		engine := apply.New(applytest.New(growthNamespace), apply.Options{})
		for _, want := range []apply.Result{apply.Created, apply.Unchanged} {
			report, err := engine.Sync(ctx, apply.Release{Name: "large", Namespace: growthNamespace, Objects: objects})
			if err != nil {
				return err
			}
			if err := checkReport(report, results{want: len(objects)}); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// growList diffs a Deployment with n environment variables, after one edit to them.
func growList(edit func([]any) []any) sized {
	return func(ctx context.Context, n int) (preparation, error) {
		c, err := parseChart(growthNamespace, component(growthNamespace, "long"))
		if err != nil {
			return nil, err
		}
		desired, items := ofKind(c.objects, "Deployment"), make([]any, n)
		for i := range items {
			items[i] = map[string]any{"name": fmt.Sprint("NAME_", i*7919%n), "value": "old"} // in no sorted order
		}
		container := firstContainer(desired[0])
		container["env"] = items
		live, err := stored(ctx, desired)
		if err != nil {
			return nil, err
		}
		if len(object.Maps(firstContainer(live[0]), "env")) != n {
			return nil, errors.New("the list was not stored in full")
		}
		container["env"] = edit(items)
		return withInputs(desired, live, diffEach(
			func() *diff.Differ { return diff.New(diff.Options{}) },
			func(result *diff.Result) bool { return result.Action == diff.ActionUpdate && len(result.Changes) == 1 },
		)), nil
	}
}
