package apply

import (
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// notes are those of one client about one release. Nil notes keep nothing.
type notes struct {
	mu      sync.Mutex
	answers map[question]note
}

func (n *notes) get(q question) (note, bool) {
	if n == nil {
		return note{}, false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	answer, found := n.answers[q]
	return answer, found
}

func (n *notes) put(q question, answer note) {
	if n != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.answers[q] = answer
	}
}

func (n *notes) drop(q question) {
	if n != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.answers, q)
	}
}

// reader tells clients with different rights apart. It is zero for a client that cannot be recognized again.
type reader struct {
	client   Client
	kind     reflect.Type
	identity string
}

func readerOf(ctx context.Context, client Client) reader {
	if identifier, isIdentified := client.(Identifier); isIdentified {
		return reader{kind: reflect.TypeOf(client), identity: identifier.Identity(ctx)}
	}
	if reflect.ValueOf(client).Comparable() {
		return reader{client: client}
	}
	return reader{}
}

// notebook is what an engine remembers of one release between steps.
type notebook struct {
	release types.NamespacedName
	opened  time.Time

	mu       sync.Mutex
	byReader map[reader]*notes
	// rest is nil while each step has work, so that a look at the cache would be in vain.
	rest *rest
}

func (b *notebook) notesOf(r reader) *notes {
	if r == (reader{}) {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byReader[r] == nil {
		b.byReader[r] = &notes{answers: map[question]note{}}
	}
	return b.byReader[r]
}

// resting returns nil if the last step had work. A rest is not modified after the step that made it.
func (b *notebook) resting() *rest {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.rest
}

func (b *notebook) noteStep(report Report, next time.Duration, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	waits := report.Waits
	if report.Rollback != nil {
		waits = report.Rollback.Waits
	}
	if b.rest = nil; err != nil || next > 0 && next <= soon && len(waits) == 0 {
		return
	}
	b.rest = &rest{waits: next > 0}
	for _, wait := range waits {
		if wait.Since.After(b.rest.since.Time) {
			b.rest.since = wait.Since
		}
	}
}

// notebooks hold a notebook for each release that has been stepped lately.
type notebooks struct {
	// lifetime is how long a notebook is kept, however much it is used.
	lifetime time.Duration

	mu        sync.Mutex
	byRelease map[types.NamespacedName]*notebook
	swept     time.Time
}

func (n *notebooks) of(release types.NamespacedName, now time.Time) *notebook {
	n.mu.Lock()
	defer n.mu.Unlock()
	isOld := func(_ types.NamespacedName, b *notebook) bool { return now.Sub(b.opened).Abs() >= n.lifetime }
	if now.Sub(n.swept).Abs() >= n.lifetime {
		maps.DeleteFunc(n.byRelease, isOld)
		n.swept = now
	}
	if book := n.byRelease[release]; book == nil || isOld(release, book) {
		n.byRelease[release] = &notebook{release: release, opened: now, byReader: map[reader]*notes{}}
	}
	return n.byRelease[release]
}

// forget drops a release's notes. A call that may write without taking notes must do that, or they would be older than its writes.
func (n *notebooks) forget(release types.NamespacedName) {
	if n != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.byRelease, release)
	}
}
