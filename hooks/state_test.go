package hooks_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/hooks"
)

// The files in testdata/state are what hosts have saved. Never rewrite one: add
// another when the format changes. -update writes only those that are missing.
func TestSavedStatesAreStillUnderstood(t *testing.T) {
	plan := planWith(t, hooks.Upgrade, revision("v2"), append(withRBAC("pre-upgrade", 0, expiresAtOnce(), hookTimeout("20m")),
		object("Deployment web", weight(1)), object("Job smoke-", argo("PostSync"), generated()))...)
	for name, reached := range map[string]func(*scene) func() bool{
		"v1-hook-running":    func(s *scene) func() bool { return s.saw(hooks.EventHookStarted) },
		"v1-awaiting-health": func(s *scene) func() bool { return s.waitsFor(hooks.ReasonNotHealthy) },
		"v1-failed":          func(s *scene) func() bool { return s.saw(hooks.EventRunEnded) },
	} {
		t.Run(name, func(t *testing.T) {
			// The cluster is brought to where it was, under the series that its marks had then.
			s := newScene(t)
			s.Script("Job", "smoke-*", exitsWith3, works)
			s.step(plan)
			s.state.Cursor.Series = "fixture"
			s.until(plan, reached(s))

			path := filepath.Join("testdata", "state", name+".json")
			if _, err := os.Stat(path); err != nil && *update {
				must(t, os.WriteFile(path, indented(t, s.state), 0o644))
			}
			saved, err := os.ReadFile(path)
			must(t, err)
			var loaded hooks.State
			must(t, json.Unmarshal(saved, &loaded))
			wantEqual(t, "the state written back", string(indented(t, loaded)), string(saved))

			s.state = loaded
			s.fails(plan, hooks.ReasonHookFailed, "shop/smoke-")
			s.state = s.state.Retry()
			s.succeeds(plan)
			pods := fmt.Sprint(s.pods)
			wantEqual(t, "runs of migrate and smoke", []int{strings.Count(pods, "migrate"), strings.Count(pods, "smoke")}, []int{1, 2})
			wantEqual(t, "run", s.state.Run, 2)
		})
	}
}

func indented(t *testing.T, state hooks.State) []byte {
	t.Helper()
	encoded, err := json.MarshalIndent(state, "", "  ")
	must(t, err)
	return append(encoded, '\n')
}

func TestADamagedOrNewerStateIsRefusedBeforeAnyCall(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Install, append(withRBAC("pre-install", 0), object("Deployment web"))...)
	s.until(plan, s.waitsFor(hooks.ReasonNotHealthy))
	s.forget()
	for name, damage := range map[string]func(*hooks.State){
		"newer":           func(state *hooks.State) { state.Version = 2 },
		"no version":      func(state *hooks.State) { state.Version = 0 },
		"no run":          func(state *hooks.State) { state.Run = 0 },
		"pruned cursor":   func(state *hooks.State) { state.Cursor = hooks.State{}.Cursor },
		"a hook missing":  func(state *hooks.State) { state.Hooks = state.Hooks[1:] },
		"stage past end":  func(state *hooks.State) { state.Cursor.Stage = 99 },
		"negative task":   func(state *hooks.State) { state.Cursor.Todo = []int{-1} },
		"stray object":    func(state *hooks.State) { state.Cursor.Unready[0].Task = 99 },
		"unknown closing": func(state *hooks.State) { state.Cursor.Closing = "later" },
		"pruned hook cursors": func(state *hooks.State) {
			for i := range state.Hooks {
				state.Hooks[i].Cursor = hooks.HookState{}.Cursor
			}
		},
	} {
		damaged := *s.state.DeepCopy()
		damage(&damaged)
		returned, next, err := s.machine.Step(t.Context(), plan, damaged)
		if err == nil || next != 0 || errors.Is(err, hooks.ErrStateVersion) != (name == "newer") {
			t.Errorf("%s: got %v, and next in %s", name, err, next)
			continue
		}
		wantEqual(t, name, returned, damaged)
	}
	wantEqual(t, "calls", len(s.Calls()), 0)
}

func TestAnUnusableMachineOrPlanIsAnError(t *testing.T) {
	s, plan := newScene(t), planOf(t, hooks.Install)
	badOwner := s.machine
	badOwner.Owner.Name = "not a label"
	for _, test := range []struct {
		machine hooks.Machine
		plan    *hooks.Plan
		says    string
	}{{hooks.Machine{}, plan, "needs an Applier"}, {badOwner, plan, "owner name"}, {s.machine, nil, "NewPlan"}, {s.machine, &hooks.Plan{}, "NewPlan"}} {
		if _, err := test.machine.Run(t.Context(), test.plan, hooks.State{}, nil); !strings.Contains(fmt.Sprint(err), test.says) {
			t.Errorf("got %v, want %q", err, test.says)
		}
	}
}

func TestTheStateDoesNotGrowWithHealthyObjects(t *testing.T) {
	var manifests objects
	for i := range 300 {
		manifests = append(manifests, object(fmt.Sprint("ConfigMap c", i)))
	}
	s := newScene(t)
	s.until(planOf(t, hooks.Install, append(manifests, object("Deployment web"))...), func() bool {
		if saved := indented(t, s.state); len(saved) > 1500 {
			t.Fatalf("the state has %d bytes", len(saved))
		}
		return s.state.Done()
	})
}
