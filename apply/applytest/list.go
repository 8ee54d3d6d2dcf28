package applytest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldselect "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// List implements [hooks.Lister]. Objects come sorted by namespace and name.
func (c *Cluster) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	ref := hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind, Namespace: opts.Namespace}
	return serve(ctx, c, List, ref, func() ([]*unstructured.Unstructured, error) {
		q, err := c.parseQuery(ref, opts.LabelSelector, opts.FieldSelector)
		if err != nil {
			return nil, err
		}
		var listed []*unstructured.Unstructured
		for _, e := range c.matching(q) {
			content := e.content
			if opts.MetadataOnly {
				content = fields{"kind": e.key.Kind, "metadata": content["metadata"]}
			}
			listed = append(listed, exportAs(content, opts.APIVersion))
		}
		return listed, nil
	})
}

// watchBacklog is how many changes a watch holds for a slow reader.
const watchBacklog = 512

// Watch implements [hooks.Watcher]. Like a real server, it ends a watch whose
// reader falls hundreds of changes behind.
func (c *Cluster) Watch(ctx context.Context, opts hooks.WatchOptions) (watch.Interface, error) {
	ref := hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind, Namespace: opts.Namespace}
	return serve(ctx, c, Watch, ref, func() (watch.Interface, error) {
		q, err := c.parseQuery(ref, opts.LabelSelector, opts.FieldSelector)
		if err != nil {
			return nil, err
		}
		existing := c.matching(q)
		s := &subscription{query: q, cluster: c, apiVersion: opts.APIVersion, events: make(chan watch.Event, len(existing)+watchBacklog)}
		s.release = context.AfterFunc(ctx, s.Stop)
		addTo(c.watches, q.narrowest, s)
		for _, e := range existing {
			s.send(watch.Added, e.content)
		}
		return s, nil
	})
}

// query selects objects of one kind.
type query struct {
	// narrowest is a term that every selected object has.
	narrowest term
	labels    labels.Selector
	fields    fieldselect.Requirements
}

func (c *Cluster) parseQuery(ref hooks.Ref, labelSelector, fieldSelector string) (query, error) {
	k, err := c.kindOf(ref.APIVersion, ref.Kind)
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
		if t := (term{k.GroupKind, namespace, name, value}); len(c.index[t]) <= len(c.index[q.narrowest]) {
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

func (c *Cluster) matching(q query) []*entry {
	return slices.DeleteFunc(c.find(q.narrowest), func(e *entry) bool { return !q.matches(e.content) })
}

// subscription is one open watch. The cluster's lock guards it.
type subscription struct {
	query
	cluster    *Cluster
	apiVersion string
	events     chan watch.Event
	release    func() bool
	ended      bool
	// seen is the cluster's version at the last change considered.
	seen int64
}

func (s *subscription) ResultChan() <-chan watch.Event { return s.events }

func (s *subscription) Stop() {
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	s.end()
}

func (s *subscription) end() {
	if !s.ended {
		s.ended = true
		s.release()
		removeFrom(s.cluster.watches, s.narrowest, s)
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

func (c *Cluster) notifyWatches(e *entry, oldTerms []term, what change) {
	if len(c.watches) == 0 {
		return
	}
	for _, t := range slices.Concat(oldTerms, e.terms) {
		for s := range c.watches[t] {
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
