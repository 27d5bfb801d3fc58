package clientport_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// ownerOfPrivate returns the only client that may read /private.
func (s *site) ownerOfPrivate() *stockClient {
	owner := s.connect("a")
	owner.want(ok, auth(acl.Digest, "ann:hunter2"))
	owner.want(ok, create("/private", tree.Persistent, acl.CreatorAll()))
	return owner
}

func TestNoKindOfWatchTellsOfAZnodeThatMayNotBeRead(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		owner, stranger := s.ownerOfPrivate(), s.connect("a")
		stranger.want(ok, backend.Request{Opcode: zkops.OpSetWatches, Extras: &backend.Extras{Since: 1 << 62, Watches: []backend.Watch{
			{Path: "/private", Mode: watch.Data}, {Path: "/private/child", Mode: watch.Exists}, {Path: "/private", Mode: watch.Children},
		}}})
		stranger.want(ok, backend.Request{Opcode: zkops.OpAddWatch, Op: tree.Op{Path: "/private"}, Mode: watch.Persistent})
		stranger.want(ok, backend.Request{Opcode: zkops.OpAddWatch, Op: tree.Op{Path: "/"}, Mode: watch.Recursive})
		require.Equal(s, 5, s.nodes["a"].Status().Watches)

		owner.want(ok, set("/private", nil))
		owner.want(ok, create("/private/child", tree.Ephemeral, acl.CreatorAll()))
		owner.want(ok, backend.Request{Opcode: zkops.OpCloseSession})
		event := stranger.call(create("/open", tree.Persistent, acl.Open()))
		require.EqualValues(s, wire.XidEvent, event.Xid)
		event.Long() // its type and the state
		require.Equal(s, "/open", event.Text(), "the first event")
	})
}

func TestEachStepOfAMultiReadIsChecked(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		s.ownerOfPrivate()
		for _, op := range []zkops.Opcode{zkops.OpGetData, zkops.OpGetChildren} {
			step := jute.AppendBool(jute.AppendString(zkops.AppendMultiHeader(nil, op, false, -1), "/private"), true)
			r := s.connect("a").callRaw(zkops.OpMultiRead, zkops.AppendMultiHeader(step, zkops.OpError, true, -1))
			require.EqualValues(s, zkops.OpError, r.Int())
			r.Bool()
			require.EqualValues(s, noAuth, r.Int())
		}
		require.Equal(s, noAuth, s.connect("a").callRaw(zkops.OpGetAllChildrenNumber, jute.AppendString(nil, "/private")).Code)
		require.Zero(s, s.nodes["a"].Status().Watches)
	})
}

func TestResumedSessionHasToProveItsIdentitiesAgain(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		owner, heir := s.ownerOfPrivate(), s.dial("a")
		require.True(s, heir.greet(owner.Handshake))
		require.Equal(s, owner.Session, heir.Session)
		heir.want(noAuth, get("/private"))
		heir.want(noAuth, set("/private", nil))
	})
}

func TestNoWordOrLogLineHasACredentialOrData(t *testing.T) {
	var shown strings.Builder
	var sessionPassword []byte
	super := acl.DigestIdentity("root:hunter2").ID
	onSite(t, 1, func(c *embed.Config) {
		c.Logger = slog.New(slog.NewTextHandler(&shown, &slog.HandlerOptions{Level: slog.LevelDebug}))
		c.SuperDigest, c.ClientPort.FourLetterWords, c.ClientPort.SASLUsers = super, []string{"*"}, map[string]string{"bob": "hunter2"}
	}, func(s *site) {
		owner := s.ownerOfPrivate()
		sessionPassword = owner.Password
		owner.want(ok, auth(acl.Digest, "root:hunter2"))
		owner.want(ok, set("/private", []byte("hunter2")))
		owner.login("bob", "hunter2", "")
		s.connect("a").login("hunter2", "bob", "")
		s.connect("a").want(authFailed, auth("ann:hunter2", "ann:hunter2"))
		s.dial("a").greet(wire.Handshake{Session: owner.Session, Password: owner.Password, LastZxid: 1 << 62})

		var answers string
		for word := range strings.FieldsSeq("conf cons dump envi hash isro mntr ruok srvr stat wchc wchp wchs") {
			answers += s.word("a", word)
		}
		require.NoError(s, s.nodes["a"].Close())
		shown.WriteString(answers)
	})
	require.Contains(t, shown.String(), "failed SASL authentication")
	for _, secret := range []string{"hunter2", super[len("root:"):], acl.DigestIdentity("ann:hunter2").ID[len("ann:"):], string(sessionPassword)} {
		require.NotContains(t, shown.String(), secret)
	}
}
