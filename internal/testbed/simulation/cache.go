package simulation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// cacheStream is the stream of the dice that decide how far a cache lags.
const cacheStream = 1701

// laggingCache shows each object as it is, or as it was up to two minutes ago, and now and then has no watch.
type laggingCache struct {
	cluster *applytest.Cluster
	dice    dice
	// sharesRights decides whether the engine may take versions from it that the server has not shown.
	sharesRights bool
	// onLag is told each time that it shows an old copy.
	onLag  func()
	former map[hooks.Ref][]version
	// delays counts the steps that it may have held up.
	delays int
}

func newLaggingCache(seed uint64, cluster *applytest.Cluster, onLag func()) *laggingCache {
	lags := newDice(seed, cacheStream)
	c := &laggingCache{cluster: cluster, dice: lags, sharesRights: lags.percent(70), onLag: onLag, former: map[hooks.Ref][]version{}}
	cluster.OnChange(func(before, after *unstructured.Unstructured) {
		ref := hooks.RefOf(cmp.Or(after, before))
		c.former[ref] = append(c.former[ref], version{ref, before, cluster.Now()})
	})
	return c
}

// playCached plays a scenario once more, with an engine that has a cache.
func playCached(seed uint64, coverage Coverage) *Violation {
	s := newScenario(seed)
	if !s.throughApply || s.blocking {
		return nil
	}
	w := newWorld(s, seed, s.weather, coverage)
	w.cache = newLaggingCache(seed, w.cluster, func() {
		w.active.sawOldCopy = true
		coverage["fault: lagging cache"]++
	})
	w.note("with a cache, sharing rights: %t", w.cache.sharesRights)
	w.engine = newReleaseEngine(w)
	w.play(nil)
	return w.violation
}

// Peek implements [apply.Cache].
func (c *laggingCache) Peek(_ context.Context, ref hooks.Ref, label string) (*unstructured.Unstructured, bool) {
	if c.dice.percent(3) {
		return nil, false
	}
	obj := c.cluster.Object(ref)
	shown := c.cluster.Now().Add(-pick(c.dice, time.Millisecond, time.Second, 10*time.Second, 2*time.Minute))
	for _, old := range c.former[ref] {
		if old.until.After(shown) && c.dice.percent(30) {
			obj = old.obj
			c.onLag()
			break
		}
	}
	if obj == nil || obj.GetLabels()[label] == "" {
		return nil, true
	}
	return obj.DeepCopy(), true
}

// noteDelay lets the cache catch up now and then. Among many old copies, the dice alone may never give a step that sees none.
func (c *laggingCache) noteDelay() {
	const longestStreak = 200
	if c.delays++; c.delays%longestStreak == 0 {
		clear(c.former)
	}
}

// SharesRights implements [apply.Cache].
func (c *laggingCache) SharesRights(hooks.Getter) bool { return c.sharesRights }

// Identity implements [apply.Identifier]. All drivers have the same rights.
func (*driver) Identity(context.Context) string { return "host" }

// afterCachedStep excuses a step that an old copy has merely delayed, and no step that wrote or saved.
// A host whose cache catches up is woken, so it steps again.
func (d *driver) afterCachedStep(next time.Duration, err error) time.Duration {
	if d.cache == nil || err != nil || d.saves > 0 || d.writes > 0 {
		return next
	}
	if d.calls == 0 {
		d.coverage["step with no request"]++
	}
	// Pods are not watched, so the step may have gone by the list that it last got.
	d.disturbed = d.disturbed || slices.ContainsFunc(d.given.Waits, func(why hooks.Diagnosis) bool {
		return why.Reason == hooks.ReasonOldPodsRunning || why.Reason == hooks.ReasonCollectorStalled
	})
	if !d.sawOldCopy {
		return next
	}
	d.note("%s: may have been delayed by its cache", d)
	d.cache.noteDelay()
	d.disturbed = true
	return max(next, time.Millisecond)
}
