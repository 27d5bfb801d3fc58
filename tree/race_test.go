//go:build race

package tree

// The race detector makes the tree ten times slower. These tests use one goroutine, so they run at a smaller size.
const manyChildren, modelRounds = 50_000, 1
