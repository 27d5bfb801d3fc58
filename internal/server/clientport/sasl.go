package clientport

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/base/sleep"
	"github.com/zooid/zooid/internal/zk/wire"
)

// SASL DIGEST-MD5 (RFC 2831), for authentication only.

const (
	saslRealm = "zk-sasl-md5"
	saslURI   = "zookeeper/" + saslRealm
	// maxSASLResponse is the RFC's own limit.
	maxSASLResponse = 4096
	// refusalDelay slows guesses. It also lets kazoo's start wake first: it reports a refusal
	// that comes before that as a time-out.
	refusalDelay = 200 * time.Millisecond
)

// stepSASL turns req into the next step's reply. The last step is also the write that
// adds the identity.
func (c *conn) stepSASL(req *request) error {
	response, nonce := req.Token, c.saslNonce
	req.Token, c.saslNonce = nil, ""
	switch s := c.server; {
	case len(s.SASLUsers) == 0: // as ZooKeeper does, it succeeds and proves nothing
	case nonce == "":
		c.saslNonce = rand.Text()
		req.Token = fmt.Appendf(nil, `realm="%s",nonce="%s",charset=utf-8,algorithm=md5-sess`, saslRealm, c.saslNonce)
	default:
		user, proof, ok := verifyDigest(response, nonce, s.SASLUsers)
		if !ok {
			s.warnings.Warn("a client failed SASL authentication", "client", c.host)
			sleep.For(c.ctx, refusalDelay)
			if slices.Contains(s.RequireAuth, acl.SASL) {
				return wire.AuthRequired
			}
			return acl.ErrAuthFailed
		}
		req.Token = []byte("rspauth=" + proof)
		req.addIdentities(withSuper(acl.Identity{Scheme: acl.SASL, ID: user}, s.SASLSuperUser))
	}
	return nil
}

// verifyDigest returns who a response proves the client to be, and the server's proof.
func verifyDigest(response []byte, nonce string, passwords map[string]string) (user, proof string, ok bool) {
	if len(response) > maxSASLResponse {
		return "", "", false
	}
	f := directives(response)
	user = f["username"]
	password, known := passwords[user]
	authzid, hasAuthzid := f["authzid"]
	secret := md5.Sum([]byte(user + ":" + f["realm"] + ":" + password))
	a1 := string(secret[:]) + ":" + nonce + ":" + f["cnonce"]
	if hasAuthzid {
		a1 += ":" + authzid
	}
	hex := func(s string) string { return fmt.Sprintf("%x", md5.Sum([]byte(s))) }
	digest := func(method string) string {
		return hex(strings.Join([]string{hex(a1), nonce, f["nc"], f["cnonce"], "auth", hex(method + ":" + f["digest-uri"])}, ":"))
	}
	matches := subtle.ConstantTimeCompare([]byte(f["response"]), []byte(digest("AUTHENTICATE"))) == 1
	ok = known && matches && f["nonce"] == nonce && f["nc"] == "00000001" && strings.EqualFold(f["digest-uri"], saslURI) &&
		(authzid == "" || authzid == user)
	return user, digest(""), ok
}

var (
	directivePattern = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,\s]*))`)
	escapePattern    = regexp.MustCompile(`\\(.)`)
)

// directives reads comma-separated key=value pairs, quoted or not.
func directives(text []byte) map[string]string {
	found := map[string]string{}
	for _, m := range directivePattern.FindAllSubmatch(text, -1) {
		found[string(bytes.ToLower(m[1]))] = string(escapePattern.ReplaceAll(m[2], []byte("$1"))) + string(m[3])
	}
	return found
}
