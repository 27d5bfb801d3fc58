package main

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/zooid/zooid/zab"
)

const sweepInterval = 50 * time.Millisecond

// A node is a replica of the state. While it leads, it also renews and expires sessions.
type node struct {
	*zab.Replicator
	state   *state
	started time.Time // the origin of the monotonic times that the session tracker is given
	link    *zab.Link // the link to the current leader, or nil; guarded by state.mu
}

func startNode(cfg zab.Config) (n *node, err error) {
	n = &node{state: newState(), started: time.Now()}
	cfg.OnLink = n.onLink
	cfg.Answer = n.answerRenewal
	if n.Replicator, err = zab.Start(cfg, n.state); err != nil {
		return nil, err
	}
	go func() {
		for {
			select {
			case <-time.After(sweepInterval):
				n.sweep()
			case <-n.Done():
				return
			}
		}
	}()
	return n, nil
}

// onLink is called when the node gains or loses its link to a leader. Only the leader tracks session timeouts.
func (n *node) onLink(link *zab.Link) {
	n.state.mu.Lock()
	defer n.state.mu.Unlock()
	n.link = link
	if link != nil && link.Leading() {
		n.state.sessions.Lead()
	} else {
		n.state.sessions.Follow()
	}
}

// answerRenewal runs on the leader. It renews the session with the given token and returns the token, or returns nil if
// the session cannot be renewed.
func (n *node) answerRenewal(token []byte) []byte {
	n.state.mu.Lock()
	defer n.state.mu.Unlock()
	if len(token) == 8 && n.state.sessions.Renew(binary.BigEndian.Uint64(token), time.Since(n.started)) {
		return token
	}
	return nil
}

// sweep proposes the expiry of each session that has timed out. On a follower, Expire returns no sessions.
func (n *node) sweep() {
	n.state.mu.Lock()
	defer n.state.mu.Unlock()
	for _, s := range n.state.sessions.Expire(time.Since(n.started)) {
		// Propose the expiry only through the link on which it was decided, and never resend it: a later leader may
		// have renewed the session.
		_ = n.link.Propose(record{Kind: "expire", Token: s.Token}.encode())
	}
}

func (r record) encode() []byte {
	data, _ := json.Marshal(r) // Marshalling strings and integers cannot fail.
	return data
}
