package apply

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// driver saves a job's progress.
type driver struct {
	*session
	*job
	index map[object.Key]*entry
	// created are the objects made since the last save.
	created []hooks.Event
	// lastContact is when the record was last known to be ours.
	lastContact time.Time
}

func (s *session) newDriver(j *job) *driver {
	return &driver{session: s, job: j, index: s.record.index(), lastContact: s.opts.Clock.Now()}
}

func (d *driver) machine() hooks.Machine {
	machine := d.session.machine()
	machine.OnEvent = d.noteEvent
	if d.prepare {
		p := &preparer{session: d.session, differ: d.tuned(d.differ), entries: func() map[object.Key]*entry { return d.index }}
		machine.Prepare, machine.Applier = p.prepare, observingApplier{d.client, p}
		machine.Health = d.checker.WithCRDs(d.crds...)
	}
	return machine
}

func (d *driver) noteEvent(event hooks.Event) {
	if event.Type == hooks.EventCreated {
		d.created = append(d.created, event)
	}
	if e := d.index[keyOf(event.Object)]; e != nil && event.Phase == "" {
		if event.Type == hooks.EventUpdated && d.isNew(e, event.UID) {
			event.Type = hooks.EventCreated
		}
		e.noteEvent(event)
	}
	if d.release.OnEvent != nil {
		d.release.OnEvent(event)
	}
}

// isNew reports an object that was not there when the run began. The machine
// finds one in place after a create whose answer was lost, and so does the
// apply of the release's own Namespace. One that is adopted has no listed UID either.
func (d *driver) isNew(listed *entry, uid types.UID) bool {
	mayBeAdopted := listed.UID == "" && d.release.Policy.Adopt
	return listed.Result == Pending && listed.UID != uid && !mayBeAdopted
}

func (d *driver) runToEnd() (Report, error) {
	if d.plan == nil {
		return d.report()
	}
	ctx, stop := context.WithCancelCause(d.ctx)
	defer stop(nil)
	machine, started := d.machine(), d.opts.Clock.Now()
	machine.Clock = vigilantClock{d.opts.Clock, func() {
		if d.recordChanged() {
			stop(errStale)
		}
		if limit := d.release.Timeouts.Operation; limit > 0 && !d.joined && d.opts.Clock.Now().Sub(started) >= limit {
			stop(errOutwaited)
		}
	}}
	_, err := machine.Run(ctx, d.plan, d.state, func(_ context.Context, state hooks.State) error { return d.save(state) })
	switch cause := context.Cause(ctx); {
	case err == nil:
		return d.report()
	case errors.Is(cause, errOutwaited):
		return d.reportOutwaited(), nil
	case errors.Is(cause, errStale):
		err = errStale
	}
	if !d.joined {
		return d.blankReport(), err
	}
	return d.session.report(d.state), err
}

var errOutwaited = errors.New("the run before this one outlasted its deadline")

// reportOutwaited gives up on a run that could not begin, rather than cut short the hook that it waits for.
func (d *driver) reportOutwaited() Report {
	report := d.reportQueued()
	why := hooks.Diagnosis{Reason: hooks.ReasonOperationTimeout, Message: "the run before this one has not ended"}
	if len(report.Waits) > 0 {
		why.Object, why.Message = report.Waits[0].Object, why.Message+": "+report.Waits[0].Message
	}
	why.TimedOut, why.Remedy = true, "Try again later, or cancel that run."
	report.Outcome, report.Failure, report.Waits = hooks.Failed, &why, nil
	return report
}

// reportQueued describes the job's own run while it waits to supersede another.
func (d *driver) reportQueued() Report {
	report, before := d.blankReport(), d.run.State.DeepCopy()
	report.Operation, report.Revision, report.Run, report.Waits = d.plan.Operation(), d.plan.Revision(), before.Run+1, before.Waits
	return report
}

// vigilantClock looks at the record before each wait. A long wait saves
// nothing, and so would not otherwise learn that it was canceled or superseded.
type vigilantClock struct {
	hooks.Clock
	look func()
}

func (c vigilantClock) After(d time.Duration) <-chan time.Time {
	c.look()
	return c.Clock.After(d)
}

func (d *driver) recordChanged() bool {
	const lookEvery = 3 * time.Second
	if now := d.opts.Clock.Now(); now.Sub(d.lastContact) >= lookEvery {
		d.lastContact = now
		stored, err := d.store.Load(d.ctx, d.release.id())
		return err == nil && stored.Version != d.version
	}
	return false
}

func (d *driver) save(state hooks.State) error {
	begins := state.Run != d.run.State.Run
	if begins {
		if d.begin == nil {
			// The plan no longer fits the run that it resumed, so the call must look again.
			return errStale
		}
		if err := d.begin(state); err != nil {
			return err
		}
		d.index = d.record.index()
	}
	if state.Outcome != "" && (begins || d.run.State.Outcome == "") {
		d.record.noteEnd(state)
	}
	if begins || d.joined && !d.thenAgain {
		d.run.RequestID = d.release.RequestID
	}
	d.run.State = state
	data, err := d.record.encode()
	if err == nil && begins && isSync(state.Operation) {
		if err = d.checkSize(len(data)); err == nil {
			err = d.createHome()
		}
	}
	if err == nil {
		err = d.session.save(data)
	}
	if err != nil {
		return err
	}
	d.state, d.joined = state, d.joined || begins
	d.created, d.lastContact = nil, d.opts.Clock.Now()
	return nil
}

func (d *driver) report() (Report, error) {
	state := d.run.State
	if d.plan != nil && !d.joined {
		return d.reportQueued(), nil
	}
	if d.conclude != nil && (state.Outcome == hooks.Succeeded || !d.exists()) {
		return d.conclude()
	}
	return d.session.report(state), nil
}
