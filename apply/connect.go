package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

// connect returns a gateway for what this package does itself: reads, dry runs,
// the record and the Namespace that holds it. Package hooks writes all else.
func connect(client Client, opts cluster.Options) *cluster.Gateway {
	type object = *unstructured.Unstructured
	var list func(context.Context, cluster.ListOptions) ([]object, error)
	if lister, can := client.(hooks.Lister); can {
		list = func(ctx context.Context, opts cluster.ListOptions) ([]object, error) { return lister.List(ctx, opts) }
	}
	return cluster.New(cluster.Client{
		List: list,
		Map:  client.Map,
		Get: func(ctx context.Context, ref cluster.Ref) (object, error) {
			return client.Get(ctx, ref, hooks.GetOptions{})
		},
		Create: func(ctx context.Context, obj object) (object, error) {
			return client.Create(ctx, obj, hooks.CreateOptions{FieldManager: opts.FieldManager})
		},
		Apply: func(ctx context.Context, obj object, opts cluster.ApplyOptions) (object, error) {
			return client.Apply(ctx, obj, opts)
		},
		Patch: func(ctx context.Context, ref cluster.Ref, patch []byte) (object, error) {
			return client.Patch(ctx, ref, patch, hooks.PatchOptions{FieldManager: opts.FieldManager})
		},
		Delete: func(ctx context.Context, ref cluster.Ref, opts cluster.DeleteOptions) error {
			return client.Delete(ctx, ref, opts)
		},
	}, opts)
}
