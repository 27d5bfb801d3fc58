package embed

import (
	"context"
	_ "embed" // for the page
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/zooid/zooid/zab"
)

//go:embed handler.html
var page string

// Handler returns the node's probes and status for an HTTP server. It goes by the last
// element of a path, so it can be mounted under any prefix that ends with a slash:
//
//	PREFIX/              a page of members, roles, lag, sessions and the rate of writes
//	PREFIX/status        the same as JSON
//	PREFIX/live          the node has not stopped
//	PREFIX/ready         [Node.Ready] would return at once
//	PREFIX/safe-to-stop  [Node.SafeToStop]
//
// A probe answers 200, or 503 with the reason, within about half a second, and never
// waits for a write to be applied. Safe-to-stop reserves nothing: two nodes may both
// pass it, so stop one at a time.
//
// The handler changes nothing and shows no znode or secret. It shows the peers'
// addresses to whoever reaches it.
func (n *Node) Handler() http.Handler { return http.HandlerFunc(n.serveHTTP) }

func (n *Node) serveHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "this handler is read-only", http.StatusMethodNotAllowed)
		return
	}
	// A write fails only when the client has gone.
	switch _, name := path.Split(r.URL.Path); name {
	case "":
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", "default-src 'none'; connect-src 'self'; img-src data:; script-src 'unsafe-inline'; style-src 'unsafe-inline'")
		_, _ = io.WriteString(w, page)
	case "status":
		header.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(toJSON(n.Status()))
	case "live":
		answerProbe(w, n.Err())
	case "ready":
		answerProbe(w, n.readyNow())
	case "safe-to-stop":
		answerProbe(w, n.SafeToStop(r.Context()))
	default:
		http.Error(w, "not found: there are live, ready, safe-to-stop and status, and a page at the path that ends with a slash", http.StatusNotFound)
	}
}

// readyNow is Ready without the wait. Like every probe it asks only the replicator, since the
// pipeline's lock is held while a write applies.
func (n *Node) readyNow() error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := n.Ready(ctx); err != nil {
		return errors.New(strings.TrimSuffix(err.Error(), ": "+ctx.Err().Error()))
	}
	return nil
}

func answerProbe(w http.ResponseWriter, objection error) {
	if objection != nil {
		http.Error(w, objection.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Zxids are written as "epoch.counter", since a JSON number may not hold 64 bits.
type statusJSON struct {
	ID        int        `json:"id"`
	Role      zab.Role   `json:"role"`
	Leader    int        `json:"leader"`
	Epoch     uint32     `json:"epoch"`
	Quorum    bool       `json:"quorum"`
	Version   int        `json:"version"`
	Damaged   bool       `json:"damaged"`
	Applied   string     `json:"applied"`
	Committed string     `json:"committed"`
	Logged    string     `json:"logged"`
	Znodes    int        `json:"znodes"`
	Sessions  int        `json:"sessions"`
	Watches   int        `json:"watches"`
	Nodes     []nodeJSON `json:"nodes"`
}

type nodeJSON struct {
	ID      int      `json:"id"`
	Addr    string   `json:"addr"`
	Role    zab.Role `json:"role"`
	Seated  bool     `json:"seated"`
	Voter   bool     `json:"voter"`
	Applied string   `json:"applied,omitempty"`
	Lag     *int64   `json:"lag,omitempty"`
}

func toJSON(s Status) statusJSON {
	j := statusJSON{
		ID: s.ID, Role: s.Role, Leader: s.Leader, Epoch: s.Epoch, Quorum: s.Quorum, Version: s.Version, Damaged: s.Damaged,
		Applied: s.Applied.String(), Committed: s.Committed.String(), Logged: s.Logged.String(),
		Znodes: s.Znodes, Sessions: s.Sessions, Watches: s.Watches,
	}
	for _, n := range s.Nodes {
		node := nodeJSON{ID: n.ID, Addr: n.Addr, Role: n.Role, Seated: n.Seated, Voter: n.Voter}
		if lag, known := s.Lag(n); known {
			node.Applied, node.Lag = n.Applied.String(), &lag
		}
		j.Nodes = append(j.Nodes, node)
	}
	return j
}
