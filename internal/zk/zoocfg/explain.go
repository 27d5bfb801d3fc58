package zoocfg

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zooid/zooid/transport"
)

// Explain rewords an error of embed.Start, which speaks of Go's fields, for the keys that
// they came from.
func Explain(err error) error {
	if errors.Is(err, transport.ErrUnprotected) {
		return unprotected("this server's line")
	}
	const lines = "the server.ID lines"
	for _, source := range []struct{ phrase, keys, instead string }{
		{
			`SuperDigest must be "user:hash", as in acl.DigestIdentity("user:password").ID`,
			"DigestAuthenticationProvider.superDigest", `it must be "user:hash", where hash is the SHA-1 of "user:password" in base64`,
		},
		{"ClientPort.RequireAuth has", "enforce.auth.schemes", "it has"},
		{"listening for peers: transport: Secret needs", "zooid.secretFile or $" + SecretVariable, "the secret needs"},
		{" in Peers", lines, ""},
		{" in Founders", lines, ""},
		{"Peers is empty", lines, "they make a standalone server"},
		{"and ID is", "myid, or " + lines, "and this server is"},
		{"listening for peers", "this server's server.ID line", "listening"},
		{"listening for clients", "clientPort", "listening"},
		{"listening for TLS clients", "secureClientPort", "listening"},
	} {
		if text := strings.TrimPrefix(err.Error(), "bad configuration: "); strings.Contains(text, source.phrase) {
			return fmt.Errorf("%s: %s", source.keys, strings.Replace(text, source.phrase, source.instead, 1))
		}
	}
	return err
}
