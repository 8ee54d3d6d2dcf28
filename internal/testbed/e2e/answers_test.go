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
	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

// pageGateway answers the first two requests whose URL holds path with a web page.
type pageGateway struct {
	next http.RoundTripper
	path string
	code int
	met  atomic.Int32
}

func (g *pageGateway) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.Contains(request.URL.String(), g.path) || g.met.Add(1) > 2 {
		return g.next.RoundTrip(request)
	}
	page := io.NopCloser(strings.NewReader("<html>gateway</html>"))
	return &http.Response{StatusCode: g.code, Header: http.Header{"Content-Type": {"text/html"}}, Body: page, Request: request}, nil
}

// engineBehind returns a new engine, which has cached nothing.
func (s *scene) engineBehind(gateway *pageGateway) *apply.Engine {
	config := rest.CopyConfig(s.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		gateway.next = next
		return gateway
	})
	client, err := kube.New(config)
	must(s.t, err)
	return apply.New(client, apply.Options{Retry: hooks.Retry{MinDelay: time.Millisecond}})
}

func TestPageInPlaceOfASchemaFailsNoSoundManifest(t *testing.T) {
	s := newScene(t)
	s.NoWait = true
	s.put(widgetDefinition(`{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: object}}}}}`))
	for _, code := range []int{http.StatusOK, http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway} {
		release := s.with(document("$NS.example.com/v1", "Widget", "a", "size: null"))
		s.awaitSchema(release.Objects[0])
		_, err := s.engineBehind(&pageGateway{path: "/openapi/", code: code}).Preview(s.context(), release)
		must(t, err)

		// Another process carries the run on, so the write itself has to ask for the schema.
		_, _, err = s.engine().StepSync(s.context(), release)
		must(t, err)
		_, err = s.engineBehind(&pageGateway{path: "/openapi/", code: code}).Sync(s.context(), release)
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
	_, err = s.engineBehind(&pageGateway{path: "dryRun", code: http.StatusBadGateway}).Sync(s.context(), release)
	must(t, err)
}
