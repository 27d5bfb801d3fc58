package clientport_test

import (
	"crypto/ed25519"
	"crypto/md5"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

func only(scheme, id string) acl.List { return acl.List{{Scheme: scheme, ID: id, Perms: acl.All}} }

func (c *stockClient) whoAmI() (identities []string) {
	r := c.callRaw(zkops.OpWhoAmI, nil)
	for range r.Int() {
		identities = append(identities, r.Text()+":"+r.Text())
	}
	return identities
}

// login returns the last step's reply, and the proof that it should hold.
func (c *stockClient) login(user, password, extra string) (r *reply, proof string) {
	challenge := string(c.callRaw(zkops.OpSASL, jute.AppendString(nil, "")).Buffer())
	nonce := regexp.MustCompile(`^realm="zk-sasl-md5",nonce="(\w+)",charset=utf-8,algorithm=md5-sess$`).FindStringSubmatch(challenge)[1]
	secret := md5.Sum([]byte(user + ":zk-sasl-md5:" + password))
	digest := func(method string) string {
		a1, a2 := md5.Sum([]byte(string(secret[:])+":"+nonce+":cn")), md5.Sum([]byte(method+":zookeeper/zk-sasl-md5"))
		return fmt.Sprintf("%x", md5.Sum(fmt.Appendf(nil, "%x:%s:00000001:cn:auth:%x", a1, nonce, a2)))
	}
	response := fmt.Sprintf(`charset=utf-8,username=%q,realm="zk-sasl-md5",nonce=%q,nc=00000001,cnonce="cn",digest-uri="zookeeper/zk-sasl-md5",response=%s,qop=auth%s`,
		user, nonce, digest("AUTHENTICATE"), extra)
	return c.callRaw(zkops.OpSASL, jute.AppendString(nil, response)), "rspauth=" + digest("")
}

func withSASL(c *embed.Config) {
	c.ClientPort.SASLUsers, c.ClientPort.SASLSuperUser = map[string]string{`b"ob`: "secret", "root": "toor"}, "root"
}

func TestSASLProvesBothEndsAndGivesAnIdentity(t *testing.T) {
	onSite(t, 1, withSASL, func(s *site) {
		bob, root := s.connect("a"), s.connect("a")
		r, proof := bob.login(`b"ob`, "secret", "")
		require.Equal(s, proof, r.Text())
		require.Equal(s, []string{`sasl:b"ob`}, bob.whoAmI())
		bob.want(ok, create("/bobs", tree.Persistent, acl.CreatorAll()))

		root.want(noAuth, get("/bobs"))
		root.login("root", "toor", "")
		root.want(ok, get("/bobs"))
	})
}

func TestFailedSASLEndsTheConnection(t *testing.T) {
	onSite(t, 1, withSASL, func(s *site) {
		for _, attempt := range [][3]string{{"root", "wrong", ""}, {"nobody", "", ""}, {`b"ob`, "secret", `,authzid="root"`}} {
			c, began := s.connect("a"), time.Now()
			r, _ := c.login(attempt[0], attempt[1], attempt[2])
			require.Equal(s, 200*time.Millisecond, time.Since(began))
			require.Equal(s, authFailed, r.Code)
			require.Nil(s, r.Buffer())
			c.wantClosed()
		}
	})
}

func TestNothingBehindAFailedAuthIsRun(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c := s.connect("a")
		c.send(auth("kerberos", "x"))
		c.send(create("/behind", tree.Persistent, acl.Open()))
		require.Equal(s, wire.ReplyHeader{Xid: 1, Code: authFailed}, c.receive().ReplyHeader)
		c.wantClosed()
		s.connect("a").want(noNode, get("/behind"))
	})
}

func TestRequiredAuthComesBeforeAnyRequest(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.RequireAuth = []string{acl.Digest} }, func(s *site) {
		stranger, known := s.connect("a"), s.connect("a")
		stranger.want(wire.AuthRequired, get("/"))
		stranger.wantClosed()
		known.want(ok, auth(acl.Digest, "u:p"))
		known.want(ok, get("/"))
	})
}

func TestSkipACLHoldsForOneNodesClientsAndKeepsReplicasEqual(t *testing.T) {
	onSite(t, 3, func(c *embed.Config) { c.SkipACL = c.ID == 1 }, func(s *site) {
		free, checked := s.connect("a"), s.connect("b")
		checked.want(ok, create("/locked", tree.Persistent, acl.ReadOnly()))
		checked.want(noAuth, set("/locked", nil))
		free.want(ok, set("/locked", []byte("x")))
		require.Empty(s, free.whoAmI())
		time.Sleep(time.Second)
		require.Equal(s, "x", checked.call(get("/locked")).Text())
	})
}

func selfSigned(t *testing.T, subject pkix.Name, pool *x509.CertPool) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: subject, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	parsed, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	pool.AddCert(parsed)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}

func TestSocketGivesTheIPIdentityAndAVerifiedCertificateTheX509One(t *testing.T) {
	pool := x509.NewCertPool()
	ia5 := func(text string) asn1.RawValue { return asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(text)} }
	alice := selfSigned(t, pkix.Name{CommonName: "alice", Organization: []string{"A, Inc"}, ExtraNames: []pkix.AttributeTypeAndValue{
		{Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, Value: ia5("corp")},
		{Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 1}, Value: " é=#1 "},
		{Type: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, Value: ia5("a@b")},
	}}, pool)
	server := &tls.Config{Certificates: []tls.Certificate{selfSigned(t, pkix.Name{CommonName: "server"}, pool)}, ClientCAs: pool, ClientAuth: tls.VerifyClientCertIfGiven}
	node, err := embed.Start(embed.Config{
		FS: txnlog.NewMemFS(), ClientAddr: "127.0.0.1:0", ClientPort: embed.ClientPort{SecureAddr: "127.0.0.1:0", TLS: server}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	defer node.Close()
	greeted := func(conn net.Conn, err error) *stockClient {
		require.NoError(t, err)
		c := newStockClient(t, conn)
		require.True(t, c.greet(wire.Handshake{Timeout: time.Minute}))
		return c
	}
	plain := greeted(net.Dial("tcp", node.ClientAddr().String()))
	secure := greeted(tls.Dial("tcp", node.SecureClientAddr().String(), &tls.Config{RootCAs: pool, Certificates: []tls.Certificate{alice}}))

	require.Equal(t, []string{"ip:127.0.0.1"}, plain.whoAmI())
	require.Equal(t, []string{"ip:127.0.0.1", `x509:1.2.840.113549.1.9.1=#1603614062,UID=\ é\=\#1\ ,DC=corp,CN=alice,O=A\, Inc`}, secure.whoAmI())
	plain.want(ok, create("/local", tree.Persistent, only(acl.IP, "127.0.0.0/8")))
	plain.want(ok, get("/local"))
	secure.want(ok, create("/hers", tree.Persistent, acl.CreatorAll()))
	secure.want(ok, get("/hers"))
	plain.want(noAuth, get("/hers"))
}
