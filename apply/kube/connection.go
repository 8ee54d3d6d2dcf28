package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/keelson-sdk/keelson/internal/apierr"
)

// readRetries is how often a request that changes nothing is repeated when the
// server asks for that or the connection breaks.
const readRetries = 3

// connection sends requests under one identity and one time limit.
type connection struct {
	rest    rest.Interface
	address string // for messages, so it has no password
	timeout time.Duration
	user    string // impersonated, unless empty
}

func (c connection) request(method string, path ...string) *rest.Request {
	request := c.rest.Verb(method).AbsPath(path...).MaxRetries(0)
	if method == http.MethodGet {
		request.MaxRetries(readRetries)
	}
	if c.user != "" {
		request.SetHeader(transport.ImpersonateUserHeader, c.user)
	}
	return request
}

// send returns the body of a successful answer.
func (c connection) send(ctx context.Context, request *rest.Request) ([]byte, error) {
	bounded, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	result := request.Do(bounded)
	if err := result.Error(); err != nil {
		if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) && bounded.Err() != nil {
			return nil, c.silence(request)
		}
		return nil, apierr.WithOrigin(err, c.address)
	}
	return result.Raw()
}

// stream returns the body of an answer that lasts until ctx ends. Only the wait
// for its start is bounded, by calling cancel, which must end ctx.
func (c connection) stream(ctx context.Context, cancel context.CancelFunc, request *rest.Request) (io.ReadCloser, error) {
	timer := time.AfterFunc(c.timeout, cancel)
	body, err := request.Stream(ctx)
	if timer.Stop() {
		return body, apierr.WithOrigin(err, c.address)
	}
	if err == nil {
		_ = body.Close() // it came too late, and is cancelled
	}
	return nil, c.silence(request)
}

func (c connection) silence(request *rest.Request) error {
	address := request.URL()
	address.RawQuery = ""
	return silenceError{url: address.Redacted(), after: c.timeout}
}

// silenceError is a net.Error. It does not wrap context.DeadlineExceeded, which
// callers take to mean that their own deadline has passed.
type silenceError struct {
	url   string
	after time.Duration
}

func (e silenceError) Error() string {
	return fmt.Sprintf("no answer from %s within %s", e.url, e.after)
}

func (silenceError) Timeout() bool   { return true }
func (silenceError) Temporary() bool { return true }
