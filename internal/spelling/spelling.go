// Package spelling helps to find the word that an author meant.
package spelling

import (
	"slices"
	"strings"
)

// BareKind drops the group from a kind written as Database.example.com or example.com/v1/Database.
func BareKind(written string) string {
	parts := strings.Split(strings.TrimSpace(written[strings.LastIndex(written, "/")+1:]), ".")
	capitalized := slices.IndexFunc(parts, func(part string) bool { return part != strings.ToLower(part) })
	return parts[max(capitalized, 0)]
}

// IsPlural reports whether word has the form of an English plural of singular.
func IsPlural(word, singular string) bool {
	return word == singular+"s" || word == singular+"es" || word == strings.TrimSuffix(singular, "y")+"ies"
}

// Distance counts insertions, deletions, substitutions and swaps of neighbours.
func Distance(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := previous[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(substitution, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
