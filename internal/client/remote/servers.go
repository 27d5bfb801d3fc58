package remote

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/zooid/zooid/tree"
)

const defaultPort = "2181"

// ParseServers parses a list of servers with an optional chroot, such as "a:2181,b,[::1]:2182/app". An address without a
// port gets the default port.
func ParseServers(servers string) (addrs []string, chroot Chroot, err error) {
	list, path, _ := strings.Cut(strings.TrimSpace(servers), "/")
	if path != "" {
		if err := tree.ValidatePath("/" + path); err != nil {
			return nil, "", err
		}
		chroot = Chroot("/" + path)
	}
	addrs, err = parseAddrs(list)
	return addrs, chroot, err
}

func parseAddrs(list string) (addrs []string, err error) {
	for _, addr := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		bare := strings.Trim(addr, "[]")
		_, err := netip.ParseAddr(bare)
		isBareIP := err == nil // An IPv6 address has colons even without a port.
		if isBareIP || !strings.Contains(addr, ":") {
			addr = net.JoinHostPort(bare, defaultPort)
		}
		host, port, err := net.SplitHostPort(addr)
		if err != nil {
			return nil, err
		}
		if host == "" {
			return nil, fmt.Errorf("%q has no host", addr)
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, fmt.Errorf("the port of %q must be a number from 1 to 65535", addr)
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}
