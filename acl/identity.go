package acl

import (
	"crypto/sha1"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrAuthFailed is wrapped by the errors of [Authenticate].
var ErrAuthFailed = errors.New("authentication failed")

// An Identity is one thing that a client has proved about itself.
type Identity struct{ Scheme, ID string }

// A Caller is who is asking. The nil Caller is anonymous and matches [World]
// alone. One that holds a [Super] identity passes every check.
type Caller []Identity

// With returns c and whichever of the identities it lacks. It leaves c as it is.
func (c Caller) With(identities ...Identity) Caller {
	for _, who := range identities {
		if !slices.Contains(c, who) {
			c = append(slices.Clip(c), who)
		}
	}
	return c
}

// DigestIdentity returns the identity that the credential "user:password"
// proves. Its ID is what a [Digest] entry names.
func DigestIdentity(credential string) Identity {
	user, _, _ := strings.Cut(credential, ":")
	hash := sha1.Sum([]byte(credential)) // ZooKeeper's choice, which stored ACLs depend on
	return Identity{Digest, user + ":" + base64.StdEncoding.EncodeToString(hash[:])}
}

// Authenticate answers a client's auth request with the identities it gains.
//
// Any non-nil [Digest] credential succeeds: a wrong password merely gives an
// identity that no entry names. If its id equals superDigest, a [Super]
// identity comes with it. [IP] succeeds and gives nothing, since a connection
// has its address from the start. Every other scheme fails.
func Authenticate(scheme string, credential []byte, superDigest string) ([]Identity, error) {
	switch {
	case scheme == IP:
		return nil, nil
	case scheme != Digest:
		return nil, fmt.Errorf("%w: the scheme must be %q or %q", ErrAuthFailed, Digest, IP)
	case credential == nil:
		return nil, fmt.Errorf("%w: the digest credential is null", ErrAuthFailed)
	}
	who := DigestIdentity(string(credential))
	if subtle.ConstantTimeCompare([]byte(who.ID), []byte(superDigest)) == 1 {
		return []Identity{who, {Scheme: Super}}, nil
	}
	return []Identity{who}, nil
}

// authenticated reports whether who took a secret to prove, as an address does not.
func (who Identity) authenticated() bool {
	return who.Scheme == Digest || who.Scheme == SASL || who.Scheme == X509
}
