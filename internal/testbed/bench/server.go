package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

const (
	// fieldManager is the same for every contender, so that all are asked the same question.
	fieldManager = diff.DefaultFieldManager
	// concurrency is Keelson's default, and is given to each peer that has such a setting.
	concurrency = 16
	patience    = 5 * time.Minute
)

// server is a real control plane, with a client for the work that is not measured.
type server struct {
	*controlplane.Cluster
	admin *kube.Client
	// home is where programs keep their caches.
	home string
}

func (l *lab) startServer(ctx context.Context, namespaces ...string) (*server, error) {
	cluster, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return nil, err
	}
	s := &server{Cluster: cluster, home: l.dir}
	l.started = s
	// Charts' pods mount Secrets that only the real programs would make.
	s.Script("", func(*manifest) controlplane.Behavior { return controlplane.Behavior{IgnoreMissing: true} })
	for _, namespace := range namespaces {
		if err := s.CreateNamespace(ctx, namespace); err != nil {
			return nil, err
		}
	}
	config := s.Config()
	config.WarningHandler = rest.NoWarnings{}
	s.admin, err = kube.New(config)
	return s, err
}

// put applies objects, CRDs first.
func (s *server) put(ctx context.Context, objects []*manifest) error {
	for _, crds := range []bool{true, false} {
		err := each(objects, func(_ int, obj *manifest) error {
			if object.KeyOf(obj).IsCRD() != crds {
				return nil
			}
			return until(ctx, "applying "+hooks.RefOf(obj).String(), func() (bool, error) {
				_, err := s.admin.Apply(ctx, obj, hooks.ApplyOptions{FieldManager: fieldManager, Force: true})
				if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
					return false, nil // its CRD is not served yet
				}
				return true, err
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// read returns what the server holds for each object. A missing one is an error.
func (s *server) read(ctx context.Context, objects []*manifest) ([]*manifest, error) {
	live := make([]*manifest, len(objects))
	err := each(objects, func(i int, obj *manifest) (err error) {
		live[i], err = s.admin.Get(ctx, hooks.RefOf(obj), hooks.GetOptions{})
		return err
	})
	return live, err
}

// remove deletes objects, and waits until they are gone.
func (s *server) remove(ctx context.Context, objects []*manifest) error {
	return each(objects, func(_ int, obj *manifest) error {
		ref := hooks.RefOf(obj)
		return until(ctx, "removing "+ref.String(), func() (bool, error) {
			live, err := s.admin.Get(ctx, ref, hooks.GetOptions{})
			if err == nil && live.GetDeletionTimestamp() == nil {
				err = s.admin.Delete(ctx, ref, hooks.DeleteOptions{UID: live.GetUID(), Propagation: metav1.DeletePropagationBackground})
			}
			if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
				return true, nil
			}
			return false, err
		})
	})
}

// scale sets a Deployment's replicas as an autoscaler would, and waits for its controller's new status.
func (s *server) scale(ctx context.Context, deployment *manifest, replicas int) error {
	ref := hooks.RefOf(deployment)
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	if _, err := s.admin.Patch(ctx, ref, patch, hooks.PatchOptions{FieldManager: "autoscaler"}); err != nil {
		return err
	}
	return until(ctx, "awaiting the status of "+ref.String(), func() (bool, error) {
		live, err := s.admin.Get(ctx, ref, hooks.GetOptions{})
		return err == nil && object.Field(live.Object, "status", "observedGeneration") == live.GetGeneration(), err
	})
}

// settle waits until the controllers have stopped writing, so that no contender
// pays for the one before it.
func (s *server) settle(ctx context.Context) error {
	const quiet = 1500 * time.Millisecond
	start := time.Now()
	return until(ctx, "waiting for the control plane to go quiet", func() (bool, error) {
		if time.Since(start) < quiet {
			return false, nil
		}
		audit, err := s.ReadAudit(ctx)
		writes := audit.Since(time.Now().Add(-quiet)).Writes().Where(func(e controlplane.AuditEntry) bool { return e.Resource != "leases" })
		return len(writes) == 0, err
	})
}

func until(ctx context.Context, doing string, done func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) { return done() })
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}

// each calls do for several objects at once.
func each(objects []*manifest, do func(int, *manifest) error) error {
	errs := make([]error, len(objects))
	parallel.Each(len(objects), concurrency, func(i int) { errs[i] = do(i, objects[i]) })
	return errors.Join(errs...)
}
