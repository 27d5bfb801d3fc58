//go:build !race

package tree

const manyChildren, modelRounds = 1_000_000, 20
