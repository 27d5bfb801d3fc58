package transport

import (
	"cmp"
	"crypto/tls"
	"net"

	"github.com/zooid/zooid/internal/base/setting"
)

// checkTLS refuses a configuration that would accept untrusted peers, or that could not accept any peer.
func checkTLS(c *tls.Config) error {
	hasCertificate := len(c.Certificates) > 0 ||
		c.GetCertificate != nil || c.GetClientCertificate != nil || c.GetConfigForClient != nil
	switch {
	case c.InsecureSkipVerify:
		return setting.Errorf("transport.TCP.TLS", "InsecureSkipVerify would let anyone pose as a peer").
			WithHint("set ServerName if the certificates do not name their hosts")
	case c.RootCAs == nil && c.ClientCAs == nil:
		return setting.Errorf("transport.TCP.TLS",
			"needs RootCAs or ClientCAs to hold the authority that signs the peers' certificates")
	case !hasCertificate:
		return setting.Errorf("transport.TCP.TLS", "has no certificate").WithHint("set Certificates")
	}
	return nil
}

// mutualConfig copies a configuration that passed checkTLS, and makes each end
// verify the other.
func mutualConfig(user *tls.Config) *tls.Config {
	c := user.Clone()
	c.ClientAuth = tls.RequireAndVerifyClientCert
	c.SessionTicketsDisabled = true // a resumed session would skip VerifyPeerCertificate
	c.RootCAs = cmp.Or(user.RootCAs, user.ClientCAs)
	c.ClientCAs = cmp.Or(user.ClientCAs, user.RootCAs)
	if choose := user.GetConfigForClient; choose != nil {
		// The configuration that this callback returns replaces c, so it must follow the same rules.
		c.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			chosen, err := choose(hello)
			if err != nil || chosen == nil {
				return nil, err
			}
			return mutualConfig(chosen), checkTLS(chosen)
		}
	}
	return c
}

type tlsListener struct {
	net.Listener
	config *tls.Config
}

func (l tlsListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return tlsConn{tls.Server(socket, l.config)}, nil
}

type tlsConn struct{ *tls.Conn }

// Close closes the socket without sending TLS's close_notify alert. Sending the alert would wait five seconds
// for a peer that has stopped reading. The peer still reads all the data and then gets io.EOF.
func (c tlsConn) Close() error { return c.NetConn().Close() }
