package applytest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/keelson-sdk/keelson/internal/tree"
)

// eventStream is the body of a watch. It follows the journal as it is read, so it needs no goroutine.
type eventStream struct {
	// lock is the cluster's, which a read takes to look at the journal.
	lock    sync.Locker
	api     *server
	request *request
	query   query
	// seen is the version up to which changes were turned into events.
	seen   int64
	unread bytes.Buffer
	// open is done once the watch has ended.
	open context.Context
	end  context.CancelFunc
}

func openStream(api *server, lock sync.Locker, r *request, opts metav1.ListOptions) (*eventStream, error) {
	q, err := queryFor(api, r)
	if err != nil {
		return nil, err
	}
	from, err := pastVersion(api.store, opts.ResourceVersion)
	if err != nil {
		return nil, err
	}
	s := &eventStream{lock: lock, api: api, request: r, query: q, seen: from}
	isStreamedList := opts.SendInitialEvents != nil && *opts.SendInitialEvents
	if isStreamedList || from == 0 {
		s.seen = api.store.version
	}
	if isStreamedList || from == 0 && opts.SendInitialEvents == nil {
		for _, e := range q.findIn(api.store) {
			s.write(watch.Added, e.content)
		}
	}
	if isStreamedList && opts.AllowWatchBookmarks {
		s.write(watch.Bookmark, fields{"kind": r.ref.Kind, "metadata": fields{
			"resourceVersion": strconv.FormatInt(s.seen, 10), "annotations": fields{metav1.InitialEventsAnnotationKey: "true"},
		}})
	}
	s.open, s.end = lifetime(r.Context(), opts.TimeoutSeconds)
	return s, nil
}

// lifetime counts in real time, as the client that set the timeout does.
func lifetime(ctx context.Context, seconds *int64) (context.Context, context.CancelFunc) {
	if seconds == nil || *seconds <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(*seconds)*time.Second)
}

func (s *eventStream) Read(into []byte) (int, error) {
	for s.unread.Len() == 0 {
		if s.open.Err() != nil {
			return 0, io.EOF
		}
		if more := s.catchUp(); s.unread.Len() == 0 {
			select {
			case <-more:
			case <-s.open.Done():
			}
		}
	}
	return s.unread.Read(into)
}

func (s *eventStream) Close() error {
	s.end()
	return nil
}

// catchUp writes the events that are due, and returns a channel that closes when there may be more.
func (s *eventStream) catchUp() <-chan struct{} {
	s.lock.Lock()
	defer s.lock.Unlock()
	changes, expired := s.api.store.journal.since(s.seen)
	if expired != nil {
		s.write(watch.Error, fields{
			"apiVersion": "v1", "kind": "Status", "status": metav1.StatusFailure,
			"code": http.StatusGone, "reason": metav1.StatusReasonExpired, "message": expired.Error(),
		})
		s.end()
	}
	for _, next := range changes {
		if !s.query.covers(next.key) {
			continue
		}
		switch was, is := s.query.matches(next.before), s.query.matches(next.after); {
		case was && is:
			s.write(watch.Modified, next.after)
		case is:
			s.write(watch.Added, next.after)
		case was:
			// A client resumes from the version in the last event, so that must be the deletion's own.
			s.write(watch.Deleted, tree.With(next.before, strconv.FormatInt(next.version, 10), "metadata", "resourceVersion"))
		}
	}
	s.seen = s.api.store.version
	if _, err := s.api.kinds.served(s.request.ref.GroupVersionKind()); err != nil {
		s.end()
	}
	return s.api.store.journal.nextChange()
}

func (s *eventStream) write(what watch.EventType, content fields) {
	_ = json.NewEncoder(&s.unread).Encode(fields{"type": what, "object": s.request.present(content)}) // stored content is JSON
}
