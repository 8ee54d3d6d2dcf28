package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"
)

// This part of the caller calls the host's functions.

// invoke makes one call, unless the step has been stopped. An error means that the step does not count.
func (c *caller) invoke(ctx context.Context, inv *invocation) (reply, error) {
	if confirm := c.machine.BeforeFuncCall; confirm != nil {
		c.halted = confirm(ctx)
	}
	if err := cmp.Or(c.halted, ctx.Err()); err != nil {
		return reply{}, err
	}
	bounded, cancel := context.WithCancel(ctx)
	defer cancel()
	if inv.limit > 0 {
		// A context goes by the system's clock, whichever the machine has.
		bounded, cancel = context.WithTimeout(bounded, inv.limit)
		defer cancel()
	}
	go keepAwake(bounded, c.machine.Clock)
	said := callSafely(bounded, inv)
	said.expired = said.failure != "" && bounded.Err() != nil
	return said, ctx.Err()
}

// keepAwake reads the clock until ctx ends. A blocking call takes a long gap
// between two readings for sleep, and would not count the time of a long function.
func keepAwake(ctx context.Context, clock Clock) {
	ticker := time.NewTicker(time.Minute)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			clock.Now()
		case <-ctx.Done():
			return
		}
	}
}

// callSafely also reads the function's error under its guard, since that runs the host's code too.
func callSafely(ctx context.Context, inv *invocation) (said reply) {
	returned := false
	defer func() {
		if value := recover(); !returned {
			said = reply{failure: fmt.Sprintf("the function panicked: %v", value), stack: panicSite()}
		}
	}()
	if err := inv.run(ctx, inv.call); err != nil && !errors.As(err, &said.pending) {
		said.failure = "the function failed: " + err.Error()
	}
	returned = true
	return said
}

// panicSite lists the innermost frames of a panic that is being recovered. Unlike a stack trace, it shows no arguments.
func panicSite() string {
	const ownFrames, mostFrames = 3, 8
	callers := make([]uintptr, mostFrames)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	var lines []string
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			lines = append(lines, fmt.Sprintf("%s (%s:%d)", frame.Function, frame.File, frame.Line))
		}
	}
	return strings.Join(lines, "\n")
}
