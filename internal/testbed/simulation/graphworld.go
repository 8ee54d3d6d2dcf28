package simulation

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// graphWorld plays one graph scenario, with lost replies and lost saves, and checks each change in the cluster.
type graphWorld struct {
	dice
	*verdict
	cluster      *applytest.Cluster
	throughApply bool
	state        hooks.State

	// The operation under way.
	operation hooks.Operation
	nodes     []*node
	noWait    bool
	// stuck says that some object, of this revision or an earlier one, never becomes ready.
	stuck bool

	// written holds what each object depends on as it stands in the cluster, and gone those that were deleted. Both go by reference.
	written map[string][]string
	gone    map[string]bool
}

func playGraph(seed uint64, coverage Coverage) *Violation {
	cluster := applytest.New(home)
	w := &graphWorld{
		dice: newDice(seed, 2), cluster: cluster, verdict: newVerdict(cluster, coverage),
		written: map[string][]string{}, gone: map[string]bool{},
	}
	w.throughApply = w.percent(40)
	w.cluster.OnChange(w.observe)
	w.cluster.Script(outsider.kind, outsider.name, applytest.Behavior{Takes: w.seconds(8)})
	w.cluster.Schedule(w.seconds(15), func() {
		w.require(w.cluster.Put("someone", bareManifest(outsider, 1)) == nil, converges, "no outsider")
	})
	for version, operation := range []hooks.Operation{hooks.Install, hooks.Upgrade, hooks.Delete} {
		if w.operation, w.noWait = operation, w.percent(15); operation == hooks.Delete {
			w.nodes = nil
		} else {
			w.nodes = drawGraph(w.dice, w.nodes, version+1)
		}
		if w.carryOut(); w.violation != nil {
			return w.violation
		}
	}
	return playFuncs(seed, coverage)
}

func (w *graphWorld) carryOut() {
	w.note("%s, through apply: %t, no wait: %t", w.operation, w.throughApply, w.noWait)
	var manifests []*unstructured.Unstructured
	for _, n := range w.nodes {
		behavior := applytest.Behavior{Takes: w.seconds(6)}
		if n.kind != "ConfigMap" && w.percent(3) {
			behavior.Stuck, w.stuck = applytest.Hangs, true
		}
		w.cluster.Script(n.kind, n.name, behavior)
		manifests = append(manifests, n.manifest())
		// An object that an earlier run never wrote can never come.
		w.stuck = w.stuck || slices.ContainsFunc(n.needs, func(need id) bool { return need != outsider && findNode(w.nodes, need) == nil && w.live(need) == nil })
		w.note("  %s %v %+v", n.id, n.manifest().GetAnnotations(), behavior)
	}
	step := w.machineStep(manifests)
	if w.throughApply {
		step = w.releaseStep(manifests)
	}
	for range 1000 {
		if w.percent(8) {
			w.cluster.Fail(applytest.Fault{Verb: pick(w.dice, applytest.Get, applytest.Apply, applytest.Patch, applytest.Delete), Times: 1, AfterWrite: w.percent(50)})
		}
		outcome, after, failure := step()
		if w.violation != nil || after == 0 {
			w.require(outcome == hooks.Succeeded || w.stuck && w.operation != hooks.Delete, converges, "the %s ended as %q: %v", w.operation, outcome, failure)
			return
		}
		w.cluster.Advance(max(after, w.seconds(3)/2))
	}
	w.require(false, endsInTime, "the %s does not end", w.operation)
}

type graphStep func() (_ hooks.Outcome, after time.Duration, failure error)

var graphTimeouts = hooks.Timeouts{Health: 40 * time.Second, Hook: 40 * time.Second}

func (w *graphWorld) machineStep(manifests []*unstructured.Unstructured) graphStep {
	owned := slices.DeleteFunc(w.cluster.Objects(), func(obj *unstructured.Unstructured) bool {
		return object.Annotation(obj, object.OwnerAnnotation) == "" || hooks.IsHook(obj) && w.operation != hooks.Delete
	})
	plan, planErr := hooks.NewPlan(manifests, w.operation, hooks.PlanOptions{Prune: owned, NoWait: w.noWait})
	machine := hooks.Machine{
		Applier: w.cluster, Deleter: w.cluster, Getter: w.cluster, Clock: w.cluster,
		Owner: types.NamespacedName{Namespace: home, Name: home}, Concurrency: 1, Timeouts: graphTimeouts,
	}
	return func() (hooks.Outcome, time.Duration, error) {
		if planErr != nil {
			return "", 0, planErr
		}
		state, after, err := machine.Step(context.Background(), plan, w.state)
		if err == nil && w.percent(10) {
			// The driver dies before it saves.
			return "", time.Second, nil
		}
		saved, _ := json.Marshal(state)
		if w.state = (hooks.State{}); err != nil || json.Unmarshal(saved, &w.state) != nil {
			return "", 0, err
		}
		return state.Outcome, after, state.Err()
	}
}

func (w *graphWorld) releaseStep(manifests []*unstructured.Unstructured) graphStep {
	release := apply.Release{
		Name: home, Namespace: home, Objects: manifests, Prune: true, AllowEmpty: true, NoWait: w.noWait, Timeouts: graphTimeouts,
	}
	engine, call := apply.New(w.cluster, apply.Options{Concurrency: 1}), (*apply.Engine).StepSync
	if w.operation == hooks.Delete {
		call = (*apply.Engine).StepDelete
	}
	return func() (hooks.Outcome, time.Duration, error) {
		report, after, err := call(engine, context.Background(), release)
		if err != nil {
			w.note("  the step fails: %v", err)
			return "", time.Second, err
		}
		if report.Failure != nil {
			err = report.Failure
		}
		return report.Outcome, after, err
	}
}

func (w *graphWorld) live(name id) *unstructured.Unstructured {
	return w.cluster.Object(hooks.RefOf(bareManifest(name, 0)))
}

func (w *graphWorld) observe(before, after *unstructured.Unstructured) {
	if after != nil && object.Annotation(after, versionAnnotation) != "" {
		name := idOf(hooks.RefOf(after)).reference()
		w.written[name] = strings.Split(object.Annotation(after, object.DependsOnAnnotation), ", ")
		// What is left of a hook holds nothing back.
		w.gone[name] = hooks.IsHook(after)
	}
	switch {
	case after == nil && object.Annotation(before, versionAnnotation) != "" && !hooks.IsHook(before):
		w.checkRemoval(before)
	case after != nil && (before == nil || object.Annotation(before, versionAnnotation) != object.Annotation(after, versionAnnotation)):
		if n := findNode(w.nodes, idOf(hooks.RefOf(after))); n != nil {
			w.note("%s is written", n.id)
			for _, need := range n.needs {
				w.require(w.isReady(need), dependenciesFirst, "%s was written before %s was healthy", n.id, need)
			}
		}
	}
}

func (w *graphWorld) checkRemoval(obj *unstructured.Unstructured) {
	gone := idOf(hooks.RefOf(obj))
	w.note("%s is deleted", gone)
	for _, n := range w.nodes {
		w.require(!slices.Contains(n.needs, gone), dependentsGoFirst, "%s was deleted although the manifest of %s depends on it", gone, n.id)
		w.require(w.noWait || n.event != "" || w.isReady(n.id), prunesAwaitHealth, "%s was pruned before %s was healthy", gone, n.id)
	}
	for name, needs := range w.written {
		// Objects of two revisions can depend on each other, and then one has to go first.
		if slices.Contains(needs, gone.reference()) && !w.leadsTo(gone.reference(), name, map[string]bool{}) {
			w.require(w.gone[name], dependentsGoFirst, "%s was deleted before %s", gone, name)
		}
	}
	w.gone[gone.reference()] = true
}

func (w *graphWorld) leadsTo(from, to string, visited map[string]bool) bool {
	visited[from] = true
	return from == to || slices.ContainsFunc(w.written[from], func(next string) bool { return !visited[next] && w.leadsTo(next, to, visited) })
}

// isReady reports an object that is in the version of the present revision, if that has it, and has come up or succeeded.
func (w *graphWorld) isReady(name id) bool {
	live, n := w.live(name), findNode(w.nodes, name)
	if live == nil || n != nil && object.Annotation(live, versionAnnotation) != strconv.Itoa(n.version) {
		return false
	}
	status := func(field string) int64 {
		value, _ := object.Int(live.Object, "status", field)
		return value
	}
	switch name.kind {
	case "Job":
		return status("succeeded") == 1
	case "Deployment":
		return status("observedGeneration") == live.GetGeneration() && status("replicas") == 1 && status("updatedReplicas") == 1 &&
			status("availableReplicas") == 1
	}
	return true
}
