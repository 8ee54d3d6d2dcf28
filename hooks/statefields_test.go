package hooks_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// These fixtures pin the optional fields that version 1 has gained since it was released.

// loadFixture puts a saved state in place of the scene's, and requires it to hold the parts.
func (s *scene) loadFixture(name string, parts ...string) {
	s.t.Helper()
	path := filepath.Join("testdata", "state", name+".json")
	if _, err := os.Stat(path); err != nil && *update {
		must(s.t, os.WriteFile(path, indented(s.t, s.state), 0o644))
	}
	saved, err := os.ReadFile(path)
	must(s.t, err)
	s.state = hooks.State{}
	must(s.t, json.Unmarshal(saved, &s.state))
	wantEqual(s.t, "the state written back", string(indented(s.t, s.state)), string(saved))
	for _, part := range parts {
		if !strings.Contains(string(saved), `"`+part+`"`) {
			s.t.Errorf("%s lacks %s", path, part)
		}
	}
}

func TestSavedStatesWithLaterFieldsAreStillUnderstood(t *testing.T) {
	s := newScene(t)
	s.machine.Policy.FailFast = true
	s.Script("Deployment", "web", crashLoops, works)
	version := func(replicas, testHook string) *hooks.Plan {
		manifests := objects{
			object("Job migrate", helm("pre-upgrade"), annotated("keelson.dev/run-when", "hook-changed")),
			object("Job "+testHook, helm("test")), object("Deployment web", field("spec.replicas", replicas)),
		}
		for _, suffix := range "abcdefghijk" {
			manifests = append(manifests, object("Deployment slow-"+string(suffix), field("spec.replicas", replicas)))
		}
		return planOf(t, hooks.Upgrade, manifests...)
	}
	for _, suffix := range "abcdefghijk" {
		s.Script("Deployment", "slow-"+string(suffix), hangs, works)
	}
	// The cluster is brought to where it was, under the random values that its marks had then.
	s.state.Cursor.Series, s.state.Cursor.Salt = "fixture", "fixture"
	failAsInFixture := func() {
		s.until(version("1", "probe"), func() bool { s.state.Cursor.Nonce = "fixture"; return s.state.Done() })
	}
	recovers := func(recovery hooks.Recovery) bool {
		s.Advance(time.Hour)
		var err error
		s.state, _, err = s.machine.Recover(t.Context(), s.state, recovery)
		must(t, err)
		return !s.state.Done()
	}

	failAsInFixture()
	wantEqual(t, "the first retry is due", recovers(hooks.Recovery{Retries: 1}), true)
	s.loadFixture("v1-timed-retry-due", "timed-retry", "salt", "nonce", "syncContent", "digest", "failingSince", "others", "slow",
		"othersOmitted")
	wantEqual(t, "it follows a plan with another test hook", s.state.Follows(version("1", "check")), true)

	failAsInFixture()
	must(t, s.Edit(named("Deployment web"), "someone", field("spec.replicas", "3")))
	s.loadFixture("v1-retried", "retried", "awaited", "lastSuccesses")
	wantEqual(t, "it goes on while only the first culprit has mended", recovers(hooks.Recovery{RetryWhenReady: true, Retries: 1}), false)

	for _, suffix := range "abcdefghijk" {
		must(t, s.Edit(named("Deployment slow-"+string(suffix)), "someone", field("spec.replicas", "3")))
	}
	wantEqual(t, "it goes on once all have", recovers(hooks.Recovery{RetryWhenReady: true}), true)
	s.loadFixture("v1-carry-on-due", "carry-on")
	s.succeeds(version("2", "probe"))
	wantEqual(t, "runs of migrate", strings.Count(strings.Join(s.pods, " "), "migrate"), 1)
}
