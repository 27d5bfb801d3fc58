package transport_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/transport"
)

type authority struct {
	t    testing.TB
	root *x509.Certificate
	key  ed25519.PrivateKey
}

func newAuthority(t testing.TB) *authority {
	a := &authority{t: t}
	a.root, a.key = a.sign(&x509.Certificate{IsCA: true, BasicConstraintsValid: true})
	return a
}

func (a *authority) sign(template *x509.Certificate) (*x509.Certificate, ed25519.PrivateKey) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(a.t, err)
	if a.root == nil {
		a.root, a.key = template, private
	}
	template.NotAfter = time.Now().Add(time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, a.root, public, a.key)
	require.NoError(a.t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(a.t, err)
	return certificate, private
}

// issue returns the minimal configuration for a node: a certificate and RootCAs.
func (a *authority) issue(host string) *tls.Config {
	template := &x509.Certificate{DNSNames: []string{host}}
	if ip := net.ParseIP(host); ip != nil {
		template = &x509.Certificate{IPAddresses: []net.IP{ip}}
	}
	leaf, key := a.sign(template)
	roots := x509.NewCertPool()
	roots.AddCert(a.root)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: key}}}
}

func TestTLSVerifiesTheConfiguredName(t *testing.T) {
	config := newAuthority(t).issue("localhost")
	tcp := transport.TCP{TLS: config}
	l := listen(t, tcp, anyPort)

	var wrongName x509.HostnameError
	require.ErrorAs(t, attempt(t, tcp, l).nearErr, &wrongName, "127.0.0.1 must not be looked up in reverse")

	config.ServerName = "localhost"
	connect(t, tcp, l)
}

func TestTLSDiallerRefusesAnotherAuthority(t *testing.T) {
	l := listen(t, transport.TCP{TLS: newAuthority(t).issue("127.0.0.1")}, anyPort)
	e := attempt(t, transport.TCP{TLS: newAuthority(t).issue("127.0.0.1")}, l)
	assert.ErrorContains(t, e.nearErr, "unknown authority")
}

func TestTLSListenerAlwaysVerifiesClients(t *testing.T) {
	ca := newAuthority(t)
	lax := ca.issue("127.0.0.1") // its ClientAuth does not ask for a client certificate
	indirect := &tls.Config{
		ClientCAs:          lax.RootCAs,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return lax, nil },
	}
	anonymous := &tls.Config{RootCAs: lax.RootCAs}
	untrusted := &tls.Config{RootCAs: lax.RootCAs, Certificates: newAuthority(t).issue("127.0.0.1").Certificates}

	for _, config := range []*tls.Config{lax, indirect} {
		l := listen(t, transport.TCP{TLS: config}, anyPort)
		assert.ErrorContains(t, attempt(t, rawTLSDialer{config: anonymous}, l).farErr, "didn't provide a certificate")
		assert.ErrorContains(t, attempt(t, transport.TCP{TLS: untrusted}, l).farErr, "unknown authority")
		connect(t, transport.TCP{TLS: ca.issue("peer")}, l)
	}
}

func TestTLSLeavesTheUsersConfigurationAlone(t *testing.T) {
	config := newAuthority(t).issue("127.0.0.1")
	config.ClientCAs = config.RootCAs
	config.RootCAs = nil
	tcp := transport.TCP{TLS: config}
	connect(t, tcp, listen(t, tcp, anyPort))

	assert.Empty(t, config.ServerName)
	assert.Nil(t, config.RootCAs)
	assert.Equal(t, tls.NoClientCert, config.ClientAuth)
}

func TestTLSSessionResumptionCannotSkipVerifyPeerCertificate(t *testing.T) {
	config := newAuthority(t).issue("127.0.0.1")
	resuming := config.Clone()
	resuming.ServerName = "127.0.0.1"
	resuming.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	var revoked atomic.Bool
	config.VerifyPeerCertificate = func([][]byte, [][]*x509.Certificate) error {
		if revoked.Load() {
			return errors.New("revoked")
		}
		return nil
	}
	l := listen(t, transport.TCP{TLS: config}, anyPort)
	connect(t, rawTLSDialer{config: resuming}, l)

	revoked.Store(true)
	assert.ErrorContains(t, attempt(t, rawTLSDialer{config: resuming}, l).farErr, "revoked")
}

func TestHandshakeThatAnnouncesMegabytesIsRefusedAtOnce(t *testing.T) {
	l := listen(t, transport.TCP{Secret: rand.Text()}, anyPort)
	near, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	defer near.Close()
	_, err = near.Write([]byte("\x16\x03\x01\x00\x04" + "\x01\xff\xff\xff")) // a TLS record with a ClientHello header
	require.NoError(t, err)

	far, err := l.Accept()
	require.NoError(t, err)
	defer far.Close()
	_, err = far.Read(make([]byte, 1))
	assert.ErrorContains(t, err, "exceeds maximum")
}
