// Package parallel runs a bounded number of calls at once, and lets callers share one call.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Each calls do with every index below count, from at most limit goroutines,
// and returns when all calls have. With one goroutine the calls come in order.
func Each(count, limit int, do func(index int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var others sync.WaitGroup
	for range min(count, limit) - 1 {
		others.Add(1)
		go func() {
			defer others.Done()
			work()
		}()
	}
	work()
	others.Wait()
}

// All is [Each] for calls that differ.
func All(limit int, calls ...func()) {
	Each(len(calls), limit, func(i int) { calls[i]() })
}
