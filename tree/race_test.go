//go:build race

package tree

// The race detector slows the tree tenfold, and finds nothing in one goroutine.
const manyChildren, modelRounds = 50_000, 1
