package simulation

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// funcWorld plays one function scenario, and checks each call of a function and each change in the cluster.
type funcWorld struct {
	dice
	*verdict
	cluster *applytest.Cluster
	host    *funcHost
	actors  []*actor

	// The revision under way, and what is due for it.
	operation hooks.Operation
	version   int
	errands   map[*actor]*errand
	// keys holds every key that a function has been given.
	keys map[string]*errand
	// failedRun is the run whose failure the errands of the failure hooks are for.
	failedRun int
}

// playFuncs plays a scenario, and if that goes through apply, once more with a cache.
func playFuncs(seed uint64, coverage Coverage) *Violation {
	w := newFuncWorld(seed, coverage)
	if violation := w.play(); violation != nil || !w.host.throughApply {
		return violation
	}
	w = newFuncWorld(seed, coverage)
	w.note("with a cache")
	w.host.cache = newLaggingCache(seed, w.cluster, func() { coverage["fault: lagging cache"]++ })
	return w.play()
}

func newFuncWorld(seed uint64, coverage Coverage) *funcWorld {
	cluster := applytest.New(home)
	w := &funcWorld{
		dice: newDice(seed, 7), cluster: cluster, verdict: newVerdict(cluster, coverage),
		errands: map[*actor]*errand{}, keys: map[string]*errand{},
	}
	w.actors, w.host = drawActors(w.dice), &funcHost{world: w, throughApply: w.percent(50)}
	for _, a := range w.actors {
		w.note("%+v", *a)
	}
	w.cluster.OnChange(w.observe)
	return w
}

func (w *funcWorld) play() *Violation {
	for _, operation := range []hooks.Operation{hooks.Install, hooks.Upgrade, hooks.Upgrade, hooks.Upgrade, hooks.Delete} {
		w.bring(operation)
		if w.carryOut(); w.violation != nil {
			break
		}
	}
	return w.violation
}

// bring gives the host the next revision, and works out what that makes due.
func (w *funcWorld) bring(operation hooks.Operation) {
	w.operation, w.version = operation, w.version+1
	w.note("%s to version %d, through apply: %t", operation, w.version, w.host.throughApply)
	manifests := []*unstructured.Unstructured{bareManifest(settings, w.version)}
	var funcs []hooks.Func
	for _, a := range w.actors {
		// The work of a version is owed only once, unless it succeeded and that was never saved.
		if former := w.errands[a]; !a.onlyIfChanged || former == nil || !former.saved || w.percent(40) {
			a.version++
			w.errands[a] = w.drawErrand()
		}
		if a.dialect != "" {
			w.cluster.Script("Job", a.name, applytest.Behavior{Takes: w.seconds(4)})
			manifests = append(manifests, a.job(w.version))
			continue
		}
		funcs = append(funcs, hooks.Func{
			Name: a.name, Events: a.events(), Weight: a.weight, Timeout: pick(w.dice, time.Hour, hooks.NoTimeout),
			Version: strconv.Itoa(a.version), OnlyIfChanged: a.onlyIfChanged,
			Run: func(_ context.Context, call hooks.FuncCall) error { return w.answer(a, call) },
		})
	}
	w.host.bring(operation, manifests, funcs)
}

func (w *funcWorld) drawErrand() *errand {
	return &errand{polls: pick(w.dice, 0, 0, 1, 4), failures: pick(w.dice, 0, 0, 0, 0, 0, 1, 2)}
}

// carryOut retries until the operation has succeeded. Now and then it leaves an upgrade for the next one to supersede.
func (w *funcWorld) carryOut() {
	mayLeave, cancels := w.operation == hooks.Upgrade && w.version < 4 && w.percent(40), pick(w.dice, 0, 0, 1, 2)
	for range 2000 {
		if w.percent(5) {
			verb := pick(w.dice, applytest.Get, applytest.Apply, applytest.Patch)
			w.cluster.Fail(applytest.Fault{Verb: verb, Times: 1, AfterWrite: w.percent(50)})
		}
		outcome, after := w.host.step()
		switch {
		case w.violation != nil:
			return
		case outcome == hooks.Succeeded && after == 0:
			for _, a := range w.due() {
				w.require(a.phase == hooks.PhaseFailure || w.errands[a].done, runsWhenDue, "it succeeded without %s", a.name)
			}
			return
		case outcome == hooks.Failed && after == 0:
			w.checkFailure()
			w.host.retry()
		case outcome == hooks.Canceled && after == 0:
			w.host.retry()
		case mayLeave && w.host.waitsForFunc() && w.percent(30):
			return
		case cancels > 0 && w.host.waitsForFunc() && w.percent(20):
			cancels--
			w.host.cancel()
		}
		w.cluster.Advance(max(after, w.seconds(2)/2))
	}
	w.require(false, endsInTime, "the %s does not end", w.operation)
}

func (w *funcWorld) due() []*actor {
	return slices.DeleteFunc(slices.Clone(w.actors), func(a *actor) bool { return a.onDelete != (w.operation == hooks.Delete) })
}

func (w *funcWorld) checkFailure() {
	state := w.host.saved
	isScripted := state.Failure.Object.IsFunc() && state.Failure.Reason == hooks.ReasonHookFailed
	w.require(isScripted, failsForCause, "it failed: %v", state.Failure)
	for _, a := range w.due() {
		if a.phase == hooks.PhaseFailure && state.Run != w.host.canceledRun {
			wasCalled := w.failedRun == state.Run && w.errands[a].key != "" && w.errands[a].polls == 0
			w.require(wasCalled, runsWhenDue, "run %d failed, and %s was not called to its end", state.Run, a.name)
		}
	}
}

// answer is the body of every function.
func (w *funcWorld) answer(a *actor, call hooks.FuncCall) error {
	if a.phase == hooks.PhaseFailure && call.Run != w.failedRun {
		w.failedRun = call.Run
		for _, other := range w.actors {
			if other.phase == hooks.PhaseFailure {
				w.errands[other] = w.drawErrand()
			}
		}
	}
	work := w.errands[a]
	w.note("%s is called in run %d with key %.6s: %+v", a.name, call.Run, call.Key, *work)
	w.checkCall(a, work, call)
	// The work takes a moment, in which another driver may come by.
	defer w.host.maybeInterleave()
	switch {
	case work.polls > 0:
		work.polls--
		return hooks.NotYet("working", pick(w.dice, 0, time.Second, time.Minute))
	case work.failures > 0:
		if work.failures--; w.percent(40) {
			panic("out of luck")
		}
		return errors.New("out of luck")
	}
	work.done = true
	return nil
}

func (w *funcWorld) checkCall(a *actor, work *errand, call hooks.FuncCall) {
	saved := w.host.saved
	isMarked := slices.ContainsFunc(saved.Hooks, func(h hooks.HookState) bool {
		return h.Object.IsFunc() && h.Object.Name == a.name && h.Status == hooks.HookRunning
	})
	w.require(slices.Contains(w.due(), a) && call.Operation == w.operation, onlyWhatIsAsked, "%s is not a hook of %s", a.name, w.operation)
	w.require(isMarked && saved.Run == call.Run, runsWhenDue, "%s was called, and the saved state does not have it running", a.name)
	w.require((call.Failure != nil) == (a.phase == hooks.PhaseFailure), inOrder, "%s was called with the failure %v", a.name, call.Failure)
	w.require(!work.saved, atMostOnce, "%s was called after its success was saved", a.name)
	if work.key == "" {
		w.require(call.Key != "" && w.keys[call.Key] == nil, atMostOnce, "%s is due anew, and was given an old key", a.name)
		work.key, w.keys[call.Key] = call.Key, work
	}
	w.require(call.Key == work.key, atMostOnce, "%s was given another key for the same work", a.name)
	w.checkTurn(a)
}

func (w *funcWorld) checkTurn(a *actor) {
	for _, other := range w.due() {
		w.require(!other.precedes(a) || w.errands[other].done, inOrder, "%s began before %s had succeeded", a.name, other.name)
	}
	live := w.cluster.Object(hooks.RefOf(bareManifest(settings, 0)))
	isPast := live != nil && object.String(live.Object, "data", "version") == strconv.Itoa(w.version)
	if w.operation == hooks.Delete {
		isPast = live == nil
	}
	w.require(a.phase == hooks.PhaseFailure || isPast == (a.phase == hooks.PhasePost), inOrder, "%s ran outside its phase", a.name)
}

// noteSaved takes in a state that has just been saved.
func (w *funcWorld) noteSaved(state hooks.State) {
	if !w.host.isOfPresentRevision(state) {
		return
	}
	for _, h := range state.Hooks {
		a := w.actorOf(h.Object.Name)
		if h.Object.IsFunc() && h.Status == hooks.HookSucceeded && (a.phase != hooks.PhaseFailure || state.Run == w.failedRun) {
			w.require(w.errands[a].done, trueSuccess, "%s is saved as succeeded", a.name)
			w.errands[a].saved = true
		}
	}
}

func (w *funcWorld) actorOf(name string) *actor {
	return w.actors[slices.IndexFunc(w.actors, func(a *actor) bool { return a.name == name })]
}

func (w *funcWorld) observe(before, after *unstructured.Unstructured) {
	switch {
	case after != nil && after.GetKind() == "Secret":
		for _, encoded := range object.Map(after.Object, "data") {
			data, _ := base64.StdEncoding.DecodeString(fmt.Sprint(encoded)) // the host reports what it cannot read
			w.host.noteRecord(data)
		}
	case after != nil && after.GetKind() == "Job":
		a := w.actorOf(after.GetName())
		if before == nil {
			w.note("Job %s is created", a.name)
			w.checkTurn(a)
		}
		wasDone := false
		if before != nil {
			_, wasDone = object.Int(before.Object, "status", "succeeded")
		}
		if succeeded, _ := object.Int(after.Object, "status", "succeeded"); succeeded == 1 && !wasDone {
			w.errands[a].done = true
		}
	case after != nil && after.GetName() == settings.name, after == nil && before.GetName() == settings.name:
		for _, a := range w.due() {
			w.require(a.phase != hooks.PhasePre || w.errands[a].done, inOrder, "the objects were changed before %s had succeeded", a.name)
		}
	}
}
