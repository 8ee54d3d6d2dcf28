package e2e_test

import (
	"context"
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
