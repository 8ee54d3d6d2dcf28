package simulation

import (
	"fmt"
	"strings"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// verdict collects what one play comes to: its story, and the first invariant that did not hold.
type verdict struct {
	clock      interface{ Now() time.Time }
	start      time.Time
	transcript []line
	violation  *Violation
	coverage   Coverage
}

// line is formatted only if the transcript is read.
type line struct {
	at     time.Time
	format string
	args   []any
}

func newVerdict(cluster *applytest.Cluster, coverage Coverage) *verdict {
	return &verdict{clock: cluster, start: cluster.Now(), coverage: coverage}
}

// Now returns the virtual time.
func (v *verdict) Now() time.Time { return v.clock.Now() }

func (v *verdict) note(format string, args ...any) {
	if v.violation == nil {
		v.transcript = append(v.transcript, line{v.Now(), format, args})
	}
}

// require records the first invariant that does not hold.
func (v *verdict) require(holds bool, rule invariant, format string, args ...any) {
	v.coverage[string(rule)]++
	if !holds && v.violation == nil {
		v.violation = &Violation{Invariant: string(rule), Detail: fmt.Sprintf(format, args...), Transcript: v.story()}
	}
}

func (v *verdict) story() string {
	var text strings.Builder
	for _, l := range v.transcript {
		fmt.Fprintf(&text, "%8.3fs  %s\n", l.at.Sub(v.start).Seconds(), fmt.Sprintf(l.format, l.args...))
	}
	return text.String()
}

// summary prints a state for the transcript.
type summary struct{ hooks.State }

func (s summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s run %d %s", s.Operation, s.Run, s.Outcome)
	for _, h := range s.Hooks {
		fmt.Fprintf(&text, " [%s %s %s]", h.Phase, h.Object.Name, h.Status)
	}
	for label, list := range [][]hooks.Diagnosis{s.Waits, s.Warnings, s.Spared} {
		for _, why := range list {
			fmt.Fprintf(&text, " %s(%s %s)", []string{"waits", "warns", "spares"}[label], why.Reason, why.Object.Name)
		}
	}
	if s.Failure != nil {
		fmt.Fprintf(&text, " fails(%s %s: %s)", s.Failure.Reason, s.Failure.Object.Name, s.Failure.Message)
	}
	return text.String()
}
