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
	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

const (
	recordSecretKey = "record"
	// recordLabel differs from the objects' label, so that a save wakes no host's watch.
	recordLabel    = object.Prefix + "record"
	recordManager  = "keelson"
	largestSecret  = 1 << 20
	versionDivider = "/"
)

// secretFamily is what a group of the store's Secrets have in common.
type secretFamily struct{ prefix, secretType, label string }

var (
	recordSecrets = secretFamily{prefix: "keelson.release.", secretType: object.Prefix + "release", label: recordLabel}
	// The parts of snapshots are a family of their own, so that what looks for records does not find them.
	historySecrets = secretFamily{prefix: "keelson.history.", secretType: object.Prefix + "history", label: object.Prefix + "history"}
)

func (f secretFamily) ref(key types.NamespacedName) hooks.Ref {
	return hooks.Ref{APIVersion: "v1", Kind: "Secret", Namespace: key.Namespace, Name: f.prefix + key.Name}
}

// NewSecretStore returns the default [Store], which keeps a release's record in
// the Secret keelson.release.NAME in the release's namespace, and its history in
// Secrets named keelson.history.NAME.*. It is a [StoreLister]. Pass it in
// [Options] to keep records with other rights than those that apply the objects.
func NewSecretStore(client Client) Store { return secretStore{client, recordSecrets} }

// secretStore is told its family, and never guesses it from a name: a release may be named like a part.
type secretStore struct {
	client Client
	family secretFamily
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
	if nilcheck.IsNil(s.client) {
		return nil, errors.New("the store has no client")
	}
	return connect(s.client, cluster.Options{Clock: clock.System{}, FieldManager: recordManager}), nil
}

func (s secretStore) Load(ctx context.Context, release types.NamespacedName) (Record, error) {
	gateway, err := s.connect()
	if err != nil {
		return Record{}, err
	}
	secret, err := gateway.Get(ctx, s.family.ref(release))
	if secret == nil {
		return Record{}, err
	}
	if kind := object.String(secret.Object, "type"); kind != s.family.secretType {
		return Record{}, fmt.Errorf("%w: %s is of type %q, and so not a record", ErrBadRecord, s.family.ref(release), kind)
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
	ref := s.family.ref(release)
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
		if s.family == historySecrets {
			secret.SetLabels(map[string]string{s.family.label: stemOf(release.Name)})
		} else {
			secret.SetLabels(map[string]string{s.family.label: release.Name})
			secret.SetAnnotations(map[string]string{object.OwnerAnnotation: release.String()})
		}
		secret.Object["type"] = s.family.secretType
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
	_, err = gateway.Delete(ctx, s.family.ref(release), opts)
	return err
}

func (s secretStore) List(ctx context.Context, namespace string) ([]types.NamespacedName, error) {
	return s.list(ctx, namespace, s.family.label)
}

func (s secretStore) list(ctx context.Context, namespace, selector string) ([]types.NamespacedName, error) {
	gateway, err := s.connect()
	if err != nil {
		return nil, err
	}
	opts := cluster.ListOptions{APIVersion: "v1", Kind: "Secret", Namespace: namespace, LabelSelector: selector, MetadataOnly: true}
	secrets, err := gateway.List(ctx, opts)
	var names []types.NamespacedName
	for _, secret := range secrets {
		if name, found := strings.CutPrefix(secret.GetName(), s.family.prefix); found {
			names = append(names, types.NamespacedName{Namespace: secret.GetNamespace(), Name: name})
		}
	}
	return names, err
}

func (secretStore) MaxSize() int { return largestSecret }
