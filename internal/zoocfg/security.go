package zoocfg

import (
	"slices"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
)

// PeerMend says how a zoo.cfg protects the peer port.
const PeerMend = "in zoo.cfg, set zooid.secretFile to a file with a secret that all servers share (or put it in $" + SecretVariable +
	"), or set sslQuorum=true, or on a network that you trust zooid.insecurePeers=true"

func (f *file) authentication(cfg *embed.Config) {
	p := &cfg.ClientPort
	cfg.SkipACL, cfg.SuperDigest = f.flag("skipACL", false), f.text("DigestAuthenticationProvider.superDigest")
	p.SASLSuperUser, p.X509SuperUser = f.text("superUser"), f.text("X509AuthenticationProvider.superUser")
	if path := f.text("java.security.auth.login.config"); path != "" {
		var err error
		if p.SASLUsers, err = readJAAS(path); err != nil {
			f.failf("java.security.auth.login.config: %w", err)
		}
	}
	if schemes := f.list("enforce.auth.schemes"); f.flag("enforce.auth.enabled", false) {
		if p.RequireAuth = schemes; len(schemes) == 0 {
			f.failf("enforce.auth.enabled is set, and enforce.auth.schemes is not")
		}
	}
	if f.flag("sessionRequireClientSASLAuth", false) {
		p.RequireAuth = []string{acl.SASL}
	}
	if slices.Equal(p.RequireAuth, []string{acl.SASL}) && len(p.SASLUsers) == 0 {
		f.failf("clients must use SASL, and java.security.auth.login.config names no users")
	}
	for _, key := range f.keysUnder("authProvider.") {
		name, ours := strings.CutPrefix(f.text(key), "org.apache.zookeeper.server.auth.")
		builtIn := []string{"SASLAuthenticationProvider", "X509AuthenticationProvider", "DigestAuthenticationProvider", "IPAuthenticationProvider"}
		if !ours || !slices.Contains(builtIn, name) {
			f.failf("%s names %q: zooid has only the schemes digest, ip, sasl and x509", key, name)
		}
	}
}

func (f *file) peerTransport(cfg *embed.Config, secret string) {
	tcp := transport.TCP{Secret: secret, Insecure: f.flag("zooid.insecurePeers", false)}
	if path := f.text("zooid.secretFile"); path != "" {
		var err error
		if tcp.Secret, err = readText(path); err != nil {
			f.failf("zooid.secretFile: %w", err)
		} else if strings.TrimSpace(tcp.Secret) == "" {
			f.failf("zooid.secretFile: %q is empty", path)
		}
	}
	ways := 0
	useTLS := f.flag("sslQuorum", false)
	for _, chosen := range []bool{tcp.Secret != "", tcp.Insecure, useTLS} {
		if chosen {
			ways++
		}
	}
	if ways > 1 {
		f.failf("choose one of a secret (zooid.secretFile or $%s), sslQuorum and zooid.insecurePeers", SecretVariable)
	}
	if useTLS {
		tcp.TLS = f.peerTLS()
	}
	cfg.Transport = tcp
}

// refuseMissingProtection stops a start that would be less safe than the file asks.
func (f *file) refuseMissingProtection() {
	for _, lack := range []struct {
		what string
		keys []string
	}{
		{"SASL between servers: " + PeerMend, []string{"quorum.auth.enableSasl", "quorum.auth.learnerRequireSasl", "quorum.auth.serverRequireSasl"}},
		{"revocation checks", []string{"ssl.crl", "ssl.ocsp", "ssl.quorum.crl", "ssl.quorum.ocsp"}},
		{"TLS on the plain port: use secureClientPort", []string{"client.portUnification"}},
		{"audit log", []string{"audit.enable"}},
	} {
		for _, key := range lack.keys {
			if f.flag(key, false) {
				f.failf("%s is set, and zooid has no %s", key, lack.what)
			}
		}
	}
	if !f.flag("DigestAuthenticationProvider.enabled", true) {
		f.failf("DigestAuthenticationProvider.enabled is false, and zooid cannot turn the digest scheme off")
	}
	if alg := f.text("DigestAuthenticationProvider.digestAlg"); alg != "" && !strings.EqualFold(strings.ReplaceAll(alg, "-", ""), "SHA1") {
		f.failf("DigestAuthenticationProvider.digestAlg is %q, and zooid has only SHA1", alg)
	}
	if provider := f.text("ssl.authProvider"); provider != "" && provider != acl.X509 {
		f.failf("ssl.authProvider is %q, and zooid has only x509", provider)
	}
	for _, key := range slices.Concat(f.keysUnder("group."), f.keysUnder("weight.")) {
		f.failf("%s is set, and zooid's quorums are plain majorities", key)
	}
}
