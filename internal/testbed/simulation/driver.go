package simulation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// driver is one process that runs the engine. It is the engine's client and
// clock, and so the place where faults strike.
type driver struct {
	*world
	*conduct
	number int
	dead   bool
	kill   func()

	pauseAt int
	pause   func() (resumed bool)
}

func (w *world) newDriver(r request, given snapshot) *driver {
	w.drivers++
	return &driver{world: w, conduct: &conduct{request: r, given: given}, number: w.drivers}
}

func (d *driver) evidence() evidence { return evidence{d.ledger, d.conduct} }

func (d *driver) String() string { return "driver " + strconv.Itoa(d.number) }

func (d *driver) crash(when string) error {
	d.note("%s: crashes %s", d, when)
	d.dead = true
	d.kill()
	return errCrashed
}

// After implements [hooks.Clock] for blocking calls, which end early when the host has other plans.
func (d *driver) After(delay time.Duration) <-chan time.Time {
	if d.steps++; !d.rival && !d.dead {
		d.rest(delay)
	}
	d.stepLog = stepLog{}
	interrupted := d.retry == nil && !d.cancel && max(d.op.cancelAfter, d.op.abandonAfter) > 0
	if d.rival || interrupted || d.violation != nil || d.steps >= mostSteps {
		d.dead = true
		d.kill()
	}
	if d.dead {
		// If the time were up as well, a select could choose it over the canceled context.
		return nil
	}
	fired := make(chan time.Time, 1)
	fired <- d.Now()
	return fired
}

// save stores a state by compare-and-swap, with the record around it if there is one.
func (d *driver) save(state hooks.State, r *record) error {
	d.require(!d.readOnly, withinPlan, "a preview, or a sync of bad manifests, saved a state")
	switch {
	case d.dead:
		return errCrashed
	case d.fault(d.now.passing, 30, "crash before a save"):
		return d.crash("before saving")
	case d.evidence().isStale():
		return errOutdated
	}
	next := snapshot{State: state, version: d.saved.version + 1, attempt: d.saved.attempt, record: r}
	if state.Run == 0 {
		next.attempt = nil
	} else if state.Run != d.saved.Run || !state.StartedAt.Equal(&d.saved.StartedAt) {
		next.attempt = d.beginAttempt(next)
	}
	d.note("%s: saves %s", d, summary{state})
	stateChecker{d.evidence()}.checkSave(next)
	if d.throughApply {
		stateChecker{d.evidence()}.checkRecord(r)
		historyChecker{d.evidence()}.noteHistory(&next)
	}
	if !reflect.DeepEqual(d.saved.State, state) {
		d.evidence().settleStep()
	}
	d.saved, d.given, d.history = next, next, append(d.history, next)
	d.saves, d.wrote, d.surveyed = d.saves+1, true, nil
	if d.blocking {
		d.stepLog = stepLog{saves: 1}
	}
	if d.fault(d.now.passing, 20, "crash after a save") {
		return d.crash("after saving")
	}
	return nil
}

// beginAttempt takes in a state that begins a run.
func (d *driver) beginAttempt(next snapshot) *attempt {
	op, beginsRollback := historyChecker{d.evidence()}.operationOf(next)
	if beginsRollback && d.percent(75) {
		// Most rollbacks find their objects in working order.
		d.script(op, nil)
	}
	a := dueChecker{d.evidence()}.newAttempt(op, next)
	d.attempts = append(d.attempts, a)
	d.evidence().creditSurvey(a)
	return a
}

// call makes one request through every fault that can befall it.
func (d *driver) call(verb applytest.Verb, ref hooks.Ref, do func() error) error {
	if d.dead {
		return errCrashed
	}
	call := applytest.Call{Verb: verb, Ref: ref}
	callChecker{d.evidence()}.checkCall(call)
	if d.calls == d.pauseAt {
		d.note("%s: is paused before %s", d, call)
		d.rival, d.disturbed, d.pauseAt = true, true, 0
		if !d.pause() {
			d.active = d
			return d.crash("while paused")
		}
		d.active = d
		d.note("%s: goes on", d)
	}
	d.midStep = true
	d.disturbed = d.meddle(15) || d.disturbed
	d.midStep = false
	if d.fault(d.now.passing, 15, "crash before a call") {
		return d.crash("before " + call.String())
	}
	if err := d.refusal(call); err != nil {
		d.note("%s: %s is refused: %v", d, call, err)
		d.disturbed, d.refused = true, true
		callChecker{d.evidence()}.checkRefusal(call)
		return err
	}
	d.caller, d.verb = d, verb
	d.unanswered = slices.DeleteFunc(d.unanswered, func(list hooks.Ref) bool { return list == ref })
	if verb.IsWrite() {
		d.wrote = true
		d.note("%s: %s", d, call)
	}
	err := do()
	d.caller = nil
	switch {
	case !verb.IsWrite():
	case err != nil:
		d.note("    %v", err)
	case d.fault(d.now.passing, 60, "crash after a write"):
		return d.crash("before the reply")
	case d.fault(d.now.passing, 60, "lost reply"):
		d.note("    the reply is lost")
		d.disturbed = true
		if d.percent(30) {
			d.lostContact = true
			return apierrors.NewGenericServerResponse(http.StatusGatewayTimeout, string(verb), schema.GroupResource{}, ref.Name, "<html></html>", 0, true)
		}
		return apierrors.NewTimeoutError("the reply was lost", 0)
	}
	return err
}

func (d *driver) refusal(call applytest.Call) error {
	switch {
	case d.Now().Before(d.outageUntil):
		return fmt.Errorf("the server is down: %w", syscall.ECONNREFUSED)
	case d.fault(d.now.passing, 15, "throttling"):
		return apierrors.NewTooManyRequests("slow down", d.IntN(2))
	case d.fault(d.now.passing && call.Ref.Kind == "Widget", 60, "partial discovery"):
		return apierrors.NewServiceUnavailable("the group example.com could not be discovered")
	case d.fault(d.now.passing && call.Verb.IsWrite(), 20, "conflict"):
		return apierrors.NewConflict(schema.GroupResource{Resource: call.Ref.Kind}, call.Ref.Name, errors.New("try again"))
	}
	return d.falseAnswer(call)
}

func ask[T any](d *driver, verb applytest.Verb, ref hooks.Ref, do func() (T, error)) (T, error) {
	var answer, none T
	err := d.call(verb, ref, func() (err error) {
		answer, err = do()
		return err
	})
	if err != nil {
		return none, err
	}
	return answer, nil
}

// version is what an object was until some moment; nil if it did not exist.
type version struct {
	ref   hooks.Ref
	obj   *unstructured.Unstructured
	until time.Time
}

// staleFor is how far a stale read may lag.
const staleFor = 3 * time.Second

// Get implements [hooks.Getter].
func (d *driver) Get(ctx context.Context, ref hooks.Ref, opts hooks.GetOptions) (*unstructured.Unstructured, error) {
	return ask(d, applytest.Get, ref, func() (*unstructured.Unstructured, error) {
		var recent []version
		if d.now.staleReads {
			recent = slices.DeleteFunc(slices.Clone(d.versions), func(v version) bool { return v.ref != ref || d.Now().Sub(v.until) > staleFor })
		}
		if !d.fault(len(recent) > 0, 300, "stale read") {
			live, err := d.cluster.Get(ctx, ref, opts)
			d.evidence().show(live)
			return live, err
		}
		old := pick(d.dice, recent...).obj
		d.note("%s: gets a stale read of %s, found: %t", d, ref, old != nil)
		d.disturbed, d.misled = true, true
		if old == nil {
			return nil, apierrors.NewNotFound(schema.GroupResource{Resource: ref.Kind}, ref.Name)
		}
		d.evidence().show(old)
		return old.DeepCopy(), nil
	})
}

// Create implements [hooks.Applier].
func (d *driver) Create(ctx context.Context, obj *unstructured.Unstructured, opts hooks.CreateOptions) (*unstructured.Unstructured, error) {
	return ask(d, applytest.Create, hooks.RefOf(obj), func() (*unstructured.Unstructured, error) { return d.cluster.Create(ctx, obj, opts) })
}

// Apply implements [hooks.Applier].
func (d *driver) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	verb := applytest.Apply
	if opts.DryRun {
		verb = applytest.DryRun
	}
	return ask(d, verb, hooks.RefOf(obj), func() (*unstructured.Unstructured, error) { return d.cluster.Apply(ctx, obj, opts) })
}

// Patch implements [hooks.Applier].
func (d *driver) Patch(ctx context.Context, ref hooks.Ref, patch []byte, opts hooks.PatchOptions) (*unstructured.Unstructured, error) {
	return ask(d, applytest.Patch, ref, func() (*unstructured.Unstructured, error) { return d.cluster.Patch(ctx, ref, patch, opts) })
}

// Delete implements [hooks.Deleter].
func (d *driver) Delete(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
	d.require(opts.UID != "", prunesOnlyOurs, "the delete of %s has no UID precondition", ref)
	d.require(opts.Propagation != "" && opts.Propagation != "Foreground", survivesCollector, "the delete of %s has the propagation %q", ref, opts.Propagation)
	return d.call(applytest.Delete, ref, func() error {
		if l := d.lifeOf(opts.UID); l != nil && !l.gone && l.isTerminating() && !d.disturbed {
			d.require(!l.hasFinalizer("orphan"), keptStays, "%s holds the orphan finalizer and is deleted again", l)
		}
		return d.cluster.Delete(ctx, ref, opts)
	})
}

// List implements [hooks.Lister].
func (d *driver) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	ref := hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind, Namespace: opts.Namespace}
	return ask(d, applytest.List, ref, func() ([]*unstructured.Unstructured, error) {
		items, err := d.cluster.List(ctx, opts)
		if !opts.MetadataOnly {
			d.evidence().show(items...)
		}
		return items, err
	})
}

// Logs implements [hooks.LogReader].
func (d *driver) Logs(ctx context.Context, pod hooks.Ref, opts hooks.LogOptions) (string, error) {
	return ask(d, applytest.Logs, pod, func() (string, error) { return d.cluster.Logs(ctx, pod, opts) })
}

// Map is the discovery that package apply asks for.
func (d *driver) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	return ask(d, applytest.Map, hooks.Ref{Kind: gvk.Kind}, func() (*meta.RESTMapping, error) { return d.cluster.Map(ctx, gvk) })
}

// Watch implements [hooks.Watcher] with a watch that loses every event. The
// engine calls it from goroutines of its own, so it must not touch the world.
func (*driver) Watch(context.Context, hooks.WatchOptions) (watch.Interface, error) {
	return watch.NewFake(), nil
}
