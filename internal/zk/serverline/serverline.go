// Package serverline reads and writes the lines by which ZooKeeper names a member:
//
//	server.ID=host:quorumPort:electionPort[:participant|:observer][;[clientHost:]clientPort]
package serverline

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Server is one member.
type Server struct {
	ID int
	// Addr is host:quorumPort. zooid uses no ElectionPort.
	Addr         string
	ElectionPort int
	Observer     bool
	// ClientAddr is empty if the line has none.
	ClientAddr string
}

const hostPattern = `(\[[^\]\s]+\]|[^:\[\]\s|]+)`

var (
	peerPattern   = regexp.MustCompile(`^` + hostPattern + `:(\d+):(\d+)(?::(?i:(participant|observer)))?$`)
	clientPattern = regexp.MustCompile(`^(?:` + hostPattern + `:)?(\d+)$`)
)

// Parse reads the two sides of a line's "=".
func Parse(key, value string) (Server, error) {
	s, err := parse(strings.TrimSpace(key), strings.TrimSpace(value))
	if err != nil {
		return Server{}, fmt.Errorf("%q is %q: %w", key, value, err)
	}
	return s, nil
}

// ParseLine reads a whole line.
func ParseLine(line string) (Server, error) {
	key, value, _ := strings.Cut(line, "=")
	return Parse(key, value)
}

func parse(key, value string) (s Server, err error) {
	id, isServer := strings.CutPrefix(key, "server.")
	if s.ID, err = strconv.Atoi(id); !isServer || err != nil || s.ID < 1 || s.ID > 255 {
		return s, errors.New("the key must be server.ID, with an ID from 1 to 255")
	}
	peer, client, _ := strings.Cut(value, ";")
	m := peerPattern.FindStringSubmatch(strings.TrimSpace(peer))
	if m == nil || !isPort(m[2]) || !isPort(m[3]) {
		return s, errors.New("the form is host:quorumPort:electionPort[:participant|:observer][;[clientHost:]clientPort], with one address")
	}
	s.Addr, s.Observer = m[1]+":"+m[2], strings.EqualFold(m[4], "observer")
	s.ElectionPort, _ = strconv.Atoi(m[3])
	if client = strings.TrimSpace(client); client == "" {
		return s, nil
	}
	if m = clientPattern.FindStringSubmatch(client); m == nil || !isPort(m[2]) {
		return s, errors.New("what follows the semicolon must be [clientHost:]clientPort")
	}
	s.ClientAddr = cmp.Or(m[1], "0.0.0.0") + ":" + m[2]
	return s, nil
}

func isPort(text string) bool {
	n, err := strconv.ParseUint(text, 10, 16)
	return err == nil && n > 0
}

// String returns the line as /zookeeper/config shows it.
func (s Server) String() string {
	role := "participant"
	if s.Observer {
		role = "observer"
	}
	line := fmt.Sprintf("server.%d=%s:%d:%s", s.ID, s.Addr, s.ElectionPort, role)
	if s.ClientAddr != "" {
		line += ";" + s.ClientAddr
	}
	return line
}

// Describe returns the data of /zookeeper/config.
func Describe(servers []Server, version int64) string {
	var text strings.Builder
	for _, s := range slices.SortedFunc(slices.Values(servers), func(a, b Server) int { return cmp.Compare(a.ID, b.ID) }) {
		fmt.Fprintln(&text, s)
	}
	return fmt.Sprintf("%sversion=%x", text.String(), version)
}

// VersionOf returns the version in the data of /zookeeper/config, or 0.
func VersionOf(description string) int64 {
	_, digits, _ := strings.Cut(description[strings.LastIndexByte(description, '\n')+1:], "version=")
	version, _ := strconv.ParseInt(digits, 16, 64)
	return version
}
