package kube_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

// These tests script what a healthy API server never does.

const (
	coreDiscovery = `{"kind":"APIResourceList","groupVersion":"v1","resources":[` +
		`{"name":"configmaps","kind":"ConfigMap","namespaced":true},{"name":"secrets","kind":"Secret","namespaced":true}]}`
	settingsJSON = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings","namespace":"shop"}}`
)

var (
	settings      = hooks.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "settings"}
	watchSettings = hooks.WatchOptions{APIVersion: "v1", Kind: "ConfigMap"}
)

func serve(t *testing.T, handler http.HandlerFunc) *rest.Config {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

// serveObjects answers discovery itself and leaves the rest to handler.
func serveObjects(t *testing.T, handler http.HandlerFunc) *rest.Config {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/api/v1") {
			answer(http.StatusOK, coreDiscovery)(w, r)
			return
		}
		handler(w, r)
	})
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func staySilent(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func getSettings(ctx context.Context, client *kube.Client) error {
	return errorOf(client.Get(ctx, settings, hooks.GetOptions{}))
}

func TestNewLeavesTheConfigAlone(t *testing.T) {
	extension := &runtime.Unknown{Raw: []byte("{}")}
	config := &rest.Config{Host: "https://127.0.0.1:1", Timeout: time.Second, ExecProvider: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "login", Config: extension,
	}}
	before := *config
	newClient(t, config)
	if difference := cmp.Diff(before, *config); difference != "" || config.ExecProvider.Config != extension {
		t.Errorf("the config changed:\n%s", difference)
	}
	for _, bad := range []*rest.Config{nil, {}, {Host: "https://127.0.0.1:1", TLSClientConfig: rest.TLSClientConfig{CAData: []byte("junk")}}} {
		if _, err := kube.New(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func TestBadInputSendsNothing(t *testing.T) {
	client, ctx := newClient(t, serveObjects(t, func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("sent %s %s", r.Method, r.URL)
	})), t.Context()
	for _, ref := range []hooks.Ref{
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop"},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: ".."},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "a/status"},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "a%2Fb"},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "..", Name: "a"},
		{APIVersion: "v1", Kind: "ConfigMap", Name: "a"},
		{APIVersion: "v1", Namespace: "shop", Name: "a"},
		{Kind: "ConfigMap", Namespace: "shop", Name: "a"},
		{APIVersion: "apps/", Kind: "Deployment", Namespace: "shop", Name: "a"},
		{APIVersion: "../v1", Kind: "ConfigMap", Namespace: "shop", Name: "a"},
		{APIVersion: "a/b/c", Kind: "ConfigMap", Namespace: "shop", Name: "a"},
		{},
	} {
		obj := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": map[string]any{"namespace": ref.Namespace, "name": ref.Name},
		}}
		wantError(t, fmt.Sprintf("a delete of %#v", ref), client.Delete(ctx, ref, hooks.DeleteOptions{}), apierrors.IsBadRequest)
		wantError(t, fmt.Sprintf("an apply of %#v", ref), errorOf(client.Apply(ctx, obj, applyOptions)), apierrors.IsBadRequest)
	}
	unsendable := controlplane.Objects(t, settingsJSON)[0]
	unsendable.Object["ratio"] = math.NaN()
	for _, obj := range []*unstructured.Unstructured{nil, {}, unsendable} {
		wantError(t, fmt.Sprint("a create of ", obj), errorOf(client.Create(ctx, obj, createOptions)), apierrors.IsBadRequest)
	}
	wantError(t, "the logs of a ConfigMap", errorOf(client.Logs(ctx, settings, hooks.LogOptions{})), apierrors.IsBadRequest)
}

func TestSilentServerIsAPassingError(t *testing.T) {
	for name, config := range map[string]*rest.Config{"discovery": serve(t, staySilent), "objects": serveObjects(t, staySilent)} {
		config.Timeout = 50 * time.Millisecond
		client := newClient(t, config)
		for _, err := range []error{
			getSettings(t.Context(), client),
			client.Delete(t.Context(), settings, hooks.DeleteOptions{}),
			errorOf(client.Watch(t.Context(), watchSettings)),
		} {
			if !apierr.IsPassing(err) || errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "no answer from "+config.Host) {
				t.Errorf("silent %s gave %v", name, err)
			}
		}
	}
}

func TestWatchOutlastsTheTimeoutAndEndsOnAnError(t *testing.T) {
	const timeout = 300 * time.Millisecond
	config := serveObjects(t, func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		time.Sleep(2 * timeout)
		fmt.Fprintln(w, `{"type":"BOOKMARK","object":{"kind":"ConfigMap"}}`)
		fmt.Fprintln(w, `{"type":"ADDED","object":`+settingsJSON+`}`)
		fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","code":410}}`)
	})
	config.Timeout = timeout
	var events []string
	controlplane.Eventually(t, "a watch that starts in time", func() error {
		w, err := newClient(t, config).Watch(t.Context(), watchSettings)
		if err != nil {
			return err
		}
		for event := range w.ResultChan() {
			events = append(events, string(event.Type))
		}
		return nil
	})
	if !cmp.Equal(events, []string{"ADDED"}) {
		t.Errorf("got %v", events)
	}
}

func TestStrangeAnswersAreNeitherMissingNorUnserved(t *testing.T) {
	for name, config := range map[string]*rest.Config{
		"a web page":              serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }),
		"other JSON":              serve(t, answer(http.StatusOK, `{"ok":true}`)),
		"404 for everything":      serve(t, http.NotFound),
		"a listed kind, no route": serveObjects(t, http.NotFound),
		"an object that is null":  serveObjects(t, answer(http.StatusOK, "null")),
	} {
		if err := getSettings(t.Context(), newClient(t, config)); err == nil || apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestProxysRefusalNamesVerbAndResource(t *testing.T) {
	err := getSettings(t.Context(), newClient(t, serveObjects(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "denied by policy", http.StatusForbidden)
	})))
	if !apierrors.IsForbidden(err) || err.Error() != `cannot get resource "configmaps": denied by policy` {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentCallsShareDiscoveryButNotCancellation(t *testing.T) {
	var requests atomic.Int32
	first := make(chan struct{})
	client := newClient(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			close(first)
			staySilent(w, r)
			return
		}
		answer(http.StatusOK, coreDiscovery)(w, r)
	}))
	impatient, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	ask := func(ctx context.Context) { results <- errorOf(client.Map(ctx, settings.GroupVersionKind())) }
	go ask(impatient)
	<-first
	const others = 20
	for range others {
		go ask(t.Context())
	}
	cancel()
	var failures []error
	for range others + 1 {
		if err := <-results; err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) != 1 || !errors.Is(failures[0], context.Canceled) || requests.Load() != 2 {
		t.Errorf("%d requests and these failures: %v", requests.Load(), failures)
	}
}

func TestOnlyTheHostLimitsTheRate(t *testing.T) {
	config := serveObjects(t, answer(http.StatusOK, settingsJSON))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// At client-go's default rate the context would end first.
	client := newClient(t, config)
	for range 400 {
		must(t, getSettings(ctx, client))
	}
	config.QPS, config.Burst = 0.001, 2
	client = newClient(t, config)
	must(t, getSettings(ctx, client))
	if err := getSettings(ctx, client); err == nil || !strings.Contains(err.Error(), "rate") {
		t.Errorf("a request over the limit gave %v", err)
	}
}

func TestOnlyReadsAreRepeated(t *testing.T) {
	var counter controlplane.Counter
	client := newClient(t, counter.Wrap(serveObjects(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	})))
	wantError(t, "a get", getSettings(t.Context(), client), apierrors.IsTooManyRequests)
	wantError(t, "a delete", client.Delete(t.Context(), settings, hooks.DeleteOptions{}), apierrors.IsTooManyRequests)
	if counter.Count(controlplane.Request.IsRead) != 4 || counter.Count(controlplane.Request.IsWrite) != 1 {
		t.Errorf("sent %v", counter.Requests())
	}
}

func TestListReadsEveryPageAndSurvivesCompaction(t *testing.T) {
	page := func(next string, names ...string) http.HandlerFunc {
		return answer(http.StatusOK, `{"kind":"ConfigMapList","metadata":{"continue":"`+next+`"},"items":[{"metadata":{"name":"`+
			strings.Join(names, `"}},{"metadata":{"name":"`)+`"}}]}`)
	}
	for name, second := range map[string]http.HandlerFunc{
		"two pages":  page("", "b"),
		"compaction": answer(http.StatusGone, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`),
	} {
		client := newClient(t, serveObjects(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.FormValue("continue") == "more":
				second(w, r)
			case r.FormValue("limit") != "":
				page("more", "a")(w, r)
			default:
				page("", "a", "b")(w, r)
			}
		}))
		objects, err := client.List(t.Context(), hooks.ListOptions{APIVersion: "v1", Kind: "ConfigMap"})
		if err != nil || len(objects) != 2 || objects[1].GetName() != "b" {
			t.Errorf("%s gave %v, %v", name, objects, err)
		}
	}
}

// syncBuffer takes what client-go logs, from any goroutine.
type syncBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func TestLogHoldsNoWarningAndNoSecret(t *testing.T) {
	const secretJSON = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"login","namespace":"shop"},"stringData":{"password":"hunter2"}}`
	config := serveObjects(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Warning", `299 - "this kind is deprecated"`)
		body, _ := io.ReadAll(r.Body)
		answer(http.StatusOK, string(body))(w, r)
	})
	logOf := func(manifest string, verbosity int) string {
		var log syncBuffer
		logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&log), textlogger.Verbosity(verbosity)))
		must(t, errorOf(newClient(t, config).Apply(klog.NewContext(t.Context(), logger), controlplane.Objects(t, manifest)[0], applyOptions)))
		return log.text.String()
	}
	if log := logOf(settingsJSON, 0); log != "" {
		t.Errorf("logged %s", log)
	}
	if log := logOf(settingsJSON, 10) + logOf(secretJSON, 10); strings.Contains(log, "hunter2") || !strings.Contains(log, "APIResourceList") {
		t.Errorf("want the body of discovery and not the Secret's, got %s", log)
	}
	var warnings bytes.Buffer
	config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	if logOf(settingsJSON, 0); !strings.Contains(warnings.String(), "deprecated") {
		t.Errorf("the host's handler got %q", &warnings)
	}
}
