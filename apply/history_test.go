package apply_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

const historySecrets = "keelson.history.*"

var errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "", errors.New("no such right"))

// version has an object that only it holds, a migration, and a hook that undoes it.
func (w *world) version(name string, more ...string) apply.Release {
	release := pruning(w.release(append(more,
		web("web:"+name, 1), config("only-"+name, "x"),
		job("migrate", "j:"+name, helmHook("pre-upgrade")), job("undo-"+name, "j:1", helmHook("pre-rollback")))...))
	release.History.Keep = 10
	return release
}

func keeping(count int, release apply.Release) apply.Release {
	release.History.Keep = count
	return release
}

// fail syncs a release whose Deployment fails.
func (w *world) fail(release apply.Release) (apply.Report, error) {
	w.t.Helper()
	w.Script("Deployment", "web", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	report, err := w.try(release)
	if report.Outcome != hooks.Failed {
		w.t.Fatalf("the sync gave %s, %v", report, err)
	}
	return report, err
}

func (w *world) rollBack(to int) apply.Report {
	w.t.Helper()
	report, err := w.tryRollback(to)
	w.must(err)
	return report
}

func (w *world) tryRollback(to int) (apply.Report, error) {
	w.started = nil
	return w.engine.Rollback(w.t.Context(), keeping(10, w.release()), to)
}

func (w *world) wantHistory(want ...string) {
	w.t.Helper()
	revisions, err := w.engine.History(w.t.Context(), w.release())
	w.must(err)
	var got []string
	for _, r := range revisions {
		line := fmt.Sprint(r.Number, " ", r.Operation, " ", r.Outcome)
		if r.RollbackTo > 0 {
			line += fmt.Sprint(" to ", r.RollbackTo)
		}
		if !r.Kept {
			line += " not kept"
		}
		if got = append(got, line); r.Time.IsZero() || (r.Failure == "") != (r.Outcome == hooks.Succeeded || r.Outcome == "") {
			w.t.Errorf("revision is %+v", r)
		}
	}
	w.wantList("history", got, want...)
}

func (w *world) historyParts() (parts []hooks.Ref) {
	for _, obj := range w.Objects() {
		if strings.HasPrefix(obj.GetName(), "keelson.history.") {
			parts = append(parts, hooks.RefOf(obj))
		}
	}
	return parts
}

func (w *world) wantParts(want int) {
	w.t.Helper()
	if parts := w.historyParts(); len(parts) != want {
		w.t.Errorf("the history is in %v, want %d Secrets", parts, want)
	}
}

func (w *world) wantImage(want string) {
	w.t.Helper()
	if text, _ := json.Marshal(w.Object(webRef).Object["spec"]); !strings.Contains(string(text), `"image":"`+want+`"`) {
		w.t.Errorf("the Deployment is %s, want the image %s", text, want)
	}
}

func (w *world) wantError(err, kind error, fragment string) {
	w.t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), fragment) {
		w.t.Errorf("error is %v, want %v with %q", err, kind, fragment)
	}
}

func (w *world) wantWarning(report apply.Report, fragment string) {
	w.t.Helper()
	if !slices.ContainsFunc(report.Warnings, func(why hooks.Diagnosis) bool { return strings.Contains(why.Message, fragment) }) {
		w.t.Errorf("the warnings %v lack %q", report.Warnings, fragment)
	}
}

func TestNoHistoryUnlessAsked(t *testing.T) {
	w := newWorld(t)
	w.sync(keeping(0, w.version("1")))
	w.sync(keeping(0, w.version("2")))
	w.wantHistory()
	_, err := w.tryRollback(0)
	w.wantError(err, apply.ErrNoRevision, "no history")
	w.delete(w.release())
	for _, call := range w.Calls() {
		if call.Ref.Kind == "Secret" && call.Ref.Name != recordName {
			t.Errorf("a release without history made the call %s", call)
		}
	}
}

func TestRetriesAndRepairsAreNoRevisions(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	_, _ = w.fail(w.version("2"))
	w.wantHistory("1 install Succeeded", "2 upgrade Failed")
	w.must(w.Remove(webRef, metav1.DeletePropagationBackground))
	w.sync(w.version("2"))
	w.wantHistory("1 install Succeeded", "2 upgrade Succeeded")

	w.must(w.Remove(webRef, metav1.DeletePropagationBackground))
	_, _ = w.fail(w.version("2"))
	w.must(w.Remove(webRef, metav1.DeletePropagationBackground))
	w.sync(w.version("2", job("probe-x7", "j:1", helmHook("test"))))
	w.wantHistory("1 install Succeeded", "2 upgrade Succeeded")
	w.wantParts(2)
}

func TestNothingToDoCostsNoMoreWithHistory(t *testing.T) {
	calls := func(t *testing.T, history apply.HistoryPolicy) (calls []string) {
		w := &world{Cluster: applytest.New("shop"), t: t}
		w.engine = apply.New(w.Cluster, apply.Options{Concurrency: 1})
		for _, name := range []string{"1", "2", "3", "3"} {
			release := w.version(name)
			release.History = history
			w.sync(release)
		}
		for _, call := range w.Calls() {
			calls = append(calls, call.String())
		}
		return calls
	}
	without, with := calls(t, apply.HistoryPolicy{}), calls(t, apply.HistoryPolicy{Keep: 2, RollbackOnFailure: true})
	if len(without) == 0 || !slices.Equal(with, without) {
		t.Errorf("the calls are\n%v with history, and\n%v without", with, without)
	}
}

func TestLastGoodRevisionIsNeverDropped(t *testing.T) {
	w := newWorld(t)
	w.sync(keeping(2, w.version("1")))
	w.sync(keeping(2, w.version("2")))
	for _, name := range []string{"3", "4", "5"} {
		_, _ = w.fail(keeping(2, w.version(name)))
	}
	w.wantHistory("2 upgrade Succeeded", "5 upgrade Failed")
	w.wantParts(2)
	w.sync(keeping(1, w.version("6")))
	w.wantHistory("6 upgrade Succeeded")
	w.wantParts(1)
}

func TestSyncWithoutHistoryStillCountsAsARevision(t *testing.T) {
	w := newWorld(t)
	w.sync(w.version("1"))
	w.sync(keeping(0, w.version("2")))
	w.sync(keeping(0, w.version("3")))
	_, _ = w.fail(w.version("4"))
	w.wantHistory("1 install Succeeded", "3 upgrade Succeeded not kept", "4 upgrade Failed")
	_, err := w.tryRollback(0)
	w.wantError(err, apply.ErrNoRevision, "revision 3 were not kept")
	w.rollBack(1)
	w.wantImage("web:1")
}

func TestRefusedHistoryOnlyWarns(t *testing.T) {
	for _, verb := range []applytest.Verb{applytest.Get, applytest.Create} {
		t.Run(string(verb), func(t *testing.T) {
			w := newWorld(t)
			w.Fail(applytest.Fault{Verb: verb, Name: historySecrets, Err: errForbidden})
			w.wantWarning(w.sync(w.version("1")), "revision 1 are not kept")
			w.wantHistory("1 install Succeeded not kept")
			w.wantParts(0)
			w.wantList("warnings of the delete", reasonsOf(w.delete(w.release()).Warnings))
		})
	}
}

func TestWarningsAboutTheHistoryNameTheRelease(t *testing.T) {
	w := newWorld(t)
	w.Fail(applytest.Fault{Verb: applytest.Create, Name: historySecrets, Err: errForbidden})
	var named []string
	release := w.version("1")
	release.OnEvent = func(event hooks.Event) {
		if event.Type == hooks.EventWarning {
			named = append(named, event.Release)
		}
	}
	w.sync(release)
	w.wantList("releases that the warnings name", named, "shop/shop")
}

func TestWebhookThatIsNotUpYetHoldsNoRunUp(t *testing.T) {
	w := newWorld(t)
	down := apierrors.NewInternalError(errors.New(`failed calling webhook "secrets.example.com": no endpoints available`))
	w.Schedule(time.Second/2, w.Fail(applytest.Fault{Verb: applytest.Create, Name: historySecrets, Err: down}))
	w.wantList("warnings", reasonsOf(w.sync(w.version("1")).Warnings))
	w.wantHistory("1 install Succeeded")

	w.Fail(applytest.Fault{Verb: applytest.Create, Name: historySecrets, Err: down})
	w.wantWarning(w.sync(w.version("2")), "a webhook does not answer")
}

func reasonsOf(warnings []hooks.Diagnosis) (reasons []string) {
	for _, why := range warnings {
		reasons = append(reasons, string(why.Reason))
	}
	return reasons
}

func TestRevisionsThatCouldNotBeDeletedGoLater(t *testing.T) {
	w := newWorld(t)
	w.sync(keeping(1, w.version("1")))
	allow := w.Fail(applytest.Fault{Verb: applytest.Delete, Name: historySecrets, Err: errForbidden})
	w.wantWarning(w.sync(keeping(1, w.version("2"))), "could not be deleted")
	allow()
	w.sync(keeping(1, w.version("3")))
	w.wantParts(1)
}

func noise(size int) string {
	random := make([]byte, size)
	_, _ = rand.Read(random) // it never fails
	return base64.StdEncoding.EncodeToString(random)
}

func TestRevisionLargerThanASecret(t *testing.T) {
	w := newWorld(t)
	values := []string{noise(600 << 10), noise(600 << 10), noise(600 << 10), noise(600 << 10)}
	var large []string
	for i, value := range values {
		large = append(large, config(fmt.Sprint("large-", i), value))
	}
	w.sync(w.version("1", large...))
	w.wantParts(3)
	w.sync(w.version("2"))
	w.rollBack(0)
	w.wantField(coreRef("ConfigMap", "large-3"), values[3], "data", "value")
	w.delete(w.release())
	w.wantParts(0)
}

func TestHistoryGoesWithTheRelease(t *testing.T) {
	forget := func(w *world) { w.must(w.engine.Forget(w.t.Context(), w.release())) }
	for name, end := range map[string]func(w *world, first apply.Record){
		"delete": func(w *world, _ apply.Record) { w.delete(w.release()) },
		"forget": func(w *world, _ apply.Record) { forget(w) },
		"forget without the right to list": func(w *world, _ apply.Record) {
			w.Fail(applytest.Fault{Verb: applytest.List, Err: errForbidden})
			forget(w)
		},
		"forget a damaged record": func(w *world, _ apply.Record) {
			w.putRecord([]byte("damaged"))
			forget(w)
		},
		"delete a restored record": func(w *world, first apply.Record) {
			w.putRecord(first.Data)
			w.delete(w.release())
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			neighbour := keeping(1, w.release(config("theirs", "1")))
			neighbour.Name = "shop.v1"
			w.sync(neighbour)
			w.sync(w.version("1"))
			first := w.storedRecord()
			w.sync(w.version("2"))
			end(w, first)
			w.wantParts(1)
		})
	}
}

func (w *world) storedRecord() apply.Record {
	stored, err := apply.NewSecretStore(w.Cluster).Load(w.t.Context(), shop)
	w.must(err)
	return stored
}

func (w *world) putRecord(data []byte) {
	_, err := apply.NewSecretStore(w.Cluster).Save(w.t.Context(), shop, apply.Record{Data: data, Version: w.storedRecord().Version})
	w.must(err)
}

// plainStore has only the methods that every Store has, and little room.
type plainStore struct{ apply.Store }

func (plainStore) MaxSize() int { return 64 << 10 }

func TestAnyStoreKeepsHistory(t *testing.T) {
	w, memory := newWorld(t), &apply.MemoryStore{}
	w.engine = apply.New(w.Cluster, apply.Options{Store: plainStore{memory}})
	long := func(release apply.Release) apply.Release {
		release.Name = strings.Repeat("shop.", 12) + "eu1"
		return release
	}
	w.sync(long(w.version("1", config("large", noise(100<<10)))))
	w.sync(long(w.version("2")))
	names, err := memory.List(t.Context(), "")
	w.must(err)
	for _, name := range names {
		namesake := apply.Release{Name: name.Name, Namespace: name.Namespace}
		if _, err := apply.New(w.Cluster, apply.Options{}).History(t.Context(), namesake); !errors.Is(err, apply.ErrNotFound) {
			t.Errorf("%s is no valid name for a release: %v", name, err)
		}
	}
	_, err = w.engine.Rollback(t.Context(), long(w.release()), 0)
	w.must(err)
	w.wantImage("web:1")
	_, err = w.engine.List(t.Context(), "shop")
	w.wantError(err, errors.ErrUnsupported, "StoreLister")

	w.delete(long(w.release()))
	if left, _ := memory.List(t.Context(), ""); len(names) != 4 || len(left) > 0 {
		t.Errorf("the store held %v, and still holds %v", names, left)
	}
}

// singleStore is a host's store for one release, which pays no heed to names.
type singleStore struct{ apply.Store }

func (s singleStore) Load(ctx context.Context, _ types.NamespacedName) (apply.Record, error) {
	return s.Store.Load(ctx, shop)
}

func (s singleStore) Save(ctx context.Context, _ types.NamespacedName, record apply.Record) (string, error) {
	return s.Store.Save(ctx, shop, record)
}

func TestStoreThatIgnoresNamesKeepsItsRecord(t *testing.T) {
	w := newWorld(t)
	w.engine = apply.New(w.Cluster, apply.Options{Store: singleStore{&apply.MemoryStore{}}})
	w.sync(keeping(1, w.version("1")))
	w.wantWarning(w.sync(keeping(1, w.version("2"))), "holds something else")
	w.wantHistory("2 upgrade Succeeded not kept")
}

func TestList(t *testing.T) {
	for name, store := range map[string]apply.Store{"secrets": nil, "memory": &apply.MemoryStore{}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if store == nil {
				store = apply.NewSecretStore(w.Cluster)
			}
			w.engine = apply.New(w.Cluster, apply.Options{Store: store})
			w.sync(w.version("1"))
			_, _ = w.fail(w.version("2"))
			w.sync(apply.Release{Name: "mail", Namespace: "annex", CreateNamespace: true, Objects: parse(config("a", "1"))})
			_, err := store.Save(t.Context(), types.NamespacedName{Namespace: "shop", Name: "broken"}, apply.Record{Data: []byte("?")})
			w.must(err)
			list := func(namespace string) (lines []string) {
				releases, err := w.engine.List(t.Context(), namespace)
				w.must(err)
				for _, r := range releases {
					lines = append(lines, fmt.Sprintf("%s/%s %d %s %s %t", r.Namespace, r.Name, r.Number, r.Operation, r.Outcome, r.Error != ""))
				}
				return lines
			}
			w.wantList("all", list(""), "annex/mail 0 install Succeeded false", "shop/broken 0   true", "shop/shop 2 upgrade Failed false")
			w.wantList("annex", list("annex"), "annex/mail 0 install Succeeded false")
			w.wantList("elsewhere", list("elsewhere"))
			_, err = w.engine.List(t.Context(), "No_Name")
			w.wantError(err, nil, `namespace "No_Name"`)
		})
	}
}

func TestAReleaseMayBeNamedLikeAPartOfAHistory(t *testing.T) {
	for name, store := range map[string]apply.Store{"secrets": nil, "memory": &apply.MemoryStore{}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.engine = apply.New(w.Cluster, apply.Options{Store: store})
			lookalike := keeping(10, w.release(config("other", "1"), job("seed", "j:1", helmHook("pre-install"))))
			lookalike.Name = "shop.v1-0123456789ab-1"
			w.sync(lookalike)
			record := hooks.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "keelson.release." + lookalike.Name}
			if store == nil && w.Object(record) == nil {
				t.Errorf("%s is missing", record)
			}
			w.sync(w.version("1"))
			wantReleases := func(want ...string) {
				t.Helper()
				releases, err := w.engine.List(t.Context(), "shop")
				w.must(err)
				var names []string
				for _, r := range releases {
					names = append(names, r.Name+r.Error)
				}
				w.wantList("releases", names, want...)
			}
			wantReleases("shop", lookalike.Name)

			w.delete(w.version("1"))
			wantReleases(lookalike.Name)
			w.sync(lookalike)
			w.wantList("hooks", w.started)
			w.delete(lookalike)
			wantReleases()
			w.wantParts(0)
		})
	}
}

func TestBadHistoryPolicy(t *testing.T) {
	w := newWorld(t)
	_, err := w.try(keeping(-1, w.version("1")))
	w.wantError(err, nil, "negative")
	_, err = w.try(keeping(0, guarded(w.version("1"))))
	w.wantError(err, nil, "needs a history")
	w.wantList("writes", w.Writes())
}

// The fixture is a store after an install, and an upgrade that failed and has yet to be rolled back.
func TestFormat1History(t *testing.T) {
	const path = "testdata/history-1.json"
	w, store := newWorld(t), &apply.MemoryStore{}
	w.engine = apply.New(w.Cluster, apply.Options{Store: store})
	w.sync(w.version("1"))
	w.Script("Deployment", "web", applytest.Behavior{ExitCode: 1}, applytest.Behavior{})
	bad := guarded(w.version("2"))
	for failed := false; !failed; {
		report, after, err := w.engine.StepSync(t.Context(), bad)
		w.must(err)
		failed = report.Rollback != nil
		w.Advance(after)
	}

	fixture := map[string][]byte{}
	text, err := os.ReadFile(path)
	if os.IsNotExist(err) && *writeFixtures {
		names, _ := store.List(t.Context(), "shop")
		for _, name := range names {
			stored, _ := store.Load(t.Context(), name)
			fixture[name.Name] = stored.Data
		}
		text, _ = json.MarshalIndent(fixture, "", " ")
		err = os.WriteFile(path, append(text, '\n'), 0o644)
	}
	w.must(errors.Join(err, json.Unmarshal(text, &fixture)))
	store = &apply.MemoryStore{}
	for name, data := range fixture {
		_, err := store.Save(t.Context(), types.NamespacedName{Namespace: "shop", Name: name}, apply.Record{Data: data})
		w.must(err)
	}
	w.engine, w.started = apply.New(w.Cluster, apply.Options{Store: store}), nil

	w.wantHistory("1 install Succeeded", "2 upgrade Failed")
	w.wantRolledBack(w.stepToEnd(w.engine.StepSync, bad), 1)
	w.wantList("hooks", w.started, "undo-1")
	w.wantImage("web:1")
}
