package e2e_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

const forcedReplace = "Replace=true,Force=true"

// previewReplace returns the preview of documents, which must replace the first of them.
func (s *scene) previewReplace(documents ...string) apply.Preview {
	s.t.Helper()
	preview, err := s.engine().Preview(s.context(), s.with(documents...))
	must(s.t, err)
	equal(s.t, "the previewed action", preview.Objects[0].Action, diff.ActionReplace)
	return preview
}

func (s *scene) restartCount(workload string) string {
	s.t.Helper()
	return object.String(s.live(workload).Object, "spec", "template", "metadata", "annotations", object.RestartAnnotation)
}

func readingSettings(workload string) string {
	return strings.Replace(workload, "containers: [{", "containers: [{envFrom: [{configMapRef: {name: settings}}], ", 1)
}

func TestFinishedJobThatIsReplacedIsCreatedAgain(t *testing.T) {
	s := newScene(t)
	once := job("once", "app:1", "ttlSecondsAfterFinished: 900", syncOptions(forcedReplace))
	s.sync(once)
	s.patch("Job/once", "person", `{"spec": {"ttlSecondsAfterFinished": 5000}}`)
	s.previewReplace(once)
	equal(t, "the result", results(s.sync(once))["Job/once"], apply.Created)
	s.wantField("Job/once", "spec.ttlSecondsAfterFinished", int64(900))
}

func TestHeldTimeToLiveIsNoReasonToReplaceAJob(t *testing.T) {
	for name, next := range map[string]string{"resumed": "a: one", "superseded": "a: two"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			once := job("once", "app:1", "ttlSecondsAfterFinished: 900", syncOptions(forcedReplace))
			ctx, interrupt := context.WithCancel(s.context())
			defer interrupt()
			first := s.with(once, configMap("settings", "a: one"))
			first.OnEvent = func(event hooks.Event) {
				if event.Type == hooks.EventWaiting {
					interrupt()
				}
			}
			_, err := s.engine().Sync(ctx, first)
			mentions(t, err, "canceled")
			s.wantField("Job/once", "spec.ttlSecondsAfterFinished", object.HeldExpiry)
			uid := s.live("Job/once").GetUID()

			preview, err := s.engine().Preview(s.context(), s.with(once, configMap("settings", next)))
			must(t, err)
			equal(t, "the previewed action", preview.Objects[0].Action, diff.ActionNone)
			s.sync(once, configMap("settings", next))
			equal(t, "the Job's UID", s.live("Job/once").GetUID(), uid)
			s.wantField("Job/once", "spec.ttlSecondsAfterFinished", int64(900))
		})
	}
}

func TestReplacedWorkloadOwesNoRestart(t *testing.T) {
	s := newScene(t)
	s.RestartOnChange, s.NoWait = true, true
	web := readingSettings(deployment("web", "app:1", "", syncOptions(forcedReplace)))
	s.sync(web, configMap("settings", "a: one"))
	s.SavedPlan = s.previewReplace(web, configMap("settings", "a: two")).SavedPlan
	s.sync(web, configMap("settings", "a: two"))
	equal(t, "the restart counter", s.restartCount("Deployment/web"), "1")
}

func TestRecreatedStatefulSetKeepsItsRestartCounter(t *testing.T) {
	s := newScene(t)
	s.RestartOnChange, s.NoWait, s.Policy.RecreateImmutable = true, true, true
	db := func(service string) string {
		return readingSettings(builtin("StatefulSet", "db", fmt.Sprintf(`spec: {serviceName: %s, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: db}]}}}`, service)))
	}
	s.sync(db("first"), configMap("settings", "a: one"))
	s.sync(db("second"), configMap("settings", "a: two"))
	equal(t, "the counter after a restart that came with a re-creation", s.restartCount("StatefulSet/db"), "1")

	// A template without the counter would roll the pods that the preview promises to keep.
	s.SavedPlan = s.previewReplace(db("third"), configMap("settings", "a: two")).SavedPlan
	s.sync(db("third"), configMap("settings", "a: two"))
	equal(t, "the counter after a re-creation alone", s.restartCount("StatefulSet/db"), "1")
}

func TestPlanOfAnAdoptionHoldsForAReplacedWorkloadUnderAnAutoscaler(t *testing.T) {
	s := newScene(t)
	s.NoWait, s.Policy.Adopt = true, true
	s.run("kubectl", deployment("web", "app:1", "replicas: 2"), "apply", "--filename=-")
	documents := []string{
		deployment("web", "app:2", "", syncOptions(forcedReplace)),
		builtin("HorizontalPodAutoscaler", "web", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"),
	}
	s.SavedPlan = s.previewReplace(documents...).SavedPlan
	s.sync(documents...)
	equal(t, "the image", s.image("Deployment/web"), "app:2")
}

func TestFinishedJobThatDriftsDuringARunIsLeftForTheNextSync(t *testing.T) {
	s := newScene(t)
	once := job("once", "app:1", "ttlSecondsAfterFinished: 900", syncOptions(forcedReplace))
	s.sync(once)
	uid := s.live("Job/once").GetUID()

	documents := []string{once, job("migrate", "app:1", "", hook("pre-upgrade"))}
	upgrade := s.with(documents...)
	upgrade.OnEvent = func(event hooks.Event) {
		if event.Type == hooks.EventHookSucceeded {
			s.patch("Job/once", "person", `{"spec": {"ttlSecondsAfterFinished": 5000}}`)
		}
	}
	_, err := s.engine().Sync(s.context(), upgrade)
	must(t, err)
	equal(t, "the Job's UID", s.live("Job/once").GetUID(), uid)
	s.previewReplace(documents...)
}
