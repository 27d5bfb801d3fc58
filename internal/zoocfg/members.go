package zoocfg

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/serverline"
)

// members returns this node's own line, if it has one.
func (f *file) members(cfg *embed.Config) (own serverline.Server) {
	var servers []serverline.Server
	for _, key := range f.keysUnder("server.") {
		s, err := serverline.Parse(key, f.text(key))
		if err != nil {
			f.faults = append(f.faults, err)
			return own
		}
		servers = append(servers, s)
	}
	if standalone := f.flag("standaloneEnabled", true); len(servers) == 0 {
		return own
	} else if standalone && len(servers) == 1 {
		cfg.ID = servers[0].ID
		return servers[0]
	}

	id, err := readMyID(cfg.Dir)
	i := slices.IndexFunc(servers, func(s serverline.Server) bool { return s.ID == id })
	if err == nil && i < 0 {
		err = fmt.Errorf("myid is %d, and there is no line server.%d", id, id)
	}
	if err != nil {
		f.faults = append(f.faults, err)
		return serverline.Server{ClientAddr: servers[0].ClientAddr} // which spares a second complaint
	}
	own = servers[i]
	cfg.ID, cfg.Observer, cfg.Peers = id, own.Observer, map[int]string{}
	for _, s := range servers {
		cfg.ClientPort.Members = append(cfg.ClientPort.Members, s.String())
		if s.Observer {
			continue
		}
		if cfg.Peers[s.ID] = s.Addr; s.ID != id && isWildcard(s.Addr) {
			f.failf("server.%d is at %q, where nobody can reach it: a wildcard is only for a server's own line", s.ID, s.Addr)
		}
	}
	if len(cfg.Peers) == 0 {
		f.failf("every server is an observer")
	}
	if _, port, _ := net.SplitHostPort(own.Addr); f.flag("quorumListenOnAllIPs", false) && !own.Observer {
		cfg.ListenAddr = ":" + port
	}
	return own
}

func readMyID(dataDir string) (int, error) {
	path := filepath.Join(dataDir, "myid")
	text, err := readText(path)
	if err != nil {
		return 0, fmt.Errorf("a member of an ensemble needs its id in myid: %w", err)
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	id, err := strconv.Atoi(strings.TrimSpace(first))
	if err != nil {
		return 0, fmt.Errorf("%q holds %.40q, and must hold this server's id", path, first)
	}
	return id, nil
}

func isWildcard(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	ip, err := netip.ParseAddr(host)
	return host == "" || err == nil && ip.IsUnspecified()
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
