// Package clock holds the clock that is used unless a host supplies one, and
// the delay between retries.
package clock

import "time"

// System is the real clock.
type System struct{}

// Now calls [time.Now].
func (System) Now() time.Time { return time.Now() }

// After calls [time.After].
func (System) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Backoff returns the delay before a retry, counting from 1. It doubles from least to most.
func Backoff(retry int, least, most time.Duration) time.Duration {
	delay := least
	for ; retry > 1 && delay < most; retry-- {
		delay *= 2
	}
	return min(delay, most)
}

// The defaults for retrying a passing error, which outlast an API server's restart.
const (
	DefaultRetries  = 25
	DefaultMinDelay = 200 * time.Millisecond
	DefaultMaxDelay = 15 * time.Second
)
