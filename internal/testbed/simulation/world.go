package simulation

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/apply/applytest"
)

// Deadlines are short, since every poll of a wait costs real time.
const (
	hookTimeout     = 60 * time.Second
	healthTimeout   = 50 * time.Second
	deletionTimeout = 30 * time.Second
	pollInterval    = 15 * time.Second

	retryLimit                   = 8
	minRetryDelay, maxRetryDelay = 200 * time.Millisecond, 2 * time.Second

	failureCode = 3
	failureLogs = "the migration broke"
)

var owner = types.NamespacedName{Namespace: home, Name: "shop"}

// world plays one scenario: it is the host, the other users of the cluster, and chance. Only one goroutine uses it at a time.
type world struct {
	*ledger
	dice
	// now is the weather at present: the scenario's, until the faults stop.
	now     weather
	cluster *applytest.Cluster
	engine  engine
	// cache is nil unless the engine has one.
	cache *laggingCache

	// versions are what stale reads are drawn from, and history holds the states that the store has held.
	versions []version
	history  []snapshot

	// caller is the driver whose call the cluster is serving, if any.
	caller *driver
	// active is the driver that is running.
	active  *driver
	paused  []*pausedDriver
	drivers int
	// midStep is set while others act between two calls of one step.
	midStep bool
	// turn is the index of the present operation.
	turn int
	// steps counts those of the present request.
	steps int

	// faultsLeft bounds the faults of one operation, so that it can get somewhere.
	faultsLeft  int
	outageUntil time.Time
	// inBurst says that the last call got a false answer.
	inBurst bool
	// undo holds what takes back the lasting acts of meddlers.
	undo []func()
}

// fault reports whether a fault of some kind strikes now, with a chance in thousandths.
func (w *world) fault(possible bool, perMille int, name string) bool {
	if w.now.storm {
		perMille *= 4
	}
	if !possible || w.faultsLeft == 0 || w.IntN(1000) >= perMille {
		return false
	}
	w.faultsLeft--
	w.coverage["fault: "+name]++
	return true
}

// observe is told of every change in the cluster.
func (w *world) observe(before, after *unstructured.Unstructured) {
	obj := cmp.Or(after, before)
	l := w.lifeOf(obj.GetUID())
	if l == nil {
		if l = w.newLife(obj); l.isQueued() {
			w.enqueue(l)
		}
	}
	w.versions = append(w.versions, version{l.ref, before, w.cluster.Now()})
	wasLive, wasPresent := before != nil && l.isLivePod(), l.isPresent()
	if w.caller != nil {
		writeChecker{w.caller.evidence()}.checkChange(l, before, after)
	}
	l.obj, l.gone = obj, after == nil
	if w.caller == nil && wasPresent && !l.isPresent() {
		w.note("cluster: %s is deleted", l)
	}
	if l.isWorkload() && !l.succeeded && !l.failed {
		w.noticeResult(l)
	}
	if !wasLive && l.isLivePod() {
		startChecker{w.ledger}.checkNoOverlap(l)
	}
	for _, a := range w.attempts {
		a.notice(l)
	}
}
