package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

// contender is one way to do a piece of work.
type contender struct {
	name    string
	prepare preparation
	// user sends the contender's requests. It is nil if there can be none.
	user *user
	// rounds, unless zero, caps the rounds of a contender that takes long.
	rounds int
	// check, unless nil, follows the work and is not measured.
	check work
}

func (c contender) checkedBy(check work) contender {
	c.check = check
	return c
}

// preparation makes new inputs, and returns the work on them. Only the work is measured.
type preparation func(context.Context) (work, error)

// work returns an error if it fails, or if its answer is wrong.
type work func(context.Context) error

// asIs is the preparation of work that needs no new inputs.
func asIs(w work) preparation {
	return func(context.Context) (work, error) { return w, nil }
}

// cost is what a piece of work took. Times are in seconds.
type cost struct {
	name string
	// cpu includes the garbage collector and child processes, and not the API server.
	wall, cpu float64
	// allocations and bytes are zero for a program.
	allocations, bytes float64
	requests           traffic
}

// per divides a cost, but for its requests, among n objects.
func (c cost) per(n int) cost {
	for _, figure := range c.figures() {
		*figure /= float64(n)
	}
	return c
}

func (c *cost) figures() []*float64 { return []*float64{&c.wall, &c.cpu, &c.allocations, &c.bytes} }

func (c contender) measure(ctx context.Context) (cost, error) {
	do, err := c.prepare(ctx)
	if err == nil {
		_, err = c.user.takeRequests(ctx)
	}
	if err != nil {
		return cost{}, fmt.Errorf("preparing %s: %w", c.name, err)
	}
	runtime.GC()

	var before, after runtime.MemStats
	spent := cost{name: c.name}
	runtime.ReadMemStats(&before)
	pprof.Do(ctx, pprof.Labels("contender", c.name), func(ctx context.Context) {
		cpu, start := cpuTime(), time.Now()
		err = do(ctx)
		spent.wall, spent.cpu = time.Since(start).Seconds(), (cpuTime() - cpu).Seconds()
	})
	runtime.ReadMemStats(&after)
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w", c.name, err)
	}
	if c.user == nil || !c.user.isProgram() {
		spent.allocations, spent.bytes = float64(after.Mallocs-before.Mallocs), float64(after.TotalAlloc-before.TotalAlloc)
	}
	if spent.requests, err = c.user.takeRequests(ctx); err == nil && c.check != nil {
		err = c.check(ctx)
	}
	if err != nil {
		return cost{}, fmt.Errorf("after %s: %w", c.name, err)
	}
	return spent, nil
}

// race returns the median cost of each contender.
func race(ctx context.Context, rounds int, contenders ...contender) ([]cost, error) {
	samples, err := takeTurns(ctx, rounds, contenders...)
	costs := make([]cost, len(samples))
	for i := range costs {
		costs[i] = median(samples[i])
	}
	return costs, err
}

// takeTurns measures the contenders in turn, round after round, so that a busy
// spell of the machine falls on all of them. It returns each one's rounds.
func takeTurns(ctx context.Context, rounds int, contenders ...contender) ([][]cost, error) {
	samples := make([][]cost, len(contenders))
	for round := range rounds {
		for i, c := range contenders {
			if c.rounds > 0 && round >= c.rounds {
				continue
			}
			spent, err := c.measure(ctx)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], spent)
		}
	}
	return samples, nil
}

// median takes each figure by itself, and the requests of the round that sent most.
func median(samples []cost) cost {
	middle := slices.MaxFunc(samples, func(a, b cost) int { return len(a.requests) - len(b.requests) })
	for i, figure := range middle.figures() {
		var values []float64
		for _, sample := range samples {
			values = append(values, *sample.figures()[i])
		}
		*figure = middleOf(values)
	}
	return middle
}

func middleOf(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// traffic is the requests of one piece of work.
type traffic []controlplane.Request

func (t traffic) count(match func(controlplane.Request) bool) (n float64) {
	for _, request := range t {
		if match(request) {
			n++
		}
	}
	return n
}

func (t traffic) total() float64     { return float64(len(t)) }
func (t traffic) reads() float64     { return t.count(controlplane.Request.IsRead) }
func (t traffic) writes() float64    { return t.count(controlplane.Request.IsWrite) }
func (t traffic) dryRuns() float64   { return t.count(controlplane.Request.IsDryRun) }
func (t traffic) watches() float64   { return t.count(controlplane.Request.IsWatch) }
func (t traffic) discovery() float64 { return t.count(controlplane.Request.IsDiscovery) }
