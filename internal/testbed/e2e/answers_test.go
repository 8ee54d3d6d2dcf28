package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

// webPage is what a gateway replies in the API server's place.
func webPage(r *http.Request, code int) *http.Response {
	page := io.NopCloser(strings.NewReader("<html>" + http.StatusText(code) + "</html>"))
	return &http.Response{StatusCode: code, Request: r, Header: http.Header{"Content-Type": {"text/html"}}, Body: page}
}

// engineBehindGateway returns a new engine, which has cached nothing. Its first two requests whose URL holds path get a web page.
func (s *scene) engineBehindGateway(path string, code int) *apply.Engine {
	var met atomic.Int32
	behind := &scene{t: s.t, config: rest.CopyConfig(s.config)}
	behind.intercept(func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if !strings.Contains(r.URL.String(), path) || met.Add(1) > 2 {
			return server.RoundTrip(r)
		}
		return webPage(r, code), nil
	})
	return apply.New(behind.client(), apply.Options{Retry: hooks.Retry{MinDelay: time.Millisecond}})
}

func TestPageInPlaceOfASchemaFailsNoSoundManifest(t *testing.T) {
	s := newScene(t)
	s.NoWait = true
	s.put(widgetDefinition(`{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: object}}}}}`))
	for _, code := range []int{http.StatusOK, http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway} {
		release := s.with(document("$NS.example.com/v1", "Widget", "a", "size: null"))
		s.awaitSchema(release.Objects[0])
		_, err := s.engineBehindGateway("/openapi/", code).Preview(s.context(), release)
		must(t, err)

		// Another process carries the run on, so the write itself has to ask for the schema.
		_, _, err = s.engine().StepSync(s.context(), release)
		must(t, err)
		_, err = s.engineBehindGateway("/openapi/", code).Sync(s.context(), release)
		must(t, err)
		s.delete()
	}
}

func TestPageInPlaceOfADryRunHidesNoStaleVersion(t *testing.T) {
	s := newScene(t)
	s.NoWait = true
	s.put(widgetDefinition(widgetVersion("v1", true, false, "size: {type: integer}"), widgetVersion("v2", true, true, "size: {type: integer}, added: {type: string}")))
	release := s.with(widget("v2", "a", "size: 1, added: a"))
	s.awaitSchema(release.Objects[0])
	s.sync(widget("v1", "a", "size: 1"))
	equal(t, "the fallback", s.planned(widget("v2", "a", "size: 1, added: a")).Objects[0].Fallback, diff.FallbackStaleVersion)
	_, _, err := s.engine().StepSync(s.context(), release)
	must(t, err)
	_, err = s.engineBehindGateway("dryRun", http.StatusBadGateway).Sync(s.context(), release)
	must(t, err)
}
