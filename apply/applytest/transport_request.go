package applytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// request is an HTTP request in the terms of the Kubernetes API.
type request struct {
	*http.Request
	query     url.Values
	mediaType string
	// body is JSON if it came as protobuf.
	body []byte

	// root is the path's first part, such as "api" or "apis".
	root                  string
	groupVersion          schema.GroupVersion
	resource, subresource string
	// ref gets its type, and kind its value, from route.
	ref  hooks.Ref
	kind *kind

	// created says that the request made a new object.
	created bool
}

func readRequest(sent *http.Request, decoder runtime.Decoder) (r *request, err error) {
	r = &request{Request: sent, query: sent.URL.Query()}
	r.mediaType, _, _ = mime.ParseMediaType(sent.Header.Get("Content-Type"))
	if sent.Body != nil {
		defer func() { _ = sent.Body.Close() }() // only read
		if r.body, err = io.ReadAll(sent.Body); err != nil {
			return nil, err
		}
	}
	if r.mediaType == runtime.ContentTypeProtobuf && len(r.body) > 0 {
		if r.body, err = protobufToJSON(r.body, decoder); err != nil {
			return nil, err
		}
	}
	return r, r.readPath()
}

func protobufToJSON(body []byte, decoder runtime.Decoder) ([]byte, error) {
	if decoder == nil {
		return nil, unsupportedMedia("applytest needs TransportOptions.Decoder to read protobuf; or set the client's ContentType to JSON")
	}
	decoded, _, err := decoder.Decode(body, nil, nil)
	if err != nil {
		return nil, apierrors.NewBadRequest("TransportOptions.Decoder cannot read the request: " + err.Error())
	}
	return json.Marshal(decoded)
}

func (r *request) readPath() error {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	next := func() (part string) {
		if len(parts) > 0 {
			part, parts = parts[0], parts[1:]
		}
		return part
	}
	if r.root = next(); r.root == "apis" {
		r.groupVersion.Group = next()
	}
	r.groupVersion.Version = next()
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		_, r.ref.Namespace = next(), next()
	}
	r.resource, r.ref.Name, r.subresource = next(), next(), next()
	if len(parts) > 0 || r.root != "api" && r.root != "apis" && r.groupVersion.Version != "" {
		return errNoRoute
	}
	return nil
}

// route finds the kind that the path names.
func (r *request) route(kinds catalog) error {
	for k := range kinds.all {
		if k.resource() == r.groupVersion.WithResource(r.resource).GroupResource() && k.version(r.groupVersion.Version) != nil {
			r.kind, r.ref.APIVersion, r.ref.Kind = k, r.groupVersion.String(), k.Kind
		}
	}
	switch k, isList := r.kind, r.Method == http.MethodGet && r.ref.Name == ""; {
	case k == nil, k.clusterScoped && r.ref.Namespace != "", !k.clusterScoped && r.ref.Namespace == "" && !isList:
		return errNoRoute
	case r.subresource == "status" && !k.version(r.groupVersion.Version).HasStatus:
		return apierrors.NewNotFound(k.resource(), r.ref.Name)
	case r.subresource == "", r.subresource == "status", r.subresource == "log" && k.GroupKind == podKind:
		return nil
	}
	return refusal(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed,
		fmt.Sprintf("applytest does not serve the subresource %s/%s", r.resource, r.subresource))
}

// object returns the body as the object that the path names.
func (r *request) object() (fields, error) {
	var content fields
	err := utiljson.Unmarshal(r.body, &content)
	if err != nil && strings.HasSuffix(r.mediaType, "yaml") {
		if converted, yamlErr := yaml.YAMLToJSON(r.body); yamlErr == nil {
			err = utiljson.Unmarshal(converted, &content)
		}
	}
	if err != nil || content == nil {
		// The parser's error could quote a Secret.
		return nil, apierrors.NewBadRequest("the body of the request is not an object in JSON or YAML")
	}
	sent := hooks.RefOf(view(content))
	if r.kind.clusterScoped {
		sent.Namespace = ""
	}
	for _, part := range []struct{ name, inBody, inPath string }{
		{"API version", sent.APIVersion, r.ref.APIVersion}, {"kind", sent.Kind, r.ref.Kind},
		{"namespace", sent.Namespace, r.ref.Namespace}, {"name", sent.Name, cmp.Or(r.ref.Name, sent.Name)},
	} {
		if part.inBody != "" && part.inBody != part.inPath {
			return nil, apierrors.NewBadRequest(
				fmt.Sprintf("the %s of the object (%s) does not match that on the URL (%s)", part.name, part.inBody, part.inPath))
		}
	}
	content["apiVersion"], content["kind"] = r.ref.APIVersion, r.ref.Kind
	view(content).SetNamespace(r.ref.Namespace)
	return content, nil
}

// manager is the field manager of any write but an apply, which must name its own.
func (r *request) manager() string {
	program, _, _ := strings.Cut(r.UserAgent(), "/")
	return cmp.Or(r.query.Get("fieldManager"), program)
}

func (r *request) isDryRun() bool { return r.query.Has("dryRun") }

// recordedAs returns the verb under which a write is recorded and meets faults.
func (r *request) recordedAs(verb Verb) Verb {
	switch {
	case r.isDryRun():
		return DryRun
	case r.subresource == "status":
		return WriteStatus
	}
	return verb
}

func (r *request) wantsMetadataOnly() bool {
	return strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata")
}

// present returns content in the version and the form that were asked for.
func (r *request) present(content fields) fields {
	switch {
	case content["apiVersion"] == "v1" && content["kind"] == "Status":
		return content
	case r.wantsMetadataOnly():
		return fields{"apiVersion": metav1.SchemeGroupVersion.String(), "kind": "PartialObjectMetadata", "metadata": content["metadata"]}
	}
	return tree.With(content, r.ref.APIVersion, "apiVersion")
}
