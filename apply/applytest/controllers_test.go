package applytest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

func TestJobOutcomes(t *testing.T) {
	for name, test := range map[string]struct {
		job        *unstructured.Unstructured
		behavior   applytest.Behavior
		conditions string
		pods       int
		podSays    string
	}{
		"succeeds":              {job("", ""), applytest.Behavior{}, "Complete", 1, "Succeeded"},
		"needs three pods":      {job("completions: 3", ""), applytest.Behavior{}, "Complete", 3, "Succeeded"},
		"fails to its limit":    {job("", ""), applytest.Behavior{ExitCode: 3}, "Failed", 7, "exitCode:3"},
		"fails once":            {job("backoffLimit: 0", ""), applytest.Behavior{ExitCode: 3}, "Failed", 1, "Failed"},
		"is slow":               {job("", ""), applytest.Behavior{Takes: time.Hour}, "", 1, "Running"},
		"hangs":                 {job("", ""), applytest.Behavior{Stuck: applytest.Hangs}, "", 1, "Running"},
		"outlasts its deadline": {job("activeDeadlineSeconds: 9", ""), applytest.Behavior{Stuck: applytest.Hangs}, "Failed", 0, ""},
		"has no image":          {job("", ""), applytest.Behavior{Stuck: applytest.ImagePullFails}, "", 1, "ImagePullBackOff"},
		"has no node":           {job("", ""), applytest.Behavior{Stuck: applytest.Unschedulable}, "", 1, "Unschedulable"},
		"is suspended":          {job("suspend: true", ""), applytest.Behavior{}, "Suspended", 0, ""},
		"lacks a Secret":        {job("backoffLimit: 0", "volumes: [{name: v, secret: {secretName: db}}]"), applytest.Behavior{}, "Failed", 1, `secret "db" not found`},
		"lacks an optional one": {job("", "volumes: [{name: v, secret: {secretName: db, optional: true}}]"), applytest.Behavior{}, "Complete", 1, "Succeeded"},
	} {
		t.Run(name, func(t *testing.T) {
			c := applytest.New()
			c.Script("Job", "mig*", test.behavior)
			ref := put(t, c, test.job)
			c.Advance(time.Minute)
			equal(t, "conditions", holding(c.Object(ref)), test.conditions)
			pods := list(t, c, "Pod")
			equal(t, "pods", len(pods), test.pods)
			for _, pod := range pods {
				if status := fmt.Sprint(pod.Object["status"]); !strings.Contains(status, test.podSays) {
					t.Errorf("pod status %s lacks %q", status, test.podSays)
				}
			}
		})
	}
}

func TestJobWaitsForItsServiceAccountAndFailsOnLosingIt(t *testing.T) {
	c := applytest.New()
	ref := put(t, c, job("backoffLimit: 0", "serviceAccountName: migrator"))
	c.Advance(time.Minute)
	equal(t, "pods without the account", len(list(t, c, "Pod")), 0)
	equal(t, "event", object.String(list(t, c, "Event")[0].Object, "reason"), "FailedCreate")

	account := put(t, c, parse(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: migrator}}`))
	c.Advance(0)
	equal(t, "pods with the account", len(list(t, c, "Pod")), 1)
	must(t, c.Remove(account, ""))
	c.Advance(time.Minute)
	equal(t, "conditions", holding(c.Object(ref)), "Failed")
}

func TestEachStartTakesTheNextBehavior(t *testing.T) {
	c := applytest.New()
	c.Script("Job", "migrate", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	var outcomes []string
	for range 3 {
		ref := put(t, c, job("", ""))
		c.Advance(time.Minute)
		outcomes = append(outcomes, holding(c.Object(ref)))
		must(t, c.Remove(ref, metav1.DeletePropagationBackground))
	}
	equal(t, "outcomes", outcomes, []string{"Failed", "Complete", "Complete"})
}

func TestAStuckDeploymentHasAPodThatSaysWhy(t *testing.T) {
	c := applytest.New()
	c.Script("Deployment", "web", applytest.Behavior{Stuck: applytest.ImagePullFails}, applytest.Behavior{})
	put(t, c, deployment())
	c.Advance(time.Minute)
	equal(t, "the pod names the obstacle", strings.Contains(fmt.Sprint(list(t, c, "Pod")[0]), "ImagePullBackOff"), true)
	put(t, c, edited(deployment(), 2, "spec.replicas"))
	c.Advance(time.Minute)
	equal(t, "pods of a good generation", len(list(t, c, "Pod")), 0)
}

func TestFinishedJobExpires(t *testing.T) {
	c := applytest.New()
	ref := put(t, c, job("ttlSecondsAfterFinished: 10", ""))
	c.Advance(10 * time.Second)
	equal(t, "conditions before the TTL", holding(c.Object(ref)), "Complete")
	c.Advance(time.Second)
	equal(t, "objects after it, namespaces included", len(c.Objects()), 2)
}

func TestGatedPodRunsOnceReleasedAndLogs(t *testing.T) {
	c := applytest.New()
	c.Script("Pod", "", applytest.Behavior{Logs: "one\ntwo\nthree\n"})
	ref := put(t, c, parse(`{apiVersion: v1, kind: Pod, metadata: {name: probe},
		spec: {restartPolicy: Never, schedulingGates: [{name: a.io/b}], containers: [{name: main, image: probe}]}}`))
	c.Advance(time.Minute)
	equal(t, "phase while gated", object.String(c.Object(ref).Object, "status", "phase"), "Pending")
	_, err := c.Patch(t.Context(), ref, []byte(`{"spec":{"schedulingGates":null}}`), hooks.PatchOptions{})
	must(t, err)
	c.Advance(time.Minute)
	equal(t, "phase", object.String(c.Object(ref).Object, "status", "phase"), "Succeeded")
	logs, err := c.Logs(t.Context(), ref, hooks.LogOptions{TailLines: 2, LimitBytes: 7})
	must(t, err)
	equal(t, "logs", logs, "two\nthr")
}

func TestPropagationAndAStalledCollector(t *testing.T) {
	type left struct{ Job, Pod bool }
	for policy, want := range map[metav1.DeletionPropagation]struct{ stalled, resumed left }{
		metav1.DeletePropagationBackground: {left{false, true}, left{false, false}},
		metav1.DeletePropagationForeground: {left{true, true}, left{false, false}},
		metav1.DeletePropagationOrphan:     {left{true, true}, left{false, true}},
		"":                                 {left{true, true}, left{false, true}},
	} {
		t.Run(string(policy), func(t *testing.T) {
			c := applytest.New()
			c.Script("Job", "", applytest.Behavior{Stuck: applytest.Hangs})
			ref := put(t, c, job("", ""))
			settled := func() left {
				c.Advance(time.Minute)
				return left{c.Object(ref) != nil, len(list(t, c, "Pod")) > 0}
			}
			settled()
			c.StallCollector()
			must(t, c.Remove(ref, policy))
			equal(t, "stalled", settled(), want.stalled)
			c.ResumeCollector()
			equal(t, "resumed", settled(), want.resumed)
		})
	}
}

func TestNamespaceTakesItsContentAndWaitsForFinalizers(t *testing.T) {
	c := applytest.New("shop")
	namespace := hooks.Ref{APIVersion: "v1", Kind: "Namespace", Name: "shop"}
	plain := put(t, c, edited(configMap("plain"), "shop", "metadata.namespace"))
	held := put(t, c, edited(configMap("held"), "shop", "metadata.namespace"))
	must(t, c.AddFinalizer(held, "backup", "example.com/backup"))
	must(t, c.Remove(namespace, ""))
	c.Advance(time.Hour)
	equal(t, "existing", []bool{c.Object(plain) != nil, c.Object(held) != nil, c.Object(namespace) != nil}, []bool{false, true, true})
	must(t, c.RemoveFinalizer(held, "example.com/backup"))
	c.Advance(0)
	equal(t, "the namespace exists", c.Object(namespace) != nil, false)
}

func TestCustomKindIsServedWhileItsDefinitionIsEstablished(t *testing.T) {
	c := applytest.New()
	kind := schema.GroupVersionKind{Group: "example.com", Kind: "Widget"}
	unserved := func() bool {
		_, err := c.Map(t.Context(), kind)
		return meta.IsNoMatchError(err)
	}
	c.Script("CustomResourceDefinition", "", applytest.Behavior{Takes: time.Minute})
	crd := put(t, c, widgetCRD())
	equal(t, "unserved at first", unserved(), true)
	c.Advance(time.Minute)
	mapping, err := c.Map(t.Context(), kind)
	must(t, err)
	equal(t, "preferred resource", mapping.Resource, kind.GroupKind().WithVersion("v1").GroupVersion().WithResource("widgets"))

	ref := put(t, c, widget())
	ref.APIVersion = "example.com/v1beta1"
	equal(t, "version read", c.Object(ref).GetAPIVersion(), ref.APIVersion)
	must(t, c.Remove(crd, ""))
	c.Advance(0)
	equal(t, "unserved at last", unserved(), true)
	equal(t, "objects left, namespaces included", len(c.Objects()), 2)
}

func TestStatefulSetClaimsFollowTheRetentionPolicy(t *testing.T) {
	for policy, want := range map[string]int{"Retain": 2, "Delete": 0} {
		c := applytest.New()
		ref := put(t, c, parse(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2,
			persistentVolumeClaimRetentionPolicy: {whenDeleted: `+policy+`}, volumeClaimTemplates: [{metadata: {name: data}}]}}`))
		c.Advance(time.Minute)
		equal(t, "phase", object.String(list(t, c, "PersistentVolumeClaim")[1].Object, "status", "phase"), "Bound")
		must(t, c.Remove(ref, ""))
		c.Advance(time.Minute)
		equal(t, "claims left with "+policy, len(list(t, c, "PersistentVolumeClaim")), want)
	}
}
