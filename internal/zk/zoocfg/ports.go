package zoocfg

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/zooid/zooid/embed"
)

// readClientAddrs sets the addresses of the plain and the TLS client port. inServerLine is the client address in this
// node's own server line, if it has one. The parameter known is false if an earlier error left it unclear which line
// that is.
func (f *file) readClientAddrs(cfg *embed.Config, inServerLine string, known bool) {
	errsBefore := len(f.errs)
	plain := f.reconcileClientAddr(f.takeListenAddr("clientPort"), inServerLine)
	secure := f.takeListenAddr("secureClientPort")
	valid := known && len(f.errs) == errsBefore
	switch {
	case plain == "" && secure == "" && valid:
		f.failf("no port for clients: set clientPort or secureClientPort, or end this server's line with ;PORT")
	case strings.HasSuffix(plain, ":0") && secure != "" && !strings.HasSuffix(secure, ":0"):
		// In older releases of ZooKeeper, 0 means no port. The operator probably wants only the TLS port.
		f.failf("clientPort is 0, which would open a free port without TLS: remove it to serve only secureClientPort")
	}
	cfg.ClientAddr = plain
	cfg.ClientPort.SecureAddr = secure
	if secure != "" {
		cfg.ClientPort.TLS = f.clientTLS()
	}
}

// takeListenAddr takes the key of a port, such as clientPort, and the key of its host, such as clientPortAddress. It
// returns "host:port", or "" if the port is not set.
func (f *file) takeListenAddr(portKey string) string {
	port := f.takeInt(portKey, -1, 0, 65535)
	host := strings.Trim(f.takeString(portKey+"Address"), "[]")
	if port >= 0 {
		return net.JoinHostPort(host, strconv.FormatInt(port, 10))
	}
	if host != "" {
		f.failf("%sAddress is set, and %s is not", portKey, portKey)
	}
	return ""
}

// reconcileClientAddr combines the client address from the clientPort keys with the one in this node's server line.
// It returns the more specific of the two, and records an error if they conflict.
func (f *file) reconcileClientAddr(byKeys, inServerLine string) string {
	if byKeys == "" || inServerLine == "" {
		return cmp.Or(byKeys, inServerLine)
	}
	_, port, _ := net.SplitHostPort(byKeys)
	samePort := strings.HasSuffix(inServerLine, ":"+port)
	hostsConflict := byKeys != inServerLine && !isWildcard(inServerLine)
	switch {
	case samePort && isWildcard(byKeys):
		return inServerLine
	case !samePort || hostsConflict:
		f.failf("clientPort and clientPortAddress give %q, but this server's line gives %q", byKeys, inServerLine)
	}
	return byKeys
}

func (f *file) readHTTPAddr() string {
	addr := f.takeString(HTTPAddrKey)
	_, port, _ := net.SplitHostPort(addr)
	_, err := strconv.ParseUint(port, 10, 16)
	if addr != "" && err != nil {
		f.failf("%s is %q, and must be HOST:PORT, or :PORT for every address", HTTPAddrKey, addr)
	}
	return addr
}
