package main

import (
	"net/http"
	"sync"
	"time"

	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

// chainCounter is a transport that finds the longest chain of requests in which
// each was sent after the one before it was answered. It holds each request back,
// so that those which a client sends together overlap.
//
// Discovery is no link of a chain, since a long-lived client has done it. Nor is
// a watch, which is opened beside the other requests.
type chainCounter struct {
	next  http.RoundTripper
	delay time.Duration

	mu sync.Mutex
	// longest is the length of the longest chain whose last request has been answered.
	longest  int
	requests traffic
}

func (c *chainCounter) RoundTrip(sent *http.Request) (*http.Response, error) {
	request := controlplane.Request{Method: sent.Method, URL: *sent.URL}
	c.mu.Lock()
	c.requests = append(c.requests, request)
	length := c.longest + 1
	c.mu.Unlock()
	if request.IsDiscovery() || request.IsWatch() {
		return c.next.RoundTrip(sent)
	}
	time.Sleep(c.delay)
	response, err := c.next.RoundTrip(sent)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.longest = max(c.longest, length)
	return response, err
}

// take returns the longest chain and the requests since the last call.
func (c *chainCounter) take() (longest int, requests traffic) {
	c.mu.Lock()
	defer c.mu.Unlock()
	longest, requests = c.longest, c.requests
	c.longest, c.requests = 0, nil
	return longest, requests
}
