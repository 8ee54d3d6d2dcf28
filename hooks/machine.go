package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/nilcheck"
)

// Machine runs plans. It keeps nothing between calls, so one Machine can serve
// many goroutines. Only Applier, Deleter and Getter are required.
type Machine struct {
	Applier Applier
	Deleter Deleter
	// Getter may also be a [Lister], a [Watcher], a [LogReader] and a [Mapper].
	Getter Getter

	// Owner is marked on every object written, and only objects so marked are
	// pruned. Its name must be a valid label value.
	Owner types.NamespacedName
	// DropOwnerRef is the UID of a resource to which the manifests carry an owner reference.
	// An object that a prune spares loses that reference, so that the garbage collector
	// does not delete it with that resource. It has nothing to do with Owner.
	DropOwnerRef types.UID
	// FieldManager is "keelson" by default.
	FieldManager string
	Policy       Policy
	Timeouts     Timeouts
	Retry        Retry
	// PollInterval is the longest time between two looks at an awaited object. By
	// default it is 2 s in a wait's first minute, and then grows with the wait to 1 minute.
	PollInterval time.Duration
	// Concurrency bounds the calls in flight; 16 by default.
	Concurrency int

	// ReadOnly makes a step return [ErrReadOnly] where it would write, or call Prepare or a
	// [Func]. The Getter may then be a cache. If the step returns the state unchanged, the run
	// is still waiting. Discard any other result, and repeat the step without ReadOnly against the API server.
	ReadOnly bool

	// Health judges objects. Nil knows built-in kinds and common conventions.
	Health *health.Checker
	// Prepare, if set, decides what is written for an ordinary object. It is
	// given a fresh read, which is nil if the object is missing, and is called
	// from several goroutines. It must not modify its arguments. An error that
	// is a [*Diagnosis] becomes the run's failure as it is, and one from the API
	// server counts as its refusal of the write.
	Prepare func(ctx context.Context, desired, live *unstructured.Unstructured) (Write, error)
	// LastSeen, if set, saves reads. It returns an ordinary object as the host last read
	// it, or nil if it was absent; seen is false if the host cannot tell.
	//
	// An object that was absent is created without another read, by a write that
	// conflicts if it exists by then. A call of [Machine.Run] that begins a run takes every
	// answer for a read made just before the call, until it runs a hook, deletes or waits.
	// So Prepare may be given such an answer, and is asked again if the write conflicts.
	LastSeen func(Ref) (live *unstructured.Unstructured, seen bool)

	// OnEvent is called in order, on the goroutine that steps.
	OnEvent func(Event)
	// OnUnreachable is told when a call has had no reply for some seconds, before
	// it fails and so becomes an event. It may be called from several goroutines at once.
	OnUnreachable func(Diagnosis)
	// BeforeWait is called each time that [Machine.Run] is about to wait. An error from it ends
	// that call, and leaves a run that can be resumed. Run does not call save while the state is
	// unchanged, so check here whether another driver has taken over.
	BeforeWait func(context.Context) error
	// BeforeFuncCall is called before each call of a [Func]. Return an error if the state that the
	// step was given is no longer the saved one: the step then ends with the state unchanged,
	// and the function is not called. If it is nil, [Machine.Run] uses BeforeWait.
	BeforeFuncCall func(context.Context) error

	Logger *slog.Logger
	Clock  Clock
}

// Write is the answer of [Machine].Prepare.
type Write struct {
	// Object is applied instead of the manifest, unless nil.
	Object *unstructured.Unstructured
	// Live replaces the read, unless nil. Set it if Prepare itself wrote to the object.
	Live *unstructured.Unstructured
	// Unchanged says that no write is needed. A live object still gates its wave.
	Unchanged bool
	// SameManifest says that the manifest is the one last applied, so that a write
	// only repairs the object. Its marks then stay as they are.
	SameManifest bool
	// Patch, unless nil, is a JSON merge patch that must precede the apply. The
	// machine sends it if the object is still as it was read, and then calls
	// Prepare again with the result.
	Patch *unstructured.Unstructured
}

// Policy holds the opt-ins. The zero value destroys nothing that holds data
// and takes nothing from another owner.
type Policy struct {
	// Adopt takes over existing objects that are someone else's.
	Adopt bool
	// DeleteProtected allows deleting PersistentVolumeClaims, PersistentVolumes,
	// Namespaces, CRDs, StatefulSets that delete their claims, and the owners of
	// any of these. The annotation keelson.dev/allow-delete: "true" allows it for one object.
	DeleteProtected bool
	// DeleteConfirmed allows deleting objects with the sync option Prune=confirm or Delete=confirm.
	DeleteConfirmed bool
	// RecreateImmutable deletes and re-creates an object when the server refuses to
	// change it, and would accept its manifest as a new object. A StatefulSet keeps
	// its pods where it can, and its claims grow with their template.
	RecreateImmutable bool
	// FailOnConflict fails an apply that meets another manager's fields, instead of taking them.
	FailOnConflict bool
	// FailFast ends a wait within a minute on what will not mend itself, such as a crash loop,
	// a missing key or a pull that keeps failing. It needs a [Lister] and the right to list pods.
	FailFast bool
}

// Timeouts are the deadlines. Zero means the default. They count from times in
// the [State], and so survive a restart.
type Timeouts struct {
	// Hook bounds each hook that has no keelson.dev/hook-timeout; 5 minutes by default.
	Hook time.Duration
	// Health bounds each wave's writes, and then its health; 5 minutes by default.
	Health time.Duration
	// Deletion bounds each deletion; 2 minutes by default.
	Deletion time.Duration
	// Operation bounds the run up to its cleanup; none by default.
	Operation time.Duration
	// FirstStatus is how long a custom resource may have no status, once all
	// else is healthy, before it passes as not checked. By default that is 10 s,
	// or 30 s for a kind with a health rule of its own.
	FirstStatus time.Duration
}

// Retry governs calls that bring no answer: throttling, timeouts, an unreachable
// server or webhook, an expired credential, or a reply that is not the API
// server's own. A refusal by the server fails the run at once.
type Retry struct {
	// Limit is the number of retries without progress; 25 by default, none if negative.
	Limit int
	// The delay doubles from MinDelay to MaxDelay; from 200 ms to 15 s by default.
	MinDelay, MaxDelay time.Duration
}

// Step takes one step of plan from state, without waiting for anything, and
// returns the new state and when to step again. That time is zero exactly when
// there is nothing left to do.
//
// Save the new state by compare-and-swap, and never step from one that you
// failed to save. A step starts or destroys only what the state it was given
// justifies, so a crash or a second driver only repeats a step harmlessly.
//
// A plan other than the state's supersedes it, once its running hooks have
// ended. A failure is an outcome in the state. An error means that the step
// could not be taken, and comes with the state unchanged.
func (m Machine) Step(ctx context.Context, plan *Plan, state State) (State, time.Duration, error) {
	if err := m.check(); err != nil {
		return state, 0, err
	}
	taken, err := m.withDefaults().step(ctx, plan, state, &memory{})
	if err != nil {
		return state, 0, err
	}
	return taken.state, taken.wake.pollAfter, nil
}

func (m Machine) withDefaults() Machine {
	m.FieldManager = cmp.Or(m.FieldManager, "keelson")
	m.Timeouts.Hook = positiveOr(m.Timeouts.Hook, 5*time.Minute)
	m.Timeouts.Health = positiveOr(m.Timeouts.Health, 5*time.Minute)
	m.Timeouts.Deletion = positiveOr(m.Timeouts.Deletion, 2*time.Minute)
	m.Retry = Retry(cluster.Backoff(m.Retry).OrDefault())
	m.Concurrency = positiveOr(m.Concurrency, cluster.DefaultConcurrency)
	if nilcheck.IsNil(m.Clock) {
		m.Clock = clock.System{}
	}
	if m.Logger == nil {
		m.Logger = slog.New(slog.DiscardHandler)
	}
	return m
}

func (m Machine) check() error {
	if nilcheck.IsNil(m.Applier) || nilcheck.IsNil(m.Deleter) || nilcheck.IsNil(m.Getter) {
		return errors.New("the machine needs an Applier, a Deleter and a Getter, and one is nil")
	}
	if faults := validation.IsValidLabelValue(m.Owner.Name); len(faults) > 0 {
		return fmt.Errorf("owner name %q: %s", m.Owner.Name, strings.Join(faults, "; "))
	}
	return nil
}

// withoutWriters returns m without the means to write.
func (m Machine) withoutWriters() (Machine, error) {
	if nilcheck.IsNil(m.Getter) {
		return m, errors.New("the machine needs a Getter, and it is nil")
	}
	m.Applier, m.Deleter, m.Prepare, m.LastSeen, m.ReadOnly = nil, nil, nil, nil, false
	return m.withDefaults(), nil
}

// step takes one step, and brings known up to date for the next.
func (m Machine) step(ctx context.Context, plan *Plan, state State, known *memory) (*progress, error) {
	if !plan.isRunnable() {
		return nil, errors.New("the plan must come from NewPlan")
	}
	plan = plan.sameAs(state)
	if err := errors.Join(checkState(state, plan), ctx.Err()); err != nil {
		return nil, err
	}
	if err := plan.checkFuncsFrom(state); err != nil {
		return nil, err
	}
	d := newDriver(m, plan, state, known)
	d.step(ctx)
	if d.caller.exceededReadOnly.Load() {
		return nil, ErrReadOnly
	}
	// Calls that the context cut short must not count as failures.
	return d.run, cmp.Or(d.caller.halted, ctx.Err())
}
