package main

import (
	"crypto/rand"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

// delayingProxy stands on loopback between one user and the server, and holds back
// each request for a fixed time. It speaks HTTP/2 over TLS as the server does, and
// holds any number of requests at once, so a client loses nothing but that time.
type delayingProxy struct {
	*httptest.Server
	// token keeps the machine's other users from acting with the rights of the proxy.
	token string
}

func startDelayingProxy(upstream *rest.Config, delay time.Duration) (*delayingProxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	// A client that hangs up on a watch is no fault, and any other error reaches the client.
	silent := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{Transport: transport, ErrorLog: silent, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}}
	p := &delayingProxy{token: rand.Text()}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+p.token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		time.Sleep(delay)
		forward.ServeHTTP(w, r)
	}))
	p.EnableHTTP2, p.Config.ErrorLog = true, silent
	p.StartTLS()
	return p, nil
}

func (p *delayingProxy) clientConfig() *rest.Config {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})
	return &rest.Config{Host: p.URL, BearerToken: p.token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

func (p *delayingProxy) stop() {
	p.CloseClientConnections()
	p.Close()
}
