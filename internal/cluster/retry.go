package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keelson-sdk/keelson/internal/apierr"
)

// A call that has had no reply for this long is reported.
const longSilence = 5 * time.Second

// retrier repeats the calls of one gateway whose answers are not known.
//
// Calls that fail side by side wait together: one of them pauses, and then all try
// again. So an outage has one backoff and one deadline, however many calls meet it.
// A virtual clock moves on by every wait, so separate waits would add up on it.
type retrier struct {
	opts Options
	// turn is held by the call that is pausing. It is a channel so that a cancelled call can stop queueing.
	turn chan struct{}
	// pauses counts the pauses that have ended.
	pauses atomic.Int64
	// gaveUp says that a call has used up its retries. Later calls get none, or an
	// outage would cost the full wait once for each object.
	gaveUp atomic.Bool

	mu sync.Mutex
	// failing holds the calls that have failed and not yet returned, in the order of their first failures.
	failing []*retriedCall
}

// retriedCall is one call, through all its attempts.
type retriedCall struct {
	started time.Time
	// pausesAtFirstFailure and pausesAtAttempt are readings of retrier.pauses.
	pausesAtFirstFailure, pausesAtAttempt int64
}

func newRetrier(opts Options) *retrier {
	return &retrier{opts: opts, turn: make(chan struct{}, 1)}
}

// do makes attempts until one gives an answer, or the backoff that applies to its error is used up.
func (r *retrier) do(ctx context.Context, attempt func() error, backoffAfter func(error) Backoff) error {
	call := &retriedCall{started: r.opts.Clock.Now()}
	defer r.forget(call)
	for {
		call.pausesAtAttempt = r.pauses.Load()
		failure := r.watchForSilence(call, attempt)
		if !r.opts.Waits || !apierr.IsPassing(failure) || ctx.Err() != nil {
			return failure
		}
		if err := r.awaitNextAttempt(ctx, call, failure, backoffAfter(failure)); err != nil {
			return err
		}
	}
}

// awaitNextAttempt returns nil when the call is to be made again, and otherwise the error that ends it.
func (r *retrier) awaitNextAttempt(ctx context.Context, call *retriedCall, failure error, backoff Backoff) error {
	failedAt, asked := r.opts.Clock.Now(), apierr.RetryAfter(failure)
	r.noteFailure(call)
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}

	// The call that has been failing for longest sets the pace and the deadline.
	started, pausesThen := r.failingSince()
	deadline := r.deadline(started, backoff)
	retry := int(call.pausesAtAttempt-pausesThen) + 1
	if r.gaveUp.Load() || retry > backoff.Limit || !failedAt.Before(deadline) {
		r.gaveUp.Store(true)
		return failure
	}
	if r.pauses.Load() != call.pausesAtAttempt {
		// Another call has paused for this one. Only what the server asked for may be left to wait.
		return r.sleepUntil(ctx, failedAt.Add(min(asked, backoff.MaxDelay)), deadline)
	}
	r.tell(failure.Error(), deadline)
	if err := r.sleepUntil(ctx, failedAt.Add(backoff.Delay(retry, asked)), deadline); err != nil {
		return err
	}
	r.pauses.Add(1)
	return nil
}

// deadline returns the time after which no attempt begins. Without one, calls that hang would
// stretch the retries to many times their span. It leaves a short backoff a minute for slow calls.
func (r *retrier) deadline(started time.Time, backoff Backoff) time.Time {
	span := max(backoff.span(), time.Minute)
	if r.opts.Timeout > 0 {
		span = min(span, r.opts.Timeout)
	}
	return started.Add(span)
}

func (r *retrier) sleepUntil(ctx context.Context, moment, deadline time.Time) error {
	if deadline.Before(moment) {
		moment = deadline
	}
	// A virtual clock ends a wait early when its cluster changes.
	for now := r.opts.Clock.Now(); now.Before(moment); now = r.opts.Clock.Now() {
		select {
		case <-r.opts.Clock.After(moment.Sub(now)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// watchForSilence uses a real timer, since waiting on a virtual clock would move it.
func (r *retrier) watchForSilence(call *retriedCall, attempt func() error) error {
	if r.opts.OnUnreachable != nil {
		defer time.AfterFunc(longSilence, func() {
			r.tell(fmt.Sprintf("no reply for %s", longSilence), r.deadline(call.started, r.opts.Backoff))
		}).Stop()
	}
	return attempt()
}

func (r *retrier) tell(cause string, deadline time.Time) {
	if r.opts.OnUnreachable != nil {
		r.opts.OnUnreachable("cannot reach the API server: "+cause, deadline)
	}
}

func (r *retrier) noteFailure(call *retriedCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.failing, call) {
		call.pausesAtFirstFailure = r.pauses.Load()
		r.failing = append(r.failing, call)
	}
}

// failingSince returns the earliest start of a failing call, and the count of pauses when the first of them failed.
func (r *retrier) failingSince() (started time.Time, pauses int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	oldest := slices.MinFunc(r.failing, func(a, b *retriedCall) int { return a.started.Compare(b.started) })
	return oldest.started, r.failing[0].pausesAtFirstFailure
}

func (r *retrier) forget(call *retriedCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failing = slices.DeleteFunc(r.failing, func(other *retriedCall) bool { return other == call })
}
