package apply

import (
	"context"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// This part of the observer makes a finding of each ordinary object.

// readLive reads every ordinary object.
func (o *observer) readLive(ctx context.Context, in *intent) []*finding {
	return o.readFindings(ctx, in, in.desired.ordinary, nil)
}

// readFindings returns a finding for each manifest. The objects in unread are taken to be absent, without a read.
func (o *observer) readFindings(ctx context.Context, in *intent, manifests []*manifest, unread newObjects) []*finding {
	findings, index := make([]*finding, len(manifests)), in.record.index()
	var refs []hooks.Ref
	var toRead []*finding
	for i, m := range manifests {
		findings[i] = &finding{manifest: m, readErr: in.desired.kinds.unknown[m.kind]}
		if findings[i].readErr == nil && m.unserved == nil && unread[keyOf(m.ref)] == nil {
			refs, toRead = append(refs, m.ref), append(toRead, findings[i])
		}
	}
	lives, errs := o.reader.readAll(ctx, in, refs)
	for i, f := range toRead {
		f.live, f.readErr = lives[i], errs[i]
	}
	parallel.Each(len(findings), o.reader.concurrency, func(i int) {
		if f := findings[i]; f.readErr == nil {
			*f = in.classify(f.manifest, f.live, index[keyOf(f.ref)])
			f.readErr = o.predictor.noteKept(ctx, in, f)
		}
	})
	return findings
}

// newObjects are those that the release has never had. Each gets a dry run in any case, and that also tells whether it exists.
// The flag is set once the dry run has proved the object absent.
type newObjects map[object.Key]*atomic.Bool

func (o *observer) newObjectsOf(in *intent) newObjects {
	if o.predictsLocally || o.reader.readsCache || in.release.Policy.Adopt {
		return nil
	}
	found, index := newObjects{}, in.record.index()
	for _, m := range in.desired.ordinary {
		key := keyOf(m.ref)
		getsDryRun := m.unserved == nil && (!key.IsCRD() || o.predictor.inspects) && object.LeftAloneBy(m.obj, nil) == ""
		if index[key] == nil && getsDryRun {
			found[key] = &atomic.Bool{}
		}
	}
	return found
}

// samples returns the new objects that are read all the same, so that a missing right stops a sync before
// its first write. They are one of each kind and namespace.
func (n newObjects) samples(in *intent) (samples []*manifest) {
	isRead := map[hooks.ListOptions]bool{}
	for _, m := range in.desired.ordinary {
		if n[keyOf(m.ref)] == nil {
			isRead[cluster.Siblings(m.ref, "")] = true
		}
	}
	for _, m := range in.desired.ordinary {
		if kind := cluster.Siblings(m.ref, ""); !isRead[kind] {
			isRead[kind], samples = true, append(samples, m)
		}
	}
	return samples
}

// readAndCompare returns a finding for every ordinary object, with its drift and its effect.
func (o *observer) readAndCompare(ctx context.Context, in *intent) []*finding {
	unread := o.newObjectsOf(in)
	findings := o.readFindings(ctx, in, in.desired.ordinary, unread)
	var sampled []*finding
	parallel.All(o.reader.concurrency,
		func() { o.predictor.compare(context.WithValue(ctx, newObjectsKey{}, unread), in, findings) },
		func() { sampled = o.readFindings(ctx, in, unread.samples(in), nil) },
	)
	for _, f := range sampled {
		unread[keyOf(f.ref)].Store(f.readErr == nil && f.live == nil && unread[keyOf(f.ref)].Load())
	}

	// A new object that is not proved absent is read after all, and compared again if that shows more.
	var doubtful []*manifest
	var places []int
	for i, m := range in.desired.ordinary {
		if proof := unread[keyOf(m.ref)]; proof != nil && !proof.Load() {
			doubtful, places = append(doubtful, m), append(places, i)
		}
	}
	var again []*finding
	for i, f := range o.readFindings(ctx, in, doubtful, nil) {
		if f.live != nil || f.readErr != nil || apierrors.IsConflict(findings[places[i]].drift.Err) {
			findings[places[i]], again = f, append(again, f)
		}
	}
	o.predictor.compare(ctx, in, again)
	return findings
}
