package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

// archive keeps one release's snapshots in its Store. Parts are written first
// to last and deleted last to first. So whatever a crash leaves has no gap, and is found without a list.
type archive struct {
	store   Store
	gateway *cluster.Gateway
	release types.NamespacedName
	owners  []metav1.OwnerReference
}

func (k *keeper) archive() archive {
	a := archive{store: k.store, gateway: k.gateway, release: k.release}
	if secrets, inSecret := k.store.(secretStore); inSecret {
		a.store = secretStore{secrets.client, historySecrets}
	}
	if k.owner.UID != "" {
		a.owners = []metav1.OwnerReference{k.owner.reference()}
	}
	return a
}

var (
	errNameTaken   = errors.New("the store holds something else under that name")
	errWebhookDown = errors.New("a webhook does not answer")
)

// isRefusedByStore reports a definite no. Any other error leaves it open whether the call took effect, or would the next time.
func isRefusedByStore(err error) bool {
	_, answered := apierr.Status(err)
	refusals := []error{errors.ErrUnsupported, errNameTaken, errWebhookDown, ErrBadRecord}
	return answered && !apierr.IsPassing(err) || slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// read gives [ErrNoRevision] if the snapshot is gone or damaged.
func (a archive) read(ctx context.Context, number int, ref snapshotRef) (*snapshot, error) {
	parts := make([][]byte, ref.Parts)
	for i := range parts {
		stored, err := loadFrom(ctx, a.gateway, a.store, partKey(a.release, ref.ID, i+1))
		if err != nil {
			return nil, fmt.Errorf("reading revision %d of release %s: %w", number, a.release, err)
		}
		if stored.Version == "" {
			return nil, fmt.Errorf("%w: the manifests of revision %d have been deleted", ErrNoRevision, number)
		}
		parts[i] = stored.Data
	}
	content, err := unpackSnapshot(parts, ref.Checksum)
	if err != nil {
		return nil, fmt.Errorf("%w: revision %d cannot be read: %w", ErrNoRevision, number, err)
	}
	return content, nil
}

// write stores the release's manifests. With an error, the result has an ID only if some part may have been written.
func (a archive) write(ctx context.Context, id string, release *Release) (snapshotRef, error) {
	parts, checksum, err := packSnapshot(release, a.store.MaxSize())
	if err != nil {
		return snapshotRef{}, err
	}
	for i, part := range parts {
		err := untilFresh(func() error { return a.writePart(ctx, partKey(a.release, id, i+1), part) })
		if err != nil && i == 0 && isRefusedByStore(err) {
			return snapshotRef{}, err
		} else if err != nil {
			return snapshotRef{ID: id}, err
		}
	}
	return snapshotRef{ID: id, Parts: len(parts), Checksum: checksum}, nil
}

// writePart reads first. RBAC cannot limit a create by name, so an account may
// be able to create Secrets that it could never read or delete.
func (a archive) writePart(ctx context.Context, key types.NamespacedName, part []byte) error {
	stored, err := loadFrom(ctx, a.gateway, a.store, key)
	switch {
	case err != nil || bytes.Equal(stored.Data, part):
		return err
	case stored.Version != "" && !isPart(stored.Data):
		return fmt.Errorf("%s: %w", key, errNameTaken)
	}
	return a.change(ctx, func() error {
		_, err := a.store.Save(ctx, key, Record{Data: part, Version: stored.Version, OwnerReferences: a.owners})
		return err
	})
}

// change makes one write to the store. It does not retry if a webhook is unreachable,
// since the run that is waiting for this write may be the one that starts the webhook.
func (a archive) change(ctx context.Context, write func() error) error {
	err := a.gateway.Try(ctx, func() error {
		err := write()
		if apierr.IsWebhookUnreachable(err) {
			return fmt.Errorf("%w: %s", errWebhookDown, err.Error())
		}
		return err
	})
	if apierrors.IsConflict(err) {
		return errStale
	}
	return err
}

// remove deletes snapshots in order. With an error it returns those that are left.
func (a archive) remove(ctx context.Context, ids []string) (left []string, _ error) {
	for i, id := range ids {
		if err := untilFresh(func() error { return a.removeParts(ctx, id, 1) }); err != nil {
			return slices.Clone(ids[i:]), err
		}
	}
	return nil, nil
}

// removeParts deletes a part, after all that follow it.
func (a archive) removeParts(ctx context.Context, id string, from int) error {
	key := partKey(a.release, id, from)
	stored, err := loadFrom(ctx, a.gateway, a.store, key)
	if err != nil || !isPart(stored.Data) {
		return err
	}
	if err := a.removeParts(ctx, id, from+1); err != nil {
		return err
	}
	return a.delete(ctx, key, stored.Version)
}

func (a archive) delete(ctx context.Context, key types.NamespacedName, version string) error {
	return a.change(ctx, func() error { return a.store.Delete(ctx, key, version) })
}

// sweep deletes the release's parts that the record has lost track of, because it
// is damaged or was restored. It does nothing if the Store cannot or may not list.
// k holds the record, which is about to go.
func (a archive) sweep(ctx context.Context, k *keeper) error {
	var keys []types.NamespacedName
	stem := partStem(a.release.Name)
	err := a.gateway.Try(ctx, func() (err error) {
		switch store := a.store.(type) {
		case secretStore:
			keys, err = store.list(ctx, a.release.Namespace, store.family.label+"="+stem)
		case StoreLister:
			keys, err = store.List(ctx, a.release.Namespace)
		}
		return err
	})
	if cluster.IsNotAllowed(err) {
		return nil
	}
	keys = slices.DeleteFunc(keys, func(key types.NamespacedName) bool { return stemOf(key.Name) != stem })
	if err != nil || len(keys) == 0 {
		return err
	}
	// A new sync saves the record before it writes a part. So if the record is as it was, none of these parts is that sync's.
	if record, err := k.fetch(ctx); err != nil {
		return err
	} else if record.Version != k.version {
		return errStale
	}
	for _, key := range keys {
		err = errors.Join(err, untilFresh(func() error {
			stored, err := loadFrom(ctx, a.gateway, a.store, key)
			if err != nil || !isPart(stored.Data) {
				return err
			}
			return a.delete(ctx, key, stored.Version)
		}))
	}
	return err
}
