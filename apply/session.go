package apply

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// mode is what a call may do.
type mode int

const (
	// stepping never waits.
	stepping mode = iota
	blocking
	// inspecting writes nothing, so one object's trouble need not stop it.
	inspecting
	// advising writes nothing either, but a sync will rest on its answer. So it retries and fails as a blocking call does.
	advising
)

// session holds the parts of one call of an [Engine] for one release.
type session struct {
	mode    mode
	release Release
	// desired is read once, when first needed.
	desired *desiredSet
	// rollback is set once the manifests have been taken from the history.
	rollback *rollbackTarget
	// memo is nil unless the call is a step, and the one before it left a sync under way.
	memo *memo

	gateway   *cluster.Gateway
	reader    objectReader
	kinds     kindFinder
	predictor *predictor
	observer  *observer
	keeper    *keeper
	// machine is set up for the release, and is copied by whoever adds to it.
	machine hooks.Machine
}

// store also checks that the engine is fit for a call.
func (e *Engine) store() (Store, error) {
	switch {
	case e == nil:
		return nil, errors.New("the engine is nil")
	case nilcheck.IsNil(e.client):
		return nil, errors.New("the engine has no client")
	case e.opts.Store == nil:
		return NewSecretStore(e.client), nil
	case nilcheck.IsNil(e.opts.Store):
		return nil, errors.New("the engine's Store is a nil pointer")
	}
	return e.opts.Store, nil
}

func (e *Engine) open(release Release, mode mode) (*session, error) {
	store, err := e.store()
	if err != nil {
		return nil, err
	}
	checker, err := e.health()
	if err := errors.Join(err, release.check()); err != nil {
		return nil, err
	}
	var earlier *memo
	if mode == stepping {
		earlier = e.memos.of(release.id())
	} else if release.RequestID == "" {
		release.RequestID = rand.Text()
	}
	release.adoptsAny, release.Policy.Adopt = release.Policy.Adopt, release.Policy.Adopt || release.AdoptFrom != ""
	if mode == stepping || mode == blocking {
		e.notebooks.forget(release.id())
	}
	opts := e.gatewayOptions(release, mode)
	gateway := connect(e.client, opts)
	hasty, inspects := gateway.WithoutWaiting(), mode == inspecting
	reader := objectReader{gateway: gateway, hasty: hasty, concurrency: e.opts.Concurrency, readsCache: e.readOnly}
	kinds := kindFinder{gateway: gateway, hasty: hasty, concurrency: e.opts.Concurrency, inspects: inspects}
	predictor := &predictor{
		gateway: gateway, hasty: hasty, differ: e.differ, localDiffer: e.localDiffer, schemas: &schemas{source: e.opts.Diff.Schemas},
		fieldManager: e.opts.FieldManager, inspects: inspects, crds: &sync.Map{},
	}
	return &session{
		mode: mode, release: release, memo: earlier, gateway: gateway,
		reader: reader, kinds: kinds, predictor: predictor,
		observer: &observer{reader: reader, kinds: kinds, predictor: predictor, predictsLocally: e.opts.Diff.Strategy == diff.StrategyLocal},
		keeper:   &keeper{store: store, gateway: gateway, release: release.id(), owner: release.OwnerRef, memo: earlier},
		machine: hooks.Machine{
			Applier: e.client, Deleter: e.client, Getter: e.client, ReadOnly: e.readOnly,
			Owner: release.id(), FieldManager: e.opts.FieldManager, Policy: release.Policy, Timeouts: release.Timeouts,
			Retry: e.opts.Retry, PollInterval: e.opts.PollInterval, Concurrency: e.opts.Concurrency, Health: checker,
			OnEvent: release.OnEvent, OnUnreachable: e.opts.OnUnreachable, Logger: e.opts.Logger, Clock: opts.Clock,
		},
	}, nil
}

func (e *Engine) gatewayOptions(release Release, mode mode) cluster.Options {
	backoff := cluster.Backoff(e.opts.Retry).OrDefault()
	if mode == inspecting {
		// Nothing is half done, and someone is waiting for the answer.
		backoff.Limit = min(backoff.Limit, 3)
	}
	return cluster.Options{
		Clock: clock.Steady(e.opts.Clock), FieldManager: e.opts.FieldManager, Backoff: backoff, Waits: mode != stepping, Timeout: release.Timeouts.Operation,
		OnUnreachable: func(message string, until time.Time) {
			e.opts.Logger.Warn(message, "release", release.id().String(), "until", until)
			if e.opts.OnUnreachable != nil {
				e.opts.OnUnreachable(hooks.Diagnosis{Reason: hooks.ReasonRequestFailed, Message: message, Deadline: metav1.NewMicroTime(until)})
			}
		},
	}
}

// openRecord is open for a call that starts from the record.
func (e *Engine) openRecord(ctx context.Context, release Release, mode mode) (*session, error) {
	s, err := e.open(release, mode)
	if err != nil {
		return nil, err
	}
	return s, s.keeper.load(ctx)
}

// openExisting is openRecord for a call that gives [ErrNotFound] if there is no release.
func (e *Engine) openExisting(ctx context.Context, release Release, mode mode) (*session, error) {
	s, err := e.openRecord(ctx, release, mode)
	if err == nil && !s.keeper.exists() {
		return nil, s.keeper.notFound()
	}
	return s, err
}

// openForSync is openRecord that reads the manifests meanwhile, which saves a new client a round trip for discovery.
func (e *Engine) openForSync(ctx context.Context, release Release, mode mode) (*session, error) {
	s, err := e.open(release, mode)
	if err != nil {
		return nil, err
	}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var loadErr, readErr error
	parallel.All(e.opts.Concurrency, func() {
		if loadErr = s.keeper.load(ctx); loadErr != nil {
			stopReading()
		}
	}, func() {
		if readErr = cmp.Or(reading.Err(), s.release.checkSync()); readErr == nil {
			readErr = s.readDesired(reading)
		}
	})
	return s, cmp.Or(loadErr, readErr)
}

// intent gathers what the deciding code works from. It is good until the record is loaded again.
func (s *session) intent() *intent {
	in := &intent{release: &s.release, record: s.keeper.record, desired: s.desired, health: s.machine.Health, rollback: s.rollback}
	if s.desired != nil {
		in.revision = revisionOf(in.release, in.record, in.desired)
	}
	return in
}

// tellWarning passes on a warning that does not come from the machine.
func (s *session) tellWarning(state hooks.State, why hooks.Diagnosis) {
	s.machine.Logger.Warn(why.String(), "release", s.release.id().String(), "reason", why.Reason)
	s.tell(hooks.Event{Type: hooks.EventWarning, Time: s.machine.Clock.Now(), Run: state.Run, Operation: state.Operation, Diagnosis: &why})
}

// tell passes an event to the host, under the release's name.
func (s *session) tell(event hooks.Event) {
	if s.release.OnEvent != nil {
		event.Release = s.release.id().String()
		s.release.OnEvent(event)
	}
}

// readDesired checks the manifests, and asks the cluster about their kinds.
func (s *session) readDesired(ctx context.Context) error {
	if s.desired != nil {
		return nil
	}
	manifests, err := s.memo.readManifests(s.release.Objects, s.machine.Concurrency)
	if err != nil {
		return err
	}
	kinds, err := s.kinds.lookUpKinds(ctx, manifests)
	if err == nil {
		s.desired, err = newDesiredSet(&s.release, manifests, kinds)
	}
	return err
}

// decideSync observes the cluster and decides on the next run. With a plan, an
// error lists what stands in its way.
func (s *session) decideSync(ctx context.Context, in *intent) (decision, error) {
	// Planning comes first, so that bad annotations are reported without a look at any object.
	asked, err := in.planAsked()
	if err != nil {
		return decision{}, err
	}
	seen, err := s.observer.survey(ctx, in, s.machine)
	if err != nil {
		return decision{}, err
	}
	d, err := in.decide(seen, asked, s.mode == inspecting)
	if err != nil || d.upToDate && s.mode != inspecting {
		return d, err
	}
	if err := s.observer.seeAhead(ctx, in, &d); err != nil {
		return decision{}, err
	}
	s.observer.checkAhead(ctx, in, &d)
	return d, errors.Join(preflight(in, d, s.mode == inspecting), checkApproval(ctx, s.observer, in, &d), ctx.Err())
}

// recovery says what the release's Recovery makes of a run that has failed. retry is nil unless one is due now.
func (s *session) recovery(ctx context.Context, failed *run) (retry *hooks.State, after time.Duration, err error) {
	if s.mode != stepping || s.release.Recovery == (hooks.Recovery{}) {
		return nil, 0, nil
	}
	machine := s.machine
	machine.Health = machine.Health.WithCRDs(slices.Concat(failed.CRDs, s.release.Objects)...)
	state, after, err := machine.Recover(ctx, failed.State, s.release.Recovery)
	if state.Done() {
		return nil, after, err
	}
	return &state, 0, err
}
