// Package cluster is the one gateway through which packages hooks and apply
// reach a cluster. It sorts every answer once, into one of four:
//
//   - Here it is: an object and no error.
//   - It is absent, on the API server's own word: no object and no error.
//   - It is refused: the server's error, with its type.
//   - It is not known: an error for which apierr.IsPassing holds. An outage, a
//     401 and any reply that is not the API server's own end up here. The caller
//     may ask again, and must not act on it.
//
// Every write and delete is guarded by the UID or version that was read.
package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The types below are unnamed copies of those in package hooks, which this
// package may not import. So values pass both ways without a conversion.
type (
	// Ref is hooks.Ref.
	Ref = struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Namespace  string `json:"namespace,omitempty"`
		Name       string `json:"name"`
	}
	// ListOptions is hooks.ListOptions.
	ListOptions = struct {
		APIVersion, Kind, Namespace  string
		LabelSelector, FieldSelector string
		MetadataOnly                 bool
	}
	// DeleteOptions is hooks.DeleteOptions.
	DeleteOptions = struct {
		UID             types.UID
		ResourceVersion string
		Propagation     metav1.DeletionPropagation
	}
	// ApplyOptions is hooks.ApplyOptions.
	ApplyOptions = struct {
		FieldManager  string
		Force, DryRun bool
	}
)

// Client is a host's client, as functions with the contracts of package hooks.
// List and Logs are nil if the host lacks them. A gateway that must not write
// is given no function that does.
type Client struct {
	Get    func(context.Context, Ref) (*unstructured.Unstructured, error)
	List   func(context.Context, ListOptions) ([]*unstructured.Unstructured, error)
	Logs   func(ctx context.Context, pod Ref, container string) (string, error)
	Map    func(context.Context, schema.GroupVersionKind) (*meta.RESTMapping, error)
	Create func(context.Context, *unstructured.Unstructured) (*unstructured.Unstructured, error)
	Apply  func(context.Context, *unstructured.Unstructured, ApplyOptions) (*unstructured.Unstructured, error)
	Patch  func(context.Context, Ref, []byte) (*unstructured.Unstructured, error)
	Delete func(context.Context, Ref, DeleteOptions) error
}
