package hooks

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
)

// restoreSupporting re-creates any supporting hook that has gone missing since
// it was written, and that the Job or Pod about to start relies on.
func restoreSupporting(w writer, run *situation) result {
	relied, _ := partition(run.plan.hooks, func(t *task) bool {
		support := &run.state.Hooks[t.record]
		isReliedOn := t.stage < w.hook.Cursor.Stage && !t.isWorkload() && support.group() == w.hook.group()
		return isReliedOn && support.UID != "" && !support.Cursor.Settled
	})
	for _, t := range notListed(w.reader, run, relied) {
		ref := run.state.Hooks[t.record].Object
		live, r := w.get(ref)
		if live != nil && !object.IsTerminating(live) {
			continue
		}
		if live != nil {
			r = w.remove(run, ref, live)
		}
		if !r.finished() {
			return r
		}
		stored, err := w.apply(ref, run.marked(t, t.obj, ref), nil)
		if err != nil {
			return fromWriteError(run, t, ref, err, nil)
		}
		w.emit(writeEvent(ref, nil, stored))
		if w.restored == nil {
			w.restored = map[int]types.UID{}
		}
		w.restored[t.record] = stored.GetUID()
	}
	return result{}
}

// notListed returns the supporting hooks that have to be read one by one. Where several
// are of one kind, a list shows most of them to be in place, so a start costs few requests.
func notListed(r *reader, run *situation, supporting []*task) (unseen []*task) {
	listOf := func(t *task) ListOptions {
		opts := cluster.Siblings(t.ref, run.rules.Owner.Name)
		opts.MetadataOnly = true
		return opts
	}
	counts := map[ListOptions]int{}
	for _, t := range supporting {
		counts[listOf(t)]++
	}
	var reads []question
	for _, t := range supporting {
		switch opts := listOf(t); {
		case counts[opts] == 0:
		case run.rules.Owner.Name != "" && cluster.IsWorthListing(counts[opts], counts[opts]):
			counts[opts], reads = 0, append(reads, question{verb: verbList, list: opts})
		default:
			reads = append(reads, question{verb: verbGet, ref: run.state.Hooks[t.record].Object})
		}
	}
	r.expect(reads...)

	inPlace := map[types.UID]bool{}
	for _, q := range reads {
		for _, item := range r.answers[q].objects {
			inPlace[item.GetUID()] = !object.IsTerminating(item)
		}
	}
	reads = nil
	for _, t := range supporting {
		if h := &run.state.Hooks[t.record]; !inPlace[h.UID] {
			unseen, reads = append(unseen, t), append(reads, question{verb: verbGet, ref: h.Object})
		}
	}
	r.expect(reads...)
	return unseen
}
