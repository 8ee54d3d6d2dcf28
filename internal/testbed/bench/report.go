package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

// report prints figures as they come, and keeps the score.
type report struct {
	out         io.Writer
	verbose     bool
	met, missed int
}

func (r *report) heading(name, about string) { fmt.Fprintf(r.out, "\n== %s: %s\n", name, about) }

func (r *report) note(format string, args ...any) { fmt.Fprintf(r.out, format+"\n", args...) }

// table prints costs, each divided among n objects.
func (r *report) table(title string, n int, costs ...cost) {
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\ttime\tCPU\tallocations\tMB\trequests\n", title)
	for _, c := range costs {
		c = c.per(n)
		memory := "-\t-"
		if c.allocations > 0 || c.cpu < 1e-3 {
			memory = number(c.allocations) + "\t" + number(c.bytes/1e6)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", c.name, duration(c.wall), duration(c.cpu), memory, c.requests)
	}
	_ = table.Flush() // as with every other line, nobody could be told
	for _, c := range costs {
		r.list(c.name, c.requests)
	}
}

// list prints each request, if the report is verbose.
func (r *report) list(sender string, requests traffic) {
	for i := 0; r.verbose && i < len(requests); i++ {
		r.note("    %s: %s", sender, requests[i])
	}
}

func (t traffic) String() string {
	var parts []string
	for _, part := range []struct {
		name  string
		count float64
	}{{"read", t.reads()}, {"write", t.writes()}, {"dry run", t.dryRuns()}, {"watch", t.watches()}, {"discovery", t.discovery()}} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf("%.0f %s", part.count, part.name))
		}
	}
	if len(parts) == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", len(t), strings.Join(parts, ", "))
}

func (r *report) atMost(what string, got, limit float64) {
	r.verdict(got <= limit, what, got, "at most", limit)
}

func (r *report) atLeast(what string, got, limit float64) {
	r.verdict(got >= limit, what, got, "at least", limit)
}

func (r *report) under(what string, got, limit float64) {
	r.verdict(got < limit, what, got, "under", limit)
}

func (r *report) verdict(met bool, what string, got float64, relation string, limit float64) {
	word, tally := "MISSED", &r.missed
	if met {
		word, tally = "met", &r.met
	}
	*tally++
	r.note("%-6s  %s: %s (target: %s %s)", word, what, number(got), relation, number(limit))
}

func (r *report) summary() { r.note("\n%d targets met, %d missed", r.met, r.missed) }

// number keeps three digits, or all before the point.
func number(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(math.Round(value*1e4)/1e4, 'g', 3, 64)
}

func duration(seconds float64) string {
	switch {
	case seconds >= 1:
		return number(seconds) + " s"
	case seconds >= 1e-3:
		return number(seconds*1e3) + " ms"
	}
	return number(seconds*1e6) + " µs"
}
