// Package keelson answers two questions for a program that deploys to
// Kubernetes: what would change, and in what order, with which hooks.
//
// This package holds no code. Import the part that you need:
//
//   - [github.com/keelson-sdk/keelson/normalize] compiles ignore rules.
//   - [github.com/keelson-sdk/keelson/diff] predicts what a server-side apply would change.
//   - [github.com/keelson-sdk/keelson/hooks] plans an operation and runs it, hooks included.
//   - [github.com/keelson-sdk/keelson/health] judges whether an object is ready.
//   - [github.com/keelson-sdk/keelson/apply] joins them to manage a whole release.
//
// The first four work alone and do not link client-go.
package keelson
