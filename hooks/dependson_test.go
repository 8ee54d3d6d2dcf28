package hooks_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func after(targets ...string) trait {
	return func(obj *unstructured.Unstructured) {
		for _, target := range targets {
			obj.Object = hooks.DependsOn(obj, named(target)).Object
		}
	}
}

func dependsOn(text string) trait { return annotated("config.kubernetes.io/depends-on", text) }

func mounts(configMap string) trait {
	return podField("volumes", "[{name: v, configMap: {name: "+configMap+"}}]")
}

// createdAt notes how long after now each object is created.
func (s *scene) createdAt() map[string]time.Duration {
	times, start := map[string]time.Duration{}, s.Now()
	s.OnChange(func(before, after *unstructured.Unstructured) {
		if before == nil {
			times[after.GetName()] = s.Now().Sub(start)
		}
	})
	return times
}

func TestOrderOfDependencies(t *testing.T) {
	noWait := hooks.PlanOptions{NoWait: true}
	for _, test := range []struct {
		name    string
		op      hooks.Operation
		opts    hooks.PlanOptions
		objects objects
		want    []string
	}{
		{
			"dependents follow the others, each after its targets", hooks.Install, noWait,
			objects{object("Service a", after("Deployment b")), object("Deployment b", after("StatefulSet c")), object("StatefulSet c"), object("Secret d")},
			[]string{"main apply: d c", "main apply: b a"},
		}, {
			"a workload follows its ConfigMap that has to wait", hooks.Install, noWait,
			objects{object("Deployment app", mounts("url")), object("ConfigMap url", after("StatefulSet db")), object("StatefulSet db")},
			[]string{"main apply: db", "main apply: url app"},
		}, {
			"unless that waits for the workload", hooks.Install, noWait,
			objects{object("Deployment app", mounts("url")), object("ConfigMap url", after("Deployment app"))},
			[]string{"main apply: app", "main apply: url"},
		}, {
			"a webhook follows its backend, which has to wait", hooks.Install, noWait,
			objects{object("ValidatingWebhookConfiguration guard"), object("Deployment backend", after("StatefulSet db")), object("StatefulSet db")},
			[]string{"main apply: db", "main apply: backend", "main apply: guard"},
		}, {
			"an object can follow a hook of its own wave", hooks.Install, noWait,
			objects{
				object("Deployment app", after("Job migrate")), object("Job migrate", argo("Sync"), after("StatefulSet db")),
				object("StatefulSet db"), object("Job announce", argo("Sync")),
			},
			[]string{"main apply: db", "main run-hooks: migrate", "main apply: app", "main run-hooks: announce"},
		}, {
			"a Namespace that waits holds back its content", hooks.Install, noWait,
			objects{object("Namespace annex", after("Deployment gate")), object("Deployment gate"), object("Secret inside", inNamespace("annex"))},
			[]string{"main apply: gate", "main apply: annex", "main apply: inside"},
		}, {
			"a gate leaves out what is not to be waited for", hooks.Install, hooks.PlanOptions{},
			objects{object("Deployment web"), object("Widget scaler", annotated("keelson.dev/wait", "false"))},
			[]string{"main apply: web scaler", "post await: web"},
		}, {
			"a delete goes in reverse", hooks.Delete, noWait,
			objects{object("Secret a", after("Deployment b")), object("Deployment b", after("Widget c")), object("Widget c"), object("Deployment operator")},
			[]string{"main prune: a", "main prune: b", "main prune: c", "main prune: operator"},
		}, {
			"and keeps what a post-delete hook depends on until that has run", hooks.Delete, noWait,
			objects{object("Job export", helm("post-delete"), after("StatefulSet db")), object("StatefulSet db"), object("Deployment web")},
			[]string{"main prune: web", "post run-hooks: export", "post prune: export db"},
		}, {
			"a cycle does not prevent a delete", hooks.Delete, noWait,
			objects{object("Secret a", after("Secret b")), object("Secret b", after("Secret a"), dependsOn("nonsense"))},
			[]string{"main prune: a", "main prune: b"},
		}, {
			"only the prune that holds a node port goes first, and after the pre hooks", hooks.Upgrade,
			hooks.PlanOptions{Prune: objects{object("Service old", nodePort(30080)), object("Service other", nodePort(30081))}},
			objects{object("Service new", nodePort(30080), wave(1)), object("Secret early"), object("Job migrate", helm("pre-upgrade"))},
			[]string{"pre run-hooks: migrate", "main apply: early", "main await: early", "main prune: old", "main apply: new", "post await: new", "post prune: other"},
		}, {
			"without a wait, prunes follow the applies", hooks.Upgrade, hooks.PlanOptions{NoWait: true, Prune: objects{object("Secret old")}},
			objects{object("Deployment web"), object("Job announce", helm("post-upgrade"))},
			[]string{"main apply: web", "main prune: old", "post run-hooks: announce"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			wantEqual(t, "stages", outline(planWith(t, test.op, test.opts, test.objects...)), test.want)
			slices.Reverse(test.objects)
			wantEqual(t, "stages of the reversed input", outline(planWith(t, test.op, test.opts, test.objects...)), test.want)
		})
	}
}

func nodePort(port int) trait {
	return field("spec", fmt.Sprintf("{type: NodePort, ports: [{port: 80, nodePort: %d}]}", port))
}

func TestFaultyDependencies(t *testing.T) {
	db := object("StatefulSet db")
	for says, manifests := range map[string]objects{
		"Secret shop/a: its dependencies form a cycle: it depends on Secret shop/b, which depends on Secret shop/c, which depends on Secret shop/a": {
			object("Secret a", after("Secret b")), object("Secret b", after("Secret c")), object("Secret c", after("Secret a")),
		},
		"it depends on Secret shop/a. Remove one": {object("Secret a", after("Secret a"))},
		"Secret shop/a: it depends on StatefulSet shop/db, which comes later: in wave 1, and this one in wave 0": {
			object("Secret a", after("StatefulSet db")), changed(db, wave(1)),
		},
		"Job shop/migrate: it depends on StatefulSet shop/db, which comes later: in wave 0, and this one among the pre hooks": {
			object("Job migrate", helm("pre-install"), after("StatefulSet db")), db,
		},
		`Secret shop/a: config.kubernetes.io/depends-on has the malformed reference "StatefulSet/db"`: {object("Secret a", dependsOn("StatefulSet/db"))},
		`malformed reference "apps/v1/StatefulSet/db"`:                                                {object("Secret a", dependsOn("apps/v1/StatefulSet/db"))},
		`malformed reference "v1/namespaces/shop/Secret/b"`:                                           {object("Secret a", dependsOn("v1/namespaces/shop/Secret/b"))},
		`malformed reference "apps/namespaces/shop/statefulsets/db"`:                                  {object("Secret a", dependsOn("apps/namespaces/shop/statefulsets/db"))},
		"apps/StatefulSet/db, which cannot exist; did you mean apps/namespaces/shop/StatefulSet/db?":  {object("Secret a", dependsOn("apps/StatefulSet/db")), db},
		"/namespaces/shop/StatefulSet/db, which cannot exist":                                         {object("Secret a", dependsOn("/namespaces/shop/StatefulSet/db")), db},
	} {
		if _, err := hooks.NewPlan(manifests, hooks.Install, hooks.PlanOptions{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("the error is %v, want it to say %s", err, says)
		}
	}
}

func TestIndependentChainsAdvanceSideBySide(t *testing.T) {
	s := newScene(t)
	// Taken in layers, these chains would need 50 + 40 + 50 seconds.
	var manifests objects
	for chain, seconds := range map[string][]int{"a": {50, 10, 50}, "b": {10, 40, 10}} {
		for i, takes := range seconds {
			obj := object(fmt.Sprint("Deployment ", chain, i))
			if i > 0 {
				obj = changed(obj, after(fmt.Sprint("Deployment ", chain, i-1)))
			}
			manifests = append(manifests, obj)
			s.Script("Deployment", obj.GetName(), applytest.Behavior{Takes: time.Duration(takes) * time.Second})
		}
	}
	created := s.createdAt()
	// Each link has a deadline of its own.
	s.machine.Timeouts.Health = 55 * time.Second
	s.succeeds(planOf(t, hooks.Install, manifests...))
	s.wantEndedAfter(110 * time.Second)
	for name, want := range map[string]int{"a1": 50, "a2": 60, "b1": 10, "b2": 50} {
		wantEqual(t, "the start of "+name, created[name].Truncate(2*time.Second), time.Duration(want)*time.Second)
	}
}

func TestDependencyThatNeverComesUp(t *testing.T) {
	s := newScene(t)
	s.Script("StatefulSet", "db", applytest.Behavior{Stuck: applytest.ImagePullFails})
	plan := planWith(t, hooks.Install, hooks.PlanOptions{NoWait: true},
		object("StatefulSet db", annotated("keelson.dev/wait", "false")), object("Deployment app", after("StatefulSet db")), object("Secret free"))
	s.until(plan, nil)
	wantDiagnosis(t, []hooks.Diagnosis{*s.state.Failure}, s.state.Failure.Reason, "StatefulSet shop/db: timed out: Deployment shop/app depends on it")
	s.wantEndedAfter(5 * time.Minute)
	s.wantLeft("Secret free", "StatefulSet db")
}

// plainGetter hides the cluster's optional interfaces.
type plainGetter struct{ hooks.Getter }

func TestDependencyOutsideThePlan(t *testing.T) {
	for _, mapper := range []bool{true, false} {
		s := newScene(t)
		if !mapper {
			s.machine.Getter = plainGetter{s.Cluster}
		}
		ready := field("status.conditions", "[{type: Ready, status: 'True'}]")
		s.Script("StatefulSet", "db", applytest.Behavior{Takes: 20 * time.Second})
		s.Schedule(10*time.Second, func() { s.put(object("StatefulSet db")) })
		s.Schedule(60*time.Second, func() {
			s.put(crd("Widget"), object("Widget queue"))
			must(t, s.Edit(named("Widget queue"), "operator", ready))
		})
		created := s.createdAt()
		plan := planOf(t, hooks.Install, object("Job migrate", helm("pre-install"), after("StatefulSet db")), object("Deployment app", after("Widget queue")))
		s.until(plan, s.waitsFor(hooks.ReasonDependencyMissing))
		wantDiagnosis(t, s.state.Waits, hooks.ReasonDependencyMissing, "StatefulSet shop/db: Job shop/migrate depends on it: it does not exist")
		s.succeeds(plan)
		wantEqual(t, "the start of the hook", created["migrate"].Truncate(5*time.Second), 30*time.Second)
		wantEqual(t, "the start of the application", created["app"].Truncate(5*time.Second), 60*time.Second)
	}
}

func TestRetryOnceADependencyHasCome(t *testing.T) {
	s := newScene(t)
	plan := planOf(t, hooks.Install, object("Deployment app", after("Secret licence")))
	s.fails(plan, hooks.ReasonDependencyMissing, "timed out")
	for _, arrived := range []bool{false, true} {
		if arrived {
			s.put(object("Secret licence"))
		}
		state, _, err := s.machine.Recover(t.Context(), s.state, hooks.Recovery{RetryWhenReady: true})
		must(t, err)
		wantEqual(t, "a retry is due", !state.Done(), arrived)
	}
}

func TestPruneSparesWhatIsDependedOn(t *testing.T) {
	s := newScene(t)
	old := objects{object("Secret root"), object("Secret middle", after("Secret root")), object("Secret of-kept"), object("Secret kept", kept(), after("Secret of-kept")), object("Secret free")}
	s.given(planOf(t, hooks.Install, old...))
	s.succeeds(planWith(t, hooks.Upgrade, hooks.PlanOptions{Prune: old}, object("Deployment app", after("Secret middle"))))
	s.wantLeft("Deployment app", "Secret kept", "Secret middle", "Secret of-kept", "Secret root")
	wantDiagnosis(t, s.state.Spared, hooks.ReasonInUse, "Secret shop/root: Secret shop/middle, which stays, depends on it")
}

func TestPruneSparesWhatAControllerHasTaken(t *testing.T) {
	for name, test := range map[string]struct {
		controllerGoes, fromManifest bool
		left                         []string
	}{
		"that stays":                 {left: []string{"ConfigMap owner", "Secret db"}},
		"unless that goes too":       {controllerGoes: true},
		"unless the manifest set it": {fromManifest: true, left: []string{"ConfigMap owner"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.given(planOf(t, hooks.Install, object("ConfigMap owner")))
			controlled := field("metadata.ownerReferences",
				fmt.Sprintf("[{apiVersion: v1, kind: ConfigMap, name: owner, controller: true, uid: %q}]", s.live("ConfigMap owner").GetUID()))
			if test.fromManifest {
				s.given(planOf(t, hooks.Upgrade, object("Secret db", controlled)))
			} else {
				s.given(planOf(t, hooks.Upgrade, object("Secret db")))
				must(t, s.Edit(named("Secret db"), "operator", controlled))
			}
			prune := objects{s.live("Secret db")}
			if test.controllerGoes {
				prune = append(prune, object("ConfigMap owner"))
			}
			s.succeeds(planWith(t, hooks.Upgrade, hooks.PlanOptions{Prune: prune}))
			s.wantLeft(test.left...)
			wantEqual(t, "spared", len(s.state.Spared), max(0, len(test.left)-1))
		})
	}
}

func TestCRDStaysWhileAResourceHasAFinalizer(t *testing.T) {
	s := newScene(t)
	s.machine.Policy.DeleteProtected = true
	s.given(planOf(t, hooks.Install, crd("Widget"), object("Deployment operator")))
	s.put(object("Widget theirs", field("metadata.finalizers", "[example.com/cleanup]")))
	s.succeeds(planOf(t, hooks.Delete, crd("Widget"), object("Deployment operator")))
	wantDiagnosis(t, s.state.Spared, hooks.ReasonInUse, "Widget shop/theirs, whose finalizer example.com/cleanup")

	must(t, s.RemoveFinalizer(named("Widget theirs"), "example.com/cleanup"))
	s.succeeds(planOf(t, hooks.Delete, crd("Widget")))
	s.wantLeft()
}

func TestIdenticalFoundationsAreShared(t *testing.T) {
	for name, asHook := range map[string][]trait{"ordinary": nil, "hooks": {argo("PreSync"), argoPolicy("BeforeHookCreation"), deletable()}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			foundations := objects{crd("Widget", asHook...), object("Namespace common", asHook...)}
			s.given(planOf(t, hooks.Install, foundations...))
			s.machine.Owner.Name, s.state = "second", hooks.State{}
			s.machine.Policy = hooks.Policy{DeleteProtected: true, Adopt: true}
			s.succeeds(planOf(t, hooks.Install, foundations...))
			s.succeeds(planOf(t, hooks.Delete, foundations...))
			s.wantWrites()

			s.machine.Policy.Adopt = false
			s.fails(planOf(t, hooks.Install, changed(foundations[1], field("metadata.labels", "{team: b}"))), hooks.ReasonNotOwned)
		})
	}
}

func TestHookThatNeedsWhatExistsGetsNoWarning(t *testing.T) {
	manifests := objects{object("Job migrate", helm("pre-upgrade"), mounts("settings")), object("ConfigMap settings")}
	wantDiagnosis(t, planOf(t, hooks.Upgrade, manifests...).Warnings(), hooks.ReasonNeededTooEarly)
	plan := planWith(t, hooks.Upgrade, hooks.PlanOptions{Existing: []hooks.Ref{named("ConfigMap settings")}}, manifests...)
	wantEqual(t, "warnings", len(plan.Warnings()), 0)
}

func TestPrintedDependencies(t *testing.T) {
	plan := planWith(t, hooks.Upgrade, hooks.PlanOptions{Prune: objects{object("Service old", nodePort(30080)), object("Secret a", after("Secret b")), object("Secret b")}},
		object("Service new", nodePort(30080)), object("StatefulSet db"), object("ConfigMap url", after("StatefulSet db")),
		object("Deployment app", mounts("url"), dependsOn(`rbac.authorization.k8s.io/ClusterRole/a"]<b>`)))
	wantGolden(t, "dependencies.txt", plan.String())
	wantGolden(t, "dependencies.mmd", plan.Mermaid())
	text, err := json.Marshal(plan)
	must(t, err)
	var read hooks.Plan
	must(t, json.Unmarshal(text, &read))
	wantEqual(t, "the plan read back", read.String(), plan.String())
	wantEqual(t, "its dependencies", read.Dependencies(), plan.Dependencies())
}

func TestOrderSetInGo(t *testing.T) {
	migrate := hooks.AsHook(object("Job migrate"), hooks.HookOptions{
		Events: []hooks.HookEvent{hooks.PreInstall, hooks.PreUpgrade}, Weight: 1, DeleteOnSuccess: true, Timeout: time.Hour,
	})
	account := hooks.AsHook(object("ServiceAccount migrate"), hooks.HookOptions{Events: []hooks.HookEvent{hooks.PreUpgrade}, Weight: 2})
	alert := hooks.AsHook(object("Job alert"), hooks.HookOptions{Events: []hooks.HookEvent{hooks.OnFailure}})
	db := object("StatefulSet db")
	plan := planOf(t, hooks.Upgrade, migrate, account, alert, hooks.InWave(db, -1), hooks.Ungated(object("Deployment web")))
	wantEqual(t, "stages", outline(plan), []string{
		"pre run-hooks: migrate", "pre write-hooks: migrate", "pre clean-up: migrate", "main apply: db", "main await: db", "main apply: web", "failure run-hooks: alert",
	})
	wantEqual(t, "warnings", len(plan.Warnings()), 0)
	wantEqual(t, "the timeout", plan.Stages()[0].Tasks[0].Hook.Timeout.Duration, time.Hour)
	wantEqual(t, "the original's annotations", len(db.GetAnnotations()), 0)

	typed := &metav1.PartialObjectMetadata{}
	wantEqual(t, "a typed copy", hooks.Kept(typed).Annotations, map[string]string{"helm.sh/resource-policy": "keep"})
	wantEqual(t, "its original", len(typed.Annotations), 0)
	if _, err := hooks.NewPlan(objects{hooks.AsHook(db, hooks.HookOptions{})}, hooks.Install, hooks.PlanOptions{}); err == nil {
		t.Error("a hook with no event is accepted")
	}
}

func TestBlockerStaysUntilItsSuccessorCanBeWritten(t *testing.T) {
	for _, database := range []objects{{object("StatefulSet db")}, nil} {
		s := newScene(t)
		old := object("Service old", nodePort(30080))
		s.given(planOf(t, hooks.Install, old))
		s.Script("StatefulSet", "db", applytest.Behavior{Stuck: applytest.Hangs})
		s.ends(planWith(t, hooks.Upgrade, hooks.PlanOptions{Prune: objects{old}}, append(database, object("Service new", nodePort(30080), after("StatefulSet db")))...), hooks.Failed)
		wantEqual(t, "the old Service exists", s.live("Service old") != nil, true)
	}
}
