package apply_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func TestRefusedBeforeTheFirstWrite(t *testing.T) {
	for name, test := range map[string]struct {
		document string
		reason   hooks.Reason
		names    string
	}{
		"duplicate":         {inNamespace("shop", config("a", "2")), hooks.ReasonInvalid, "more than once"},
		"unknown kind":      {widget("v1", "w"), hooks.ReasonKindNotServed, "Widget"},
		"unknown hook kind": {widget("v1", "w", helmHook("post-install")), hooks.ReasonKindNotServed, "Widget"},
		"unserved version":  {widgetCRD("v1") + "\n---\n" + widget("v2", "w"), hooks.ReasonKindNotServed, "example.com/v2"},
		"bad annotation":    {job("j", "j:1", helmHook("pre-instal")), hooks.ReasonInvalid, "pre-instal"},
		"unknown field":     {strings.Replace(web("web:1", 1), "replicas", "replicaz", 1), hooks.ReasonInvalid, "replicaz"},
		"field of a hook":   {strings.Replace(job("j", "j:1", helmHook("post-install")), "backoffLimit", "backoff", 1), hooks.ReasonInvalid, "backoff"},
		"field of new kind": {widgetCRD("v1") + "\n---\n" + widget("v1", "w") + "\ncolour: red", hooks.ReasonInvalid, "colour"},
		"missing namespace": {inNamespace("nowhere", config("b", "1")), hooks.ReasonNamespaceMissing, "namespace neither exists"},
		"the record's name": {document("v1", "Secret", recordName, "", nil), hooks.ReasonInvalid, "reserved"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			release := w.release(config("a", "1"), test.document)
			release.Namespace, release.CreateNamespace = "shop", true
			w.refused(release, test.reason, test.names)
		})
	}
}

func TestMissingNamespaceStopsASyncButNotAPreview(t *testing.T) {
	w := newWorld(t)
	release := w.release(config("a", "1"))
	release.Namespace = "absent"
	w.refused(release, hooks.ReasonNamespaceMissing, "Namespace absent")
	preview, err := w.engine.Preview(t.Context(), release)
	w.must(err)
	w.wantList("objects", actions(preview.Objects), "create a")
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.refused(w.release(widget("v1", "first"), widget("v1", "second")), hooks.ReasonKindNotServed, "first", "second")
}

func TestRefusalHoldsNoSecretValue(t *testing.T) {
	w := newWorld(t)
	_, err := w.try(w.release(document("v1", "Secret", "login", "stringData: {pin: 73218465}", nil)))
	if err == nil || strings.Contains(err.Error(), "73218465") || !strings.Contains(err.Error(), "pin") {
		t.Errorf("error is %v", err)
	}
}

func TestBadReleaseIsAnError(t *testing.T) {
	w := newWorld(t)
	for fragment, release := range map[string]apply.Release{
		"release name":         {Name: "Shop", Namespace: "shop"},
		"1 to 63":              {Name: strings.Repeat("a", 64), Namespace: "shop"},
		"release namespace":    {Name: "shop"},
		`not "delete"`:         {Name: "shop", Namespace: "shop", Operation: hooks.Delete},
		"is nil":               {Name: "shop", Namespace: "shop", Objects: append(parse(), nil)},
		"create the namespace": {Name: "shop", Namespace: "absent"},
	} {
		if _, err := w.try(release); err == nil || !strings.Contains(err.Error(), fragment) {
			t.Errorf("error is %v, want one with %q", err, fragment)
		}
	}
	if _, err := apply.New(nil, apply.Options{}).Sync(t.Context(), w.release()); err == nil {
		t.Error("an engine without a client synced")
	}
}

func TestKindThatTheSyncItselfBrings(t *testing.T) {
	w := newWorld(t)
	w.Schedule(20*time.Second, func() { w.must(w.Put("operator", parse(widgetCRD("v1"))...)) })
	w.wantResults(w.sync(w.release(widget("v1", "w", syncOptions("SkipDryRunOnMissingResource=true")))), "created w")
}

func TestUnreadableObjectStopsTheSync(t *testing.T) {
	w := newWorld(t)
	w.Fail(applytest.Fault{Verb: applytest.Get, Kind: "ConfigMap", Err: apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "a", errors.New("no"))})
	if _, err := w.try(w.release(config("a", "1"))); !apierrors.IsForbidden(err) {
		t.Errorf("error is %v", err)
	}
	w.wantList("writes", w.Writes())
}

func TestPassingErrorsAreRetriedEverywhere(t *testing.T) {
	for _, verb := range []applytest.Verb{applytest.Get, applytest.Map, applytest.DryRun, applytest.Create, applytest.Apply, applytest.Patch, applytest.Delete, applytest.List} {
		for _, afterWrite := range []bool{false, true} {
			t.Run(string(verb), func(t *testing.T) {
				w := newWorld(t)
				w.sync(w.release(config("a", "1"), config("old", "1")))
				w.Fail(applytest.Fault{Verb: verb, Times: 4, AfterWrite: afterWrite, Err: apierrors.NewTooManyRequests("slow down", 1)})
				w.sync(pruning(w.release(config("a", "2"), job("migrate", "j:1", helmHook("pre-upgrade")))))
				w.wantLeft("a", recordName, "migrate")
				w.wantField(coreRef("ConfigMap", "a"), "2", "data", "value")
			})
		}
	}
}

func TestRestartingServerIsNotBelievedAtOnce(t *testing.T) {
	for name, answer := range map[string]error{
		"forbidden":    apierrors.NewForbidden(schema.GroupResource{Resource: "widgets"}, "blue", errors.New("no roles yet")),
		"no such kind": &meta.NoKindMatchError{GroupKind: schema.GroupKind{Group: "example.com", Kind: "Widget"}},
	} {
		// The outage meets another call than the answer does, and outlasts the longest delay between two tries.
		restart := func(t *testing.T, wrongAnswers int) (*world, apply.Release) {
			w := newWorld(t)
			release := w.release(config("a", "1"), widgetCRD("v1"), widget("v1", "blue"), job("migrate", "j:1", helmHook("pre-upgrade")))
			w.sync(release)
			w.Fail(applytest.Fault{Verb: applytest.Get, Kind: "ConfigMap", Times: 9, Err: syscall.ECONNREFUSED})
			w.Fail(applytest.Fault{Verb: applytest.Get, Kind: "Widget", Times: wrongAnswers, Err: answer})
			return w, release
		}
		t.Run(name+" for a moment", func(t *testing.T) {
			w, release := restart(t, 3)
			w.sync(release)
			w.wantList("writes", w.Writes())
		})
		t.Run(name+" for good", func(t *testing.T) {
			w, release := restart(t, 0)
			if _, err := w.try(release); err == nil || strings.Contains(err.Error(), "starting") {
				t.Errorf("error is %v", err)
			}
		})
	}
}

func TestRecreatingAClaimIsRefusedUpFront(t *testing.T) {
	w := newWorld(t)
	w.sync(w.release(config("a", "1"), claim("data")))
	w.refused(w.release(config("a", "2"), claim("data", syncOptions("Replace=true,Force=true"))), hooks.ReasonProtected, "PersistentVolumeClaim shop/data")
}
