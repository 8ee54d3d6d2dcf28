package apply_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/health"
)

func TestStatusCountsOnlyWhatASyncWaitsFor(t *testing.T) {
	for name, test := range map[string]struct {
		annotations      []string
		dropped, ungated bool
	}{
		"gated":   {},
		"ungated": {annotations: []string{`keelson.dev/wait: "false"`}, ungated: true},
		"spared":  {dropped: true, ungated: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Script("Deployment", "web", applytest.Behavior{Stuck: applytest.ImagePullFails})
			release := w.release(config("a", "1"), web("web:1", 1, test.annotations...))
			release.NoWait = true
			if w.sync(release); test.dropped {
				w.sync(w.release(config("a", "2")))
			}
			w.Advance(time.Minute)
			status, err := w.engine.Status(t.Context(), w.release())
			w.must(err)
			if obj := status.Objects[1]; obj.Ungated != test.ungated || obj.Health.Status == health.Healthy {
				t.Errorf("%s is %s, and ungated: %t", obj.Ref, obj.Health.Status, obj.Ungated)
			}
			var conditions []metav1.Condition
			status.SetConditions(&conditions, 1, nil)
			if meta.IsStatusConditionTrue(conditions, apply.ConditionReady) != test.ungated {
				t.Errorf("the conditions are %v", conditions)
			}
		})
	}
}
