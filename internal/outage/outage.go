// Package outage holds the rule for when an API server's answers can be
// believed again after it was unreachable.
package outage

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// A server that has just restarted takes up to this long to read its roles and CRDs.
const warmUp = 10 * time.Second

// Doubt makes a passing error of "forbidden" and "no such kind" from a server
// that has only just come back. Believing them would fail a run, or count an
// object as gone. reconnected is zero if there has been no outage.
func Doubt(err error, reconnected, now time.Time) error {
	warmingUp := !reconnected.IsZero() && now.Sub(reconnected) < warmUp
	if warmingUp && (apierrors.IsForbidden(err) || meta.IsNoMatchError(err)) {
		return apierrors.NewServiceUnavailable("the server may still be starting: " + err.Error())
	}
	return err
}
