package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/ctrlclient"
	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/health/operators"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

const finalizer = "example.keelson.dev/release"

type reconciler struct {
	// own and uncached have the controller's rights, which reach no tenant's objects.
	own      client.Client
	uncached client.Reader
	shard    labels.Selector

	cluster  *kube.Client
	deployed *ctrlclient.Source
	engine   *apply.Engine
	reporter *reporter
	notes    notes
}

func newReconciler(mgr ctrl.Manager, shard labels.Selector, kinds []schema.GroupVersionKind, logger *slog.Logger) (*reconciler, error) {
	informers, err := newInformers(mgr, kinds)
	if err != nil {
		return nil, err
	}
	checker, err := health.New(health.Options{Rules: operators.Rules()})
	if err != nil {
		return nil, err
	}
	reporter := newReporter(mgr.GetEventRecorder(controllerName))
	deployed, err := ctrlclient.NewSource(informers, ctrlclient.SourceOptions{Health: checker, OnUpdate: reporter.countUpdate})
	if err != nil {
		return nil, err
	}
	return &reconciler{
		own: mgr.GetClient(), uncached: mgr.GetAPIReader(), shard: shard,
		cluster: informers.Client(), deployed: deployed, reporter: reporter,
		// With no client of its own, the engine can act only as a tenant.
		engine: apply.New(nil, apply.Options{Health: checker, Logger: logger, Cache: informers}),
	}, nil
}

// Reconcile takes one step. It never waits for a hook or a rollout.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// Steps follow each other faster than a cache follows their status writes.
	bundle := &Bundle{}
	err := r.uncached.Get(ctx, req.NamespacedName, bundle)
	if apierrors.IsNotFound(err) || err == nil && !r.shard.Matches(labels.Set(bundle.Labels)) {
		r.notes.drop(req.NamespacedName)
		return ctrl.Result{}, r.deployed.Forget(ctx, req)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	step := r.sync
	if bundle.DeletionTimestamp != nil {
		if !controllerutil.ContainsFinalizer(bundle, finalizer) {
			return ctrl.Result{}, nil
		}
		step = r.finalize
	} else if err := r.editFinalizers(ctx, bundle, controllerutil.AddFinalizer); err != nil {
		return ctrl.Result{}, err
	}

	before := bundle.DeepCopy()
	next, err := step(ctx, bundle)
	if err != nil && bundle.showError(err) {
		r.reporter.warn(bundle, reasonBlocked, err.Error())
	}
	if !equality.Semantic.DeepEqual(before.Status, bundle.Status) {
		err = errors.Join(err, unlessGone(r.own.Status().Patch(ctx, bundle, client.MergeFrom(before))))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: next}, nil
}

func (r *reconciler) sync(ctx context.Context, bundle *Bundle) (time.Duration, error) {
	if bundle.Spec.Suspend {
		bundle.showSuspended()
		return 0, nil
	}
	key := client.ObjectKeyFromObject(bundle)
	if rest := r.notes.restLeft(key); rest > 0 {
		return rest, nil
	}
	release := r.releaseOf(bundle)
	var err error
	if raw := bundle.Spec.IgnoreDifferences; raw != nil {
		if release.Ignore, err = normalize.Parse(raw.Raw); err != nil {
			return 0, fmt.Errorf("ignoreDifferences: %w", err)
		}
	}
	findings, err := release.Ignore.Lint(ctx, nil)
	if err != nil {
		return 0, err
	}
	tenant, err := r.cluster.AsServiceAccount(bundle.Namespace, bundle.Spec.ServiceAccountName)
	if err != nil {
		return 0, err
	}
	manifests, versions, err := readSources(ctx, tenant, bundle)
	if err != nil {
		return 0, err
	}
	release.Objects = manifests.Objects
	if err := r.deployed.Track(ctx, ctrl.Request{NamespacedName: key}, release); err != nil {
		// Without a watch, drift is still found at the interval.
		ctrl.LoggerFrom(ctx).Error(err, "watching the deployed objects")
	}

	report, next, err := r.engine.WithClient(tenant).StepSync(ctx, release)
	if err != nil {
		return 0, err
	}
	bundle.Status.ObservedSources = versions
	bundle.showReport(report, lines(findings), lines(manifests.Warnings))
	switch {
	case next > 0:
		return next, nil
	case report.Outcome == hooks.Succeeded && !report.UpToDate:
		// A run does not look back, so something may have drifted behind it.
		return r.notes.rest(key), nil
	}
	r.notes.settle(key)
	return intervalOf(bundle), nil
}

// finalize runs the delete hooks and removes the release. It works from the
// record, so the sources may be gone already.
func (r *reconciler) finalize(ctx context.Context, bundle *Bundle) (time.Duration, error) {
	tenant, err := r.cluster.AsServiceAccount(bundle.Namespace, bundle.Spec.ServiceAccountName)
	if err != nil {
		return 0, err
	}
	engine, release := r.engine.WithClient(tenant), r.releaseOf(bundle)
	var report apply.Report
	var next time.Duration
	if bundle.Spec.KeepOnDeletion {
		err = engine.Forget(ctx, release)
	} else if report, next, err = engine.StepDelete(ctx, release); err == nil && report.Outcome != hooks.Succeeded {
		bundle.showReport(report)
		if next > 0 {
			return next, nil
		}
		if !r.namespaceIsGoing(ctx, bundle) {
			return intervalOf(bundle), nil
		}
		r.reporter.warn(bundle, reasonAbandoned, summaryOf(report))
	}
	if err != nil {
		if !apierrors.IsForbidden(err) {
			return 0, err
		}
		if nothingToDelete := bundle.Spec.KeepOnDeletion || bundle.Status.Run == 0; !nothingToDelete && !r.namespaceIsGoing(ctx, bundle) {
			return 0, fmt.Errorf("%w; restore the account's rights, or set spec.keepOnDeletion", err)
		}
		r.reporter.warn(bundle, reasonAbandoned, err.Error())
	}
	return 0, unlessGone(r.editFinalizers(ctx, bundle, controllerutil.RemoveFinalizer))
}

// namespaceIsGoing reports that waiting would hold the namespace for ever: it
// takes no new hook, and loses the tenant's rights and the record anyway.
func (r *reconciler) namespaceIsGoing(ctx context.Context, bundle *Bundle) bool {
	var namespace corev1.Namespace
	return r.uncached.Get(ctx, client.ObjectKey{Name: bundle.Namespace}, &namespace) == nil && namespace.DeletionTimestamp != nil
}

func (r *reconciler) releaseOf(bundle *Bundle) apply.Release {
	timeout := time.Duration(bundle.Spec.TimeoutSeconds) * time.Second
	return apply.Release{
		Name: bundle.Name, Namespace: bundle.Namespace,
		RequestID: bundle.Spec.RequestID,
		Prune:     bundle.Spec.Prune,
		SkipHooks: hooks.SkipHooks{All: bundle.Spec.SkipHooks},
		Policy:    hooks.Policy{Adopt: bundle.Spec.Adopt},
		Timeouts:  hooks.Timeouts{Hook: timeout, Health: timeout, Deletion: timeout},
		OnEvent:   func(event hooks.Event) { r.reporter.observe(bundle, event) },
	}
}

func (r *reconciler) editFinalizers(ctx context.Context, bundle *Bundle, edit func(client.Object, string) bool) error {
	before := bundle.DeepCopy()
	if !edit(bundle, finalizer) {
		return nil
	}
	return r.own.Patch(ctx, bundle, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// intervalOf spreads out the Bundles that a restart brought into step.
func intervalOf(bundle *Bundle) time.Duration {
	return wait.Jitter(time.Duration(bundle.Spec.IntervalSeconds)*time.Second, 0.1)
}

// unlessGone does not believe a gateway's 404, after which nothing would reconcile the Bundle again.
func unlessGone(err error) error {
	if apierrors.IsUnexpectedServerError(err) {
		return err
	}
	return client.IgnoreNotFound(err)
}
