package embed

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/base/setting"
	"github.com/zooid/zooid/internal/server/clientport"
	"github.com/zooid/zooid/internal/zk/serverline"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/zab"
)

// ClientPort holds the settings of ZooKeeper's client protocol. They concern only
// network clients.
type ClientPort struct {
	// SecureAddr is where to serve the protocol over TLS, with the given
	// configuration. A verified client certificate is an x509 identity.
	SecureAddr string
	TLS        *tls.Config

	// MaxConns limits the connections in all. The default is three quarters of the
	// descriptors that the process may open, and at most 200,000.
	MaxConns int
	// MaxConnsPerAddr limits those from one host. Zero means no limit.
	MaxConnsPerAddr int
	// MaxUnreadBytes bounds the memory of the replies and events that clients have not
	// read. Past it, long listings wait, and clients that have stalled are dropped. The
	// default is 256 MiB.
	MaxUnreadBytes int64
	// MaxRequestSize drops a connection that sends a longer request. The most is 7 MiB.
	// By default the limits are an in-process client's: 4 MiB, and 1 MiB for a value.
	MaxRequestSize int

	// SASLUsers holds the passwords for SASL DIGEST-MD5, by user.
	SASLUsers map[string]string
	// SASLSuperUser and X509SuperUser name identities that pass every ACL.
	SASLSuperUser, X509SuperUser string
	// RequireAuth, unless empty, drops a client that makes a request before it has an
	// identity of one of these schemes.
	RequireAuth []string

	// FourLetterWords lists those that are answered beside srvr. "*" allows all.
	FourLetterWords []string
	// ReadOnlyMode serves possibly stale reads, to clients that ask for that, while
	// the node has no leader.
	ReadOnlyMode bool
	// DisableTTL refuses TTL nodes, as ZooKeeper does by default.
	DisableTTL bool
	// Members is the lines of /zookeeper/config, such as
	// "server.1=a:2888:3888:participant;a:2181", from which some clients learn the
	// other servers. The default is made from Peers, without client addresses. Its
	// voters must be those of Peers.
	Members []string
}

const (
	defaultMaxRequestSize  = client.MaxRequestSize + 1<<10
	defaultMaxUnreadBytes  = 256 << 20
	greatestMaxRequestSize = zab.MaxRecordSize - 1<<20
)

// check returns an error for the first setting that is invalid.
func (p *ClientPort) check() error {
	if err := cmp.Or(p.checkTLS(), p.checkLimits()); err != nil {
		return err
	}
	for _, scheme := range p.RequireAuth {
		if !slices.Contains([]string{acl.Digest, acl.SASL, acl.X509, acl.IP}, scheme) {
			return setting.Errorf("ClientPort.RequireAuth", "%q is not one of the schemes digest, sasl, x509 and ip", scheme)
		}
	}
	for _, word := range p.FourLetterWords {
		if word != "*" && !clientport.IsWord(word) {
			return setting.Errorf("ClientPort.FourLetterWords", "%q is not a known four-letter word", word)
		}
	}
	_, err := p.members()
	return err
}

func (p *ClientPort) checkTLS() error {
	if (p.SecureAddr == "") != (p.TLS == nil) {
		return setting.Errorf("ClientPort.TLS", "must be set if and only if ClientPort.SecureAddr is set")
	}
	if p.TLS == nil || p.TLS.GetConfigForClient != nil {
		return nil // a configuration that is chosen for each client cannot be checked in advance
	}
	if len(p.TLS.Certificates) == 0 && p.TLS.GetCertificate == nil {
		return setting.Errorf("ClientPort.TLS", "has no certificate")
	}
	if p.TLS.ClientAuth >= tls.VerifyClientCertIfGiven && p.TLS.ClientCAs == nil {
		return setting.Errorf("ClientPort.TLS",
			"has no ClientCAs, so a certificate from any public authority would be accepted as an identity")
	}
	return nil
}

func (p *ClientPort) checkLimits() error {
	if p.MaxRequestSize < 0 || p.MaxRequestSize > greatestMaxRequestSize {
		return setting.Errorf("ClientPort.MaxRequestSize", "must be from 0 to %d, but is %d",
			greatestMaxRequestSize, p.MaxRequestSize)
	}
	return cmp.Or(
		setting.NotNegative("ClientPort.MaxConns", p.MaxConns),
		setting.NotNegative("ClientPort.MaxConnsPerAddr", p.MaxConnsPerAddr),
		setting.NotNegative("ClientPort.MaxUnreadBytes", p.MaxUnreadBytes),
	)
}

func (p *ClientPort) members() (servers []serverline.Server, err error) {
	for _, line := range p.Members {
		s, err := serverline.ParseLine(line)
		if err != nil {
			return nil, &setting.Error{Field: "ClientPort.Members", Reason: err}
		}
		servers = append(servers, s)
	}
	return servers, nil
}

// listen adds the configured ports to listeners, even if it then fails.
func (n *Node) listen(cfg *Config, listeners []net.Listener) ([]net.Listener, error) {
	if cfg.ClientAddr != "" {
		l, err := net.Listen("tcp", cfg.ClientAddr)
		if err != nil {
			return listeners, setting.Errorf("ClientAddr", "listening for clients: %w", err)
		}
		listeners = append(listeners, l)
	}
	if len(listeners) > 0 {
		n.clientAddr = listeners[len(listeners)-1].Addr()
	}
	if p := &cfg.ClientPort; p.SecureAddr != "" {
		l, err := tls.Listen("tcp", p.SecureAddr, p.TLS.Clone())
		if err != nil {
			return listeners, setting.Errorf("ClientPort.SecureAddr", "listening for TLS clients: %w", err)
		}
		listeners, n.secureClientAddr = append(listeners, l), l.Addr()
	}
	return listeners, nil
}

func (n *Node) startPort(cfg *Config, timeouts session.Limits, listeners []net.Listener) *clientport.Server {
	p, id := &cfg.ClientPort, cmp.Or(cfg.ID, 1)
	conf := []string{
		"clientPort=" + portOf(n.clientAddr), "secureClientPort=" + portOf(n.secureClientAddr), "dataDir=" + cfg.Dir,
		fmt.Sprint("maxClientCnxns=", p.MaxConnsPerAddr), fmt.Sprint("minSessionTimeout=", timeouts.Min.Milliseconds()),
		fmt.Sprint("maxSessionTimeout=", timeouts.Max.Milliseconds()), fmt.Sprint("serverId=", id),
	}
	return clientport.Start(clientport.Config{
		Listeners: listeners, Pipeline: n.pipeline, Replicator: n.replicator, Standalone: len(cfg.Peers) == 0, Conf: conf,
		Logger: cmp.Or(cfg.Logger, slog.Default()).With("node", id),
		Settings: clientport.Settings{
			MaxConns: cmp.Or(p.MaxConns, clientport.DefaultMaxConns()), MaxConnsPerAddr: p.MaxConnsPerAddr,
			MaxUnreadBytes: cmp.Or(p.MaxUnreadBytes, defaultMaxUnreadBytes), MaxRequestSize: cmp.Or(p.MaxRequestSize, defaultMaxRequestSize),
			LimitValues: p.MaxRequestSize == 0, SuperDigest: cfg.SuperDigest, SASLUsers: maps.Clone(p.SASLUsers), SASLSuperUser: p.SASLSuperUser, X509SuperUser: p.X509SuperUser,
			RequireAuth: slices.Clone(p.RequireAuth), FourLetterWords: slices.Clone(p.FourLetterWords),
			ReadOnlyMode: p.ReadOnlyMode, DisableTTL: p.DisableTTL, DynamicMembership: cfg.DynamicMembership,
		},
	})
}

func portOf(addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return strconv.Itoa(tcp.Port)
	}
	return "-1"
}

// ClientAddr returns the address bound for Config.ClientAddr, or else that of
// Config.ClientListener, or nil.
func (n *Node) ClientAddr() net.Addr { return n.clientAddr }

// SecureClientAddr returns the address bound for ClientPort.SecureAddr, or nil.
func (n *Node) SecureClientAddr() net.Addr { return n.secureClientAddr }
