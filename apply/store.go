package apply

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Store keeps each release's record, as opaque bytes. A record can hold hook
// manifests, Secrets among them, so keep it as confidential as a Secret.
// Methods are called from several goroutines.
//
// With [HistoryPolicy].Keep, the manifests of each revision are further records in the
// release's namespace. Their names are valid for a release, and begin like its own.
type Store interface {
	// Load reads the newest record, not a cached one. If there is none it
	// returns the zero Record and no error.
	Load(ctx context.Context, release types.NamespacedName) (Record, error)

	// Save stores record.Data only if the stored version is record.Version, where
	// empty means that there is none, and returns the new version. Otherwise it
	// returns an error for which apierrors.IsConflict holds.
	Save(ctx context.Context, release types.NamespacedName, record Record) (version string, err error)

	// Delete removes the record if it has this version, and gives a conflict if it
	// has another. It is no error if there is none.
	Delete(ctx context.Context, release types.NamespacedName, version string) error

	// MaxSize is the most bytes that a record can have, or zero for no limit.
	MaxSize() int
}

// StoreLister is an optional interface of a [Store]. [Engine.List] needs it. It also lets
// a delete find the history that a damaged or restored record has lost track of.
type StoreLister interface {
	// List returns the names of the records in a namespace, or in all if that is empty, in any order.
	List(ctx context.Context, namespace string) ([]types.NamespacedName, error)
}

// Record is a release's record as a [Store] sees it.
type Record struct {
	Data []byte
	// Version is the store's own token. It changes with every save, and is never
	// used again, even after a delete.
	Version string
	// OwnerReferences are for a Store that keeps the record in a Kubernetes object. Unless
	// they are nil, Save should make them that object's owner references. Load leaves them nil.
	OwnerReferences []metav1.OwnerReference
}

// MemoryStore is a [Store] for tests and short-lived hosts. The zero value is empty and ready.
type MemoryStore struct {
	mu      sync.Mutex
	saves   int
	records map[types.NamespacedName]Record
}

// Load returns a copy of the record.
func (m *MemoryStore) Load(_ context.Context, release types.NamespacedName) (Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.records[release]
	record.Data = bytes.Clone(record.Data)
	return record, nil
}

// Save keeps a copy of the record.
func (m *MemoryStore) Save(_ context.Context, release types.NamespacedName, record Record) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[release].Version != record.Version {
		return "", recordConflict(release)
	}
	if m.records == nil {
		m.records = map[types.NamespacedName]Record{}
	}
	m.saves++
	m.records[release] = Record{Data: bytes.Clone(record.Data), Version: strconv.Itoa(m.saves)}
	return m.records[release].Version, nil
}

// Delete removes the record.
func (m *MemoryStore) Delete(_ context.Context, release types.NamespacedName, version string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if stored, found := m.records[release]; found && stored.Version != version {
		return recordConflict(release)
	}
	delete(m.records, release)
	return nil
}

// List implements [StoreLister].
func (m *MemoryStore) List(_ context.Context, namespace string) ([]types.NamespacedName, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var names []types.NamespacedName
	for name := range m.records {
		if namespace == "" || name.Namespace == namespace {
			names = append(names, name)
		}
	}
	return names, nil
}

// MaxSize is zero: there is no limit.
func (*MemoryStore) MaxSize() int { return 0 }

func recordConflict(release types.NamespacedName) error {
	return apierrors.NewConflict(schema.GroupResource{Resource: "release"}, release.String(), errors.New("its record has changed"))
}
