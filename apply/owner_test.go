package apply_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

var resourceRef = coreRef("ConfigMap", "resource")

// owned gives a release the host's resource as its owner, and makes that if it is missing.
func (w *world) owned(release apply.Release) apply.Release {
	w.must(w.Put("person", parse(inNamespace("shop", config("resource", "")))...))
	release.OwnerRef = apply.OwnerRef{Ref: resourceRef, UID: w.Object(resourceRef).GetUID()}
	return release
}

func (w *world) wantOwned(want ...string) {
	w.t.Helper()
	var got []string
	for _, obj := range w.Objects() {
		if slices.ContainsFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.Name == "resource" }) {
			got = append(got, strings.Split(obj.GetName(), ".v1-")[0])
		}
	}
	slices.Sort(got)
	w.wantList("owned objects", got, want...)
}

func TestOwnerGetsWhatCanSafelyGoWithIt(t *testing.T) {
	w := newWorld(t)
	release := w.release(
		web("app:1", 1), job("migrate", "app:1", helmHook("pre-install,pre-upgrade")), config("kept", "", keep), claim("data"),
		namespace("annex"), inNamespace("annex", config("far", "")), config("unpruned", "", syncOptions("Prune=false")),
	)
	w.sync(release)
	// Asking for an owner later is a repair.
	w.sync(w.owned(release))
	w.wantList("hooks", w.started)
	w.wantOwned(recordName, "web")
	w.sync(release)
	w.wantOwned()

	release.Objects[0], release.History.Keep = parse(web("app:2", 1))[0], 2
	w.sync(w.owned(release))
	w.wantOwned("keelson.history.shop", recordName, "migrate", "web")
	w.must(w.Remove(resourceRef, metav1.DeletePropagationBackground))
	w.Advance(time.Minute)
	w.wantLeft("annex", "data", "far", "kept", "unpruned")
}

func TestWhatADeleteSparesOutlivesTheOwner(t *testing.T) {
	w := newWorld(t)
	release := w.owned(w.release(config("database", ""), config("pinned", ""), config("plain", "")))
	w.sync(release)
	volume := parse(inNamespace("shop", claim("made-by-operator")))[0]
	volume.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "database", UID: w.Object(coreRef("ConfigMap", "database")).GetUID()}})
	w.must(w.Put("operator", volume))
	w.set(coreRef("ConfigMap", "pinned"), "person", "keep", "metadata", "annotations", "helm.sh/resource-policy")

	_, err := w.engine.Delete(t.Context(), apply.Release{Name: "shop", Namespace: "shop"})
	w.must(errors.Join(err, w.Remove(resourceRef, metav1.DeletePropagationBackground)))
	w.Advance(time.Minute)
	w.wantLeft("database", "pinned")
}

func TestResourceThatIsMadeAgainStartsWithAnInstall(t *testing.T) {
	w := newWorld(t)
	release := w.release(web("app:1", 1), job("install", "app:1", helmHook("pre-install")), job("upgrade", "app:1", helmHook("pre-upgrade")))
	w.sync(w.owned(release))
	// The record and the objects are still there when the new resource comes.
	w.StallCollector()
	w.must(w.Remove(resourceRef, metav1.DeletePropagationBackground))
	if report := w.sync(w.owned(release)); report.Operation != hooks.Install {
		t.Errorf("the operation is %s", report.Operation)
	}
	w.wantList("hooks", w.started, "install")
	w.ResumeCollector()
	w.Advance(time.Minute)
	if !w.sync(w.owned(release)).UpToDate {
		t.Error("the collector took what the new resource owns")
	}

	release.OwnerRef = apply.OwnerRef{Ref: hooks.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "other", Name: "resource"}, UID: "1"}
	if _, err := w.try(release); err == nil || !strings.Contains(err.Error(), "cannot own anything in the namespace shop") {
		t.Errorf("an owner in another namespace gives %v", err)
	}
}

func TestConditionsFollowARelease(t *testing.T) {
	w := newWorld(t)
	var conditions []metav1.Condition
	// follow steps to the end, and returns each different standing on the way.
	follow := func(release apply.Release) (standings []string) {
		for range 500 {
			report, after, err := w.engine.StepSync(t.Context(), release)
			report.SetConditions(&conditions, 3, err)
			w.must(validation.ValidateConditions(conditions, nil).ToAggregate())
			standing := meta.FindStatusCondition(conditions, apply.ConditionReady).Reason
			for _, condition := range conditions {
				if condition.Status == metav1.ConditionTrue {
					standing = condition.Type + " " + standing
				}
			}
			if standings = slices.Compact(append(standings, standing)); after == 0 {
				break
			}
			w.Advance(after)
		}
		return standings
	}
	good := w.release(web("app:1", 1))
	good.History = apply.HistoryPolicy{Keep: 2, RollbackOnFailure: true}
	w.wantList("an install", follow(good), "Reconciling Progressing", "Ready Succeeded")
	w.set(webRef, "controller", int64(0), "status", "availableReplicas")
	w.wantList("a lost pod", follow(good), "NotHealthy")

	bad := good
	bad.Objects = parse(web("app:2", 1))
	w.Script("Deployment", "web", applytest.Behavior{Stuck: applytest.ImagePullFails}, applytest.Behavior{})
	w.wantList("a bad upgrade", follow(bad), "Reconciling Progressing", "Reconciling RollingBack", "Stalled RolledBack")

	bad.Objects = parse(web("app:3", 1, wave(1), `config.kubernetes.io/depends-on: nonsense`))
	w.wantList("a refusal", follow(bad), "Stalled Invalid")
	w.Fail(applytest.Fault{})
	w.wantList("an outage", follow(good), "Reconciling Retrying")
}

func TestEventsTellWhatDrifted(t *testing.T) {
	w := newWorld(t)
	release := w.release(web("app:1", 2), config("lost", ""), config("edited", "1"), password("correct-horse"))
	w.sync(release)
	w.set(webRef, "person", int64(5), "spec", "replicas")
	w.set(coreRef("Secret", "db"), "thief", "c3RvbGVu", "data", "password")
	w.must(w.Remove(coreRef("ConfigMap", "lost"), ""))
	release.Objects = slices.Concat(release.Objects[:2], []*unstructured.Unstructured{parse(config("edited", "2"))[0]}, release.Objects[3:])
	var drifted []string
	release.OnEvent = func(event hooks.Event) {
		if event.Release != "shop/shop" {
			t.Errorf("%s is of the release %q", event, event.Release)
		}
		if event.Type == hooks.EventDrifted {
			drifted = append(drifted, fmt.Sprint(event.Diagnosis))
		}
	}
	report := w.sync(release)
	w.wantList("drift", drifted, "Deployment shop/web: it differs from its manifest in spec.replicas (set by person)",
		"ConfigMap shop/lost: it was deleted", "Secret shop/db: it differs from its manifest in data.password (set by thief)")
	if got, want := report.Progress.String(), "stage 2 of 2 (post, wave 0: wait for health)"; got != want {
		t.Errorf("the progress is %q, want %q", got, want)
	}
}
