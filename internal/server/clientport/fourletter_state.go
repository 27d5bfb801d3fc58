package clientport

import (
	"bytes"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/server/store"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
	"github.com/zooid/zooid/zab"
)

// This file has the four-letter words that inspect the replicated state or the watches.

// mntr lists metrics for monitoring, one to a line.
func (s *Server) mntr(out *bytes.Buffer) {
	traffic := s.stats.read()
	conns := s.connections()
	counts := s.Pipeline.Store().Counts()
	status := s.Replicator.Status()
	put := func(key string, value any) { fmt.Fprintf(out, "zk_%s\t%v\n", key, value) }
	put("version", version)
	put("server_state", s.mode())
	put("avg_latency", fmt.Sprintf("%.4f", traffic.meanMillis()))
	put("min_latency", traffic.minLatency.Milliseconds())
	put("max_latency", traffic.maxLatency.Milliseconds())
	put("packets_received", traffic.received)
	put("packets_sent", traffic.sent)
	put("num_alive_connections", len(conns))
	put("outstanding_requests", s.outstanding(conns))
	put("znode_count", counts.Znodes+1) // ZooKeeper counts the root twice
	put("watch_count", counts.Watches)
	put("global_sessions", counts.Sessions)
	put("local_sessions", 0)
	put("uptime", time.Since(s.started).Milliseconds())
	s.Pipeline.Store().View(func(v *store.View) {
		put("ephemerals_count", v.Machine.Tree.EphemeralCount())
		put("approximate_data_size", v.Machine.Tree.Bytes())
	})
	voters := 0
	roles := map[zab.Role]int{}
	for _, n := range status.Nodes {
		roles[n.Role]++
		if n.Seated {
			voters++
		}
	}
	if !s.Standalone {
		put("peer_state", string(status.Role)+" - broadcast")
		put("quorum_size", voters)
	}
	if !s.Standalone && status.Role == zab.Leading {
		put("learners", roles[zab.Following]+roles[zab.Observing])
		put("synced_followers", roles[zab.Following])
		put("synced_observers", roles[zab.Observing])
	}
}

// hash shows the last applied zxid and the state's digest.
func (s *Server) hash(out *bytes.Buffer) {
	s.Pipeline.Store().View(func(v *store.View) { fmt.Fprintf(out, "%x: %d\n", v.Machine.Zxid, v.Machine.Digest()) })
}

// dump lists the sessions and their ephemeral znodes, in the format that a ZooKeeper follower uses.
func (s *Server) dump(out *bytes.Buffer) {
	var sessions *session.View
	var znodes *tree.View
	s.Pipeline.Store().View(func(v *store.View) {
		sessions = v.Machine.Sessions.Freeze()
		znodes = v.FrozenTree()
	})
	sorted := sessions.Sessions()
	fmt.Fprintf(out, "SessionTracker dump:\nGlobal Sessions(%d):\n", len(sorted))
	for _, stored := range sorted {
		fmt.Fprintf(out, "%s\t%dms\n", sessionName(stored.ID), stored.Timeout.Milliseconds())
	}
	owned := map[string][]string{}
	for owner, path := range znodes.Ephemerals() {
		name := sessionName(owner) + ":"
		owned[name] = append(owned[name], path)
	}
	fmt.Fprintf(out, "ephemeral nodes dump:\nSessions with Ephemerals (%d):\n", len(owned))
	writeGroups(out, owned)
}

func sessionName(id int64) string { return fmt.Sprintf("%#x", uint64(id)) }

// dataWatches returns the watched paths of each session, the watching sessions of each path, and the number
// of watches. Like ZooKeeper's four-letter words, it leaves out child watches.
func (s *Server) dataWatches() (bySession, byPath map[string][]string, total int) {
	bySession, byPath = map[string][]string{}, map[string][]string{}
	s.Pipeline.Store().EachWatchedPath(func(w store.WatchedPath) {
		name := sessionName(w.Session)
		for range bits.OnesCount8(uint8(w.Modes &^ watch.Children)) {
			bySession[name] = append(bySession[name], w.Path)
			byPath[w.Path] = append(byPath[w.Path], name)
			total++
		}
	})
	return bySession, byPath, total
}

// wchs summarises the watches.
func (s *Server) wchs(out *bytes.Buffer) {
	bySession, byPath, total := s.dataWatches()
	fmt.Fprintf(out, "%d connections watching %d paths\nTotal watches:%d\n", len(bySession), len(byPath), total)
}

// wchc lists the watches by session.
func (s *Server) wchc(out *bytes.Buffer) {
	bySession, _, _ := s.dataWatches()
	writeGroups(out, bySession)
	out.WriteString("\n")
}

// wchp lists the watches by path.
func (s *Server) wchp(out *bytes.Buffer) {
	_, byPath, _ := s.dataWatches()
	writeGroups(out, byPath)
	out.WriteString("\n")
}

// writeGroups writes each group's name and then its items, indented. Both are sorted.
func writeGroups(out *bytes.Buffer, groups map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintln(out, printable(name))
		for _, member := range slices.Sorted(slices.Values(groups[name])) {
			fmt.Fprintf(out, "\t%s\n", printable(member))
		}
	}
}

// printable quotes s if it has characters that need escaping. Watched paths are not validated, so a client
// could otherwise send control sequences to the terminal of an operator.
func printable(s string) string {
	if quoted := fmt.Sprintf("%q", s); len(quoted) != len(s)+2 {
		return quoted
	}
	return s
}
