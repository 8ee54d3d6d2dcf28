package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/clock"
)

// DefaultConcurrency bounds the calls in flight, unless the host does.
const DefaultConcurrency = 16

// A call that has had no reply for this long is reported.
const longSilence = 5 * time.Second

// Options configure a [Gateway]. Clock is required.
type Options struct {
	Clock        clock.Clock
	FieldManager string
	Backoff      Backoff
	// Waits lets the gateway sleep and repeat a call whose answer is not known,
	// for at most Timeout unless that is zero. Otherwise that is left to the caller.
	Waits   bool
	Timeout time.Duration
	// OnUnreachable, unless nil, is told of each retry and each long silence, from any goroutine.
	OnUnreachable func(message string, until time.Time)
	// Outage is what an earlier gateway knew.
	Outage Outage
}

// Gateway makes the calls of one step, or of one call of an engine. It is safe for concurrent use.
type Gateway struct {
	client  Client
	opts    Options
	contact *contact
	// gaveUp says that a call has used up its retries. Later calls get none, or an
	// outage would cost the full wait once for each object.
	gaveUp atomic.Bool
	lists  sync.Map // ListOptions → func() ([]*unstructured.Unstructured, error)
}

// New returns a gateway. It makes no call.
func New(client Client, opts Options) *Gateway {
	opts.Backoff = opts.Backoff.OrDefault()
	return &Gateway{client: client, opts: opts, contact: &contact{outage: opts.Outage}}
}

// WithoutWaiting returns a gateway that shares g's knowledge of outages, and never repeats a call.
func (g *Gateway) WithoutWaiting() *Gateway {
	opts := g.opts
	opts.Waits = false
	return &Gateway{client: g.client, opts: opts, contact: g.contact}
}

// Outage returns what a later gateway should know.
func (g *Gateway) Outage() Outage {
	outage, _ := g.contact.state()
	return outage
}

// Sort returns as much as can be believed of the error from a host's own call to the cluster.
func (g *Gateway) Sort(err error) error {
	if err == nil {
		return nil
	}
	return g.contact.believe(apierr.Sort(err), g.opts.Clock.Now)
}

// Try makes a call that may reach the cluster by some other way, such as a
// host's store, and sorts its error. It repeats the call if the gateway Waits.
func (g *Gateway) Try(ctx context.Context, call func() error) error {
	started := g.opts.Clock.Now()
	for retry := 1; ; retry++ {
		err := g.contact.believe(apierr.Sort(g.watchForSilence(call, started)), g.opts.Clock.Now)
		if !g.opts.Waits || !apierr.IsPassing(err) || ctx.Err() != nil {
			return err
		}
		backoff := g.backoffAfter(err)
		// Calls that hang would otherwise stretch the retries to many times their span.
		overdue := !g.opts.Clock.Now().Before(g.deadline(started, max(backoff.span(), time.Minute)))
		if retry > backoff.Limit || overdue || g.gaveUp.Load() {
			g.gaveUp.Store(true)
			return err
		}
		if g.opts.OnUnreachable != nil {
			g.opts.OnUnreachable("cannot reach the API server: "+err.Error(), g.deadline(started, backoff.span()))
		}
		if err := g.sleep(ctx, backoff.Delay(retry, apierr.RetryAfter(err))); err != nil {
			return err
		}
	}
}

// backoffAfter gives up early on a cluster that has never answered, since the
// address or the credential is then more likely wrong than the server restarting.
func (g *Gateway) backoffAfter(err error) Backoff {
	backoff := g.opts.Backoff
	_, hasCode := apierr.Status(err)
	switch _, accepted := g.contact.state(); {
	case accepted, hasCode && !apierrors.IsUnauthorized(err):
		// A 502 or 503 is how a load balancer says that the server is restarting.
	case apierr.IsDisconnected(err):
		backoff.Limit = 0
	default:
		backoff.Limit = min(backoff.Limit, 3)
	}
	return backoff
}

func (g *Gateway) deadline(started time.Time, span time.Duration) time.Time {
	if g.opts.Timeout > 0 {
		span = min(span, g.opts.Timeout)
	}
	return started.Add(span)
}

// watchForSilence uses a real timer, since waiting on a virtual clock would move it.
func (g *Gateway) watchForSilence(call func() error, started time.Time) error {
	if g.opts.OnUnreachable != nil {
		defer time.AfterFunc(longSilence, func() {
			message := fmt.Sprintf("cannot reach the API server: no reply for %s", longSilence)
			g.opts.OnUnreachable(message, g.deadline(started, max(g.opts.Backoff.span(), time.Minute)))
		}).Stop()
	}
	return call()
}

func (g *Gateway) sleep(ctx context.Context, delay time.Duration) error {
	for until := g.opts.Clock.Now().Add(delay); delay > 0; delay = until.Sub(g.opts.Clock.Now()) {
		select {
		case <-g.opts.Clock.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// ask makes one call of the client. An error with no status in it is not the
// server's answer: a client that meets a web page with status 200 gives such a one.
func ask[Answer any](ctx context.Context, g *Gateway, call func() (Answer, error)) (answer Answer, err error) {
	err = g.Try(ctx, func() (err error) {
		answer, err = call()
		_, fromServer := apierr.Status(err)
		lasting := meta.IsNoMatchError(err) || errors.Is(err, errors.ErrUnsupported) || apierr.IsUntrusted(err)
		if err == nil || fromServer || lasting || ctx.Err() != nil {
			return err
		}
		return apierr.Unanswered{Cause: err}
	})
	return answer, err
}

// askForObject also catches a client that returns neither an object nor an error.
func askForObject(ctx context.Context, g *Gateway, call func() (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	obj, err := ask(ctx, g, func() (*unstructured.Unstructured, error) {
		obj, err := call()
		if err == nil && (obj == nil || obj.GetUID() == "") {
			return nil, errors.New("the client returned no error, but no object with a UID either")
		}
		return obj, err
	})
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// IsNotAllowed reports the two answers after which a safety check may be
// skipped with a warning: the API server's own Forbidden, and a client that cannot list.
func IsNotAllowed(err error) bool {
	return apierrors.IsForbidden(err) && !apierr.IsPassing(err) || errors.Is(err, errors.ErrUnsupported)
}
