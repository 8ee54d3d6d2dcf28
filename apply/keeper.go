package apply

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/cluster"
)

// errStale says that someone else has saved the record since it was loaded.
var errStale = errors.New("the release's record has changed")

// keeper loads and saves one release's record, by compare-and-swap.
type keeper struct {
	store   Store
	gateway *cluster.Gateway
	release types.NamespacedName
	// owner is the one that the call names.
	owner OwnerRef
	memo  *memo

	record *record
	// version is empty while the record is only in memory.
	version string
	// onRefusal, if set, is told of each save that fails, before that is tried again.
	onRefusal func(context.Context, error)
}

func (k *keeper) exists() bool { return k.version != "" }

func (k *keeper) notFound() error { return fmt.Errorf("%w: %s", ErrNotFound, k.release) }

// loadFrom reads a store through the gateway, which sorts the answer and may retry.
func loadFrom(ctx context.Context, gateway *cluster.Gateway, store Store, key types.NamespacedName) (stored Record, err error) {
	err = gateway.Try(ctx, func() error {
		stored, err = store.Load(ctx, key)
		return err
	})
	return stored, err
}

func (k *keeper) fetch(ctx context.Context) (Record, error) {
	stored, err := loadFrom(ctx, k.gateway, k.store, k.release)
	if err != nil {
		return stored, fmt.Errorf("reading the record of release %s: %w", k.release, err)
	}
	return stored, nil
}

func (k *keeper) load(ctx context.Context) error {
	stored, err := k.fetch(ctx)
	if err != nil {
		return err
	}
	return k.decode(stored)
}

func (k *keeper) decode(stored Record) (err error) {
	loaded := newRecord(k.release)
	if stored.Version != "" {
		if loaded, err = k.memo.decodeRecord(stored.Data, k.release); err != nil {
			return err
		}
	}
	loaded.startOverFor(k.owner)
	k.record, k.version = loaded, stored.Version
	if _, inSecret := k.store.(secretStore); inSecret {
		uid := uidIn(k.version)
		loaded.restored, loaded.Origin = loaded.Origin != "" && loaded.Origin != uid, uid
	}
	return nil
}

// isStale reports whether another driver has saved the record. It does not retry, and
// is false if the read fails, since the next save would meet the conflict anyway.
func (k *keeper) isStale(ctx context.Context) bool {
	stored, err := loadFrom(ctx, k.gateway.WithoutWaiting(), k.store, k.release)
	return err == nil && stored.Version != k.version
}

func (k *keeper) save(ctx context.Context) error {
	data, err := k.record.encode()
	if err != nil {
		return err
	}
	return k.saveEncoded(ctx, data)
}

func (k *keeper) saveEncoded(ctx context.Context, data []byte) error {
	return k.explain("saving", k.gateway.Try(ctx, func() error {
		version, err := k.store.Save(ctx, k.release, Record{Data: data, Version: k.version, OwnerReferences: k.record.ownerReferences()})
		if err == nil {
			k.version = version
		} else if k.onRefusal != nil {
			k.onRefusal(ctx, err)
		}
		if _, inSecret := k.store.(secretStore); inSecret {
			k.record.Origin = uidIn(k.version)
		}
		return err
	}))
}

func (k *keeper) delete(ctx context.Context) error {
	return k.explain("deleting", k.gateway.Try(ctx, func() error { return k.store.Delete(ctx, k.release, k.version) }))
}

func (k *keeper) explain(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsConflict(err):
		return errStale
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s the record of release %s: %w; create the namespace, or ask for that", doing, k.release, err)
	}
	return fmt.Errorf("%s the record of release %s: %w", doing, k.release, err)
}
