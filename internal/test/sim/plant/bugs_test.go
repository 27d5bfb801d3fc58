package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A change to the product may alter the text that a bug replaces. This test lists every bug whose text no longer
// matches, without building anything.
func TestEveryBugFitsTheProduct(t *testing.T) {
	t.Chdir("../../../..")
	for _, b := range bugs {
		_, err := plant([]bug{b})
		assert.NoError(t, err)
	}
}
