package zoocfg

import (
	"crypto/tls"
	"slices"
	"strings"
)

func (f *file) clientTLS() *tls.Config {
	cfg := f.baseTLS("ssl.")
	switch mode := f.text("ssl.clientAuth"); strings.ToLower(mode) {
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

func (f *file) peerTLS() *tls.Config {
	cfg := f.baseTLS("ssl.quorum.")
	cfg.RootCAs = loadStore(f, "ssl.quorum.trustStore", readRoots)
	cfg.ClientCAs = cfg.RootCAs
	return cfg
}

func (f *file) baseTLS(prefix string) *tls.Config {
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{loadStore(f, prefix+"keyStore", readKeyPair)}}
	if slices.Equal(f.list(prefix+"enabledProtocols"), []string{"TLSv1.3"}) {
		cfg.MinVersion = tls.VersionTLS13
	}
	if names := f.list(prefix + "ciphersuites"); len(names) > 0 {
		for _, suite := range tls.CipherSuites() {
			if slices.Contains(names, suite.Name) {
				cfg.CipherSuites = append(cfg.CipherSuites, suite.ID)
			}
		}
		if len(cfg.CipherSuites) == 0 {
			f.failf("%sciphersuites names none that zooid has", prefix)
		}
	}
	return cfg
}
