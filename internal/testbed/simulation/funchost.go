package simulation

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/hooks"
)

// funcHost drives a function scenario, through package hooks alone or through apply.
// Its drivers crash before and after they save, and a second one steps in the midst of the first one's step.
type funcHost struct {
	world        *funcWorld
	throughApply bool

	operation hooks.Operation
	release   apply.Release
	engine    *apply.Engine
	// cache is nil unless the engine has one.
	cache *laggingCache
	// formerRun is the last run of the revision before this one, and canceledRun the last that was asked to stop.
	formerRun, canceledRun int

	// saved is the state in the store, and saves counts its versions. With apply, Store holds the record.
	saved hooks.State
	saves int
	apply.Store
	// interleaving says that the second driver is at work.
	interleaving bool
}

var (
	errDriverDied = errors.New("the driver died")
	errReplaced   = errors.New("another driver has saved a state")
)

func (h *funcHost) bring(operation hooks.Operation, manifests []*unstructured.Unstructured, funcs []hooks.Func) {
	h.operation, h.formerRun = operation, h.saved.Run
	h.release = apply.Release{Name: home, Namespace: home, Objects: manifests, Funcs: funcs}
	h.Store = apply.NewSecretStore(h.world.cluster)
	h.engine = apply.New(h.world.cluster, apply.Options{Store: h, Cache: h.cache, Concurrency: 1})
}

func (h *funcHost) isOfPresentRevision(state hooks.State) bool { return state.Run > h.formerRun }

// waitsForFunc reports a run that is well, and whose only hook under way is a function.
func (h *funcHost) waitsForFunc() bool {
	return h.isOfPresentRevision(h.saved) && h.saved.CanSucceed() && slices.ContainsFunc(h.saved.Hooks, func(hook hooks.HookState) bool {
		return hook.Object.IsFunc() && hook.Status == hooks.HookRunning
	})
}

func (h *funcHost) retry() {
	h.world.note("retry after %s", h.saved.Outcome)
	if h.release.RequestID = strconv.Itoa(h.saved.Run); !h.throughApply {
		h.store(h.saved.Retry())
	}
}

func (h *funcHost) cancel() {
	h.world.note("cancel")
	if !h.throughApply {
		h.store(h.saved.Cancel())
	} else if err := h.engine.Cancel(context.Background(), h.release); err != nil {
		h.world.note("the cancel fails: %v", err)
	}
	h.canceledRun = h.saved.Run
}

func (h *funcHost) maybeInterleave() {
	if h.interleaving || !h.world.percent(12) {
		return
	}
	h.interleaving = true
	for range 1 + h.world.IntN(3) {
		h.world.note("a second driver steps")
		h.step()
	}
	h.interleaving = false
}

func (h *funcHost) step() (hooks.Outcome, time.Duration) {
	take := h.stepMachine
	if h.throughApply {
		take = h.stepRelease
	}
	outcome, after, err := take()
	if err != nil {
		h.world.note("the step fails: %v", err)
		return "", time.Second
	}
	return outcome, after
}

func (h *funcHost) stepRelease() (hooks.Outcome, time.Duration, error) {
	call := (*apply.Engine).StepSync
	if h.operation == hooks.Delete {
		call = (*apply.Engine).StepDelete
	}
	report, after, err := call(h.engine, context.Background(), h.release)
	return report.Outcome, after, err
}

func (h *funcHost) stepMachine() (hooks.Outcome, time.Duration, error) {
	plan, err := hooks.NewPlan(h.release.Objects, h.operation, hooks.PlanOptions{Funcs: h.release.Funcs})
	if err != nil {
		return "", 0, err
	}
	cluster, given, version := h.world.cluster, h.saved, h.saves
	isCurrent := func(context.Context) error {
		if version != h.saves {
			return errReplaced
		}
		return nil
	}
	machine := hooks.Machine{
		Applier: cluster, Deleter: cluster, Getter: cluster, Clock: cluster, Concurrency: 1,
		Owner: types.NamespacedName{Namespace: home, Name: home}, BeforeFuncCall: isCurrent,
	}
	if h.waitsForFunc() {
		// The state that this driver has loaded may be out of date before it steps.
		h.maybeInterleave()
	}
	state, after, err := machine.Step(context.Background(), plan, given)
	if err == nil {
		err = h.saveOrDie(func() error {
			if err := isCurrent(context.Background()); err != nil {
				return err
			}
			h.store(state)
			return nil
		})
	}
	return state.Outcome, after, err
}

func (h *funcHost) saveOrDie(save func() error) error {
	if h.maybeInterleave(); h.world.percent(10) {
		return errDriverDied
	}
	if err := save(); err != nil || !h.world.percent(5) {
		return err
	}
	return errDriverDied
}

func (h *funcHost) store(state hooks.State) {
	text, err := json.Marshal(state)
	h.saved = hooks.State{}
	h.world.require(errors.Join(err, json.Unmarshal(text, &h.saved)) == nil, converges, "the state does not survive JSON")
	h.saves++
	h.world.noteSaved(h.saved)
}

// Save is that of the [apply.Store].
func (h *funcHost) Save(ctx context.Context, release types.NamespacedName, record apply.Record) (version string, err error) {
	err = h.saveOrDie(func() error {
		version, err = h.Store.Save(ctx, release, record)
		return err
	})
	return version, err
}

// noteRecord takes the state from a record that has reached the cluster, whether or not its driver learns of that.
func (h *funcHost) noteRecord(data []byte) {
	var record struct {
		Main struct{ State hooks.State }
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(unpacked).Decode(&record)
	}
	h.world.require(err == nil, converges, "the record cannot be read: %v", err)
	h.store(record.Main.State)
}
