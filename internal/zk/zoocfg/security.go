package zoocfg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
)

func (f *file) authentication(cfg *embed.Config) {
	// ZooKeeper checks ACLs under any other value, even "true", so we must not guess.
	switch value := f.text("skipACL"); value {
	case "yes":
		cfg.SkipACL = true
	case "", "no", "false":
	default:
		f.failf("skipACL is %q, and must be yes or no", value)
	}
	p := &cfg.ClientPort
	cfg.SuperDigest = f.text("DigestAuthenticationProvider.superDigest")
	p.SASLSuperUser, p.X509SuperUser = f.text("superUser"), f.text("X509AuthenticationProvider.superUser")
	f.saslUsers(p)
	f.requireAuth(p)
	for _, key := range f.keysUnder("authProvider.") {
		switch class := f.text(key); strings.TrimPrefix(class, "org.apache.zookeeper.server.auth.") {
		case "", "X509AuthenticationProvider", "DigestAuthenticationProvider", "IPAuthenticationProvider":
		case "SASLAuthenticationProvider":
			if len(p.SASLUsers) == 0 {
				f.notef("%s is for SASL, and no client can use that until %s names a file with users", key, jaasKey)
			}
		default:
			f.failf("%s names %q: zooid has only the schemes digest, ip, sasl and x509", key, class)
		}
	}
}

const jaasKey = "java.security.auth.login.config"

func (f *file) saslUsers(p *embed.ClientPort) {
	if path := f.text(jaasKey); path != "" {
		var err error
		if p.SASLUsers, err = readJAAS(path, cmp.Or(f.text("sasl.serverconfig"), "Server")); err != nil {
			f.failf("%s: %w", jaasKey, err)
		}
		return
	}
	// The JAAS file was named by a JVM flag, and these keys are the only sign of what it holds.
	for _, key := range f.keysUnder("kerberos.") {
		if f.flag(key, false) {
			f.failf("%s is set, and zooid has no Kerberos: for DIGEST-MD5, set %s", key, jaasKey)
		}
	}
}

func (f *file) requireAuth(p *embed.ClientPort) {
	key := "enforce.auth.schemes"
	if schemes := f.list(key); f.flag("enforce.auth.enabled", false) {
		if p.RequireAuth = schemes; len(schemes) == 0 {
			f.failf("enforce.auth.enabled is set, and %s is not", key)
		}
	}
	if f.flag("sessionRequireClientSASLAuth", false) {
		key, p.RequireAuth = "sessionRequireClientSASLAuth", []string{acl.SASL}
	}
	if slices.Equal(p.RequireAuth, []string{acl.SASL}) && len(p.SASLUsers) == 0 {
		f.failf("%s admits only SASL users, and %s names none", key, jaasKey)
	}
	if f.values["requireClientAuthScheme"] != "" && len(p.RequireAuth) == 0 {
		f.notef("requireClientAuthScheme keeps nobody out, here or in ZooKeeper: sessionRequireClientSASLAuth=true does")
	}
}

// refuseMissingProtection stops a start that would be less safe than the file asks.
func (f *file) refuseMissingProtection() {
	for _, lack := range []struct {
		what string
		keys []string
	}{
		{"SASL between servers: remove it, and " + peerMend, []string{"quorum.auth.enableSasl", "quorum.auth.learnerRequireSasl", "quorum.auth.serverRequireSasl"}},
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
