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

// peerProtectionAdvice lists the ways to protect the peer port, for error messages.
const peerProtectionAdvice = "set zooid.secretFile to a file with a secret that all servers share " +
	"(or put the secret in $" + SecretVariable + "), or set sslQuorum=true, " +
	"or on a network that you trust set zooid.insecurePeers=true"

// unprotectedError returns the error for an unprotected peer port that is not on loopback. Its argument names the
// setting that gave the address.
func unprotectedError(cause string) error {
	return fmt.Errorf("%s puts a peer port beyond loopback, where anyone who reaches it could read and write everything: %s",
		cause, peerProtectionAdvice)
}

// readPeerTransport sets the transport, for which the operator may choose at most one of a shared secret, TLS and
// zooid.insecurePeers. The parameter secret comes from the environment, and a secret file takes precedence over it.
func (f *file) readPeerTransport(cfg *embed.Config, secret string) {
	tcp := transport.TCP{Secret: secret, Insecure: f.takeBool("zooid.insecurePeers", false)}
	path := f.takeString("zooid.secretFile")
	if path != "" {
		tcp.Secret = f.readSecretFile(path)
	}
	if f.takeBool("sslQuorum", false) {
		tcp.TLS = f.peerTLS()
	}
	choices := 0
	for _, chosen := range []bool{secret != "" || path != "", tcp.Insecure, tcp.TLS != nil} {
		if chosen {
			choices++
		}
	}
	switch {
	case choices == 0:
		f.refuseOpenPeers(cfg)
	case choices > 1:
		f.failf("choose one of a secret (zooid.secretFile or $%s), sslQuorum and zooid.insecurePeers", SecretVariable)
	}
	cfg.Transport = tcp
}

// readSecretFile returns the raw bytes of the file. It does not use readText, because decoding would map different
// random bytes to the same rune and so weaken the secret.
func (f *file) readSecretFile(path string) string {
	raw, err := os.ReadFile(path)
	if err != nil {
		f.failf("zooid.secretFile: %w", withoutPath(err))
	} else if strings.TrimSpace(string(raw)) == "" {
		f.failf("zooid.secretFile: %q is empty", path)
	}
	return string(raw)
}

// refuseOpenPeers refuses peer addresses other than loopback when the transport has no protection. Such a node would
// start, but the transport would refuse all its dials. Host names are left to the transport, which sees what they
// resolve to.
func (f *file) refuseOpenPeers(cfg *embed.Config) {
	if cfg.ListenAddr != "" {
		f.errs = append(f.errs, unprotectedError("quorumListenOnAllIPs"))
		return
	}
	for _, id := range slices.Sorted(maps.Keys(cfg.Peers)) {
		if addr, err := netip.ParseAddrPort(cfg.Peers[id]); err == nil && !addr.Addr().IsLoopback() {
			f.errs = append(f.errs, unprotectedError(fmt.Sprint("server.", id)))
			return
		}
	}
}
