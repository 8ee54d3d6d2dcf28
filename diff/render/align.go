package render

import (
	"slices"
	"sort"
)

// alignment marks the lines that two texts share. The marked lines of one side,
// in order, equal those of the other.
type alignment struct {
	// Equal lines have equal numbers.
	old, updated         []int32
	keptOld, keptUpdated []bool
	distinct             int
	// work is how many more comparisons the search for shortest edits may make.
	work int
}

// region is old[oldStart:oldEnd] and updated[start:end].
type region struct{ oldStart, oldEnd, start, end int }

// align finds a shortest edit if that is cheap. Otherwise it cuts the texts at
// lines that occur once in each, and tries again on the pieces. A piece that is
// still too costly counts as replaced, which is correct but longer.
func align(old, updated []string) *alignment {
	numbers := map[string]int32{}
	number := func(lines []string) []int32 {
		numbered := make([]int32, len(lines))
		for i, line := range lines {
			n, known := numbers[line]
			if !known {
				n = int32(len(numbers))
				numbers[line] = n
			}
			numbered[i] = n
		}
		return numbered
	}
	a := &alignment{old: number(old), updated: number(updated), keptOld: make([]bool, len(old)), keptUpdated: make([]bool, len(updated))}
	a.distinct = len(numbers)
	allowance := 1<<18 + 32*(len(old)+len(updated))

	whole := a.trim(region{0, len(old), 0, len(updated)})
	if a.work = allowance; a.shortestEdit(whole) {
		return a
	}
	a.work = allowance
	rest := whole
	for _, anchor := range a.anchors(whole) {
		a.shortestEdit(a.trim(region{rest.oldStart, anchor.old, rest.start, anchor.updated}))
		a.keep(anchor.old, anchor.updated)
		rest.oldStart, rest.start = anchor.old+1, anchor.updated+1
	}
	a.shortestEdit(a.trim(rest))
	return a
}

func (a *alignment) keep(old, updated int) { a.keptOld[old], a.keptUpdated[updated] = true, true }

// trim keeps the lines that r begins and ends with on both sides, and returns the rest.
func (a *alignment) trim(r region) region {
	for r.oldStart < r.oldEnd && r.start < r.end && a.old[r.oldStart] == a.updated[r.start] {
		a.keep(r.oldStart, r.start)
		r.oldStart, r.start = r.oldStart+1, r.start+1
	}
	for r.oldStart < r.oldEnd && r.start < r.end && a.old[r.oldEnd-1] == a.updated[r.end-1] {
		r.oldEnd, r.end = r.oldEnd-1, r.end-1
		a.keep(r.oldEnd, r.end)
	}
	return r
}

// shortestEdit is Myers' algorithm. It reports false if it ran out of work,
// which also bounds its memory.
func (a *alignment) shortestEdit(r region) bool {
	old, updated := a.old[r.oldStart:r.oldEnd], a.updated[r.start:r.end]
	if len(old) == 0 || len(updated) == 0 {
		return true
	}
	// reach[d][i] is how far into old one gets with d edits, i of them removals.
	var reach [][]int32
	for d := 0; a.work > 0; d++ {
		reach = append(reach, make([]int32, d+1))
		for i := 0; i <= d && a.work > 0; i++ {
			x, _ := lastEdit(reach, d, i)
			y := x - (2*i - d)
			for a.work--; x < len(old) && y < len(updated) && old[x] == updated[y]; a.work-- {
				x, y = x+1, y+1
			}
			if reach[d][i] = int32(x); x >= len(old) && y >= len(updated) {
				a.keepPath(r, reach, i)
				return true
			}
		}
	}
	return false
}

// lastEdit returns where in old the best path with d edits, i of them removals,
// stands after its last edit, and how many removals it had before that edit.
func lastEdit(reach [][]int32, d, i int) (x, removals int) {
	switch {
	case d == 0:
		return 0, 0
	case i == 0 || i < d && reach[d-1][i-1] < reach[d-1][i]:
		return int(reach[d-1][i]), i
	}
	return int(reach[d-1][i-1]) + 1, i - 1
}

func (a *alignment) keepPath(r region, reach [][]int32, i int) {
	for d := len(reach) - 1; d >= 0; d-- {
		x, earlier := lastEdit(reach, d, i)
		for ; x < int(reach[d][i]); x++ {
			a.keep(r.oldStart+x, r.start+x-(2*i-d))
		}
		i = earlier
	}
}

type anchor struct{ old, updated int }

// anchors returns the most lines of r that occur once on each side and in the same order.
func (a *alignment) anchors(r region) []anchor {
	type occurrences struct{ old, updated, at int }
	seen := make([]occurrences, a.distinct)
	for _, n := range a.old[r.oldStart:r.oldEnd] {
		seen[n].old++
	}
	for i := r.start; i < r.end; i++ {
		seen[a.updated[i]].updated++
		seen[a.updated[i]].at = i
	}

	// ends[n] is the candidate that ends the best rising sequence of length n+1.
	var candidates []anchor
	var ends, previous []int
	for i := r.oldStart; i < r.oldEnd; i++ {
		line := seen[a.old[i]]
		if line.old != 1 || line.updated != 1 {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return candidates[ends[n]].updated > line.at })
		if n == len(ends) {
			ends = append(ends, 0)
		}
		ends[n] = len(candidates)
		candidates, previous = append(candidates, anchor{i, line.at}), append(previous, ends[max(n-1, 0)])
	}
	var anchors []anchor
	for at := len(ends) - 1; at >= 0; at-- {
		anchors = append(anchors, candidates[ends[at]])
		if at > 0 {
			ends[at-1] = previous[ends[at]]
		}
	}
	slices.Reverse(anchors)
	return anchors
}
