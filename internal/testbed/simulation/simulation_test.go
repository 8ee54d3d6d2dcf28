package simulation_test

import (
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/keelson-sdk/keelson/internal/testbed/simulation"
)

// TestInvariantsHold plays KEELSON_SEEDS seeds, starting at KEELSON_FIRST_SEED.
func TestInvariantsHold(t *testing.T) {
	const usualSeeds, shortSeeds = 2000, 200
	count := uint64(usualSeeds)
	if testing.Short() {
		count = shortSeeds
	}
	first, count := setting(t, "KEELSON_FIRST_SEED", 0), setting(t, "KEELSON_SEEDS", count)
	// The heap is tiny and short-lived, so by default a quarter of the time goes to collecting it.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	violations, coverage := play(first, count)

	// One transcript for each invariant is enough to read.
	told := map[string]bool{}
	for _, seed := range slices.Sorted(maps.Keys(violations)) {
		v := violations[seed]
		t.Errorf("seed %d breaks %q: %s", seed, v.Invariant, v.Detail)
		if !told[v.Invariant] {
			told[v.Invariant] = true
			t.Logf("replay with KEELSON_FIRST_SEED=%d KEELSON_SEEDS=1\n%s", seed, v.Transcript)
		}
	}
	if t.Failed() || count < usualSeeds {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(coverage)) {
		t.Logf("%9d  %s", coverage[name], name)
	}
	for _, invariant := range simulation.Invariants() {
		if coverage[invariant] == 0 {
			t.Errorf("no seed put %q to the test", invariant)
		}
	}
}

func play(first, count uint64) (map[uint64]*simulation.Violation, simulation.Coverage) {
	const mostViolations = 200
	violations, coverage := map[uint64]*simulation.Violation{}, simulation.Coverage{}
	for seed := first; seed < first+count && len(violations) < mostViolations; seed++ {
		if violation := simulation.Run(seed, coverage); violation != nil {
			violations[seed] = violation
		}
	}
	return violations, coverage
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return number
}

// These lie beyond the usual seeds, and each takes a rare path.
func TestRareSeeds(t *testing.T) {
	for seed, path := range map[uint64]string{
		59242: "a hook's creation lands, and the run fails without learning of it",
		96802: "a hook that was never started outlives a cancel",
		68669: "a release is deleted while an abandoned Job's pod runs",
		70115: "an object that seemed gone appears while the manifests are empty",
		92093: "someone else's object is being deleted",
	} {
		if violations, _ := play(seed, 1); len(violations) > 0 {
			t.Errorf("seed %d, where %s, breaks %q", seed, path, violations[seed].Invariant)
		}
	}
}
