package applytest_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func wiredCluster(t *testing.T) (*applytest.Cluster, *wire) {
	c := applytest.New()
	put(t, c, widgetCRD())
	return c, newWire(t, configOf(c), "default")
}

func TestRequestsMeetFaultsAndAreRecorded(t *testing.T) {
	c, w := wiredCluster(t)
	c.Advance(time.Hour)
	c.Fail(applytest.Fault{Verb: applytest.Create, Name: "blue", Times: 1, AfterWrite: true, Err: syscall.ECONNRESET})
	_, err := w.widgets.Create(w.ctx, widget(), metav1.CreateOptions{})
	equal(t, "the connection broke", errors.Is(err, syscall.ECONNRESET), true)
	stored := c.Object(hooks.RefOf(widget()))
	equal(t, "created", stored.GetCreationTimestamp().UTC(), c.Now())

	c.Fail(applytest.Fault{Verb: applytest.WriteStatus, Times: 1})
	stored = edited(w.ok(w.widgets.Update(w.ctx, stored, metav1.UpdateOptions{})), "up", "status.phase")
	equal(t, "struck", outcome(w.widgets.UpdateStatus(w.ctx, stored, metav1.UpdateOptions{})), "ServiceUnavailable")
	w.ok(w.widgets.UpdateStatus(w.ctx, stored, metav1.UpdateOptions{}))
	equal(t, "writes", c.Writes(), []string{"update Widget default/blue", "write-status Widget default/blue"})
}

func TestAWatchSeesWhatTheClockBrings(t *testing.T) {
	c, w := wiredCluster(t)
	changes, err := w.resource("", "pods").Watch(w.ctx, metav1.ListOptions{FieldSelector: "status.phase=Succeeded"})
	must(t, err)
	put(t, c, job("", ""))
	c.Advance(time.Minute)
	_, pod := w.events(changes, 1)
	equal(t, "the pod's Job", pod.GetLabels()["job-name"], "migrate")
}

func TestAForgottenVersionHasExpired(t *testing.T) {
	c, w := wiredCluster(t)
	from := w.create(w.widgets, widget()).GetResourceVersion()
	for size := range int64(4200) {
		put(t, c, edited(configMap("busy"), fmt.Sprint(size), "data.a"))
	}
	changes, err := w.widgets.Watch(w.ctx, metav1.ListOptions{ResourceVersion: from})
	must(t, err)
	equal(t, "watch", outcome(0, apierrors.FromObject((<-changes.ResultChan()).Object)), "Expired")
	equal(t, "list", outcome(w.widgets.List(w.ctx, metav1.ListOptions{ResourceVersion: from, ResourceVersionMatch: "Exact"})), "Expired")
	equal(t, "the future", outcome(w.widgets.List(w.ctx, metav1.ListOptions{ResourceVersion: "99999"})), "Timeout")
}

func TestWhatTheTransportCannotDoIsSaid(t *testing.T) {
	c, w := wiredCluster(t)
	w.create(w.deployments, deployment())
	says := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := w.deployments.Get(w.ctx, "web", metav1.GetOptions{}, "scale")
	says(err, "does not serve the subresource deployments/scale")
	for patch, want := range map[string]string{
		`{"spec":{"$patch":"replace"}}`:                                   "cannot follow the directive $patch",
		`{"spec":{"template":{"spec":{"topologySpreadConstraints":[]}}}}`: "cannot follow the list topologySpreadConstraints",
	} {
		_, err = w.deployments.Patch(w.ctx, "web", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
		says(err, want)
	}
	const namespaces = "http://applytest.invalid/api/v1/namespaces"
	request, err := http.NewRequestWithContext(w.ctx, http.MethodPost, namespaces, strings.NewReader("k8s"))
	must(t, err)
	request.Header.Set("Content-Type", "application/vnd.kubernetes.protobuf")
	response, err := c.Transport(applytest.TransportOptions{}).RoundTrip(request)
	must(t, err)
	must(t, response.Body.Close())
	equal(t, "protobuf with no decoder", response.StatusCode, http.StatusUnsupportedMediaType)
}

func TestAWriterWithNoNameIsTheManagerUnknown(t *testing.T) {
	c := applytest.New()
	ref := put(t, c, configMap("flags"))
	path := "http://applytest.invalid/api/v1/namespaces/default/configmaps/flags"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, path, strings.NewReader(`{"data":{"added":"1"}}`))
	must(t, err)
	request.Header.Set("Content-Type", string(types.MergePatchType))
	response, err := c.Transport(applytest.TransportOptions{}).RoundTrip(request)
	must(t, err)
	must(t, response.Body.Close())
	equal(t, "status", response.StatusCode, http.StatusOK)
	managers := c.Object(ref).GetManagedFields()
	equal(t, "manager", managers[len(managers)-1].Manager, "unknown")
}
