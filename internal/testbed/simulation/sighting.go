package simulation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A run has nothing to write or to wait for if a read shows an object in place and healthy. The
// cluster may no longer hold that by the time that the run is saved, or at all if the read was stale.

// longestTrust is how old a read may be when a run skips an object on its word.
const longestTrust = 20 * time.Second

// sighting is an object as a read has shown it.
type sighting struct {
	life
	at time.Time
}

// show takes note of what a read returns. It does not count for an object that the run has written, which must itself become healthy.
func (e evidence) show(objects ...*unstructured.Unstructured) {
	for _, obj := range objects {
		if obj == nil {
			continue
		}
		known := e.lifeOf(obj.GetUID())
		if known == nil {
			continue
		}
		seen := sighting{*known, e.Now()}
		seen.obj, seen.gone = obj, false
		e.surveyed = append(e.surveyed, seen)
		isRunsOwn := func(l *life) bool { return l.id == known.id && l.slot != nil && l.slot.attempt == e.given.attempt }
		if a := e.given.attempt; a != nil && e.misled && !slices.ContainsFunc(e.lives, isRunsOwn) {
			a.notice(&seen.life)
		}
	}
}

// creditSurvey lets a blocking call's new run rest on the reads that it has just made.
func (e evidence) creditSurvey(a *attempt) {
	for i, seen := range e.surveyed {
		if e.blocking && e.Now().Sub(seen.at) <= longestTrust {
			a.notice(&e.surveyed[i].life)
		}
	}
}
