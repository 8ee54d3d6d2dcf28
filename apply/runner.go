package apply

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

var errOutwaited = errors.New("the run before this one outlasted its deadline")

// runner takes an assignment through the machine, and saves each state in the record.
type runner struct {
	*assignment
	session *session
	machine hooks.Machine
	index   map[object.Key]*entry
	// unsaved are the objects made since the last save.
	unsaved []creation
	// started is when the runner was made, and confirmed when the record was last known to be current.
	started, confirmed time.Time
}

func newRunner(s *session, a *assignment) *runner {
	now := s.machine.Clock.Now()
	r := &runner{assignment: a, session: s, machine: s.machine, index: s.keeper.record.index(), started: now, confirmed: now}
	r.machine.OnEvent, r.machine.BeforeWait = r.noteEvent, r.beforeWait
	if s.mode == blocking {
		// A step has only just read the record.
		r.machine.BeforeFuncCall = r.confirmRecord
	}
	r.machine.DropOwnerRef = cmp.Or(s.release.OwnerRef.UID, cmp.Or(s.keeper.record.Owner, &OwnerRef{}).UID)
	if a.plan != nil && isSync(a.plan.Operation()) {
		in := s.intent()
		p := &preparer{in: in, predictor: s.predictor.withoutWaiting(), gateway: s.gateway, differ: tuned(s.predictor.differ, in)}
		p.listed = func(key object.Key) *entry { return r.index[key] }
		p.approval = approvalOf(in.release)
		p.describer = sync.OnceValue(func() planDescriber { return newPlanDescriber(s.predictor, in, p.approval.Keyed) })
		r.machine.Prepare, r.machine.Applier = p.prepare, observingApplier{r.machine.Applier, p}
		r.machine.Health, r.machine.LastSeen = r.machine.Health.WithCRDs(a.crds...), lastSeen(a.findings, now.Sub(a.surveyed), p.listed)
	}
	return r
}

func (r *runner) step(ctx context.Context) (_ Report, after time.Duration, err error) {
	if r.plan != nil {
		var state hooks.State
		if state, after, err = r.machine.Step(ctx, r.plan, r.state); err == nil && !reflect.DeepEqual(state, r.run.State) {
			err = r.save(ctx, state)
		}
		if err != nil {
			return blankReport(&r.session.release), 0, err
		}
	}
	if r.plan != nil && r.joined && r.run.State.Outcome == hooks.Failed && r.session.release.Recovery != (hooks.Recovery{}) {
		// The next step finds out whether, and when, the run goes on.
		after = cmp.Or(after, soon)
	}
	report, err := r.report(ctx)
	return report, after, err
}

func (r *runner) runToEnd(ctx context.Context) (Report, error) {
	if r.plan == nil {
		return r.report(ctx)
	}
	switch _, err := r.machine.Run(ctx, r.plan, r.state, r.save); {
	case err == nil:
		return r.report(ctx)
	case errors.Is(err, errOutwaited):
		return outwaited(reportQueued(r.session.intent(), r.plan, r.run.State)), nil
	case !r.joined:
		return blankReport(&r.session.release), err
	default:
		return reportOf(r.session.intent(), r.state), err
	}
}

func (r *runner) confirmRecord(ctx context.Context) error {
	if r.confirmed = r.machine.Clock.Now(); r.session.keeper.isStale(ctx) {
		return errStale
	}
	return nil
}

// beforeWait looks at the record now and then. A run that only waits saves
// nothing, so it would not otherwise learn that it was canceled or superseded.
func (r *runner) beforeWait(ctx context.Context) error {
	const lookEvery = 3 * time.Second
	now := r.machine.Clock.Now()
	if now.Sub(r.confirmed) >= lookEvery {
		if err := r.confirmRecord(ctx); err != nil {
			return err
		}
	}
	if limit := r.machine.Timeouts.Operation; limit > 0 && !r.joined && now.Sub(r.started) >= limit {
		return errOutwaited
	}
	return nil
}

func (r *runner) noteEvent(event hooks.Event) {
	if event.Type == hooks.EventCreated {
		r.unsaved = append(r.unsaved, creation{event, r.state, r.session.keeper.record})
	}
	if e := r.index[keyOf(event.Object)]; e != nil && event.Phase == "" {
		if event.Type == hooks.EventUpdated && e.isNew(event.UID, r.machine.Policy.Adopt) {
			event.Type = hooks.EventCreated
		}
		e.noteEvent(event)
		if isWrite := event.Type == hooks.EventCreated || event.Type == hooks.EventUpdated || event.Type == hooks.EventUnchanged; isWrite {
			written := r.session.desired.byKey[keyOf(e.Ref)]
			e.Applied = r.session.keeper.record.sealed(written)
			e.noteDependencies(written.obj)
		}
	}
	r.session.tell(event)
	if event.Type == hooks.EventRunStarted && r.session.release.OnEvent != nil {
		for _, drift := range driftEvents(r.session.intent(), r.findings, event) {
			r.noteEvent(drift)
		}
	}
}

func (r *runner) save(ctx context.Context, state hooks.State) error {
	s, record := r.session, r.session.keeper.record
	// The release's own webhook may cover its record.
	s.keeper.onRefusal = func(ctx context.Context, refusal error) { r.machine.Unblock(ctx, r.plan, state, refusal) }
	defer func() { s.keeper.onRefusal = nil }()
	begins := state.Run != r.run.State.Run
	if begins {
		if r.begin == nil {
			// The plan no longer fits the run that it resumed, so the call must look again.
			return errStale
		}
		r.begin(state)
		r.index = record.index()
	}
	ends := state.Outcome != "" && (begins || r.run.State.Outcome == "")
	if ends {
		record.noteEnd(state)
		r.warnOfMixtures(ctx, state)
	}
	if begins || r.joined && !r.thenAgain {
		r.run.RequestID = s.release.RequestID
	}
	r.run.State = state
	write := func() error { return r.write(ctx, begins && isSync(state.Operation)) }
	h := &historian{session: s, state: state, begins: begins, ends: ends, isOurs: isSync(state.Operation) && (begins || r.joined)}
	if err := h.around(ctx, write); err != nil {
		return err
	}
	r.state, r.joined = state, r.joined || begins
	r.unsaved, r.confirmed = nil, r.machine.Clock.Now()
	return nil
}

// write stores the record. Before the first save of a sync, it makes sure that there is a place for it.
func (r *runner) write(ctx context.Context, beginsSync bool) error {
	s := r.session
	data, err := s.keeper.record.encode()
	if err == nil && beginsSync {
		if err = checkSize(s.intent(), len(data), s.keeper.store.MaxSize()); err == nil {
			err = createOwnNamespace(ctx, s)
		}
	}
	if err != nil {
		return err
	}
	return s.keeper.saveEncoded(ctx, data)
}

// warnOfMixtures warns if a run that has succeeded applied objects from two different
// renderings. That can happen only if the host names the revision.
func (r *runner) warnOfMixtures(ctx context.Context, state hooks.State) {
	s := r.session
	if state.Outcome != hooks.Succeeded || !isSync(state.Operation) || s.release.Revision == "" || !r.joined {
		return
	}
	const mostWarnings = 20
	warnings := s.observer.mixtures(ctx, s.intent())
	for _, why := range warnings[:min(len(warnings), mostWarnings)] {
		r.run.Warnings = append(r.run.Warnings, why)
		r.noteEvent(hooks.Event{Type: hooks.EventWarning, Time: state.EndedAt.Time, Run: state.Run, Operation: state.Operation, Object: why.Object, Diagnosis: &why})
	}
}

func (r *runner) report(ctx context.Context) (Report, error) {
	switch state := r.run.State; {
	case r.plan != nil && !r.joined:
		return reportQueued(r.session.intent(), r.plan, state), nil
	case r.conclude != nil && (state.Outcome == hooks.Succeeded || !r.session.keeper.exists()):
		return r.conclude(ctx)
	case r.plan == nil && r.session.desired != nil:
		in := r.session.intent()
		return withWayToRetry(in, reportOf(in, state)), nil
	default:
		return reportOf(r.session.intent(), state), nil
	}
}
