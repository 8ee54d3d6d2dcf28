package apply_test

import (
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/apply/applytest"
)

func TestRestoreIsNotRuledOutWhileANeighbourCannotBeRead(t *testing.T) {
	for name, fault := range map[string]applytest.Fault{
		"one is unavailable": {Verb: applytest.Get, Kind: "ConfigMap", Name: "a"},
		"both are throttled": {Verb: applytest.Get, Kind: "ConfigMap", Err: apierrors.NewTooManyRequests("slow down", 0)},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.sync(w.release(config("a", "1"), config("b", "1")))
			w.recreate(coreRef("ConfigMap", "a"), coreRef("ConfigMap", "b"))
			stop := w.Fail(fault)
			w.ResetCalls()
			if _, _, err := w.engine.StepDelete(t.Context(), w.release()); err == nil {
				t.Error("the delete began without knowing whether there was a restore")
			}
			w.wantList("writes", w.Writes())

			// A blocking call waits for the answer.
			w.Schedule(time.Second, stop)
			w.delete(w.release())
			w.wantLeft()
		})
	}
}
