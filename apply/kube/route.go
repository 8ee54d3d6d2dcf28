package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/keelson-sdk/keelson/hooks"
)

// verb is what RBAC calls a request.
type verb string

const (
	verbGet    verb = "get"
	verbList   verb = "list"
	verbWatch  verb = "watch"
	verbCreate verb = "create"
	verbPatch  verb = "patch"
	verbDelete verb = "delete"
	// verbApply is not RBAC's: an apply needs patch, and create for a new object.
	verbApply verb = "patch or create"
)

func (v verb) needsName() bool      { return v != verbCreate && v.needsNamespace() }
func (v verb) needsNamespace() bool { return v != verbList && v != verbWatch }

// operation is a request before discovery has given it a URL.
type operation struct {
	verb        verb
	target      hooks.Ref
	subresource string
}

// attempt sends an operation's request to the given path.
type attempt[Answer any] func(ctx context.Context, path string) (Answer, error)

// run finds the operation's path and makes the attempt: a second time if the
// kind has moved since it was discovered.
func run[Answer any](ctx context.Context, c *Client, op operation, try attempt[Answer]) (answer Answer, err error) {
	gvk, err := op.kind()
	if err := cmp.Or(c.check(), err); err != nil {
		return answer, err
	}
	mapping, err := c.routeOf(ctx, gvk)
	if err != nil {
		return answer, err
	}
	if gvk.GroupKind() == secretKind {
		ctx = klog.NewContext(ctx, klog.Logger{}) // client-go logs bodies at high verbosity
	}
	answer, err = try.under(ctx, op, mapping)
	if op.subresource != "" || !mayLackRoute(err) {
		return answer, err
	}

	current, mapErr := c.discovery.find(ctx, gvk, c.discovery.now())
	if mapErr != nil {
		return answer, mapErr
	}
	if current.Resource != mapping.Resource || isNamespaced(current) != isNamespaced(mapping) {
		answer, err = try.under(ctx, op, current)
	}
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		// A gateway has answered, or discovery trails the routes by a moment. The object may well exist.
		return answer, apierrors.NewServiceUnavailable(fmt.Sprintf(
			"the server at %s lists %s in %s but does not serve it at the moment", c.conn.address, current.Resource.Resource, gvk.GroupVersion()))
	}
	return answer, err
}

// routeOf is Map, but knows where Secrets are. A call begins by reading its release's
// record, which a new client would otherwise do only after a round trip for discovery.
func (c *Client) routeOf(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	if gvk == secretKind.WithVersion(coreV1.Version) {
		return &meta.RESTMapping{Resource: coreV1.WithResource("secrets"), GroupVersionKind: gvk, Scope: meta.RESTScopeNamespace}, nil
	}
	return c.Map(ctx, gvk)
}

func (op operation) kind() (schema.GroupVersionKind, error) {
	gv, err := schema.ParseGroupVersion(op.target.APIVersion)
	if err != nil || gv.Version == "" {
		return schema.GroupVersionKind{}, badInput("%s: the apiVersion %q is not VERSION or GROUP/VERSION", op.target, op.target.APIVersion)
	}
	if op.verb.needsName() && op.target.Name == "" {
		return schema.GroupVersionKind{}, badInput("%s has no name", op.describeKind())
	}
	return gv.WithKind(op.target.Kind), checkSegment(op.target.Kind+" name", op.target.Name)
}

func (op operation) describeKind() string {
	if op.target.Kind == "" {
		return "an object"
	}
	return "an object of kind " + op.target.Kind
}

// under makes the attempt at the path that mapping gives op.
func (try attempt[Answer]) under(ctx context.Context, op operation, mapping *meta.RESTMapping) (answer Answer, err error) {
	segments := []string{apiPath(mapping.Resource.GroupVersion())}
	switch namespace := op.target.Namespace; {
	case !isNamespaced(mapping):
	case namespace != "":
		if err := checkSegment("namespace", namespace); err != nil {
			return answer, err
		}
		segments = append(segments, "namespaces", namespace)
	case op.verb.needsNamespace():
		return answer, badInput("%s has no namespace, and its kind needs one", op.target)
	}
	segments = append(segments, mapping.Resource.Resource)
	if op.verb.needsName() {
		segments = append(segments, op.target.Name)
	}
	resource := mapping.Resource.GroupResource()
	if op.subresource != "" {
		segments = append(segments, op.subresource)
		resource.Resource += "/" + op.subresource
	}
	answer, err = try(ctx, strings.Join(segments, "/"))
	return answer, explainForbidden(err, op.verb, resource)
}

func isNamespaced(mapping *meta.RESTMapping) bool {
	return mapping.Scope.Name() == meta.RESTScopeNameNamespace
}

func checkGroupVersion(gv schema.GroupVersion) error {
	if err := checkSegment("API group", gv.Group); err != nil {
		return err
	}
	return checkSegment("API version", gv.Version)
}

// checkSegment refuses text, such as "..", that would change the meaning of a URL.
func checkSegment(what, text string) error {
	if problems := rest.IsValidPathSegmentName(text); len(problems) > 0 {
		return badInput("the %s %q %s", strings.TrimSpace(what), text, strings.Join(problems, " and "))
	}
	return nil
}
