package remote_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
)

func removeMember(m *mock, c *client.Client) (wait func() error) {
	return inBackground(func() error {
		_, err := c.Reconfig(m.ctx, nil, []int{3}, -1)
		return err
	})
}

func TestRefusedReconfigNamesItsCauseAndHasAKnownOutcome(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		for code, cause := range map[wire.Code]error{
			wire.NewConfigNoQuorum:  client.ErrNoNewQuorum,
			wire.ReconfigInProgress: client.ErrReconfigInProgress,
			wire.ReconfigDisabled:   client.ErrReconfigDisabled,
		} {
			removed := removeMember(m, c)
			p.reply(p.expect(zkops.OpReconfig), 1, code)
			err := removed()
			require.ErrorIs(m, err, cause)
			require.NotErrorIs(m, err, client.ErrOutcomeUnknown)
		}
	})
}

func TestReconfigInFlightIsNotSentAgain(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		removed := removeMember(m, c)
		p.expect(zkops.OpReconfig)
		p.Close()
		require.ErrorIs(m, removed(), client.ErrOutcomeUnknown)
	})
}
