package hooks

import (
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
)

// A wave writes its Namespaces and CRDs, then its supporting hooks and ordinary
// objects, and then runs its Jobs. Ordinary objects wait for one another within
// one stage. Any other dependency against that order needs another round of it.

// waveGraph holds the dependencies among the tasks of one wave.
type waveGraph struct {
	nodes []node
	// sorted has each node after all that it needs.
	sorted []*node
	// path holds the nodes that are being visited.
	path []*node
}

// node holds all that the search needs of a task. The search jumps about, and tasks are too large to stay in the processor's cache.
type node struct {
	task  *task
	needs []edge
	// place is the task's part of a round.
	place int
	// depth is the node's position in the path plus one, or zero if it is not there.
	depth int
	// round counts once the node is done.
	round int
	done  bool
	// hasDependencies says that the manifest names some, in this wave or not.
	hasDependencies bool
	// isBlocked says that blockers must be pruned first, which happens between rounds.
	isBlocked bool
	isNeeded  bool
}

type edge struct {
	target   *node
	inferred bool
}

// isWeak reports a dependency that gives way in a cycle. Nothing can exist without its Namespace or CRD, so those never do.
func (e edge) isWeak() bool { return e.inferred && e.target.place != placeOfFoundation }

// roundsOf divides a wave. Within a round, each task follows what it needs.
// The faults are the cycles, whose dependencies then do not count.
func (l *layout) roundsOf(tasks []*task) (rounds [][]*task, faults []*Diagnosis) {
	if !slices.ContainsFunc(tasks, func(t *task) bool { return len(t.dependsOn) > 0 }) {
		return [][]*task{tasks}, nil
	}
	g := l.newWaveGraph(tasks)
	last := 0
	for i := range g.nodes {
		n := &g.nodes[i]
		for found := g.visit(n); found != nil; found = g.visit(n) {
			faults = append(faults, found.describe())
			for _, member := range found {
				member.task.dependsOn, member.needs = nil, nil
			}
		}
		last = max(last, n.round)
		for _, e := range n.needs {
			e.target.isNeeded = true
		}
	}
	for i := range g.nodes {
		n, t := &g.nodes[i], tasks[i]
		for _, e := range n.needs {
			if e.isWeak() {
				t.needs = append(t.needs, need{e.target.task, true})
			}
		}
		// A Job may rely on any object of its wave, and a webhook on any to answer it.
		if t.trails = !n.isNeeded && (t.hook != nil && t.hasResult() || t.hook == nil && t.rank > otherKindsRank()); t.trails {
			n.round = last
		}
	}
	rounds = make([][]*task, last+1)
	for _, n := range g.sorted {
		rounds[n.round] = append(rounds[n.round], n.task)
	}
	return rounds, faults
}

func (l *layout) newWaveGraph(tasks []*task) *waveGraph {
	g := &waveGraph{nodes: make([]node, len(tasks)), sorted: make([]*node, 0, len(tasks))}
	if l.nodeOf == nil {
		l.nodeOf = make([]*node, l.keyCount)
	}
	foundations := map[object.Key]keyID{}
	for i, t := range tasks {
		g.nodes[i] = node{task: t, place: t.placeInRound(), hasDependencies: len(t.dependsOn) > 0, isBlocked: len(l.blockers[t.key]) > 0}
		if l.nodeOf[t.keyID] == nil || t.hook == nil {
			l.nodeOf[t.keyID] = &g.nodes[i]
		}
		if t.isFoundation() {
			foundations[t.key] = t.keyID
		}
	}
	var uses []keyID
	for i, t := range tasks {
		n, named := &g.nodes[i], t.dependsOnIDs[:len(t.dependsOn)]
		for _, id := range named {
			if target := l.nodeOf[id]; target != nil {
				n.needs = append(n.needs, edge{target: target})
			}
		}
		uses = append(uses[:0], t.uses...)
		for _, key := range []object.Key{l.crdOf[t.key.GroupKind()], {Kind: "Namespace", Name: t.key.Namespace}} {
			if id, found := foundations[key]; found {
				uses = append(uses, id)
			}
		}
		// The order of kinds puts these first, unless they have to wait themselves.
		for _, id := range uses {
			if target := l.nodeOf[id]; target != nil && target.hasDependencies && !slices.Contains(named, id) {
				n.needs = append(n.needs, edge{target, true})
			}
		}
	}
	for _, t := range tasks {
		l.nodeOf[t.keyID] = nil
	}
	return g
}

// cycle is a chain of nodes, of which each needs the next and the last needs the first.
type cycle []*node

// visit gives n its round, after all that it needs. A cycle with an inferred link
// is broken there, since a dependency that a manifest names matters more. Any other is returned.
func (g *waveGraph) visit(n *node) cycle {
	if n.done {
		return nil
	}
	if n.depth > 0 {
		return slices.Clone(g.path[n.depth-1:])
	}
	g.path = append(g.path, n)
	n.depth = len(g.path)
	defer func() { g.path, n.depth = g.path[:len(g.path)-1], 0 }()
	round := 0
	for i := 0; i < len(n.needs); i++ {
		e := n.needs[i]
		switch found := g.visit(e.target); {
		case found == nil && n.isBlocked:
			round = max(round, e.target.round+1)
		case found == nil:
			round = max(round, e.target.round+roundsBetween(e.target, n))
		case e.isWeak() && n.depth >= found[0].depth && found[0].depth > 0:
			n.needs = slices.Delete(n.needs, i, i+1)
			i--
		default:
			return found
		}
	}
	n.round, n.done, g.sorted = round, true, append(g.sorted, n)
	return nil
}

// roundsBetween is 0 if one round can hold both the target and a task that needs it, and 1 otherwise.
func roundsBetween(target, n *node) int {
	switch first, second := target.place, n.place; {
	case first == placeOfOrdinary && second == placeOfOrdinary:
		return 0
	case first < second && (first != placeOfBuiltInHook || second != placeOfCustomHook):
		return 0
	}
	return 1
}

const (
	placeOfFoundation = iota
	placeOfBuiltInHook
	placeOfOrdinary
	placeOfCustomHook
	placeOfWorkloadHook
)

func (t *task) placeInRound() int {
	switch {
	case t.isFoundation():
		return placeOfFoundation
	case t.hook == nil:
		return placeOfOrdinary
	case t.hasResult():
		return placeOfWorkloadHook
	case t.rank == otherKindsRank():
		return placeOfCustomHook
	}
	return placeOfBuiltInHook
}

func (c cycle) describe() *Diagnosis {
	const mostNamed = 20
	var names []string
	for _, n := range c[1:min(len(c), mostNamed)] {
		names = append(names, n.task.ref.String())
	}
	if len(c) > mostNamed {
		names = append(names, "others")
	}
	first := c[0].task.ref
	fault := invalid(first, "its dependencies form a cycle: it depends on "+strings.Join(append(names, first.String()), ", which depends on "))
	fault.Remedy = "Remove one of them."
	return fault
}
