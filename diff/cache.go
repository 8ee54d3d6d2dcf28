package diff

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// verdictCache keeps the verdicts used last, and lets identical questions that
// are asked at once share one request.
type verdictCache struct {
	size    int
	now     func() time.Time
	flights flights[digest, *verdict]

	mu      sync.Mutex
	entries map[digest]*list.Element
	byUse   list.List
}

type cachedVerdict struct {
	key     digest
	verdict *verdict
	expires time.Time
}

func newVerdictCache(size int, now func() time.Time) *verdictCache {
	return &verdictCache{size: size, now: now, entries: map[digest]*list.Element{}}
}

// get returns the verdict for key, and whether it came without calling ask.
func (c *verdictCache) get(ctx context.Context, key digest, ask func() (*verdict, error)) (*verdict, bool, error) {
	cached := true
	v, err := c.flights.do(ctx, key, func() (*verdict, error) {
		if v := c.find(key); v != nil {
			return v, nil
		}
		cached = false
		v, err := ask()
		if err == nil {
			c.put(key, v)
		}
		return v, err
	})
	return v, cached, err
}

func (c *verdictCache) find(key digest) *verdict {
	now := c.now()
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	if entry := element.Value.(cachedVerdict); now.Before(entry.expires) {
		c.byUse.MoveToFront(element)
		return entry.verdict
	}
	c.remove(element)
	return nil
}

func (c *verdictCache) put(key digest, v *verdict) {
	if v.lifetime <= 0 || c.size <= 0 {
		return
	}
	now := c.now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if element := c.entries[key]; element != nil {
		c.remove(element)
	}
	c.entries[key] = c.byUse.PushFront(cachedVerdict{key, v, now.Add(v.lifetime)})
	for len(c.entries) > c.size || !now.Before(c.byUse.Back().Value.(cachedVerdict).expires) {
		c.remove(c.byUse.Back())
	}
}

func (c *verdictCache) remove(element *list.Element) {
	delete(c.entries, c.byUse.Remove(element).(cachedVerdict).key)
}

// flights runs one call at a time for each key, and gives its outcome to all who wait.
type flights[K comparable, V any] struct {
	mu      sync.Mutex
	running map[K]*flight[V]
}

type flight[V any] struct {
	done  chan struct{}
	value V
	err   error
	// valid is false if the call ended by its own caller's context, or a panic.
	valid bool
}

func (f *flights[K, V]) do(ctx context.Context, key K, call func() (V, error)) (value V, err error) {
	for {
		current, leads := f.join(key)
		if leads {
			defer f.land(key, current)
			current.value, current.err = call()
			current.valid = current.err == nil || ctx.Err() == nil
			return current.value, current.err
		}
		select {
		case <-ctx.Done():
			return value, ctx.Err()
		case <-current.done:
			if current.valid {
				return current.value, current.err
			}
		}
	}
}

func (f *flights[K, V]) join(key K) (current *flight[V], leads bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if current = f.running[key]; current != nil {
		return current, false
	}
	if f.running == nil {
		f.running = map[K]*flight[V]{}
	}
	f.running[key] = &flight[V]{done: make(chan struct{})}
	return f.running[key], true
}

func (f *flights[K, V]) land(key K, current *flight[V]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.running, key)
	close(current.done)
}
