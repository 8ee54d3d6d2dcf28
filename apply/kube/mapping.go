package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Map returns the resource and the scope of a kind. With an empty version it
// takes the most preferred one that serves the kind.
//
// A kind that is not served gives an error for which meta.IsNoMatchError holds,
// always on the server's word of this moment. If the server cannot say, as with
// a broken APIService of the kind's own group, the error is another. A kind
// that is served may be answered from what was discovered in the last ten
// minutes.
func (c *Client) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	if gvk.Kind == "" {
		return nil, badInput("an object of %q has no kind", gvk.GroupVersion())
	}
	if err := checkGroupVersion(gvk.GroupVersion()); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.check(), ctx.Err()); err != nil {
		return nil, err
	}
	start := c.discovery.now()
	mapping, err := c.discovery.find(ctx, gvk, 0)
	if meta.IsNoMatchError(err) {
		return c.discovery.find(ctx, gvk, start)
	}
	return mapping, err
}

// find looks for a kind in documents that were asked for after the given moment.
func (d *discovery) find(ctx context.Context, gvk schema.GroupVersionKind, after moment) (*meta.RESTMapping, error) {
	versions, err := d.versionsToSearch(ctx, gvk.GroupVersion(), after)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, version := range versions {
		candidate := gvk.GroupKind().WithVersion(version)
		doc, err := d.document(ctx, candidate.GroupVersion(), after)
		if err != nil {
			failures = append(failures, err)
		} else if mapping := doc.mapping(candidate); mapping != nil {
			return mapping, nil
		}
	}
	if len(failures) > 0 {
		return nil, errors.Join(failures...)
	}
	return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: versions}
}

func (d *discovery) versionsToSearch(ctx context.Context, gv schema.GroupVersion, after moment) ([]string, error) {
	switch {
	case gv.Version != "":
		return []string{gv.Version}, nil
	case gv.Group == "":
		return []string{coreV1.Version}, nil
	}
	group, err := d.document(ctx, gv, after)
	if err != nil {
		return nil, err
	}
	return slices.Clone(group.versions), nil
}
