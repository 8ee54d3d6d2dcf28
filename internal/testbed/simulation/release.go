package simulation

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

// releaseEngine is a host that uses package apply. It is also that engine's
// store and clock, on behalf of whichever driver is at work.
type releaseEngine struct {
	*world
	engine    *apply.Engine
	manifests map[*operation][]*unstructured.Unstructured
}

func newReleaseEngine(w *world) *releaseEngine {
	e := &releaseEngine{world: w, manifests: map[*operation][]*unstructured.Unstructured{}}
	e.engine = e.newProcess()
	return e
}

func (e *releaseEngine) newProcess() *apply.Engine {
	return apply.New(e.cluster, apply.Options{
		Store: e, Clock: e, Cache: e.cache, Health: &health.Checker{}, Retry: retries, PollInterval: pollInterval, Concurrency: 1,
	})
}

// engineOf keeps one engine, so that its caches are put to use. A driver that
// will be paused is a process of its own: others would wait for its dry run.
func (e *releaseEngine) engineOf(d *driver) *apply.Engine {
	if d.pause != nil {
		return e.newProcess().WithClient(d)
	}
	return e.engine.WithClient(d)
}

var ignoreRules = sync.OnceValues(func() (*normalize.Rules, error) {
	return normalize.Parse([]byte(`[{kind: ConfigMap, jsonPointers: [/data/version]}]`))
})

func (e *releaseEngine) release(r request) apply.Release {
	rules, err := ignoreRules()
	e.require(err == nil, onlyWhatIsAsked, "the ignore rules were rejected: %v", err)
	release := apply.Release{
		Name: owner.Name, Namespace: owner.Namespace, Objects: e.manifests[r.op], Ignore: rules,
		RequestID: fmt.Sprint(slices.Index(e.operations, r.op), r.retry != nil),
		Prune:     r.op.prune, AllowEmpty: r.op.allowEmpty, NoWait: r.op.noWait, SkipHooks: hooks.SkipHooks{All: r.op.skipHooks},
		Policy: e.policy, Timeouts: r.op.timeouts(), OnEvent: func(event hooks.Event) { callChecker{e.active.evidence()}.checkEvent(event) },
	}
	release.History = e.historyPolicy
	if r.op.kind == hooks.Rollback {
		release.Operation = hooks.Rollback
	}
	return release
}

func (e *releaseEngine) prepare(op *operation) bool {
	e.manifests[op] = manifestsOf(op.items)
	quiet := e.isQuiet()
	if !op.applies() || !quiet && !e.percent(20) {
		return true
	}
	if quiet && !e.twinned && e.percent(40) {
		e.drift()
	}
	e.faultsLeft = 0
	d := e.newDriver(request{op: op}, e.saved)
	e.active, d.readOnly = d, true
	release := e.release(d.request)
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	d.kill = kill
	call := e.engineOf(d).Preview
	if op.fromHistory != nil {
		call = op.fromHistory.preview(e.engineOf(d))
	}
	preview, err := call(ctx, release)
	// While the rollback of these manifests is owed, the preview shows that.
	if preview.Plan != nil && (op.kind == hooks.Rollback || preview.Plan.Operation() != hooks.Rollback || e.saved.record.History.Setback == nil) {
		planChecker{e.verdict}.checkAccounted(op, preview.Plan)
	}
	if quiet && err == nil {
		e.promise = newPromise(preview)
	}

	victim := e.IntN(len(op.items))
	release.Objects = slices.Clone(release.Objects)
	release.Objects[victim] = e.spoil(release.Objects[victim])
	if _, err := hooks.NewPlan(release.Objects, hooks.Install, hooks.PlanOptions{}); err != nil {
		if _, _, err = e.engineOf(d).StepSync(ctx, release); !d.disturbed && !d.dead {
			planChecker{e.verdict}.checkRejection(err, op.items[victim])
		}
	}
	return true
}

func (e *releaseEngine) step(ctx context.Context, d *driver) (next time.Duration, err error) {
	engine, release := e.engineOf(d), e.release(d.request)
	if err := e.cancel(ctx, d, release); err != nil {
		return 0, err
	}
	call := engine.StepSync
	if d.op.kind == hooks.Delete {
		call = engine.StepDelete
	} else if d.op.fromHistory != nil {
		call = d.op.fromHistory.step(engine)
	}
	report, next, err := call(ctx, release)
	callChecker{d.evidence()}.checkUpToDate(report)
	return d.afterCachedStep(next, err), e.unlessRefused(d, err)
}

func (e *releaseEngine) run(ctx context.Context, d *driver) error {
	engine, release := e.engineOf(d), e.release(d.request)
	if err := e.cancel(ctx, d, release); err != nil {
		return err
	}
	call := engine.Sync
	if d.op.kind == hooks.Delete {
		call = engine.Delete
	} else if d.op.fromHistory != nil {
		call = d.op.fromHistory.run(engine)
	}
	report, err := call(ctx, release)
	callChecker{d.evidence()}.checkUpToDate(report)
	if report.Outcome == "" && report.Rollback != nil {
		if why := refusalOfRollback(err); why != nil {
			return e.unlessRefused(d, why)
		}
		return err
	}
	if report.Outcome == "" || report.Outcome == hooks.Superseded || d.dead {
		return e.unlessRefused(d, err)
	}
	e.require((err == nil) == (report.Outcome == hooks.Succeeded), honestOutcome, "the outcome is %s and the error %v", report.Outcome, err)
	return nil
}

// refusalOfRollback returns the verdict of the checks before a rollback's first write, if
// there is one. A blocking call joins that to the failure which the rollback was to undo.
func refusalOfRollback(err error) *hooks.Diagnosis {
	var joined interface{ Unwrap() []error }
	var why *hooks.Diagnosis
	if !errors.As(err, &joined) || !errors.As(errors.Join(joined.Unwrap()[1:]...), &why) || why.Reason == hooks.ReasonRequestFailed {
		return nil
	}
	return why
}

func (e *releaseEngine) cancel(ctx context.Context, d *driver, release apply.Release) error {
	if !d.cancel || d.given.attempt == nil || !d.given.attempt.canceledAt.IsZero() {
		return nil
	}
	err := e.engineOf(d).Cancel(ctx, release)
	d.stepLog = stepLog{}
	return err
}

// unlessRefused ends an operation that the checks before the first write rightly refuse.
func (e *releaseEngine) unlessRefused(d *driver, err error) error {
	var why *hooks.Diagnosis
	if d.disturbed || d.dead || !errors.As(err, &why) {
		return err
	}
	e.note("%s: is refused: %v", d, err)
	e.coverage["refusal: "+string(why.Reason)]++
	l := e.current(why.Object)
	foreign := why.Reason == hooks.ReasonNotOwned && l != nil && !l.isOurs()
	empty := why.Object.Name == "" && !d.op.allowEmpty && !slices.ContainsFunc(d.op.items, func(it *item) bool { return !it.isHook() })
	e.require(foreign || empty, failsForCause, "nothing explains the refusal: %v", err)
	e.require(!d.op.final, converges, "the final %s was refused: %v", d.op.kind, err)
	return nil
}

func (e *releaseEngine) After(delay time.Duration) <-chan time.Time { return e.active.After(delay) }

// record is what the checker reads of a stored record, whose format is pinned.
type record struct {
	data              []byte
	Inventory         []savedEntry
	InstallUnfinished bool
	History           savedHistory
	Main              struct {
		State  hooks.State
		Repair bool
	}
}

type savedEntry struct {
	hooks.Ref
	UID types.UID
}

func (r *record) lists(l *life) bool {
	return r != nil && slices.ContainsFunc(r.Inventory, func(e savedEntry) bool { return idOf(e.Ref) == idOf(l.ref) })
}

func (r *record) holdsUIDFor(l *life) bool {
	return slices.ContainsFunc(r.Inventory, func(e savedEntry) bool { return idOf(e.Ref) == idOf(l.ref) && e.UID != "" })
}

func decodeRecord(data []byte) (*record, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	r := &record{data: data}
	return r, json.NewDecoder(unpacker).Decode(r)
}

// Load first gives the record that the driver began with, however old, and the newest after that.
func (e *releaseEngine) Load(_ context.Context, key types.NamespacedName) (apply.Record, error) {
	if key != owner {
		return e.loadPart(key.Name)
	}
	d := e.active
	if err := d.falseAnswerOfStore(applytest.Get); err != nil {
		return apply.Record{}, err
	}
	if d.loaded && d.evidence().isStale() {
		d.given, d.overtaken = e.saved, true
	}
	d.loaded = true
	if d.given.record == nil {
		return apply.Record{}, nil
	}
	return apply.Record{Data: d.given.record.data, Version: strconv.Itoa(d.given.version)}, nil
}

func (e *releaseEngine) Save(_ context.Context, key types.NamespacedName, stored apply.Record) (string, error) {
	if key != owner {
		return e.swapPart(applytest.Patch, key.Name, stored.Version, stored.Data)
	}
	r, err := decodeRecord(stored.Data)
	if e.require(err == nil, inventoryCovers, "the record cannot be read: %v", err); err != nil {
		return "", err
	}
	err = e.swap(stored.Version, r.Main.State, r)
	return strconv.Itoa(e.saved.version), err
}

func (e *releaseEngine) Delete(_ context.Context, key types.NamespacedName, version string) error {
	if key != owner {
		_, err := e.swapPart(applytest.Delete, key.Name, version, nil)
		return err
	}
	if e.saved.record == nil {
		return nil
	}
	return e.swap(version, hooks.State{}, nil)
}

func (*releaseEngine) MaxSize() int { return 0 }

func (e *releaseEngine) swap(version string, state hooks.State, r *record) error {
	d, holds := e.active, ""
	if err := d.falseAnswerOfStore(applytest.Patch); err != nil {
		return err
	}
	if e.saved.record != nil {
		holds = strconv.Itoa(e.saved.version)
	}
	if version == holds && holds == "" {
		d.given = e.saved
	}
	// To ask for the good manifests after a rollback begins no run, but it does end the hold on the bad ones.
	liftsHold := e.saved.record != nil && e.saved.record.History.Setback != nil && r != nil && r.History.Setback == nil
	if d.rival && (state.Run != e.saved.Run || liftsHold) && version == holds && d.op != e.operations[e.turn] {
		// It would rightly take over, as the last caller, and the host's story would end there.
		return d.crash("instead of taking over")
	}
	err := errOutdated
	if version == holds {
		err = d.save(state, r)
	}
	if errors.Is(err, errOutdated) {
		return apierrors.NewConflict(schema.GroupResource{Resource: "record"}, owner.Name, err)
	}
	return err
}
