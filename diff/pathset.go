package diff

import (
	"cmp"
	"strconv"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
)

// pathSet is a tree of labelled JSON pointers. Nil is empty.
type pathSet struct {
	rule     string
	children map[string]*pathSet
}

// with adds a pointer, and returns the set. The first label given to it stays.
func (s *pathSet) with(pointer, rule string) *pathSet {
	if s == nil {
		s = &pathSet{}
	}
	node := s
	for _, token := range jsonpointer.Split(pointer) {
		if node.children == nil {
			node.children = map[string]*pathSet{}
		}
		if node.children[token] == nil {
			node.children[token] = &pathSet{}
		}
		node = node.children[token]
	}
	node.rule = cmp.Or(node.rule, rule, unnamedRule)
	return s
}

const unnamedRule = "unnamed"

// at returns the subset below one token. If s itself is a member, everything below it
// is covered too.
func (s *pathSet) at(token string) *pathSet {
	if s == nil || s.rule != "" {
		return s
	}
	return s.children[token]
}

// overlaps reports whether pointer is at, above or below a member.
func (s *pathSet) overlaps(pointer string) bool {
	for _, token := range jsonpointer.Split(pointer) {
		s = s.at(token)
	}
	return s != nil
}

func (s *pathSet) child(to step, onNew bool) *pathSet {
	switch {
	case s == nil:
		return nil
	case to.List == nil:
		return s.at(to.Name)
	case onNew:
		return s.at(strconv.Itoa(to.newIndex))
	}
	return s.at(strconv.Itoa(to.Index))
}

// label returns the rule that covers s, or else other, or "".
func (s *pathSet) label(other *pathSet) string {
	if s != nil && s.rule != "" {
		return s.rule
	}
	if other != nil {
		return other.rule
	}
	return ""
}

// follow returns what lies below p on the old side: nil if p overlaps no member.
func (s *pathSet) follow(p path) *pathSet {
	for _, to := range p {
		s = s.child(to, false)
	}
	return s
}

// covers reports whether p, on the old side, is at or below a member.
func (s *pathSet) covers(p path) bool { return s.follow(p).label(nil) != "" }

// touchedBy returns the places on the old side that edits change, leaving out
// the lists that only gain an item or change their order.
func touchedBy(edits []edit) *pathSet {
	var touched *pathSet
	for _, e := range edits {
		if e.op != OpReorder && len(e.path.on(false)) == len(e.path) {
			touched = touched.with(e.path.pointer(false), "")
		}
	}
	return touched
}

func (s *pathSet) clone() *pathSet {
	if s == nil {
		return nil
	}
	copied := &pathSet{rule: s.rule, children: make(map[string]*pathSet, len(s.children))}
	for token, child := range s.children {
		copied.children[token] = child.clone()
	}
	return copied
}
