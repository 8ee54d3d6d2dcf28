package applytest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
)

func listFor(api *server, r *request, opts metav1.ListOptions) (fields, error) {
	q, err := queryFor(api, r)
	if err != nil {
		return nil, err
	}
	start, err := startOfPage(api.store, opts)
	if err != nil {
		return nil, err
	}
	selected, err := selectedAt(api.store, q, start.version)
	if err != nil {
		return nil, err
	}
	metadata, items, last := fields{"resourceVersion": strconv.FormatInt(start.version, 10)}, []fields{}, ""
	for _, name := range slices.Sorted(maps.Keys(selected)) {
		if name <= start.after {
			continue
		}
		if opts.Limit > 0 && int64(len(items)) == opts.Limit {
			metadata["continue"] = page{start.version, last}.token()
			break
		}
		items, last = append(items, r.present(selected[name])), name
	}
	list := fields{"apiVersion": r.ref.APIVersion, "kind": r.ref.Kind + "List", "metadata": metadata, "items": items}
	if r.wantsMetadataOnly() {
		list["apiVersion"], list["kind"] = metav1.SchemeGroupVersion.String(), "PartialObjectMetadataList"
	}
	return list, nil
}

// page is a place in the list as it was at one version.
type page struct {
	version int64
	after   string
}

func (p page) token() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %q", p.version, p.after))
}

func startOfPage(s *store, opts metav1.ListOptions) (start page, err error) {
	if opts.Continue != "" {
		text, _ := base64.RawURLEncoding.DecodeString(opts.Continue) // what is not base64 does not scan either
		if _, err := fmt.Sscanf(string(text), "%d %q", &start.version, &start.after); err != nil {
			return start, apierrors.NewBadRequest("the continue token is not valid")
		}
		return start, nil
	}
	start.version, err = pastVersion(s, opts.ResourceVersion)
	if opts.ResourceVersionMatch != metav1.ResourceVersionMatchExact {
		start.version = s.version
	}
	return start, err
}

// pastVersion reads a resourceVersion parameter, and refuses one that the cluster has yet to reach.
func pastVersion(s *store, text string) (int64, error) {
	version, err := wholeNumber("resourceVersion", text)
	if version > s.version {
		tooLarge := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", version, s.version), 1)
		tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge}}
		return 0, tooLarge
	}
	return version, err
}

// selectedAt returns what q selected at a version, by namespace and name. It undoes the changes since.
func selectedAt(s *store, q query, version int64) (map[string]fields, error) {
	later, err := s.journal.since(version)
	if err != nil {
		return nil, err
	}
	nameOf := func(key object.Key) string { return key.Namespace + "/" + key.Name }
	selected := map[string]fields{}
	for _, e := range q.findIn(s) {
		selected[nameOf(e.key)] = e.content
	}
	for _, undone := range slices.Backward(later) {
		switch {
		case !q.covers(undone.key):
		case q.matches(undone.before):
			selected[nameOf(undone.key)] = undone.before
		default:
			delete(selected, nameOf(undone.key))
		}
	}
	return selected, nil
}

// covers reports whether key is of the kind and in the namespace that q looks at.
func (q query) covers(key object.Key) bool {
	return key.GroupKind() == q.narrowest.kind && (q.narrowest.namespace == "" || key.Namespace == q.narrowest.namespace)
}

// selectableFields are the fields of built-in kinds, beside name and namespace, that a selector may name.
var selectableFields = map[string][]string{
	"namespaces": {"status.phase"},
	"nodes":      {"spec.unschedulable"},
	"secrets":    {"type"},
	"services":   {"spec.clusterIP", "spec.type"},
	"pods": {
		"spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName", "spec.hostNetwork",
		"status.phase", "status.podIP", "status.nominatedNodeName",
	},
	"events": {
		"involvedObject.apiVersion", "involvedObject.fieldPath", "involvedObject.kind", "involvedObject.name", "involvedObject.namespace",
		"involvedObject.resourceVersion", "involvedObject.uid", "reason", "reportingComponent", "type",
	},
}

// queryFor refuses the field selectors that a server does, which often work on a client's own cache.
func queryFor(api *server, r *request) (query, error) {
	q, err := parseQuery(api, r.ref, r.query.Get("labelSelector"), r.query.Get("fieldSelector"))
	selectable := append([]string{"metadata.name", "metadata.namespace"}, selectableFields[r.kind.resource().String()]...)
	if crd := r.kind.definition; crd != nil {
		for _, declared := range object.Maps(object.DefinedVersion(view(crd.content), r.groupVersion.Version), "selectableFields") {
			selectable = append(selectable, strings.TrimPrefix(object.String(declared, "jsonPath"), "."))
		}
	}
	for _, requirement := range q.fields {
		if !slices.Contains(selectable, requirement.Field) {
			return q, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return q, err
}
