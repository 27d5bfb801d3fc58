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

// This file implements SASL DIGEST-MD5 (RFC 2831) for authentication. It offers no integrity protection or
// encryption.

const (
	saslRealm = "zk-sasl-md5"
	saslURI   = "zookeeper/" + saslRealm
	// maxSASLResponse is the RFC's own limit.
	maxSASLResponse = 4096
	// refusalDelay slows down password guessing. It also helps the Python client kazoo, whose start method
	// waits for the connection. If a refusal arrives before that method has woken up, kazoo reports a timeout
	// instead of the refusal.
	refusalDelay = 200 * time.Millisecond
)

// stepSASL performs one step of the SASL exchange, and puts the server's token in req. The first step sends a
// challenge. The second verifies the client's response, and turns req into the write that adds the identity.
func (c *conn) stepSASL(req *request) error {
	s := c.server
	response := req.Token
	req.Token = nil
	if len(s.SASLUsers) == 0 {
		return nil // as in ZooKeeper, the step succeeds and adds no identity
	}
	if c.saslNonce == "" {
		c.saslNonce = rand.Text()
		req.Token = fmt.Appendf(nil, `realm="%s",nonce="%s",charset=utf-8,algorithm=md5-sess`, saslRealm, c.saslNonce)
		return nil
	}

	user, proof, ok := verifyDigest(response, c.saslNonce, s.SASLUsers)
	c.saslNonce = "" // a nonce is valid for one attempt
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
	return nil
}

// verifyDigest checks a client's response to the challenge with the given nonce. It returns the user's name, and
// the proof for the client that the server knows the password too. See RFC 2831, sections 2.1.2.1 and 2.1.3.
func verifyDigest(response []byte, nonce string, passwords map[string]string) (user, proof string, ok bool) {
	if len(response) > maxSASLResponse {
		return "", "", false
	}
	fields := parseDirectives(response)
	user = fields["username"]
	password, known := passwords[user]
	authzid, hasAuthzid := fields["authzid"]
	secret := md5.Sum([]byte(user + ":" + fields["realm"] + ":" + password))
	a1 := string(secret[:]) + ":" + nonce + ":" + fields["cnonce"]
	if hasAuthzid {
		a1 += ":" + authzid
	}
	digest := func(method string) string {
		a2 := method + ":" + fields["digest-uri"]
		return md5Hex(strings.Join([]string{md5Hex(a1), nonce, fields["nc"], fields["cnonce"], "auth", md5Hex(a2)}, ":"))
	}
	digestMatches := subtle.ConstantTimeCompare([]byte(fields["response"]), []byte(digest("AUTHENTICATE"))) == 1
	answersChallenge := fields["nonce"] == nonce && fields["nc"] == "00000001"
	namesThisService := strings.EqualFold(fields["digest-uri"], saslURI)
	actsAsItself := authzid == "" || authzid == user
	return user, digest(""), known && digestMatches && answersChallenge && namesThisService && actsAsItself
}

func md5Hex(s string) string { return fmt.Sprintf("%x", md5.Sum([]byte(s))) }

var (
	directivePattern = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,\s]*))`)
	escapePattern    = regexp.MustCompile(`\\(.)`)
)

// parseDirectives parses comma-separated key=value pairs, whose values may be quoted.
func parseDirectives(text []byte) map[string]string {
	found := map[string]string{}
	for _, m := range directivePattern.FindAllSubmatch(text, -1) {
		key, quoted, unquoted := m[1], m[2], m[3] // at most one of the values is not empty
		found[string(bytes.ToLower(key))] = string(escapePattern.ReplaceAll(quoted, []byte("$1"))) + string(unquoted)
	}
	return found
}
