package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func newFlux(u *user) (*ssa.ResourceManager, error) {
	c, err := client.New(u.config, client.Options{})
	if err != nil {
		return nil, err
	}
	poller := polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{})
	manager := ssa.NewResourceManager(c, poller, ssa.Owner{Field: fieldManager, Group: "example.com"})
	manager.SetConcurrency(concurrency)
	return manager, nil
}

// fluxDiff finds every object unchanged. It takes seconds where Keelson takes
// milliseconds, so one round is enough.
func fluxDiff(s *server, desired []*manifest) (contender, error) {
	u := s.library("flux")
	manager, err := newFlux(u)
	if err != nil {
		return contender{}, err
	}
	// Discovery is no part of the work.
	for _, obj := range desired {
		if _, err := manager.Client().IsObjectNamespaced(obj); err != nil {
			return contender{}, err
		}
	}
	// Flux has no rules by jq or by manager. This is the one of the four that decides an answer.
	opts := ssa.DiffOptions{DriftIgnoreRules: []jsondiff.IgnoreRule{
		{Paths: []string{"/spec/replicas"}, Selector: &jsondiff.Selector{Group: "apps", Kind: "Deployment"}},
	}}
	return contender{name: "Flux", user: u, rounds: 1, prepare: withInputs(desired, nil, func(ctx context.Context, desired, _ []*manifest) error {
		return each(desired, func(_ int, obj *manifest) error {
			entry, _, _, err := manager.Diff(ctx, obj, opts)
			if err == nil && entry.Action != ssa.UnchangedAction {
				err = fmt.Errorf("%s, want unchanged", entry)
			}
			return err
		})
	})}, nil
}

// fluxActions says how many objects get each action.
type fluxActions map[ssa.Action]int

// fluxSync applies objects as Flux's controller does.
func fluxSync(ctx context.Context, manager *ssa.ResourceManager, objects []*manifest, want fluxActions) error {
	opts := ssa.DefaultApplyOptions()
	// With the default of 2 s, most of an install would be one sleep for the CRDs.
	opts.WaitInterval = 100 * time.Millisecond
	changes, err := manager.ApplyAllStaged(ctx, objects, opts)
	if err != nil {
		return err
	}
	got := fluxActions{}
	for _, entry := range changes.Entries {
		got[entry.Action]++
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("the actions are %v, want %v", got, want)
	}
	return nil
}
