package e2e_test

import (
	"testing"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff"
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
