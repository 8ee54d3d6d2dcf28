package apply

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
)

// deployers are the field managers whose fields an adoption takes over.
var deployers = []string{
	"helm", "helm-controller", "kustomize-controller", "argocd-controller", "argocd-application-controller",
	"kubectl", "kubectl-create", "kubectl-replace",
}

// preparer decides what is written for each ordinary object.
type preparer struct {
	*session
	differ *diff.Differ
	// mu guards the entries, which parallel writes read and fill in.
	mu      sync.Mutex
	entries func() map[object.Key]*entry
}

func (p *preparer) prepare(ctx context.Context, desired, live *unstructured.Unstructured) (hooks.Write, error) {
	key := object.KeyOf(desired)
	m := p.desired.byKey[key]
	var listed entry
	p.withEntry(key, func(e *entry) { listed = *e })

	var write hooks.Write
	var err error
	switch {
	case live == nil:
		write.Unchanged = p.hasExpired(m, listed)
	case !p.mayWrite(live, listed):
		if !p.release.Policy.Adopt {
			return write, notOurs(m.ref, object.Annotation(live, object.OwnerAnnotation))
		}
		live, err = p.takeOver(ctx, live, slices.Concat(deployers, p.release.AdoptManagers))
	case p.isInPlace(ctx, m, live):
		write.Unchanged = true
	default:
		live, err = p.takeOver(ctx, live, p.release.AdoptManagers)
	}
	if err != nil {
		return write, err
	}
	protected, held, err := p.release.Ignore.Protect(ctx, desired, live, p.opts.FieldManager)
	if err != nil {
		return write, err
	}
	if field, leaves := leavesRollingUpdate(protected, live); leaves {
		strategy := map[string]any{"type": object.Field(protected.Object, "spec", field, "type"), "rollingUpdate": nil}
		if live, err = p.patch(ctx, live, strategy, "spec", field); err == nil {
			live, err = p.takeOver(ctx, live, nil)
		}
		if err != nil {
			return write, err
		}
	}
	p.withEntry(key, func(e *entry) { e.Held = held })
	write.Live, write.Object = live, object.With(protected, p.record.sealed(m), "metadata", "annotations", object.DigestAnnotation)
	return write, nil
}

func (p *preparer) withEntry(key object.Key, use func(*entry)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.entries()[key]; e != nil {
		use(e)
	}
}

// isInPlace is false after an error, so that the write itself decides.
func (p *preparer) isInPlace(ctx context.Context, m *manifest, live *unstructured.Unstructured) bool {
	if p.isEdited(m, live) || !p.isMarked(live) {
		return false
	}
	result, err := p.differ.Diff(ctx, m.obj, live)
	return err == nil && result.UpToDate()
}

// takeOver makes earlier deployers' fields ours. Otherwise a field that the
// manifest drops would stay, held by a manager that never writes again.
func (p *preparer) takeOver(ctx context.Context, live *unstructured.Unstructured, managers []string) (*unstructured.Unstructured, error) {
	entries := merge.TakeOver{
		Manager: p.opts.FieldManager, Adopt: managers,
		Unserved: func(apiVersion string) bool {
			_, err := p.client.Map(ctx, schema.FromAPIVersionAndKind(apiVersion, live.GetKind()))
			return meta.IsNoMatchError(err)
		},
	}.ManagedFields(live.Object)
	if entries == nil {
		return live, nil
	}
	return p.patch(ctx, live, entries, "metadata", "managedFields")
}

// patch sets one field, if the object is still as it was read.
func (p *preparer) patch(ctx context.Context, live *unstructured.Unstructured, value any, path ...string) (*unstructured.Unstructured, error) {
	guard := &unstructured.Unstructured{}
	guard.SetUID(live.GetUID())
	guard.SetResourceVersion(live.GetResourceVersion())
	patch, err := json.Marshal(object.With(guard, value, path...).Object)
	if err != nil {
		return nil, err
	}
	return p.client.Patch(ctx, hooks.RefOf(live), patch, hooks.PatchOptions{FieldManager: p.opts.FieldManager})
}

// observingApplier lets the differ learn from each write what the server makes of its manifest.
type observingApplier struct {
	hooks.Applier
	*preparer
}

func (a observingApplier) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	stored, err := a.Applier.Apply(ctx, obj, opts)
	if err == nil && stored != nil && !hooks.IsHook(obj) {
		a.differ.Observe(ctx, obj, stored)
	}
	return stored, err
}
