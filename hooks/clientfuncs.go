package hooks

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// GetterFunc makes a function a [Getter].
type GetterFunc func(ctx context.Context, ref Ref, opts GetOptions) (*unstructured.Unstructured, error)

// Get calls f.
func (f GetterFunc) Get(ctx context.Context, ref Ref, opts GetOptions) (*unstructured.Unstructured, error) {
	return f(ctx, ref, opts)
}

// DeleterFunc makes a function a [Deleter].
type DeleterFunc func(ctx context.Context, ref Ref, opts DeleteOptions) error

// Delete calls f.
func (f DeleterFunc) Delete(ctx context.Context, ref Ref, opts DeleteOptions) error {
	return f(ctx, ref, opts)
}

// ApplierFuncs makes three functions an [Applier]. A method whose function is
// nil returns an error that wraps [errors.ErrUnsupported].
type ApplierFuncs struct {
	CreateFunc func(ctx context.Context, obj *unstructured.Unstructured, opts CreateOptions) (*unstructured.Unstructured, error)
	ApplyFunc  func(ctx context.Context, obj *unstructured.Unstructured, opts ApplyOptions) (*unstructured.Unstructured, error)
	PatchFunc  func(ctx context.Context, ref Ref, patch []byte, opts PatchOptions) (*unstructured.Unstructured, error)
}

// Create calls CreateFunc.
func (f ApplierFuncs) Create(ctx context.Context, obj *unstructured.Unstructured, opts CreateOptions) (*unstructured.Unstructured, error) {
	if f.CreateFunc == nil {
		return nil, unsetFunc("CreateFunc")
	}
	return f.CreateFunc(ctx, obj, opts)
}

// Apply calls ApplyFunc.
func (f ApplierFuncs) Apply(ctx context.Context, obj *unstructured.Unstructured, opts ApplyOptions) (*unstructured.Unstructured, error) {
	if f.ApplyFunc == nil {
		return nil, unsetFunc("ApplyFunc")
	}
	return f.ApplyFunc(ctx, obj, opts)
}

// Patch calls PatchFunc.
func (f ApplierFuncs) Patch(ctx context.Context, ref Ref, patch []byte, opts PatchOptions) (*unstructured.Unstructured, error) {
	if f.PatchFunc == nil {
		return nil, unsetFunc("PatchFunc")
	}
	return f.PatchFunc(ctx, ref, patch, opts)
}

func unsetFunc(name string) error {
	return fmt.Errorf("ApplierFuncs.%s is nil: %w", name, errors.ErrUnsupported)
}
