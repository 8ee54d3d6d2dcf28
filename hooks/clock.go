package hooks

import "time"

// Clock tells the time and waits. Tests replace it to run deadlines at once.
type Clock interface {
	Now() time.Time
	// After returns a channel that delivers once d has passed. It may deliver
	// sooner: callers read Now again.
	After(d time.Duration) <-chan time.Time
}
