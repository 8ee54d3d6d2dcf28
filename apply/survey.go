package apply

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// survey is one look at a release in the cluster, before any write.
type survey struct {
	findings []finding
	// removed are the listed objects that the manifests no longer hold.
	removed []hooks.PruneVerdict
}

// finding is how one ordinary object stands.
type finding struct {
	*manifest
	live    *unstructured.Unstructured
	readErr error
	// foreign says that the object exists and is not the release's.
	foreign bool
	// unmarked says that it lacks one of our marks.
	unmarked bool
	// edited says that the manifest is not the one last applied.
	edited bool
	// expired is a Job that completed and was then removed, and so is not missing.
	expired bool
	result  diff.Result
}

func (f *finding) missing() bool {
	return f.live == nil && !f.expired || f.live != nil && f.live.GetDeletionTimestamp() != nil
}

func (f *finding) inPlace() bool {
	return f.expired || !f.missing() && !f.unmarked && !f.edited && f.result.UpToDate()
}

// readLive reads every ordinary object.
func (s *session) readLive() []finding {
	findings := make([]finding, len(s.desired.ordinary))
	index := s.record.index()
	parallel.Each(len(findings), s.opts.Concurrency, func(i int) {
		f := &findings[i]
		f.manifest = s.desired.ordinary[i]
		if f.readErr = s.desired.scopes.unknown[f.ref.GroupVersionKind()]; f.readErr == nil && f.unserved == nil {
			f.live, f.readErr = s.get(f.ref)
		}
		var listed entry
		if e := index[keyOf(f.ref)]; e != nil {
			listed = *e
		}
		if f.missing() && f.readErr == nil && s.hasExpired(f.manifest, listed) {
			f.live, f.expired = nil, true
		}
		f.foreign = f.live != nil && !s.mayWrite(f.live, listed)
		f.edited = f.live != nil && s.isEdited(f.manifest, f.live)
		f.unmarked = f.live != nil && !s.isMarked(f.live)
	})
	return findings
}

// sameRendering says that the host vouches for the manifests being those that
// were last synced, whatever their digests are.
func (s *session) sameRendering() bool {
	return s.release.Revision != "" && s.isSynced(s.release.Revision)
}

func (s *session) isSynced(revision string) bool {
	last := s.record.Main.State
	return isSync(last.Operation) && last.Revision == revision && (last.Outcome == hooks.Succeeded || s.record.Main.Repair)
}

func (s *session) hasExpired(m *manifest, listed entry) bool {
	return listed.Completed && (listed.Digest == s.record.sealed(m) || s.sameRendering())
}

func (s *session) isEdited(m *manifest, live *unstructured.Unstructured) bool {
	applied := object.Annotation(live, object.DigestAnnotation)
	return applied == "" || applied != s.record.sealed(m) && !s.sameRendering()
}

func (s *session) tuned(base *diff.Differ) *diff.Differ {
	return base.WithIgnore(s.release.Ignore).WithAdopt(s.release.AdoptManagers...).WithCRDs(s.desired.objects...)
}

// compare fills in the findings' diffs. A sync needs them only to learn what
// the server would refuse, and a dry run of a new CRD costs as much as creating it.
func (s *session) compare(findings []finding, forSync bool) {
	groups := map[*diff.Differ][]*finding{}
	usual, local := s.tuned(s.differ), s.tuned(s.localDiffer)
	adopting := usual.WithAdopt(deployers...)
	for i := range findings {
		f, differ := &findings[i], usual
		_, leavesRolling := leavesRollingUpdate(f.obj, f.live)
		switch {
		case f.expired:
			f.result = diff.Result{Ref: diff.Ref(f.ref), Action: diff.ActionNone}
			continue
		case forSync && f.live == nil && keyOf(f.ref).IsCRD(), leavesRolling:
			differ = local
		case f.foreign && s.release.Policy.Adopt:
			differ = adopting
		}
		groups[differ] = append(groups[differ], f)
	}
	for _, differ := range []*diff.Differ{local, usual, adopting} {
		s.diffPatiently(differ, groups[differ])
	}
	// The server knows nothing yet of a field that a hook is about to add to a CRD.
	var ahead []*finding
	for _, f := range slices.Concat(groups[usual], groups[adopting]) {
		if apierr.IsRefusal(f.result.Err) && hooks.IsHook(s.desired.scopes.crds[keyOf(f.ref).GroupKind()]) {
			ahead = append(ahead, f)
		}
	}
	s.diffPatiently(local, ahead)
}

func (s *session) diffPatiently(differ *diff.Differ, pending []*finding) {
	if len(pending) == 0 {
		return
	}
	// The results hold the errors.
	_ = s.patiently(func() (err error) {
		pending, err = s.diffFindings(differ, pending)
		return err
	})
}

// diffFindings returns the findings whose diff met a passing error, and one such error.
func (s *session) diffFindings(differ *diff.Differ, findings []*finding) (again []*finding, passing error) {
	pairs := make([]diff.Pair, len(findings))
	for i, f := range findings {
		pairs[i] = diff.Pair{Desired: f.obj, Live: f.live, Err: f.readErr}
		if field, leaves := leavesRollingUpdate(f.obj, f.live); leaves {
			pairs[i].Live = object.With(f.live, nil, "spec", field, "rollingUpdate")
		}
	}
	results, _ := differ.DiffPairs(s.ctx, pairs)
	for i, f := range findings {
		f.result = results[i]
		if f.readErr == nil && apierr.IsPassing(f.result.Err) && !apierr.IsWebhookUnreachable(f.result.Err) {
			again, passing = append(again, f), f.result.Err
		}
	}
	return again, passing
}

// missesHook reports whether a hook that its run left in place is gone or going, and plan would bring it back.
func (s *session) missesHook(plan *hooks.Plan) (bool, error) {
	index := s.record.index()
	var staying []hooks.Ref
	for _, t := range hookTasks(plan, hooks.PhasePre, hooks.PhaseMain, hooks.PhasePost) {
		if e := index[keyOf(t.Object)]; e != nil && e.Stays && !slices.Contains(staying, t.Object) {
			staying = append(staying, t.Object)
		}
	}
	gone, errs := make([]bool, len(staying)), make([]error, len(staying))
	parallel.Each(len(staying), s.opts.Concurrency, func(i int) {
		var live *unstructured.Unstructured
		live, errs[i] = s.get(staying[i])
		gone[i] = errs[i] == nil && (live == nil || live.GetDeletionTimestamp() != nil)
	})
	return slices.Contains(gone, true), errors.Join(errs...)
}

func hookTasks(plan *hooks.Plan, phases ...hooks.Phase) []hooks.Task {
	var tasks []hooks.Task
	for _, stage := range plan.Stages() {
		if (stage.Action == hooks.ActionWriteHooks || stage.Action == hooks.ActionRunHooks) && slices.Contains(phases, stage.Phase) {
			tasks = append(tasks, stage.Tasks...)
		}
	}
	return tasks
}
