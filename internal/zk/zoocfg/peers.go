package zoocfg

import (
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
)

const peerMend = "set zooid.secretFile to a file with a secret that all servers share (or put it in $" + SecretVariable +
	"), or sslQuorum=true, or on a network that you trust zooid.insecurePeers=true"

func unprotected(cause string) error {
	return fmt.Errorf("%s puts a peer port beyond loopback, where whoever reaches it could read and write everything: %s", cause, peerMend)
}

func (f *file) peerTransport(cfg *embed.Config, secret string) {
	tcp := transport.TCP{Secret: secret, Insecure: f.flag("zooid.insecurePeers", false)}
	path := f.text("zooid.secretFile")
	if path != "" {
		// Not as text: decoding would make different random bytes alike.
		raw, err := os.ReadFile(path)
		if tcp.Secret = string(raw); err != nil {
			f.failf("zooid.secretFile: %w", withoutPath(err))
		} else if strings.TrimSpace(tcp.Secret) == "" {
			f.failf("zooid.secretFile: %q is empty", path)
		}
	}
	if f.flag("sslQuorum", false) {
		tcp.TLS = f.peerTLS()
	}
	ways := []bool{secret != "" || path != "", tcp.Insecure, tcp.TLS != nil}
	if first := slices.Index(ways, true); first < 0 {
		f.refuseOpenPeers(cfg)
	} else if slices.Contains(ways[first+1:], true) {
		f.failf("choose one of a secret (zooid.secretFile or $%s), sslQuorum and zooid.insecurePeers", SecretVariable)
	}
	cfg.Transport = tcp
}

// refuseOpenPeers stops a node that would start and never be allowed to dial. Host
// names are left to the transport, which sees what they resolve to.
func (f *file) refuseOpenPeers(cfg *embed.Config) {
	if cfg.ListenAddr != "" {
		f.faults = append(f.faults, unprotected("quorumListenOnAllIPs"))
		return
	}
	for _, id := range slices.Sorted(maps.Keys(cfg.Peers)) {
		if addr, err := netip.ParseAddrPort(cfg.Peers[id]); err == nil && !addr.Addr().IsLoopback() {
			f.faults = append(f.faults, unprotected(fmt.Sprint("server.", id)))
			return
		}
	}
}
