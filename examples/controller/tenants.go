package main

import (
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// A RESTMapper takes no context, so this is all that bounds its requests.
const discoveryTimeout = 20 * time.Second

// tenants makes clients that act as ServiceAccounts. They share the
// controller's connections and discovery, so one for each step is cheap.
type tenants struct {
	config    *rest.Config
	transport http.RoundTripper
	scheme    *runtime.Scheme

	mu     sync.Mutex
	mapper meta.RESTMapper
}

func newTenants(config *rest.Config, scheme *runtime.Scheme) (*tenants, error) {
	shared, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	// A tenant's deprecated fields are not for the controller's log.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return &tenants{config: config, transport: shared, scheme: scheme}, nil
}

func (t *tenants) clientFor(namespace, serviceAccount string) (*tenantClient, error) {
	mapper, err := t.currentMapper()
	if err != nil {
		return nil, err
	}
	account := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + namespace + ":" + serviceAccount}
	impersonating := &http.Client{Transport: transport.NewImpersonatingRoundTripper(account, t.transport)}
	objects, err := client.NewWithWatch(t.config, client.Options{HTTPClient: impersonating, Scheme: t.scheme, Mapper: mapper})
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfigAndClient(t.config, impersonating)
	if err != nil {
		return nil, err
	}
	return &tenantClient{objects: objects, pods: core, forgetKinds: t.forgetKinds}, nil
}

func (t *tenants) currentMapper() (meta.RESTMapper, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.mapper != nil {
		return t.mapper, nil
	}
	mapper, err := apiutil.NewDynamicRESTMapper(t.config, &http.Client{Transport: t.transport, Timeout: discoveryTimeout})
	if err != nil {
		return nil, err
	}
	// The mapper's first answer takes a group that is down for one that is not
	// served, so spend it on a group that is always up.
	if _, err := mapper.RESTMapping(schema.GroupKind{Kind: "Namespace"}, "v1"); err != nil {
		return nil, err
	}
	t.mapper = mapper
	return mapper, nil
}

// forgetKinds drops the mapper, which learns new kinds but never unlearns one.
func (t *tenants) forgetKinds() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mapper = nil
}
