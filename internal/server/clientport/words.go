package clientport

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/zooid/zooid/zab"
)

// version is the ZooKeeper release whose protocol this port speaks, in the one form
// that both kazoo and go-zookeeper parse. Clients choose features by it.
const version = "3.9.3-zooid, built on 01/01/2027 00:00 UTC"

// A word writes its answer. All of it leaves in one write, as kazoo needs.
type word func(s *Server, out *bytes.Buffer)

func wordFor(name string) (w word, needsService bool) {
	switch name {
	case "ruok":
		return func(_ *Server, out *bytes.Buffer) { out.WriteString("imok") }, false
	case "isro":
		return (*Server).isro, false
	case "envi":
		return (*Server).envi, false
	case "srvr":
		return func(s *Server, out *bytes.Buffer) { s.summary(out, false) }, true
	case "stat":
		return func(s *Server, out *bytes.Buffer) { s.summary(out, true) }, true
	case "mntr":
		return (*Server).mntr, true
	case "conf":
		return (*Server).conf, true
	case "cons":
		return (*Server).cons, true
	case "crst":
		return (*Server).crst, true
	case "srst":
		return (*Server).srst, true
	case "dump":
		return (*Server).dump, true
	case "wchs":
		return (*Server).wchs, true
	case "wchc":
		return (*Server).wchc, true
	case "wchp":
		return (*Server).wchp, true
	case "hash":
		return (*Server).hash, true
	case "dirs", "gtmk", "stmk":
		return func(_ *Server, out *bytes.Buffer) { fmt.Fprintf(out, "%s is not supported by zooid.\n", name) }, false
	}
	return nil, false
}

// IsWord reports whether name is one of ZooKeeper's four-letter words.
func IsWord(name string) bool {
	w, _ := wordFor(name)
	return w != nil
}

func (s *Server) answerWord(name string) (answer []byte, isWord bool) {
	w, needsService := wordFor(name)
	var out bytes.Buffer
	switch {
	case w == nil:
		return nil, false
	case !s.allows(name):
		fmt.Fprintf(&out, "%s is not executed because it is not in the whitelist.\n", name)
	case needsService && s.mode() == "":
		out.WriteString("This ZooKeeper instance is not currently serving requests\n")
	default:
		w(s, &out)
	}
	return out.Bytes(), true
}

func (s *Server) allows(name string) bool {
	return name == "srvr" || name == "isro" && s.ReadOnlyMode || slices.Contains(s.FourLetterWords, name) || slices.Contains(s.FourLetterWords, "*")
}

const readOnlyMode = "read-only"

// mode is empty while the node does not serve.
func (s *Server) mode() string {
	switch s.Replicator.Status().Role {
	case zab.Leading:
		if s.Standalone {
			return "standalone"
		}
		return "leader"
	case zab.Following:
		return "follower"
	case zab.Observing:
		return "observer"
	}
	if _, adrift := s.Pipeline.Linked(); adrift && s.ReadOnlyMode {
		return readOnlyMode
	}
	return ""
}

func (s *Server) isro(out *bytes.Buffer) {
	switch s.mode() {
	case "":
		out.WriteString("null")
	case readOnlyMode:
		out.WriteString("ro")
	default:
		out.WriteString("rw")
	}
}

func (s *Server) envi(out *bytes.Buffer) {
	host, _ := os.Hostname() // blank is as good
	fmt.Fprintf(out, "Environment:\nzookeeper.version=%s\nhost.name=%s\ngo.version=%s\nos.name=%s\nos.arch=%s\n",
		version, host, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (s *Server) conf(out *bytes.Buffer) {
	for _, line := range s.Conf {
		fmt.Fprintln(out, line)
	}
	if !s.Standalone {
		fmt.Fprintf(out, "membership: \n%s", s.Pipeline.Store().Description())
	}
}

func (s *Server) outstanding(conns []*conn) (n int) {
	for _, c := range conns {
		n += c.outbox.queued()
	}
	return n
}

// summary is srvr, and with the clients stat.
func (s *Server) summary(out *bytes.Buffer, withClients bool) {
	t, conns, mode := s.stats.read(), s.connections(), s.mode()
	fmt.Fprintf(out, "Zookeeper version: %s\n", version)
	if mode == readOnlyMode {
		out.WriteString("READ-ONLY mode; serving only read-only clients\n")
	}
	if withClients {
		out.WriteString("Clients:\n")
		for _, c := range conns {
			c.describe(out, false)
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(out, "Latency min/avg/max: %d/%.4f/%d\nReceived: %d\nSent: %d\nConnections: %d\nOutstanding: %d\nZxid: %#x\nMode: %s\nNode count: %d\n",
		t.minLatency.Milliseconds(), t.meanMillis(), t.maxLatency.Milliseconds(), t.received, t.sent,
		len(conns), s.outstanding(conns), s.Pipeline.Store().Zxid(), mode, s.Pipeline.Store().Counts().Znodes+1) // ZooKeeper counts the root twice
}

func (s *Server) srst(out *bytes.Buffer) {
	s.stats.reset()
	out.WriteString("Server stats reset.\n")
}

func (s *Server) crst(out *bytes.Buffer) {
	for _, c := range s.connections() {
		c.stats.reset()
	}
	out.WriteString("Connection stats reset.\n")
}

// cons leaves out connections without a session, the asker's among them: their short
// lines make go-zookeeper give up.
func (s *Server) cons(out *bytes.Buffer) {
	for _, c := range s.connections() {
		if c.session.Load() != nil {
			c.describe(out, true)
		}
	}
	out.WriteString("\n")
}

func (c *conn) describe(out *bytes.Buffer, full bool) {
	t := c.stats.read()
	fmt.Fprintf(out, " /%v[1](queued=%d,recved=%d,sent=%d", c.sock.RemoteAddr(), c.outbox.queued(), t.received, t.sent)
	if full {
		id, timeout := c.session.Load().Negotiated()
		answered := c.opened
		if t.received > 0 {
			answered = t.at
		}
		fmt.Fprintf(out, ",sid=%#x,lop=%s,est=%d,to=%d,lcxid=%#x,lzxid=%#x,lresp=%d,llat=%d,minlat=%d,avglat=%d,maxlat=%d",
			uint64(id), abbreviation(t.opcode), c.opened.UnixMilli(), timeout/time.Millisecond, max(t.xid, 0), t.zxid, answered.UnixMilli(),
			t.latency.Milliseconds(), t.minLatency.Milliseconds(), int64(t.meanMillis()), t.maxLatency.Milliseconds())
	}
	out.WriteString(")\n")
}
