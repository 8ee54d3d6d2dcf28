package main

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
)

type emptyAnswers struct{}

func (emptyAnswers) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestAChainCountsOnlyRequestsThatFollowOneAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const list = "/api/v1/namespaces/shop/secrets"
		counter := &chainCounter{next: emptyAnswers{}, delay: overlap}
		send := func(paths ...string) {
			for _, path := range paths {
				response, err := counter.RoundTrip(httptest.NewRequest(http.MethodGet, path, nil))
				if err != nil {
					t.Error(err)
					return
				}
				_ = response.Body.Close() // it is empty
			}
		}
		send("/api/v1", list+"?watch=true", list)
		var senders sync.WaitGroup
		for range 5 {
			senders.Go(func() { send(list, list) })
		}
		senders.Wait()
		if longest, requests := counter.take(); longest != 3 || len(requests) != 13 {
			t.Errorf("got a chain of %d among %d requests, want 3 among 13", longest, len(requests))
		}
	})
}
