package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/clock"
)

// DefaultConcurrency bounds the calls in flight, unless the host does.
const DefaultConcurrency = 16

// Options configure a [Gateway]. Clock is required.
type Options struct {
	Clock        clock.Clock
	FieldManager string
	Backoff      Backoff
	// Waits lets the gateway sleep and repeat a call whose answer is not known,
	// for at most Timeout unless that is zero. Otherwise that is left to the caller.
	Waits   bool
	Timeout time.Duration
	// OnUnreachable, unless nil, is told of each pause before a retry, and of each long silence.
	// Silences are told from other goroutines.
	OnUnreachable func(message string, until time.Time)
	// Outage is what an earlier gateway knew.
	Outage Outage
}

// Gateway makes the calls of one step, or of one call of an engine. It is safe for concurrent use.
type Gateway struct {
	client  Client
	opts    Options
	contact *contact
	retrier *retrier
	lists   sync.Map // ListOptions → func() ([]*unstructured.Unstructured, error)
}

// New returns a gateway. It makes no call.
func New(client Client, opts Options) *Gateway {
	opts.Backoff = opts.Backoff.OrDefault()
	return &Gateway{client: client, opts: opts, contact: &contact{outage: opts.Outage}, retrier: newRetrier(opts)}
}

// WithoutWaiting returns a gateway that shares g's knowledge of outages, and never repeats a call.
func (g *Gateway) WithoutWaiting() *Gateway {
	opts := g.opts
	opts.Waits = false
	return &Gateway{client: g.client, opts: opts, contact: g.contact, retrier: newRetrier(opts)}
}

// Follow has g go on from what an earlier gateway has learned of the server. Call it before g is used.
func (g *Gateway) Follow(earlier *Gateway) {
	g.contact.outage, g.contact.accepted = earlier.contact.state()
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
	attempt := func() error { return g.contact.believe(apierr.Sort(call()), g.opts.Clock.Now) }
	return g.retrier.do(ctx, attempt, g.backoffAfter)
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
