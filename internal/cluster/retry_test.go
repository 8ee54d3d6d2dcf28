package cluster_test

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

var epoch = time.Unix(1e9, 0)

// instantClock lets every wait pass at once.
type instantClock struct {
	mu  sync.Mutex
	now time.Time
}

func (c *instantClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *instantClock) After(delay time.Duration) <-chan time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(delay)
	fired := make(chan time.Time, 1)
	fired <- c.now
	return fired
}

// stoppedClock lets no wait pass.
type stoppedClock struct{}

func (stoppedClock) Now() time.Time { return epoch }

func (stoppedClock) After(time.Duration) <-chan time.Time { return nil }

// trySideBySide makes calls whose first attempts are all in flight at once, and returns their errors.
func trySideBySide(ctx context.Context, g *cluster.Gateway, calls int, answer func(call, attempt int) error) []error {
	var inFlight sync.WaitGroup
	inFlight.Add(calls)
	errs := make([]error, calls)
	parallel.Each(calls, calls, func(call int) {
		attempts := 0
		errs[call] = g.Try(ctx, func() error {
			attempts++
			err := answer(call, attempts)
			if attempts == 1 {
				inFlight.Done()
				inFlight.Wait()
			}
			return err
		})
	})
	return errs
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		replies   []error
		timeout   time.Duration
		wantCalls int
	}{
		"a refusal is final":                     {[]error{forbidden}, 0, 1},
		"a blip is outlasted":                    {[]error{page(403, "<html>"), apierrors.NewUnauthorized(""), nil}, 0, 3},
		"a restarting server is given its time":  {[]error{page(502, "<html>")}, 0, 26},
		"but no more than the timeout":           {[]error{page(502, "<html>")}, time.Second, 4},
		"a credential that has never worked":     {[]error{apierrors.NewUnauthorized("")}, 0, 4},
		"an address that has never answered":     {[]error{syscall.ECONNREFUSED}, 0, 1},
		"a server that is back is not yet right": {[]error{page(502, "<html>"), forbidden, nil}, 0, 3},
	} {
		var notices []time.Time
		g, calls := replying(cluster.Options{
			Waits: true, Timeout: c.timeout, OnUnreachable: func(_ string, until time.Time) { notices = append(notices, until) },
		}, c.replies...)
		_, err := g.Get(t.Context(), deployment)
		if *calls != c.wantCalls || len(notices) != c.wantCalls-1 {
			t.Errorf("%s: %d calls and %d notices, want %d calls", name, *calls, len(notices), c.wantCalls)
		}
		if _, _ = g.Get(t.Context(), deployment); err != nil && *calls != c.wantCalls+1 {
			t.Errorf("%s: the next read waits all over again", name)
		}
	}
}

func TestCallsWaitOutAnOutageTogether(t *testing.T) {
	// The default backoff pauses for 0.2 s, 0.4 s and so on up to 15 s, 25 times in all.
	const span = 295400 * time.Millisecond
	for name, c := range map[string]struct {
		outage, timeout        time.Duration
		wantTook, wantDeadline time.Duration
		wantPauses             int
	}{
		"an outage that ends":   {outage: 2 * time.Second, wantTook: 3 * time.Second, wantDeadline: span, wantPauses: 4},
		"an outage that lasts":  {outage: time.Hour, wantTook: span, wantDeadline: span, wantPauses: 25},
		"a timeout that passes": {outage: time.Hour, timeout: time.Second, wantTook: time.Second, wantDeadline: time.Second, wantPauses: 3},
	} {
		t.Run(name, func(t *testing.T) {
			clock, pauses := &instantClock{now: epoch}, 0
			g := cluster.New(cluster.Client{}, cluster.Options{Clock: clock, Waits: true, Timeout: c.timeout, OnUnreachable: func(_ string, until time.Time) {
				if pauses++; until.Sub(epoch) != c.wantDeadline {
					t.Errorf("the deadline is told as %s, want %s", until.Sub(epoch), c.wantDeadline)
				}
			}})
			errs := trySideBySide(t.Context(), g, 16, func(int, int) error {
				if clock.Now().Sub(epoch) < c.outage {
					return page(502, "<html>")
				}
				return nil
			})
			if took := clock.Now().Sub(epoch); took != c.wantTook || pauses != c.wantPauses {
				t.Errorf("the calls took %s with %d pauses, want %s with %d", took, pauses, c.wantTook, c.wantPauses)
			}
			for _, err := range errs {
				if (err == nil) != (c.outage < c.wantTook) {
					t.Errorf("a call gave %v", err)
				}
			}
		})
	}
}

func TestAnotherCallsPauseDoesNotShortenWhatTheServerAskedFor(t *testing.T) {
	clock := &instantClock{now: epoch}
	g := cluster.New(cluster.Client{}, cluster.Options{Clock: clock, Waits: true})
	errs := trySideBySide(t.Context(), g, 8, func(call, attempt int) error {
		if attempt == 1 {
			return apierrors.NewTooManyRequests("slow down", call)
		}
		if waited := clock.Now().Sub(epoch); waited < time.Duration(call)*time.Second {
			t.Errorf("a call that was asked to wait for %d s came back after %s", call, waited)
		}
		return nil
	})
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}

func TestCancelledCallDoesNotWaitForAnothersPause(t *testing.T) {
	pausing := make(chan struct{})
	g := cluster.New(cluster.Client{}, cluster.Options{Clock: stoppedClock{}, Waits: true, OnUnreachable: func(string, time.Time) { close(pausing) }})
	down := func() error { return page(502, "<html>") }
	long, endLong := context.WithCancel(t.Context())
	parallel.All(2, func() {
		if err := g.Try(long, down); !errors.Is(err, context.Canceled) {
			t.Errorf("the pausing call gave %v", err)
		}
	}, func() {
		defer endLong()
		<-pausing
		short, endShort := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer endShort()
		if err := g.Try(short, down); err == nil || short.Err() == nil {
			t.Errorf("the queueing call gave %v, with its context at %v", err, short.Err())
		}
	})
}
