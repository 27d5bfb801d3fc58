//go:build !race

package tree

const manyChildren = 1_000_000
