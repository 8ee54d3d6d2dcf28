package applytest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	fieldselect "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// query selects objects of one kind.
type query struct {
	// narrowest is a term that every selected object has.
	narrowest term
	labels    labels.Selector
	fields    fieldselect.Requirements
}

func parseQuery(api *server, ref hooks.Ref, labelSelector, fieldSelector string) (query, error) {
	k, err := api.kinds.kindOf(ref.APIVersion, ref.Kind)
	if err != nil {
		return query{}, err
	}
	byLabel, err := labels.Parse(labelSelector)
	if err != nil {
		return query{}, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fieldselect.ParseSelector(fieldSelector)
	if err != nil {
		return query{}, apierrors.NewBadRequest(err.Error())
	}
	namespace := k.key(ref.Namespace, "").Namespace
	q := query{narrowest: term{kind: k.GroupKind, namespace: namespace}, labels: byLabel, fields: byField.Requirements()}
	if namespace == "" && !k.clusterScoped {
		return q, nil
	}
	narrow := func(name, value string) {
		if t := (term{k.GroupKind, namespace, name, value}); len(api.store.index[t]) <= len(api.store.index[q.narrowest]) {
			q.narrowest = t
		}
	}
	requirements, _ := byLabel.Requirements()
	for _, requirement := range requirements {
		if value, exact := byLabel.RequiresExactMatch(requirement.Key()); exact {
			narrow(labelTermName(requirement.Key()), value)
		}
	}
	for name := range indexedFields {
		if value, exact := byField.RequiresExactMatch(name); exact && value != "" {
			narrow(name, value)
		}
	}
	return q, nil
}

func (q query) matches(content fields) bool {
	if content == nil || !q.labels.Empty() && !q.labels.Matches(labels.Set(view(content).GetLabels())) {
		return false
	}
	for _, requirement := range q.fields {
		text := ""
		if value := object.Field(content, strings.Split(requirement.Field, ".")...); value != nil {
			text = fmt.Sprint(value)
		}
		if (text == requirement.Value) == (requirement.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}

// findIn returns the objects that q selects, in a fixed order.
func (q query) findIn(s *store) []*entry {
	return slices.DeleteFunc(s.find(q.narrowest), func(e *entry) bool { return !q.matches(e.content) })
}

// watchBacklog is how many changes a watch holds for a slow reader.
const watchBacklog = 512

// watches holds the open watches of [Cluster.Watch], by the narrowest term of their queries.
type watches struct {
	// lock is the cluster's. A reader takes it to stop its watch.
	lock sync.Locker
	open map[term]map[*subscription]struct{}
}

// start opens a watch, whose first events add the existing objects.
func (w *watches) start(ctx context.Context, q query, apiVersion string, existing []*entry) *subscription {
	s := &subscription{query: q, watches: w, apiVersion: apiVersion, events: make(chan watch.Event, len(existing)+watchBacklog)}
	s.release = context.AfterFunc(ctx, s.Stop)
	addTo(w.open, q.narrowest, s)
	for _, e := range existing {
		s.send(watch.Added, e.content)
	}
	return s
}

func (w *watches) notify(e *entry, oldTerms []term, what change) {
	if len(w.open) == 0 {
		return
	}
	for _, t := range slices.Concat(oldTerms, e.terms) {
		for s := range w.open[t] {
			if s.seen == what.version {
				continue
			}
			s.seen = what.version
			switch was, is := s.matches(what.before), s.matches(what.after); {
			case was && is:
				s.send(watch.Modified, what.after)
			case is:
				s.send(watch.Added, what.after)
			case was:
				s.send(watch.Deleted, what.before)
			}
		}
	}
}

// subscription is one open watch. The cluster's lock guards it.
type subscription struct {
	query
	watches    *watches
	apiVersion string
	events     chan watch.Event
	release    func() bool
	ended      bool
	// seen is the cluster's version at the last change considered.
	seen int64
}

func (s *subscription) ResultChan() <-chan watch.Event { return s.events }

func (s *subscription) Stop() {
	s.watches.lock.Lock()
	defer s.watches.lock.Unlock()
	s.end()
}

func (s *subscription) end() {
	if !s.ended {
		s.ended = true
		s.release()
		removeFrom(s.watches.open, s.narrowest, s)
		close(s.events)
	}
}

func (s *subscription) send(what watch.EventType, content fields) {
	select {
	case s.events <- watch.Event{Type: what, Object: exportAs(content, s.apiVersion)}:
	default:
		s.end()
	}
}
