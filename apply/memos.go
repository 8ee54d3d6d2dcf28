package apply

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// memoLifetime frees the memo of a run that its host has stopped stepping.
const memoLifetime = 10 * time.Minute

// memos hold a [memo] for each release whose last step left a sync under way.
type memos struct {
	mu        sync.Mutex
	byRelease map[types.NamespacedName]usedMemo
	swept     time.Time
}

type usedMemo struct {
	*memo
	used time.Time
}

// of returns nil if the release has none.
func (m *memos) of(release types.NamespacedName) *memo {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byRelease[release].memo
}

// noteStep gives the release a memo for as long as its sync is under way.
func (m *memos) noteStep(release types.NamespacedName, r *record, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Sub(m.swept).Abs() >= memoLifetime {
		maps.DeleteFunc(m.byRelease, func(_ types.NamespacedName, kept usedMemo) bool { return now.Sub(kept.used).Abs() >= memoLifetime })
		m.swept = now
	}
	if state := r.Main.State; !isSync(state.Operation) || state.Outcome != "" {
		delete(m.byRelease, release)
		return
	}
	kept := m.byRelease[release]
	if kept.used = now; kept.memo == nil {
		kept.memo = &memo{}
	}
	m.byRelease[release] = kept
}
