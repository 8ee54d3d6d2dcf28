package main

import (
	"context"
	"fmt"

	"github.com/keelson-sdk/keelson/apply"
)

// benchManyHooks counts the requests of an install in which every Job follows every supporting hook.
func benchManyHooks(ctx context.Context, l *lab) error {
	const fewPairs, manyPairs = 25, 250
	sent := map[int]float64{}
	for _, pairs := range []int{fewPairs, manyPairs} {
		requests, err := installHooks(ctx, pairs)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%d supporting hooks and %[1]d Jobs", pairs)
		l.report.note("requests for %s: %s", name, requests)
		l.report.list(name, requests)
		sent[pairs] = requests.total()
	}
	l.report.atMost("requests for each hook", sent[manyPairs]/(2*manyPairs), 15)
	l.report.atMost("growth of requests", sent[manyPairs]/sent[fewPairs], linearGrowth)
	return nil
}

func installHooks(ctx context.Context, pairs int) (traffic, error) {
	const namespace = "hooks"
	var documents []string
	for i := range pairs {
		documents = append(documents,
			supportingHook("ConfigMap", fmt.Sprint("input-", i), "pre-install", 0), jobHook(fmt.Sprint("task-", i), "pre-install", 1))
	}
	objects, err := parseManifests(documents...)
	if err != nil {
		return nil, err
	}
	engine, counter, err := newCountedEngine(namespace, 0)
	if err != nil {
		return nil, err
	}
	report, err := engine.Sync(ctx, apply.Release{Name: namespace, Namespace: namespace, Objects: objects})
	if err != nil {
		return nil, err
	}
	_, requests := counter.take()
	return requests, checkHooks(report, len(objects))
}
