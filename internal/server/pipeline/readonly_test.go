package pipeline_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
)

func TestTouchDoesNotReviveAnEndedReadOnlyAttachment(t *testing.T) {
	e := newEnsemble(t)
	p := e.nodes[1]
	p.SetLink(nil)
	s, err := p.Attach(pipeline.Hello{Remote: true, ReadOnly: true, Listener: func(backend.State, error) {}})
	require.NoError(t, err)
	require.True(t, s.HasLease())

	p.SetLink(link{e, false})
	s.Touch()

	require.False(t, s.HasLease(), "a read could set a watch that nothing would remove")
}
