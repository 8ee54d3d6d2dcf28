package apply

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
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
)

// NewSecretStore returns the default [Store], which keeps a release's record in
// the Secret keelson.release.NAME in the release's namespace. Pass it in
// [Options] to keep records with other rights than those that apply the objects.
func NewSecretStore(client Client) Store { return secretStore{client} }

type secretStore struct{ client Client }

func recordSecret(release types.NamespacedName) hooks.Ref {
	return hooks.Ref{APIVersion: "v1", Kind: "Secret", Namespace: release.Namespace, Name: recordSecretPrefix + release.Name}
}

func versionOf(secret *unstructured.Unstructured) string {
	return string(secret.GetUID()) + versionDivider + secret.GetResourceVersion()
}

func (s secretStore) Load(ctx context.Context, release types.NamespacedName) (Record, error) {
	secret, err := s.client.Get(ctx, recordSecret(release), hooks.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Record{}, nil
	}
	if err != nil {
		return Record{}, err
	}
	if kind := object.String(secret.Object, "type"); kind != recordSecretType {
		return Record{}, fmt.Errorf("%w: %s is of type %q, and so not a record", ErrBadRecord, recordSecret(release), kind)
	}
	// Whatever does not decode is left for the reader of the record to refuse.
	data, _ := base64.StdEncoding.DecodeString(object.String(secret.Object, "data", recordSecretKey))
	return Record{Data: data, Version: versionOf(secret)}, nil
}

func (s secretStore) Save(ctx context.Context, release types.NamespacedName, record Record) (string, error) {
	ref := recordSecret(release)
	secret := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": ref.APIVersion, "kind": ref.Kind,
		"data": map[string]any{recordSecretKey: base64.StdEncoding.EncodeToString(record.Data)},
	}}
	stored, err := s.write(ctx, release, secret, record.Version)
	if apierrors.IsAlreadyExists(err) || apierr.IsWrongUID(err) || record.Version != "" && apierrors.IsNotFound(err) {
		return "", recordConflict(release)
	}
	if err != nil {
		return "", redact.From(secret).Error(err)
	}
	return versionOf(stored), nil
}

func (s secretStore) write(ctx context.Context, release types.NamespacedName, secret *unstructured.Unstructured, version string) (*unstructured.Unstructured, error) {
	ref := recordSecret(release)
	if version == "" {
		secret.SetName(ref.Name)
		secret.SetNamespace(ref.Namespace)
		secret.SetLabels(map[string]string{recordLabel: release.Name})
		secret.SetAnnotations(map[string]string{object.OwnerAnnotation: release.String()})
		secret.Object["type"] = recordSecretType
		return s.client.Create(ctx, secret, hooks.CreateOptions{FieldManager: recordManager})
	}
	uid, resourceVersion, _ := strings.Cut(version, versionDivider)
	secret.SetUID(types.UID(uid))
	secret.SetResourceVersion(resourceVersion)
	patch, err := json.Marshal(secret.Object)
	if err != nil {
		return nil, err
	}
	return s.client.Patch(ctx, ref, patch, hooks.PatchOptions{FieldManager: recordManager})
}

func (s secretStore) Delete(ctx context.Context, release types.NamespacedName, version string) error {
	uid, resourceVersion, _ := strings.Cut(version, versionDivider)
	err := s.client.Delete(ctx, recordSecret(release), inBackground(types.UID(uid), resourceVersion))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (secretStore) MaxSize() int { return largestSecret }
