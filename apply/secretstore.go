package apply

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

const (
	recordSecretPrefix = "keelson.release."
	recordSecretType   = object.Prefix + "release"
	recordSecretKey    = "record"
	// recordLabel differs from the objects' label, so that a save wakes no host's watch.
	recordLabel    = object.Prefix + "record"
	recordManager  = "keelson"
	largestSecret  = 1 << 20
	versionDivider = "/"

	// The parts of snapshots have a name, type and label of their own, so that what looks for records does not find them.
	historySecretPrefix = "keelson.history."
	historySecretType   = object.Prefix + "history"
	historyLabel        = object.Prefix + "history"
)

// NewSecretStore returns the default [Store], which keeps a release's record in
// the Secret keelson.release.NAME in the release's namespace, and its history in
// Secrets named keelson.history.NAME.*. It is a [StoreLister]. Pass it in
// [Options] to keep records with other rights than those that apply the objects.
func NewSecretStore(client Client) Store { return secretStore{client} }

type secretStore struct{ client Client }

func recordSecret(release types.NamespacedName) hooks.Ref {
	prefix := recordSecretPrefix
	if stemOf(release.Name) != "" {
		prefix = historySecretPrefix
	}
	return hooks.Ref{APIVersion: "v1", Kind: "Secret", Namespace: release.Namespace, Name: prefix + release.Name}
}

func secretTypeOf(release types.NamespacedName) string {
	if stemOf(release.Name) != "" {
		return historySecretType
	}
	return recordSecretType
}

func versionOf(secret *unstructured.Unstructured) string {
	return string(secret.GetUID()) + versionDivider + secret.GetResourceVersion()
}

func uidIn(version string) types.UID {
	uid, _, _ := strings.Cut(version, versionDivider)
	return types.UID(uid)
}

// connect leaves retries to the engine, which makes them for any Store.
func (s secretStore) connect() (*cluster.Gateway, error) {
	if cluster.IsNil(s.client) {
		return nil, errors.New("the store has no client")
	}
	return connect(s.client, cluster.Options{Clock: clock.System{}, FieldManager: recordManager}), nil
}

func (s secretStore) Load(ctx context.Context, release types.NamespacedName) (Record, error) {
	gateway, err := s.connect()
	if err != nil {
		return Record{}, err
	}
	secret, err := gateway.Get(ctx, recordSecret(release))
	if secret == nil {
		return Record{}, err
	}
	if kind := object.String(secret.Object, "type"); kind != secretTypeOf(release) {
		return Record{}, fmt.Errorf("%w: %s is of type %q, and so not a record", ErrBadRecord, recordSecret(release), kind)
	}
	// Whatever does not decode is left for the reader of the record to refuse.
	data, _ := base64.StdEncoding.DecodeString(object.String(secret.Object, "data", recordSecretKey))
	return Record{Data: data, Version: versionOf(secret)}, nil
}

func (s secretStore) Save(ctx context.Context, release types.NamespacedName, record Record) (string, error) {
	gateway, err := s.connect()
	if err != nil {
		return "", err
	}
	ref := recordSecret(release)
	secret := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": ref.APIVersion, "kind": ref.Kind,
		"data": map[string]any{recordSecretKey: base64.StdEncoding.EncodeToString(record.Data)},
	}}
	secret.SetOwnerReferences(record.OwnerReferences)
	var stored *unstructured.Unstructured
	if uid, resourceVersion, _ := strings.Cut(record.Version, versionDivider); record.Version != "" {
		secret.SetResourceVersion(resourceVersion)
		stored, err = gateway.Patch(ctx, ref, types.UID(uid), secret.Object)
	} else {
		secret.SetName(ref.Name)
		secret.SetNamespace(ref.Namespace)
		if stem := stemOf(release.Name); stem != "" {
			secret.SetLabels(map[string]string{historyLabel: stem})
		} else {
			secret.SetLabels(map[string]string{recordLabel: release.Name})
			secret.SetAnnotations(map[string]string{object.OwnerAnnotation: release.String()})
		}
		secret.Object["type"] = secretTypeOf(release)
		stored, err = gateway.Create(ctx, secret)
	}
	switch {
	case stored != nil:
		return versionOf(stored), nil
	case err == nil || apierrors.IsAlreadyExists(err):
		return "", recordConflict(release)
	}
	return "", redact.From(secret).Error(err)
}

func (s secretStore) Delete(ctx context.Context, release types.NamespacedName, version string) error {
	gateway, err := s.connect()
	if err != nil {
		return err
	}
	uid, resourceVersion, _ := strings.Cut(version, versionDivider)
	opts := cluster.DeleteOptions{UID: types.UID(uid), ResourceVersion: resourceVersion, Propagation: metav1.DeletePropagationBackground}
	_, err = gateway.Delete(ctx, recordSecret(release), opts)
	return err
}

// List leaves out the parts of snapshots.
func (s secretStore) List(ctx context.Context, namespace string) ([]types.NamespacedName, error) {
	return s.list(ctx, namespace, recordLabel, recordSecretPrefix)
}

func (s secretStore) listParts(ctx context.Context, namespace, stem string) ([]types.NamespacedName, error) {
	return s.list(ctx, namespace, historyLabel+"="+stem, historySecretPrefix)
}

func (s secretStore) list(ctx context.Context, namespace, selector, prefix string) ([]types.NamespacedName, error) {
	gateway, err := s.connect()
	if err != nil {
		return nil, err
	}
	opts := cluster.ListOptions{APIVersion: "v1", Kind: "Secret", Namespace: namespace, LabelSelector: selector, MetadataOnly: true}
	secrets, err := gateway.List(ctx, opts)
	var names []types.NamespacedName
	for _, secret := range secrets {
		if name, found := strings.CutPrefix(secret.GetName(), prefix); found {
			names = append(names, types.NamespacedName{Namespace: secret.GetNamespace(), Name: name})
		}
	}
	return names, err
}

func (secretStore) MaxSize() int { return largestSecret }
