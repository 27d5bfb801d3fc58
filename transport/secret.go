package transport

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/zooid/zooid/internal/base/setting"
)

// A listener sends its public key to anyone who connects, and that key is enough to test a guess at the secret
// offline. The PBKDF2 rounds slow guessing down, but there cannot be many, because the key is also derived for each
// Listen and for each Dial that connects. The real protection is a long, random secret.
//
// Nodes with different salts or numbers of rounds cannot connect to each other.
const (
	minSecretBytes = 16
	secretSalt     = "zooid transport secret v1"
	secretRounds   = 8192
)

var errOtherSecret = errors.New("the peer does not have the same Secret")

// cleanSecret removes surrounding white space, such as the line ending of a secret that was read from a file.
func cleanSecret(secret string) string { return strings.TrimSpace(secret) }

func checkSecret(secret string) error {
	if len(cleanSecret(secret)) < minSecretBytes {
		return setting.Errorf("transport.TCP.Secret",
			`the secret needs at least %d bytes: make one with "openssl rand -hex 16"`, minSecretBytes)
	}
	return nil
}

// secretConfig returns a TLS configuration with the key pair that every holder of the secret derives. The TLS
// handshake proves that a peer has the private key for the certificate that it presents. Comparing the public
// keys is therefore the whole check, and the names and dates in certificates are ignored.
func secretConfig(secret string) (*tls.Config, error) {
	seed, err := pbkdf2.Key(sha256.New, cleanSecret(secret), []byte(secretSalt), secretRounds, ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("transport: deriving a key from Secret: %w", err)
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	var template x509.Certificate
	certificate, err := x509.CreateCertificate(rand.Reader, &template, &template, public, private)
	if err != nil {
		return nil, fmt.Errorf("transport: making a certificate from Secret: %w", err)
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // VerifyConnection does the verification, at both ends
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !public.Equal(s.PeerCertificates[0].PublicKey) {
				return errOtherSecret
			}
			return nil
		},
		SessionTicketsDisabled:      true, // a dialler never keeps a ticket
		DynamicRecordSizingDisabled: true, // full-size records from the start need fewer system calls
	}, nil
}
