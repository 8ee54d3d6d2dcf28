package simulation

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A seed that breaks an invariant is of use only if it does so again.
func TestASeedReplaysExactly(t *testing.T) {
	tell := func(seed uint64) string {
		defer seedRandomBytes(seed)()
		s := newScenario(seed)
		w := newWorld(s, seed, s.weather, Coverage{})
		w.play(nil)
		return w.story()
	}
	for seed := range uint64(50) {
		if difference := cmp.Diff(tell(seed), tell(seed)); difference != "" {
			t.Fatalf("seed %d took another course the second time:\n%s", seed, difference)
		}
	}
}
