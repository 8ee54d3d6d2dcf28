package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
	"github.com/keelson-sdk/keelson/internal/write"
	"github.com/keelson-sdk/keelson/normalize"
)

// This file gathers what a write depends on beyond its object: the schema or CRD of its
// kind, for the cures and for the values that stay, and the API versions that are served.

// schemas finds the schemas of kinds during one call of the engine.
type schemas struct {
	// source may be nil.
	source diff.SchemaSource

	mu    sync.Mutex
	found map[kschema.GroupVersionKind]*schema.Kind
}

// of looks where the differ does: among the built-in kinds, the release's CRDs and the cluster's schemas. live may be nil.
func (s *schemas) of(ctx context.Context, gateway *cluster.Gateway, in *intent, manifest, live *unstructured.Unstructured) (*schema.Kind, error) {
	gvk := manifest.GroupVersionKind()
	if kind := schema.Builtin(gvk); kind != nil {
		return kind, nil
	}
	var content map[string]any
	if live != nil {
		content = live.Object
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if crd := in.desired.kinds.crds[gvk.GroupKind()]; s.found[gvk] == nil && write.NeedsSchema(manifest.Object, content) {
		var kinds []*schema.Kind
		if crd != nil {
			kinds = schema.FromCRD(crd.Object)
		} else if document, err := s.document(ctx, gateway, gvk.GroupVersion()); err != nil {
			return nil, err
		} else {
			// Without a schema the manifest is sent as it is, and the server is the judge.
			kinds, _ = schema.FromOpenAPI(document, gvk.GroupVersion())
		}
		if s.found == nil {
			s.found = map[kschema.GroupVersionKind]*schema.Kind{}
		}
		for _, kind := range kinds {
			s.found[kind.GroupVersionKind] = kind
		}
	}
	if kind := s.found[gvk]; kind != nil {
		return kind, nil
	}
	return schema.Guess(gvk, content), nil
}

// document returns the cluster's OpenAPI document, or nil if the server publishes none.
func (s *schemas) document(ctx context.Context, gateway *cluster.Gateway, gv kschema.GroupVersion) (document []byte, err error) {
	if s.source == nil {
		return nil, nil
	}
	err = gateway.Try(ctx, func() (err error) {
		document, err = s.source.OpenAPI(ctx, gv)
		return apierr.SchemaOutage(err)
	})
	return document, err
}

// noteKept completes a finding before it is compared or written.
func (p *predictor) noteKept(ctx context.Context, in *intent, f *finding) (err error) {
	if f.live == nil || f.leftAlone {
		return nil
	}
	gvk := f.kind
	autoscaler, isTarget := in.desired.autoscalers[keyOf(f.ref)]
	f.crd = in.desired.kinds.crds[gvk.GroupKind()]
	if f.crd == nil && object.IsCustomGroup(gvk.Group) && (isTarget || differsUnderARule(ctx, in.release.Ignore, f)) {
		if f.crd, err = p.outsideCRD(ctx, in, f); err != nil {
			return err
		}
	}
	if isTarget {
		f.keepReplicas(autoscaler, merge.TakeOver{Manager: p.fieldManager, Adopt: in.managersToTakeOver(f)})
	}
	return nil
}

// differsUnderARule reports whether a live value may have to be kept. A faulty rule is left for the diff to report.
func differsUnderARule(ctx context.Context, rules *normalize.Rules, f *finding) (differs bool) {
	compare := func(pointer, _ string) bool {
		live, _ := jsonpointer.Get(f.live.Object, jsonpointer.Split(pointer)...)
		stated, _ := jsonpointer.Get(f.obj.Object, jsonpointer.Split(pointer)...)
		differs = differs || !tree.Equal(live, stated)
		return !differs
	}
	_ = rules.VisitIgnored(ctx, f.live, f.obj, compare)
	_ = rules.VisitIgnored(ctx, f.obj, f.live, compare)
	return differs
}

// outsideCRD reads the CRD of f's kind, and returns nil if there is none. Without the
// right to read it, the schema that the server publishes to everyone stands in.
func (p *predictor) outsideCRD(ctx context.Context, in *intent, f *finding) (*unstructured.Unstructured, error) {
	gvk := f.kind
	known, wasRead := p.crds.Load(gvk)
	mapping := in.desired.kinds.served[gvk]
	if crd, _ := known.(*unstructured.Unstructured); wasRead || mapping == nil {
		return crd, nil
	}
	crd, err := p.gateway.Find(ctx, cluster.CRDOf(mapping.Resource.GroupResource()))
	if apierrors.IsForbidden(err) {
		err = p.gateway.Try(ctx, func() (err error) {
			crd, err = p.schemas.asCRD(ctx, gvk)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("reading the CRD of %s: %w", f.ref, err)
	}
	p.crds.Store(gvk, crd)
	return crd, nil
}

// asCRD returns what the cluster's schema shows of a kind's CRD, or nil if the server publishes none.
func (s *schemas) asCRD(ctx context.Context, gvk kschema.GroupVersionKind) (crd *unstructured.Unstructured, err error) {
	var document []byte
	if s.source != nil {
		if document, err = s.source.OpenAPI(ctx, gvk.GroupVersion()); apierr.IsPassing(err) {
			return nil, err
		}
	}
	if content := schema.CRDFromOpenAPI(document, gvk); content != nil {
		crd = &unstructured.Unstructured{Object: content}
	}
	return crd, nil
}

// asNew returns a manifest as it is sent to create an object.
func (p *predictor) asNew(ctx context.Context, in *intent, manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	kind, err := p.schemas.of(ctx, p.gateway, in, manifest, nil)
	if err != nil {
		return nil, err
	}
	tidied, _ := write.Tidy(kind, manifest.Object)
	return &unstructured.Unstructured{Object: tidied}, nil
}

// coveredIn returns [write.Apply].Covered for obj, given the other side of its comparison or nil. A rule that fails counts as covering.
func coveredIn(ctx context.Context, in *intent, obj, other *unstructured.Unstructured) func(string) bool {
	return func(pointer string) (covered bool) {
		err := in.release.Ignore.VisitIgnored(ctx, obj, other, func(ignored, _ string) bool {
			covered = overlaps(pointer, ignored)
			return !covered
		})
		return covered || err != nil
	}
}

// staleVersions returns the API versions in live's managedFields that would make
// the server refuse the apply: those that are no longer served, or all of them
// if the object has a field that one lacks.
func (p *predictor) staleVersions(ctx context.Context, in *intent, f *finding) ([]string, error) {
	others := write.OtherVersions(f.live)
	retired := slices.DeleteFunc(slices.Clone(others), func(apiVersion string) bool {
		_, err := p.hasty.Map(ctx, kschema.FromAPIVersionAndKind(apiVersion, f.ref.Kind))
		return !meta.IsNoMatchError(err)
	})
	if len(retired) == 0 && len(others) > 0 && schema.Builtin(f.kind) == nil {
		// Only the server knows whether a webhook converts the field, in which case the entries must stay.
		if err := p.dryRunAsNew(ctx, in, f.obj); apierr.IsLostInConversion(err) {
			return others, nil
		} else if apierr.IsUnjudged(err) {
			return nil, err
		}
	}
	return retired, nil
}
