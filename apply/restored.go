package apply

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// A prune takes an object only if it has the UID that the inventory holds. A
// restore from a backup keeps our marks and gives every object a new UID, so the
// inventory has to learn those. One object that someone else has re-created, marks
// and all, looks the same, but its neighbours still have their UIDs.

// uidCheck is what has been seen of the listed objects of one namespace, or of those that have none.
type uidCheck struct {
	// recordWasRestored says that the record itself has come from a backup.
	recordWasRestored bool
	// intact says that one of them has its listed UID.
	intact bool
	// renewed are those that carry our mark under another UID.
	renewed map[*entry]types.UID
	// unread are those that could not be read.
	unread []*entry
	// doubts are those of the unread that another try may read.
	doubts []doubt
}

type doubt struct {
	*entry
	throttled bool
}

// note takes in one read, in place of any earlier one of the same object.
func (c *uidCheck) note(e *entry, live *unstructured.Unstructured, err error, rules ownership.Rules) {
	c.unread = slices.DeleteFunc(c.unread, func(other *entry) bool { return other == e })
	c.doubts = slices.DeleteFunc(c.doubts, func(other doubt) bool { return other.entry == e })
	if c.intact = live != nil && live.GetUID() == e.UID; live != nil && rules.Owns(live) {
		c.renewed[e] = live.GetUID()
	} else if err != nil {
		c.unread = append(c.unread, e)
	}
	if apierr.IsPassing(err) {
		c.doubts = append(c.doubts, doubt{e, apierrors.IsTooManyRequests(err)})
	}
}

// deciding returns an object that has to be read before a restore can be ruled out, or nil. To
// go on without it would spare the restored objects for good. Where no new UID has been seen,
// a kind that is broken is not waited for, since it may stay so and nothing suggests a restore.
func (c *uidCheck) deciding() *entry {
	if c.intact || c.showsRestore() || len(c.renewed)+len(c.doubts) < 2 {
		return nil
	}
	for _, d := range c.doubts {
		if d.throttled || len(c.renewed) > 0 {
			return d.entry
		}
	}
	return nil
}

// showsRestore reports whether the new UIDs come from a restore. One object alone
// shows that only together with a record that was itself restored.
func (c *uidCheck) showsRestore() bool {
	return !c.intact && (len(c.renewed) > 1 || c.recordWasRestored)
}

// renew gives the entries their new UIDs, if there was a restore. Of one that could not be read, only the mark can tell.
func (c *uidCheck) renew() {
	if !c.showsRestore() {
		return
	}
	for e, uid := range c.renewed {
		e.UID = uid
	}
	for _, e := range c.unread {
		e.UID = ""
	}
}

// hasNewUID reports an object that a prune would spare, perhaps only for its UID.
func hasNewUID(verdict hooks.PruneVerdict, listed *entry) bool {
	return verdict.Live != nil && listed != nil && listed.UID != "" && listed.UID != verdict.Live.GetUID()
}
