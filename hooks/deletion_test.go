package hooks_test

import (
	"context"
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

var forbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "", errors.New("no role allows it"))

func revision(name string) hooks.PlanOptions { return hooks.PlanOptions{Revision: name} }

func TestWhatHappensToALeftover(t *testing.T) {
	pre, noPolicy := helm("pre-upgrade"), helmPolicy("hook-failed")
	replacedJob := []string{"delete Job hook", "create Job hook", "patch Job hook"}
	for _, test := range []struct {
		name, hook string
		policy     trait
		owner      string // of the leftover; empty for another tool
		adopt      bool
		want       []string // nil if the run fails
	}{
		{"a supporting hook is replaced by default", "Secret hook", pre, "shop", false, []string{"delete Secret hook", "apply Secret hook"}},
		{"or applied in place", "Secret hook", noPolicy, "", false, []string{"apply Secret hook"}},
		{"our finished Job is replaced", "Job hook", noPolicy, "shop", false, replacedJob},
		{"our finished Pod is replaced", "Pod hook", noPolicy, "shop", false, []string{"delete Pod hook", "create Pod hook", "patch Pod hook"}},
		{"another tool's Job is replaced by policy", "Job hook", pre, "", false, replacedJob},
		{"or by adoption", "Job hook", noPolicy, "", true, replacedJob},
		{"and otherwise fails the run", "Job hook", noPolicy, "", false, nil},
		{"another release's Job fails the run", "Job hook", pre, "blog", false, nil},
		{"another release's Secret fails the run", "Secret hook", pre, "blog", false, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			s, hook := newScene(t), object(test.hook, pre, test.policy)
			if s.machine.Owner.Name = test.owner; test.owner == "" {
				s.put(hook)
				s.Advance(time.Minute)
			} else {
				s.given(planWith(t, hooks.Upgrade, revision("1"), hook))
			}
			s.machine.Owner.Name, s.machine.Policy.Adopt = "shop", test.adopt
			if plan := planOf(t, hooks.Upgrade, hook); test.want == nil {
				s.fails(plan, hooks.ReasonNotOwned, "shop/hook", test.owner)
			} else {
				s.succeeds(plan)
			}
			s.wantWrites(test.want...)
		})
	}
}

func TestAStalledCollectorDoesNotHoldAnUpgrade(t *testing.T) {
	s, manifests := newScene(t), objects{object("Job migrate", helm("pre-upgrade")), object("ConfigMap script", helm("pre-upgrade"))}
	s.given(planWith(t, hooks.Upgrade, revision("1"), manifests...))
	s.StallCollector()
	for _, obj := range manifests {
		must(t, s.Remove(hooks.RefOf(obj), metav1.DeletePropagationForeground))
	}
	s.machine.Deleter = hooks.DeleterFunc(func(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
		wantEqual(t, "precondition", opts.UID, s.Object(ref).GetUID())
		wantEqual(t, "propagation", opts.Propagation, metav1.DeletePropagationBackground)
		return s.Delete(ctx, ref, opts)
	})
	s.succeeds(planOf(t, hooks.Upgrade, manifests...))
	s.wantEndedAfter(time.Second)
	s.wantPods("migrate")
	wantDiagnosis(t, s.state.Warnings, hooks.ReasonCollectorStalled, "ConfigMap shop/script", "foregroundDeletion")
}

func TestAForegroundDeletionThatHasJustBegunIsNoSignOfAStall(t *testing.T) {
	for _, hook := range (objects{object("Job hook", helm("pre-upgrade"), expiresAtOnce()), object("Deployment hook", helm("pre-upgrade"))}) {
		for age, warnings := range map[time.Duration]int{2 * time.Second: 0, time.Minute: 1} {
			s := newScene(t)
			s.StallCollector()
			s.given(planWith(t, hooks.Upgrade, revision("1"), hook))
			if hook.GetKind() != "Job" {
				must(t, s.Remove(hooks.RefOf(hook), metav1.DeletePropagationForeground))
			}
			s.Advance(age)
			wantEqual(t, "finalizers", s.Object(hooks.RefOf(hook)).GetFinalizers(), []string{"foregroundDeletion"})
			s.succeeds(planOf(t, hooks.Upgrade, hook))
			wantEqual(t, "warnings about a "+hook.GetKind()+" deleted for "+age.String(), len(s.state.Warnings), warnings)
		}
	}
}

func TestAForeignFinalizerIsNamedAndLeftAlone(t *testing.T) {
	for _, hook := range []string{"Job hook", "ConfigMap hook"} {
		s := newScene(t)
		s.put(object(hook))
		must(t, s.AddFinalizer(named(hook), "backup-operator", "example.com/backup"))
		plan := planOf(t, hooks.Upgrade, object(hook, helm("pre-upgrade")))
		s.until(plan, s.waitsFor(hooks.ReasonFinalizer))
		wantEqual(t, "status", s.state.Hooks[0].Status, hooks.HookReplacing)
		why := s.fails(plan, hooks.ReasonFinalizer, "shop/hook", "timed out", "example.com/backup (set by backup-operator)", "remove the finalizer by hand")
		wantEqual(t, "finalizers", why.Finalizers, []hooks.Finalizer{{Name: "example.com/backup", Manager: "backup-operator"}})
		s.wantEndedAfter(2 * time.Minute)
		s.wantWrites("delete " + hook)

		must(t, s.RemoveFinalizer(named(hook), "example.com/backup"))
		s.state = s.state.Retry()
		s.succeeds(plan)
	}
}

func TestAnOrphaningDeleteIsNeverRepeated(t *testing.T) {
	s := newScene(t)
	s.put(object("ConfigMap hook"))
	s.put(object("Secret dependent", ownedBy(s.live("ConfigMap hook"))))
	s.StallCollector()
	must(t, s.Remove(named("ConfigMap hook"), metav1.DeletePropagationOrphan))
	plan := planOf(t, hooks.Upgrade, object("ConfigMap hook", helm("pre-upgrade")))
	s.fails(plan, hooks.ReasonFinalizer, "orphan", "Do not delete it again")
	s.wantWrites()

	s.ResumeCollector()
	s.state = s.state.Retry()
	s.succeeds(plan)
	wantEqual(t, "the dependent is there", s.live("Secret dependent") != nil, true)
}

func TestTwoRunsOfAJobNeverOverlap(t *testing.T) {
	s := newScene(t)
	s.Script("Job", "migrate", hangs, works)
	s.put(object("Job migrate"))
	s.forget()
	s.StallCollector()
	plan := planOf(t, hooks.Upgrade, object("Job migrate", helm("pre-upgrade")))
	s.until(plan, s.waitsFor(hooks.ReasonOldPodsRunning))
	s.fails(plan, hooks.ReasonCollectorStalled, "Pod shop/migrate", "timed out")
	s.wantPods()

	s.ResumeCollector()
	s.state = s.state.Retry()
	s.succeeds(plan)
	s.wantPods("migrate")
}

func TestACleanupThatFailsIsOnlyAWarning(t *testing.T) {
	for want, behavior := range map[hooks.Outcome]applytest.Behavior{hooks.Succeeded: works, hooks.Failed: exitsWith3} {
		s := newScene(t)
		s.Script("Job", "migrate", behavior)
		s.Fail(applytest.Fault{Verb: applytest.Delete, Kind: "Role", Err: forbidden})
		s.ends(planOf(t, hooks.Install, withRBAC("pre-install", 0)...), want)
		wantDiagnosis(t, s.state.Warnings, hooks.ReasonLeftOver, "Role shop/migrator", "no role allows it")
		wantEqual(t, "the ServiceAccount is gone", s.live("ServiceAccount migrator") == nil, true)
	}
}

func holdersOfData(traits ...trait) objects {
	return objects{
		object("PersistentVolumeClaim data", traits...), object("Namespace extra", traits...), crd("Widget", traits...),
		object("StatefulSet db", append(traits, field("spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Delete"))...),
	}
}

func TestAHookThatHoldsDataIsUpdatedInPlace(t *testing.T) {
	for _, hook := range holdersOfData(argo("PreSync"), argoPolicy("BeforeHookCreation,HookSucceeded")) {
		s, ref := newScene(t), hooks.RefOf(hook)
		s.given(planOf(t, hooks.Install, hook))
		uid := s.Object(ref).GetUID()
		s.succeeds(planOf(t, hooks.Upgrade, hook))
		wantEqual(t, "UID of "+ref.Kind, s.Object(ref).GetUID(), uid)
		wantDiagnosis(t, s.state.Warnings, hooks.ReasonProtected, ref.String())

		s.succeeds(planOf(t, hooks.Upgrade, changed(hook, deletable())))
		s.wantLeft()
	}
}

func TestDataIsPrunedOnlyWithTheOptIn(t *testing.T) {
	s := newScene(t)
	s.given(planOf(t, hooks.Install, holdersOfData()...))
	plan := planOf(t, hooks.Delete, holdersOfData()...)
	s.succeeds(plan)
	s.wantWrites()
	for _, obj := range holdersOfData() {
		wantDiagnosis(t, s.state.Spared, hooks.ReasonProtected, hooks.RefOf(obj).String(), "keelson.dev/allow-delete")
	}
	s.machine.Policy.DeleteProtected, s.state = true, s.state.Restart()
	s.succeeds(plan)
	s.wantLeft()
}

func TestADeleteThatWouldTakeAClaimAlongIsRefused(t *testing.T) {
	s := newScene(t)
	s.put(object("ConfigMap hook"))
	s.put(object("Secret middle", ownedBy(s.live("ConfigMap hook"))))
	s.put(object("PersistentVolumeClaim owned", ownedBy(s.live("Secret middle"))), object("PersistentVolumeClaim unrelated"))

	preview, err := s.machine.PreviewDelete(t.Context(), named("ConfigMap hook"))
	must(t, err)
	claim := named("PersistentVolumeClaim owned")
	wantEqual(t, "preview", preview, hooks.Dependents{Objects: []hooks.Ref{claim, named("Secret middle")}, Protected: []hooks.Ref{claim}})

	plan := planOf(t, hooks.Upgrade, object("ConfigMap hook", helm("pre-upgrade")))
	s.fails(plan, hooks.ReasonProtected, "ConfigMap shop/hook", claim.String())
	s.wantWrites()

	s.machine.Policy.DeleteProtected, s.state = true, s.state.Retry()
	s.succeeds(plan)
	s.Advance(time.Minute)
	wantEqual(t, "claims left", []bool{s.Object(claim) != nil, s.live("PersistentVolumeClaim unrelated") != nil}, []bool{false, true})
}

func TestPreviewDelete(t *testing.T) {
	s := newScene(t)
	s.put(crd("Widget"), object("Widget a"), object("PersistentVolumeClaim data"), object("PersistentVolumeClaim other", inNamespace("default")))
	preview, err := s.machine.PreviewDelete(t.Context(), named("Namespace shop"))
	must(t, err)
	wantEqual(t, "protected in the Namespace", preview.Protected, []hooks.Ref{named("PersistentVolumeClaim data")})

	s.Fail(applytest.Fault{Verb: applytest.List, Kind: "Secret", Err: forbidden})
	preview, err = s.machine.PreviewDelete(t.Context(), hooks.RefOf(crd("Widget")))
	must(t, err)
	wantEqual(t, "objects of the CRD", preview.Objects, []hooks.Ref{named("Widget a")})
	wantEqual(t, "kinds not checked", len(preview.NotChecked), 1)

	if _, err := s.machine.PreviewDelete(t.Context(), named("Secret missing")); !apierrors.IsNotFound(err) {
		t.Errorf("for a missing object: %v", err)
	}
	s.wantWrites()
}

func TestWhatAPruneSpares(t *testing.T) {
	for _, test := range []struct {
		name               string
		live, listed       trait
		onPrune, onRemoval hooks.Reason
	}{
		{"keep on the live object", kept(), wave(0), hooks.ReasonKept, hooks.ReasonKept},
		{"keep in the manifest", wave(0), kept(), hooks.ReasonKept, hooks.ReasonKept},
		{"Prune=false", syncOptions(" prune=False"), wave(0), hooks.ReasonKept, ""},
		{"Delete=false", syncOptions("Delete=false"), wave(0), "", hooks.ReasonKept},
		{"Prune=confirm", syncOptions("Prune=confirm"), wave(0), hooks.ReasonKept, hooks.ReasonKept},
		{"Delete=confirm", syncOptions("Delete=confirm"), wave(0), "", hooks.ReasonKept},
		{"now a hook", helm("test"), wave(0), hooks.ReasonKept, ""},
		{"another owner", annotated("keelson.dev/owner", "blog/blog"), wave(0), hooks.ReasonNotOwned, hooks.ReasonNotOwned},
		{"another UID", wave(0), field("metadata.uid", "earlier"), hooks.ReasonNotOwned, hooks.ReasonNotOwned},
	} {
		for op, want := range map[hooks.Operation]hooks.Reason{hooks.Upgrade: test.onPrune, hooks.Delete: test.onRemoval} {
			t.Run(test.name+" on "+string(op), func(t *testing.T) {
				s := newScene(t)
				s.given(planOf(t, hooks.Install, object("Secret old")))
				must(t, s.Edit(named("Secret old"), "someone-else", test.live))
				s.succeeds(planWith(t, op, hooks.PlanOptions{Prune: objects{object("Secret old", test.listed)}}))
				if want == "" {
					s.wantWrites("delete Secret old")
					return
				}
				s.wantWrites()
				wantDiagnosis(t, s.state.Spared, want, "Secret shop/old")
			})
		}
	}
}

func TestANamespaceOrCRDStaysWhileItHoldsAKeptObject(t *testing.T) {
	s := newScene(t)
	s.machine.Policy = hooks.Policy{DeleteProtected: true, DeleteConfirmed: true}
	manifests := objects{object("Namespace extra"), crd("Widget"), object("Widget a", kept(), inNamespace("extra")), object("Secret a", syncOptions("Delete=confirm"))}
	s.given(planOf(t, hooks.Install, manifests...))
	s.succeeds(planOf(t, hooks.Delete, manifests...))
	s.wantWrites("delete Secret a")
	wantDiagnosis(t, s.state.Spared, hooks.ReasonInUse, "Namespace extra", "Widget extra/a")
	wantDiagnosis(t, s.state.Spared, hooks.ReasonInUse, "widgets.example.com", "Widget extra/a")
}

func TestDeletingARelease(t *testing.T) {
	s := newScene(t)
	manifests := objects{
		object("Job before", helm("pre-delete")), object("Job after", helm("post-delete"), helmPolicy("hook-succeeded")),
		object("Secret leftover", helm("pre-install")), object("Secret kept", helm("pre-install"), kept()), object("Deployment web"),
	}
	s.given(planOf(t, hooks.Install, manifests...))
	s.Script("Job", "before", exitsWith3, works)
	plan := planOf(t, hooks.Delete, manifests...)
	s.fails(plan, hooks.ReasonHookFailed)
	s.wantLeft("Deployment web", "Job before", "Secret kept", "Secret leftover")

	s.state = s.state.Retry()
	s.succeeds(plan)
	s.wantPods("before", "before", "after")
	s.wantLeft("Secret kept")
}

func TestRecreating(t *testing.T) {
	s := newScene(t)
	s.given(planOf(t, hooks.Install, object("Job task"), object("PersistentVolumeClaim data")))
	plan := planOf(t, hooks.Upgrade, object("Job task", runsAs("default")))
	s.fails(plan, hooks.ReasonImmutable, "Job shop/task")

	s.machine.Policy.RecreateImmutable, s.state = true, s.state.Retry()
	s.succeeds(plan)
	s.fails(planOf(t, hooks.Upgrade, object("PersistentVolumeClaim data", syncOptions("Replace=true,Force=true"))), hooks.ReasonProtected)
	s.wantWrites("delete Job task", "apply Job task")
}

func TestRecreatingAHookThatCannotBeAppliedInPlace(t *testing.T) {
	script := func(policy, value string) *unstructured.Unstructured {
		return object("ConfigMap script", helm("pre-upgrade"), helmPolicy(policy), field("immutable", "true"), field("data.key", value))
	}
	t.Run("on request", func(t *testing.T) {
		s := newScene(t)
		s.given(planOf(t, hooks.Upgrade, script("hook-failed", "old")))
		plan := planOf(t, hooks.Upgrade, script("hook-failed", "new"))
		s.fails(plan, hooks.ReasonImmutable, "ConfigMap shop/script")
		s.machine.Policy.RecreateImmutable, s.state = true, s.state.Retry()
		s.succeeds(plan)
		s.wantWrites("delete ConfigMap script", "apply ConfigMap script")
	})
	t.Run("by its policy, when a retry renders it anew", func(t *testing.T) {
		s := newScene(t)
		s.Script("Job", "migrate", exitsWith3, works)
		rendered := func(value string) *hooks.Plan {
			return planWith(t, hooks.Upgrade, revision("1"), script("before-hook-creation", value), object("Job migrate", helm("pre-upgrade")))
		}
		s.fails(rendered("old"), hooks.ReasonHookFailed)
		s.state = s.state.Retry()
		s.succeeds(rendered("new"))
		wantEqual(t, "the script", s.live("ConfigMap script").Object["data"], fromYAML("key: new"))
	})
}

func TestPreviewPruneAgreesWithThePrune(t *testing.T) {
	s := newScene(t)
	manifests := objects{object("Secret plain"), object("Secret kept", kept()), object("ConfigMap owner"), object("PersistentVolumeClaim data"), object("Role gone")}
	s.given(planOf(t, hooks.Install, manifests...))
	s.put(object("PersistentVolumeClaim owned", ownedBy(s.live("ConfigMap owner"))))
	must(t, s.Remove(named("Role gone"), ""))
	plan := planWith(t, hooks.Upgrade, hooks.PlanOptions{Prune: manifests})

	stop := s.Fail(applytest.Fault{Kind: "Secret", Name: "plain", Err: forbidden})
	verdicts, err := hooks.Machine{Getter: s.Cluster, Owner: s.machine.Owner}.PreviewPrune(t.Context(), plan)
	must(t, err)
	stop()
	s.wantWrites()
	got, spared := map[string]string{}, []hooks.Diagnosis{}
	for _, verdict := range verdicts {
		switch name := verdict.Object.Name; {
		case verdict.Err != nil:
			got[name] = "unknown"
		case verdict.Live == nil:
			got[name] = "missing"
		case verdict.Spared != nil:
			got[name], spared = string(verdict.Spared.Reason), append(spared, *verdict.Spared)
		}
	}
	wantEqual(t, "verdicts", got, map[string]string{"plain": "unknown", "gone": "missing", "kept": "Kept", "owner": "Protected", "data": "Protected"})

	s.succeeds(plan)
	s.wantWrites("delete Secret plain")
	wantEqual(t, "spared", s.state.Spared, spared)
}
