package apply_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply"
)

var shop = types.NamespacedName{Namespace: "shop", Name: "shop"}

func TestStoresCompareAndSwap(t *testing.T) {
	w := newWorld(t)
	for name, store := range map[string]apply.Store{"memory": &apply.MemoryStore{}, "secret": apply.NewSecretStore(w.Cluster)} {
		ctx := t.Context()
		wantConflict := func(what string, err error) {
			if !apierrors.IsConflict(err) {
				t.Errorf("%s store, %s: got %v, want a conflict", name, what, err)
			}
		}
		save := func(version string) error {
			_, err := store.Save(ctx, shop, apply.Record{Data: []byte("late"), Version: version})
			return err
		}
		first, err := store.Save(ctx, shop, apply.Record{Data: []byte("one")})
		w.must(err)
		wantConflict("second create", save(""))
		second, err := store.Save(ctx, shop, apply.Record{Data: []byte("two"), Version: first})
		w.must(err)
		wantConflict("stale save", save(first))
		wantConflict("stale delete", store.Delete(ctx, shop, first))
		if record, err := store.Load(ctx, shop); string(record.Data) != "two" || record.Version != second || err != nil {
			t.Errorf("%s store holds %+v, %v", name, record, err)
		}
		w.must(store.Delete(ctx, shop, second))
		w.must(store.Delete(ctx, shop, second))
		wantConflict("save after a delete", save(second))
		w.must(save(""))
		wantConflict("save over a successor", save(second))
	}
}

func packed(text string) []byte {
	var data bytes.Buffer
	packer := gzip.NewWriter(&data)
	if _, err := packer.Write([]byte(text)); errors.Join(err, packer.Close()) != nil {
		panic(err)
	}
	return data.Bytes()
}

func TestBadRecordIsNeverAnEmptyRelease(t *testing.T) {
	for name, spoil := range map[string]func(sound []byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"cut short": func(sound []byte) []byte { return sound[:len(sound)-3] },
		"bit flip":  func(sound []byte) []byte { sound[len(sound)/2] ^= 4; return sound },
		"not JSON":  func([]byte) []byte { return packed("password: hunter22") },
		"hollow":    func([]byte) []byte { return packed(`{"format":1}`) },
		"newer":     func([]byte) []byte { return packed(`{"format":2,"inventory":"hunter22"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.sync(w.release(config("a", "1")))
			store := apply.NewSecretStore(w.Cluster)
			record, err := store.Load(t.Context(), shop)
			w.must(err)
			record.Data = spoil(record.Data)
			_, err = store.Save(t.Context(), shop, record)
			w.must(err)

			_, syncErr := w.try(w.release(config("a", "2")))
			_, deleteErr := w.engine.Delete(t.Context(), w.release())
			for _, err := range []error{syncErr, deleteErr} {
				if !errors.Is(err, apply.ErrBadRecord) || strings.Contains(err.Error(), "hunter22") || (name == "newer") != strings.Contains(err.Error(), "upgrade") {
					t.Errorf("error is %v", err)
				}
			}
			w.wantList("writes", w.Writes())

			w.must(w.engine.Forget(t.Context(), w.release()))
			w.wantResults(w.sync(w.release(config("a", "2"))), "updated a")
		})
	}
}

func TestReleaseThatCannotFitIsRefused(t *testing.T) {
	w := newWorld(t)
	random := rand.New(rand.NewPCG(1, 2))
	release := w.release()
	release.Namespace, release.CreateNamespace = "new", true
	for i := range 4 {
		var noise strings.Builder
		for noise.Len() < 600_000 {
			fmt.Fprintf(&noise, "%x", random.Uint64())
		}
		release.Objects = append(release.Objects, parse(config(fmt.Sprint("script", i), noise.String(), helmHook("pre-delete")))...)
	}
	if _, err := w.try(release); !errors.Is(err, apply.ErrTooLarge) {
		t.Errorf("error is %v", err)
	}
	w.wantList("writes", w.Writes())
}

func TestTenThousandObjectsFitInASecret(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	w := newWorld(t)
	random := rand.New(rand.NewPCG(3, 4))
	release := w.release()
	for range 10_000 {
		account := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ServiceAccount"}}
		account.SetName(fmt.Sprintf("tenant-%x-%x", random.Uint64(), random.Uint64()))
		release.Objects = append(release.Objects, account)
	}
	w.sync(release)
	store := apply.NewSecretStore(w.Cluster)
	if record, err := store.Load(t.Context(), shop); err != nil || len(record.Data) > store.MaxSize() {
		t.Errorf("the record has %d bytes, %v", len(record.Data), err)
	}
}
