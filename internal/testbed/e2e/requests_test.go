package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

const rbacGroup = "rbac.authorization.k8s.io"

func configMaps(count int) (documents []string) {
	for i := range count {
		documents = append(documents, configMap(fmt.Sprintf("part-%d", i), "color: red"))
	}
	return documents
}

func allowed(group, resource string, verbs ...string) controlplane.Rule {
	return controlplane.Rule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// deployWith leaves the scene's user these rights, and those for its record.
func (s *scene) deployWith(rules ...controlplane.Rule) {
	s.t.Helper()
	user := "tenant-" + s.Namespace
	s.config = s.cluster.UserConfig(user)
	s.cluster.Grant(s.t, user, s.Namespace, append(rules, allowed("", "secrets", "get", "create", "patch", "delete"))...)
}

// readsOf counts the last call's reads of a resource: its lists by the release's label, and all others.
func (s *scene) readsOf(resource string) (lists, others int) {
	for _, r := range s.requests.Requests() {
		switch {
		case !r.IsRead() || !strings.Contains(r.URL.Path, "/"+resource):
		case r.URL.Query().Get("labelSelector") == hooks.ReleaseLabel+"="+s.Name:
			lists++
		default:
			others++
		}
	}
	return lists, others
}

func TestUnchangedObjectsCostOneList(t *testing.T) {
	s := newScene(t)
	s.sync(configMaps(30)...)
	lists, others := s.readsOf("configmaps")
	equal(t, "the lists and the single reads", []int{lists, others}, []int{1, 0})

	s.deployWith(allowed("", "configmaps", "get", "create", "patch"))
	s.wantSettled()
	lists, others = s.readsOf("configmaps")
	equal(t, "the same without the right to list", []int{lists, others}, []int{1, 30})

	s.patch("ConfigMap/part-7", "kubectl", `{"data": {"color": "blue"}}`)
	s.sync(configMaps(30)...)
	s.wantField("ConfigMap/part-7", "data.color", "red")
}

func TestListThatAGatewayTurnsAwayLeavesSingleReads(t *testing.T) {
	for _, code := range []int{http.StatusForbidden, http.StatusGatewayTimeout} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			s := newScene(t)
			s.intercept(func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
				if !strings.HasSuffix(r.URL.Path, "/configmaps") {
					return server.RoundTrip(r)
				}
				return webPage(r, code), nil
			})
			engine := apply.New(s.client(), apply.Options{Retry: hooks.Retry{Limit: 1}})
			for range 2 {
				_, err := engine.Sync(s.context(), s.with(configMaps(3)...))
				must(t, err)
			}
		})
	}
}

func TestSomeoneElsesObjectAmongNewOnesIsRefused(t *testing.T) {
	for name, theirs := range map[string]string{
		"ConfigMap":  configMap("theirs", ""),
		"Secret":     builtin("Secret", "theirs", "stringData: {password: example}"),
		"Service":    service("theirs", ""),
		"Deployment": deployment("theirs", "shop:1", "replicas: 0"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.put(theirs)
			documents := append(configMaps(3), deployment("ours", "shop:1", ""), theirs)
			diagnosed(t, s.refused(documents...), hooks.ReasonNotOwned, name, "theirs")
		})
	}
}

func TestNamesakesClusterRolesAreNotTakenForOurs(t *testing.T) {
	s := newScene(t)
	role := func(suffix string) string { return document(rbacGroup+"/v1", "ClusterRole", s.Namespace+suffix, "") }
	namesake := sceneIn(t, s.cluster, s.cluster.Namespace(t))
	namesake.sync(role("-a"), role("-b"))
	s.sync(role("-c"), role("-d"))
	diagnosed(t, s.refused(role("-a"), role("-c"), role("-d")), hooks.ReasonNotOwned, s.Namespace+"-a")
	s.delete()
	namesake.wantSettled()
}

func TestMissingRightToReadANewKindStopsASync(t *testing.T) {
	s := newScene(t)
	s.deployWith(allowed("", "configmaps", "get", "create", "patch"), allowed("", "serviceaccounts", "create", "patch"))
	err := s.refused(configMap("settings", ""), builtin("ServiceAccount", "web", ""))
	equal(t, "IsForbidden", apierrors.IsForbidden(err), true)
	mentions(t, err, "get", "serviceaccounts")
}

// selfGrant returns a binding by which the scene's user gives itself every right on Services.
// The write of that binding is answered only once the server honours it.
func (s *scene) selfGrant(annotations ...string) string {
	s.put(builtin("Role", "services", `rules: [{apiGroups: [""], resources: [services], verbs: ["*"]}]`))
	client := s.client()
	s.intercept(func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		response, err := server.RoundTrip(r)
		if isWrite(r) && r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/rolebindings/") {
			controlplane.Eventually(s.t, "the new right", func() error {
				_, err := client.List(r.Context(), hooks.ListOptions{APIVersion: "v1", Kind: "Service", Namespace: s.Namespace})
				return err
			})
		}
		return response, err
	})
	return builtin("RoleBinding", "deployer", "roleRef: {apiGroup: "+rbacGroup+", kind: Role, name: services}\n"+
		"subjects: [{apiGroup: "+rbacGroup+", kind: User, name: tenant-$NS}]", annotations...)
}

func mayBind() []controlplane.Rule {
	return []controlplane.Rule{allowed(rbacGroup, "rolebindings", "get", "create", "patch", "delete"), allowed(rbacGroup, "roles", "bind")}
}

func TestBindingGrantsTheRightForTheKindsAfterIt(t *testing.T) {
	s := newScene(t)
	s.deployWith(append(mayBind(), allowed("", "services", "get"))...)
	s.sync(s.selfGrant(), service("web", ""))
	s.delete()
	s.wantContent()
}

func TestHookGrantsTheRightForTheHooksAfterIt(t *testing.T) {
	s := newScene(t)
	s.deployWith(mayBind()...)
	_, err := s.trySync(s.selfGrant(hook("pre-install")), service("web", "", hook("pre-install")))
	must(t, err)
	s.live("Service/web")
}

// skippingClock is the system's clock, set forward.
type skippingClock struct {
	clock.System
	skipped atomic.Int64
}

func (c *skippingClock) Now() time.Time { return c.System.Now().Add(time.Duration(c.skipped.Load())) }

func TestObjectIsNotSkippedOnAReadFromBeforeASlowCheck(t *testing.T) {
	s := newScene(t)
	s.sync(configMap("edited", "color: red"), configMap("same", "color: red"))
	var slow skippingClock
	s.intercept(func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if r.URL.Query().Has("dryRun") && slow.skipped.CompareAndSwap(0, int64(time.Minute)) {
			s.patch("ConfigMap/same", "kubectl", `{"data": {"color": "blue"}}`)
		}
		return server.RoundTrip(r)
	})
	engine := apply.New(s.client(), apply.Options{Clock: &slow})
	_, err := engine.Sync(s.context(), s.with(configMap("edited", "color: blue"), configMap("same", "color: red")))
	must(t, err)
	s.wantField("ConfigMap/same", "data.color", "red")
}

func TestObjectIsNotSkippedOnAReadFromBeforeADelete(t *testing.T) {
	s := newScene(t)
	replaced, web := syncOptions("Replace=true,Force=true"), deployment("web", "shop:1", "replicas: 0")
	s.sync(configMap("settings", "v: a", replaced), web)
	deployments := s.cluster.Resource(t, "apps/v1", "Deployment", s.Namespace)
	s.intercept(func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/configmaps/settings") {
			// The Deployment goes along, as a dependent would.
			if err := deployments.Delete(r.Context(), "web", metav1.DeleteOptions{}); err != nil {
				t.Error(err)
			}
		}
		return server.RoundTrip(r)
	})
	_, err := s.trySync(configMap("settings", "v: b", replaced), web)
	must(t, err)
	s.live("Deployment/web")
}
