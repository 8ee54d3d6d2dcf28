package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// mode is what a call may do.
type mode struct {
	// blocking says that it may wait.
	blocking bool
	// readsOnly says that one object's trouble need not stop it.
	readsOnly bool
}

// session is one call of an [Engine] for one release.
type session struct {
	*Engine
	ctx     context.Context
	release Release
	store   Store
	checker *health.Checker
	mode
	contact contact

	record *record
	// version is empty while the record is only in memory.
	version string
	// desired is read once, when first needed.
	desired *desiredSet
}

func (e *Engine) open(ctx context.Context, release Release, mode mode) (*session, error) {
	s := &session{Engine: e, release: release, store: e.opts.Store, mode: mode}
	if e.client == nil {
		return s, errors.New("the engine has no client")
	}
	s.ctx = context.WithValue(ctx, callerKey{}, e.client)
	if s.store == nil {
		s.store = NewSecretStore(e.client)
	}
	if mode.blocking && release.RequestID == "" {
		s.release.RequestID = rand.Text()
	}
	var err error
	s.checker, err = e.health()
	return s, errors.Join(err, release.check())
}

// openRecord is open for a call that starts from the record.
func (e *Engine) openRecord(ctx context.Context, release Release, mode mode) (*session, error) {
	s, err := e.open(ctx, release, mode)
	if err != nil {
		return s, err
	}
	return s, s.load()
}

func (s *session) exists() bool { return s.version != "" }

func (s *session) notFound() error { return fmt.Errorf("%w: %s", ErrNotFound, s.release.id()) }

func (s *session) fetch() (stored Record, err error) {
	err = s.patiently(func() error {
		stored, err = s.store.Load(s.ctx, s.release.id())
		return err
	})
	if err != nil {
		return stored, fmt.Errorf("reading the record of release %s: %w", s.release.id(), err)
	}
	return stored, nil
}

func (s *session) load() error {
	stored, err := s.fetch()
	if err != nil {
		return err
	}
	loaded := newRecord(s.release.id())
	if stored.Version != "" {
		if loaded, err = decodeRecord(stored.Data, s.release.id()); err != nil {
			return err
		}
	}
	s.record, s.version = loaded, stored.Version
	return nil
}

// errStale says that someone else has saved the record since it was loaded.
var errStale = errors.New("the release's record has changed")

func (s *session) save(data []byte) error {
	err := s.patiently(func() error {
		version, err := s.store.Save(s.ctx, s.release.id(), Record{Data: data, Version: s.version})
		if err == nil {
			s.version = version
		}
		return err
	})
	return s.storeError("saving", err)
}

func (s *session) deleteRecord() error {
	return s.storeError("deleting", s.patiently(func() error { return s.store.Delete(s.ctx, s.release.id(), s.version) }))
}

func (s *session) storeError(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsConflict(err):
		return errStale
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s the record of release %s: %w; create the namespace, or ask for that", doing, s.release.id(), err)
	}
	return fmt.Errorf("%s the record of release %s: %w", doing, s.release.id(), err)
}

// get returns nil if the object, or its kind, is missing.
func (s *session) get(ref hooks.Ref) (live *unstructured.Unstructured, err error) {
	err = s.patiently(func() error {
		live, err = s.client.Get(s.ctx, ref, hooks.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return live, nil
}

func (s *session) machine() hooks.Machine {
	return hooks.Machine{
		Applier: s.client, Deleter: s.client, Getter: s.client,
		Owner: s.release.id(), FieldManager: s.opts.FieldManager,
		Policy: s.release.Policy, Timeouts: s.release.Timeouts,
		Retry: s.opts.Retry, PollInterval: s.opts.PollInterval, Concurrency: s.opts.Concurrency,
		Health: s.checker, OnEvent: s.release.OnEvent, Logger: s.opts.Logger, Clock: s.opts.Clock,
	}
}

// owns reports whether live is the release's. A hand edit can strip the mark,
// but not change the UID that the inventory holds.
func (s *session) owns(live *unstructured.Unstructured, listed types.UID) bool {
	owner := object.Annotation(live, object.OwnerAnnotation)
	return owner == s.release.id().String() || owner == "" && listed == live.GetUID()
}

// mayWrite reports whether live can be applied without adoption. The cluster gives
// every new namespace a ServiceAccount, in a race with a run that is to create it.
func (s *session) mayWrite(live *unstructured.Unstructured, listed entry) bool {
	if listed.APIVersion == "v1" && listed.Kind == "ServiceAccount" && listed.Name == "default" {
		listed.UID = live.GetUID()
	}
	return s.owns(live, listed.UID)
}

func inBackground(uid types.UID, resourceVersion string) hooks.DeleteOptions {
	return hooks.DeleteOptions{UID: uid, ResourceVersion: resourceVersion, Propagation: metav1.DeletePropagationBackground}
}

// isMarked reports whether live carries all the marks by which it is found and pruned.
func (s *session) isMarked(live *unstructured.Unstructured) bool {
	return s.owns(live, "") && object.String(live.Object, "metadata", "labels", object.ReleaseLabel) == s.release.Name
}
