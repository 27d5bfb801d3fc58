package mesh

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

// complaintInterval spaces the log lines of any one complaint.
const complaintInterval = 30 * time.Second

var errCrowded = fmt.Errorf("more than %d connections have not said who they are", maxHandshakes)

// A complaint is a kind of log line about one peer. An id is a byte and what is a constant,
// so there are few, whoever connects.
type complaint struct {
	peer int
	what string
}

// LastError returns what last went wrong with a peer, or nil.
func (m *Mesh) LastError(peer int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.troubles[peer]
}

func (m *Mesh) note(peer int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.troubles[peer] = err
}

func (m *Mesh) complain(peer int, what string, err error) {
	m.note(peer, err)
	m.mu.Lock()
	kind := complaint{peer, what}
	due := m.ctx.Err() == nil && time.Since(m.loggedAt[kind]) >= complaintInterval
	if due {
		m.loggedAt[kind] = time.Now()
	}
	m.mu.Unlock()
	switch {
	case due && peer == stranger:
		m.cfg.Logger.Warn(what, "error", err)
	case due:
		m.cfg.Logger.Warn(what, "peer", peer, "error", err)
	}
}

// refuse tells why an accepted connection came to nothing. The causes are kept apart, so
// that a port scanner cannot hide a node that is set up wrongly.
func (m *Mesh) refuse(conn net.Conn, cause error) {
	what := "refused a peer connection"
	switch {
	case errors.Is(cause, errRedundant), errors.Is(cause, io.EOF):
		return // a peer that finds its dial redundant closes it without a word
	case errors.Is(cause, net.ErrClosed):
		return // by this end, which has said why
	case errors.Is(cause, errCrowded), errors.Is(cause, os.ErrDeadlineExceeded):
		what = "dropped an idle connection to the peer port"
	case errors.Is(cause, errNotPeer):
		what = "refused a stranger on the peer port"
	case errors.Is(cause, errUntrusted):
		what = "a peer does not trust this node"
	case errors.Is(cause, errSharedID):
		what = "refused a second node with the same id"
	}
	m.complain(stranger, what, fmt.Errorf("from %v: %w", conn.RemoteAddr(), cause))
}
