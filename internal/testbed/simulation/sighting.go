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
func (d *driver) show(objects ...*unstructured.Unstructured) {
	for _, obj := range objects {
		if obj == nil {
			continue
		}
		known := d.lifeOf(obj.GetUID())
		if known == nil {
			continue
		}
		seen := sighting{*known, d.Now()}
		seen.obj, seen.gone = obj, false
		d.surveyed = append(d.surveyed, seen)
		isRunsOwn := func(l *life) bool { return l.id == known.id && l.slot != nil && l.slot.attempt == d.given.attempt }
		if a := d.given.attempt; a != nil && d.misled && !slices.ContainsFunc(d.lives, isRunsOwn) {
			a.notice(&seen.life)
		}
	}
}

// creditSurvey lets a blocking call's new run rest on the reads that it has just made.
func (d *driver) creditSurvey(a *attempt) {
	for i, seen := range d.surveyed {
		if d.blocking && d.Now().Sub(seen.at) <= longestTrust {
			a.notice(&d.surveyed[i].life)
		}
	}
}
