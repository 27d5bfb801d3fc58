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

// A listener shows its public key to anyone who connects, and the key confirms
// a guess at the secret. Every Listen and every answered Dial pays for the
// rounds, so they only slow guessing down. Length and randomness must stop it.
//
// Nodes that differ in salt or rounds cannot talk to each other.
const (
	minSecretBytes = 16
	secretSalt     = "zooid transport secret v1"
	secretRounds   = 8192
)

var errOtherSecret = errors.New("the peer does not have the same Secret")

// cleanSecret drops the line ending that a secret picks up in a file.
func cleanSecret(secret string) string { return strings.TrimSpace(secret) }

func checkSecret(secret string) error {
	if len(cleanSecret(secret)) < minSecretBytes {
		return setting.Errorf("transport.TCP.Secret",
			`the secret needs at least %d bytes: make one with "openssl rand -hex 16"`, minSecretBytes)
	}
	return nil
}

// secretConfig derives the one key pair that all holders of a secret share.
// The handshake proves that a peer has the private half of the key it shows,
// so comparing public halves is the whole check. Names and dates play no part.
func secretConfig(secret string) (*tls.Config, error) {
	seed, err := pbkdf2.Key(sha256.New, cleanSecret(secret), []byte(secretSalt), secretRounds, ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("transport: deriving a key from Secret: %w", err)
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	var blank x509.Certificate
	certificate, err := x509.CreateCertificate(rand.Reader, &blank, &blank, public, private)
	if err != nil {
		return nil, fmt.Errorf("transport: making a certificate from Secret: %w", err)
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // VerifyConnection takes its place, at both ends
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !public.Equal(s.PeerCertificates[0].PublicKey) {
				return errOtherSecret
			}
			return nil
		},
		SessionTicketsDisabled:      true, // no dialler keeps one
		DynamicRecordSizingDisabled: true, // full records from the start: fewer system calls
	}, nil
}
