// Package operators holds health rules for widely used operators.
package operators

import "github.com/keelson-sdk/keelson/health"

// Rules returns the bundled rules, in a slice that the caller owns.
func Rules() []health.Rule {
	return nil
}
