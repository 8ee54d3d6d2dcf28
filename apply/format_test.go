package apply_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

// The fixtures are what users' clusters hold. Never rewrite one: when the format
// changes, add the next and keep these tests passing through a migration.
var writeFixtures = flag.Bool("write-fixtures", false, "write the record fixtures that are missing")

type recordFixture struct {
	Record  json.RawMessage              `json:"record"`
	Objects []*unstructured.Unstructured `json:"objects"`
}

func (w *world) fixtureRelease(version string) apply.Release {
	documents := []string{
		web("web:"+version, 2), config("settings", "1", wave(-1)), claim("data"), widget("v1", "w"),
		strings.Replace(job("seed", "j:1"), "spec: {", "spec: {ttlSecondsAfterFinished: 1, ", 1),
		job("migrate", "j:"+version, helmHook("pre-upgrade")), job("smoke", "j:1", helmHook("post-upgrade")),
		job("backup", "j:1", helmHook("pre-delete")), job("probe", "j:1", helmHook("test")),
	}
	if version == "1" {
		documents = append(documents, config("old", "1"), config("kept", "1", keep))
	}
	release := pruning(w.release(documents...))
	var err error
	release.Ignore, err = normalize.Parse([]byte(`[{kind: Deployment, jsonPointers: [/spec/replicas]}]`))
	w.must(err)
	return release
}

// playHistory plays the history behind a fixture: an install, a test, and an upgrade that may have failed.
func (w *world) playHistory(upgradeFails bool) recordFixture {
	w.must(w.Put("admin", parse(widgetCRD("v1"))...))
	w.sync(w.fixtureRelease("1"))
	_, err := w.engine.Test(w.t.Context(), w.release())
	w.must(err)
	w.Advance(time.Minute)
	w.set(webRef, "autoscaler", int64(5), "spec", "replicas")
	if upgradeFails {
		w.Script("Job", "smoke", applytest.Behavior{ExitCode: 1, Logs: "no route"}, applytest.Behavior{})
	}
	if _, err := w.try(w.fixtureRelease("2")); (err != nil) != upgradeFails {
		w.t.Fatalf("the upgrade gave %v", err)
	}
	return w.asFixture()
}

func (w *world) asFixture() recordFixture {
	stored, err := apply.NewSecretStore(w.Cluster).Load(w.t.Context(), shop)
	w.must(err)
	unpacker, err := gzip.NewReader(bytes.NewReader(stored.Data))
	w.must(err)
	var fixture recordFixture
	fixture.Record, err = io.ReadAll(unpacker)
	w.must(err)
	fixture.Objects = slices.DeleteFunc(w.Objects(), func(obj *unstructured.Unstructured) bool {
		return obj.GetLabels()["keelson.dev/release"] == "" || len(obj.GetOwnerReferences()) > 0
	})
	for _, obj := range fixture.Objects {
		// Only the marks are Keelson's format; the rest comes from the manifests.
		obj.Object = map[string]any{"apiVersion": obj.GetAPIVersion(), "kind": obj.GetKind(), "metadata": map[string]any{
			"name": obj.GetName(), "namespace": obj.GetNamespace(), "uid": string(obj.GetUID()), "annotations": obj.GetAnnotations(),
		}}
	}
	return fixture
}

// restore plays the same history, and then puts the fixture's record and marks in place of today's.
func (w *world) restore(path string, upgradeFails bool) {
	w.restoreOver(w.playHistory(upgradeFails), path)
}

func (w *world) restoreOver(today recordFixture, path string) {
	text, err := os.ReadFile(path)
	if os.IsNotExist(err) && *writeFixtures {
		text, err = json.MarshalIndent(today, "", " ")
		w.must(err)
		err = os.WriteFile(path, append(text, '\n'), 0o644)
	}
	w.must(err)
	var fixture recordFixture
	w.must(json.Unmarshal(text, &fixture))
	var uids []string
	var record struct{ Origin string }
	if w.must(json.Unmarshal(fixture.Record, &record)); record.Origin != "" {
		uids = []string{record.Origin, string(w.Object(coreRef("Secret", recordName)).GetUID())}
	}
	for _, saved := range fixture.Objects {
		ref := hooks.RefOf(saved)
		uids = append(uids, string(saved.GetUID()), string(w.Object(ref).GetUID()))
		w.must(w.Edit(ref, "restore", func(obj *unstructured.Unstructured) { obj.SetAnnotations(saved.GetAnnotations()) }))
	}
	store := apply.NewSecretStore(w.Cluster)
	stored, err := store.Load(w.t.Context(), shop)
	w.must(err)
	stored.Data = packed(strings.NewReplacer(uids...).Replace(string(fixture.Record)))
	_, err = store.Save(w.t.Context(), shop, stored)
	w.must(err)
}

func TestFormat1RecordOfASyncedRelease(t *testing.T) {
	w := newWorld(t)
	w.restore("testdata/record-1-synced.json", false)
	report, err := w.engine.Status(t.Context(), w.release())
	w.must(err)
	w.wantResults(report, "updated web", "unchanged settings", "unchanged data", "unchanged w", "unchanged seed", "pruned old", "spared kept Kept")
	if len(report.Objects[0].Held) != 1 || report.Run != 2 {
		t.Errorf("report is %+v", report)
	}

	w.sync(w.fixtureRelease("2"))
	w.wantList("writes", w.Writes())
	_, err = w.engine.Test(t.Context(), w.release())
	w.must(err)
	w.wantList("test hooks", w.started, "probe")
	w.delete(w.release())
	w.wantList("delete hooks", w.started, "backup")
	w.wantLeft("data", "kept")
}

func TestFormat1RecordOfAFailedUpgrade(t *testing.T) {
	w := newWorld(t)
	w.restore("testdata/record-1-failed.json", true)
	report, err := w.engine.Status(t.Context(), w.release())
	if err != nil || report.Outcome != hooks.Failed || report.Failure.Logs != "no route" {
		t.Errorf("status is %+v, %v", report, err)
	}
	w.sync(w.fixtureRelease("2"))
	w.wantList("hooks of the retry", w.started, "smoke")
}

func TestFormat1RecordOfAJobThatWasSeenToFail(t *testing.T) {
	w := newWorld(t)
	w.Script("Job", "index", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	w.Script("Job", "notify", applytest.Behavior{Takes: 10 * time.Second})
	release := w.release(jobThatExpiresAfter(600), job("notify", "j:1", helmHook("post-install")))
	release.NoWait = true
	w.sync(release)
	w.restoreOver(w.asFixture(), "testdata/record-1-seen-failed.json")
	w.Advance(time.Hour)
	w.wantResults(w.sync(release), "created index")
}
