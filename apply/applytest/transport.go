package applytest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
)

// TransportOptions configure [Cluster.Transport]. The zero value serves clients that send JSON.
type TransportOptions struct {
	// Decoder reads protobuf, which typed clients send for built-in kinds unless
	// their config's ContentType is JSON. Give it client-go's
	// scheme.Codecs.UniversalDeserializer(). Answers are always JSON.
	Decoder runtime.Decoder
}

// Transport serves the Kubernetes API from the cluster, in process, to any client
// that takes a rest.Config. It opens no socket, so the host is any name:
//
//	config := &rest.Config{Host: "applytest.invalid", QPS: -1, Transport: cluster.Transport(options)}
//
// It serves get, list, watch, create, update, patch, delete, the status and log
// subresources, and discovery. It checks no rights and serves no OpenAPI.
//
// Each request is a [Call], which a [Fault] can strike; discovery has the verb
// [Map]. A fault's error is the answer if it is an API status, and otherwise
// breaks the connection. No request moves the virtual clock.
func (c *Cluster) Transport(opts TransportOptions) http.RoundTripper {
	return &transport{cluster: c, api: c.server, decoder: opts.Decoder}
}

// transport turns each HTTP request into one call of the cluster. The functions
// that it passes to serve run under the cluster's lock, and see only api.
type transport struct {
	cluster *Cluster
	api     *server
	decoder runtime.Decoder
}

// errNoRoute is the server's answer for a URL that it does not serve.
var errNoRoute = refusal(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")

func (t *transport) RoundTrip(sent *http.Request) (*http.Response, error) {
	response, err := t.answer(sent)
	if meta.IsNoMatchError(err) {
		err = errNoRoute
	}
	if refused := apierrors.APIStatus(nil); errors.As(err, &refused) {
		status := refused.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		if status.Code == 0 {
			status.Code = http.StatusInternalServerError
		}
		response, err = jsonResponse(int(status.Code), status)
	}
	if err != nil {
		return nil, err
	}
	response.Request = sent
	return response, nil
}

func (t *transport) answer(sent *http.Request) (*http.Response, error) {
	r, err := readRequest(sent, t.decoder)
	if err != nil {
		return nil, err
	}
	if r.resource == "" {
		ref := hooks.Ref{APIVersion: r.groupVersion.String(), Kind: r.URL.Path}
		return serve(r.Context(), t.cluster, Map, ref, func() (*http.Response, error) { return discover(t.api.kinds, r) })
	}
	t.cluster.mu.Lock()
	err = r.route(t.api.kinds)
	t.cluster.mu.Unlock()
	if err != nil {
		return nil, err
	}
	switch named := r.ref.Name != ""; {
	case r.Method == http.MethodGet && r.subresource == "log":
		return t.serveLogs(r)
	case r.Method == http.MethodGet && named:
		return t.serveContent(r, Get, func() (fields, error) { return t.api.get(r.ref) })
	case r.Method == http.MethodGet:
		return t.serveCollection(r)
	case r.Method == http.MethodPost && !named:
		return t.serveWrite(r, Create, createFor)
	case r.Method == http.MethodPut && named && r.subresource != "log":
		return t.serveWrite(r, Update, updateFor)
	case r.Method == http.MethodPatch && named && r.subresource != "log":
		if types.PatchType(r.mediaType) == types.ApplyPatchType {
			return t.serveWrite(r, Apply, applyFor)
		}
		return t.serveContent(r, r.recordedAs(Patch), func() (fields, error) { return patchFor(t.api, r) })
	case r.Method == http.MethodDelete && r.subresource == "":
		return t.serveDelete(r)
	}
	return nil, apierrors.NewMethodNotSupported(r.kind.resource(), r.Method)
}

// serveContent answers a request for one object.
func (t *transport) serveContent(r *request, verb Verb, answer func() (fields, error)) (*http.Response, error) {
	content, err := serve(r.Context(), t.cluster, verb, r.ref, answer)
	switch {
	case err != nil:
		return nil, err
	case r.created:
		return jsonResponse(http.StatusCreated, r.present(content))
	}
	return jsonResponse(http.StatusOK, r.present(content))
}

// serveWrite answers a request whose body is an object.
func (t *transport) serveWrite(r *request, verb Verb, write func(*server, *request, fields) (fields, error)) (*http.Response, error) {
	content, err := r.object()
	if err != nil {
		return nil, err
	}
	if verb == Create {
		r.ref.Name = metaString(content, "name")
	} else if metaString(content, "name") == "" {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object has no name, where the URL has %s", r.ref.Name))
	}
	return t.serveContent(r, r.recordedAs(verb), func() (fields, error) { return write(t.api, r, content) })
}

func (t *transport) serveDelete(r *request) (*http.Response, error) {
	opts, dryRun, err := deleteOptions(r)
	if err != nil {
		return nil, err
	}
	verb := Delete
	if dryRun {
		verb = DryRun
	}
	return t.serveContent(r, verb, func() (fields, error) { return deleteFor(t.api, r, opts, dryRun) })
}

// serveCollection answers a watch or a list.
func (t *transport) serveCollection(r *request) (*http.Response, error) {
	var opts metav1.ListOptions
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&r.query, &opts, nil); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if opts.Watch {
		stream, err := serve(r.Context(), t.cluster, Watch, r.ref, func() (*eventStream, error) { return openStream(t.api, &t.cluster.mu, r, opts) })
		if err != nil {
			return nil, err
		}
		return newResponse(http.StatusOK, runtime.ContentTypeJSON, stream), nil
	}
	list, err := serve(r.Context(), t.cluster, List, r.ref, func() (fields, error) { return listFor(t.api, r, opts) })
	if err != nil {
		return nil, err
	}
	return jsonResponse(http.StatusOK, list)
}

func (t *transport) serveLogs(r *request) (*http.Response, error) {
	opts := hooks.LogOptions{Container: r.query.Get("container")}
	for name, limit := range map[string]*int64{"tailLines": &opts.TailLines, "limitBytes": &opts.LimitBytes} {
		var err error
		if *limit, err = wholeNumber(name, r.query.Get(name)); err != nil {
			return nil, err
		}
	}
	text, err := t.cluster.Logs(r.Context(), r.ref, opts)
	if err != nil {
		return nil, err
	}
	return newResponse(http.StatusOK, "text/plain", io.NopCloser(bytes.NewBufferString(text))), nil
}

// wholeNumber reads a parameter, which is zero if empty.
func wholeNumber(name, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid %s: %q is not a whole number", name, text))
	}
	return int64(number), nil
}

func jsonResponse[T any](code int, value T) (*http.Response, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return newResponse(code, runtime.ContentTypeJSON, io.NopCloser(bytes.NewReader(body))), nil
}

func newResponse(code int, contentType string, body io.ReadCloser) *http.Response {
	return &http.Response{
		StatusCode: code, Status: fmt.Sprint(code, " ", http.StatusText(code)), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		// Clients tell the API server's own 404 from a gateway's by its Audit-Id.
		Header: http.Header{"Content-Type": {contentType}, "Audit-Id": {"applytest"}},
		Body:   body, ContentLength: -1,
	}
}

func refusal(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

func unsupportedMedia(message string) error {
	return refusal(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, message)
}
