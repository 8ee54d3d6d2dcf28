package applytest_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func TestClusterKeepsTheContracts(t *testing.T) {
	c := applytest.New()
	must(t, applytest.CheckAdapters(t.Context(), applytest.Adapters{Getter: c, Applier: c, Deleter: c}, "default"))
	equal(t, "objects left, namespaces included", len(c.Objects()), 2)
}

func TestCheckAdaptersFindsCommonMistakes(t *testing.T) {
	type object = unstructured.Unstructured
	deleting := func(spoil func(*hooks.DeleteOptions)) func(*applytest.Cluster, *applytest.Adapters) {
		return func(c *applytest.Cluster, adapters *applytest.Adapters) {
			adapters.Deleter = hooks.DeleterFunc(func(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
				spoil(&opts)
				return c.Delete(ctx, ref, opts)
			})
		}
	}
	applying := func(spoil func(*object, *hooks.ApplyOptions) *object) func(*applytest.Cluster, *applytest.Adapters) {
		return func(c *applytest.Cluster, adapters *applytest.Adapters) {
			adapters.Applier = hooks.ApplierFuncs{CreateFunc: c.Create, PatchFunc: c.Patch,
				ApplyFunc: func(ctx context.Context, obj *object, opts hooks.ApplyOptions) (*object, error) {
					obj = spoil(obj, &opts)
					return c.Apply(ctx, obj, opts)
				}}
		}
	}
	getting := func(spoil func(*object, error) (*object, error)) func(*applytest.Cluster, *applytest.Adapters) {
		return func(c *applytest.Cluster, adapters *applytest.Adapters) {
			adapters.Getter = hooks.GetterFunc(func(ctx context.Context, ref hooks.Ref, opts hooks.GetOptions) (*object, error) {
				return spoil(c.Get(ctx, ref, opts))
			})
		}
	}
	for complaint, spoil := range map[string]func(*applytest.Cluster, *applytest.Adapters){
		"propagation policy":             deleting(func(opts *hooks.DeleteOptions) { opts.Propagation = "" }),
		"Delete with another object's":   deleting(func(opts *hooks.DeleteOptions) { opts.UID = "" }),
		"Delete with a stale":            deleting(func(opts *hooks.DeleteOptions) { opts.ResourceVersion = "" }),
		"want a field conflict":          applying(func(obj *object, opts *hooks.ApplyOptions) *object { opts.Force = true; return obj }),
		"Get after a dry run":            applying(func(obj *object, opts *hooks.ApplyOptions) *object { opts.DryRun = false; return obj }),
		"Apply with a stale":             applying(func(obj *object, _ *hooks.ApplyOptions) *object { return edited(obj, nil, "metadata.resourceVersion") }),
		"Apply modified its argument":    applying(func(obj *object, _ *hooks.ApplyOptions) *object { obj.SetGeneration(9); return obj }),
		"want a NotFound error":          getting(func(obj *object, err error) (*object, error) { return obj, flatten(err) }),
		"Get after a write returned no ": getting(func(_ *object, err error) (*object, error) { return nil, err }),
	} {
		c := applytest.New()
		adapters := applytest.Adapters{Getter: c, Applier: c, Deleter: c}
		spoil(c, &adapters)
		if err := applytest.CheckAdapters(t.Context(), adapters, "default"); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want a complaint with %q", err, complaint)
		}
	}
}

func flatten(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}
