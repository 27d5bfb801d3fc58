package zoocfg

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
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
	return cfg
}

// A store is a key store's or trust store's content.
type store struct {
	format, password string
	data             []byte
}

// loadStore takes a store's keys. As in ZooKeeper, its format is its type, or else its
// file's extension.
func loadStore[T any](f *file, name string, read func(store) (T, error)) (content T) {
	path := f.text(name + ".location")
	s := store{format: strings.ToUpper(cmp.Or(f.text(name+".type"), strings.TrimPrefix(filepath.Ext(path), "."))), password: f.text(name + ".password")}
	var err error
	if passwordPath := f.text(name + ".passwordPath"); passwordPath != "" {
		s.password, err = readText(passwordPath)
		s.password = strings.TrimRight(s.password, "\r\n")
	}
	if path == "" {
		err = errors.New("it is not set")
	}
	if err == nil {
		s.data, err = os.ReadFile(path)
	}
	if err == nil {
		content, err = read(s)
	}
	if err != nil {
		f.failf("%s.location: %w", name, err)
	}
	return content
}

func (s store) unknownFormat() error {
	return fmt.Errorf("the format %q is not PEM, JKS or PKCS12: set the store's type", s.format)
}

func (s store) openJKS() (keystore.KeyStore, error) {
	ks := keystore.New(keystore.WithOrderedAliases())
	return ks, ks.Load(bytes.NewReader(s.data), []byte(s.password))
}

func readKeyPair(s store) (pair tls.Certificate, err error) {
	switch s.format {
	case "PEM":
		return tls.X509KeyPair(s.data, s.data)
	case "PKCS12", "P12":
		key, leaf, chain, err := pkcs12.DecodeChain(s.data, s.password)
		if err != nil {
			return pair, err
		}
		pair = tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
		for _, issuer := range chain {
			pair.Certificate = append(pair.Certificate, issuer.Raw)
		}
		return pair, nil
	case "JKS":
		return readJKSKeyPair(s)
	}
	return pair, s.unknownFormat()
}

func readJKSKeyPair(s store) (pair tls.Certificate, err error) {
	ks, err := s.openJKS()
	if err != nil {
		return pair, err
	}
	i := slices.IndexFunc(ks.Aliases(), ks.IsPrivateKeyEntry)
	if i < 0 {
		return pair, errors.New("it holds no private key")
	}
	entry, err := ks.GetPrivateKeyEntry(ks.Aliases()[i], []byte(s.password))
	if err != nil {
		return pair, err
	}
	for _, c := range entry.CertificateChain {
		pair.Certificate = append(pair.Certificate, c.Content)
	}
	pair.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	return pair, err
}

func readRoots(s store) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	var roots []*x509.Certificate
	var err error
	switch s.format {
	case "PEM":
		pool.AppendCertsFromPEM(s.data)
	case "PKCS12", "P12":
		roots, err = pkcs12.DecodeTrustStore(s.data, s.password)
	case "JKS":
		roots, err = readJKSRoots(s)
	default:
		err = s.unknownFormat()
	}
	for _, root := range roots {
		pool.AddCert(root)
	}
	if err == nil && pool.Equal(x509.NewCertPool()) {
		err = errors.New("it holds no certificate")
	}
	return pool, err
}

func readJKSRoots(s store) (roots []*x509.Certificate, err error) {
	ks, err := s.openJKS()
	if err != nil {
		return nil, err
	}
	for _, alias := range ks.Aliases() {
		if entry, err := ks.GetTrustedCertificateEntry(alias); err == nil {
			root, err := x509.ParseCertificate(entry.Certificate.Content)
			if err != nil {
				return nil, err
			}
			roots = append(roots, root)
		}
	}
	return roots, nil
}
