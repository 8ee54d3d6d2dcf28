// Package health judges whether a Kubernetes object is ready, from the object alone.
package health
