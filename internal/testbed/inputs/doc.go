// Package inputs tests what all the public packages promise about unusual input:
// objects that were built in Go, nil values, and values that were read back from JSON.
package inputs
