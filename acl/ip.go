package acl

import (
	"net/netip"
	"strconv"
	"strings"
)

// networkContains reports whether an IP entry's id covers a caller's address.
func networkContains(id, address string) bool {
	network, ok := parseNetwork(id)
	address, _, _ = strings.Cut(address, "%")
	addr, err := netip.ParseAddr(address)
	return ok && err == nil && network.Contains(addr.Unmap())
}

// parseNetwork parses the id of an IP entry. It cannot use netip.ParsePrefix, which refuses leading zeros.
// ZooKeeper accepts them, and reads each number as decimal.
func parseNetwork(id string) (netip.Prefix, bool) {
	address, length, hasLength := strings.Cut(id, "/")
	addr, ok := parseAddress(address)
	bits := addr.BitLen()
	if ok && hasLength {
		bits, ok = parseUpTo(length, bits)
	}
	return netip.PrefixFrom(addr, bits), ok
}

func parseAddress(text string) (netip.Addr, bool) {
	if strings.Count(text, ".") != 3 {
		addr, err := netip.ParseAddr(text)
		return addr, err == nil && addr.Zone() == ""
	}
	var octets [4]byte
	for i := range octets {
		var digits string
		digits, text, _ = strings.Cut(text, ".")
		n, ok := parseUpTo(digits, 255)
		if !ok {
			return netip.Addr{}, false
		}
		octets[i] = byte(n)
	}
	return netip.AddrFrom4(octets), true
}

// parseUpTo parses a decimal number, and reports whether it is in the range from 0 to limit.
func parseUpTo(digits string, limit int) (int, bool) {
	n, err := strconv.Atoi(digits)
	return n, err == nil && 0 <= n && n <= limit
}
