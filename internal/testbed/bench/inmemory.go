package main

import (
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/kube"
)

// instantCluster is a cluster in memory whose Jobs have finished, and whose workloads
// are ready, by the request after the one that started them. So no request is spent on polling.
type instantCluster struct {
	*applytest.Cluster
	api http.RoundTripper
}

// instant is how long everything takes there, in virtual time.
const instant = time.Millisecond

func (c instantCluster) RoundTrip(sent *http.Request) (*http.Response, error) {
	response, err := c.api.RoundTrip(sent)
	if sent.Method != http.MethodGet {
		c.Advance(instant)
	}
	return response, err
}

// newCountedEngine returns an engine that reaches a new instantCluster as it would a
// real one, through package kube and HTTP requests, each of which takes delay.
func newCountedEngine(namespace string, delay time.Duration) (*apply.Engine, *chainCounter, error) {
	cluster := applytest.New(namespace)
	for _, kind := range []string{"Job", "Deployment", "Ingress"} {
		cluster.Script(kind, "*", applytest.Behavior{Takes: instant})
	}
	counter := &chainCounter{next: instantCluster{cluster, cluster.Transport(applytest.TransportOptions{})}, delay: delay}
	client, err := kube.New(&rest.Config{Host: "applytest.invalid", QPS: -1, Transport: counter})
	if err != nil {
		return nil, nil, err
	}
	return apply.New(client, apply.Options{Clock: cluster}), counter, nil
}
