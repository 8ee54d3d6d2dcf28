package diff_test

import (
	"fmt"
	"testing"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/tree"
)

type costCase struct {
	name          string
	desired, live *object
	step          diff.Step
	allocations   float64
}

func costCases(t testing.TB) []costCase {
	large := load(t, "testdata/kinds.yaml")[0]
	live := applied(t, "keelson", large, nil)
	scaled := updated(t, "controller", updated(t, "hpa", live, int64(5), "spec", "replicas"), int64(5), "status", "replicas")
	return []costCase{
		{"in sync", large, live, diff.StepWalk, 50},
		{"ignored replicas", large, scaled, diff.StepWalk, 120},
		{"changed image", edited(t, asJSON(large), "a:1", "a:2"), live, diff.StepMerge, 1200},
	}
}

func TestAllocations(t *testing.T) {
	differ := diff.New(diff.Options{Strategy: diff.StrategyLocal, Ignore: rules(t, fourRules)})
	for _, c := range append(costCases(t), longListCases(t, 1000)...) {
		var result diff.Result
		got := testing.AllocsPerRun(20, func() { result, _ = differ.Diff(t.Context(), c.desired, c.live) })
		if t.Logf("%s: %.0f allocations", c.name, got); got > c.allocations || result.Step != c.step {
			t.Errorf("%s: %.0f allocations by %s, want at most %.0f by %s", c.name, got, result.Step, c.allocations, c.step)
		}
	}
}

func BenchmarkDeployment(b *testing.B) {
	differ := diff.New(diff.Options{Strategy: diff.StrategyLocal, Ignore: rules(b, fourRules)})
	cases := costCases(b)
	first := cases[0]
	b.Run("plain comparison", func(b *testing.B) {
		for twin := first.live.DeepCopy(); b.Loop(); {
			tree.Equal(first.live.Object, twin.Object)
		}
	})
	b.Run("whole merge", func(b *testing.B) {
		for b.Loop() {
			_, _ = merge.Apply(kindOf(first.live, nil), first.live.Object, first.desired.Object, merge.Write{Manager: "keelson", Force: true})
		}
	})
	for _, c := range cases {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustDiff(b, differ, c.desired, c.live)
			}
		})
	}
}

// longListCases edit a Deployment that has length variables, in no sorted order.
func longListCases(t testing.TB, length int) []costCase {
	env := make([]any, length)
	for i := range env {
		env[i] = map[string]any{"name": fmt.Sprint("V", i*7919%length), "value": "a"}
	}
	with := func(items []any, image string) *object {
		containers := []any{map[string]any{"name": "web", "image": image, "env": items}}
		return &object{Object: tree.With(parse(t, web).Object, containers, "spec", "template", "spec", "containers")}
	}
	live, items := applied(t, "keelson", with(env, "web:1"), nil), float64(length)
	return []costCase{
		{"in sync", with(env, "web:1"), live, diff.StepWalk, 50},
		{"changed", with(env, "web:2"), live, diff.StepMerge, items},
		{"removed", with(env[1:], "web:1"), live, diff.StepMerge, 5 * items},
		{"moved", with(append(env[1:length:length], env[0]), "web:1"), live, diff.StepMerge, 10 * items},
	}
}

func BenchmarkLongList(b *testing.B) {
	for _, length := range []int{1000, 10000} {
		for _, c := range longListCases(b, length) {
			b.Run(fmt.Sprint(c.name, "/", length), func(b *testing.B) {
				b.ReportAllocs()
				for differ := local(); b.Loop(); {
					mustDiff(b, differ, c.desired, c.live)
				}
			})
		}
	}
}
