package zoocfg

import (
	"crypto/tls"
	"slices"
	"strings"
)

// clientTLS returns the configuration of the TLS client port. As in ZooKeeper, clients need a certificate by default.
func (f *file) clientTLS() *tls.Config {
	cfg := f.baseTLS("ssl.")
	mode := f.takeString("ssl.clientAuth")
	switch strings.ToLower(mode) {
	case "", "need":
		cfg.ClientAuth = tls.RequireAndVerifyClientCert
	case "want":
		cfg.ClientAuth = tls.VerifyClientCertIfGiven
	case "none":
		return cfg
	default:
		f.failf("ssl.clientAuth is %q, and must be need, want or none", mode)
	}
	cfg.ClientCAs = loadStore(f, "ssl.trustStore", readRoots)
	return cfg
}

// peerTLS returns the configuration for connections between peers, which verify each other with one trust store.
func (f *file) peerTLS() *tls.Config {
	cfg := f.baseTLS("ssl.quorum.")
	cfg.RootCAs = loadStore(f, "ssl.quorum.trustStore", readRoots)
	cfg.ClientCAs = cfg.RootCAs
	return cfg
}

// baseTLS takes the keys under prefix that clients and peers have in common: the key store, the protocols and the
// cipher suites.
func (f *file) baseTLS(prefix string) *tls.Config {
	keyPair := loadStore(f, prefix+"keyStore", readKeyPair)
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{keyPair}}
	if slices.Equal(f.takeList(prefix+"enabledProtocols"), []string{"TLSv1.3"}) {
		cfg.MinVersion = tls.VersionTLS13
	}
	if names := f.takeList(prefix + "ciphersuites"); len(names) > 0 {
		for _, suite := range tls.CipherSuites() {
			if slices.Contains(names, suite.Name) {
				cfg.CipherSuites = append(cfg.CipherSuites, suite.ID)
			}
		}
		if len(cfg.CipherSuites) == 0 {
			f.failf("%sciphersuites names no cipher suite that zooid supports", prefix)
		}
	}
	return cfg
}
