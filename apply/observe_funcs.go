package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

// optionsFromRecord returns those for the plan of a delete or a test, which have no manifests but the record's.
func (o *observer) optionsFromRecord(ctx context.Context, in *intent, op hooks.Operation) (opts hooks.PlanOptions, err error) {
	r := in.record
	opts = hooks.PlanOptions{Revision: r.Revision, Dialect: cmp.Or(in.release.Dialect, r.Dialect), SkipHooks: in.release.SkipHooks}
	if r.Main.State.Run == 0 {
		// A release that does not exist has no hooks.
		return opts, nil
	}
	if opts.Funcs = funcsFor(op, in.release.Funcs, r); len(opts.Funcs) > 0 {
		opts.Secrets, err = o.listedSecrets(ctx, in)
	} else {
		opts.Secrets, err = o.secretsOf(ctx, in, op)
	}
	return opts, err
}

// listedSecrets returns the objects whose values a hook's log or a function's message may repeat.
func (o *observer) listedSecrets(ctx context.Context, in *intent) ([]*unstructured.Unstructured, error) {
	var refs []hooks.Ref
	for _, e := range in.record.Inventory {
		if e.APIVersion == "v1" && e.Kind == "Secret" && e.Result != Pruned && !e.Gone {
			refs = append(refs, e.Ref)
		}
	}
	secrets, errs := o.readAll(ctx, in, refs)
	return append(secrets, in.release.Objects...), errors.Join(slices.DeleteFunc(errs, cluster.IsNotAllowed)...)
}
