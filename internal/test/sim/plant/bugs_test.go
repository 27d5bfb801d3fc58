package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A change to the product may move the text that a bug edits. This finds all such bugs at once,
// without building anything.
func TestEveryBugFitsTheProduct(t *testing.T) {
	t.Chdir("../../../..")
	for _, b := range bugs {
		_, err := plant([]bug{b})
		assert.NoError(t, err)
	}
}
