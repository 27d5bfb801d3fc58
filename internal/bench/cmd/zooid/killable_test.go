package main

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKillClosesEverySocketAndRefusesNewOnes(t *testing.T) {
	var victim, survivor killableTCP
	defer survivor.kill()
	connect := func(from, to *killableTCP) (l net.Listener, dialled, accepted net.Conn) {
		l, err := to.Listen("127.0.0.1:0")
		require.NoError(t, err)
		dialled, err = from.Dial(t.Context(), l.Addr().String())
		require.NoError(t, err)
		accepted, err = l.Accept()
		require.NoError(t, err)
		return l, dialled, accepted
	}
	victimsListener, toVictim, _ := connect(&survivor, &victim)
	survivorsListener, _, fromVictim := connect(&victim, &survivor)

	victim.kill()

	for _, c := range []net.Conn{toVictim, fromVictim} {
		_, err := c.Read(make([]byte, 1))
		assert.ErrorIs(t, err, io.EOF)
	}
	_, err := victimsListener.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
	_, err = victim.Dial(t.Context(), survivorsListener.Addr().String())
	assert.ErrorIs(t, err, errKilled)
	_, err = victim.Listen("127.0.0.1:0")
	assert.ErrorIs(t, err, errKilled)
}
