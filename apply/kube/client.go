package kube

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

const (
	// defaultTimeout is just over the API server's own minute, so that a slow
	// server gets to say what was slow.
	defaultTimeout = 65 * time.Second
	// discoveryTimeout is shorter: discovery waits for no webhook or storage,
	// and it is the first request to meet a server that never answers.
	discoveryTimeout = 20 * time.Second
)

// Client reads and writes the objects of one cluster. It caches no object. Make
// one with [New]; it is safe for concurrent use.
type Client struct {
	conn      connection
	discovery *discovery
	// origin names the call of [New] that the client comes from.
	origin string
}

var _ interface {
	hooks.Getter
	hooks.Applier
	hooks.Deleter
	hooks.Lister
	hooks.Watcher
	hooks.LogReader
	diff.DryRunner
	diff.SchemaSource
} = (*Client)(nil)

// New returns a client for the cluster that config describes. It makes no
// request and does not modify config. Three defaults differ from client-go's:
//
//   - There is no rate limit unless QPS or RateLimiter sets one. The server's
//     priority and fairness protects it.
//   - Timeout bounds each request, and is 65 seconds if zero (20 for
//     discovery). It bounds only the start of a watch.
//   - The server's warnings are dropped unless config has a warning handler.
func New(config *rest.Config) (*Client, error) {
	if config == nil || config.Host == "" {
		return nil, errors.New("make a cluster client: the rest.Config names no server")
	}
	shallow := *config
	shallow.ExecProvider = config.ExecProvider.DeepCopy() // rest.CopyConfig writes through this pointer
	own := dynamic.ConfigFor(&shallow)
	own.ContentType, own.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	own.GroupVersion = nil
	own.Timeout = 0 // client-go would end watches with it
	if own.QPS == 0 {
		own.QPS = -1
	}
	if own.WarningHandler == nil && own.WarningHandlerWithContext == nil {
		own.WarningHandler = rest.NoWarnings{}
	}
	own.Wrap(func(next http.RoundTripper) http.RoundTripper { return signatureReader{next} })
	client, err := rest.UnversionedRESTClientFor(own)
	if err != nil {
		return nil, fmt.Errorf("make a cluster client: %w", err)
	}
	timeout, base := max(config.Timeout, 0), client.Get().URL()
	address := base.Scheme + "://" + base.Host
	return &Client{
		conn:      connection{rest: client, address: address, timeout: cmp.Or(timeout, defaultTimeout)},
		discovery: newDiscovery(connection{rest: client, address: address, timeout: cmp.Or(timeout, discoveryTimeout)}),
		origin:    rand.Text(),
	}, nil
}

// check refuses a client that is nil or zero, as after an error of [New].
func (c *Client) check() error {
	if c == nil || c.discovery == nil {
		return badInput("the cluster client must come from kube.New")
	}
	return nil
}

// AsServiceAccount returns a client that acts with the rights of a
// ServiceAccount. The config's credentials need the verb "impersonate" on it,
// and it takes the place of any user that c impersonates.
//
// The two clients share their connections, their rate limit and discovery,
// which stays under the identity of the config. So it is cheap to call this in
// every reconcile.
func (c *Client) AsServiceAccount(namespace, name string) (*Client, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	problems := append(validation.IsDNS1123Label(namespace), validation.IsDNS1123Subdomain(name)...)
	if len(problems) > 0 {
		return nil, fmt.Errorf("act as ServiceAccount %q in namespace %q: %s", name, namespace, strings.Join(problems, "; "))
	}
	derived := *c
	derived.conn.user = "system:serviceaccount:" + namespace + ":" + name
	return &derived, nil
}

// Identity is the same for the clients that come from one call of [New] and act as
// the same user. An engine with a cache tells tenants apart by it.
func (c *Client) Identity(context.Context) string {
	if c == nil {
		return ""
	}
	return c.origin + "/" + c.conn.user
}
