package clientport

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/server/store"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/watch"
	"github.com/zooid/zooid/zab"
)

// The words that look into the state.

func (s *Server) mntr(out *bytes.Buffer) {
	t, conns, counts, status := s.stats.read(), s.connections(), s.Pipeline.Store().Counts(), s.Replicator.Status()
	put := func(key string, value any) { fmt.Fprintf(out, "zk_%s\t%v\n", key, value) }
	put("version", version)
	put("server_state", s.mode())
	put("avg_latency", fmt.Sprintf("%.4f", t.meanMillis()))
	put("min_latency", t.minLatency.Milliseconds())
	put("max_latency", t.maxLatency.Milliseconds())
	put("packets_received", t.received)
	put("packets_sent", t.sent)
	put("num_alive_connections", len(conns))
	put("outstanding_requests", s.outstanding(conns))
	put("znode_count", counts.Znodes+1)
	put("watch_count", counts.Watches)
	put("global_sessions", counts.Sessions)
	put("local_sessions", 0)
	put("uptime", time.Since(s.started).Milliseconds())
	s.Pipeline.Store().View(func(v *store.View) {
		put("ephemerals_count", v.Machine.Tree.EphemeralCount())
		put("approximate_data_size", v.Machine.Tree.Bytes())
	})
	seated, roles := 0, map[zab.Role]int{}
	for _, n := range status.Nodes {
		if roles[n.Role]++; n.Seated {
			seated++
		}
	}
	if !s.Standalone {
		put("peer_state", string(status.Role)+" - broadcast")
		put("quorum_size", seated)
	}
	if !s.Standalone && status.Role == zab.Leading {
		put("learners", roles[zab.Following]+roles[zab.Observing])
		put("synced_followers", roles[zab.Following])
		put("synced_observers", roles[zab.Observing])
	}
}

func (s *Server) hash(out *bytes.Buffer) {
	s.Pipeline.Store().View(func(v *store.View) { fmt.Fprintf(out, "%x: %d\n", v.Machine.Zxid, v.Machine.Digest()) })
}

// dump has the form that ZooKeeper's followers print.
func (s *Server) dump(out *bytes.Buffer) {
	owned := map[string][]string{}
	s.Pipeline.Store().View(func(v *store.View) {
		fmt.Fprintf(out, "SessionTracker dump:\nGlobal Sessions(%d):\n", v.Machine.Sessions.Len())
		for session := range v.Machine.Sessions.All() {
			fmt.Fprintf(out, "%s\t%dms\n", sessionName(session.ID), session.Timeout.Milliseconds())
			if paths := v.Machine.Tree.Ephemerals(session.ID); len(paths) > 0 {
				owned[sessionName(session.ID)+":"] = paths
			}
		}
	})
	fmt.Fprintf(out, "ephemeral nodes dump:\nSessions with Ephemerals (%d):\n", len(owned))
	writeGroups(out, owned)
}

func sessionName(id int64) string { return fmt.Sprintf("%#x", uint64(id)) }

// dataWatches leaves out watches on children, as ZooKeeper's words do.
func (s *Server) dataWatches() (bySession, byPath map[string][]string, total int) {
	bySession, byPath = map[string][]string{}, map[string][]string{}
	s.Pipeline.Store().View(func(v *store.View) {
		for id, w := range v.Watches() {
			if name := sessionName(id); w.Mode != watch.Children {
				bySession[name], byPath[w.Path] = append(bySession[name], w.Path), append(byPath[w.Path], name)
				total++
			}
		}
	})
	return bySession, byPath, total
}

func (s *Server) wchs(out *bytes.Buffer) {
	bySession, byPath, total := s.dataWatches()
	fmt.Fprintf(out, "%d connections watching %d paths\nTotal watches:%d\n", len(bySession), len(byPath), total)
}

func (s *Server) wchc(out *bytes.Buffer) {
	bySession, _, _ := s.dataWatches()
	writeGroups(out, bySession)
	out.WriteString("\n")
}

func (s *Server) wchp(out *bytes.Buffer) {
	_, byPath, _ := s.dataWatches()
	writeGroups(out, byPath)
	out.WriteString("\n")
}

func writeGroups(out *bytes.Buffer, groups map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintln(out, printable(name))
		for _, member := range slices.Sorted(slices.Values(groups[name])) {
			fmt.Fprintf(out, "\t%s\n", printable(member))
		}
	}
}

// printable quotes a watched path that could play tricks on a terminal: such paths
// are not validated.
func printable(s string) string {
	if quoted := fmt.Sprintf("%q", s); len(quoted) != len(s)+2 {
		return quoted
	}
	return s
}

func abbreviation(op zkops.Opcode) string {
	switch op {
	case 0:
		return "SESS"
	case zkops.OpPing:
		return "PING"
	case zkops.OpCreate, zkops.OpCreate2, zkops.OpCreateContainer, zkops.OpCreateTTL:
		return "CREA"
	case zkops.OpDelete:
		return "DELE"
	case zkops.OpExists:
		return "EXIS"
	case zkops.OpGetData:
		return "GETD"
	case zkops.OpSetData:
		return "SETD"
	case zkops.OpGetACL:
		return "GETA"
	case zkops.OpSetACL:
		return "SETA"
	case zkops.OpGetChildren, zkops.OpGetChildren2:
		return "GETC"
	case zkops.OpSync:
		return "SYNC"
	case zkops.OpMulti, zkops.OpMultiRead:
		return "MULT"
	case zkops.OpSetWatches, zkops.OpSetWatches2:
		return "SETW"
	default:
		return "NA"
	}
}
