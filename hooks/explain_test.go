package hooks_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

var (
	crashLoops = applytest.Behavior{Stuck: applytest.CrashLoops, ExitCode: 2, Logs: "starting\nno such table\n"}
	pullFails  = applytest.Behavior{Stuck: applytest.ImagePullFails}
	fitsNoNode = applytest.Behavior{Stuck: applytest.Unschedulable}
)

func listed(culprits []hooks.Culprit) (lines []string) {
	for _, c := range culprits {
		lines = append(lines, fmt.Sprintf("%s %s slow=%t %d %s", c.Object.Name, c.Reason, c.Slow, c.ExitCode, c.Logs))
	}
	return lines
}

func TestAFailureNamesEveryCulpritWorstFirst(t *testing.T) {
	for name, arrange := range map[string]func(*hooks.Machine){
		"at the deadline for health":   func(*hooks.Machine) {},
		"at that of the operation":     func(m *hooks.Machine) { m.Timeouts.Operation = time.Minute },
		"before any pod was looked at": func(m *hooks.Machine) { m.Timeouts.Operation = time.Second },
		"failing fast":                 func(m *hooks.Machine) { m.Policy.FailFast = true },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			arrange(&s.machine)
			var manifests objects
			for i, behavior := range []applytest.Behavior{hangs, works, fitsNoNode, pullFails, crashLoops, crashLoops} {
				behavior.Takes = time.Millisecond
				s.Script("Deployment", fmt.Sprint("d", i), behavior)
				manifests = append(manifests, object(fmt.Sprint("Deployment d", i)))
			}
			why := s.fails(planOf(t, hooks.Install, manifests...), hooks.ReasonContainerBlocked, "Deployment shop/d4: ",
				"exited with code 2",
				"Also failing: Deployment shop/d5 (ContainerBlocked), Deployment shop/d3 (ImagePull), ",
				"Not ready yet: Deployment shop/d0.")
			wantEqual(t, "logs", why.Logs, "starting\nno such table")
			wantEqual(t, "timed out", why.TimedOut, !s.machine.Policy.FailFast)
			wantEqual(t, "the others", listed(why.Others), []string{
				"d5 ContainerBlocked slow=false 2 starting\nno such table", "d3 ImagePull slow=false 0 ", "d2 Unschedulable slow=false 0 ",
				"d0 NotHealthy slow=true 0 ",
			})
		})
	}
}

func TestAHookThatFailsNamesTheWorkloadsThatAreNotWell(t *testing.T) {
	for want, behavior := range map[hooks.Reason]applytest.Behavior{hooks.ReasonHookFailed: exitsWith3, hooks.ReasonHookRunning: hangs} {
		s := newScene(t)
		s.machine.Timeouts.Operation, s.machine.Policy.FailFast = 2*time.Minute, true
		s.Script("Deployment", "web", crashLoops)
		s.Script("Job", "smoke", behavior)
		plan := planOf(t, hooks.Install, object("Deployment web"), object("Deployment fine"), object("Job smoke", helm("post-install")))
		why := s.fails(plan, want, "Job shop/smoke")
		wantEqual(t, "the others", listed(why.Others), []string{"web ContainerBlocked slow=false 2 starting\nno such table"})
	}
}

func TestADependencyThatFailsFastNamesTheOtherWorkloads(t *testing.T) {
	s := newScene(t)
	s.machine.Policy.FailFast = true
	s.Script("Deployment", "db", pullFails)
	s.Script("Deployment", "worker", crashLoops)
	web := object("Deployment web", dependsOn("apps/namespaces/shop/Deployment/db"))
	why := s.fails(planOf(t, hooks.Install, object("Deployment db"), object("Deployment worker"), web), hooks.ReasonImagePull, "shop/web")
	wantEqual(t, "timed out", why.TimedOut, false)
	wantEqual(t, "the others", listed(why.Others), []string{"worker ContainerBlocked slow=false 2 starting\nno such table"})
}

func TestAFailureOfManyObjectsStaysSmall(t *testing.T) {
	s := newScene(t)
	s.machine.Policy.FailFast = true
	s.Script("Deployment", "slow*", hangs)
	s.Script("Deployment", "bad*",
		applytest.Behavior{Stuck: applytest.CrashLoops, Logs: strings.Repeat(strings.Repeat("x", 200)+"\n", 50) + "cause"})
	var manifests objects
	for i := range 60 {
		manifests = append(manifests, object(fmt.Sprint("Deployment slow", i)), object(fmt.Sprint("Deployment bad", i)))
	}
	why := s.fails(planOf(t, hooks.Install, manifests...), hooks.ReasonContainerBlocked, "69 more are not ready")
	for _, other := range why.Others {
		if !strings.HasPrefix(other.Object.Name, "bad") || !strings.HasSuffix(other.Logs, "\ncause") {
			t.Errorf("among the others is %+v", other)
		}
	}
	if size := len(indented(t, s.state)); size > 50<<10 {
		t.Errorf("the state has %d bytes", size)
	}
	// One list of the namespace serves a whole step.
	if lists := strings.Count(fmt.Sprint(s.Calls()), "list Pod"); lists == 0 || lists > 30 {
		t.Errorf("pods were listed %d times", lists)
	}
}

func TestEveryWorkloadOfALargeGateGetsItsTurn(t *testing.T) {
	s := newScene(t)
	s.Script("Deployment", "*", hangs)
	s.Script("Deployment", "d29", pullFails)
	var manifests objects
	for i := range 30 {
		manifests = append(manifests, object(fmt.Sprintf("Deployment d%02d", i)))
	}
	plan := planOf(t, hooks.Install, manifests...)
	s.until(plan, s.waitsFor(hooks.ReasonImagePull))
	if took := s.Now().Sub(s.state.StartedAt.Time); took > 20*time.Second {
		t.Errorf("it took %s to look at the last", took)
	}
	for range 5 {
		s.Advance(s.step(plan))
		wantEqual(t, "the first wait", s.state.Waits[0].Object.Name, "d29")
	}
}

func TestFailFast(t *testing.T) {
	pre := helm("pre-install")
	for name, test := range map[string]struct {
		manifests objects
		behavior  applytest.Behavior
		want      hooks.Reason
		fast      bool
	}{
		"a crash loop": {objects{object("Deployment x")}, crashLoops, hooks.ReasonContainerBlocked, true},
		"a pull":       {objects{object("StatefulSet x")}, pullFails, hooks.ReasonImagePull, true},
		"a hook's crash loop": {
			objects{object("Job x", pre, podField("restartPolicy", "OnFailure"))}, crashLoops, hooks.ReasonContainerBlocked, true},
		"a hook's pull": {objects{object("Pod x", pre)}, pullFails, hooks.ReasonImagePull, true},
		"two hooks at once": {
			objects{object("Job x", argo("PreSync")), object("Job y", argo("PreSync"))}, pullFails, hooks.ReasonImagePull, true},
		"a Job's failing pods": {
			objects{object("Job x", pre, field("spec.backoffLimit", "1000"))}, exitsWith3, hooks.ReasonHookRunning, true},
		"no node yet":           {objects{object("Deployment x")}, fitsNoNode, hooks.ReasonUnschedulable, false},
		"a slow start":          {objects{object("Deployment x")}, hangs, hooks.ReasonNotHealthy, false},
		"a hook that runs long": {objects{object("Job x", pre)}, hangs, hooks.ReasonHookRunning, false},
	} {
		for _, mode := range []string{"steps", "blocking", "no opt-in"} {
			t.Run(name+", "+mode, func(t *testing.T) {
				s := newScene(t)
				s.machine.Policy.FailFast = mode != "no opt-in"
				s.Script(test.manifests[0].GetKind(), "*", test.behavior)
				plan := planOf(t, hooks.Install, test.manifests...)
				if mode == "blocking" {
					var err error
					s.state, err = s.machine.Run(t.Context(), plan, s.state, nil)
					must(t, err)
				}
				why := s.fails(plan, test.want, "shop/x")
				fast, took := test.fast && s.machine.Policy.FailFast, s.state.EndedAt.Sub(s.state.StartedAt.Time)
				if why.TimedOut == fast || fast && (took < 30*time.Second || took > time.Minute) {
					t.Errorf("after %s: %s", took, why)
				}
				wantEqual(t, "others", len(why.Others), len(test.manifests)-1)
				// The deadline may find a Job with a new pod that has yet to fail.
				if fast || test.behavior.Stuck != "" {
					wantEqual(t, "exit code", int(why.ExitCode), test.behavior.ExitCode)
				}
				wantEqual(t, "logs", why.Logs, strings.TrimSpace(test.behavior.Logs))
			})
		}
	}
}

// kubelet shows the status of each pod's container as it is at some second of the run.
type kubelet struct {
	*applytest.Cluster
	start    time.Time
	statusAt func(second int) string
}

func (k kubelet) List(ctx context.Context, opts hooks.ListOptions) (objects, error) {
	found, err := k.Cluster.List(ctx, opts)
	for _, obj := range found {
		if opts.Kind == "Pod" {
			field("status.containerStatuses", "[{name: main, "+k.statusAt(int(k.Now().Sub(k.start).Seconds()))+"}]")(obj)
		}
	}
	return found, err
}

// crashingEvery follows the kubelet's backoff for a container that runs for some seconds each time.
func crashingEvery(runs int, readyMeanwhile bool) func(int) string {
	return func(second int) string {
		for restarts, delay := 0, 0; ; restarts, delay = restarts+1, max(10, 2*delay) {
			crash := fmt.Sprintf("restartCount: %d, lastState: {terminated: {exitCode: 1}}, ", restarts)
			switch {
			case second < runs && restarts == 0:
				return "state: {running: {}}"
			case second < runs:
				return crash + fmt.Sprintf("ready: %t, state: {running: {}}", readyMeanwhile)
			case second < runs+delay:
				return crash + "state: {waiting: {reason: CrashLoopBackOff}}"
			}
			second -= runs + delay
		}
	}
}

func TestFailFastFollowsAPodOverTime(t *testing.T) {
	const starting, pulling = "state: {running: {}}", "state: {waiting: {reason: ErrImagePull}}"
	const crashed = "restartCount: 1, lastState: {terminated: {exitCode: 1}}, "
	// phases takes a status for each 30 seconds. The last one stays.
	phases := func(statuses ...string) func(int) string {
		return func(second int) string { return statuses[min(second/30, len(statuses)-1)] }
	}
	for name, test := range map[string]struct {
		statusAt func(int) string
		// within is zero if the run must wait for its deadline.
		within time.Duration
	}{
		"crashes at once":            {crashingEvery(1, false), time.Minute},
		"crashes, and has no probe":  {crashingEvery(4, true), time.Minute},
		"crashes after 15 s":         {crashingEvery(15, false), 15*time.Second + time.Minute},
		"has an impossible image":    {phases("state: {waiting: {reason: InvalidImageName}}"), 5 * time.Second},
		"restarts once, and is slow": {phases(crashed+"state: {waiting: {reason: CrashLoopBackOff}}", crashed+starting), 0},
		"restarts once, and late": {
			phases(starting, starting, starting, crashed+"state: {waiting: {reason: CrashLoopBackOff}}", crashed+starting), 0},
		"meets two hiccups":           {phases(pulling, starting, pulling, starting), 0},
		"meets a hiccup, then a lack": {phases(pulling, "state: {waiting: {reason: CreateContainerConfigError}}", starting), 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.machine.Policy.FailFast, s.machine.Getter = true, kubelet{s.Cluster, s.Now(), test.statusAt}
			s.Script("Deployment", "web", pullFails)
			s.ends(planOf(t, hooks.Install, object("Deployment web")), hooks.Failed)
			took := s.state.EndedAt.Sub(s.state.StartedAt.Time)
			if s.state.Failure.TimedOut != (test.within == 0) || test.within > 0 && took > test.within {
				t.Errorf("after %s: %s", took, s.state.Failure)
			}
		})
	}
}

func TestWhatCannotBeReadOnlyLosesDetail(t *testing.T) {
	for name, test := range map[string]struct {
		fault    applytest.Fault
		want     hooks.Reason
		exitCode int32
	}{
		"pods are forbidden":       {applytest.Fault{Verb: applytest.List, Err: forbidden}, hooks.ReasonNotHealthy, 0},
		"pods are not answered":    {applytest.Fault{Verb: applytest.List}, hooks.ReasonNotHealthy, 0},
		"logs are forbidden":       {applytest.Fault{Verb: applytest.Logs, Err: forbidden}, hooks.ReasonContainerBlocked, 2},
		"a Secret is not answered": {applytest.Fault{Verb: applytest.Get, Kind: "Secret"}, hooks.ReasonContainerBlocked, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.machine.Policy.FailFast = true
			s.Script("Deployment", "web", crashLoops)
			s.Fail(test.fault)
			why := s.fails(planOf(t, hooks.Install,
				object("Deployment web", podField("volumes", "[{name: s, secret: {secretName: db}}]"))), test.want)
			if why.ExitCode != test.exitCode || why.Logs != "" || why.TimedOut != (test.exitCode == 0) {
				t.Errorf("the failure is %#v", why)
			}
		})
	}
}

func TestAWorkloadsLogIsMaskedAndInert(t *testing.T) {
	s := newScene(t)
	s.put(object("Secret outside", field("stringData.password", "from-the-vault")))
	s.Script("Deployment", "*", applytest.Behavior{Stuck: applytest.CrashLoops, Logs: "correct-horse-battery from-the-vault \x1b[2J"})
	mounts := podField("volumes", "[{name: s, secret: {secretName: outside}}]")
	why := s.fails(planOf(t, hooks.Install, object("Secret db"), object("Deployment a", mounts), object("Deployment b", mounts)),
		hooks.ReasonContainerBlocked)
	culprits, err := s.machine.Diagnose(t.Context(), []*unstructured.Unstructured{nil, s.live("Deployment a"), s.live("Secret db")})
	must(t, err)
	const want = `*** *** \x1b[2J`
	wantEqual(t, "logs", []string{why.Logs, why.Others[0].Logs, culprits[0].Logs}, []string{want, want, want})
}

func TestARunThatFailedFastIsRetriedWhenReady(t *testing.T) {
	s := newScene(t)
	s.machine.Policy.FailFast = true
	s.Script("Deployment", "web", pullFails, works)
	s.fails(planOf(t, hooks.Install, object("Deployment web")), hooks.ReasonImagePull)
	for _, mended := range []bool{false, true} {
		state, _, err := s.machine.Recover(t.Context(), s.state, hooks.Recovery{RetryWhenReady: true})
		must(t, err)
		wantEqual(t, "it carries on", !state.Done(), mended)
		must(t, s.Edit(named("Deployment web"), "someone", field("spec.replicas", "2")))
		s.Advance(time.Minute)
	}
}
