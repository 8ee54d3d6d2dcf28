// Package nilcheck finds the nil values that a comparison with nil misses.
package nilcheck

import "reflect"

// IsNil reports an interface that is nil or holds a nil pointer or function.
// A host gets the second kind by passing on the result of a constructor that failed.
func IsNil[Interface any](value Interface) bool {
	held := reflect.ValueOf(value)
	return !held.IsValid() || (held.Kind() == reflect.Pointer || held.Kind() == reflect.Func) && held.IsNil()
}
