package hooks

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// Diagnose returns the cause for each of the live objects that is not healthy, worst first.
// It looks at their pods as a run does when it fails, waits for nothing and never writes.
// It needs only the Getter, and leaves out what that cannot read.
//
// The values of the Secrets among the objects are masked, and in a pod's log also
// those of the Secrets that it names. Nil objects are passed over.
func (m Machine) Diagnose(ctx context.Context, live []*unstructured.Unstructured) ([]Culprit, error) {
	m, err := m.withoutWriters()
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	var results []result
	for _, obj := range live {
		if obj == nil {
			continue
		}
		// The verdict says so if the object has no JSON form.
		if plain, err := object.Plain(obj); err == nil {
			obj = plain
		}
		if redact.IsSecret(obj) {
			plan.secrets = append(plan.secrets, obj)
		}
		if verdict := m.Health.Check(obj); verdict.Status != health.Healthy {
			results = append(results, unwell(RefOf(obj), obj, verdict))
		}
	}
	d := newDriver(m, plan, State{}, &memory{})
	results = d.diagnose(ctx, results)
	for i := range results {
		results[i].why = d.run.presentable(results[i].why)
	}
	return culpritsAmong(results), ctx.Err()
}

// diagnose adds to each result all that can be found out about its cause.
func (d *driver) diagnose(ctx context.Context, results []result) []result {
	return d.performEach(ctx, len(results), func(i int) decision {
		return waitsOnly(diagnoseTask{&d.run.situation, results[i], len(results) > mostExplained}.decide)
	})
}

// diagnoseUnawaited looks at the objects whose gate is yet to come, when a hook or the wait
// for a dependency ends the run before it. A post hook often fails because a workload does.
func (d *driver) diagnoseUnawaited(ctx context.Context, r result, ofHooks bool) {
	run := d.run
	isEnding := r.kind == failed && r.laterRun == 0 || run.overdue && !r.finished()
	if !isEnding || !ofHooks && len(run.unready) == 0 {
		return
	}
	named := map[Ref]bool{}
	for _, known := range run.unready {
		named[known.why.Object] = true
	}
	entries := slices.DeleteFunc(slices.Clone(run.state.Cursor.Unready), func(e written) bool { return named[run.plan.taskOf(e).ref] })
	results := d.diagnose(ctx, d.performEach(ctx, len(entries), func(i int) decision {
		return waitsOnly(glanceTask{&run.situation, run.plan.taskOf(entries[i]).ref}.decide)
	}))
	for _, found := range results {
		if !found.finished() {
			found.why = run.presentable(found.why)
			run.unready = append(run.unready, found)
		}
	}
}
