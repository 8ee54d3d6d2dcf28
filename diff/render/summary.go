package render

import (
	"fmt"
	"strings"

	"github.com/keelson-sdk/keelson/diff"
)

// Summary counts results by their action.
type Summary struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Replace   int `json:"replace"`
	Delete    int `json:"delete"`
	Unchanged int `json:"unchanged"`
	// Unknown counts the objects that could not be compared.
	Unknown int `json:"unknown"`
}

// Summarize counts results.
func Summarize(results []diff.Result) Summary {
	var s Summary
	for _, result := range results {
		switch result.Action {
		case diff.ActionCreate:
			s.Create++
		case diff.ActionUpdate:
			s.Update++
		case diff.ActionReplace:
			s.Replace++
		case diff.ActionDelete:
			s.Delete++
		case diff.ActionNone:
			s.Unchanged++
		default:
			s.Unknown++
		}
	}
	return s
}

// String returns one line, such as "1 to create, 2 to update, 14 unchanged".
func (s Summary) String() string {
	if s == (Summary{Unchanged: s.Unchanged}) {
		return "No differences in " + count(s.Unchanged, "object")
	}
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(s.Create, "to create")
	add(s.Update, "to update")
	add(s.Replace, "to replace")
	add(s.Delete, "to delete")
	add(s.Unknown, "not compared")
	add(s.Unchanged, "unchanged")
	return strings.Join(parts, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
