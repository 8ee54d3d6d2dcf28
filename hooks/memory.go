package hooks

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// memory is what one call of [Machine.Run] knows of the cluster when a step begins, so that
// the step need not ask again. It is dropped at each wait. The zero value knows nothing.
type memory struct {
	// watched is what the watches have delivered; nil when everything must be read.
	watched *watches

	mu sync.Mutex
	// hostReadsUntil is when the answers of [Machine].LastSeen stop counting as reads.
	hostReadsUntil time.Time
	// unstarted holds the Jobs that the last step created, for this one to start.
	unstarted map[Ref]*unstructured.Unstructured
}

// newMemory trusts the host's reads only for a run that has yet to begin, since one under way may have changed anything.
func newMemory(state State, now time.Time) *memory {
	known := &memory{}
	if state.Run == 0 || state.Outcome != "" {
		known.hostReadsUntil = now.Add(stepBudget)
	}
	return known
}

func (m *memory) trustsHost(now time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return now.Before(m.hostReadsUntil)
}

// doubtHost ends the trust in the host's reads. It is called before a hook, a delete or
// anything else that may change other objects than its own.
func (m *memory) doubtHost() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hostReadsUntil = time.Time{}
}

// noteCreated keeps a Job that has yet to be started. stored is nil if the create failed.
func (m *memory) noteCreated(ref Ref, stored *unstructured.Unstructured) {
	if stored == nil || !ref.key().IsJob() || !awaitsStart(stored) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unstarted == nil {
		m.unstarted = map[Ref]*unstructured.Unstructured{}
	}
	m.unstarted[ref] = stored
}

// latest returns a copy that is good enough for a task that waits, or nil. A Job that was just created is given out once.
func (m *memory) latest(ref Ref) *unstructured.Unstructured {
	m.mu.Lock()
	defer m.mu.Unlock()
	if job := m.unstarted[ref]; job != nil {
		delete(m.unstarted, ref)
		return job
	}
	return m.watched.latest(ref)
}
