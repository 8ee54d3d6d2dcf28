package applytest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Adapters are a host's implementations of the client interfaces. One value
// may fill all three fields.
type Adapters struct {
	// Getter is also checked as a [hooks.Lister], [hooks.Watcher],
	// [hooks.LogReader] and diff.DryRunner, and for the Map method of
	// apply.Client, where it implements them.
	Getter  hooks.Getter
	Applier hooks.Applier
	Deleter hooks.Deleter
}

// CheckAdapters checks adapters against the contracts of their interfaces, and
// returns an error that lists each broken one.
//
// It creates and deletes ConfigMaps and a suspended Job in namespace, which must
// exist, and reads that Namespace if it may. It starts no pod and needs no
// controller, so it runs on envtest too.
func CheckAdapters(ctx context.Context, adapters Adapters, namespace string) error {
	if nilcheck.IsNil(adapters.Getter) || nilcheck.IsNil(adapters.Applier) || nilcheck.IsNil(adapters.Deleter) {
		return errors.New("applytest: Adapters needs a Getter, an Applier and a Deleter")
	}
	var broken []error
	for _, contract := range contracts() {
		if err := ctx.Err(); err != nil {
			return errors.Join(append(broken, err)...)
		}
		if err := contract.check(ctx, adapters, namespace); err != nil {
			broken = append(broken, fmt.Errorf("%s: %w", contract.name, err))
		}
	}
	return errors.Join(broken...)
}

type contract struct {
	name string
	try  func(context.Context, *trial)
}

func (c contract) check(ctx context.Context, adapters Adapters, namespace string) error {
	const patience = 30 * time.Second
	t := &trial{Adapters: adapters, namespace: namespace, id: "keelson-check-" + rand.String(8)}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c.try(bounded, t)
	t.cleanUp(ctx, patience)
	return t.err
}

const (
	trialManager   = "keelson-check"
	trialLabel     = "keelson.dev/check"
	trialFinalizer = "keelson.dev/check"
	unusedUID      = "00000000-0000-0000-0000-000000000000"
)

// trial is the check of one contract. It keeps the first failure; the steps
// after that still run, on empty objects.
type trial struct {
	Adapters
	namespace, id string

	mu   sync.Mutex
	err  error
	made []hooks.Ref
}

func (t *trial) expect(holds bool, format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !holds && t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
}

func (t *trial) succeeds(what string, err error) { t.expect(err == nil, "%s: %w", what, err) }

// reply is the answer to one call.
type reply struct {
	trial *trial
	obj   *unstructured.Unstructured
	err   error
}

func (r reply) succeeds(what string) *unstructured.Unstructured {
	r.trial.succeeds(what, r.err)
	r.trial.expect(r.obj != nil, "%s returned no object", what)
	if r.obj == nil {
		return &unstructured.Unstructured{}
	}
	return r.obj
}

func (r reply) fails(what string, reason metav1.StatusReason) {
	r.trial.expect(apierrors.ReasonForError(r.err) == reason, "%s: got error %v, want a %s error", what, r.err, reason)
}

// manifest returns an object that cleanUp will delete.
func (t *trial) manifest(apiVersion, kind, name string) *unstructured.Unstructured {
	obj := view(fields{"apiVersion": apiVersion, "kind": kind, "metadata": fields{
		"namespace": t.namespace, "name": t.id + "-" + name, "labels": fields{trialLabel: t.id},
	}})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.made = append(t.made, hooks.RefOf(obj))
	return obj
}

func (t *trial) configMap(name string) *unstructured.Unstructured {
	return object.With(t.manifest("v1", "ConfigMap", name), "1", "data", "a")
}

func (t *trial) get(ctx context.Context, obj *unstructured.Unstructured) reply {
	got, err := t.Getter.Get(ctx, hooks.RefOf(obj), hooks.GetOptions{})
	return reply{t, got, err}
}

func (t *trial) create(ctx context.Context, obj *unstructured.Unstructured) reply {
	return t.write("Create", obj, func(sent *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return t.Applier.Create(ctx, sent, hooks.CreateOptions{FieldManager: trialManager})
	})
}

func (t *trial) apply(ctx context.Context, obj *unstructured.Unstructured) reply {
	return t.applyWith(ctx, obj, hooks.ApplyOptions{FieldManager: trialManager})
}

func (t *trial) applyWith(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) reply {
	return t.write("Apply", obj, func(sent *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return t.Applier.Apply(ctx, sent, opts)
	})
}

func (t *trial) write(method string, obj *unstructured.Unstructured, call func(*unstructured.Unstructured) (*unstructured.Unstructured, error)) reply {
	sent := obj.DeepCopy()
	got, err := call(sent)
	t.expect(reflect.DeepEqual(sent, obj), "%s modified its argument", method)
	return reply{t, got, err}
}

func (t *trial) patch(ctx context.Context, obj *unstructured.Unstructured, format string, args ...any) reply {
	got, err := t.Applier.Patch(ctx, hooks.RefOf(obj), fmt.Appendf(nil, format, args...), hooks.PatchOptions{FieldManager: trialManager + "-patch"})
	return reply{t, got, err}
}

func (t *trial) delete(ctx context.Context, obj *unstructured.Unstructured, opts hooks.DeleteOptions) reply {
	return reply{t, obj, t.Deleter.Delete(ctx, hooks.RefOf(obj), opts)}
}

// cleanUp ignores errors: most of the objects are gone or were never made.
func (t *trial) cleanUp(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	for _, ref := range t.made {
		_, _ = t.Applier.Patch(ctx, ref, []byte(`{"metadata":{"finalizers":null}}`), hooks.PatchOptions{FieldManager: trialManager})
		_ = t.Deleter.Delete(ctx, ref, hooks.DeleteOptions{Propagation: metav1.DeletePropagationBackground})
	}
}
