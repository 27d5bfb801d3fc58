package zoocfg

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/zooid/zooid/embed"
)

// clientAddrs is given the client address in this server's line, if that line is known.
func (f *file) clientAddrs(cfg *embed.Config, inServerLine string, known bool) {
	faults := len(f.faults)
	plain, secure := f.agree(f.listenAddr("clientPort"), inServerLine), f.listenAddr("secureClientPort")
	switch {
	case plain == "" && secure == "" && known && len(f.faults) == faults:
		f.failf("no port for clients: set clientPort or secureClientPort, or end this server's line with ;PORT")
	case strings.HasSuffix(plain, ":0") && secure != "" && !strings.HasSuffix(secure, ":0"):
		// Older ZooKeepers take 0 for no port.
		f.failf("clientPort is 0, which would open a free port without TLS: remove it to serve only secureClientPort")
	}
	if cfg.ClientAddr, cfg.ClientPort.SecureAddr = plain, secure; secure != "" {
		cfg.ClientPort.TLS = f.clientTLS()
	}
}

// listenAddr takes a port's key, and that of its address.
func (f *file) listenAddr(portKey string) string {
	port, host := f.number(portKey, -1, 0, 65535), strings.Trim(f.text(portKey+"Address"), "[]")
	if port >= 0 {
		return net.JoinHostPort(host, strconv.FormatInt(port, 10))
	}
	if host != "" {
		f.failf("%sAddress is set, and %s is not", portKey, portKey)
	}
	return ""
}

// agree returns the more exact of two ways to give the client port.
func (f *file) agree(byKeys, inServerLine string) string {
	if byKeys == "" || inServerLine == "" {
		return cmp.Or(byKeys, inServerLine)
	}
	_, port, _ := net.SplitHostPort(byKeys)
	switch samePort := strings.HasSuffix(inServerLine, ":"+port); {
	case samePort && isWildcard(byKeys):
		return inServerLine
	case !samePort || byKeys != inServerLine && !isWildcard(inServerLine):
		f.failf("clientPort and clientPortAddress give %q, and this server's line %q", byKeys, inServerLine)
	}
	return byKeys
}

func (f *file) httpAddr() string {
	addr := f.text(HTTPAddrKey)
	_, port, _ := net.SplitHostPort(addr)
	if _, err := strconv.ParseUint(port, 10, 16); addr != "" && err != nil {
		f.failf("%s is %q, and must be HOST:PORT, or :PORT for every address", HTTPAddrKey, addr)
	}
	return addr
}
