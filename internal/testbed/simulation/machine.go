package simulation

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// machineEngine is a host that uses package hooks alone.
type machineEngine struct {
	*world
	plans map[*operation]*hooks.Plan
}

func manifestsOf(items []*item) []*unstructured.Unstructured {
	manifests := make([]*unstructured.Unstructured, len(items))
	for i, it := range items {
		manifests[i] = it.manifest()
	}
	return manifests
}

func (op *operation) timeouts() hooks.Timeouts {
	return hooks.Timeouts{Hook: hookTimeout, Health: healthTimeout, Deletion: deletionTimeout, Operation: op.timeout}
}

var retries = hooks.Retry{Limit: retryLimit, MinDelay: minRetryDelay, MaxDelay: maxRetryDelay}

func (e *machineEngine) prepare(op *operation) bool {
	opts := hooks.PlanOptions{NoWait: op.noWait, SkipHooks: hooks.SkipHooks{All: op.skipHooks}}
	if op.prune && op.applies() || op.kind == hooks.Delete {
		opts.Prune = manifestsOf(slices.DeleteFunc(slices.Clone(op.former), func(it *item) bool { return op.kind == hooks.Delete && op.find(it.id) != nil }))
	}
	manifests := manifestsOf(op.items)
	plan, err := hooks.NewPlan(manifests, op.kind, opts)
	if e.require(err == nil, nothingDropped, "good manifests were rejected: %v", err); err != nil {
		return false
	}
	e.plans[op] = plan
	if e.percent(15) {
		e.checkPlan(op, plan, manifests, opts)
	}
	return true
}

func (e *machineEngine) checkPlan(op *operation, plan *hooks.Plan, manifests []*unstructured.Unstructured, opts hooks.PlanOptions) {
	shuffled := slices.Clone(manifests)
	e.Shuffle(len(shuffled), reflect.Swapper(shuffled))
	again, err := hooks.NewPlan(shuffled, op.kind, opts)
	e.require(err == nil && again.Revision() == plan.Revision() && reflect.DeepEqual(again.Stages(), plan.Stages()), withinPlan, "shuffling the manifests changed the plan")
	e.require(reflect.DeepEqual(manifests, manifestsOf(op.items)), withinPlan, "planning changed the manifests")
	planChecker{e.verdict}.checkAccounted(op, plan)

	victim := e.IntN(len(manifests))
	spoiled := slices.Clone(manifests)
	spoiled[victim] = e.spoil(manifests[victim])
	other, err := hooks.NewPlan(spoiled, op.kind, opts)
	if err != nil {
		planChecker{e.verdict}.checkRejection(err, op.items[victim])
		return
	}
	planChecker{e.verdict}.checkAccounted(op, other)
	e.require(other.Revision() != plan.Revision(), onlyWhatIsAsked, "a change to %s left the revision as it was", op.items[victim].id)
}

// spoil gives one annotation a value that is wrong, or at least odd.
func (w *world) spoil(obj *unstructured.Unstructured) *unstructured.Unstructured {
	key := pick(w.dice, "helm.sh/hook", "helm.sh/hook-weight", "helm.sh/hook-delete-policy", "helm.sh/hook-output-log-policy", "helm.sh/resource-policy",
		"argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave", "argocd.argoproj.io/hook-delete-policy", "argocd.argoproj.io/sync-options", "keelson.dev/hook-timeout")
	value := pick[any](w.dice, "", ",", "pre-", "pre-instal", "Skip", "test-failure", "crd-install", "1.5", "-0", "99999999999999999999", "Prune=", "\x1b[2J", int64(5), true, []any{"a"})
	return object.With(obj, value, "metadata", "annotations", key)
}

func (e *machineEngine) machine(d *driver) hooks.Machine {
	return hooks.Machine{
		Applier: d, Deleter: d, Getter: d, Clock: d, Owner: owner, Policy: e.policy,
		Timeouts: d.op.timeouts(), Retry: retries, PollInterval: pollInterval, Concurrency: 1, OnEvent: callChecker{d.evidence()}.checkEvent,
	}
}

// load returns the state to step from, now and then by way of its JSON as after a restart.
func (e *machineEngine) load(d *driver) hooks.State {
	state := d.given.State
	if e.percent(10) {
		encoded, err := json.Marshal(state)
		state = hooks.State{}
		e.require(err == nil && json.Unmarshal(encoded, &state) == nil, finalIsFinal, "the state does not survive as JSON")
	}
	return state
}

func (d *driver) asking(state hooks.State) hooks.State {
	switch {
	case d.cancel:
		return state.Cancel()
	case d.retry != nil && d.retry == d.given.attempt:
		return state.Retry()
	}
	return state
}

func (e *machineEngine) step(ctx context.Context, d *driver) (time.Duration, error) {
	loaded := e.load(d)
	state, next, err := e.machine(d).Step(ctx, e.plans[d.op], d.asking(loaded))
	if err == nil && !reflect.DeepEqual(state, loaded) {
		err = d.save(state, nil)
	}
	return next, err
}

func (e *machineEngine) run(ctx context.Context, d *driver) error {
	_, err := e.machine(d).Run(ctx, e.plans[d.op], d.asking(e.load(d)), func(_ context.Context, state hooks.State) error {
		return d.save(state, nil)
	})
	return err
}
