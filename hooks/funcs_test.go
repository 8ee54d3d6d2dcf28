package hooks_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// script is a function that gives its answers in turn, repeats the last one, and remembers its calls.
type script struct {
	answers []error
	calls   []hooks.FuncCall
}

func answering(answers ...error) *script { return &script{answers: answers} }

func (s *script) as(name string, events ...hooks.HookEvent) hooks.Func {
	return hooks.Func{Name: name, Events: events, Run: func(_ context.Context, call hooks.FuncCall) error {
		s.calls = append(s.calls, call)
		return s.answers[min(len(s.calls), len(s.answers))-1]
	}}
}

func (s *script) last() hooks.FuncCall { return s.calls[len(s.calls)-1] }

// keys counts the pieces of work that the function was called for.
func (s *script) keys() int {
	return len(slices.CompactFunc(slices.Clone(s.calls), func(a, b hooks.FuncCall) bool { return a.Key == b.Key }))
}

var (
	errBusy   = hooks.NotYet("copying", 0)
	errBroken = errors.New("the disk is full")
)

func upgradeWith(t *testing.T, revision string, funcs ...hooks.Func) *hooks.Plan {
	t.Helper()
	return planWith(t, hooks.Upgrade, hooks.PlanOptions{Revision: revision, Funcs: funcs}, object("ConfigMap settings"))
}

func (s *scene) started() (names []string) {
	for _, event := range s.events {
		if event.Type == hooks.EventHookStarted {
			names = append(names, event.Object.Name)
		}
	}
	return names
}

func TestFuncsTakeTheirPlaceAmongJobs(t *testing.T) {
	s := newScene(t)
	first, last := answering(errBusy, nil).as("z", hooks.PreUpgrade), answering(nil).as("f", hooks.PostUpgrade)
	first.Weight, first.Timeout = -1, hooks.NoTimeout
	funcs := []hooks.Func{last, answering(nil).as("c", hooks.PreUpgrade), first, answering(nil).as("other", hooks.PreInstall)}
	plan := planWith(t, hooks.Upgrade, hooks.PlanOptions{Funcs: funcs},
		object("Job a", argo("PreSync")), object("Job b", helm("pre-upgrade")), object("Job d", helm("pre-upgrade")),
		object("ConfigMap settings"))
	s.succeeds(plan)
	wantEqual(t, "order", s.started(), []string{"z", "b", "c", "d", "a", "f"})

	text, err := json.Marshal(plan)
	must(t, err)
	var read hooks.Plan
	must(t, json.Unmarshal(text, &read))
	for _, part := range []string{"Func z (no deadline)", "Skipped: Func other: it is not a hook of upgrade"} {
		if !strings.Contains(read.String(), part) {
			t.Errorf("the plan lacks %q:\n%s", part, &read)
		}
	}
}

func TestBadFuncsAreNamed(t *testing.T) {
	good := answering(nil).as("backup", hooks.PreUpgrade)
	hasty := good
	hasty.Timeout = -time.Second
	for want, funcs := range map[string][]hooks.Func{
		"Func Back up: a function's name is": {answering(nil).as("Back up", hooks.PreUpgrade)},
		"Func backup: it has no event":       {answering(nil).as("backup")},
		`unknown event "before-upgrade"`:     {answering(nil).as("backup", "before-upgrade")},
		"two functions have this name":       {good, good},
		"its timeout is -1s":                 {hasty},
	} {
		_, err := hooks.NewPlan(nil, hooks.Upgrade, hooks.PlanOptions{Funcs: funcs})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	s := newScene(t)
	_, _, err := s.machine.Step(t.Context(), upgradeWith(t, "1", hooks.Func{Name: "backup", Events: good.Events}), s.state)
	if why := new(hooks.Diagnosis); !errors.As(err, &why) || why.Reason != hooks.ReasonFuncMissing || why.Object != good.Ref() {
		t.Errorf("without a Run the error is %v", err)
	}
}

func TestAFuncKeepsItsKeyUntilItIsDueAnew(t *testing.T) {
	s, backup := newScene(t), answering(errBusy, errBroken, nil)
	f := backup.as("backup", hooks.PreUpgrade)
	s.fails(upgradeWith(t, "1", f), hooks.ReasonHookFailed, "Func backup", "the disk is full")
	s.wantWrites()
	s.state = s.state.Retry()
	s.succeeds(planWith(t, hooks.Upgrade, hooks.PlanOptions{Revision: "1", Funcs: []hooks.Func{f}, SkipHooks: hooks.SkipHooks{All: true}}))
	s.succeeds(upgradeWith(t, "1", f))
	wantEqual(t, "calls and keys through a retry and a skip", []int{len(backup.calls), backup.keys()}, []int{3, 1})
	s.state = s.state.Restart()
	s.succeeds(upgradeWith(t, "1", f))
	s.succeeds(upgradeWith(t, "2", f))
	wantEqual(t, "calls and keys after a restart and a revision", []int{len(backup.calls), backup.keys()}, []int{5, 3})
	wantEqual(t, "the call", backup.last(), hooks.FuncCall{
		Key: backup.last().Key, Name: "backup", Release: s.machine.Owner,
		Operation: hooks.Upgrade, Phase: hooks.PhasePre, Revision: "2", Run: 5,
	})
}

func TestAPendingFuncHoldsUpNeitherACancelNorASuccessor(t *testing.T) {
	s, backup := newScene(t), answering(errBusy)
	f := backup.as("backup", hooks.PreUpgrade)
	s.until(upgradeWith(t, "1", f), func() bool { return len(backup.calls) == 1 })
	s.state = s.state.Cancel()
	s.ends(upgradeWith(t, "1", f), hooks.Canceled)
	wantEqual(t, "calls", len(backup.calls), 1)

	s.state = s.state.Retry()
	s.until(upgradeWith(t, "1", f), func() bool { return len(backup.calls) == 2 })
	first := backup.last()
	wantEqual(t, "keys of the retry", []string{first.Key, first.AbandonedKey}, []string{backup.calls[0].Key, ""})

	backup.answers = []error{nil}
	s.succeeds(upgradeWith(t, "2", f))
	wantEqual(t, "calls and keys", []int{len(backup.calls), backup.keys()}, []int{3, 2})
	wantEqual(t, "the abandoned key", backup.last().AbandonedKey, first.Key)
	s.succeeds(upgradeWith(t, "3", f))
	wantEqual(t, "the abandoned key after a success", backup.last().AbandonedKey, "")
}

func TestAFuncThatFailsLeavesTheOtherFailureHooksToRun(t *testing.T) {
	s, page := newScene(t), answering(errBusy, errBusy, nil)
	funcs := []hooks.Func{
		answering(errBroken).as("backup", hooks.PreUpgrade), answering(errors.New("no network")).as("alert", hooks.OnFailure),
		page.as("page", hooks.OnFailure),
	}
	plan := planWith(t, hooks.Upgrade, hooks.PlanOptions{Funcs: funcs}, object("Job undo", argo("SyncFail"), wave(1)))
	s.fails(plan, hooks.ReasonHookFailed, "the disk is full")
	s.wantPods("undo")
	wantEqual(t, "calls", len(page.calls), 3)
	wantEqual(t, "the failure that it is told of", page.last().Failure.Object.Name, "backup")
	wantDiagnosis(t, s.state.Warnings, hooks.ReasonHookFailed, "no network")
}

func TestWhatAFuncSaysIsMaskedAndAPanicIsAFailure(t *testing.T) {
	const password = "hunter2-hunter2"
	for want, run := range map[string]hooks.RunFunc{
		"panicked: bad": func(context.Context, hooks.FuncCall) error { panic("bad " + password) },
		"failed: bad":   func(context.Context, hooks.FuncCall) error { return errors.New("bad " + password) },
		"timed out: bad": func(context.Context, hooks.FuncCall) error {
			return fmt.Errorf("x: %w", hooks.NotYet("bad "+password, 0))
		},
		"nil pointer": func(context.Context, hooks.FuncCall) error { return (*hooks.Diagnosis)(nil) },
	} {
		s := newScene(t)
		opts := hooks.PlanOptions{Funcs: []hooks.Func{{Name: "backup", Events: []hooks.HookEvent{hooks.PreUpgrade}, Run: run}}}
		s.ends(planWith(t, hooks.Upgrade, opts, object("Secret db", field("stringData.password", password))), hooks.Failed)
		told, err := json.Marshal([]any{s.state, s.events})
		if must(t, err); strings.Contains(string(told), password) || !strings.Contains(s.state.Err().Error(), want) {
			t.Errorf("want %q and no password, got %s", want, told)
		}
		if strings.HasPrefix(want, "panicked") && !strings.Contains(s.state.Failure.Logs, "funcs_test.go") {
			t.Errorf("the panic is not located: %q", s.state.Failure.Logs)
		}
	}
}

func TestAFuncHasItsDeadline(t *testing.T) {
	s := newScene(t)
	slow := hooks.Func{Name: "slow", Events: []hooks.HookEvent{hooks.PreUpgrade}, Timeout: 90 * time.Minute}
	slow.Run = func(context.Context, hooks.FuncCall) error {
		s.Advance(time.Second + time.Millisecond)
		return hooks.NotYet("copying", time.Hour)
	}
	s.fails(upgradeWith(t, "1", slow), hooks.ReasonHookRunning, "timed out: copying")
	s.wantEndedAfter(90 * time.Minute)
	wantEqual(t, "when its time began", s.state.Failure.Since.Sub(s.state.StartedAt.Time) < time.Second, true)

	blocks := func(ctx context.Context, _ hooks.FuncCall) error {
		<-ctx.Done()
		return ctx.Err()
	}
	slow.Run, slow.Timeout = blocks, 20*time.Millisecond
	s.fails(upgradeWith(t, "2", slow), hooks.ReasonHookRunning, "timed out", "deadline exceeded")
	slow.Timeout, s.machine.Timeouts.Operation = hooks.NoTimeout, 20*time.Millisecond
	s.fails(upgradeWith(t, "3", slow), hooks.ReasonHookRunning, "timed out", "deadline exceeded")
}

func TestAStepThatIsStoppedCallsNothingAndChangesNothing(t *testing.T) {
	s, backup := newScene(t), answering(nil)
	plan := upgradeWith(t, "1", backup.as("backup", hooks.PreUpgrade))
	s.until(plan, s.saw(hooks.EventHookStarted))
	s.machine.BeforeFuncCall = func(context.Context) error { return errBroken }
	state, _, err := s.machine.Step(t.Context(), plan, s.state)
	if !errors.Is(err, errBroken) || len(backup.calls) > 0 {
		t.Errorf("error %v after %d calls", err, len(backup.calls))
	}
	wantEqual(t, "state", indented(t, state), indented(t, s.state))

	// The time without a driver is not held against a function that has yet to be called.
	s.machine.BeforeFuncCall, backup.answers = nil, []error{errBusy, nil}
	s.Advance(time.Hour)
	s.succeeds(plan)
}

func TestSavedStatesWithFuncsAreStillUnderstood(t *testing.T) {
	s, backup := newScene(t), answering(errBusy)
	f := backup.as("backup", hooks.PreUpgrade)
	s.until(upgradeWith(t, "1", f), func() bool { return len(backup.calls) == 1 })
	s.until(upgradeWith(t, "2", f), func() bool { return len(backup.calls) == 2 })
	s.loadFixture("v1-func-pending", "key", "abandonedKey", "answered")
	saved := s.state.Hooks[0].Cursor
	backup.answers = []error{nil}
	s.succeeds(upgradeWith(t, "2", f))
	wantEqual(t, "keys", []string{backup.last().Key, backup.last().AbandonedKey}, []string{saved.Key, saved.AbandonedKey})
}

func TestABlockingRunWaitsForApproval(t *testing.T) {
	s, looks := newScene(t), 0
	start := s.Now()
	gate := hooks.Approval("gate", func(context.Context, hooks.FuncCall) (bool, error) {
		looks++
		return s.Now().Sub(start) >= 24*time.Hour, nil
	}, hooks.PreUpgrade)
	saves := 0
	state, err := s.machine.Run(t.Context(), upgradeWith(t, "1", gate), s.state, func(context.Context, hooks.State) error {
		saves++
		return nil
	})
	must(t, err)
	if wantOutcome(t, state, hooks.Succeeded); looks > 1600 || saves > 6 {
		t.Errorf("a day took %d looks and %d saves", looks, saves)
	}
}

func TestLongWaitsBackOffUpToTheirDeadline(t *testing.T) {
	const deadline = 2*time.Hour + 17*time.Second
	suspended := object("Job migrate", helm("pre-upgrade"), field("spec.suspend", "true"))
	for name, tt := range map[string]struct {
		plan         *hooks.Plan
		pollInterval time.Duration
		failFast     bool
		// want counts the steps of the second hour.
		want int
	}{
		"a suspended Job":             {plan: planOf(t, hooks.Upgrade, suspended), want: 60},
		"the same under fail-fast":    {plan: planOf(t, hooks.Upgrade, suspended), failFast: true, want: 60},
		"a rollout":                   {plan: planOf(t, hooks.Upgrade, object("Deployment web")), want: 60},
		"a rollout under fail-fast":   {plan: planOf(t, hooks.Upgrade, object("Deployment web")), failFast: true, want: 360},
		"an interval that a host set": {plan: planOf(t, hooks.Upgrade, suspended), pollInterval: 5 * time.Second, want: 720},
	} {
		s := newScene(t)
		s.Script("Deployment", "web", applytest.Behavior{Takes: 3 * time.Hour})
		s.machine.Timeouts = hooks.Timeouts{Hook: deadline, Health: deadline}
		s.machine.PollInterval, s.machine.Policy.FailFast = tt.pollInterval, tt.failFast
		start, steps := s.Now(), map[time.Duration]int{}
		for next := time.Duration(1); next > 0; s.Advance(next) {
			age := s.Now().Sub(start)
			steps[age.Truncate(time.Hour)]++
			if next = s.step(tt.plan); age < time.Minute && next > max(2*time.Second, tt.pollInterval) {
				t.Errorf("%s: after %s the next look is in %s", name, age, next)
			}
		}
		t.Logf("%s: %d steps in the first hour", name, steps[0])
		wantEqual(t, name, steps[time.Hour], tt.want)
		s.wantEndedAfter(deadline)
	}
}

func TestFailFastKeepsItsMinuteLateInAWait(t *testing.T) {
	s := newScene(t)
	s.machine.Timeouts.Health, s.machine.Policy.FailFast = 2*time.Hour, true
	s.Script("Deployment", "web", applytest.Behavior{Takes: 3 * time.Hour}, crashLoops)
	plan, start := planOf(t, hooks.Upgrade, object("Deployment web")), s.Now()
	s.until(plan, func() bool { return s.Now().Sub(start) > time.Hour })
	must(t, s.Edit(named("Deployment web"), "someone", podField("serviceAccountName", "default")))
	broke := s.Now()
	s.fails(plan, hooks.ReasonContainerBlocked)
	if took := s.Now().Sub(broke); took > time.Minute {
		t.Errorf("the failure took %s", took)
	}
}

func TestABlockingRunPausesAfterALongCall(t *testing.T) {
	s := newScene(t)
	var starts []time.Time
	slow := hooks.Func{Name: "slow", Events: []hooks.HookEvent{hooks.PreUpgrade}, Run: func(context.Context, hooks.FuncCall) error {
		if starts = append(starts, s.Now()); len(starts) > 1 {
			return nil
		}
		s.Advance(time.Minute)
		return hooks.NotYet("copying", 30*time.Second)
	}}
	_, err := s.machine.Run(t.Context(), upgradeWith(t, "1", slow), s.state, nil)
	must(t, err)
	wantEqual(t, "time between the calls", starts[1].Sub(starts[0]), 90*time.Second)
}

// stoppedClock jumps over each wait until one lasts a minute. That one never ends, and thenAct is called instead.
type stoppedClock struct {
	hooks.Clock
	thenAct func()
}

func (c *stoppedClock) After(delay time.Duration) <-chan time.Time {
	act := c.thenAct
	if act == nil || delay < time.Minute {
		return c.Clock.After(delay)
	}
	c.thenAct = nil
	act()
	return nil
}

func TestAWatchWakesARunThatHasBackedOff(t *testing.T) {
	s := newScene(t)
	s.machine.Timeouts.Hook = 2 * time.Hour
	s.machine.Clock = &stoppedClock{s.Cluster, func() { must(t, s.Edit(named("Job migrate"), "someone", field("spec.suspend", "false"))) }}
	plan := planOf(t, hooks.Upgrade, object("Job migrate", helm("pre-upgrade"), field("spec.suspend", "true")))
	state, err := s.machine.Run(t.Context(), plan, s.state, nil)
	must(t, err)
	wantOutcome(t, state, hooks.Succeeded)
}
