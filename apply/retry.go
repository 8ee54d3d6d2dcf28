package apply

import (
	"cmp"
	"sync"
	"time"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/clock"
	"github.com/keelson-sdk/keelson/internal/outage"
)

// contact is how the cluster has answered a session's calls.
type contact struct {
	mu sync.Mutex
	// reached says that it has ever answered, and lost that the last call got no answer.
	reached, lost bool
	reconnected   time.Time
}

// note takes in one call's outcome, and returns as much of it as can be believed.
func (c *contact) note(err error, now time.Time) (reached bool, believed error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost {
		c.reconnected = now
	}
	c.lost = apierr.IsUnreachable(err)
	c.reached = c.reached || !c.lost
	return c.reached, outage.Doubt(err, c.reconnected, now)
}

// patiently repeats a call after passing errors, if this session may wait. A
// cluster that has never answered is more likely misconfigured than restarting.
func (s *session) patiently(call func() error) error {
	policy := s.opts.Retry
	limit := cmp.Or(policy.Limit, clock.DefaultRetries)
	if s.readsOnly {
		// Nothing is half done, and someone is waiting for the answer.
		limit = min(limit, 3)
	}
	started := s.opts.Clock.Now()
	for retry := 1; ; retry++ {
		err := call()
		now := s.opts.Clock.Now()
		reached, err := s.contact.note(err, now)
		overdue := s.release.Timeouts.Operation > 0 && now.Sub(started) >= s.release.Timeouts.Operation
		if !apierr.IsPassing(err) || !s.blocking || !reached || overdue || retry > limit {
			return err
		}
		delay := clock.Backoff(retry, cmp.Or(policy.MinDelay, clock.DefaultMinDelay), cmp.Or(policy.MaxDelay, clock.DefaultMaxDelay))
		s.opts.Logger.WarnContext(s.ctx, "retrying after a passing error", "release", s.release.id().String(), "delay", delay, "error", err)
		if err := s.sleep(delay); err != nil {
			return err
		}
	}
}

func (s *session) sleep(delay time.Duration) error {
	for until := s.opts.Clock.Now().Add(delay); delay > 0; delay = until.Sub(s.opts.Clock.Now()) {
		select {
		case <-s.opts.Clock.After(delay):
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
	return nil
}
