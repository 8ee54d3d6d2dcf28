package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/parallel"
)

// maxDocumentAge is how long a document is used. Some changes, such as a new
// preferred version, make no request fail, so only a new document shows them.
const maxDocumentAge = 10 * time.Minute

// discovery caches the server's documents on groups and group versions.
type discovery struct {
	conn    connection
	flights parallel.Flights[schema.GroupVersion, *document]
	// clock counts events, to order requests and the questions that they answer.
	clock atomic.Uint64

	mu          sync.Mutex
	documents   map[schema.GroupVersion]*document // a group's own has no version
	forgottenAt map[string]moment                 // by group
}

// moment is a reading of discovery's clock. Zero is before every request.
type moment uint64

func newDiscovery(conn connection) *discovery {
	return &discovery{conn: conn, documents: map[schema.GroupVersion]*document{}, forgottenAt: map[string]moment{}}
}

// document is what the server said at one time. It is empty if the group or
// the group version is not served.
type document struct {
	versions  []string                      // of a group, the preferred one first
	resources map[string]metav1.APIResource // of a group version, by kind
	askedAt   moment
	expires   time.Time
}

func (d *discovery) now() moment { return moment(d.clock.Add(1)) }

// forget discards a group's documents, including those whose requests are still under way.
func (d *discovery) forget(group string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forgottenAt[group] = d.now()
}

// document returns a document that was asked for after the given moment.
// Callers that wait for the same one share a request and its failure, but never
// the end of another's context.
func (d *discovery) document(ctx context.Context, gv schema.GroupVersion, after moment) (*document, error) {
	if known := d.known(gv, after); known != nil {
		return known, nil
	}
	// Only a failure is shared. A document may be too old for a caller that waited, so each looks it up.
	return d.flights.Do(ctx, gv, func() (_ *document, shared bool, _ error) {
		if known := d.known(gv, after); known != nil {
			return known, false, nil
		}
		fetched, err := d.fetch(ctx, gv)
		if err != nil {
			return nil, ctx.Err() == nil, fmt.Errorf("discover the API %s: %w", path.Join(gv.Group, gv.Version), err)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.documents[gv] = fetched
		return fetched, false, nil
	})
}

func (d *discovery) known(gv schema.GroupVersion, after moment) *document {
	d.mu.Lock()
	defer d.mu.Unlock()
	if doc := d.documents[gv]; doc != nil && doc.askedAt > max(after, d.forgottenAt[gv.Group]) && time.Now().Before(doc.expires) {
		return doc
	}
	return nil
}

func (d *discovery) fetch(ctx context.Context, gv schema.GroupVersion) (*document, error) {
	doc := &document{askedAt: d.now(), expires: time.Now().Add(maxDocumentAge)}
	request := d.conn.request(http.MethodGet, apiPath(gv))
	var signed atomic.Bool
	body, err := d.conn.send(context.WithValue(ctx, signedKey{}, &signed), request)
	switch {
	case apierrors.IsNotFound(err) && gv == coreV1:
		return nil, notAnAPIServer(request)
	case apierrors.IsNotFound(err) && (signed.Load() || !apierrors.IsUnexpectedServerError(err)):
		return doc, nil
	case apierrors.IsNotFound(err):
		return doc, confirmUnserved(ctx, d.conn, gv, err)
	case err != nil:
		return nil, err
	}
	var answer struct {
		metav1.APIGroup
		GroupVersion string               `json:"groupVersion"`
		Resources    []metav1.APIResource `json:"resources"`
	}
	if err := json.Unmarshal(body, &answer); err != nil || answer.Name+answer.GroupVersion+answer.Kind == "" {
		return nil, notAnAPIServer(request)
	}
	preferred := answer.PreferredVersion.Version
	if preferred != "" {
		doc.versions = []string{preferred}
	}
	for _, served := range answer.Versions {
		if served.Version != preferred {
			doc.versions = append(doc.versions, served.Version)
		}
	}
	doc.resources = map[string]metav1.APIResource{}
	for _, resource := range answer.Resources {
		// OpenShift serves Template both as templates and as processedtemplates, which can only be created.
		chosen, taken := doc.resources[resource.Kind]
		if (!taken || neededVerbsOf(resource) > neededVerbsOf(chosen)) && !strings.Contains(resource.Name, "/") {
			doc.resources[resource.Kind] = resource
		}
	}
	return doc, nil
}

func neededVerbsOf(resource metav1.APIResource) (count int) {
	for _, needed := range []verb{verbGet, verbCreate, verbPatch, verbDelete, verbList, verbWatch} {
		if slices.Contains(resource.Verbs, string(needed)) {
			count++
		}
	}
	return count
}

// mapping returns nil if the document does not list the kind.
func (doc *document) mapping(gvk schema.GroupVersionKind) *meta.RESTMapping {
	resource, ok := doc.resources[gvk.Kind]
	if !ok {
		return nil
	}
	mapping := &meta.RESTMapping{
		Resource: gvk.GroupVersion().WithResource(resource.Name), GroupVersionKind: gvk, Scope: meta.RESTScopeRoot,
	}
	if resource.Namespaced {
		mapping.Scope = meta.RESTScopeNamespace
	}
	return mapping
}

var coreV1 = schema.GroupVersion{Version: "v1"}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}
