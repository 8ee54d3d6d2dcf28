package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/hooks"
)

const (
	// overlap is long beside the work between two requests that are sent together.
	overlap = 20 * time.Millisecond
	// A stall of the machine can only lengthen a chain, so the shortest of a few rounds counts.
	mostChainRounds = 2
)

// benchRoundTrips takes a release through its life with one client, and waits for health.
func benchRoundTrips(ctx context.Context, l *lab) error {
	const namespace, components, ordinary, hookCount = "shop", 5, 50, 4
	const before, after = "pre-install,pre-upgrade", "post-install,post-upgrade"
	text := joinDocuments([]string{
		operatorChart(namespace, 0, components),
		supportingHook("ServiceAccount", "migrate", before, -1), supportingHook("ConfigMap", "migrate", before, -1),
		jobHook("migrate", before, 0), jobHook("announce", after, 0),
	})
	first, firstErr := parseManifests(splitDocuments(text)...)
	// Every object has the version in a label, so the upgrade writes them all.
	next, nextErr := parseManifests(splitDocuments(strings.ReplaceAll(text, "1.4.2", "1.4.3"))...)
	if err := errors.Join(firstErr, nextErr); err != nil {
		return err
	}
	operations := []struct {
		name    string
		call    func(*apply.Engine, context.Context, apply.Release) (apply.Report, error)
		objects []*manifest
		want    apply.Result
		target  float64
	}{
		{"install", (*apply.Engine).Sync, first, apply.Created, 35},
		{"nothing changed", (*apply.Engine).Sync, first, apply.Unchanged, 4},
		{"upgrade of every object", (*apply.Engine).Sync, next, apply.Updated, 40},
		{"delete", (*apply.Engine).Delete, nil, apply.Pruned, 20},
	}
	chains, sent := make([][]int, len(operations)), make([]traffic, len(operations))
	for range min(l.rounds, mostChainRounds) {
		engine, counter, err := newCountedEngine(namespace, overlap)
		if err != nil {
			return err
		}
		for i, op := range operations {
			report, err := op.call(engine, ctx, apply.Release{Name: namespace, Namespace: namespace, Objects: op.objects})
			if err == nil {
				err = checkReport(report, results{op.want: ordinary})
			}
			if err == nil && op.objects != nil {
				err = checkHooks(report, hookCount)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", op.name, err)
			}
			longest, requests := counter.take()
			chains[i], sent[i] = append(chains[i], longest), requests
		}
	}
	for i, op := range operations {
		l.report.note("\n%s, requests: %s", op.name, sent[i])
		l.report.list(op.name, sent[i])
		l.report.atMost("round trips one after another", float64(slices.Min(chains[i])), op.target)
	}
	return nil
}

func checkHooks(report apply.Report, want int) error {
	failed := slices.ContainsFunc(report.Hooks, func(h apply.HookReport) bool { return h.Status != hooks.HookSucceeded || h.Reused })
	if failed || len(report.Hooks) != want {
		return fmt.Errorf("the hooks are %v, want %d that ran and succeeded", report.Hooks, want)
	}
	return nil
}
