package zoocfg

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/zk/serverline"
)

// members returns this node's own line, if it has one. After a fault that is not known.
func (f *file) members(cfg *embed.Config) (own serverline.Server, known bool) {
	cfg.DynamicMembership = f.flag("reconfigEnabled", false)
	faults := len(f.faults)
	f.includeDynamicFile()
	servers, standalone := f.servers(), f.flag("standaloneEnabled", true)
	switch {
	case len(f.faults) > faults:
		return own, false
	case len(servers) == 0:
		return own, true
	case !slices.ContainsFunc(servers, func(s serverline.Server) bool { return !s.Observer }):
		f.failf("every server.ID line is an observer's")
		return own, false
	case len(servers) == 1 && standalone:
		cfg.ID = servers[0].ID
		return servers[0], true
	case cfg.Dir == "":
		return own, false
	}

	id, err := readMyID(cfg.Dir)
	i := slices.IndexFunc(servers, func(s serverline.Server) bool { return s.ID == id })
	if err == nil && i < 0 {
		err = fmt.Errorf("myid is %d, and there is no line server.%d", id, id)
	}
	if err != nil {
		f.faults = append(f.faults, err)
		return own, false
	}
	f.ensemble(cfg, servers, servers[i])
	return servers[i], true
}

// includeDynamicFile keeps ZooKeeper's rule that the members are all in one file: a
// mixture of two lists would be nobody's ensemble.
func (f *file) includeDynamicFile() {
	path := f.text("dynamicConfigFile")
	if path == "" {
		return
	}
	for _, key := range f.keysUnder("server.") {
		f.failf("%s must be in dynamicConfigFile, since that is set", key)
	}
	values, err := readProperties(path)
	if err != nil {
		f.failf("dynamicConfigFile: %w", err)
		return
	}
	dynamic := file{values: values}
	if len(dynamic.keysUnder("server.")) == 0 {
		f.failf("dynamicConfigFile: %q has no server.ID line", path)
	}
	for _, key := range dynamic.untaken() {
		if kind, _, _ := strings.Cut(key, "."); !slices.Contains([]string{"server", "group", "weight"}, kind) {
			f.failf("dynamicConfigFile has %q, and may have only members", key)
		}
	}
	maps.Copy(f.values, values)
}

func (f *file) servers() (servers []serverline.Server) {
	for _, key := range f.keysUnder("server.") {
		switch s, err := serverline.Parse(key, f.text(key)); {
		case err != nil:
			f.faults = append(f.faults, err)
		case slices.ContainsFunc(servers, func(other serverline.Server) bool { return other.ID == s.ID }):
			f.failf("%s has the same id as another line", key)
		default:
			servers = append(servers, s)
		}
	}
	return servers
}

func (f *file) ensemble(cfg *embed.Config, servers []serverline.Server, own serverline.Server) {
	cfg.ID, cfg.Observer, cfg.Peers = own.ID, own.Observer, map[int]string{}
	for _, s := range servers {
		// A client that took its servers from these lines would dial the wildcard.
		if isWildcard(own.Addr) {
			s.ClientAddr = ""
		}
		cfg.ClientPort.Members = append(cfg.ClientPort.Members, s.String())
		if s.Observer {
			continue
		}
		if cfg.Peers[s.ID] = s.Addr; s.ID != own.ID && isWildcard(s.Addr) {
			f.failf("server.%d is at %q, where nobody can reach it: a wildcard is only for a server's own line", s.ID, s.Addr)
		}
	}
	if _, port, _ := net.SplitHostPort(own.Addr); f.flag("quorumListenOnAllIPs", false) && (!own.Observer || cfg.DynamicMembership) {
		cfg.ListenAddr = ":" + port
	}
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
