package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

const (
	pageSize = "500"
	// A server that cannot leave out all but the metadata sends whole objects.
	acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Get reads one object from the API server. See [hooks.Getter].
func (c *Client) Get(ctx context.Context, ref hooks.Ref, _ hooks.GetOptions) (*unstructured.Unstructured, error) {
	return run(ctx, c, operation{verb: verbGet, target: ref}, func(ctx context.Context, path string) (*unstructured.Unstructured, error) {
		return c.conn.object(ctx, c.conn.request(http.MethodGet, path))
	})
}

// List reads the objects of one kind, 500 in each request. See [hooks.Lister].
func (c *Client) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	op := operation{verb: verbList, target: hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind, Namespace: opts.Namespace}}
	return run(ctx, c, op, func(ctx context.Context, path string) ([]*unstructured.Unstructured, error) {
		objects, err := c.listPages(ctx, path, opts, pageSize)
		if apierrors.IsResourceExpired(err) {
			// The server compacted its history between two pages.
			return c.listPages(ctx, path, opts, "")
		}
		return objects, err
	})
}

func (c *Client) listPages(ctx context.Context, path string, opts hooks.ListOptions, limit string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for next := ""; ; {
		request := withParams(c.conn.request(http.MethodGet, path), params{
			"labelSelector": opts.LabelSelector, "fieldSelector": opts.FieldSelector, "limit": limit, "continue": next,
		})
		if opts.MetadataOnly {
			request.SetHeader("Accept", acceptMetadata)
		}
		page, err := c.conn.object(ctx, request)
		if err != nil {
			return nil, err
		}
		if _, isList := page.Object["items"]; !isList && !strings.HasSuffix(page.GetKind(), "List") {
			// Taking it for an empty list would let a safety check pass.
			return nil, notAnAPIServer(request)
		}
		for _, item := range object.Maps(page.Object, "items") {
			// Items of built-in kinds come without these, and metadata comes with its own.
			item["apiVersion"], item["kind"] = opts.APIVersion, opts.Kind
			objects = append(objects, &unstructured.Unstructured{Object: item})
		}
		if next = page.GetContinue(); next == "" {
			return objects, nil
		}
	}
}

// Logs returns what a container has printed. See [hooks.LogReader].
func (c *Client) Logs(ctx context.Context, pod hooks.Ref, opts hooks.LogOptions) (string, error) {
	if pod.GroupVersionKind() != coreV1.WithKind("Pod") {
		return "", badInput("%s has no logs: it is not a v1 Pod", pod)
	}
	text, err := run(ctx, c, operation{verb: verbGet, target: pod, subresource: "log"}, func(ctx context.Context, path string) ([]byte, error) {
		return c.conn.send(ctx, withParams(c.conn.request(http.MethodGet, path), params{
			"container": opts.Container, "tailLines": unlessZero(opts.TailLines), "limitBytes": unlessZero(opts.LimitBytes),
		}))
	})
	return string(text), err
}

// OpenAPI returns the OpenAPI v3 document of one group version, as JSON, and
// does not cache it. The server updates it a moment after a CRD changes: until
// then a new group version gives a NotFound error, where one that is not served
// gives a no-match error. See [github.com/keelson-sdk/keelson/diff.SchemaSource].
func (c *Client) OpenAPI(ctx context.Context, gv schema.GroupVersion) ([]byte, error) {
	if gv.Version == "" {
		return nil, badInput("the API group %q has no schema without a version", gv.Group)
	}
	if err := cmp.Or(c.check(), checkGroupVersion(gv)); err != nil {
		return nil, err
	}
	request := c.conn.request(http.MethodGet, "/openapi/v3", apiPath(gv))
	document, err := c.conn.send(ctx, request)
	if err == nil && !json.Valid(document) {
		err = notAnAPIServer(request)
	}
	if apierrors.IsNotFound(err) {
		switch served, discoveryErr := c.discovery.document(ctx, gv, c.discovery.now()); {
		case discoveryErr != nil:
			err = discoveryErr
		case len(served.resources) == 0:
			err = &meta.NoResourceMatchError{PartialResource: gv.WithResource("")}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the schema of %s: %w", gv, err)
	}
	return document, nil
}

// params are a request's query parameters. Empty ones are not sent.
type params map[string]string

func withParams(request *rest.Request, query params) *rest.Request {
	for name, value := range query {
		if value != "" {
			request.Param(name, value)
		}
	}
	return request
}

func unlessZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
