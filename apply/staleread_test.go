package apply_test

import (
	"context"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// laggard answers the next reads of the Deployment with old copies, where nil stands for its absence.
type laggard struct {
	*applytest.Cluster
	copies []*unstructured.Unstructured
}

func (l *laggard) Get(ctx context.Context, ref hooks.Ref, opts hooks.GetOptions) (*unstructured.Unstructured, error) {
	if ref != webRef || len(l.copies) == 0 {
		return l.Cluster.Get(ctx, ref, opts)
	}
	old := l.copies[0]
	if l.copies = l.copies[1:]; old == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: "apps", Resource: "deployments"}, ref.Name)
	}
	return old.DeepCopy(), nil
}

func TestStaleReadOfADeletedDeploymentPassesNoGate(t *testing.T) {
	w := newWorld(t)
	release := w.release(web("web:1", 1))
	w.sync(release)
	healthy := w.Object(webRef)
	w.remove(webRef)
	w.Script("Deployment", "web", applytest.Behavior{Stuck: applytest.Hangs})

	client := &laggard{Cluster: w.Cluster}
	release.OnEvent = func(event hooks.Event) {
		if event.Type == hooks.EventCreated {
			client.copies = []*unstructured.Unstructured{nil, healthy, healthy}
		}
	}
	_, err := w.engine.WithClient(client).Sync(t.Context(), release)
	w.wantReason(err, hooks.ReasonNotHealthy, "shop/web")
}

func TestStaleReadFromBeforeARollbackSkipsNoWrite(t *testing.T) {
	w := newWorld(t)
	version := func(image string) apply.Release {
		return w.release(job("migrate", image, helmHook("pre-upgrade")), web(image, 1))
	}
	w.sync(version("web:2"))
	beforeRollback := w.Object(webRef)
	w.sync(version("web:1"))

	client, again := &laggard{Cluster: w.Cluster}, version("web:2")
	again.OnEvent = func(event hooks.Event) {
		if event.Type == hooks.EventHookSucceeded {
			client.copies = []*unstructured.Unstructured{beforeRollback}
		}
	}
	_, err := w.engine.WithClient(client).Sync(t.Context(), again)
	if w.must(err); len(client.copies) > 0 {
		t.Fatal("the old copy was never read")
	}
	w.wantField(webRef, beforeRollback.Object["spec"], "spec")
}
