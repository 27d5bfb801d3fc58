package embed_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/zab"
)

func TestErrorsThatMeanTheSameAreTheSameValue(t *testing.T) {
	assert.Same(t, zab.ErrOutcomeUnknown, client.ErrOutcomeUnknown)
	assert.Same(t, zab.ErrStaticMembership, client.ErrReconfigDisabled)
	assert.Same(t, zab.ErrChangeInProgress, client.ErrReconfigInProgress)
	assert.Same(t, zab.ErrNoNewQuorum, client.ErrNoNewQuorum)
	assert.Same(t, zab.ErrStopped, embed.ErrStopped)
}
